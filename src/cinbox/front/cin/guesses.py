"""Corrects the parser's guesses about `name<a>(b)`, once every file of the program is read.

The parser took each for a call of a generic. Where no generic has that name, it is two comparisons, and the declaration
that holds it is parsed again. The first reading cannot have failed, since `(b)` is also a list of arguments.
"""

from __future__ import annotations

from ...base.source import span_end, span_start
from ..unit import Unit
from . import syntax
from .declarations import Imported
from .lexer import tokens
from .parse import GUESSES, Parser
from .symbols import GenericFunction


def correct_guesses(unit: Unit, nodes: list[syntax.Node]) -> dict[syntax.Node, syntax.Node]:
    """Replaces each declaration in `nodes` that was parsed with a wrong guess. Returns the new for each old one."""
    corrected = {}
    guesses = unit.shared.pop(GUESSES)
    generics = _generic_names(nodes, {name for _, _, names in guesses.values() for name in names})
    for position, node in enumerate(nodes):
        if node not in guesses:
            continue
        first, last, names = guesses[node]
        if not names <= generics:
            source = unit.sources.source_of(first)
            assert source
            parser = Parser(unit, tokens(unit, source, span_start(first) - source.base, span_end(last) - source.base))
            parser.not_generic = names - generics
            if again := parser.program():
                nodes[position] = corrected[node] = again[0]
    unit.shared.pop(GUESSES, None)
    return corrected


def _generic_names(nodes: list[syntax.Node], guessed: set[str]) -> set[str]:
    """The names of the program's generic functions and methods, and those of the library that are among `guessed`."""
    names = set()
    for node in nodes:
        if isinstance(node, syntax.Function) and node.type_parameters:
            names.add(node.name)
        elif isinstance(node, syntax.Struct):
            names.update(method.name for method in node.methods if method.type_parameters)
        elif isinstance(node, Imported):
            imported = guessed.intersection(node.functions)
            names.update(name for name in imported if isinstance(node.home.function(name), GenericFunction))
    return names
