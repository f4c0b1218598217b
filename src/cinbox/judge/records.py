"""What is judged, by which rules, and the results."""

from __future__ import annotations

from typing import NamedTuple


class Submission(NamedTuple):
    name: str
    path: str


class Test(NamedTuple):
    """Each file is a path, or its content where the workers share no files with us."""

    name: str
    input: str | bytes
    expected: str | bytes


class Rules(NamedTuple):
    timeout: float = 2
    mem_size: int = 256 << 20
    max_output: int = 64 << 20
    max_instructions: int | None = None
    compile_timeout: float = 20
    tolerance: float | None = None
    all_tests: bool = False
    optimize: int = 2
    gc: str = "mark-sweep"
    seed: int = 0
    cache: bool = True


class Outcome(NamedTuple):
    """Of one submission on one test."""

    name: str
    verdict: str
    message: str = ""
    seconds: float = 0.0
    instructions: int = 0
    resident_bytes: int = 0


class Report(NamedTuple):
    """The verdict and the message are those of the first failure."""

    submission: str
    verdict: str
    message: str
    tests: tuple[Outcome, ...] = ()
