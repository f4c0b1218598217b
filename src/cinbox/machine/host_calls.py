"""Binds the host builtins that a program calls, behind the capability gate."""

from __future__ import annotations

from ..abi.host_calls import ALL_CALLS, blocked_message
from ..abi.layout import MAILBOX
from ..base.errors import RunError
from ..host.session import Session

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from ..abi.signatures import Signature
    from .instance import Instance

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

    def handle() -> None:
        if call.needs:  # What it does may be seen, or may wait.
            instance.system.flush()
        session.limits.charge(steps)
        result = builtin(session, *_arguments(instance, kinds))
        if result_kind == "string":
            instance.return_string(result.partition(b"\0")[0])
            session.limits.charge(len(result) >> 3)
        elif result_kind != "void":
            mailbox[MAILBOX] = result
        session.limits.check_time()

    return handle


def _arguments(instance: Instance, kinds: list[str]) -> list[object]:
    arguments: list[object] = []
    words = iter(instance.words[MAILBOX:])
    for kind, word in zip(kinds, words, strict=False):
        if kind == "int":
            arguments.append(word)
        elif kind == "string":
            arguments.append(text := instance.string_at(word))
            instance.limits.charge(len(text) >> 3)
        else:
            arguments.append(instance.checked(word, next(words)))
    return arguments
