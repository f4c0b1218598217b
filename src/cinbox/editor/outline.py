"""The declarations of a text, or of the whole workspace. They come from the tree, so errors in types hide none."""

from __future__ import annotations

from typing import NamedTuple

from ..front.cin import syntax
from ..front.cin.extents import end_of
from ..front.cin.index import written_signature, written_type
from .importers import cin_files
from .program import Program
from .text import Place, Text
from .workspace import Workspace


class Item(NamedTuple):
    """A declaration, with its members."""

    name: Place
    kind: str  # "function", "method", "struct", "class", "enum", "member", "field", "constant" or "global".
    detail: str
    whole: Place
    members: list[Item]


def outline(workspace: Workspace, text: Text) -> list[Item]:
    """A text's declarations, in its order."""
    program = workspace.analyse(text)
    source = program.source_of(text)
    assert source
    return [item for node in program.index.trees.get(source, ()) for item in _items(program, node)]


def search(workspace: Workspace, query: str) -> list[Item]:
    """The declarations and members, in any CIN file of the workspace, whose names hold `query` in any case."""
    query = query.lower()
    texts = [text for text in cin_files(workspace) if query in text.given.lower()]
    items = [each for text in texts for item in outline(workspace, text) for each in (item, *item.members)]
    return [item for item in items if query in item.name.content.lower()]


def _items(program: Program, node: syntax.Node, is_member: bool = False) -> list[Item]:
    match node:
        case syntax.Function():
            return [_item(program, node, "method" if is_member else "function", str(written_signature(node)))]
        case syntax.Struct():
            members = [_item(program, field, "field", written_type(field)) for field in node.fields]
            members += [item for method in node.methods for item in _items(program, method, is_member=True)]
            return [_item(program, node, "class" if node.is_class else "struct", "", members)]
        case syntax.Enum():
            return [_item(program, node, "enum", "", [_item(program, name, "member", "") for name, _ in node.members])]
        case syntax.Variables():
            kind = "constant" if node.keyword == "const" else "global"
            return [_item(program, each, kind, written_type(each)) for each in node.declarators]
    return []


def _item(program: Program, node: syntax.Node, kind: str, detail: str, members: list[Item] | None = None) -> Item:
    name = program.place(node.span)
    content = name.text.content
    before = content[content.rfind("\n", 0, name.start) + 1 : name.start]
    starts_line = not any(mark in before for mark in "{};,")
    start = name.start - len(before.lstrip()) if starts_line else name.start
    end = min(end_of(node) - program.base_of(name.text), len(content))
    in_order = sorted(members or [], key=lambda member: member.name.start)
    return Item(name, kind, detail, Place(name.text, start, end), in_order)
