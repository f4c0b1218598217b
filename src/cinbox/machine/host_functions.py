"""Makes handlers of the functions that an embedder supplies, and of a program's calls on channels.

A function of plain values gets a converter that is written out for its signature (see templates.py). Any other needs a
transfer.
"""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from functools import cache, lru_cache, partial
from types import AsyncGeneratorType, CoroutineType, GeneratorType
from typing import TYPE_CHECKING, Any, NamedTuple

from ..abi.dynamic import KIND_SHIFT, STRING
from ..abi.layout import CONTROL, MAILBOX
from ..abi.signatures import DYNAMIC
from ..base.errors import RunError
from .numbers import MISFITS, concerning
from .plain_calls import return_plain
from .templates import convert, instantiate, is_plain, read_mailbox

if TYPE_CHECKING:
    from ..abi.signatures import Signature
    from .instance import Instance
    from .transfer.host_call import HostCall

_CONVERTER = """
def convert():
    if words[{output_used}]:
        instance.system.flush()
    if {needs_transfer}:
        return general().call()
    if instance.before_host_function:
        instance.before_host_function()
    result = function({arguments})
    try:
        {give_result}
    except (TypeError, ValueError, OverflowError):
        pass  # It may be an awaitable. To ask beforehand would slow every call.
    else:
        return check_time()
    give_carefully(result)
"""
_GIVE_RESULT = {
    "int": f"{convert('int', 'result')}; words[{MAILBOX}] = result",
    "bool": f"{convert('bool', 'result')}; words[{MAILBOX}] = result",
    "float": f"{convert('float', 'result')}; floats[{MAILBOX}] = result",
    "string": "instance.return_string(str.encode(result))",
    "dynamic": "return_dynamic(instance, result)",
    "void": "if result is not None: raise TypeError",
}


class Served(NamedTuple):
    """What serves an import: a function of the embedder, or a call on a channel."""

    name: str
    function: Callable[..., Any]
    is_channel: bool = False

    def final_result(self, instance: Instance, result: Any) -> Any:
        """What the function has returned, or what that gives when it is awaited."""
        call = instance.calls.awaiter
        while call and call.loop and isinstance(result, Awaitable):
            result = instance.limits.uncounted(call.wait_for)(result)
        if isinstance(result, CoroutineType):
            result.close()  # Or Python would warn that it was never awaited.
            raise TypeError(f"The host function {self.name} is async, and a plain call cannot wait for it: use acall()")
        if isinstance(result, AsyncGeneratorType | GeneratorType):
            raise TypeError(f"The host function {self.name} is a generator, so a call would not run its body")
        return result

    def refusal(self, error_within: Callable[[str], Exception]) -> Exception:
        """The error for a result that does not fit, given the means to name the result in one."""
        if self.is_channel:  # The value may come from another program, so this is the receiver's error.
            return RunError(f"The channel's value does not fit: {error_within('value')}")
        return error_within(f"the result of {self.name}()")


def bind(instance: Instance, name: str, signature: Signature) -> Callable[[], None]:
    """The handler of the import `extern#NAME`, which finds its arguments in the mailbox."""
    if name in instance.options.host:
        served = Served(name, instance.limits.uncounted(instance.options.host[name]))
    else:
        from .channel_calls import channel_call

        served = Served(name, channel_call(instance, name, len(signature.parameters)), is_channel=True)

    @cache
    def general() -> HostCall:
        from .transfer.host_call import HostCall

        return HostCall(instance, served, signature)

    if name.startswith("channel#fill#"):
        return general().receive_into
    if not is_plain(signature):
        return general().call

    def give_carefully(result: object) -> None:
        result = served.final_result(instance, result)
        if signature.result is DYNAMIC:
            general().give(result)
            return
        try:
            return_plain(instance, signature.result, result)
        except MISFITS as error:
            raise served.refusal(partial(concerning, error=error)) from None
        instance.limits.check_time()

    variables = {"function": served.function, "general": general, "give_carefully": give_carefully}
    return instantiate(_converter(signature), (), instance, check_time=instance.limits.check_time, **variables)


@lru_cache(256)
def _converter(signature: Signature) -> str:
    positions = range(len(signature.parameters))
    tags = [f"words[{MAILBOX + 2 * position}]" for position in positions if signature.result is DYNAMIC]
    return _CONVERTER.format(
        output_used=CONTROL["output_used"],
        needs_transfer=" or ".join(f"{tag} >> {KIND_SHIFT} not in (0, {STRING})" for tag in tags) or False,
        arguments=", ".join(map(read_mailbox, signature.parameters, positions)),
        give_result=_GIVE_RESULT[signature.result.name],
    )
