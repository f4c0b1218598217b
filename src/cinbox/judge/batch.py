"""Spreads the submissions over an executor: local processes, or a Dask cluster."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from ..abi.compiled import language_of
from ..base.errors import CompileError, Error
from ..base.files import read_source
from ..base.source import decode
from .graders import Graders
from .records import Report, Rules, SourceFile, Submission, Test

_SECONDS_TO_CONNECT = 10


class _Pool(NamedTuple):
    executor: Executor
    graders: Any  # Or what the executor turns into them.
    width: int
    lost: tuple[type[Exception], ...] = ()  # What it raises for a task whose workers all died.


def judge(
    submissions: Sequence[Submission],
    tests: Sequence[Test],
    rules: Rules = Rules(),  # noqa: B008
    *,
    jobs: int | None = None,
    dask: str | None = None,
    on_report: Callable[[Report], object] = bool,
) -> list[Report]:
    """A report for each submission, in order. `dask` is a scheduler's address; `on_report` is told as each is done."""
    if not tests:
        raise ValueError("There must be at least one test")
    reports: dict[int, Report] = {}
    running: dict[Future[Report], int] = {}

    def record(number: int, report: Report) -> None:
        report = reports[number] = _completed(report, submissions[number], tests)
        on_report(report)

    def collect(down_to: int) -> None:
        while len(running) > down_to:
            for future in wait(running, 0.25, FIRST_COMPLETED).done:
                number = running.pop(future)
                try:
                    record(number, future.result())
                except pool.lost:
                    record(number, Report(submissions[number].name, "RE", "the cluster's workers died on it"))

    opened: AbstractContextManager[_Pool] = _cluster(dask, tests, rules) if dask else _local(jobs, tests, rules)
    with opened as pool:
        for number, (name, path) in enumerate(submissions):
            collect(down_to=4 * pool.width)  # Sources are read only as they are due, so memory stays flat.
            try:
                source = _read(path)
            except CompileError as error:
                record(number, Report(name, "CE", error.message))
            else:
                running[pool.executor.submit(Graders.grade, pool.graders, name, source)] = number
        collect(down_to=0)
    return [reports[number] for number in range(len(submissions))]


def _completed(report: Report, submission: Submission, tests: Sequence[Test]) -> Report:
    """The report with its student, its source and its score."""
    outcomes = tuple(outcome._replace(score=float(outcome.verdict == "AC")) for outcome in report.tests)
    try:
        text = decode(_read(submission.path), submission.name)
    except CompileError:
        text = ""
    return report._replace(
        tests=outcomes,
        student=os.path.splitext(submission.name)[0],
        score=sum(outcome.score for outcome in outcomes),
        max_score=float(len(tests)),
        files=(SourceFile(submission.name, language_of(submission.name), text),),
    )


def _read(path: str) -> bytes:
    if not os.path.isfile(path):
        raise CompileError("It is not a regular file")
    try:
        return read_source(path)
    except OSError as error:
        raise CompileError(f"Cannot read it: {error.strerror}") from None


@contextmanager
def _local(jobs: int | None, tests: Sequence[Test], rules: Rules) -> Iterator[_Pool]:
    """Each thread watches a process. A ProcessPoolExecutor cannot end one worker, and breaks when one dies."""
    width = jobs or (len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)
    graders, executor = Graders(list(tests), rules), ThreadPoolExecutor(width)
    try:
        yield _Pool(executor, graders, width)
    finally:
        graders.close()
        executor.shutdown(cancel_futures=True)


@contextmanager
def _cluster(address: str, tests: Sequence[Test], rules: Rules) -> Iterator[_Pool]:
    """The tests travel once, by value."""
    try:
        distributed: Any = __import__("distributed")
    except ImportError:
        raise Error("--dask needs Dask", hint="pip install 'cinbox[dask]'") from None
    try:
        client = distributed.Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise Error(f"Cannot reach the Dask scheduler at {address}: {error}") from None
    with client:
        contents = [test._replace(input=_content(test.input), expected=_content(test.expected)) for test in tests]
        graders = client.submit(_identity, Graders(contents, rules), pure=False)
        width = max(16, sum(client.nthreads().values()))
        yield _Pool(client.get_executor(pure=False), graders, width, (distributed.KilledWorker,))


def _content(file: str | bytes) -> bytes:
    return Path(file).read_bytes() if isinstance(file, str) else file


def _identity(graders: Graders) -> Graders:
    """As the result of a task, they outlive any one worker, which scattered data would not."""
    return graders
