"""Gets a program's outline and its machine code: from memory, from the cache, or else from the compiler.

The compiler is imported only on a miss, which keeps a cached run short. The engine is imported only for machine code,
so that a program can be checked where there is no engine.

A program may import the runtime from the shared module, which makes it quick to compile and slower to instantiate. If
it then has many instances, it is compiled once more with a copy of its own. The two differ only in how they are linked.
"""

from __future__ import annotations

import gc

from ..abi.compiled import Variant
from ..base.errors import CompileError, EngineError
from ..machine.cache import Entry

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import TypeVar

    from ..abi.compiled import Compiled, Sources
    from ..compiler.translation import Translation
    from ..machine.engine import Code
    from ..machine.instance import Executable
    from ..machine.native import NativeCode

    OnPhase = Callable[[str], object]
    T = TypeVar("T")

_INSTANCES_BEFORE_OWN_COPY = 200
_LONGEST_KEPT_TRANSLATION, _LONGEST_UNCOLLECTED = 1 << 16, 1 << 18  # Bytes of source.


class Executables:
    """All that has been built from one program's sources. If two threads build the same, the first result stands."""

    def __init__(self, sources: Sources, uses_cache: bool, compile_timeout: float | None) -> None:
        self._sources = sources
        self.uses_cache = uses_cache
        self.compile_timeout = compile_timeout
        self._outline: Compiled | None = None
        self._by_variant: dict[tuple[object, ...], Executable] = {}
        self._unused_translations: list[Translation] = []  # The outline's, which the first VM's code can start from.
        self._sharing_instances = 0

    def outline(self) -> Compiled:
        """What the front end alone can tell. It finds every error and reads every import."""
        if self._outline is None:
            self._outline = self._load_outline()
        return self._outline

    def any_compiled(self) -> Compiled:
        """A variant that is at hand, or else the outline. They all have the same warnings."""
        built = [*self._by_variant.values()]
        return built[0].compiled if built else self.outline()

    def executable(self, variant: Variant, stack_bytes: int, on_phase: OnPhase | None = None) -> Executable:
        """The variant's machine code. If it is built now, `on_phase` is told as each phase ends."""
        key = variant.key
        if key not in self._by_variant:
            self._by_variant.setdefault(key, self._load(variant, stack_bytes, on_phase or _ignore_phase))
        executable = self._by_variant[key]
        if executable.compiled.shared_imports:
            self._sharing_instances += 1
            if self._sharing_instances % _INSTANCES_BEFORE_OWN_COPY == 0:
                executable = self._by_variant[key] = self._with_own_runtime(executable, variant, stack_bytes)
        return executable

    def is_final(self, variant: Variant) -> bool:
        """Whether the variant is at hand with its own copy of the runtime, so that it is never compiled again."""
        executable = self._by_variant.get(variant.key)
        return executable is not None and not executable.compiled.shared_imports

    def make_final(self, variant: Variant, stack_bytes: int, build: Callable[[], Compiled]) -> None:
        """Gets such code from the cache, or else from `build`, which returns what `serialized` does."""
        if self.is_final(variant):
            return
        entry = Entry(self._sources, variant) if self.uses_cache else None
        executable = self._from_cache(entry, variant, stack_bytes, may_share=False) if entry else None
        if executable is None:
            compiled = build()
            if entry:
                entry.write(compiled, compiled.code)
            executable = self._deserialize(compiled, variant, stack_bytes)
        executable.identity = self._by_variant.setdefault(variant.key, executable).identity
        self._by_variant[variant.key] = executable
        if variant.callable and self._outline is None:
            self._outline = executable.compiled

    def serialized(self, variant: Variant, stack_bytes: int) -> Compiled:
        """The variant for another process: its `code` is machine code, with its own copy of the runtime."""
        executable = self._build(None, variant, stack_bytes, _ignore_phase, may_share=False)
        executable.compiled.code = executable.code.serialize()
        return executable.compiled

    def is_cached(self, variant: Variant) -> bool:
        return self.uses_cache and Entry(self._sources, variant).exists()

    def run_compiler(self, work: Callable[[], T]) -> T:
        """Runs `work` under the program's time limit. It may run on another thread, and be stopped half way."""
        from .compiler_thread import run_compiler

        try:
            return run_compiler(work, self._sources.name, self.compile_timeout)
        except CompileError as error:  # Its traceback would keep the whole compilation alive, and tells a user nothing.
            error.__context__ = None
            raise error.with_traceback(None) from None
        finally:
            if len(self._sources.data) > _LONGEST_UNCOLLECTED and gc.isenabled():
                gc.collect(1)  # Python counts objects, so it is in no hurry over a few cycles that hold a huge text.

    def _load_outline(self) -> Compiled:
        entry = Entry(self._sources, None) if self.uses_cache else None
        if entry and (compiled := entry.read()):
            return compiled
        from ..compiler.hosted import outline, translate

        variant = Variant(counted=True, callable=True)
        self._open_archive(variant)

        def translate_and_outline() -> Compiled:
            translation = translate(self._sources, variant)
            compiled = outline(translation)
            if len(self._sources.data) <= _LONGEST_KEPT_TRANSLATION:
                self._unused_translations.append(translation)
            return compiled

        compiled = self.run_compiler(translate_and_outline)
        if entry:
            entry.write(compiled, b"")
        return compiled

    def _load(self, variant: Variant, stack_bytes: int, on_phase: OnPhase) -> Executable:
        entry = Entry(self._sources, variant) if self.uses_cache else None
        cached = self._from_cache(entry, variant, stack_bytes, may_share=True) if entry else None
        executable = cached or self._build(entry, variant, stack_bytes, on_phase, may_share=True)
        self._unused_translations.clear()
        return executable

    def _with_own_runtime(self, sharing: Executable, variant: Variant, stack_bytes: int) -> Executable:
        entry = Entry(self._sources, variant) if self.uses_cache else None
        try:
            executable = self._build(entry, variant, stack_bytes, _ignore_phase, may_share=False)
        except CompileError:  # It has taken too long.
            return sharing
        executable.identity = sharing.identity
        return executable

    def _build(
        self, entry: Entry | None, variant: Variant, stack_bytes: int, on_phase: OnPhase, may_share: bool
    ) -> Executable:
        from ..compiler.hosted import generate

        def can_share(compiled: Compiled) -> bool:
            from .shared_runtime import shared_runtime_for

            return may_share and shared_runtime_for(compiled, variant).is_worth_loading(self.uses_cache)

        def compile_and_generate() -> tuple[Compiled, Code | NativeCode]:
            translation = self._translation(variant)
            on_phase("parse")
            compiled = generate(translation, can_share)
            del translation
            on_phase("compile")
            return compiled, _engine_of(variant).generate(compiled, variant, stack_bytes)

        self._open_archive(variant)
        compiled, code = self.run_compiler(compile_and_generate)
        if entry:
            entry.write(compiled, code.serialize())
        executable = self._link(compiled, code, variant, stack_bytes)
        on_phase("generate")
        return executable

    def _translation(self, variant: Variant) -> Translation:
        from ..compiler.hosted import translate

        try:
            kept = self._unused_translations.pop()  # Only one thread gets it.
        except IndexError:
            kept = None
        return kept if kept and kept.adopt(variant) else translate(self._sources, variant)

    def _open_archive(self, variant: Variant) -> None:
        """A checkout may have to build it first. That is not the program's time, so it must not meet the limit."""
        if self.compile_timeout is not None:
            from ..compiler.archives import archive_for
            from .compiler_thread import run_compiler

            run_compiler(lambda: archive_for(self._sources, variant), self._sources.name, None)

    def _from_cache(self, entry: Entry, variant: Variant, stack_bytes: int, may_share: bool) -> Executable | None:

        compiled = entry.read()
        if compiled is None or (compiled.shared_imports and not may_share):
            return None
        try:
            return self._deserialize(compiled, variant, stack_bytes)
        except EngineError:  # It was made for another processor.
            return None

    def _deserialize(self, compiled: Compiled, variant: Variant, stack_bytes: int) -> Executable:
        from ..machine.deep_stack import with_room

        code = with_room(lambda: _engine_of(variant).deserialize(compiled, variant, stack_bytes))
        return self._link(compiled, code, variant, stack_bytes)

    def _link(self, compiled: Compiled, code: Code | NativeCode, variant: Variant, stack_bytes: int) -> Executable:
        """Gives the code the shared runtime, if it imports from that. The time for it is not the program's."""
        from ..machine.deep_stack import with_room
        from ..machine.engine import Code
        from ..machine.instance import Executable

        compiled.code = b""  # The engine has it now.
        if not compiled.shared_imports:
            return Executable(self._sources, compiled, code)
        from .shared_runtime import shared_runtime_for

        assert isinstance(code, Code)
        shared = shared_runtime_for(compiled, variant)
        runtime, code.runtime = with_room(lambda: shared.load(stack_bytes, self.uses_cache))
        return Executable(self._sources, compiled, code, runtime)


def _ignore_phase(name: str) -> None:
    pass


def _engine_of(variant: Variant) -> type[Code | NativeCode]:
    if variant.native:
        from ..machine.native import NativeCode

        return NativeCode
    from ..machine.engine import Code

    return Code
