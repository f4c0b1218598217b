"""The limits and choices of one instance. docs/embedding.md describes each."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping
    from typing import Any

COLLECTORS = ("mark-sweep", "refcount", "arena")  # The first is the default.
CAPABILITIES = ("files", "environment", "processes", "network", "ffi", "canvas", "sleep")


class Options:
    """The options of `VM` and `Program.run`, with their defaults. `checked_options` also tests their values."""

    def __init__(
        self,
        *,
        mem_size: int | None = None,
        max_instructions: int | None = None,
        timeout: float | None = None,
        cpu_timeout: float | None = None,
        max_output: int | None = None,
        stack_size: int | None = None,
        seed: int | None = None,
        gc: str = COLLECTORS[0],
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
        baseline: bool = False,
    ) -> None:
        self.mem_size = 1 << 30 if mem_size is None else mem_size
        self.chosen_mem_size = mem_size  # Without one, a `.bin` has the layout of its header.
        self.max_instructions = max_instructions if max_instructions and max_instructions > 0 else None
        self.timeout = timeout
        self.cpu_timeout = cpu_timeout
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
        self.baseline = baseline  # For the command's trial: the engine's baseline compiler.

    @property
    def is_limited(self) -> bool:
        """Whether a call has a limit on its steps or its time."""
        return self.max_instructions is not None or self.timeout is not None or self.cpu_timeout is not None

    @property
    def counted(self) -> bool:
        """Whether the code must count its steps. Only such code can be stopped."""
        return self.interruptible or self.is_limited


def checked_options(given: dict[str, Any]) -> Options:
    """The options that a caller has given by name. Raises TypeError or ValueError for one that is wrong."""
    options = Options(**given)
    if options.gc not in COLLECTORS:
        raise ValueError(f"gc must be one of {', '.join(COLLECTORS)}, not {options.gc!r}")
    if unknown := options.allow.difference(CAPABILITIES):
        raise ValueError(f"allow takes {', '.join(CAPABILITIES)}, not {min(unknown)!r}")
    for name in ("mem_size", "max_instructions", "max_output", "stack_size", "seed"):
        if given.get(name) is not None and not isinstance(given[name], int):
            raise TypeError(f"{name} must be an int, not {type(given[name]).__name__}")
    for name in ("timeout", "cpu_timeout", "max_output"):
        if given.get(name) is not None and not given[name] >= 0:  # NaN is refused too.
            raise ValueError(f"{name} must be 0 or more, not {given[name]}")
    for name, function in options.host.items():
        if not callable(function):
            raise TypeError(f"The host function {name} must be callable, not {type(function).__name__}")
    for name, channel in options.channels.items():
        if not hasattr(channel, "_take"):
            raise TypeError(f"The channel {name} must be a cinbox.Channel, not {type(channel).__name__}")
    if isinstance(options.args, str):
        raise TypeError("args must be a list of strings, not one string")
    return options
