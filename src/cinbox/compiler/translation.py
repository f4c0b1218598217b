"""The first stage: source files to the program's own IR, with the runtime at hand but not yet linked."""

from __future__ import annotations

from functools import cached_property

from ..abi.compiled import SESSION, Sources, Variant, language_of
from ..abi.signatures import HELPER_PREFIX
from ..base.source import USER, Source
from ..front.unit import OPEN_FOLDER, Problem, Unit
from ..ir.model import Function

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..front.cin.translate import Runtime
    from ..ir.archive import Archive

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


class Environment:
    """A unit that a front end can work in. With an `archive`, the runtime and the library come from there."""

    def __init__(self, sources: Sources, variant: Variant, archive: Archive | None, for_listing: bool = False) -> None:
        self.variant = variant
        self.unit = unit = Unit(sources)
        self._runtime: Runtime | None = None
        self._choices = {
            "collector": f"collectors/{variant.collector}",
            "system": "system/host",
            "messages": "messages/plain" if variant.platform else "messages/python",
            "platform": f"system/{variant.platform}",
            "saved_reader": "saved/reader" if variant.moves_state else "transfer/unsaved",
            "saved_writer": "saved/writer" if variant.moves_state else "transfer/unsaved",
        }
        unit.archive = archive
        unit.may_tape = not (for_listing or variant.platform or variant.profiled or variant.covered)
        unit.counts_steps = variant.counted
        if variant.covered:
            from ..front.coverage import Coverage

            unit.coverage = Coverage(unit.sources)
        unit.is_callable = variant.callable
        if variant.callable and not variant.platform:
            from ..ir.state import State

            unit.state = State()
        unit.shows_exports = variant.callable or for_listing or bool(variant.platform)
        unit.runtime_export = self.find_in_runtime
        unit.runtime_from_source = self.runtime_from_source
        unit.translate_import = lambda source: self.translate(source, language_of(source.name), is_main=False)

    def translate(self, source: Source, language: str, is_main: bool) -> dict[str, Function]:
        """Has a file's front end add it to the unit. Returns its exports, or raises its errors."""
        front = __import__(f"cinbox.front.{_FRONT_ENDS[language]}.translate", fromlist=["translate"])
        try:
            exports: dict[str, Function] = front.translate(self.unit, source, is_main)
        except Problem as problem:
            self.unit.report(problem)
        self.unit.stop_if_failed()
        return exports

    def find_in_runtime(self, name: str, exported_only: bool = True) -> Function | None:
        """The runtime's function `FILE#NAME` or `FOLDER#FILE#NAME`, precompiled if possible, or None."""
        exported_only = exported_only and not name.startswith(OPEN_FOLDER)
        if archive := self.unit.archive:
            path, _, function = name.rpartition("#")
            stem = path.replace("#", "/")
            if member := archive.find_member(f"runtime/{self._choices.get(stem, stem)}.cin", function):
                return member if member.is_exported or not exported_only else None
        return self.runtime_from_source().function(name, exported_only)

    def runtime_function(self, name: str) -> Function:
        """A function of the runtime that the compiler itself needs, exported or not."""
        function = self.find_in_runtime(name, exported_only=False)
        assert function, name
        return function

    def runtime_from_source(self) -> Runtime:
        """The runtime's source files, opened on demand. With an archive, most programs never need them."""
        if self._runtime is None:
            from ..front.cin.translate import Runtime

            self._runtime = Runtime(self.unit, self._choices)
        return self._runtime


class Translation(Environment):
    """A program that its front end has checked."""

    def __init__(
        self,
        sources: Sources,
        variant: Variant,
        archive: Archive | None,
        for_listing: bool = False,
        for_debugging: bool = False,
    ) -> None:
        super().__init__(sources, variant, archive, for_listing)
        if for_debugging:
            from ..ir.debug_info import DebugInfo

            self.unit.debug, self.unit.may_tape = DebugInfo(self.unit.sources), False
        for name, function in self.translate(self.unit.open_main(), sources.language, is_main=True).items():
            is_helper = name.startswith(HELPER_PREFIX)  # A listing exports them.
            (self.unit.module.helpers if is_helper else self.unit.module.exports)[name] = function

    @cached_property
    def write_barrier(self) -> Function | None:
        """The archive's collector has none. Asking opens a file, which must wait until the archiver has begun."""
        return None if self.unit.archive else self.find_in_runtime("collector#write_reference", exported_only=False)

    def adopt(self, variant: Variant) -> bool:
        """Becomes the translation for this variant, if that differs from its own only in the level."""
        if vars(variant) | {"optimize": 0} != vars(self.variant) | {"optimize": 0}:
            return False
        self.variant = variant
        return True

    def own_size(self) -> int:
        """The characters in the user's files, without the library and the runtime."""
        return sum(len(source.text or "") for source in self.unit.sources.sources if source.owner == USER)

    def can_forge_references(self) -> bool:
        """Whether the program can make up an address: CMS and assembly can, and so can an unchecked index."""
        program = self.unit.program
        imported = (language_of(source.name) for source in self.unit.sources.sources[1:] if source.owner == USER)
        return not (program.bounds_check and {program.language, *imported} <= {"cin", "chill", SESSION})


def is_unfinished_entry(text: str) -> bool:
    """Whether a REPL entry needs more lines."""
    from ..front.chill.reader import is_unfinished

    return is_unfinished(text)
