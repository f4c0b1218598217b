"""Runs a compiled submission on one test, in a worker, and judges what it has written.

The output goes to a file and is judged after the run. So judging is never the submission's time, and a comparison needs
no memory for it.
"""

from __future__ import annotations

import codecs
import math
import shutil
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any

from ..api.process import Process
from ..api.program import Program
from ..base import errors
from ..base.source import encode
from ..machine.system import Console
from . import checkers
from .comparison import compare
from .decisions import Decision
from .excerpts import BLOCK_BYTES, Place, blocks, excerpt
from .folders import open_file
from .interaction import Conversation, Deadlock, Rejected
from .limits import run_backstop
from .records import Comparison, Diagnostic, Excerpts, File, HostProgram, Outcome, Rules, Test
from .validators import Case, Validator

_DRAFT_STEPS = 2_000_000  # A few milliseconds, so that the times of drafts and of real builds hardly differ.
_LONGEST_MESSAGE = 300
_VERDICTS: dict[type, str] = {
    errors.TimeLimitError: "TLE",
    errors.InstructionLimitError: "TLE",
    Deadlock: "TLE",
    errors.HeapExhaustedError: "MLE",
    errors.StackOverflowError: "MLE",
    errors.OutputLimitError: "OLE",
}


def run_options(rules: Rules) -> dict[str, Any]:
    """The options of a submission's `Process`, but for its streams."""
    options = {key: getattr(rules, key) for key in ("mem_size", "max_output", "max_instructions", "gc", "seed")}
    return options | {"cpu_timeout": rules.timeout, "timeout": run_backstop(rules)}


def describe(error: errors.Error, name: str) -> str:
    """An error as a report's message. `name` is the file to blame if the error has no place."""
    text = str(error) if isinstance(error, errors.CompileError) else f"{error.location or name}: {error.message}"
    return text[:_LONGEST_MESSAGE] + "..." if len(text) > _LONGEST_MESSAGE else text


def diagnostic(error: errors.Error, name: str) -> Diagnostic:
    severity = "warning" if isinstance(error, errors.CompileWarning) else "error"
    place = error.location or errors.Location(name)
    message = errors.abridged(error.message)
    return Diagnostic(
        severity, place.file.replace("\\", "/"), place.line, place.column, place.length, message, error.hint or ""
    )


