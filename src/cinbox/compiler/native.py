"""Decides what LLVM may assume about a program, from the languages that it is written in."""

from __future__ import annotations

from bisect import bisect_right

from ..abi.compiled import language_of
from ..base.source import RUNTIME, USER, Span, span_start
from ..ir.linked import Linked
from ..llvm.aliases import Aliases
from ..llvm.module import ModuleWriter
from .translation import Translation


def _languages(translation: Translation) -> set[str]:
    unit = translation.unit
    imported = (language_of(source.name) for source in unit.sources.sources[1:] if source.owner == USER)
    return {unit.program.language, *imported}


def can_forge_references(translation: Translation) -> bool:
    return not (translation.unit.program.bounds_check and _languages(translation) <= {"cin", "chill"})


def llvm_writer(translation: Translation, linked: Linked, traced: bool) -> ModuleWriter:
    sources = translation.unit.sources.sources
    bases, is_all_cin = [source.base for source in sources], _languages(translation) == {"cin"}

    def is_typed(span: Span) -> bool:
        following = bisect_right(bases, span_start(span))
        return is_all_cin and following > 0 and sources[following - 1].owner != RUNTIME

    aliases = None if can_forge_references(translation) else Aliases(linked.functions, is_typed)
    return ModuleWriter(linked, aliases, traced)
