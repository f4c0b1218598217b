"""From a name to its declaration, and to all of its uses.

A symbol belongs to one analysis. Across programs it is known by the place of its declaration.
"""

from __future__ import annotations

from ..base.source import span_end, span_start
from ..front.cin import syntax
from ..front.cin.bundled import library_modules
from ..front.cin.index import Symbol
from .program import Program
from .text import Place, Text
from .workspace import Workspace


def definition(workspace: Workspace, text: Text, offset: int) -> Place | None:
    """Where the name at an offset is declared, or the start of the file that an import names. A builtin has none."""
    program = workspace.program(text)
    if symbol := program.symbol_at(text.word_at(offset)):
        return program.place(symbol.span) if symbol.span else None
    source = program.source_of(text)
    assert source
    for node in program.index.trees.get(source, ()):
        if isinstance(node, syntax.Import) and span_start(node.span) <= source.base + offset <= span_end(node.span):
            module = library_modules().get(node.path.removeprefix("lib/"))
            opened = program.unit.opened.get((source, node.path))
            imported = program.text_of(opened) if opened else module and workspace.file(module)
            return Place(imported, 0, 0) if imported else None
    return None


def references(workspace: Workspace, text: Text, offset: int, with_declaration: bool = True) -> list[Place]:
    """The uses of the name at an offset, in every program that holds its declaration, open or not."""
    program = workspace.program(text)
    symbol = program.symbol_at(text.word_at(offset))
    if not symbol:
        return []
    places = _places(program, symbol, with_declaration)
    declaration = program.place(symbol.span)
    is_users = symbol.span and program.source_of(declaration.text) in program.index.trees
    if is_users and not symbol.scope:
        for other in workspace.whole_programs([declaration.text]):
            if same := other.symbol_at(declaration):
                places += _places(other, same, with_declaration)
    distinct = {(place.text.name, place.start): place for place in places}
    return [distinct[key] for key in sorted(distinct)]


def highlights(workspace: Workspace, text: Text, offset: int) -> list[Place]:
    """The declaration and the uses of the name at an offset, in this text alone."""
    program = workspace.program(text)
    symbol = program.symbol_at(text.word_at(offset))
    places = _places(program, symbol, with_declaration=True) if symbol else []
    return [place for place in places if place.text is text]


def _places(program: Program, symbol: Symbol, with_declaration: bool) -> list[Place]:
    declarations = [symbol.span] if with_declaration and symbol.span else []
    return [program.place(span) for span in (*declarations, *program.index.uses_of(symbol))]
