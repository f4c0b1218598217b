"""A call from Python to a guest function of any signature. guest_calls.py has the quick way for plain values.

The arguments are laid out on the guest's stack, which roots them, and then copied to the mailbox. Converting them,
converting the result and copying the program's writes back are all part of the call, and under its limits.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ..abi.layout import MAILBOX, WORD
from .crossing import Crossing
from .mirrors import Mirrors
from .numbers import MISFITS, concerning
from .values import Reference, laid_out, passed
from .write_back import save_mirrors, write_back

if TYPE_CHECKING:
    from ..abi.signatures import Signature
    from .instance import Instance

_MAILBOX = MAILBOX * WORD


def check_count(name: str, wanted: int, given: int, what: str) -> None:
    """Raises TypeError unless a function was given as many arguments or columns as it takes."""
    if given != wanted:
        plural = "" if wanted == 1 else "s"
        raise TypeError(f"{name}() takes {wanted} {what}{plural}, not {given}")


class GuestCall:
    """Converts the values of one function of an instance."""

    def __init__(self, instance: Instance, name: str, export: int, signature: Signature) -> None:
        self.instance = instance
        self.name = name
        self.export = export
        self.parameters, self.size = laid_out(signature)
        self.result = passed(signature.result)
        self.has_mutable_parameter = any(slot.converter.is_mutable for slot in self.parameters)

    def cross(self, arguments: tuple[Any, ...]) -> Any:
        """The work of one call: runs the function, and returns its result."""
        check_count(self.name, len(self.parameters), len(arguments), "argument")
        instance = self.instance
        mirrors = Mirrors() if self.has_mutable_parameter else None
        crossing = Crossing(instance, mirrors)
        staged = crossing.push(self.size)
        result_address = _MAILBOX
        if isinstance(self.result, Reference):
            result_address = staged
            self.result.allocate(crossing, result_address)
        for position, (offset, parameter) in enumerate(self.parameters):
            try:
                parameter.store(crossing, staged + offset, arguments[position])
            except MISFITS as error:
                raise concerning(f"{self.name}() argument {position + 1}", error) from None
        if mirrors:
            save_mirrors(crossing, mirrors)
        crossing.mirrors = None

        instance.bytes[_MAILBOX : _MAILBOX + self.size] = instance.bytes[staged : staged + self.size]
        instance.enter(self.export)

        result = self.result.load(crossing, result_address)
        if mirrors:
            if overrun := instance.limits.overrun():  # The call has failed, so it must write nothing.
                raise overrun
            write_back(crossing, mirrors)
        return result
