"""A call from Python to a guest function of any signature."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ..abi.layout import MAILBOX, WORD
from .crossing import Crossing
from .values import Reference, concerning, laid_out, passed, write_back

if TYPE_CHECKING:
    from ..abi.signatures import Signature
    from .instance import Instance

_MAILBOX = MAILBOX * WORD


def check_count(name: str, wanted: int, given: int, what: str) -> None:
    if given != wanted:
        raise TypeError(f"{name}() takes {wanted} {what}{'s' * (wanted != 1)}, not {given}")


class GuestCall:
    """The arguments are laid out on the guest's stack, which roots them, and then copied to the mailbox."""

    def __init__(self, instance: Instance, name: str, export: int, signature: Signature, owner: object) -> None:
        self.instance, self.name, self.export, self.owner = instance, name, export, owner
        self.parameters, self.size = laid_out(signature)
        self.result = passed(signature[1])
        self.is_mutable = any(parameter.is_mutable for _, parameter in self.parameters)

    def call(self, *arguments: Any) -> Any:
        if len(arguments) != len(self.parameters):
            check_count(self.name, len(self.parameters), len(arguments), "argument")
        return self.instance.call(self._cross, arguments)

    def _cross(self, arguments: tuple[Any, ...]) -> Any:
        instance, crossing = self.instance, Crossing(self.instance)
        staged, result_at = crossing.push(self.size), _MAILBOX
        if isinstance(self.result, Reference):
            self.result.allocate(crossing, result_at := staged)
        for number, (offset, parameter) in enumerate(self.parameters):
            try:
                parameter.store(crossing, staged + offset, arguments[number])
            except (TypeError, OverflowError) as error:
                raise concerning(f"{self.name}() argument {number + 1}", error) from None
        instance.bytes[_MAILBOX : _MAILBOX + self.size] = instance.bytes[staged : staged + self.size]
        instance.enter(self.export)
        result = self.result.load(crossing, result_at)
        if self.is_mutable:
            for (offset, parameter), argument in zip(self.parameters, arguments, strict=True):
                if parameter.is_mutable:
                    parameter.refresh(crossing, staged + offset, argument)
            write_back(crossing)
        return result
