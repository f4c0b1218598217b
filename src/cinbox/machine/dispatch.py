"""The two crossings between Python and guest code: entering the guest, and serving what it asks of the host.

An exception that escapes a ctypes callback leaves the engine with a random result, and Ctrl-C can strike at the first
instruction of any Python function. So the callback resumes a generator, the *server*, which lands it inside a `try`.
Whatever a handler raises is kept, and the guest is told to stop. A call back into the guest gets a server of its own.
"""

from __future__ import annotations

import sys
from _functools import partial  # type: ignore[import-not-found]  # `functools` would cost a cached run 2 ms.
from itertools import repeat

from ..abi.layout import CONTROL

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Generator, Iterator
    from typing import Any

    from ..abi.tables import Stop
    from .instance import Instance
    from .relay import Relay

_EXPORT, _IMPORT, _FAILED = CONTROL["export_number"], CONTROL["import_number"], CONTROL["host_failed"]
_CALLS_OF_THE_COLLECTOR = ("system#tick", "system#discard", "system#measure_depth")

# The callback needs a few levels under Python's recursion limit before it is inside the `try`. Using them up before the
# guest starts raises the RecursionError where it can be caught. `isinstance` takes a level for each tuple.
_use_levels_of_c = partial(isinstance, None, (((((((),),),),),),))


def _use_levels(levels: int = 2) -> None:
    """From Python 3.12, levels of Python and of C are counted apart."""
    if levels:
        _use_levels(levels - 1)
    else:
        _use_levels_of_c()


check_recursion = _use_levels if sys.version_info >= (3, 12) else _use_levels_of_c


def resumer(servers: list[Iterator[None]]) -> Callable[[], None]:
    """The engine's callback, which resumes the only item of `servers`.

    It is made of C iterators, because a Python frame would lie outside the server's `try`.
    """
    return map(next, map(servers.__getitem__, repeat(0))).__next__


class Dispatcher:
    """Runs an instance's guest, and links each of its imports to a handler when it is first called."""

    def __init__(self, instance: Instance, resumed: list[Iterator[None]]) -> None:
        """`resumed` is the list that the guest's callback was made from."""
        self._instance = instance
        self._words = instance.words
        self._imports = instance.executable.compiled.imports
        self._handlers: list[Callable[[], None] | None] = [None] * (max(self._imports, default=0) + 1)
        self._run_guest: Callable[[], Stop | None] = instance.guest.enter
        self._resumed = resumed
        self._server = self._new_server(is_outermost=True)
        resumed.append(self._server)
        self.failure: BaseException | None = None  # What a handler raised.

    def enter(self, export: int) -> None:
        """Runs an export with the arguments in the mailbox, and leaves its result there. Only inside a call."""
        check_recursion()
        self._words[_EXPORT] = export
        stop = self._enter_again() if self._server.gi_running else self._run_guest()
        if stop:
            raise self.explain(stop)

    def _enter_again(self) -> Stop | None:
        outer, resumed, serving = self._server, self._resumed[0], self._words[_IMPORT]
        try:
            self._server = self._new_server(is_outermost=False)
            if resumed is outer:  # Otherwise a relay stands between the guest and the server.
                self._resumed[0] = self._server
            self._instance.depth_gauge.force_measurement()
            return self._run_guest()
        finally:
            self._server, self._resumed[0], self._words[_IMPORT] = outer, resumed, serving

    def explain(self, stop: Stop | None, failure: BaseException | None = None) -> BaseException:
        """The exception for a guest that has stopped, or for a failure that came too late to stop it."""
        failure, self.failure, self._words[_FAILED] = failure or self.failure, None, 0
        from .faults import explain

        return explain(self._instance, stop, failure)

    @property
    def is_in_host_function(self) -> bool:
        """Whether the guest is waiting for one of the embedder's functions."""
        return bool(self._server.gi_running) and self._serving().startswith("extern#")

    def use_relay(self, relay: Relay | None) -> None:
        """Sends the guest to the relay's thread from now on, or with None takes it back."""
        if relay:
            self._run_guest, self._resumed[0] = relay.run_guest, relay.requests
        else:
            self._run_guest, self._resumed[0] = self._instance.guest.enter, self._server

    def serve_request(self, failure: BaseException | None) -> None:
        """For a relay: serves what the guest has asked for, or else stops it with this failure."""
        if failure is None:
            next(self._server)
        else:
            self._server.throw(failure)

    def intercept(self, number: int, handler: Callable[[], None]) -> None:
        """Has an import served by this handler. It is for a debugger, which gets the real one from `link`."""
        self._handlers[number] = handler

    def close(self) -> None:
        """Lets go of the guest and of the handlers."""
        del self._run_guest, self._server
        self._handlers.clear()
        self._resumed.clear()

    def _new_server(self, is_outermost: bool) -> Any:
        server = self._serve(is_outermost)
        next(server)
        return server

    def _serve(self, is_outermost: bool) -> Generator[None, None, None]:
        words, handlers, failure = self._words, self._handlers, None
        while True:
            try:
                if failure is not None:
                    self._postpone_for_collector(failure)
                while True:
                    failure = None
                    try:
                        yield None
                    except GeneratorExit:  # From a handler, it is a failure like any other.
                        if is_outermost:  # In a dead cycle Python ends it, and other finalisers may yet call.
                            self._instance.calls.refuse_as_closed()
                        return
                    number = words[_IMPORT]
                    (handlers[number] or self._link(number))()
            except BaseException as raised:
                self.failure, words[_FAILED] = raised, 1
                failure = raised if failure is None else None

    def _serving(self) -> str:
        number = self._words[_IMPORT]
        return self._imports[number].name if number in self._imports else ""

    def _postpone_for_collector(self, failure: BaseException) -> None:
        """An instance that will be used again lets a collection finish, and fails afterwards."""
        instance = self._instance
        if instance.reused and self._serving() in _CALLS_OF_THE_COLLECTOR and instance.limits.postpone(failure):
            instance.calls.unsettled = True
            self._link(self._words[_IMPORT])()
            self.failure, self._words[_FAILED] = None, 0

    def _link(self, number: int) -> Callable[[], None]:
        handler = self._handlers[number] = self.link(number)
        return handler

    def link(self, number: int) -> Callable[[], None]:
        """Makes the handler of an import. Raises a RunError if the instance lacks a capability that it needs."""
        name, signature = self._imports[number].name, self._imports[number].signature
        space, _, member = name.partition("#")
        handler: Callable[[], None]
        if space == "system":
            handler = getattr(self._instance.system, member)
        elif space == "extern":
            from . import host_functions

            handler = host_functions.bind(self._instance, member, signature)
        else:
            from . import host_calls

            handler = host_calls.bind(self._instance, space, member, signature)
        return self._instance.limits.resuming(handler)
