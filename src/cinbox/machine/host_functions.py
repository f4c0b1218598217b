"""Calls from a program to the functions that its embedder supplies."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING

from ..abi.layout import CONTROL, MAILBOX
from .general_host_call import HostCall
from .templates import convert, is_plain, make, read_mailbox
from .values import concerning, text_bytes

if TYPE_CHECKING:
    from ..abi.signatures import Signature
    from .instance import Instance


_QUICK_CALL = """
def call():
    if words[{output_used}]:
        instance.system.flush()
    result = function({arguments})
    try:
        {give_result}
    except (TypeError, OverflowError) as error:
        raise concerning(what, error) from None
    limits.check_time()
"""
_GIVE_RESULT = {
    **{kind: f"{convert(kind, 'result')}; words[{MAILBOX}] = result" for kind in ("int", "bool")},
    "float": f"{convert('float', 'result')}; floats[{MAILBOX}] = result",
    "string": "instance.return_string(text_bytes(result))",
    "void": "pass",
    "dynamic": "return_dynamic(instance, result)",
}
_CONSTANTS = (("concerning", concerning), ("text_bytes", text_bytes))


@lru_cache(256)
def _quick_call_source(signature: Signature) -> str:
    arguments = ", ".join(read_mailbox(kind, position) for position, kind in enumerate(signature[0]))
    return _QUICK_CALL.format(arguments=arguments, give_result=_GIVE_RESULT[signature[1][0]], **CONTROL)


def bind(instance: Instance, name: str, signature: Signature) -> Callable[[], None]:
    if name in instance.options.host:
        function, what = instance.options.host[name], f"the result of {name}()"
    else:
        from .channel_calls import channel_call

        function, what = channel_call(instance, name, len(signature[0])), ""
    if not what or not is_plain(signature):
        return HostCall(instance, function, what, signature).call
    return make(
        _quick_call_source(signature), _CONSTANTS, instance, function=function, what=what, limits=instance.limits
    )
