"""Calls from Python into an instance."""

from __future__ import annotations

import mmap
import struct
import sys
from collections.abc import Callable
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any

from ..abi.compiled import rows_export, texts_export
from ..abi.dynamic import INTEGER
from ..abi.layout import CONTROL, MAILBOX, WORD, text_slots
from .crossing import Crossing
from .deep_stack import NESTED_TYPES, check_recursion, here
from .instance import Instance
from .numbers import NUMBERS, as_words, buffer_of, copy_in, wrong_type
from .templates import convert, is_plain, make, read_mailbox
from .values import Ranged, Reference, concerning, laid_out, passed, write_back

if TYPE_CHECKING:
    from ..abi.signatures import Kind, Signature

_MAILBOX = MAILBOX * WORD
_MOST_ROWS_BYTES = 1 << 17  # Rows pass in batches that stay in the processor's cache.

# `Instance.call` and `Instance.enter` in one frame, for plain values and an idle instance. All else goes to `general`.
# Ctrl-C can strike after any call, so each is inside a `try` that leaves the lock free.
_QUICK_CALL = """
def call({parameters}):
    try:
        {conversions}
    except (TypeError, ValueError, OverflowError):
        return general({names})
    room = here.room
    free = room[0]
    if free < stack_bytes or not instance.idle:
        return general({names})
    try:
        acquire()
    except BaseException:
        if instance.lock._is_owned():
            release()
        raise
    try:
        instance.idle = False
        room[0] = free - stack_bytes
        {check_recursion}
        try:
            pack(memory, {start}, begin(), export, {values})
        except StructError:
            pass
        else:
            {texts}
            if stop := instance.guest.enter():
                raise instance.explain(stop)
            if instance.unsettled or words[{output_used}]{overrun}:
                instance.settle()
            return {result}
    except BaseException as failure:
        instance.settle(failure)
        raise
    finally:
        room[0] = free
        instance.idle = True
        release()
    return general({names})
"""


@lru_cache(256)
def _quick_call(signature: Signature, limits_steps: bool) -> tuple[str, Callable[..., None]]:
    """The source, and the function that writes the fuel, the export's number and the mailbox."""
    kinds = [kind[0] for kind in signature[0]]
    names, slots = [f"argument{number + 1}" for number in range(len(kinds))], text_slots(kinds.count("string"))
    conversions, values = [], []
    texts: list[str] = []
    for kind, name in zip(kinds, names, strict=True):
        values.append(f"{name}_size" if kind == "string" else name)
        if kind == "dynamic":
            values[-1] = f"{name}_tag, {name}_payload"
            conversions.append(f"{values[-1]} = ({INTEGER}, {name}) if type({name}) is int else dynamic_words({name})")
        elif kind == "string":
            conversions.append(f"{name}_size = len({name}_text := str.encode({name}))")
            conversions.append(f"{name}_size <= {slots.step} or too_long()")
            texts.append(f"memory[{slots[len(texts)]} : {slots[len(texts)]} + {name}_size] = {name}_text")
        elif kind != "int":  # `pack` checks those.
            conversions.append(convert(kind, name))
    source = _QUICK_CALL.format(
        names=", ".join(names),
        parameters=", ".join([*names, "/"]) if names else "",
        conversions="; ".join(conversions) or "pass",
        overrun=f" or words[{CONTROL['fuel']}] < 0" * limits_steps,
        values=", ".join(values),
        texts="; ".join(texts),
        start=CONTROL["fuel"] * WORD,
        check_recursion="isinstance(None, NESTED_TYPES)" if sys.version_info < (3, 12) else "check_recursion(1)",
        result=read_mailbox(signature[1], 0),
        **CONTROL,
    )
    codes = "".join({"float": "d", "dynamic": "qq"}.get(kind, "q") for kind in kinds)
    return source, struct.Struct(f"qq{(MAILBOX - CONTROL['export_number'] - 1) * WORD}x{codes}").pack_into


def _too_long() -> None:
    raise ValueError


def guest_function(instance: Instance, name: str, owner: object = None) -> Callable[..., Any]:
    """The function keeps `owner` alive."""
    exports = instance.executable.compiled.exports
    export, signature = exports[name]
    general = _General(instance, name, export, signature, owner).call
    if not is_plain(signature):
        return partial(general)
    source, pack = _quick_call(signature, instance.options.max_instructions is not None)
    function = make(
        source,
        _CONSTANTS,
        instance,
        general=general,
        export=exports.get(texts_export(name), exports[name])[0],
        acquire=instance.lock.acquire,
        release=instance.lock.release,
        stack_bytes=instance.stack_bytes,
        begin=instance.limits.begin,
        pack=pack,
    )
    function.__qualname__ = name
    return function


_CONSTANTS = (
    ("here", here),
    ("NESTED_TYPES", NESTED_TYPES),
    ("check_recursion", check_recursion),
    ("too_long", _too_long),
    ("StructError", struct.error),
)


def _check_count(name: str, wanted: int, given: int, what: str) -> None:
    if given != wanted:
        raise TypeError(f"{name}() takes {wanted} {what}{'s' * (wanted != 1)}, not {given}")


class _General:
    """The arguments are laid out on the guest's stack, which roots them, and then copied to the mailbox."""

    def __init__(self, instance: Instance, name: str, export: int, signature: Signature, owner: object) -> None:
        self.instance, self.name, self.export, self.owner = instance, name, export, owner
        self.parameters, self.size = laid_out(signature)
        self.result = passed(signature[1])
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
    columns = [_column(f"{name}.map() column {n + 1}", given[n], kind) for n, kind in enumerate(parameters)]
    if len(lengths := {len(column) for column in columns}) > 1:
        raise ValueError(f"{name}.map() needs equally long columns, not {[len(column) for column in columns]}")
    code: Any = "?" if result[0] == "bool" else "Q" if result[1:2] == (0,) else NUMBERS[result[0]][2]
    width = 1 if code == "?" else WORD
    results = _new_bytes(lengths.pop() * width)
    instance.call(_run_rows, instance, exports[rows_export(name)][0], columns, results, width)
    typed: memoryview = results.cast(code)
    return typed


def _column(what: str, value: Any, declared: Kind) -> memoryview:
    kind = declared[0]
    try:
        if (view := buffer_of(value)) is None and (isinstance(value, str) or not hasattr(value, "__getitem__")):
            raise wrong_type("a list or an array", value)
        if isinstance(ranged := passed(declared), Ranged):
            return as_words(list(map(ranged.as_word, value)), kind)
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
