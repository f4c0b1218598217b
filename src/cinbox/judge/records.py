"""What is judged, by which rules, and the results.

A run of the judge gives `Results`: the tests, and a `Report` for each student, which has an `Outcome` for each test
that ran. Every output is made from these alone. They are the teacher's view, so whatever a student may read must be
made from `Report.for_student()`.

Any text in them may come from a student. It may hold control characters, and a file's name or text holds a surrogate
for each byte that is not UTF-8.
"""

from __future__ import annotations

from typing import NamedTuple

from ..api.program import Program

VERDICTS = {
    "AC": "accepted",
    "WA": "wrong answer",
    "TLE": "time limit exceeded",
    "MLE": "memory limit exceeded",
    "OLE": "output limit exceeded",
    "RE": "run-time error",
    "CE": "compile error",
    "NS": "no program submitted",
    "JE": "judge error",
}


class Packed(NamedTuple):
    """A file inside a zip."""

    archive: str
    member: str


File = str | Packed | bytes  # A path, a member of a zip, or the content itself.


class Project(NamedTuple):
    """Source files by their names, which have / between folders."""

    main: str  # The file that the program starts from, or "" if none was found.
    files: dict[str, bytes]


class Submission(NamedTuple):
    """What one student handed in."""

    name: str  # The main file, as the table shows it.
    path: str  # Where it was found.
    student: str
    project: Project
    problem: str = ""  # Why it cannot be compiled, if that is known already.
    notes: tuple[str, ...] = ()
    aliases: tuple[str, ...] = ()  # What else a roster may call the student, such as a number.
    paths: tuple[str, ...] = ()  # Those of all its files, which no output may replace.
    unused: tuple[str, ...] = ()  # The names of its files that are not in the project. A note lists them.
    ids: tuple[tuple[str, str], ...] = ()  # From a roster: the heading and the cell of each ID, login and address.


class Comparison(NamedTuple):
    """When an output matches the answer. A number may be within either tolerance."""

    unit: str = "lines"  # Or "tokens"; or "spaces", for tokens with exactly the same white space between them.
    ignores_case: bool = False
    absolute: float | None = None
    relative: float | None = None


class Test(NamedTuple):
    """An input and its answer."""

    name: str  # Unique. It starts with the group, as in "secret/large/3".
    input: File
    expected: File
    group: str = ""  # Its folder, as in "secret/large".
    hidden: bool = False  # Whether a student may see only its verdict.
    max_score: float = 1.0  # Its part of a report's `max_score`. The parts of all tests add up to that.
    points: float = 1.0  # What its group gets if it passes, unless a validator gives a score.
    max_points: float = 1.0  # The most that a validator may give. Either may be infinite.
    args: tuple[str, ...] = ()  # The submission's arguments.
    validator_args: tuple[str, ...] = ()
    comparison: Comparison | None = None  # A package's own. `Rules` can override it.


class HostProgram(NamedTuple):
    """A validator or a grader that runs outside the sandbox. Its files travel by value, and each worker builds it."""

    name: str
    files: dict[str, bytes]
    convention: str = "kattis"  # Or "testlib".


class Rules(NamedTuple):
    """The limits of a test, and how its output is judged."""

    timeout: float = 2  # Seconds of processor time.
    mem_size: int = 256 << 20
    max_output: int = 64 << 20
    max_instructions: int | None = None
    compile_timeout: float = 20
    tolerance: float | None = None
    all_tests: bool = False  # Whether to run even the tests that can no longer change the score.
    optimize: int | None = None  # Without it, a draft goes before level 2: see graders.py.
    gc: str = "mark-sweep"
    seed: int = 0
    cache: bool = True
    compare: str | None = None  # "lines" or "tokens". Without it, a package has its own rule, and other tests "lines".
    fail_fast: bool = False  # Whether to stop at a submission's first failure, whatever that costs it.
    max_source: int | None = None  # Bytes.
    checker_timeout: float = 10  # For a checker or an interactor, on each test.
    passes: int = 1  # How often a validator may have a submission run on one test.
    checkers: tuple[Program | HostProgram, ...] = ()  # All of them must accept.
    interactor: Program | HostProgram | None = None
    drivers: tuple[Project, ...] = ()  # At most one for each language.
    grader: HostProgram | None = None  # A package's own program for the scores of groups.


class SourceFile(NamedTuple):
    """A program file that a student handed in."""

    name: str  # Within the submission, with / between folders.
    language: str  # As `cinbox.compile` names it.
    text: str  # With LF line ends. It is empty for a file that is not text.


