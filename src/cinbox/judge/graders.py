"""Hands submissions to worker processes, and replaces a worker that dies or hangs."""

from __future__ import annotations

import marshal
import queue
import subprocess
import sys
import threading
from contextlib import suppress
from typing import Any

from ..base.errors import Error
from .records import Outcome, Report, Rules, Test

_SECONDS_TO_START = 120
_SECONDS_OVERDUE = 5  # A program is stopped at its own limit, so a worker that is this late has hung.


class _Lost(Exception):
    """The worker is gone, and this says how."""


class _Hung(_Lost):
    pass


class _Worker:
    def __init__(self) -> None:
        command = [sys.executable, "-P", "-m", "cinbox.judge.worker"]  # Without -P, Python imports from this folder.
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )
        self._answers: queue.SimpleQueue[tuple[str, Any]] = queue.SimpleQueue()
        self._requests: queue.SimpleQueue[Any] = queue.SimpleQueue()
        for carry in (self._listen, self._speak):  # Either pipe may block for ever.
            threading.Thread(target=carry, daemon=True).start()
        self.send = self._requests.put

    def _listen(self) -> None:
        assert self._process.stdout
        with suppress(EOFError, OSError, ValueError), self._process.stdout as pipe:
            while True:
                self._answers.put(marshal.load(pipe))
        self._answers.put(("failed", f"its process ended with status {self._process.wait()}"))

    def _speak(self) -> None:
        assert self._process.stdin
        with suppress(OSError), self._process.stdin as pipe:
            for request in iter(self._requests.get, None):
                marshal.dump(request, pipe)
                pipe.flush()

    def answer(self, seconds: float) -> Any:
        try:
            kind, content = self._answers.get(timeout=min(seconds, threading.TIMEOUT_MAX))
        except queue.Empty:
            raise _Hung from None
        if kind == "failed":
            raise _Lost(content)
        return content

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def end(self) -> None:
        self._process.kill()
        self.send(None)
        self._process.wait()


class Graders:
    """Threads may share it; each gets a worker of its own. A pickled copy starts its own workers."""

    def __init__(self, tests: list[Test], rules: Rules) -> None:
        self._tests, self._rules = tests, rules
        self._workers: set[_Worker] = set()
        self._idle: list[_Worker] = []
        self._lock = threading.Lock()
        self._is_closed = False

    def __reduce__(self) -> tuple[object, ...]:
        return Graders, (self._tests, self._rules)

    def grade(self, name: str, source: bytes) -> Report:
        outcomes: list[Outcome] = []
        while not self._is_over(outcomes):
            worker = self._take_worker()
            try:
                worker.send((name, source, len(outcomes)))
                problem = worker.answer(self._rules.compile_timeout)
            except _Hung:
                problem = self._drop(worker, f"compiling took more than {self._rules.compile_timeout:g} s")
            except _Lost as lost:
                problem = self._drop(worker, f"the compiler failed or ran out of memory: {lost}")
            if not problem:
                self._follow(worker, outcomes)
            if worker in self._workers:
                self._idle.append(worker)
            if problem:
                return Report(name, "CE", problem)
        first = next((each for each in outcomes if each.verdict != "AC"), outcomes[0])
        return Report(name, first.verdict, first.message, tuple(outcomes))

    def _is_over(self, outcomes: list[Outcome]) -> bool:
        has_failed = bool(outcomes) and outcomes[-1].verdict != "AC"
        return len(outcomes) == len(self._tests) or (has_failed and not self._rules.all_tests)

    def _follow(self, worker: _Worker, outcomes: list[Outcome]) -> None:
        timeout = self._rules.timeout
        try:
            while True:
                test = self._tests[len(outcomes)]
                outcomes.append(Outcome(*worker.answer(timeout + _SECONDS_OVERDUE)))
                if self._is_over(outcomes):
                    return
        except _Hung:
            outcomes.append(
                Outcome(test.name, "TLE", self._drop(worker, f"time limit reached ({timeout:g} s)"), timeout)
            )
        except _Lost as lost:
            outcomes.append(Outcome(test.name, "RE", self._drop(worker, f"the worker failed: {lost}")))

    def _take_worker(self) -> _Worker:
        with self._lock:
            if self._is_closed:
                raise Error("Judging was stopped")
            while self._idle:
                if (worker := self._idle.pop()).is_alive:
                    return worker
                self._drop(worker, "")
            self._workers.add(worker := _Worker())
        try:
            worker.send(([tuple(test) for test in self._tests], tuple(self._rules)))
            worker.answer(_SECONDS_TO_START)
        except _Lost as lost:
            raise Error(self._drop(worker, f"Cannot start a worker: {str(lost) or 'it does not answer'}")) from None
        return worker

    def _drop(self, worker: _Worker, reason: str) -> str:
        self._workers.discard(worker)
        worker.end()
        return reason

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            for worker in list(self._workers):
                self._drop(worker, "")

    __del__ = close
