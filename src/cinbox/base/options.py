"""The limits and choices of one instance."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping
    from typing import Any


class Options:
    def __init__(
        self,
        *,
        mem_size: int = 1 << 30,
        max_instructions: int | None = None,
        timeout: float | None = None,
        max_output: int | None = None,
        seed: int | None = None,
        gc: str = "mark-sweep",
        host: Mapping[str, Callable[..., Any]] | None = None,
        allow: Iterable[str] = (),
        collect_always: bool = False,
    ) -> None:
        self.mem_size = mem_size
        self.max_instructions = max_instructions if max_instructions and max_instructions > 0 else None
        self.timeout = timeout
        self.max_output = max_output
        self.seed = seed
        self.gc = gc
        self.host = host or {}
        self.allow = frozenset(allow)
        self.collect_always = collect_always  # For tests: shows up any reference that the collector cannot see.
