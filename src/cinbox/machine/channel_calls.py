"""The host's side of a program's channel calls.

Each is an import named `extern#channel#VERB`, and in CIN `extern#channel#VERB#TYPE`. It is bound like any host
function, so its own signature converts the value, and the functions here see only Python values.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ..base.errors import ChannelClosedError, RunError
from .crossing import Budget
from .numbers import MISFITS

if TYPE_CHECKING:
    from .channel import Channel
    from .instance import Instance

_STEPS_PER_CALL = 500
_ARGUMENT_COUNTS = {"send": 2, "receive": 1, "fill": 2, "wait": 1, "close": 1}


def channel_call(instance: Instance, name: str, count: int) -> Callable[..., Any]:
    """The function for an import that takes `count` arguments. Raises RunError if it is no channel call."""
    space, _, rest = name.partition("#")
    verb, _, carried = rest.partition("#")
    if space != "channel" or count != _ARGUMENT_COUNTS.get(verb):
        raise RunError(f"Undefined label: {name}", hint="the host does not define it")
    call: Callable[..., Any] = getattr(_Calls(instance, is_typed=bool(carried)), verb)
    return call


class _Calls:
    def __init__(self, instance: Instance, is_typed: bool) -> None:
        self._is_typed = is_typed  # Then a container that occurs twice is one object or collection of the program.
        self._instance = instance
        self._channels = instance.options.channels
        self._limits = instance.limits
        self._awaited = instance.awaited

    def _channel(self, name: object) -> Channel:
        self._limits.charge(_STEPS_PER_CALL)
        if not isinstance(name, str):  # A CMS file may declare any signature.
            raise RunError(f"A channel's name must be a string, not {type(name).__name__}")
        if name not in self._channels:
            known = ", ".join(self._channels) or "none"
            raise RunError(f"Unknown channel: {name[:100]}", hint=f"the host has given {known}")
        channel: Channel = self._channels[name]
        return channel

    def send(self, name: str, value: object) -> None:
        channel = self._channel(name)
        try:
            item = channel._packed(value, Budget(self._instance), must_be_tree=self._is_typed)
        except MISFITS as error:
            raise RunError(str(error)) from None
        channel._put(item, self._limits.wait_slice)

    def receive(self, name: str) -> Any:
        channel = self._channel(name)
        if channel in self._awaited:
            return self._awaited.pop(channel)
        return channel._unpacked(channel._take(self._limits.wait_slice), Budget(self._instance))

    def fill(self, name: str) -> Any:
        """A receive whose value goes into a collection."""
        return self.receive(name)

    def wait(self, name: str) -> bool:
        """Whether a value has come. It is set aside for `receive`, or another receiver could take it first."""
        try:
            value = self.receive(name)
        except ChannelClosedError:
            return False
        self._awaited[self._channels[name]] = value
        return True

    def close(self, name: str) -> None:
        self._channel(name)._shut()
