"""The first stage: source files to the program's own IR, with the runtime at hand but not yet linked."""

from __future__ import annotations

from ..abi.compiled import SESSION, Sources, Variant, language_of
from ..base.source import USER, Source
from ..front.cin.translate import Runtime
from ..front.unit import Problem, Unit
from ..ir.model import Function

# The package of `front/` whose `translate` module reads each language.
_FRONT_ENDS = {
    "cin": "cin",
    "cms": "cms",
    "chill": "chill",
    SESSION: "chill",
    "asm": "ucpu",
    "pl": "ucpu",
    "bin": "ucpu",
}


class Translation:
    def __init__(self, sources: Sources, variant: Variant, for_listing: bool = False) -> None:
        self.unit = unit = Unit(sources)
        unit.may_tape = not (for_listing or variant.platform)
        choices = {"collector": f"collectors/{variant.collector}", "system": "system/host"}
        self.runtime = Runtime(unit, {**choices, "platform": f"system/{variant.platform}"})
        unit.counts_steps = variant.counted
        unit.is_callable = variant.callable
        unit.runtime_export = self.runtime.function
        unit.translate_import = lambda source: self._translate(source, language_of(source.name), is_main=False)
        unit.module.exports = self._translate(unit.open_main(), sources.language, is_main=True)

    def _translate(self, source: Source, language: str, is_main: bool) -> dict[str, Function]:
        front = __import__(f"cinbox.front.{_FRONT_ENDS[language]}.translate", fromlist=["translate"])
        try:
            exports: dict[str, Function] = front.translate(self.unit, source, is_main)
        except Problem as problem:
            self.unit.report(problem)
        self.unit.stop_if_failed()
        return exports

    def own_size(self) -> int:
        return sum(len(source.text or "") for source in self.unit.sources.sources if source.owner == USER)

    def can_forge_references(self) -> bool:
        """Whether the program can make up an address: CMS and assembly can, and so can an unchecked index."""
        program = self.unit.program
        imported = (language_of(source.name) for source in self.unit.sources.sources[1:] if source.owner == USER)
        return not (program.bounds_check and {program.language, *imported} <= {"cin", "chill", SESSION})

    def runtime_function(self, name: str) -> Function:
        function = self.runtime.function(name, exported_only=False)
        assert function, name
        return function


def is_unfinished_entry(text: str) -> bool:
    from ..front.chill.reader import is_unfinished

    return is_unfinished(text)
