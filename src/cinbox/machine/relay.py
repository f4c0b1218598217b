"""Runs a guest on a thread of its own, while all of its Python runs on the caller's.

Greenlets take turns on one stack by copying it away. wasmtime links the guests of a thread through that stack, so only
one greenlet at a time may have guests on it. A host function, though, must stay in its greenlet, where its sockets work
and it can yield to the others. So the two threads hand the turn back and forth, and only one of them runs at a time:

    caller:  run_guest ─┐                   ┌─ serve the request ─┐            ┌─ return
    guest:              └─ enter ─ request ─┘                     └─ ... end ──┘
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from enum import Enum, auto
from time import thread_time
from typing import TYPE_CHECKING, Any, TypeVar

from ..base.background import native_threads
from ..base.errors import RunError
from .deep_stack import NativeStack, start_deep

if TYPE_CHECKING:
    from ..abi.tables import Stop
    from .instance import Instance

T = TypeVar("T")
_SECONDS_TO_WAIT = 0.05  # Then the turn is read again, in case a Ctrl-C has swallowed the bell.


class Turn(Enum):
    """What is to happen next."""

    ENTER = auto()  # The guest's thread runs the export.
    RESUME = auto()  # The guest's thread goes on after its request.
    QUIT = auto()  # The guest's thread ends.
    SERVE = auto()  # The caller serves the guest's request.
    RETURN = auto()  # The caller takes the export's outcome.


class _Side:
    """One of the two threads: the turns that are its own, and the bell that wakes it."""

    def __init__(self, *turns: Turn) -> None:
        self.turns = turns
        self.bell = native_threads.allocate_lock()

    def ring(self) -> None:
        if self.bell.locked():
            self.bell.release()


class Relay:
    """Serves one call of one instance."""

    def __init__(self, instance: Instance, stack: NativeStack) -> None:
        self.stack = stack
        self.requests: Iterator[None] = iter(self._request, object())  # The guest's callback resumes this.
        self._instance = instance
        self._process = os.getpid()
        self._guest = _Side(Turn.ENTER, Turn.RESUME, Turn.QUIT)
        self._caller = _Side(Turn.SERVE, Turn.RETURN)
        self._turn = Turn.RETURN
        self._depth = 0  # How many exports have been entered and have not ended.
        self._outcome: Stop | BaseException | None = None
        self._reported_seconds = 0.0  # The processor time of the guest's thread that the limits know of.

    def carry(self, work: Callable[[tuple[Any, ...]], T], arguments: tuple[Any, ...]) -> T:
        """Does the work of a call, during which the guest runs on the new thread."""
        dispatcher = self._instance.dispatcher
        try:
            start_deep(self._enter_when_asked, self.stack)
            dispatcher.use_relay(self)
            return work(arguments)
        finally:
            if self._depth:  # A second Ctrl-C or a fork has left the guest behind, so nobody else may enter it.
                self._instance.calls.refuse_as_closed()
            else:
                dispatcher.use_relay(None)
                self._pass_turn(Turn.QUIT, self._guest)

    def run_guest(self) -> Stop | None:
        """On the caller's thread: as `Guest.enter`. An exception waits until the guest can be stopped with it."""
        failure: BaseException | None = None
        self._turn = Turn.ENTER
        while True:
            try:
                if os.getpid() != self._process:  # A host function has forked, and the child has no guest's thread.
                    failure = RunError("The call cannot go on in a process that forked during it", hint="make a new VM")
                    break
                self._guest.ring()
                if self._await_turn(self._caller) is Turn.RETURN:
                    break
                pending, failure = failure, None
                self._instance.dispatcher.serve_request(pending)
                self._turn = Turn.RESUME
            except BaseException as raised:
                failure = raised
        outcome, self._outcome = self._outcome, None
        if failure is not None:
            raise failure
        if isinstance(outcome, BaseException):
            raise outcome
        return outcome

    def _enter_when_asked(self) -> None:
        """On the guest's thread: runs exports until the caller says to resume or to quit."""
        while self._await_turn(self._guest) is Turn.ENTER:
            self._depth += 1
            try:
                self._outcome = self._instance.guest.enter()
            except BaseException as error:
                self._outcome = error
            self._depth -= 1
            self._pass_to_caller(Turn.RETURN)

    def _request(self) -> None:
        """On the guest's thread: has a request served. Meanwhile a host function may call the guest again."""
        self._pass_to_caller(Turn.SERVE)
        self._enter_when_asked()

    def _pass_to_caller(self, turn: Turn) -> None:
        """On the guest's thread, whose clock the caller cannot read."""
        seconds = thread_time()
        self._instance.limits.add_cpu_time(seconds - self._reported_seconds)
        self._reported_seconds = seconds
        self._pass_turn(turn, self._caller)

    def _pass_turn(self, turn: Turn, side: _Side) -> None:
        self._turn = turn
        side.ring()

    def _await_turn(self, side: _Side) -> Turn:
        while (turn := self._turn) not in side.turns:
            side.bell.acquire(timeout=_SECONDS_TO_WAIT)
        return turn
