"""Calls from Python into an instance."""

from __future__ import annotations

import struct
import sys
from collections.abc import Callable
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any

from ..abi.compiled import texts_export
from ..abi.dynamic import INTEGER
from ..abi.layout import CONTROL, MAILBOX, WORD, text_slots
from .deep_stack import NESTED_TYPES, check_recursion, here
from .general_guest_call import GuestCall
from .instance import Instance
from .templates import convert, is_plain, make, read_mailbox

if TYPE_CHECKING:
    from ..abi.signatures import Signature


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
    general = GuestCall(instance, name, export, signature, owner).call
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
