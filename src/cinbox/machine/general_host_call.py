"""A call from a guest to a host function of any signature. host_functions.py has the quick way for plain values.

The mailbox is copied to the guest's stack, where it stays whole and rooted while the function calls back. Afterwards
the guest gets each element or field that no longer holds the object that the function was given, and no other.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import compress
from operator import is_not
from typing import TYPE_CHECKING, Any, NamedTuple

from ..abi.layout import CONTROL, MAILBOX, WORD
from ..base.errors import RunError
from .crossing import Crossing
from .mirrors import Mirror, Mirrors
from .numbers import MISFITS, concerning
from .values import Convert, Converter, Number, Reference, String, Struct, laid_out, passed, text_bytes

if TYPE_CHECKING:
    from ..abi.signatures import Signature
    from .instance import Instance

_MAILBOX = MAILBOX * WORD
_STACK_POINTER = CONTROL["stack_pointer"]


class HostCall:
    """One host function of an instance. `what` names its result in errors, and is empty for a channel's call."""

    new_crossing: Callable[[Instance, Mirrors | None], Crossing] = Crossing

    def __init__(
        self,
        instance: Instance,
        function: Callable[..., Any],
        what: str,
        signature: Signature,
        convert: Convert = passed,
    ) -> None:
        self.instance = instance
        self.function = function
        self.what = what
        self.parameters, self.size = laid_out(signature, convert)
        self.result = convert(signature.result)
        self.may_write = bool(what) and any(slot.converter.is_mutable for slot in self.parameters)

    def call(self) -> None:
        """Calls the function with the arguments in the mailbox, and leaves its result there."""
        instance = self.instance
        stack_pointer = instance.words[_STACK_POINTER]
        given = bytes(instance.bytes[_MAILBOX : _MAILBOX + self.size])
        mirrors = Mirrors() if self.may_write else None
        crossing = self.new_crossing(instance, mirrors)
        staged = crossing.push(self.size + self.result.size)
        instance.bytes[staged : staged + self.size] = given
        arguments = self.load_arguments(crossing, staged)
        crossing.finish()
        if mirrors:
            crossing.keep_alive(mirrors.references)
        crossing.mirrors = None

        instance.system.flush()
        result = self.function(*arguments)

        if mirrors:
            try:
                self.write_to_guest(crossing, mirrors, arguments)
            except MISFITS as error:
                raise concerning("an argument, as a host function changed it", error) from None
            crossing.shared.clear()  # An array in the result is a copy, even of an argument.
        try:
            self.give(crossing, staged, result)
        except MISFITS as error:
            if self.what:
                raise concerning(self.what, error) from None
            # The value may come from another program, so this is the receiver's error and not the embedder's.
            raise RunError(f"The channel's value does not fit: {error}") from None
        instance.words[_STACK_POINTER] = stack_pointer
        instance.limits.check_time()

    def load_arguments(self, crossing: Crossing, staged: int) -> list[Any]:
        return [parameter.load(crossing, staged + offset) for offset, parameter in self.parameters]

    def write_to_guest(self, crossing: Crossing, mirrors: Mirrors, arguments: list[Any]) -> None:
        """Copies all of the function's writes, or raises and copies none."""
        store_all(crossing, planned_writes(crossing, mirrors, arguments).writes)

    def give(self, crossing: Crossing, staged: int, result: Any) -> None:
        """Hands the function's result to the guest."""
        if isinstance(self.result, Reference):
            store_all(crossing, [Write(self.result.start(crossing, staged), self.result.target, result)])
        elif isinstance(self.result, String):
            self.instance.return_string(text_bytes(result))
        else:
            start, size, memory = staged + self.size, self.result.size, self.instance.bytes
            crossing.finish(self.result.store(crossing, start, result))
            memory[_MAILBOX : _MAILBOX + size] = memory[start : start + size]


class Write(NamedTuple):
    """A value for a slot that the program can see."""

    address: int
    converter: Converter
    value: Any


class Writes(NamedTuple):
    """What a host function has done to its arguments."""

    writes: list[Write]
    changed: set[Mirror]  # Those that it wrote to.
    reshaped: dict[int, Mirror]  # By the id of the container: those that have another length or other keys.


def planned_writes(crossing: Crossing, mirrors: Mirrors, arguments: list[Any]) -> Writes:
    """Finds a host function's writes. Raises TypeError if it has reshaped an argument itself."""
    # A container with another length or other keys cannot change in place. Its holder stores it anew, if it can.
    reshaped = {id(mirror.value): mirror for mirror in mirrors.all if _is_reshaped(mirror)}
    for argument in arguments:
        if mirror := reshaped.get(id(argument)):
            if isinstance(argument, dict):
                raise TypeError(f"expected the fields {list(mirror.before)}, not {list(argument)}")
            raise TypeError(f"expected {mirror.count} elements, not {len(argument)}")
    if reshaped:
        crossing.shared = {key: mirror for key, mirror in crossing.shared.items() if id(mirror.value) not in reshaped}

    writes, changed = [], set(reshaped.values())
    for mirror in mirrors.all:
        if id(mirror.value) not in reshaped:
            for key in _written_keys(crossing, mirror, reshaped):
                offset, converter = mirror.contents.slot(key)
                writes.append(Write(mirror.start + offset, converter, mirror.value[key]))
                changed.add(mirror)
    return Writes(writes, changed, reshaped)


def _is_reshaped(mirror: Mirror) -> bool:
    if isinstance(mirror.contents, Struct):
        return bool(mirror.value.keys() != mirror.before.keys())
    return len(mirror.value) != mirror.count


def _written_keys(crossing: Crossing, mirror: Mirror, reshaped: dict[int, Mirror]) -> Iterator[Any]:
    """The rows or fields that hold another object than before, or a reshaped one."""
    value, before = mirror.value, mirror.before
    if isinstance(mirror.contents, Struct):
        crossing.count_work(mirror.count)
        yield from (name for name, item in value.items() if item is not before[name] or id(item) in reshaped)
        return
    number = mirror.contents.number
    are_integers = number is not None and number.type is not float
    for rows in crossing.batches(mirror.count):
        if reshaped and not number:
            yield from (row for row in rows if value[row] is not before[row] or id(value[row]) in reshaped)
            continue
        items, originals = value[rows.start : rows.stop], before[rows.start : rows.stop]
        if are_integers and items == originals:  # Far quicker, but it would miss the sign of a float's zero.
            continue
        if any(map(is_not, items, originals)):
            yield from compress(rows, map(is_not, items, originals))


def store_all(crossing: Crossing, writes: list[Write]) -> None:
    """Tries every value before it stores any, so one that does not fit leaves the program's memory as it was."""
    if not writes:
        return
    # The trial copies stay on the stack, which roots the arrays that the real stores then share with them.
    trial = crossing.push(sum(write.converter.size for write in writes if not isinstance(write.converter, Number)))
    for _, converter, value in writes:
        crossing.count_work(1)
        if isinstance(converter, Number):
            converter.convert(value)
        else:
            crossing.finish(converter.store(crossing, trial, value))
            trial += converter.size
    for address, converter, value in writes:
        crossing.count_work(1)
        converter.store(crossing, address, value)
