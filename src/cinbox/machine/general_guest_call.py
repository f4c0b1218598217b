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
from .values import Convert, Reference, laid_out, passed
from .write_back import save_mirrors, write_back

if TYPE_CHECKING:
    from collections.abc import Callable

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

    new_crossing: Callable[[Instance, Mirrors | None], Crossing] = Crossing

    def __init__(
        self, instance: Instance, name: str, export: int, signature: Signature, convert: Convert = passed
    ) -> None:
        self.instance = instance
        self.name = name
        self.export = export
        self.parameters, self.size = laid_out(signature, convert)
        self.result = convert(signature.result)
        self.has_mutable_parameter = any(slot.converter.is_mutable for slot in self.parameters)

    def cross(self, arguments: tuple[Any, ...]) -> Any:
        """The work of one call: runs the function, and returns its result."""
        check_count(self.name, len(self.parameters), len(arguments), "argument")
        instance = self.instance
        mirrors = Mirrors() if self.has_mutable_parameter else None
        crossing = self.new_crossing(instance, mirrors)
        staged = crossing.push(self.size)
        result_address = _MAILBOX
        if isinstance(self.result, Reference):
            result_address = staged
            self.result.allocate(crossing, result_address)
        for position, (offset, parameter) in enumerate(self.parameters):
            try:
                crossing.finish(parameter.store(crossing, staged + offset, arguments[position]))
            except MISFITS as error:
                raise concerning(f"{self.name}() argument {position + 1}", error) from None
        if mirrors:
            save_mirrors(crossing, mirrors)
        crossing.mirrors = None

        result = self.run(crossing, staged, result_address)
        if mirrors:
            if overrun := instance.limits.overrun():  # The call has failed, so it must write nothing.
                raise overrun
            self.write_back(crossing, mirrors)
        return result

    def run(self, crossing: Crossing, staged: int, result_address: int) -> Any:
        """Runs the function on the arguments at `staged`, and loads its result."""
        self.enter(staged)
        return self.result.load(crossing, result_address)

    def enter(self, staged: int) -> None:
        memory = self.instance.bytes
        memory[_MAILBOX : _MAILBOX + self.size] = memory[staged : staged + self.size]
        self.instance.enter(self.export)

    write_back = staticmethod(write_back)
