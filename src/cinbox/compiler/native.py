"""Decides what LLVM may assume about a program, from the languages that it is written in."""

from __future__ import annotations

from ..abi.compiled import language_of
from ..base.source import USER
from ..ir.linked import Linked
from ..llvm.aliases import Aliases
from ..llvm.module import ModuleWriter
from .translation import Translation


def can_forge_references(translation: Translation) -> bool:
    unit = translation.unit
    imported = (language_of(source.name) for source in unit.sources.sources[1:] if source.owner == USER)
    return not (unit.program.bounds_check and {unit.program.language, *imported} <= {"cin", "chill"})


def llvm_writer(translation: Translation, linked: Linked, traced: bool) -> ModuleWriter:
    return ModuleWriter(linked, None if can_forge_references(translation) else Aliases(linked.functions), traced)
