"""Makes handlers of the functions that an embedder supplies, and of a program's calls on channels.

A function of plain values gets a converter that is written out for its signature (see templates.py).
"""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from functools import lru_cache
from types import AsyncGeneratorType, CoroutineType, GeneratorType
from typing import TYPE_CHECKING, Any

from ..abi.layout import CONTROL, MAILBOX
from .general_host_call import HostCall
from .templates import convert, instantiate, is_plain, read_mailbox
from .values import concerning, text_bytes

if TYPE_CHECKING:
    from ..abi.signatures import Signature
    from .instance import Instance

_CONVERTER = """
def convert():
    if words[{output_used}]:
        instance.system.flush()
    result = function({arguments})
    try:
        {give_result}
    except (TypeError, OverflowError):
        pass  # It may be an awaitable. To ask beforehand would slow every call.
    else:
        return check_time()
    result = final_result(instance, name, result)
    try:
        {give_result}
    except (TypeError, OverflowError) as error:
        raise concerning(f"the result of {{name}}()", error) from None
    check_time()
"""
_GIVE_RESULT = {
    "int": f"{convert('int', 'result')}; words[{MAILBOX}] = result",
    "bool": f"{convert('bool', 'result')}; words[{MAILBOX}] = result",
    "float": f"{convert('float', 'result')}; floats[{MAILBOX}] = result",
    "string": "instance.return_string(text_bytes(result))",
    "dynamic": "return_dynamic(instance, result)",
    "void": "if result is not None and is_not_run(instance, result): raise TypeError",
}


def _is_not_run(instance: Instance, result: object) -> bool:
    """Whether a function has only returned the means to run its body."""
    if instance.calls.awaiter and isinstance(result, Awaitable):
        return True
    return isinstance(result, CoroutineType | AsyncGeneratorType | GeneratorType)


def _final_result(instance: Instance, name: str, result: Any) -> Any:
    """What a host function has returned, or what that gives when it is awaited."""
    call = instance.calls.awaiter
    while call and call.loop and isinstance(result, Awaitable):
        result = instance.limits.uncounted(call.wait_for)(result)
    if isinstance(result, CoroutineType):
        result.close()  # Or Python would warn that it was never awaited.
        raise TypeError(f"The host function {name} is async, and a plain call cannot wait for it: use acall()")
    if isinstance(result, AsyncGeneratorType | GeneratorType):
        raise TypeError(f"The host function {name} is a generator, so a call would not run its body")
    return result


_CONSTANTS = (
    ("concerning", concerning),
    ("text_bytes", text_bytes),
    ("is_not_run", _is_not_run),
    ("final_result", _final_result),
)


def bind(instance: Instance, name: str, signature: Signature) -> Callable[[], None]:
    """The handler of the import `extern#NAME`, which finds its arguments in the mailbox."""
    general: type[HostCall] = HostCall
    if signature.definitions:
        from .linked_calls import LinkedHostCall, ReceiveInto

        general = ReceiveInto if name.startswith("channel#fill#") else LinkedHostCall

    if name not in instance.options.host:
        from .channel_calls import channel_call

        return general(instance, channel_call(instance, name, len(signature.parameters)), "", signature).call

    function = instance.limits.uncounted(instance.options.host[name])
    if is_plain(signature):
        source, check_time = _converter(signature), instance.limits.check_time
        return instantiate(source, _CONSTANTS, instance, function=function, name=name, check_time=check_time)

    def run_to_its_end(*arguments: Any) -> Any:
        return _final_result(instance, name, function(*arguments))

    return general(instance, run_to_its_end, f"the result of {name}()", signature).call


@lru_cache(256)
def _converter(signature: Signature) -> str:
    arguments = ", ".join(read_mailbox(kind, position) for position, kind in enumerate(signature.parameters))
    return _CONVERTER.format(
        output_used=CONTROL["output_used"], arguments=arguments, give_result=_GIVE_RESULT[signature.result.name]
    )
