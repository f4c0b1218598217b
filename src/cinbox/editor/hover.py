"""What to show of the name under the pointer."""

from __future__ import annotations

from typing import NamedTuple

from ..base.source import make_span
from ..front.cin.types import Record
from .descriptions import describe
from .program import Program
from .text import Place, Text
from .workspace import Workspace


class Hover(NamedTuple):
    """A name, and what it stands for."""

    place: Place
    declaration: str  # In CIN. A builtin may have several lines.
    documentation: str  # In Markdown. It may be empty.


def hover(workspace: Workspace, text: Text, offset: int) -> Hover | None:
    """The type and documentation of the name at an offset, if there is one."""
    program, name = workspace.program(text), text.word_at(offset)
    symbol = program.symbol_at(name)
    if not symbol:
        return None
    descriptions = describe(program, symbol)
    paragraphs = dict.fromkeys(each.documentation for each in descriptions if each.documentation)
    if arguments := _type_arguments(program, name):
        paragraphs[arguments] = None
    return Hover(name, "\n".join(each.declaration for each in descriptions), "\n\n".join(paragraphs))


def _type_arguments(program: Program, name: Place) -> str:
    """For a member of a generic after a dot: what the type parameters in its declaration stand for there."""
    base = program.base_of(name.text)
    access = program.index.accesses.get(make_span(base + name.start, base + name.end))
    if not (access and isinstance(access.owner, Record) and access.owner.template):
        return ""
    if any(symbol.kind == "type" for symbol in program.index.scoped_at(base + name.start)):
        return ""  # Inside a generic they differ from one instance to the next.
    pairs = zip(access.owner.template.node.type_parameters, access.owner.arguments, strict=True)
    return "Here " + ", ".join(f"`{parameter}` is `{argument}`" for parameter, argument in pairs) + "."
