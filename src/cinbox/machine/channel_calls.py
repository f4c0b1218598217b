"""The host's side of the channel intrinsics. The import `extern#channel#VERB#TYPE` converts by its own signature."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ..base.errors import ChannelClosedError, RunError

if TYPE_CHECKING:
    from .channel import Channel
    from .instance import Instance

_STEPS_PER_CALL = 500


def channel_call(instance: Instance, name: str, count: int) -> Callable[..., Any]:
    space, verb, *_ = *name.split("#"), ""
    if space != "channel" or count != {"send": 2, "receive": 1, "wait": 1, "close": 1}.get(verb):
        raise RunError(f"Undefined label: {name}", hint="the host does not define it")
    call: Callable[..., Any] = getattr(_Calls(instance), verb)
    return call


class _Calls:
    def __init__(self, instance: Instance) -> None:
        self._channels, self._limits, self._awaited = instance.options.channels, instance.limits, instance.awaited

    def _channel(self, name: object) -> Channel:
        self._limits.charge(_STEPS_PER_CALL)
        if not isinstance(name, str) or name not in self._channels:
            known = ", ".join(self._channels) or "none"
            raise RunError(f"Unknown channel: {str(name)[:100]}", hint=f"the host has given {known}")
        channel: Channel = self._channels[name]
        return channel

    def send(self, name: str, value: object) -> None:
        self._channel(name)._put(value, self._limits.wait_slice)

    def receive(self, name: str) -> Any:
        channel = self._channel(name)
        return self._awaited.pop(channel) if channel in self._awaited else channel._take(self._limits.wait_slice)

    def wait(self, name: str) -> bool:
        """Sets the value aside, or another receiver could take it first."""
        try:
            value = self.receive(name)
        except ChannelClosedError:
            return False
        self._awaited[self._channels[name]] = value
        return True

    def close(self, name: str) -> None:
        self._channel(name)._shut()
