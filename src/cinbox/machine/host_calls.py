"""Binds the host builtins that a program calls, behind the capability gate."""

from __future__ import annotations

from ..abi.host_calls import ALL_CALLS, blocked_message
from ..abi.layout import CONTROL, MAILBOX
from ..base.errors import RunError
from ..host.session import Session

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from ..abi.signatures import Signature
    from .instance import Instance

_OUTPUT_USED = CONTROL["output_used"]
_STEPS_PER_CALL = 500


def bind(instance: Instance, space: str, name: str, signature: Signature) -> Callable[[], None]:
    call = ALL_CALLS[name]
    if missing := [capability for capability in call.needs if capability not in instance.options.allow]:
        hint = f"{name}() needs --allow {' --allow '.join(missing)}, or allow={missing} in Python"
        raise RunError(blocked_message(call.number, call.sys_name), hint=hint)
    builtin = getattr(__import__(f"cinbox.host.{call.home}", fromlist=[name]), name)
    session = instance.session = instance.session or Session(instance.limits, instance.map.mem_size)
    kinds, result_kind = [kind[0] for kind in signature[0]], call.signature[1][0]
    mailbox = instance.floats if result_kind == "float" else instance.words
    steps = 1 if instance.executable.sources.is_ucpu else _STEPS_PER_CALL  # Assembly's steps follow its instructions.

    given = instance.words[MAILBOX : MAILBOX + len(kinds) + kinds.count("buffer") + kinds.count("bytes")]
    limits, takes_only_ints = instance.limits, set(kinds) <= {"int"}

    def handle() -> None:
        if call.needs and instance.words[_OUTPUT_USED]:  # What it does may be seen, or may wait.
            instance.system.flush()
        arguments, size = (given, 0) if takes_only_ints else _arguments(instance, kinds, iter(given))
        result = builtin(session, *arguments)
        if result_kind == "string":
            instance.return_string(result.partition(b"\0")[0])
            size += len(result)
        elif result_kind != "void":
            mailbox[MAILBOX] = result
        limits.charge(steps + (size >> 3))
        limits.check_time()

    return handle


def _arguments(instance: Instance, kinds: list[str], words: Iterator[int]) -> tuple[list[object], int]:
    """The values, and how many bytes were copied."""
    arguments: list[object] = []
    size = 0
    for kind in kinds:
        if kind == "int":
            arguments.append(next(words))
        elif kind == "string":
            arguments.append(text := instance.string_at(next(words)))
            size += len(text)
        else:
            arguments.append(instance.checked(next(words), next(words)))
    return arguments, size