class Runner:
    """Has the tests and the teacher's programs ready. `on_judging` is told whenever a submission has ended."""

    def __init__(self, tests: Sequence[Test], rules: Rules, scratch: Path, on_judging: Callable[[], object]) -> None:
        self._tests = {test.name: test for test in tests}
        self._rules, self._scratch, self._on_judging = rules, scratch, on_judging
        self._paths: dict[File, str] = {}
        self._checkers = [self._prepare(each, f"checker{number}") for number, each in enumerate(rules.checkers)]
        self._interactor = rules.interactor and self._prepare(rules.interactor, "interactor")
        self.grader = rules.grader and self._build(rules.grader, "grader")
        self._thread = ThreadPoolExecutor(1)  # The interactor's.

    def _prepare(self, program: Program | HostProgram, name: str) -> Program | Validator:
        if isinstance(program, HostProgram):
            return self._build(program, name)
        checkers.prepare(program, self._rules)
        return program

    def _build(self, program: HostProgram, name: str) -> Validator:
        return Validator(program, self._scratch / name, self._rules.checker_timeout)

    def _path(self, file: File) -> str:
        """A test's file on the disk. Text is without a BOM and has LF line ends, however it was saved."""
        if file not in self._paths:
            self._paths[file] = _as_plain_file(file, self._scratch / f"test{len(self._paths)}")
        return self._paths[file]

    def run(self, program: Program, name: str, is_draft: bool) -> Outcome | None:
        """The outcome of a test, with its score in the test's own points. None if it is too much for a draft."""
        test = self._tests[name]
        self._options = run_options(self._rules)
        if is_draft:
            self._options["max_instructions"] = _DRAFT_STEPS
        feedback = self._scratch / "feedback"
        if self._checkers or self._interactor:
            shutil.rmtree(feedback, ignore_errors=True)
            feedback.mkdir()
        output = str(self._scratch / "output")
        case = Case(self._path(test.input), self._path(test.expected), output, feedback, test.validator_args)
        for _ in range(self._rules.passes):
            outcome, decision = self._pass(program, test, case)
            if not decision.next_input:
                break
            case = case._replace(input=decision.next_input)
        else:
            decision = Decision("JE", f"the validator asks for more than {self._rules.passes} passes")
        if is_draft and outcome.verdict in ("TLE", "MLE"):
            return None
        if outcome.verdict == "AC":
            outcome = _decided(outcome, decision, test)
        if outcome.verdict != "AC" and not test.hidden and not self._interactor:
            outcome = outcome._replace(excerpts=self._excerpts(case, decision))
        return outcome

    def _pass(self, program: Program, test: Test, case: Case) -> tuple[Outcome, Decision]:
        """How one run has ended, which is AC if it ended well; and what is then made of its output."""
        if self._interactor:
            outcome, decision = self._converse(program, test, case, self._interactor)
        else:
            with open(case.input, "rb") as stdin, open(case.output, "wb") as stdout:
                outcome = self._execute(program, test, stdin=stdin, stdout=stdout, args=test.args)
            self._on_judging()
            decision = Decision("AC", share=1.0)
        if outcome.verdict != "AC" or decision.verdict != "AC":
            return outcome, decision
        if not self._checkers and not self._interactor:
            return outcome, self._compare(test, case)
        for checker in self._checkers if self._has_output else ():
            decision = self._check(checker, case)
            if decision.verdict != "AC":
                break
        return outcome, decision

    @property
    def _has_output(self) -> bool:
        """Of the interactors, only testlib's leave something for a checker."""
        interactor = self._rules.interactor
        return not interactor or (isinstance(interactor, HostProgram) and interactor.convention == "testlib")

    def _execute(self, program: Program, test: Test, **streams: Any) -> Outcome:
        outcome = Outcome(test.name, "AC")
        try:
            process = Process(program, **self._options, **streams)
        except errors.Error as error:
            return _failed(outcome, error, program.name)
        with process:
            start = perf_counter()
            try:
                if status := process.execute():
                    outcome = outcome._replace(verdict="RE", message=f"exit status {status}")
            except errors.Error as error:
                outcome = _failed(outcome, error, program.name)
            outcome = outcome._replace(
                wall_seconds=round(perf_counter() - start, 6),
                seconds=round(process.cpu_time or 0.0, 6),
                instructions=process.instructions or 0,
                resident_bytes=process.resident_bytes,
            )
        if outcome.verdict == "AC" and outcome.seconds > self._rules.timeout:  # It ended between two looks at the time.
            return outcome._replace(verdict="TLE", message=f"time limit reached ({self._rules.timeout:g} s)")
        return outcome

    def _converse(
        self, program: Program, test: Test, case: Case, interactor: Program | Validator
    ) -> tuple[Outcome, Decision]:
        """A submission that fails has that verdict, unless the interactor had already seen enough to reject it."""
        conversation = Conversation()

        def interact() -> tuple[Decision, bool]:
            decision = Decision("JE")
            try:
                if isinstance(interactor, Validator):
                    decision = interactor.interact(case, conversation.interactor, run_backstop(self._rules))
                else:
                    decision = checkers.interact(interactor, self._rules, case.input, case.answer, conversation)
                return decision, conversation.interactor.has_seen_end
            finally:
                is_rejected = decision.verdict != "AC" and not decision.share
                conversation.interactor.close(Rejected("the interactor has ended") if is_rejected else None)

        if isinstance(interactor, Validator):
            conversation.interactor.idle_seconds = lambda since: 0.0  # Until it has started.
        pending = self._thread.submit(interact)
        end = conversation.submission
        try:
            console = Console(end.read, end.write, [encode(argument) for argument in test.args])
            outcome = self._execute(program, test, console=console)
            if outcome.verdict != "AC":
                self._on_judging()
                end.let_peer_catch_up()
        finally:
            end.close()
        self._on_judging()
        decision, has_seen_end = pending.result()
        is_rejected = decision.verdict != "AC" and not decision.share
        if is_rejected and not has_seen_end and not conversation.interactor.has_failed:
            return outcome._replace(verdict="AC", error=None), decision
        return outcome, decision

    def _check(self, checker: Program | Validator, case: Case) -> Decision:
        if isinstance(checker, Validator):
            return checker.check(case)
        return checkers.check(checker, self._rules, case.input, case.answer, case.output)

    def _comparison(self, test: Test) -> Comparison:
        rule, rules = test.comparison or Comparison(), self._rules
        if rules.compare:
            rule = rule._replace(unit=rules.compare, ignores_case=False)
        if rules.tolerance is not None:
            rule = rule._replace(absolute=rules.tolerance, relative=rules.tolerance)
        return rule

    def _compare(self, test: Test, case: Case) -> Decision:
        difference = compare(case.output, case.answer, self._comparison(test))
        return Decision("WA", difference.message, difference=difference) if difference else Decision("AC", share=1.0)

    def _excerpts(self, case: Case, decision: Decision) -> Excerpts:
        actual: Place | None = None
        expected: Place | None = None
        if difference := decision.difference:
            actual = difference.actual or difference.expected
            expected = difference.expected or difference.actual
        line = actual.line if actual else 0
        return Excerpts(excerpt(case.input), excerpt(case.answer, expected), excerpt(case.output, actual), line)


