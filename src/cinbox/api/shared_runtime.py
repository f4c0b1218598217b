"""The runtime as machine code of its own, which programs import so that the engine need not compile it with each.

Generating it takes as long as ten programs' copies of it do, and an instance that imports it costs more to make. So it
is used only where programs are compiled again and again. That is from the second miss in a cache on, or without a
cache from a process's third program on.
"""

from __future__ import annotations

from ..abi.compiled import Compiled, Sources, Variant
from ..base.errors import EngineError
from ..machine.cache import Entry
from ..machine.engine import Code, may_use_signals

_PROGRAMS_WITH_OWN_COPY = 2
_NO_PROGRAM = Sources("<runtime>", "cin", b"", None)


class SharedRuntime:
    """The one for programs that are alike in counting steps, and in how their engine stops a wild access."""

    def __init__(self, program: Compiled, variant: Variant) -> None:
        self._variant = Variant(counted=variant.counted, owns_process=variant.owns_process, baseline=variant.baseline)
        self._forges_references = not may_use_signals(program, variant)
        self._requests = 0
        self._loaded: tuple[Compiled, Code] | None = None

    def is_worth_loading(self, uses_cache: bool) -> bool:
        """Asked once for each program that would gain by it."""
        self._requests += 1
        if self._loaded or self._requests > _PROGRAMS_WITH_OWN_COPY:
            return True
        if not uses_cache:
            return False
        entry = self._entry()
        if entry.exists():
            return True
        entry.write(Compiled(), b"")  # An entry without code notes the first miss.
        return False

    def load(self, stack_bytes: int, uses_cache: bool) -> tuple[Compiled, Code]:
        """Its tables and its machine code: from memory, from the cache, or else from the compiler."""
        if self._loaded is None:
            entry = self._entry() if uses_cache else None
            self._loaded = (entry and self._from_cache(entry, stack_bytes)) or self._generate(entry, stack_bytes)
        return self._loaded

    def _entry(self) -> Entry:
        name = f"{_NO_PROGRAM.name} {'without' if self._forges_references else 'with'} signals"
        return Entry(Sources(name, _NO_PROGRAM.language, b"", None), self._variant)

    def _from_cache(self, entry: Entry, stack_bytes: int) -> tuple[Compiled, Code] | None:
        compiled = entry.read()
        if not (compiled and compiled.code):
            return None
        try:
            code = Code.deserialize(compiled, self._variant, stack_bytes)
        except EngineError:  # It was made for another processor.
            return None
        compiled.code = b""  # The engine has it now.
        return compiled, code

    def _generate(self, entry: Entry | None, stack_bytes: int) -> tuple[Compiled, Code]:
        from ..compiler.hosted import shared_runtime

        compiled = shared_runtime(_NO_PROGRAM, self._variant)
        compiled.forges_references = self._forges_references
        code = Code.generate(compiled, self._variant, stack_bytes)
        compiled.code = b""
        if entry:
            entry.write(compiled, code.serialize())
        return compiled, code


_runtimes: dict[tuple[bool, bool, bool, bool], SharedRuntime] = {}


def shared_runtime_for(program: Compiled, variant: Variant) -> SharedRuntime:
    key = (variant.counted, variant.owns_process, variant.baseline, may_use_signals(program, variant))
    return _runtimes.get(key) or _runtimes.setdefault(key, SharedRuntime(program, variant))
