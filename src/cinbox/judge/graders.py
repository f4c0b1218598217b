"""Grades one submission: compiles it in a worker, runs the tests that its score needs, and makes its report.

A worker that dies or hangs costs the verdict of one test. The next test gets a new worker, which compiles again.

Optimising takes longer than most tests do, so a submission is first compiled as a *draft*, at level 0. The first test
that takes it more than a few milliseconds is run again with the real build, and so are all later ones.
"""

from __future__ import annotations

import math
from contextlib import suppress

from ..abi.compiled import language_of
from ..base.errors import CompileError
from ..base.source import decode
from .limits import backstop, run_backstop
from .records import Compilation, Outcome, Report, Rules, SourceFile, Submission, Test
from .scoring import Group, Result, Scorer, max_score
from .workers import Hung, Lost, WorkerProcess, Workers

_SECONDS_OVERDUE = 5  # A program is stopped at its own limit, so a worker that is this late has hung.
_GRADER_VERDICTS = {"AC": "AC", "WA": "WA", "RTE": "RE", "TLE": "TLE"}


class Graders:
    """Threads may share it; each gets a worker of its own. A pickled copy starts its own workers."""

    def __init__(self, tests: list[Test], rules: Rules, scoring: Group) -> None:
        self.tests = {test.name: test for test in tests}
        self.rules, self.scoring = rules, scoring
        self.workers = Workers(tests, rules)

    def __reduce__(self) -> tuple[object, ...]:
        return Graders, (list(self.tests.values()), self.rules, self.scoring)

    def grade(self, submission: Submission) -> Report:
        """The submission's report. Raises an Error only for a mistake of the teacher's."""
        if submission.problem:
            return unjudged(submission, "CE", submission.problem, self.scoring)
        if not submission.project.main:
            message = "no program was handed in" if submission.notes else "nothing was handed in"
            return unjudged(submission, "NS", message, self.scoring)
        size, most = sum(map(len, submission.project.files.values())), self.rules.max_source
        if most is not None and size > most:
            return unjudged(submission, "CE", f"The source is larger than the limit of {most} bytes", self.scoring)
        grading = _Grading(self, submission)
        try:
            return grading.report()
        finally:
            grading.release()


def unjudged(submission: Submission, verdict: str, message: str, scoring: Group) -> Report:
    """The report of a submission that no test has run on."""
    return Report(
        submission.name,
        verdict,
        message,
        student=submission.student,
        max_score=max_score(scoring),
        files=source_files(submission.project.files),
        notes=submission.notes,
        ids=submission.ids,
    )


def source_files(files: dict[str, bytes]) -> tuple[SourceFile, ...]:
    """The files as text, in order."""
    return tuple(_source_file(name, data) for name, data in files.items())


def _source_file(name: str, data: bytes) -> SourceFile:
    language = "asm" if name.lower().endswith(".inc") else language_of(name)
    with suppress(CompileError):
        return SourceFile(name, language, "" if language == "bin" else decode(data, name))
    return SourceFile(name, language, "")


class _Grading:
    """One submission on its way through the tests."""

    def __init__(self, graders: Graders, submission: Submission) -> None:
        self._graders, self._rules, self._submission = graders, graders.rules, submission
        self._worker: WorkerProcess | None = None
        rules = self._rules
        self._is_draft = rules.optimize is None and not rules.max_instructions and not rules.interactor
        self._has_failed = False
        self._grader_failure = ""

    def release(self) -> None:
        if self._worker:
            self._graders.workers.give_back(self._worker)
            self._worker = None

    def report(self) -> Report:
        compilation = self._compile()
        report = unjudged(self._submission, "CE", compilation.problem, self._graders.scoring)
        report = report._replace(diagnostics=compilation.diagnostics)
        if compilation.problem:
            return report
        try:
            score, outcomes = Scorer(self._run, self._grade, self._rules.all_tests).score(self._graders.scoring)
        except CompileError as error:
            return report._replace(message=error.message)
        report = report._replace(verdict="AC", score=score, tests=outcomes)
        failures = [each for each in outcomes if each.verdict != "AC"]
        if self._grader_failure:
            return report._replace(verdict="JE", message=self._grader_failure)
        if not failures:
            return report
        first = next((each for each in failures if each.verdict == "JE"), failures[0])  # The score cannot be trusted.
        return report._replace(verdict=first.verdict, message=first.message)

    def _compile(self) -> Compilation:
        self.release()
        self._worker = self._graders.workers.take()
        seconds = self._rules.compile_timeout
        try:
            compilation: Compilation = self._worker.call(seconds, "compile", self._submission.project, self._is_draft)
        except Hung:
            return Compilation(f"compiling took more than {seconds:g} s")
        except Lost as lost:
            return Compilation(f"the compiler failed or ran out of memory: {lost}")
        return compilation

    def _run(self, name: str) -> Outcome | None:
        if self._has_failed and self._rules.fail_fast:
            return None
        test, outcome = self._graders.tests[name], self._outcome(name)
        self._has_failed |= outcome.verdict != "AC"
        return outcome._replace(group=test.group, hidden=test.hidden, max_score=test.max_score)

    def _live_worker(self) -> WorkerProcess:
        """One that has the submission compiled. Compiling can still fail now, by taking too long."""
        if not (self._worker and self._worker.is_alive) and (problem := self._compile().problem):
            raise CompileError(problem)
        assert self._worker
        return self._worker

    def _outcome(self, name: str) -> Outcome:
        rules = self._rules
        seconds = rules.passes * (run_backstop(rules) + backstop(rules.checker_timeout)) + _SECONDS_OVERDUE
        try:
            outcome: Outcome | None = self._live_worker().call(seconds, "run", name)
        except Lost as lost:
            if self._worker and self._worker.is_judging:
                return Outcome(name, "JE", f"the worker failed while judging the output: {str(lost) or 'it has hung'}")
            if isinstance(lost, Hung):
                return Outcome(name, "TLE", f"time limit reached ({rules.timeout:g} s)", rules.timeout)
            return Outcome(name, "RE", f"the worker failed: {lost}")
        if outcome:
            return outcome
        self._is_draft = False
        self.release()
        return self._outcome(name)

    def _grade(self, group: Group, results: list[Result]) -> Result:
        """Asks a package's own grader, which knows only four verdicts."""
        codes = {ours: theirs for theirs, ours in _GRADER_VERDICTS.items()}
        lines = "".join(f"{codes.get(each.verdict, 'RTE')} {each.score}\n" for each in results)
        with suppress(Lost, ValueError, KeyError):
            seconds = backstop(self._rules.checker_timeout)
            verdict, score = self._live_worker().call(seconds, "grade", group.grader_args, lines).split()
            if math.isfinite(float(score)):
                return Result(_GRADER_VERDICTS[verdict], float(score), {})
        self._grader_failure = f"the package's grader failed on {group.name or 'the tests'}"
        return Result("JE", 0.0, {})
