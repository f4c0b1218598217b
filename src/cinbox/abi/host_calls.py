"""The host builtins: one row gives a builtin's signature, `SYS` number, capabilities and home."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .signatures import Signature

CAPABILITIES = ("files", "environment", "processes", "network", "ffi", "canvas", "sleep")


class HostCall:
    """`home` is the module of `host/` that defines `name`, or with a `#` the runtime function that serves it."""

    def __init__(self, name: str, types: str, number: int, sys_name: str, home: str, needs: str = "") -> None:
        self.name = name
        self.types = types
        self.number = number
        self.sys_name = sys_name
        self.home = home
        self.needs = needs.split()

    @property
    def signature(self) -> Signature:
        parameters, result = self.types.split("->")
        return tuple((kind,) for kind in parameters.split()), (result.strip(),)


HOST_CALLS = {
    call.name: call
    for call in (
        HostCall("input_str", "-> string", 131, "READLINE", "input#read_line"),
        HostCall("arg_count", "-> int", 129, "ARGC", "process#arg_count"),
        HostCall("arg", "int -> string", 130, "ARGV", "process#arg"),
        HostCall("time_ms", "-> int", 91, "TIMEMS", "process#time_ms"),
        HostCall("time_us", "-> int", 138, "TIMEUS", "process#time_us"),
        HostCall("time_ns", "-> int", 139, "TIMENS", "process#time_ns"),
        HostCall("sleep_ms", "int -> int", 92, "SLEEPMS", "clock", "sleep"),
    )
}
