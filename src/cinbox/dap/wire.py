"""The protocol's messages: JSON objects, each after a header that gives its length."""

from __future__ import annotations

import json
from collections.abc import Iterator
from itertools import count
from threading import Lock
from typing import Any, BinaryIO, TypeVar

from ..base.errors import Error
from ..base.source import encode

T = TypeVar("T")
Json = dict[str, Any]

_LONGEST_HEADER, _LONGEST_MESSAGE = 1 << 10, 1 << 30
_TYPE_NAMES = {str: "a string", int: "an integer", bool: "true or false", list: "a list", dict: "an object"}


class RequestError(Error):
    """A request that cannot be served. `short` is the protocol's own word for the reason, if it has one."""

    def __init__(self, message: str, short: str | None = None) -> None:
        super().__init__(message)
        self.short = short or message


def optional(arguments: object, name: str, expected: type[T], default: T) -> T:
    """An argument of a request, or the default if it is absent or null. Raises a RequestError for a wrong type."""
    if not isinstance(arguments, dict):
        raise RequestError(f"Expected an object with the key {name}")
    value = arguments.get(name)
    if value is None:
        return default
    if not isinstance(value, expected):
        raise RequestError(f"{name} must be {_TYPE_NAMES[expected]}")
    if isinstance(value, str):
        bytes_of(value, name)
    return value


def bytes_of(text: str, name: str) -> bytes:
    """The bytes of the argument `name`. Raises a RequestError for half of a surrogate pair, which JSON can hold."""
    try:
        return encode(text)
    except UnicodeEncodeError:
        raise RequestError(f"{name} must be valid Unicode") from None


def required(arguments: object, name: str, expected: type[T]) -> T:
    """The same for an argument that must be given."""
    if isinstance(arguments, dict) and arguments.get(name) is None:
        raise RequestError(f"The request needs {name}")
    return optional(arguments, name, expected, expected())


def read_messages(stream: BinaryIO) -> Iterator[Json]:
    """The messages up to the end of the stream. Raises an Error at one that is malformed."""
    while True:
        length = ""
        while (line := stream.readline(_LONGEST_HEADER)).strip():
            name, _, value = line.decode("latin-1").partition(":")
            if name.lower() == "content-length":
                length = value.strip()
        if not line:
            return
        if not (length.isdecimal() and int(length) <= _LONGEST_MESSAGE):
            raise Error("A message has no valid Content-Length", hint="cinbox dap is for an editor to start")
        try:
            message = json.loads(stream.read(int(length)))
        except (ValueError, RecursionError) as error:
            raise Error(f"A message is not JSON: {error}") from None
        if not isinstance(message, dict):
            raise Error("A message is not a JSON object")
        yield message


class Writer:
    """Numbers and sends the adapter's messages. Any thread may use it."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self._numbers = count(1)
        self._lock = Lock()

    def event(self, name: str, **body: object) -> None:
        """Sends an event."""
        self._send({"type": "event", "event": name, "body": body})

    def respond(self, request: Json, body: Json | None = None) -> None:
        """Says that a request has succeeded."""
        self._send(_response(request) | {"success": True, "body": body or {}})

    def refuse(self, request: Json, error: RequestError) -> None:
        """Says that a request has failed. The text is a variable, since braces in a format would be taken for one."""
        detail = {"id": 1, "format": "{_text}", "variables": {"_text": error.message}}
        if "{" not in error.message:
            detail = {"id": 1, "format": error.message}
        self._send(_response(request) | {"success": False, "message": error.short, "body": {"error": detail}})

    def _send(self, message: Json) -> None:
        with self._lock:
            content = json.dumps({"seq": next(self._numbers), **message}).encode()
            self._stream.write(b"Content-Length: %d\r\n\r\n%b" % (len(content), content))
            self._stream.flush()


def _response(request: Json) -> Json:
    return {"type": "response", "request_seq": request.get("seq", 0), "command": request.get("command", "")}
