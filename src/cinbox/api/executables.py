"""Gets a program's outline and its machine code: from memory, from the cache, or else from the compiler.

The compiler is imported only on a miss, which keeps a cached run short. The engine is imported only for machine code,
so that a program can be checked where there is no engine.
"""

from __future__ import annotations

from ..machine.cache import Entry

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import TypeVar

    from ..abi.compiled import Compiled, Sources, Variant
    from ..machine.engine import Code
    from ..machine.instance import Executable
    from ..machine.native import NativeCode

    OnPhase = Callable[[str], object]
    T = TypeVar("T")


class Executables:
    """All that has been built from one program's sources. If two threads build the same, the first result stands."""

    def __init__(self, sources: Sources, uses_cache: bool, compile_timeout: float | None) -> None:
        self._sources = sources
        self.uses_cache = uses_cache
        self.compile_timeout = compile_timeout
        self._outline: Compiled | None = None
        self._by_variant: dict[tuple[object, ...], Executable] = {}

    def outline(self) -> Compiled:
        """What the front end alone can tell. It finds every error and reads every import."""
        if self._outline is None:
            self._outline = self._load_outline()
        return self._outline

    def executable(self, variant: Variant, stack_bytes: int, on_phase: OnPhase | None = None) -> Executable:
        """The variant's machine code. If it is built now, `on_phase` is told as each phase ends."""
        key = variant.key
        if key not in self._by_variant:
            self._by_variant.setdefault(key, self._load(variant, stack_bytes, on_phase or _ignore_phase))
        return self._by_variant[key]

    def run_compiler(self, work: Callable[[], T]) -> T:
        """Runs `work` under the program's time limit. It may run on another thread, and be stopped half way."""
        from .compiler_thread import run_compiler

        return run_compiler(work, self._sources.name, self.compile_timeout)

    def _load_outline(self) -> Compiled:
        entry = Entry(self._sources, None) if self.uses_cache else None
        if entry and (compiled := entry.read()):
            return compiled
        from ..compiler.pipeline import outline

        compiled = self.run_compiler(lambda: outline(self._sources))
        if entry:
            entry.write(compiled, b"")
        return compiled

    def _load(self, variant: Variant, stack_bytes: int, on_phase: OnPhase) -> Executable:
        entry = Entry(self._sources, variant) if self.uses_cache else None
        if entry and (cached := self._from_cache(entry, variant, stack_bytes)):
            return cached
        from ..compiler.pipeline import build
        from ..machine.instance import Executable

        def build_and_generate() -> Executable:
            compiled = build(self._sources, variant, on_phase)
            on_phase("compile")
            code = _engine_of(variant).generate(compiled, variant, stack_bytes)
            compiled.code = b""  # The engine has it now.
            return Executable(self._sources, compiled, code)

        executable = self.run_compiler(build_and_generate)
        if entry:
            entry.write(executable.compiled, executable.code.serialize())
        on_phase("generate")
        return executable

    def _from_cache(self, entry: Entry, variant: Variant, stack_bytes: int) -> Executable | None:
        from ..machine.deep_stack import with_room
        from ..machine.instance import Executable
        from ..machine.wasmtime import EngineError

        compiled = entry.read()
        if compiled is None:
            return None
        try:
            code = with_room(lambda: _engine_of(variant).deserialize(compiled, variant, stack_bytes))
        except EngineError:  # It was made for another processor.
            return None
        compiled.code = b""  # The engine has it now.
        return Executable(self._sources, compiled, code)


def _ignore_phase(name: str) -> None:
    pass


def _engine_of(variant: Variant) -> type[Code | NativeCode]:
    if variant.native:
        from ..machine.native import NativeCode

        return NativeCode
    from ..machine.engine import Code

    return Code
