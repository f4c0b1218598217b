"""Connects a program's calls of host builtins to their functions in `host/`.

A builtin is bound at its first call, and that is where the capability gate stands: without its capabilities, it never
gets a handler. The handler reads the arguments from the mailbox, calls the function with the instance's `Session`,
leaves the result for the guest, and charges for the call.

A function receives an `int` as it is, and a buffer as a view of guest memory. A string of content is a view too, so
that it is not held twice however long it is. A string that names something is copied to `bytes`.
"""

from __future__ import annotations

from ..abi.host_calls import ALL_CALLS, CONTENT_PARAMETERS, LONGEST_NAME, HostCall, blocked_message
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
_BUFFER_KINDS = ("buffer", "bytes")  # Each takes two words of the mailbox: an address and a size.


def bind(instance: Instance, space: str, name: str, signature: Signature) -> Callable[[], None]:
    """The handler of one builtin. Raises `RunError` if the instance lacks a capability that it needs.

    Assembly's calls that give a string come from the space `held`, and all others from `host`.
    """
    call = ALL_CALLS[name]
    _check_capabilities(instance, call)
    builtin = getattr(__import__(f"cinbox.host.{call.home}", fromlist=[name]), name)
    session, limits = _session_of(instance), instance.limits

    parameters, result_kind = call.parameters, call.result
    word_count = sum(2 if kind in _BUFFER_KINDS else 1 for kind, _ in parameters)
    given = instance.words[MAILBOX : MAILBOX + word_count]
    takes_only_ints = all(kind == "int" for kind, _ in parameters)
    mailbox = instance.floats if result_kind == "float" else instance.words
    steps = 1 if instance.executable.sources.is_ucpu else _STEPS_PER_CALL  # Assembly's steps follow its instructions.

    def handle() -> None:
        if call.needs and instance.words[_OUTPUT_USED]:  # What the builtin does may be seen, or may wait.
            instance.system.flush()
        arguments = given if takes_only_ints else _arguments(instance, name, parameters, iter(given))
        result = builtin(session, *arguments)
        if result_kind == "string":
            if space == "held" and 0 in result:
                raise RunError(f"The result of {name}() has a zero byte, which an assembly string cannot hold")
            instance.return_string(result)
            limits.charge(len(result) >> 3)
        elif result_kind != "void":
            mailbox[MAILBOX] = result
        limits.charge(steps)
        limits.check_time()

    return handle


def _check_capabilities(instance: Instance, call: HostCall) -> None:
    missing = [capability for capability in call.needs if capability not in instance.options.allow]
    if missing:
        hint = f"{call.name}() needs --allow {' --allow '.join(missing)}, or allow={missing} in Python"
        raise RunError(blocked_message(call.number, call.sys_name), hint=hint)


def _session_of(instance: Instance) -> Session:
    if instance.session is None:
        mem_size = instance.map.mem_size
        instance.session = Session(instance.limits, mem_size, heap_size=mem_size - instance.map.heap_base)
    return instance.session


def _arguments(
    instance: Instance, builtin: str, parameters: list[tuple[str, str]], words: Iterator[int]
) -> list[object]:
    """The Python values of the words in the mailbox. It charges for what it copies."""
    arguments: list[object] = []
    for kind, name in parameters:
        if kind == "int":
            arguments.append(next(words))
        elif kind in _BUFFER_KINDS:
            address, size = next(words), next(words)
            arguments.append(instance.for_system(instance.checked(address, size)))
        elif name in CONTENT_PARAMETERS:
            arguments.append(instance.string_bytes(next(words)))
        else:
            text = instance.string_bytes(next(words))
            if len(text) > LONGEST_NAME:
                raise RunError(f"Argument too long: {builtin}() takes at most {LONGEST_NAME} bytes as `{name}`")
            instance.limits.charge(len(text) >> 3)
            arguments.append(bytes(text))
    return arguments
