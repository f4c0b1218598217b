"""The judge's side of the worker processes: starts them, talks to them, and ends one that hangs."""

from __future__ import annotations

import os
import pickle
import queue
import shutil
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from typing import Any

from ..base.errors import Error
from ..base.process_trees import kill_tree
from .records import Rules, Test

_SECONDS_TO_START = 1800  # It may have to build several validators.


class Lost(Exception):
    """The worker is gone, and this says how."""


class Hung(Lost):
    """The worker has not answered in time."""


class WorkerProcess:
    """One worker, with a scratch folder and a process group of its own."""

    def __init__(self) -> None:
        self._scratch = tempfile.mkdtemp(prefix="cinbox-judge-")
        command = [sys.executable, "-P", "-m", "cinbox.judge.worker", self._scratch]  # -P: no imports from this folder.
        self._process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            process_group=0 if os.name == "posix" else None,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        self._answers: queue.SimpleQueue[tuple[str, Any]] = queue.SimpleQueue()
        self._requests: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self.is_judging = False  # Whether the submission has ended, so that a failure now is not the student's.
        for carry in (self._listen, self._speak):  # Either pipe may block for ever.
            threading.Thread(target=carry, daemon=True).start()

    def _listen(self) -> None:
        assert self._process.stdout
        with suppress(EOFError, OSError, pickle.UnpicklingError), self._process.stdout as pipe:
            while True:
                kind, content = pickle.load(pipe)
                if kind == "judging":
                    self.is_judging = True
                else:
                    self._answers.put((kind, content))
        self._answers.put(("failed", f"its process ended with status {self._process.wait()}"))

    def _speak(self) -> None:
        assert self._process.stdin
        with suppress(OSError), self._process.stdin as pipe:
            for request in iter(self._requests.get, None):
                pipe.write(request)
                pipe.flush()

    def call(self, seconds: float, method: str, *arguments: object) -> Any:
        """The result of a method of `Worker`. After `Lost`, the worker has ended."""
        self.is_judging = False
        self._requests.put(pickle.dumps((method, arguments)))
        try:
            kind, content = self._answers.get(timeout=min(seconds, threading.TIMEOUT_MAX))
        except queue.Empty:
            self.end()
            raise Hung from None
        if kind == "refused":
            raise Error(*content)
        if kind == "failed":
            self.end()
            raise Lost(content)
        return content

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def end(self) -> None:
        """Ends it, with any validator that it has started."""
        if self._scratch:
            kill_tree(self._process.pid)
        self._process.kill()
        self._requests.put(None)
        self._process.wait()
        scratch, self._scratch = self._scratch, ""
        shutil.rmtree(scratch, ignore_errors=True)


class Workers:
    """Lends each thread a worker that has the tests, and starts one when none is idle."""

    def __init__(self, tests: list[Test], rules: Rules) -> None:
        self._tests, self._rules = tests, rules
        self._all: set[WorkerProcess] = set()
        self._idle: list[WorkerProcess] = []
        self._lock = threading.Lock()
        self._is_closed = False

    def take(self) -> WorkerProcess:
        with self._lock:
            if self._is_closed:
                raise Error("Judging was stopped")
            while self._idle:
                if (worker := self._idle.pop()).is_alive:
                    return worker
                self._all.remove(worker)
                worker.end()
            self._all.add(worker := WorkerProcess())
        try:
            worker.call(_SECONDS_TO_START, "start", self._tests, self._rules)
        except Lost as lost:
            raise Error(f"Cannot start a worker: {str(lost) or 'it does not answer'}") from None
        return worker

    def give_back(self, worker: WorkerProcess) -> None:
        with self._lock:
            self._idle.append(worker)

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            for worker in self._all:
                worker.end()

    __del__ = close
