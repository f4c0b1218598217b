"""What may be typed at a cursor: names, members after a dot, and modules after `import`."""

from __future__ import annotations

import os
from typing import NamedTuple

from ..base.source import span_start
from ..front.cin.bundled import library_modules
from ..front.cin.index import Symbol
from ..front.cin.lexer import NAME, NEWLINE, RESERVED, Token
from .cursor import Cursor, cursor_at
from .descriptions import describe
from .text import Place, Text
from .workspace import Workspace

KEYWORDS = RESERVED | {"assert", "class", "const", "enum", "extern", "import", "new", "null", "var"}
_KIND_AFTER = {"new": "type", "->": "type", "case": "constant"}


class Completion(NamedTuple):
    """One thing to offer."""

    label: str
    kind: str  # That of a `Symbol`, or "keyword", "module" or "folder".
    detail: str = ""  # Its declaration.
    documentation: str = ""  # In Markdown.


class Completions(NamedTuple):
    """All that fits at a cursor, the likeliest first. The editor narrows them down to what is typed at `place`."""

    place: Place
    items: list[Completion]


def complete(workspace: Workspace, text: Text, offset: int) -> Completions:
    """The completions at an offset. In a comment, a string or a name that is being declared there are none."""
    word = text.word_at(offset)
    typed = Place(text, word.start, offset)
    if text.language != "cin":
        return Completions(typed, [])
    cursor = cursor_at(workspace, text, offset)
    if (path := _import_path(cursor, text, offset)) is not None:
        return Completions(path, _modules(workspace, text, path.content))
    if cursor.literal or _is_declared_at(cursor, word):
        return Completions(typed, [])
    index, start = cursor.program.index, cursor.offset - len(typed.content)
    before = [token for token in cursor.tokens if span_start(token.span) < start and token.kind != NEWLINE]
    if before and before[-1].kind == ".":
        owner = index.owner_before(span_start(before[-1].span))
        return Completions(typed, _offer(cursor, index.members(owner) if owner else []))
    # A block that is still open ends with the last token of the file.
    last = cursor.program.base_of(cursor.text) + len(cursor.text.content.rstrip())
    visible = index.visible_at(min(cursor.offset, last))
    if kind := _wanted_kind(before):
        offered = _offer(cursor, [symbol for symbol in visible if symbol.kind == kind])
        return Completions(typed, offered + [Completion("function", "keyword")] * (kind == "type"))
    return Completions(
        typed, _offer(cursor, visible) + [Completion(keyword, "keyword") for keyword in sorted(KEYWORDS)]
    )


def _wanted_kind(before: list[Token]) -> str | None:
    """The only kind of symbol that can follow these tokens, if there is one."""
    if not before:
        return None
    return _KIND_AFTER.get(before[-1].value if before[-1].kind == NAME else before[-1].kind)


def _is_declared_at(cursor: Cursor, word: Place) -> bool:
    symbol = cursor.program.symbol_at(word)
    return bool(symbol and span_start(symbol.span) == cursor.program.base_of(cursor.text) + word.start)


def _offer(cursor: Cursor, symbols: list[Symbol]) -> list[Completion]:
    offered: dict[str, Completion] = {}
    for symbol in symbols:
        if symbol.name and symbol.name not in offered:
            first = describe(cursor.program, symbol)[0]
            offered[symbol.name] = Completion(symbol.name, symbol.kind, first.declaration, first.documentation)
    return [*offered.values()]


def _import_path(cursor: Cursor, text: Text, offset: int) -> Place | None:
    """What is typed of the path, if the cursor is in the quotes of an import."""
    for position in range(len(cursor.tokens) - 2, -1, -1):
        if cursor.tokens[position].kind == NEWLINE:
            break
        if cursor.tokens[position].value == "import":
            quote = cursor.program.place(cursor.tokens[position + 1].span).start
            written = text.content[quote:offset]
            if written.startswith(('"', "'")) and written.count(written[0]) == 1 and "\n" not in written:
                return Place(text, quote + 1, offset)
    return None


def _modules(workspace: Workspace, text: Text, typed: str) -> list[Completion]:
    """The library's modules and the packages, and the files in the folder that the typed path has reached."""
    found = []
    folder = typed[: typed.rfind("/") + 1]
    if not typed.startswith("."):
        for name, path in library_modules().items():
            with open(path, encoding="utf-8") as module:
                summary = module.readline().removeprefix("//").strip()
            found.append(Completion(folder + name if folder == "lib/" else name, "module", "", summary))
        found += [Completion(each.name, "module") for top in workspace.packages for each in _list(top) if each.is_dir()]
        folder = ""
    if text.path:
        folder = folder or "./"
        for entry in _list(os.path.join(os.path.dirname(text.path), folder)):
            if entry.is_dir():
                found.append(Completion(f"{folder}{entry.name}/", "folder"))
            elif entry.name.lower().endswith((".cin", ".cms")) and os.path.realpath(entry.path) != text.path:
                found.append(Completion(folder + entry.name, "module"))
    return found


def _list(folder: str) -> list[os.DirEntry[str]]:
    """What a folder holds that is not hidden. It is empty if the folder cannot be read."""
    try:
        entries = [entry for entry in os.scandir(folder) if not entry.name.startswith(".")]
    except (OSError, ValueError):
        return []
    return sorted(entries, key=lambda entry: entry.name)
