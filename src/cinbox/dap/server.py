"""The threads of a session: one reads requests, one answers them and runs the program, and the caller's keeps time.

A program may be inside one step for as long as it likes, such as in a foreign function. So the end of a session does
not depend on the thread that runs it.
"""

from __future__ import annotations

from time import monotonic
from typing import BinaryIO

from ..base.background import Background
from ..base.errors import Error
from .adapter import Adapter, Render
from .wire import Json, Writer, read_messages

_TICK_SECONDS = 0.05
_SECONDS_TO_END = 2.0
_STACK_BYTES = 1 << 24


def serve(incoming: BinaryIO, outgoing: BinaryIO, render: Render) -> None:
    """Serves a client until it disconnects, and may leave threads running. Raises an Error for a broken message."""
    writer = Writer(outgoing)
    adapter = Adapter(writer, render)

    def read() -> Json | Error | None:
        """Returns what has ended the requests: the one to disconnect, an error, or nothing."""
        try:
            for message in read_messages(incoming):
                if message.get("type") != "request":
                    continue
                if message.get("command") in ("terminate", "disconnect"):
                    adapter.abandon()
                adapter.requests.put(message)
                adapter.interrupt()
                if message.get("command") == "disconnect":
                    return message
        except Error as error:
            return error
        finally:
            adapter.abandon()
            adapter.requests.put(None)
        return None

    reading, answering = Background(read, _STACK_BYTES), Background(adapter.serve, _STACK_BYTES)
    deadline = float("inf")
    while not (has_ended := answering.wait(_TICK_SECONDS)) and monotonic() < deadline:
        adapter.interrupt()
        adapter.flush()
        if reading.wait(0):
            deadline = min(deadline, monotonic() + _SECONDS_TO_END)
    if has_ended:
        answering.result()
    ending = reading.result() if reading.wait(_SECONDS_TO_END) else None
    if isinstance(ending, Error):
        raise ending
    if ending and not has_ended:
        writer.respond(ending)
