"""The pipeline stopped before any IR is made: a CIN program as an editor needs it."""

from __future__ import annotations

from ..abi.compiled import Sources, Variant
from ..base.errors import CompileError
from ..front.cin.analysis import Analysis, analyse
from ..front.cin.index import Index
from ..front.unit import Problem
from .archives import archive_for
from .interpreter_settings import compiling
from .translation import Environment

_MAX_ERRORS = 100  # The analysis ends there, since each may cost a search for a hint.


def analyse_for_editor(sources: Sources) -> Analysis:
    """The analysis of a CIN program, with its index. No text makes it raise.

    To have an unsaved file imported, put its content in `sources.imported` first.
    """
    variant = Variant()
    with compiling():
        unit = Environment(sources, variant, archive_for(sources, variant)).unit
        unit.max_errors = _MAX_ERRORS
        try:
            source = unit.open_main()
        except CompileError as error:  # It is not UTF-8.
            source = unit.sources.add(sources.name, "", "")
            unit.report(Problem(source.span(0, 0), error.message, error.hint))
        return analyse(unit, source, Index(unit))
