"""The pipeline stopped after its first stage: a program in any language as CMS."""

from __future__ import annotations

from ..abi.compiled import Sources, Variant
from ..ir.printer import to_cms
from .interpreter_settings import compiling
from .translation import Translation


def cms_listing(sources: Sources) -> str:
    """The text of a CMS program that does what this one does."""
    with compiling():
        unit = Translation(sources, Variant(), archive=None, for_listing=True).unit
        lines = to_cms(unit.module, unit.sources, lambda each: each.runtime and unit.callee(each.name) is each)
        return "".join(line + "\n" for line in lines)
