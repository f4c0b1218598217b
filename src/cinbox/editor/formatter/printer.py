"""Prints words that are laid out: their lines, the spaces and semicolons between them, and their comments."""

from __future__ import annotations

from dataclasses import dataclass, field
from itertools import groupby

from ...base.width import display_width
from ...front.cin.lexer import END, NAME, NUMBER
from .layout import BLOCK_ROLES, CLOSERS, OPENERS
from .words import INDENT, Comment, Role, Word

_STEPS = ("++", "--")
_DOTS = (".", "..")
_COMMENT_GAP = 2


@dataclass(slots=True)
class _Line:
    indent: int
    is_label: bool = False  # It starts with `case` or `default`, and may hold several statements.
    pieces: list[str] = field(default_factory=list)
    remark: str = ""  # The `//` comment that follows its code.


def print_words(words: list[Word]) -> str:
    """The text of the words, with LF line ends."""
    printer = _Printer()
    for word in words:
        printer.add(word)
    return "".join(_aligned(printer.lines))


class _Printer:
    def __init__(self) -> None:
        self.lines: list[_Line] = []
        self._previous: Word | None = None

    def add(self, word: Word) -> None:
        """Prints the word's gap, and then the word."""
        previous = self._previous
        if previous:
            self._break_statements(previous, word)
            if _needs_semicolon(previous, word):
                self.lines[-1].pieces.append(";")
        _set_blank_lines(previous, word)
        indent = word.anchor.indent + word.depth if word.anchor else 0
        for position, comment in enumerate(word.comments):
            if comment.breaks:
                self._start_line(comment.breaks, _comment_indent(comment, word, indent))
            self._add_comment(comment, touches=position == 0 and previous is not None and previous.kind in ("(", "["))
        if word.kind == END:
            return
        if word.breaks:
            self._start_line(word.breaks, indent)
        elif word.comments:
            self.lines[-1].pieces.append("" if word.kind in (",", ";", ")", "]") else " ")
        elif previous and _is_spaced(previous, word):
            self.lines[-1].pieces.append(" ")
        line = self.lines[-1]
        line.pieces.append(word.text)
        line.is_label |= word.role is Role.LABEL
        word.indent = line.indent
        self._previous = word

    def _break_statements(self, previous: Word, word: Word) -> None:
        """Gives each statement a line, except in a block of one line or after a label."""
        if word.starts_item and not word.starts_line and not word.is_inline:
            follows_label = self.lines[-1].is_label or previous.role is Role.LABEL_END
            if word.role is Role.LABEL or not follows_label:
                word.breaks = 1

    def _start_line(self, breaks: int, indent: int) -> None:
        if breaks > 1:
            self.lines.append(_Line(0))
        self.lines.append(_Line(indent))

    def _add_comment(self, comment: Comment, touches: bool) -> None:
        line = self.lines[-1]
        if line.pieces and comment.text.startswith("//"):
            line.remark = comment.text
            return
        if line.pieces and not touches:
            line.pieces.append(" ")
        line.pieces.append(_with_stars_aligned(comment.text, line.indent))


def _set_blank_lines(previous: Word | None, word: Word) -> None:
    """None comes just inside a bracket or at either end of the file, and one comes around a long declaration."""
    gap: list[Comment | Word] = [*word.comments, word]
    if previous is None:
        gap[0].breaks = 1
        return
    if word.kind in CLOSERS or word.kind == END:
        word.breaks = min(word.breaks, 1)
        gap.pop()
    line_starts = [part for part in gap if part.breaks]
    if not line_starts:
        return
    if previous.kind in OPENERS or previous.role is Role.LABEL_END:
        line_starts[0].breaks = 1
    elif word.stands_apart and all(part.breaks == 1 for part in line_starts):
        line_starts[0].breaks = 2


def _comment_indent(comment: Comment, word: Word, indent: int) -> int:
    """A comment is indented as the word after it, unless it belongs to the lines that this word ends."""
    if word.kind in CLOSERS:
        return indent + 1 if word.breaks else indent
    ends_a_part = word.role in (Role.LABEL, Role.SEQUEL) and word.breaks > 0
    return indent + 1 if ends_a_part and comment.column > word.column else indent


def _with_stars_aligned(comment: str, indent: int) -> str:
    """A block comment stays as it is, unless each of its later lines starts with a star."""
    first, *later = comment.split("\n")
    later = [line.lstrip(" \t") for line in later]
    if not all(line.startswith("*") for line in later):
        return comment
    return f"\n{INDENT * indent} ".join([first, *later])


def _needs_semicolon(previous: Word, word: Word) -> bool:
    if word.starts_line:  # A newline after `i++` ends nothing, so these would go on with the expression.
        return word.follows_semicolon and previous.kind in _STEPS and word.kind in ("-", "(")
    if word.starts_item:
        return previous.kind not in ("{", ";") and previous.role is not Role.LABEL_END
    return word.follows_semicolon and word.role is Role.SEQUEL


def _is_spaced(left: Word, right: Word) -> bool:
    """Whether a space comes between two words of one line."""
    if right.starts_item:
        return True
    if right.role in BLOCK_ROLES or (left.role in BLOCK_ROLES and left.kind == "{"):
        return True
    if left.kind == ";" and right.kind in (";", ")"):
        return left.anchor is None or left.anchor.kind != "("  # `for (;;)`, but `for (i = 0; ; i++)`.
    if right.kind == ";":
        return left.role is Role.SEQUEL
    if left.kind in OPENERS or right.kind in (*CLOSERS, ",", "[") or right.role in (Role.LABEL_END, Role.ANGLE):
        return False
    if left.role is Role.PREFIX:
        return left.kind == "-" and right.text.startswith("-")
    if left.kind == NUMBER and right.kind in _DOTS:
        return right.kind == "." or left.text.endswith(".")  # The dot would join the number.
    if left.kind in _DOTS or right.kind in _DOTS:
        return False
    if left.role is Role.ANGLE:
        return left.kind != "<" and right.role is not Role.ARGUMENTS and right.kind != "{"
    if right.role is Role.ARGUMENTS:
        return left.kind in (">", ">>")  # These are comparisons after all.
    if right.kind == "{":
        return left.kind not in (NAME, ")")  # Those end the type of a `new`.
    return right.kind not in _STEPS or right.role is Role.PREFIX


def _aligned(lines: list[_Line]) -> list[str]:
    """The text of each line. The remarks of neighbours that are indented alike start in one column."""
    texts = []
    for _, group in groupby(lines, key=lambda line: (line.indent, bool(line.remark))):
        neighbours = list(group)
        codes = [INDENT * line.indent + "".join(line.pieces) for line in neighbours]
        if not neighbours[0].remark:
            texts += [code + "\n" for code in codes]
            continue
        widths = [display_width(code.rpartition("\n")[2]) for code in codes]
        column = max(widths) + _COMMENT_GAP
        for line, code, width in zip(neighbours, codes, widths, strict=True):
            texts.append(f"{code}{' ' * (column - width)}{line.remark}\n")
    return texts
