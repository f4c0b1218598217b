"""A call from a guest to a host function of any signature."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ..abi.layout import CONTROL, MAILBOX, WORD
from ..base.errors import RunError
from .crossing import Crossing
from .values import Reference, String, concerning, laid_out, passed, text_bytes

if TYPE_CHECKING:
    from ..abi.signatures import Signature
    from .instance import Instance

_MAILBOX, _SP = MAILBOX * WORD, CONTROL["stack_pointer"]


class HostCall:
    """The mailbox is copied to the guest's stack, where it stays whole and rooted while the function calls back."""

    def __init__(self, instance: Instance, function: Callable[..., Any], what: str, signature: Signature) -> None:
        self.instance, self.function, self.what = instance, function, what
        self.parameters, self.size = laid_out(signature)
        self.result = passed(signature[1])
        self.mutable = [number for number, (_, each) in enumerate(self.parameters) if what and each.is_mutable]

    def call(self) -> None:
        instance = self.instance
        given = bytes(instance.bytes[_MAILBOX : _MAILBOX + self.size])
        crossing, stack_pointer = Crossing(instance), instance.words[_SP]
        staged = crossing.push(self.size + self.result.size)
        instance.bytes[staged : staged + self.size] = given
        arguments = [parameter.load(crossing, staged + offset) for offset, parameter in self.parameters]
        originals = [self._load(Crossing(instance), staged, number) for number in self.mutable]
        instance.system.flush()
        result = self.function(*arguments)
        for number, original in zip(self.mutable, originals, strict=True):
            if arguments[number] != original:
                self._overwrite(crossing, staged, number, arguments[number])
        try:
            self._return(crossing, staged, result)
        except (TypeError, OverflowError) as error:
            raise (concerning(self.what, error) if self.what else _unexpected(error)) from None
        instance.words[_SP] = stack_pointer
        instance.limits.check_time()

    def _load(self, crossing: Crossing, staged: int, number: int) -> Any:
        offset, parameter = self.parameters[number]
        return parameter.load(crossing, staged + offset)

    def _overwrite(self, crossing: Crossing, staged: int, number: int, value: Any) -> None:
        offset, parameter = self.parameters[number]
        try:
            parameter.overwrite(crossing, staged + offset, value)
        except (TypeError, OverflowError) as error:
            raise concerning(f"argument {number + 1}, as a host function changed it", error) from None

    def _return(self, crossing: Crossing, staged: int, result: Any) -> None:
        if isinstance(self.result, Reference):
            self.result.overwrite(crossing, staged, result)
        elif isinstance(self.result, String):
            self.instance.return_string(text_bytes(result))
        else:
            start, size, memory = staged + self.size, self.result.size, self.instance.bytes
            self.result.store(crossing, start, result)
            memory[_MAILBOX : _MAILBOX + size] = memory[start : start + size]


def _unexpected(error: Exception) -> RunError:
    """What a channel delivers may come from another program, so it is the receiver's error and not the embedder's."""
    return RunError(f"The channel's value does not fit: {error}")
