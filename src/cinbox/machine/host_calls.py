"""Binds the host builtins that a program calls, behind the capability gate."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from importlib import import_module

from ..abi.host_calls import HOST_CALLS
from ..abi.layout import MAILBOX
from ..base.errors import RunError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..abi.signatures import Signature
    from .instance import Instance


def bind(instance: Instance, space: str, name: str, signature: Signature) -> Callable[[], None]:
    call = HOST_CALLS[name]
    if missing := [capability for capability in call.needs if capability not in instance.options.allow]:
        message = f"Host capability disabled in sandbox mode (SYS {call.number}: {call.sys_name})"
        raise RunError(message, hint=f"{name}() needs --allow {' --allow '.join(missing)}")
    function = getattr(import_module(f"cinbox.host.{call.home}"), name)

    def handle() -> None:
        instance.system.flush()
        result = function(instance.limits, *_arguments(instance, signature))
        if signature[1][0] == "string":
            instance.return_string(result.partition(b"\0")[0])
        elif signature[1][0] == "float":
            instance.floats[MAILBOX] = result
        else:
            instance.words[MAILBOX] = result or 0

    return handle


def _arguments(instance: Instance, signature: Signature) -> Iterator[object]:
    position = MAILBOX
    for (kind,) in signature[0]:
        word = instance.words[position]
        if kind in ("buffer", "bytes"):
            position += 1
            yield instance.checked(word, instance.words[position])
        else:
            yield (
                instance.string_at(word) if kind == "string" else instance.floats[position] if kind == "float" else word
            )
        position += 1
