"""Calls from Python into an instance."""

from __future__ import annotations

import mmap
from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from ..abi.compiled import rows_export
from ..abi.layout import CONTROL, MAILBOX, WORD
from .crossing import Crossing
from .deep_stack import NESTED_TYPES, here
from .instance import Instance
from .numbers import NUMBERS, as_words, buffer_of, copy_in, wrong_type
from .templates import is_plain, make, read_mailbox, write_mailbox
from .values import Reference, concerning, passed, write_back

if TYPE_CHECKING:
    from ..abi.signatures import Signature

_MAILBOX = MAILBOX * WORD
_MOST_ROWS_BYTES = 1 << 17  # Rows pass in batches that stay in the processor's cache.

# `Instance.call` and `Instance.enter` in one frame, for numbers and an idle instance. All else goes to `general`.
_QUICK_CALL = """
def call(*arguments):
    try:
        [{names}] = arguments
        {conversions}
    except (TypeError, ValueError, OverflowError):
        return general(*arguments)
    with lock:
        room = here.room
        free = room[0]
        if instance.idle and free >= stack_bytes:
            try:
                instance.idle = False
                room[0] = free - stack_bytes
                isinstance(None, NESTED_TYPES)
                begin()
                {stores}
                words[{export_number}] = export
                stop = instance.guest.enter()
                if stop:
                    raise instance.explain(stop)
                if words[{output_used}] or words[{fuel}] < 0 or instance.unsettled:
                    instance.settle()
                return {result}
            except BaseException as failure:
                instance.settle(failure)
                raise
            finally:
                room[0] = free
                instance.idle = True
    return general(*arguments)
"""


@lru_cache(256)
def _quick_call_source(signature: Signature) -> str:
    names = [f"argument{number}" for number in range(len(signature[0]))]
    steps = [write_mailbox(kind, number, names[number]) for number, kind in enumerate(signature[0])]
    return _QUICK_CALL.format(
        names=", ".join(names),
        conversions="; ".join(conversion for conversion, _ in steps),
        stores="; ".join(store for _, store in steps),
        result=read_mailbox(signature[1], 0),
        **CONTROL,
    )


def guest_function(instance: Instance, name: str, owner: object = None) -> Callable[..., Any]:
    """The function keeps `owner` alive."""
    export, signature = instance.executable.compiled.exports[name]
    general = _General(instance, name, export, signature, owner).call
    if not is_plain(*signature):
        return lambda *arguments: general(*arguments)
    return make(
        _quick_call_source(signature),
        instance,
        general=general,
        export=export,
        lock=instance.lock,
        stack_bytes=instance.stack_bytes,
        begin=instance.limits.begin,
        here=here,
        NESTED_TYPES=NESTED_TYPES,
    )


def _check_count(name: str, wanted: int, given: int, what: str) -> None:
    if given != wanted:
        raise TypeError(f"{name}() takes {wanted} {what}{'s' * (wanted != 1)}, not {given}")


class _General:
    """The arguments are laid out on the guest's stack, which roots them, and then copied to the mailbox."""

    def __init__(self, instance: Instance, name: str, export: int, signature: Signature, owner: object) -> None:
        self.instance, self.name, self.export, self.owner = instance, name, export, owner
        self.result = passed(signature[1])
        self.size = WORD if isinstance(self.result, Reference) else 0
        self.parameters = []
        for parameter in map(passed, signature[0]):
            self.parameters.append((self.size, parameter))
            self.size += parameter.size
        self.is_mutable = any(parameter.is_mutable for _, parameter in self.parameters)

    def call(self, *arguments: Any) -> Any:
        if len(arguments) != len(self.parameters):
            _check_count(self.name, len(self.parameters), len(arguments), "argument")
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


def map_rows(instance: Instance, name: str, *given: Any) -> memoryview:
    """Calls the function once for each row of these equally long arrays, as one call, and returns the results."""
    exports = instance.executable.compiled.exports
    if rows_export(name) not in exports:
        raise TypeError(f"{name}.map() needs a function that takes numbers and returns one")
    parameters, result = exports[name][1]
    _check_count(f"{name}.map", len(parameters), len(given), "column")
    columns = [_column(f"{name}.map() column {n + 1}", given[n], kind[0]) for n, kind in enumerate(parameters)]
    if len(lengths := {len(column) for column in columns}) > 1:
        raise ValueError(f"{name}.map() needs equally long columns, not {[len(column) for column in columns]}")
    code: Any = "?" if result[0] == "bool" else NUMBERS[result[0]][2]
    width = 1 if code == "?" else WORD
    results = _new_bytes(lengths.pop() * width)
    instance.call(_run_rows, instance, exports[rows_export(name)][0], columns, results, width)
    typed: memoryview = results.cast(code)
    return typed


def _column(what: str, value: Any, kind: str) -> memoryview:
    try:
        if (view := buffer_of(value)) is None and (isinstance(value, str) or not hasattr(value, "__getitem__")):
            raise wrong_type("a list or an array", value)
        if view is not None and kind == "float" and view.format not in "fd":
            return as_words(as_words(view, "int").tolist(), kind)
        return as_words(value if view is None else view, kind)
    except (TypeError, OverflowError) as error:
        raise concerning(what, error) from None


def _new_bytes(size: int) -> memoryview:
    """Faulting in small pages would take longer than most rows do."""
    if size < 1 << 22 or not hasattr(mmap, "MADV_HUGEPAGE"):
        return memoryview(bytearray(size))
    pages = mmap.mmap(-1, size, mmap.MAP_PRIVATE)
    try:
        pages.madvise(mmap.MADV_HUGEPAGE)
    except OSError:  # The kernel has none.
        pass
    return memoryview(pages)


def _run_rows(instance: Instance, export: int, columns: list[memoryview], results: memoryview, width: int) -> None:
    room = min(_MOST_ROWS_BYTES, instance.map.mem_size // 16)
    batch = max(1, min(len(columns[0]), room // (WORD * len(columns))))
    staged = Crossing(instance).push(batch * WORD * len(columns), traced=False)
    words, memory = instance.words, instance.bytes
    for first in range(0, len(columns[0]), batch):
        rows = min(batch, len(columns[0]) - first)
        for number, column in enumerate(columns):
            start = staged + number * rows * WORD
            copy_in(memory[start : start + rows * WORD], column[first : first + rows])
        words[MAILBOX], words[MAILBOX + 1] = staged, rows
        instance.enter(export)
        results[first * width : (first + rows) * width] = memory[staged : staged + rows * width]
