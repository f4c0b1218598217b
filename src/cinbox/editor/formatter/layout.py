"""Decides where lines break around braces, and what each line is indented from. It needs the words' roles.

Every break that it adds or removes is at the edge of a block or a statement, where a newline changes no meaning.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise, takewhile

from ...front.cin.lexer import ASSIGNMENTS
from .words import Role, Word

OPENERS, CLOSERS = ("(", "[", "{"), (")", "]", "}")
BLOCK_ROLES = (Role.BLOCK, Role.ENUM)
_LONGEST_INLINE_BLOCK = 90  # In characters, without the spaces.


def lay_out(words: list[Word]) -> list[Word]:
    """The words to print, each with its anchor, and with the line breaks that braces call for."""
    words = _without_semicolons(words)
    _raise_braces(words)
    _anchor_lines(words)
    _join_sequels(words)
    return words


def _without_semicolons(words: list[Word]) -> list[Word]:
    """Leaves out those that end a statement. The printer writes the ones that are needed."""
    kept = []
    openers: list[Word] = []
    for word, following in pairwise(words):
        if word.kind in OPENERS:
            openers.append(word)
        elif word.kind in CLOSERS:
            openers.pop()
        elif word.kind == ";":
            is_empty_body = word.anchor is not None
            is_in_for = bool(openers) and openers[-1].kind == "("
            if not (is_empty_body or is_in_for):
                following.take_gap_of(word)
                following.follows_semicolon = True
                continue
        kept.append(word)
    return [*kept, words[-1]]


def _raise_braces(words: list[Word]) -> None:
    """Moves each `{` up to the end of its header. Comments that lay between the two now follow it."""
    for previous, word, following in zip(words, words[1:], words[2:], strict=False):
        if word.kind != "{" or not word.starts_line:
            continue
        has_header = word.role in BLOCK_ROLES and not word.starts_item
        if has_header or previous.kind in ASSIGNMENTS or previous.role is Role.LABEL_END:
            if word.comments:
                following.take_gap_of(word)
            word.breaks = 0


@dataclass
class _Bracket:
    """A bracket that is open."""

    opener: Word
    position: int
    outer_start: Word  # The first word of the statement or list item that it lies in.
    holds_block: bool = False


def _anchor_lines(words: list[Word]) -> None:
    """Anchors the words within statements: a list item at its bracket, and any other at its item or statement."""
    brackets: list[_Bracket] = []
    start = previous = words[0]
    for position, word in enumerate(words[:-1]):
        if word.kind in CLOSERS:
            bracket = brackets.pop()
            _close(bracket, words, position)
            start = bracket.outer_start
            if brackets and (bracket.holds_block or word.role is Role.BLOCK):
                brackets[-1].holds_block = True
        elif word.starts_item or word.anchor:
            start = word
        elif brackets and _starts_list_item(brackets[-1].opener, previous, word):
            word.anchor, word.depth = brackets[-1].opener, 1
            start = word
        else:
            word.anchor, word.depth = start, 1
        if word.kind in OPENERS:
            brackets.append(_Bracket(word, position, start))
        previous = word


def _starts_list_item(opener: Word, previous: Word, word: Word) -> bool:
    return opener.role is not Role.BLOCK and (previous is opener or previous.kind in (",", ";") or word.kind == ",")


def _close(bracket: _Bracket, words: list[Word], position: int) -> None:
    """Lays out a pair of brackets, now that the closing one is known to be at `position`."""
    opener, first, closer = bracket.opener, words[bracket.position + 1], words[position]
    closer.anchor = opener.owner or opener
    if opener.role not in BLOCK_ROLES:
        if opener.kind == "{" and first.starts_line:
            _break_before(closer)
        elif opener.kind == "(" and not bracket.holds_block and _ends_header(words[position + 1]):
            _indent_header(words[bracket.position : position + 1])
        return
    closer.role = opener.role
    if not bracket.holds_block and _fits_one_line(inside := words[bracket.position + 1 : position + 1]):
        for word in inside:
            word.is_inline = True
        return
    _break_before(first)
    _break_before(closer)
    if closer.anchor.starts_declaration:
        closer.anchor.stands_apart = words[position + 1].stands_apart = True


def _ends_header(following: Word) -> bool:
    return following.kind == "->" or (following.role is Role.BLOCK and not following.starts_item)


def _indent_header(words: list[Word]) -> None:
    """Indents the later lines of a condition or of parameters twice, or they would look like the body."""
    opener, *inside = words
    if any(word.kind in CLOSERS and word.starts_line for word in inside):
        return  # That bracket parts them from the body.
    first_line = {opener, *takewhile(lambda word: not word.starts_line, inside)}
    for word in inside:
        if word.anchor in first_line:
            word.depth += 1


def _fits_one_line(words: list[Word]) -> bool:
    """Whether they were written on one line, and are short."""
    texts = [word.text for word in words] + [comment.text for word in words for comment in word.comments]
    is_broken = any(word.starts_line for word in words) or any("\n" in text for text in texts)
    return not is_broken and sum(map(len, texts)) <= _LONGEST_INLINE_BLOCK


def _break_before(word: Word) -> None:
    if not word.starts_line:
        word.breaks = 1


def _join_sequels(words: list[Word]) -> None:
    """Makes `} else`, `} while` and `else if`, unless a comment lies between."""
    for previous, word in pairwise(words):
        follows_block = previous.kind == "}" and previous.role is Role.BLOCK and not previous.is_inline
        is_sequel = word.role is Role.SEQUEL and follows_block and previous.anchor is word.anchor
        is_else_if = word.kind == "if" and previous.role is Role.SEQUEL
        if (is_sequel or is_else_if) and not word.comments:
            word.breaks = 0
