"""The process that compiles and runs submissions, so that one which kills or stalls it costs nothing else.

It reads pickled requests, each the name of a method of `Worker` with its arguments, and answers with a kind and a
content. A thread does the reading, so that the worker ends as soon as the judge does, whatever it is running.
"""

from __future__ import annotations

import gc
import os
import pickle
import queue
import shutil
import signal
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from ..api.program import compile
from ..base import errors
from ..base.process_trees import kill_tree
from .building import compile_project, importable_name, missing_definitions, prepare_drivers, under_driver
from .records import Compilation, Diagnostic, Outcome, Project, Rules, Test
from .running import Runner, describe, diagnostic, run_options

COMPILER_BYTES = 1 << 30
_USUAL_LEVEL = 2
_LONGEST_FAILURE = 300
_REPLACED_MAIN = "The function main is defined again"


class Worker:
    """Holds the tests, and the submission that was compiled last."""

    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch

    def start(self, tests: list[Test], rules: Rules) -> None:
        self._rules = rules
        self._runner = Runner(tests, rules, self._scratch, on_judging=lambda: _answer("judging", None))
        with suppress(errors.RunError):  # What is imported on first use is not to count as a submission's time.
            program = compile("function main() { assert(false) }", optimize=0, cache=rules.cache, lazy=True)
            program.run(mem_size=1 << 16, cpu_timeout=rules.compile_timeout)
        prepare_drivers(rules.drivers)
        gc.freeze()

    def compile(self, project: Project, is_draft: bool) -> Compilation:
        rules, folder = self._rules, self._scratch / "project"
        level = _USUAL_LEVEL if rules.optimize is None else rules.optimize
        settings = {"optimize": 0 if is_draft else level, "cache": rules.cache, "lazy": True}
        self._is_draft = is_draft
        self._renamed = {importable_name(project.main): project.main} if rules.drivers else {}
        try:
            built = under_driver(project, rules.drivers) if rules.drivers else project
            with _memory_limit(COMPILER_BYTES):
                self._program = compile_project(built, folder, **settings)
                self._program.prepare(**run_options(rules))
        except errors.Error as error:
            found = error.errors if isinstance(error, errors.CompileError) else (error,)
            if missing := rules.drivers and missing_definitions(found, project):
                return Compilation(describe(missing[0], project.main), self._diagnostics(missing, project.main))
            return Compilation(describe(error, project.main), self._diagnostics(found, project.main))
        finally:
            shutil.rmtree(folder, ignore_errors=True)
        is_replaced = bool(rules.drivers)
        warnings = [each for each in self._program.warnings if not (is_replaced and _REPLACED_MAIN in each.message)]
        return Compilation("", self._diagnostics(warnings, project.main))

    def _diagnostics(self, found: Iterable[errors.Error], main: str) -> tuple[Diagnostic, ...]:
        return tuple(self._in_students_names(diagnostic(each, main)) for each in found)

    def _in_students_names(self, found: Diagnostic) -> Diagnostic:
        return found._replace(file=self._renamed.get(found.file, found.file))

    def run(self, test: str) -> Outcome | None:
        outcome = self._runner.run(self._program, test, self._is_draft)
        return outcome and outcome._replace(error=outcome.error and self._in_students_names(outcome.error))

    def grade(self, arguments: tuple[str, ...], results: str) -> str:
        assert self._runner.grader
        return self._runner.grader.grade(arguments, results)


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The judge ends us.
    scratch = Path(sys.argv[1])
    requests: queue.SimpleQueue[tuple[str, tuple[Any, ...]]] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(_take_stdin(), requests, scratch), daemon=True).start()
    worker = Worker(scratch)
    while True:
        method, arguments = requests.get()
        try:
            _answer("done", getattr(worker, method)(*arguments))
        except errors.Error as error:  # The teacher's mistake, such as a validator that does not build.
            _answer("refused", (error.message, error.location, error.hint))
        except Exception as error:
            _answer("failed", f"{type(error).__name__}: {error}"[:_LONGEST_FAILURE])


def _take_stdin() -> IO[bytes]:
    """Moves the pipe to another descriptor. On Windows, loading a library waits while a thread reads standard input."""
    pipe = os.fdopen(os.dup(0), "rb")
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    return pipe


def _listen(pipe: IO[bytes], requests: queue.SimpleQueue[Any], scratch: Path) -> None:
    """When the pipe closes the judge is gone, so this ends the worker and any validator that it has started."""
    try:
        while True:
            requests.put(pickle.load(pipe))
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        kill_tree(os.getpid())
        os._exit(1)


def _answer(kind: str, content: object) -> None:
    with suppress(OSError):  # The other thread is about to end us.
        sys.stdout.buffer.write(pickle.dumps((kind, content)))
        sys.stdout.buffer.flush()


@contextmanager
def _memory_limit(size: int) -> Iterator[None]:
    """Lets the process grow by so much. Only for compiling: instances and their stacks reserve more than they use."""
    if sys.platform != "linux":
        yield
        return
    import resource

    import psutil

    size += psutil.Process().memory_info().data
    usual = resource.getrlimit(resource.RLIMIT_DATA)
    resource.setrlimit(resource.RLIMIT_DATA, (min(limit for limit in (size, *usual) if limit >= 0), usual[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, usual)


if __name__ == "__main__":
    main()
