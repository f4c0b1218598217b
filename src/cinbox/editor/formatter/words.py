"""A file as the formatter holds it: a list of words.

A word is a token as it was written, with the gap before it: the comments and line breaks since the last token. A last
word, of the kind END, has the gap at the end of the file. The later steps note what they find on the words.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import pairwise

from ...base.source import Source, span_start
from ...front.cin.lexer import COMMENT, END, NEWLINE, Token, every_token

_BLANKS = " \t\r\ufeff"
INDENT = "    "


class Role(Enum):
    """What a token is there for, where its kind does not tell."""

    PLAIN = auto()
    BLOCK = auto()  # Either brace around statements, members or cases.
    ENUM = auto()  # Either brace of an enum.
    ARGUMENTS = auto()  # The `(` of arguments or parameters.
    ANGLE = auto()  # A `<`, `>` or `>>` around types.
    PREFIX = auto()
    LABEL = auto()  # The `case` or `default` of a switch.
    LABEL_END = auto()  # Its `:`.
    SEQUEL = auto()  # An `else`, or the `while` of a `do`.


@dataclass(slots=True)
class Comment:
    text: str
    breaks: int  # The line breaks just before it.
    column: int  # Where it was, if it started its line.


@dataclass(slots=True, eq=False)
class Word:
    """If a word starts a line, that is indented by `depth` levels more than the line of its `anchor`."""

    kind: str
    text: str
    offset: int  # In the compilation, as a span has it.
    column: int  # Where it was, if it started its line.
    comments: list[Comment] = field(default_factory=list)
    breaks: int = 0  # The line breaks just before it, after its comments.

    role: Role = Role.PLAIN
    starts_item: bool = False  # It starts a declaration, a member, a case, or a statement of a block.
    starts_declaration: bool = False
    owner: Word | None = None  # For a block's `{`, the first word of what the block belongs to.
    anchor: Word | None = None
    depth: int = 0

    is_inline: bool = False  # It starts an item of a block that stays on one line.
    stands_apart: bool = False  # A blank line comes before it and its comments.
    follows_semicolon: bool = False  # One that ended a statement, and is no longer among the words.
    indent: int = 0  # That of the line on which it has been printed.

    @property
    def starts_line(self) -> bool:
        """Whether its gap holds a line break."""
        return self.breaks > 0 or any(comment.breaks for comment in self.comments)

    def take_gap_of(self, earlier: Word) -> None:
        """Moves the gap of an earlier word to the start of this one's."""
        first = self.comments[0] if self.comments else self
        first.breaks = max(first.breaks, earlier.breaks)
        earlier.comments += self.comments
        self.comments, earlier.comments, earlier.breaks = earlier.comments, [], 0


def read_words(source: Source) -> list[Word]:
    """The words of a file, with no roles yet."""
    text = source.text or ""
    end = Token(END, "", source.span(len(text), len(text)))
    words: list[Word] = []
    comments: list[Comment] = []
    breaks = line_start = 0
    for token, following in pairwise([*every_token(source), end]):
        start = span_start(token.span) - source.base
        if token.kind == NEWLINE:
            breaks, line_start = breaks + 1, start + 1
            continue
        # A span is cut short at a few thousand characters, so the next token tells where this one ends.
        written = text[start : span_start(following.span) - source.base].rstrip(_BLANKS)
        column = len(text[line_start:start].expandtabs(len(INDENT))) if breaks else 0
        if token.kind == COMMENT:
            comments.append(Comment(written, breaks, column))
        else:
            words.append(Word(token.kind, written, source.base + start, column, comments, breaks))
            comments = []
        breaks = 0
    words.append(Word(END, "", source.base + len(text), 0, comments, breaks))
    return words
