"""Spreads the submissions over an executor: local processes, or a Dask cluster."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from pkgutil import resolve_name
from typing import Any, NamedTuple

from ..base.errors import Error
from .folders import content
from .graders import Graders, unjudged
from .limits import usable_cores
from .records import Report, Rules, Submission, Test
from .scoring import Group, equal_weights, with_max_scores

_SECONDS_TO_CONNECT = 10
_INSTALL_HINT = "pip install 'cinbox[dask]' here, on the scheduler and on each worker"


class _Pool(NamedTuple):
    executor: Executor
    graders: Any  # Or what the executor turns into them.
    width: int
    lost: tuple[type[Exception], ...] = ()  # What it raises for a task whose workers all died.


def judge(
    submissions: Sequence[Submission],
    tests: Sequence[Test],
    rules: Rules = Rules(),  # noqa: B008
    scoring: Group | None = None,
    *,
    jobs: int | None = None,
    dask: str | None = None,
    on_report: Callable[[Report], object] | None = None,
) -> list[Report]:
    """A report for each submission, in order. `dask` is a scheduler's address; `on_report` is told as each is done."""
    if not tests:
        raise ValueError("There must be at least one test")
    if len({test.name for test in tests}) < len(tests):
        raise ValueError("The tests must have different names")
    root = scoring or equal_weights(tests)
    tests = with_max_scores(tests, root)
    reports: dict[int, Report] = {}
    running: dict[Future[Report], int] = {}

    def collect(down_to: int) -> None:
        while len(running) > down_to:
            for future in wait(running, 0.25, FIRST_COMPLETED).done:
                number = running.pop(future)
                try:
                    reports[number] = future.result()
                except pool.lost:
                    reports[number] = unjudged(submissions[number], "JE", "the cluster's workers died on it", root)
                if on_report:
                    on_report(reports[number])

    with _cluster(dask, tests, rules, root) if dask else _local(jobs, Graders(tests, rules, root)) as pool:
        for number, submission in enumerate(submissions):
            collect(down_to=4 * pool.width)
            running[pool.executor.submit(Graders.grade, pool.graders, submission)] = number
        collect(down_to=0)
    return [reports[number] for number in range(len(submissions))]


@contextmanager
def _local(jobs: int | None, graders: Graders) -> Iterator[_Pool]:
    """Each thread watches a process. A ProcessPoolExecutor cannot end one worker, and breaks when one dies."""
    width = jobs or usable_cores()
    executor = ThreadPoolExecutor(width)
    try:
        yield _Pool(executor, graders, width)
    finally:
        graders.workers.close()
        executor.shutdown(cancel_futures=True)


@contextmanager
def _cluster(address: str, tests: Sequence[Test], rules: Rules, scoring: Group) -> Iterator[_Pool]:
    """The tests and the teacher's programs travel once, by value."""
    try:
        distributed: Any = __import__("distributed")
    except ImportError:
        raise Error("--dask needs Dask", hint=_INSTALL_HINT) from None
    try:
        client = distributed.Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise Error(f"Cannot reach the Dask scheduler at {address}: {error}") from None
    with client:
        _require_cinbox(client.run_on_scheduler, "The Dask scheduler")
        _require_cinbox(client.run, "Each Dask worker")
        contents = [test._replace(input=content(test.input), expected=content(test.expected)) for test in tests]
        graders = client.submit(_identity, Graders(contents, rules, scoring), pure=False)
        width = max(16, sum(client.nthreads().values()))
        try:
            yield _Pool(client.get_executor(pure=False), graders, width, (distributed.KilledWorker,))
        except (CancelledError, distributed.client.ClosedClientError):
            raise Error(f"Lost the Dask scheduler at {address} before all were judged") from None


def _require_cinbox(run_there: Callable[..., object], who: str) -> None:
    """The scheduler runs nothing of ours, but it unpickles each task. `resolve_name` is in any Python."""
    try:
        run_there(resolve_name, f"{Graders.__module__}:{unjudged.__name__}.__name__")
    except (ImportError, AttributeError) as error:
        raise Error(f"{who} needs cinbox too, in the same version: {error}", hint=_INSTALL_HINT) from None


def _identity(graders: Graders) -> Graders:
    """As the result of a task, they outlive any one worker, which scattered data would not."""
    return graders
