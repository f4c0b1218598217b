"""The limits and choices of one instance. api/keywords.py gives the meaning of each."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping
    from typing import Any, TypeVar

    F = TypeVar("F", bound=Callable[..., Any])

COLLECTORS = ("mark-sweep", "refcount", "arena")  # The first is the default.
CAPABILITIES = ("files", "environment", "processes", "network", "ffi", "canvas", "sleep")


def size(text: str) -> int:
    """Bytes, or a size such as 64M."""
    digits = text.upper().removesuffix("B").removesuffix("I")
    power = "KMGT".find(digits[-1:]) + 1 if digits else 0
    return int(digits[:-1]) << 10 * power if power else int(digits)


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
        convert: Callable[[Any], Any] | None = None,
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
        self.convert = convert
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


STANDALONE_OPTIONS = ("mem_size", "gc", "seed")
_INTERNAL_OPTIONS = ("collect_always", "owns_process", "baseline")


def spelled_out(source: Any, only: Iterable[str] | None = None) -> Callable[[F], F]:
    """Marks a function that passes its `**keywords` on to `source`, so that `help` and `inspect.signature` list them.

    Those follow `__wrapped__`, which is set to a stand-in that has all the parameters and is never called. A
    `__signature__` would need `inspect`, which takes 10 ms to import.
    """
    names = [name for name in only or source.__kwdefaults__ if name not in _INTERNAL_OPTIONS]

    def decorate(function: Any) -> Any:
        def stand_in() -> None: ...

        code = function.__code__
        parameters = (*code.co_varnames[: code.co_argcount + code.co_kwonlyargcount], *names)
        stand_in.__code__ = stand_in.__code__.replace(
            co_filename=code.co_filename,
            co_firstlineno=code.co_firstlineno,
            co_varnames=parameters,
            co_nlocals=len(parameters),
            co_argcount=code.co_argcount,
            co_kwonlyargcount=len(parameters) - code.co_argcount,
        )
        stand_in.__defaults__ = function.__defaults__
        stand_in.__kwdefaults__ = source.__kwdefaults__ | (function.__kwdefaults__ or {})
        stand_in.__annotations__ = source.__annotations__ | function.__annotations__
        function.__wrapped__ = stand_in
        return function

    return decorate


takes_options = spelled_out(Options.__init__)
takes_standalone_options = spelled_out(Options.__init__, STANDALONE_OPTIONS)


def checked_options(given: Mapping[str, Any]) -> Options:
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
    if options.convert is not None and not callable(options.convert):
        raise TypeError(f"convert must be callable, not {type(options.convert).__name__}")
    for name, channel in options.channels.items():
        if not hasattr(channel, "_take"):
            raise TypeError(f"The channel {name} must be a cinbox.Channel, not {type(channel).__name__}")
    if isinstance(options.args, str):
        raise TypeError("args must be a list of strings, not one string")
    return options
