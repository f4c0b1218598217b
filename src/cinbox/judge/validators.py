"""Builds and runs host code: a package's validators and its grader. Nothing here is sandboxed.

A Kattis validator is called as `validator INPUT ANSWER FEEDBACK/ ARGS < output`, and accepts with the status 42. A
testlib one is called as `checker INPUT OUTPUT ANSWER`, and accepts with 0. An interactive one has its standard streams
crossed with the submission's.
"""

from __future__ import annotations

import ast
import math
import os
import re
import shutil
import subprocess
import sys
import threading
import warnings
from contextlib import suppress
from pathlib import Path
from time import monotonic
from typing import IO, NamedTuple

from ..base.errors import Error, Location, RunError
from .building import write_files
from .decisions import MOST_MESSAGE_BYTES, Decision, as_message, by_share
from .interaction import MOST_INTERACTOR_BYTES, End
from .records import HostProgram

_SECONDS_TO_BUILD = 300
_PIECE_BYTES = 1 << 16
_KATTIS_VERDICTS = {42: "AC", 43: "WA"}
_TESTLIB_VERDICTS = {0: "AC", 1: "WA", 2: "WA", 4: "WA", 8: "WA"}
_TESTLIB_POINTS = 7
_REJECTED = "the validator rejected the output"
_CPP_SUFFIXES = (".cc", ".cpp", ".cxx", ".c++", ".C")


class Case(NamedTuple):
    """The paths and the arguments that a validator gets for one run."""

    input: str
    answer: str
    output: str  # A testlib interactor writes this file, for the checker.
    feedback: Path  # A folder that lasts through the passes of one test.
    args: tuple[str, ...]


