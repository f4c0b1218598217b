"""Compiles in other processes, for an event loop.

The compiler is Python. On a thread it would hold the GIL, and every other thread would wait 5 ms each time that it
wanted that back: after each call of a guest, and each time that the loop polls. So worker processes compile, and send
machine code back. Here a thread waits for the worker, and reads and writes the cache.

A worker is kept for the next program, because it takes longer to start than most programs take to compile. Where none
can be started, the thread does the compiling.
"""

from __future__ import annotations

import asyncio
import atexit
import os
import pickle
import subprocess
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

from ..base.errors import CompileError, Location
from .compile_worker import Answer, Request, answer
from .worker_command import worker_command

T = TypeVar("T")
Compiler = Callable[[Request], Answer]

_MOST_WORKERS = min(max(os.cpu_count() or 1, 4), 8)  # Several, so that one long program does not hold up the others.
_IDLE_SECONDS = 60
_PIPE_FAILURES = (EOFError, OSError, ValueError, pickle.UnpicklingError)


class _Worker:
    """One process. It is in no terminal's group, so Ctrl-C reaches only the application."""

    def __init__(self, command: list[str]) -> None:
        self.process: Any = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        self.idle_timer: threading.Timer | None = None

    def send(self, request: Request) -> None:
        pickle.dump(request, self.process.stdin)
        self.process.stdin.flush()

    def receive(self) -> Any:
        return pickle.load(self.process.stdout)

    def end(self) -> int:
        """Returns the exit status."""
        self.process.kill()
        with suppress(OSError):
            self.process.stdin.close()
        self.process.stdout.close()
        status: int = self.process.wait()
        return status


class _Pool:
    """The threads, and the workers that are idle."""

    def __init__(self) -> None:
        self.threads = ThreadPoolExecutor(_MOST_WORKERS, "cinbox-compile")
        self._idle: dict[_Worker, bool] = {}  # An ordered set, whose operations are atomic.

    def take(self) -> _Worker | None:
        """An idle worker, or a new one, or None if no process can be started."""
        while worker := self._take_idle():
            if worker.process.poll() is None:
                return worker
            worker.end()
        command = worker_command()
        try:
            if command:
                worker = _Worker(command)
                worker.receive()  # It says that it is ready.
            return worker
        except _PIPE_FAILURES:
            if worker:
                worker.end()
            return None

    def _take_idle(self) -> _Worker | None:
        try:
            worker, _ = self._idle.popitem()
        except KeyError:
            return None
        if worker.idle_timer:
            worker.idle_timer.cancel()
        return worker

    def keep(self, worker: _Worker) -> None:
        timer = worker.idle_timer = threading.Timer(_IDLE_SECONDS, self._end_if_idle, [worker])
        timer.daemon = True
        self._idle[worker] = True
        timer.start()

    def _end_if_idle(self, worker: _Worker) -> None:
        if self._idle.pop(worker, False):
            worker.end()

    def end_idle(self) -> None:
        while worker := self._take_idle():
            worker.end()

    def start_anew(self) -> None:
        """For a forked child, which has none of the threads. The workers are its parent's."""
        for worker in self._idle:
            worker.process.stdin.close()
            worker.process.stdout.close()
            worker.process.returncode = 0  # Or Popen would warn that the process is still running.
        self._idle.clear()
        self.threads = ThreadPoolExecutor(_MOST_WORKERS, "cinbox-compile")


_pool = _Pool()
atexit.register(_pool.end_idle)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.start_anew)


class _Job:
    """What one task has asked for. Cancelling it kills the worker that it is using."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._worker: _Worker | None = None
        self._is_cancelled = False

    def compile(self, request: Request) -> Answer:
        worker = _pool.take()
        if worker is None:
            return answer(request)
        try:
            self._use(worker)
            worker.send(request)
            reply = worker.receive()
            self._use(None)
        except _PIPE_FAILURES:
            message = f"The compiler's process ended with status {worker.end()}"
            raise CompileError(message, Location(request.sources.name), "it may have run out of memory") from None
        if isinstance(reply, Answer) or (isinstance(reply, CompileError) and not reply.is_timeout):
            _pool.keep(worker)
        else:  # It may still be at work.
            worker.end()
        if isinstance(reply, Answer):
            return reply
        raise reply

    def _use(self, worker: _Worker | None) -> None:
        with self._lock:
            if self._is_cancelled:
                raise BrokenPipeError
            self._worker = worker

    def cancel(self) -> None:
        with self._lock:
            self._is_cancelled = True
            if self._worker:
                self._worker.process.kill()


async def with_compiler(work: Callable[[Compiler], T]) -> T:
    """Awaits `work` on a thread. It is given a function that has a worker compile."""
    job = _Job()
    try:
        return await asyncio.get_running_loop().run_in_executor(_pool.threads, work, job.compile)
    finally:
        job.cancel()
