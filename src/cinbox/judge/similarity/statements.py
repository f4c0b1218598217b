"""Source text as statements, with only what a disguise leaves alone.

A statement here is found from the tokens alone, whatever the line ends, semicolons and braces. So the head of an `if`
is one, and so is each of the three parts of a `for`.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from pygments.token import Comment, Error, Keyword, Name, Number, String, Whitespace, _TokenType

from ...editor.lexers import LEXERS
from ..records import SourceFile

_MOST_CHARACTERS = 1 << 20  # Of one file. Scanning takes about a second for so many.
_IGNORED = {Whitespace, Error, Comment.Single, Comment.Multiline, Comment.Preproc, String.Interpol}
_GIVEN_NAMES = {Name.Builtin, Name.Attribute}
_NAMES = {Name, Name.Function, Name.Class, Name.Label, Name.Variable, *_GIVEN_NAMES}
_VALUES = {Number, String, String.Char, Keyword.Constant, *_NAMES}
_KEYWORDS = {Keyword, Keyword.Declaration, Keyword.Pseudo}
_BRACKETS = {"cin": ("{", "}"), "chill": ("(", ")")}  # Those that enclose a function.
_LAYOUT = {"cin": ("{", "}", ";"), "chill": ("(", ")")}  # In the other languages, it is the comma.
_ENDS_ROUTINE = ("ret", "return", "halt")


class Statement(NamedTuple):
    shape: tuple[str | int, ...]  # Its tokens, with the number from `names` for each name that the student chose.
    names: dict[str, int]
    first_line: int
    last_line: int


class _Token(NamedTuple):
    kind: _TokenType
    text: str
    line: int


def sections(file: SourceFile) -> Iterator[list[Statement]]:
    """The statements of each function or type, and of the text between them. A file without a lexer has none."""
    if file.language not in LEXERS:
        return
    tokens = list(_tokens(file))
    defined = {token.text for token in tokens if token.kind is Name.Function}
    for section in _split_definitions(tokens, file.language):
        yield [_statement(each, defined) for each in _split_statements(section, file.language)]


def _tokens(file: SourceFile) -> Iterator[_Token]:
    """Without blanks and comments. Strings that follow one another, as the parts of `f"..."` do, are one token."""
    line, previous = 1, Whitespace
    ignores_case = file.language in ("asm", "pl")
    for _, kind, text in LEXERS[file.language]().get_tokens_unprocessed(file.text[:_MOST_CHARACTERS]):
        continues_string = kind is String and previous is String
        if kind not in _IGNORED and not continues_string:
            yield _Token(kind, text.lower() if ignores_case else text, line)
            previous = kind
        line += text.count("\n")


def _split_definitions(tokens: Iterable[_Token], language: str) -> Iterator[list[_Token]]:
    """A definition begins a section even if a bracket is still open, so a lost bracket spoils only its own function."""
    opener, closer = _BRACKETS.get(language, ("", ""))
    section: list[_Token] = []
    depth = 0
    for token in tokens:
        if token.kind is Keyword.Declaration:
            yield section
            section, depth = [], int(language == "chill")  # There the bracket comes before the keyword.
        section.append(token)
        depth += (token.text == opener) - (token.text == closer)
        if opener:
            is_last = token.text == closer and depth == 0 and section[0].kind is Keyword.Declaration
        else:
            is_last = language != "cms" and token.kind is Keyword and token.text in _ENDS_ROUTINE
        if is_last:
            yield section
            section = []
    yield section


def _split_statements(tokens: list[_Token], language: str) -> Iterator[list[_Token]]:
    layout = _LAYOUT.get(language, (",",))
    statement: list[_Token] = []
    for index, token in enumerate(tokens):
        if token.text in layout:
            continue
        if statement and _begins_statement(token, tokens[index - 1], statement[-1], language):
            yield statement
            statement = []
        statement.append(token)
    if statement:
        yield statement


def _begins_statement(token: _Token, before: _Token, last: _Token, language: str) -> bool:
    """`before` is the token before this one, and `last` is the last that is not layout."""
    if token.kind in _KEYWORDS:
        return True
    if language == "chill":
        return before.text == "("
    if language != "cin":
        return False
    if before.text in _LAYOUT["cin"]:
        return True
    if token.text in ("++", "--"):
        return last.line < token.line or last.text == ")"
    ends_value = last.kind in _VALUES or last.text in (")", "]", "++", "--", "else", "break", "continue")
    return ends_value and (token.kind in _VALUES or token.kind is Keyword.Type)


def _statement(tokens: list[_Token], defined: set[str]) -> Statement:
    """A builtin or a method keeps its text, unless the student has defined a function of that name."""
    shape: list[str | int] = []
    names: dict[str, int] = {}
    for kind, text, _ in tokens:
        if kind in _NAMES and (kind not in _GIVEN_NAMES or text in defined):
            shape.append(names.setdefault(text, len(names)))
        elif kind is Number:
            shape.append(_number(text))
        elif kind is String:
            shape.append('""')
        elif kind is Keyword.Type:
            shape.append("var")
        else:
            shape.append(text)
    return Statement(tuple(shape), names, tokens[0].line, tokens[-1].line)


def _number(text: str) -> str:
    """One spelling for an integer. Its value counts, because a copy that changes it no longer works."""
    try:
        return hex(int(text, 0))
    except ValueError:
        return text