class Validator:
    """A host program, built in a folder of its own. Failing to build it is an Error."""

    def __init__(self, program: HostProgram, folder: Path, seconds: float) -> None:
        self._program, self._folder, self._seconds = program, folder, seconds
        try:
            write_files(program.files, folder)
            self._command = self._build()
        except (OSError, subprocess.TimeoutExpired) as error:
            raise Error(f"Cannot build this validator: {error}", Location(program.name)) from None

    def _build(self) -> list[str]:
        names = sorted(self._program.files)
        if "build" in names or "run" in names:
            for script in {"build", "run"} & {*names}:
                (self._folder / script).chmod(0o700)
            if "build" in names:
                self._run_tool(self._script("build"))
            return self._script("run")
        if sources := [name for name in names if name.endswith(_CPP_SUFFIXES)]:
            return self._compile(["c++", "g++", "clang++"], ["-std=gnu++20", *sources])
        if sources := [name for name in names if name.endswith(".c")]:
            return self._compile(["cc", "gcc", "clang"], [*sources, "-lm"])
        scripts = [name for name in names if name.endswith(".py")]
        if len(scripts) > 1:
            scripts = [name for name in scripts if name in ("__main__.py", "main.py")][:1] or self._unimported(scripts)
        if len(scripts) != 1:
            hint = "a validator is C, C++, Python with one main file, or has build and run scripts"
            raise Error("Cannot tell how to run this validator", Location(self._program.name), hint)
        self._check_syntax(scripts[0])
        return [sys.executable, str(self._folder / scripts[0])]

    def _check_syntax(self, script: str) -> None:
        """Older packages have programs in Python 2, which would fail on every test."""
        try:
            with warnings.catch_warnings(action="ignore"):
                ast.parse(self._program.files[script])
        except (SyntaxError, ValueError) as error:
            line = getattr(error, "lineno", None) or 0
            path = self._program.name
            place = Location(path if os.path.basename(path) == script else os.path.join(path, script), line)
            hint = "if it is Python 2, convert it, or put it in a folder with a `run` script that starts python2"
            raise Error(f"This is not valid Python 3: {error.args[0]}", place, hint) from None

    def _unimported(self, scripts: list[str]) -> list[str]:
        text = b"\n".join(self._program.files[name] for name in scripts).decode(errors="replace")
        imported = re.findall(r"(?m)^\s*(?:import|from)\s+(\w+)", text)
        return [name for name in scripts if name.removesuffix(".py") not in imported]

    def _script(self, name: str) -> list[str]:
        path = self._folder / name
        with path.open("rb") as file:
            is_executable = os.name == "posix" and file.read(4).startswith((b"#!", b"\x7fELF", b"\xcf\xfa"))
        return [str(path)] if is_executable else ["sh", str(path)]

    def _compile(self, compilers: list[str], arguments: list[str]) -> list[str]:
        compiler = next(filter(None, map(shutil.which, compilers)), None)
        if not compiler:
            raise Error(f"This validator needs a compiler: {' or '.join(compilers)}", Location(self._program.name))
        executable = str(self._folder / "validator.exe")  # Windows needs the suffix, and other systems allow it.
        self._run_tool([compiler, "-O2", "-I.", "-o", executable, *arguments])
        return [executable]

    def _run_tool(self, command: list[str]) -> None:
        done = subprocess.run(
            command, cwd=self._folder, stdin=subprocess.DEVNULL, capture_output=True, timeout=_SECONDS_TO_BUILD
        )
        if done.returncode:
            said = as_message(done.stderr or done.stdout)
            raise Error(f"Cannot build this validator: {said}", Location(self._program.name))

    def _start(self, case: Case, stdin: IO[bytes] | int, stdout: int) -> subprocess.Popen[bytes]:
        if self._program.convention == "testlib":
            arguments = [case.input, case.output, case.answer]
        else:
            arguments = [case.input, case.answer, f"{case.feedback}{os.sep}", *case.args]
        with self._errors_file.open("wb") as errors:
            command = [*self._command, *arguments]
            return subprocess.Popen(command, bufsize=0, cwd=self._folder, stdin=stdin, stdout=stdout, stderr=errors)

    @property
    def _errors_file(self) -> Path:
        return self._folder.with_suffix(".errors")

    def check(self, case: Case) -> Decision:
        """Judges the output in a file."""
        try:
            with open(case.output, "rb") as output, self._start(case, output, subprocess.DEVNULL) as process:
                try:
                    return self._decision(process.wait(self._seconds), case)
                finally:
                    process.kill()
        except subprocess.TimeoutExpired:
            return self._too_slow()
        except OSError as error:
            return Decision("JE", f"the validator failed: {error}")

    def interact(self, case: Case, end: End, seconds: float) -> Decision:
        """Talks with the submission, which may take so many seconds by the clock."""
        try:
            process = self._start(case, subprocess.PIPE, subprocess.PIPE)
        except OSError as error:
            return Decision("JE", f"the validator failed: {error}")
        assert process.stdin and process.stdout
        watch = _Watch(process.pid, self._seconds)
        end.idle_seconds = watch.idle_seconds
        threading.Thread(target=_feed, args=(end, process.stdin), daemon=True).start()
        listener = threading.Thread(target=_listen, args=(process.stdout, end), daemon=True)
        listener.start()
        try:
            status = watch.wait(process, listener, end, monotonic() + seconds)
        finally:
            process.kill()
            process.wait()
        return self._too_slow() if status is None else self._decision(status, case)

    def grade(self, arguments: tuple[str, ...], results: str) -> str:
        """What a grader prints for a line of each result. It is empty if the grader fails."""
        with suppress(OSError, subprocess.SubprocessError):
            command, given = [*self._command, *arguments], results.encode()
            done = subprocess.run(command, cwd=self._folder, input=given, capture_output=True, timeout=self._seconds)
            return "" if done.returncode else as_message(done.stdout)
        return ""

    def _too_slow(self) -> Decision:
        return Decision("JE", f"the validator took more than {self._seconds:g} s")

    def _decision(self, status: int, case: Case) -> Decision:
        errors = _start_of(self._errors_file)
        is_testlib = self._program.convention == "testlib"
        if is_testlib and status == _TESTLIB_POINTS:
            points = re.search(r"points (\S+)", errors)
            return by_share(_number(points[1] if points else ""), errors, "validator")
        verdict = (_TESTLIB_VERDICTS if is_testlib else _KATTIS_VERDICTS).get(status)
        for_team = _start_of(case.feedback / "teammessage.txt")
        message = "\n".join(filter(None, [_start_of(case.feedback / "judgemessage.txt"), for_team]))
        if verdict is None:
            reason = "\n".join(filter(None, [message, *errors.splitlines()[-1:]]))
            return Decision("JE", f"the validator ended with status {status}: {reason}".removesuffix(": "))
        if verdict == "AC":
            return _accepted(message, case.feedback)._replace(student_message=for_team)
        if is_testlib:
            return Decision("WA", errors or _REJECTED)
        return Decision("WA", message or errors or _REJECTED, student_message=for_team or _REJECTED)


