"""The browser's engine: what Python needs of JavaScript, and a guest on it that `machine/dispatch.py` can drive.

No exception crosses between the two languages. A handler that fails sets a control word, the guest then calls `stop`,
and JavaScript catches its own exception and returns the text of its stack.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Protocol

from ..abi.tables import MOST_TRAP_FRAMES, Stop
from ..base.errors import EngineError
from ..wasm.function import IMPORTS
from .memory import GuestMemory, RawMemory

_CODE_SECTION, _HEADER_BYTES = 10, 8
_WASM_FRAME = re.compile(r"wasm-function\[(\d+)\](?::0x([0-9a-f]+))?")  # As the WebAssembly Web API has them shown.
_OUT_OF_STACK = ("RangeError", "InternalError")  # The second is Firefox's.


class RawGuest(RawMemory, Protocol):
    """An instance of a module."""

    def enter(self) -> str:
        """Calls its entry. Returns "" if that ends normally, or else the exception's name and then its stack."""

    def close(self) -> None:
        """Lets go of the instance."""


class Worker(Protocol):
    """The JavaScript that surrounds Python. playground/src/worker/engine.ts is the real one."""

    def instantiate(self, code: bytes, pages: int, host: Callable[[], None]) -> RawGuest | None:
        """An instance with that many pages of memory, or None if the engine refuses it."""

    def stack_room(self) -> int:
        """How many bytes of the native stack are free."""

    def wants_stop(self) -> bool:
        """Whether the page has cancelled the request. It takes about a millisecond."""

    def print(self, data: bytes, is_error: bool) -> None:
        """Sends a piece of the program's output to the page."""


class BrowserGuest:
    """Keeps `memory` in step with the engine's at each crossing. `poll` is called before each host call."""

    def __init__(
        self, worker: Worker, code: bytes, pages: int, host: Callable[[], None], poll: Callable[[], None]
    ) -> None:
        raw = worker.instantiate(code, pages, self._serve)
        if not raw:
            raise EngineError
        self._raw = raw
        self._code = code
        self._host = host
        self._poll = poll
        self.memory = GuestMemory(raw, pages)
        self.stack_position = worker.stack_room  # Like an address in the stack, it falls as the stack grows.
        self._trace = ""

    def enter(self) -> Stop | None:
        """Runs the entry function. Returns None if it ends normally."""
        return None if self.run() else self.last_stop()

    def run(self) -> bool:
        """The same, but it only tells whether the entry has ended normally."""
        self.memory.give()
        self._trace = self._raw.enter()
        self.memory.take()
        return not self._trace

    def last_stop(self) -> Stop:
        """Where the guest was when it last ended abnormally."""
        name, *lines = self._trace.split("\n")
        places: list[tuple[int, int]] = []
        starts = _body_starts(self._code)
        for line in lines:
            if frame := _WASM_FRAME.search(line):
                function, offset = int(frame[1]), int(frame[2] or "0", 16)
                if 0 <= function - len(IMPORTS) < len(starts):
                    places.append((function, offset - starts[function - len(IMPORTS)]))
            elif places:  # The frames from here on are JavaScript's and Pyodide's.
                break
        return Stop(name in _OUT_OF_STACK, places[:MOST_TRAP_FRAMES])

    def close(self) -> None:
        """Lets go of the engine's instance."""
        self._raw.close()

    def _serve(self) -> None:
        self.memory.take()
        self._poll()
        self._host()
        self.memory.give()


def _body_starts(code: bytes) -> list[int]:
    """The offset of each function's body in a module. A browser counts offsets from the module's start."""
    position = _HEADER_BYTES
    while code[position] != _CODE_SECTION:
        size, position = _read_unsigned(code, position + 1)
        position += size
    _, position = _read_unsigned(code, position + 1)
    count, position = _read_unsigned(code, position)
    starts = []
    for _ in range(count):
        size, position = _read_unsigned(code, position)
        starts.append(position)
        position += size
    return starts


def _read_unsigned(code: bytes, position: int) -> tuple[int, int]:
    """A number in LEB128, and the position after it."""
    value = shift = 0
    while True:
        byte = code[position]
        value, shift, position = value | (byte & 0x7F) << shift, shift + 7, position + 1
        if byte < 0x80:
            return value, position
