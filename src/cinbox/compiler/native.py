"""Decides what LLVM may assume about a program, from the languages that it is written in."""

from __future__ import annotations

from ..ir.linked import Linked
from ..llvm.aliases import Aliases
from ..llvm.module import ModuleWriter
from .translation import Translation


def llvm_writer(translation: Translation, linked: Linked, traced: bool) -> ModuleWriter:
    """A writer of the program's LLVM IR. It assumes nothing about aliasing if the program can forge references."""
    return ModuleWriter(linked, None if translation.can_forge_references() else Aliases(linked.functions), traced)
