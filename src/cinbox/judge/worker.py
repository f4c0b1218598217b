"""The process that compiles and runs submissions, so that one which kills or stalls it costs nothing else.

It reads the tests and the rules, then one submission after another. It answers each with a compile error or "", and
then with an outcome for each test that it runs.
"""

from __future__ import annotations

import codecs
import gc
import io
import marshal
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from time import perf_counter
from typing import IO, Any

from ..abi.compiled import language_of
from ..api.process import Process
from ..api.program import Program, compile
from ..base import errors
from .comparison import Comparison
from .records import Outcome, Rules, Test

COMPILER_BYTES = 1 << 30
_LONGEST_MESSAGE = 300
_VERDICTS: dict[type, str] = {
    errors.TimeLimitError: "TLE",
    errors.InstructionLimitError: "TLE",
    errors.HeapExhaustedError: "MLE",
    errors.StackOverflowError: "MLE",
    errors.OutputLimitError: "OLE",
}


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The judge ends us.
    sys.excepthook = lambda kind, error, _: _answer("failed", f"{kind.__name__}: {error}"[:_LONGEST_MESSAGE])
    listed, given = marshal.load(sys.stdin.buffer)
    tests, rules = [Test(*each) for each in listed], Rules(*given)
    with suppress(errors.RunError):  # What is imported on first use is not to count as a submission's time.
        compile("function main() { assert(false) }", optimize=0, cache=rules.cache, lazy=True).run(mem_size=1 << 16)
    gc.freeze()
    _answer("ready", "")
    while True:  # Until the pipe closes.
        name, source, first = marshal.load(sys.stdin.buffer)
        _grade(name, source, tests[first:], rules)


def _answer(kind: str, content: object) -> None:
    sys.stdout.buffer.write(marshal.dumps((kind, content)))  # type: ignore[arg-type]
    sys.stdout.buffer.flush()


def _grade(name: str, source: bytes, tests: list[Test], rules: Rules) -> None:
    options = {key: getattr(rules, key) for key in "timeout mem_size max_output max_instructions gc seed".split()}
    try:
        with _memory_limit(COMPILER_BYTES):
            program = compile(
                source, language=language_of(name), name=name, optimize=rules.optimize, cache=rules.cache, lazy=True
            )
            program.prepare(**options)
    except errors.Error as error:
        _answer("compiled", _describe(error, name))
        return
    _answer("compiled", "")
    for test in tests:
        with _open(test.input) as stdin, _open(test.expected) as expected:
            outcome = _run(program, test.name, Comparison(expected, rules.tolerance), {**options, "stdin": stdin})
        _answer("ran", tuple(outcome))
        if outcome.verdict != "AC" and not rules.all_tests:
            return


def _run(program: Program, name: str, comparison: Comparison, options: dict[str, Any]) -> Outcome:
    try:
        process = Process(program, stdout=comparison, **options)
    except errors.LimitError as error:
        return Outcome(name, _VERDICTS[type(error)], _describe(error, program.name))
    with process:
        start = perf_counter()
        try:
            status = process.execute()
            verdict, message = ("RE", f"exit status {status}") if status else ("", "")
        except errors.Error as error:
            verdict, message = _VERDICTS.get(type(error), "RE"), _describe(error, program.name)
        seconds = round(perf_counter() - start, 6)
        if not verdict:
            message = comparison.finish()
            verdict = "WA" if message else "AC"
        return Outcome(name, verdict, message, seconds, process.instructions or 0, process.resident_bytes)


def _describe(error: errors.Error, name: str) -> str:
    text = str(error) if isinstance(error, errors.CompileError) else f"{error.location or name}: {error.message}"
    return text[:_LONGEST_MESSAGE] + "..." if len(text) > _LONGEST_MESSAGE else text


@contextmanager
def _open(file: str | bytes) -> Iterator[IO[bytes]]:
    with open(file, "rb") if isinstance(file, str) else io.BytesIO(file) as stream:
        if stream.read(len(codecs.BOM_UTF8)) != codecs.BOM_UTF8:
            stream.seek(0)
        yield stream


@contextmanager
def _memory_limit(size: int) -> Iterator[None]:
    """Only for compiling: an instance reserves far more than it uses, and has a limit of its own."""
    if sys.platform != "linux":
        yield
        return
    import resource

    usual = resource.getrlimit(resource.RLIMIT_DATA)
    resource.setrlimit(resource.RLIMIT_DATA, (min(limit for limit in (size, *usual) if limit >= 0), usual[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, usual)


if __name__ == "__main__":
    main()
