"""The host's side of passes/stack_depth.py: it measures the native stack when a guest's estimate passes its limit.

Nobody knows where the stack stood when a call began, and to find out would slow every call. So a call starts with a low
limit. The first measurement, which then comes near the top, is taken for the top, and the limit rises to the real one.
"""

from __future__ import annotations

from ..abi.layout import CONTROL, UNCHECKED_STACK_BYTES

_LIMIT, _MEASURED = CONTROL["depth_limit"], CONTROL["measured_depth"]


class DepthGauge:
    """The guest may use `stack_bytes` of the native stack in one call, together with the calls back into it."""

    __slots__ = ("_stack_bytes", "_top", "_words")

    def __init__(self, words: memoryview, stack_bytes: int) -> None:
        self._words = words
        self._stack_bytes = stack_bytes
        self.reset()

    def reset(self) -> None:
        """Makes it ready for a call, which may start anywhere on any stack."""
        self._top = 0
        self._words[_LIMIT] = UNCHECKED_STACK_BYTES

    def force_measurement(self) -> None:
        """For a call back into the guest, which does not know how deep it starts."""
        self._words[_LIMIT] = 0

    def measure(self, position: int) -> None:
        """Tells the guest how deep it is, given the address that its stack has reached."""
        self._top = max(self._top, position)
        self._words[_MEASURED] = self._top - position
        self._words[_LIMIT] = self._stack_bytes
