"""Frames, scopes and values in the protocol's terms, for one stop. The numbers that it hands out end with the stop."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from itertools import islice
from pathlib import Path
from urllib.parse import urlparse

from ..debug.debugger import Debugger
from ..debug.stack import Frame
from ..debug.values import Compound, Value
from .wire import Json, RequestError, optional, required

_MOST_FRAMES, _MOST_PARTS = 20_000, 10_000  # For a client that asks for all at once.

Scope = Callable[[], dict[str, Value]]


class Conventions:
    """How the client counts lines and columns, and names files."""

    def __init__(self, arguments: Json) -> None:
        self.first_line = int(optional(arguments, "linesStartAt1", bool, True))
        self.first_column = int(optional(arguments, "columnsStartAt1", bool, True))
        self._uses_uris = optional(arguments, "pathFormat", str, "path") == "uri"
        self._names: dict[str, str] = {}  # What the client has called each real path.

    def real_path(self, name: str) -> str:
        """The file that the client means. From now on it is called by this name, which may lead through a link."""
        path = name
        if self._uses_uris and name.startswith("file:"):
            from urllib.request import url2pathname  # It takes 30 ms to import.

            try:
                path = url2pathname(urlparse(name).path)
            except (ValueError, OSError):
                raise RequestError("path must be the URI of a file") from None
        if "\0" in path:
            raise RequestError("path must be the path of a file")
        real = os.path.realpath(path)
        self._names[os.path.normcase(real)] = os.path.abspath(path)
        return real

    def source(self, real: str) -> Json:
        """The protocol's `Source` for a file."""
        path = self._names.get(os.path.normcase(real), real)
        return {"name": os.path.basename(path), "path": Path(path).as_uri() if self._uses_uris else path}


class Inspection:
    """Each public method takes the arguments of a request, and returns the body of its response."""

    def __init__(self, debugger: Debugger, conventions: Conventions) -> None:
        self._debugger = debugger
        self._conventions = conventions
        self._unread_frames = debugger.stack.frames()
        self._frames: list[Frame] = []  # A frame's id is its position plus one,
        self._containers: list[Scope | Compound] = []  # and so is a `variablesReference`.

    def stack_trace(self, arguments: Json) -> Json:
        start = max(optional(arguments, "startFrame", int, 0), 0)
        stop = start + (max(optional(arguments, "levels", int, 0), 0) or _MOST_FRAMES)
        self._read_frames(max(stop + 1, _MOST_FRAMES))  # A total that is more than `stop` makes a client ask again.
        frames = [self._stack_frame(number, frame) for number, frame in enumerate(self._frames[start:stop], start + 1)]
        return {"stackFrames": frames, "totalFrames": len(self._frames)}

    def scopes(self, arguments: Json) -> Json:
        frame, stack = self._frame(required(arguments, "frameId", int)), self._debugger.stack
        locals_, globals_ = self._reference(lambda: stack.locals(frame)), self._reference(stack.globals)
        return {
            "scopes": [
                {"name": "Locals", "presentationHint": "locals", "variablesReference": locals_, "expensive": False},
                {"name": "Globals", "variablesReference": globals_, "expensive": False},
            ]
        }

    def variables(self, arguments: Json) -> Json:
        reference = required(arguments, "variablesReference", int)
        if not 0 < reference <= len(self._containers):
            raise RequestError(f"No variable has the reference {reference} at this stop")
        container = self._containers[reference - 1]
        if optional(arguments, "filter", str, "") == ("named" if _is_indexed(container) else "indexed"):
            return {"variables": []}
        start, count = (max(optional(arguments, name, int, 0), 0) for name in ("start", "count"))
        stop = start + (count or _MOST_PARTS)
        parts: Iterable[tuple[str, Value]]
        parts = container.parts(start, stop) if isinstance(container, Compound) else [*container().items()][start:stop]
        variables = [{"name": name, "value": value.text, **self._details(value)} for name, value in parts]
        if not count and isinstance(container, Compound) and container.length > stop:
            variables.append({"name": "...", "value": f"{container.length - stop} more", "variablesReference": 0})
        return {"variables": variables}

    def evaluate(self, arguments: Json) -> Json:
        """Without a frame the protocol asks for the globals alone."""
        frame = None if arguments.get("frameId") is None else self._frame(required(arguments, "frameId", int))
        value = self._debugger.evaluate(required(arguments, "expression", str), frame)
        return {"result": value.text, **self._details(value)}

    def _read_frames(self, count: int) -> None:
        self._frames += islice(self._unread_frames, max(min(count, 1 << 31) - len(self._frames), 0))

    def _frame(self, number: int) -> Frame:
        self._read_frames(min(number, _MOST_FRAMES))
        if not 0 < number <= len(self._frames):
            raise RequestError(f"No frame has the id {number} at this stop")
        return self._frames[number - 1]

    def _stack_frame(self, number: int, frame: Frame) -> Json:
        described: Json = {"id": number, "name": frame.function, "line": 0, "column": 0}
        if place := frame.place:
            described["source"] = self._conventions.source(place.path)
            described["line"] = place.line - 1 + self._conventions.first_line
            described["column"] = place.column - 1 + self._conventions.first_column
        return described

    def _reference(self, container: Scope | Compound) -> int:
        self._containers.append(container)
        return len(self._containers)

    def _details(self, value: Value) -> Json:
        details: Json = {"type": value.type_name, "variablesReference": 0}
        if isinstance(value, Compound) and value.length:
            details["variablesReference"] = self._reference(value)
            details["indexedVariables" if _is_indexed(value) else "namedVariables"] = value.length
        return details


def _is_indexed(container: Scope | Compound) -> bool:
    """Clients page only through indexed parts, so a long map counts as having those."""
    if not isinstance(container, Compound):
        return False
    return container.shape in ("sequence", "set") or (container.shape == "map" and container.length > 100)