class Diagnostic(NamedTuple):
    """A compile error, a warning or a run-time error, at its place. Lines and columns count from 1; 0 is unknown."""

    severity: str  # "error" or "warning".
    file: str  # The name of a `SourceFile`, unless the place is elsewhere, such as in the driver.
    line: int
    column: int
    length: int  # In characters.
    message: str
    hint: str = ""


class Compilation(NamedTuple):
    """What a worker says of a submission before it runs."""

    problem: str  # The first error, or "" if it has compiled.
    diagnostics: tuple[Diagnostic, ...] = ()


class Excerpt(NamedTuple):
    """A few lines of a file. A long line is cut, and has "..." where text is missing."""

    lines: tuple[str, ...]
    first_line: int = 1  # The number of `lines[0]` in the file.
    has_more: bool = False  # Whether the file goes on after these lines.


class Excerpts(NamedTuple):
    """What shows why a test failed: the start of the input, and both outputs around their first difference."""

    input: Excerpt
    expected: Excerpt
    actual: Excerpt
    line: int = 0  # The line of the actual output that differs first, or 0 if no comparison found one.


class Outcome(NamedTuple):
    """The result of one submission on one test."""

    name: str
    verdict: str  # One of VERDICTS.
    message: str = ""
    seconds: float = 0.0  # The submission's processor time.
    instructions: int = 0
    resident_bytes: int = 0
    group: str = ""
    hidden: bool = False
    score: float = 0.0  # Its part of the report's `score`. It is 0 in an all-or-nothing group that failed.
    max_score: float = 1.0
    wall_seconds: float = 0.0
    error: Diagnostic | None = None  # Where the program stopped, if it did not end by itself.
    excerpts: Excerpts | None = None  # Only for a test that failed, and never for a hidden one.
    student_message: str | None = None  # In place of a message that is for the teacher alone.

    def for_student(self) -> Outcome:
        """Without what could give a hidden test away, the words of a checker that failed, and those for the teacher."""
        if self.hidden:
            return Outcome(
                self.name, self.verdict, group=self.group, hidden=True, score=self.score, max_score=self.max_score
            )
        if self.verdict == "JE":
            return self._replace(message="")
        return self if self.student_message is None else self._replace(message=self.student_message)


class Report(NamedTuple):
    """A student's row. The verdict and the message are those of `first_failure`, if a test failed."""

    submission: str  # The main file, as the table shows it. It is empty if nothing was handed in.
    verdict: str  # One of VERDICTS.
    message: str
    tests: tuple[Outcome, ...] = ()  # Those that ran, in order. The others score nothing.
    student: str = ""  # Unique. It is not safe as a file's name.
    score: float = 0.0
    max_score: float = 0.0  # It is 0 for a package whose score has no upper bound.
    files: tuple[SourceFile, ...] = ()  # The main file is first, if it is known.
    diagnostics: tuple[Diagnostic, ...] = ()  # The compiler's errors and warnings.
    notes: tuple[str, ...] = ()  # Sentences about the submission, such as which of its files were not used.
    ids: tuple[tuple[str, str], ...] = ()  # As in `Submission`.

    @property
    def first_failure(self) -> Outcome | None:
        """The test that gave the report its verdict, unless that is AC or no test ran."""
        if self.verdict == "AC":
            return None
        return next((test for test in self.tests if test.verdict == self.verdict), None)

    def for_student(self) -> Report:
        """The report as its student may see it: a hidden test shows only its verdict and its score."""
        failure = self.first_failure
        message = failure.for_student().message if failure else self.message
        return self._replace(message=message, tests=tuple(test.for_student() for test in self.tests))


class Lines(NamedTuple):
    """A range of lines in a submission, with both ends included."""

    file: int  # An index into the report's `files`.
    first: int
    last: int


class Passage(NamedTuple):
    """Code that both students of a pair have."""

    first: Lines
    second: Lines


class Pair(NamedTuple):
    """Two students whose programs are alike."""

    first: str  # A report's `student`.
    second: str
    similarity: float  # From 0 to 1.
    passages: tuple[Passage, ...]


class Results(NamedTuple):
    """All that a run of the judge gives."""

    tests: tuple[Test, ...]  # In the order in which they run.
    reports: tuple[Report, ...]
    similar: tuple[Pair, ...] | None = None  # The most similar first, or None if nobody has looked.
