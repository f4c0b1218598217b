"""The limits and choices of one instance. docs/embedding.md describes each."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping
    from typing import Any

CAPABILITIES = ("files", "environment", "processes", "network", "ffi", "canvas", "sleep")


class Options:
    def __init__(
        self,
        *,
        mem_size: int | None = None,
        max_instructions: int | None = None,
        timeout: float | None = None,
        max_output: int | None = None,
        stack_size: int | None = None,
        seed: int | None = None,
        gc: str = "mark-sweep",
        protect: bool = False,
        host: Mapping[str, Callable[..., Any]] | None = None,
        channels: Mapping[str, Any] | None = None,
        allow: Iterable[str] = (),
        trusted: bool = False,
        interruptible: bool = True,
        stdin: Any = b"",
        stdout: Any = None,
        args: Iterable[str] = (),
        console: Any = None,
        collect_always: bool = False,
        owns_process: bool = False,
    ) -> None:
        self.mem_size = 1 << 30 if mem_size is None else mem_size
        self.chosen_mem_size = mem_size  # Without one, a `.bin` has the layout of its header.
        self.max_instructions = max_instructions if max_instructions and max_instructions > 0 else None
        self.timeout = timeout
        self.max_output = max_output
        self.stack_size = stack_size
        self.seed = seed
        self.gc = gc
        self.protect = protect
        self.host = dict(host) if host else {}
        self.channels = dict(channels) if channels else {}
        self.allow = frozenset([allow] if isinstance(allow, str) else allow)
        self.trusted = trusted
        self.interruptible = interruptible
        self.stdin = stdin
        self.stdout = stdout
        self.args = args
        self.console = console  # A Console, in place of the three above.
        self.collect_always = collect_always  # For tests: shows up any reference that the collector cannot see.
        self.owns_process = owns_process  # For the command: no other code in the process handles signals or forks.

    @property
    def counted(self) -> bool:
        """Only code that counts its steps can be stopped."""
        return self.interruptible or self.max_instructions is not None or self.timeout is not None