def _failed(outcome: Outcome, error: errors.Error, name: str) -> Outcome:
    verdict = _VERDICTS.get(type(error), "RE")
    if verdict == "MLE":  # The advice is for one who runs a program: a student has no say in the limit.
        error = type(error)(error.message.partition(". Try --mem-size")[0], error.location)
    return outcome._replace(verdict=verdict, message=describe(error, name), error=diagnostic(error, name))


def _decided(outcome: Outcome, decision: Decision, test: Test) -> Outcome:
    score = decision.score
    if score is None:
        score = test.points * decision.share if decision.share else 0.0
    if not math.isfinite(score):
        return outcome._replace(verdict="JE", message="the validator gave no score, and the test has no maximum")
    if score > test.max_points and not math.isclose(score, test.max_points, rel_tol=1e-6):
        return outcome._replace(verdict="JE", message=f"the validator gave {score:g} of {test.max_points:g} points")
    return outcome._replace(
        verdict=decision.verdict,
        message=decision.message,
        student_message=decision.student_message,
        score=min(score, test.max_points),
    )


def _as_plain_file(file: File, copy: Path) -> str:
    """The file itself if it will do, or else a copy. One with a zero byte is no text, and keeps its line ends."""
    has_return = has_zero = False
    with open_file(file) as stream:
        has_mark = stream.read(len(codecs.BOM_UTF8)) == codecs.BOM_UTF8
        stream.seek(0)
        for block in iter(partial(stream.read, BLOCK_BYTES), b""):
            has_return, has_zero = has_return or b"\r" in block, has_zero or b"\0" in block
        is_converted = has_return and not has_zero
        if isinstance(file, str) and not has_mark and not is_converted:
            return file
        stream.seek(len(codecs.BOM_UTF8) if has_mark else 0)
        with copy.open("wb") as target:
            shutil.copyfileobj(stream, target)
    if not is_converted:
        return str(copy)
    with copy.with_suffix(".text").open("wb") as target:
        target.writelines(blocks(str(copy)))
    return str(copy.with_suffix(".text").replace(copy))
