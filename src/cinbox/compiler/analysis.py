"""The pipeline stopped early: a program as an editor needs it."""

from __future__ import annotations

from ..abi.compiled import Sources, Variant
from ..base.errors import CompileError
from ..base.source import Source
from ..front.cin.analysis import Analysis, analyse
from ..front.cin.index import Index
from ..front.unit import Problem, Unit
from .archives import archive_for
from .interpreter_settings import compiling
from .translation import Environment

_MAX_ERRORS = 100  # The analysis ends there, since each may cost a search for a hint.


def analyse_for_editor(sources: Sources) -> Analysis:
    """The analysis of a CIN program, with its index. No text makes it raise.

    To have an unsaved file imported, put its content in `sources.imported` first.
    """
    with compiling():
        environment, source = _open(sources)
        return analyse(environment.unit, source, Index(environment.unit))


def check_for_editor(sources: Sources) -> Unit:
    """The unit of a program in another language, which holds its errors and warnings. No text makes it raise."""
    with compiling():
        environment, source = _open(sources)
        unit = environment.unit
        try:
            environment.translate(source, sources.language, is_main=True)
        except CompileError as error:
            if not unit.problems:  # It is about a whole file, such as an import that is not UTF-8.
                unit.problems.append(Problem(source.span(0, 0), str(error)))
        return unit


def _open(sources: Sources) -> tuple[Environment, Source]:
    """An environment for the program, and its main file, which is empty if it cannot be read as text."""
    variant = Variant()
    environment = Environment(sources, variant, archive_for(sources, variant))
    unit = environment.unit
    unit.max_errors = _MAX_ERRORS
    try:
        source = unit.open_main()
    except CompileError as error:
        source = unit.sources.add(sources.name, "", "")
        unit.report(Problem(source.span(0, 0), error.message, error.hint))
    return environment, source