def _accepted(message: str, feedback: Path) -> Decision:
    """With the score or the next pass that the validator has left in its folder."""
    decision = Decision("AC", message, 1.0)
    if (feedback / "nextpass.in").exists():
        next_input = (feedback / "nextpass.in").replace(feedback.with_suffix(".in"))
        return decision._replace(next_input=str(next_input))
    if (feedback / "score_multiplier.txt").exists():
        decision = decision._replace(share=_number(_start_of(feedback / "score_multiplier.txt")))
    if (feedback / "score.txt").exists():
        decision = decision._replace(score=_number(_start_of(feedback / "score.txt")))
    if not (0 <= decision.share <= 1 and math.isfinite(decision.score or 0)):
        return Decision("JE", "the validator's score is no number, or its multiplier is not from 0 to 1")
    return decision


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def _start_of(path: Path) -> str:
    with suppress(OSError), path.open("rb") as file:
        return as_message(file.read(MOST_MESSAGE_BYTES))
    return ""


def _feed(end: End, pipe: IO[bytes]) -> None:
    """Passes the submission's output on to the validator."""
    buffer = memoryview(bytearray(_PIECE_BYTES))
    with suppress(OSError, RunError), pipe:
        while count := end.read(buffer):
            rest = buffer[:count]
            while rest:
                rest = rest[pipe.write(rest) :]


def _listen(pipe: IO[bytes], end: End) -> None:
    """Passes the validator's output on to the submission."""
    total = 0
    with suppress(OSError, RunError), pipe:
        while total < MOST_INTERACTOR_BYTES and (data := pipe.read(_PIECE_BYTES)):
            total += len(data)
            end.write(data)


class _Watch:
    """Follows the processor time of an interactive validator, which is all that shows whether it works or waits."""

    def __init__(self, pid: int, most_seconds: float) -> None:
        self._pid, self._most_seconds = pid, most_seconds
        self._used = 0.0
        self._last_active = self._last_look = monotonic()

    def wait(
        self, process: subprocess.Popen[bytes], listener: threading.Thread, end: End, deadline: float
    ) -> int | None:
        """The exit status, or None if it takes too long or the conversation has failed."""
        while self._used < self._most_seconds and monotonic() < deadline and not end.has_failed:
            listener.join(0.1)
            if not listener.is_alive():
                with suppress(subprocess.TimeoutExpired):
                    return process.wait(0.1)
            self._look()
            if end.has_seen_end and monotonic() - self._last_active > self._most_seconds:
                break
        return process.poll()

    def _look(self) -> None:
        import psutil

        with suppress(psutil.Error):
            process = psutil.Process(self._pid)
            family = [process, *process.children(recursive=True)]
            used = sum(sum(each.cpu_times()[:2]) for each in family)
            is_runnable = os.name == "posix" and any(each.status() in ("running", "disk-sleep") for each in family)
            if is_runnable or used != self._used:
                self._used, self._last_active = used, monotonic()
        self._last_look = monotonic()

    def idle_seconds(self, since: float) -> float:
        """For how long after that moment the validator has been seen to do nothing."""
        return self._last_look - max(self._last_active, since)
