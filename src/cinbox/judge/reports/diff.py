"""A failed test as three listings: its input, and both outputs with their differences marked."""

from __future__ import annotations

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import takewhile, zip_longest

from ..records import Excerpt, Excerpts
from .listing import Line, Listing, Piece, marked
from .text import escape

_WORD = re.compile(r"\w+|.", re.DOTALL)
_BLANK_SIGNS = {" ": "·", "\t": "→"}


def diff_listings(excerpts: Excerpts) -> list[Listing]:
    """Lines before the first difference that counted are not marked: they may differ within a tolerance."""
    expected, actual = _listing("Expected output", excerpts.expected), _listing("Your output", excerpts.actual)
    accepted = _accepted_lines(excerpts)
    wanted, got = excerpts.expected.lines[accepted:], excerpts.actual.lines[accepted:]
    for kind, start, stop, got_start, got_stop in SequenceMatcher(None, wanted, got).get_opcodes():
        is_past_excerpt = (kind == "delete" and stop == len(wanted) and actual.has_more) or (
            kind == "insert" and got_stop == len(got) and expected.has_more
        )
        if kind == "equal" or is_past_excerpt:
            continue
        for left, right in zip_longest(range(start, stop), range(got_start, got_stop)):
            wanted_line, got_line = "" if left is None else wanted[left], "" if right is None else got[right]
            if left is not None:
                _mark(expected, accepted + left, wanted_line, got_line, "missing")
            if right is not None:
                _mark(actual, accepted + right, got_line, wanted_line, "wrong")
    return [_listing("Input", excerpts.input), expected, actual]


def _accepted_lines(excerpts: Excerpts) -> int:
    """How many of the first lines are known to match. Where tokens were compared, lines may not correspond."""
    before = excerpts.actual.lines[: max(excerpts.line - excerpts.actual.first_line, 0)]
    pairs = zip(excerpts.expected.lines, before, strict=False)
    return len(list(takewhile(bool, (len(wanted.split()) == len(got.split()) for wanted, got in pairs))))


def _listing(title: str, excerpt: Excerpt) -> Listing:
    lines = [Line(number, [Piece(text)]) for number, text in enumerate(excerpt.lines, excerpt.first_line)]
    return Listing(title, lines, excerpt.has_more)


def _mark(listing: Listing, index: int, text: str, other: str, style: str) -> None:
    """Marks a line, and within it the words that the other line lacks."""
    if text.strip() and not other:  # All of it differs, so no word stands out.
        listing.lines[index] = listing.lines[index]._replace(style=style)
        return
    words = _WORD.findall(text)
    pieces = [Piece(text)]
    for kind, start, stop, _, _ in SequenceMatcher(None, words, _WORD.findall(other)).get_opcodes():
        if kind != "equal":
            pieces = marked(pieces, range(len("".join(words[:start])), len("".join(words[:stop]))), "changed")
    shown = [each for piece in pieces for each in (_revealed(piece) if piece.style else [piece])]
    listing.lines[index] = listing.lines[index]._replace(pieces=shown, style=style)


def _revealed(piece: Piece) -> Iterator[Piece]:
    """With a sign or an escape for each character that leaves no ink."""
    start = 0
    for position, character in enumerate(piece.text):
        if character == " " or not character.isprintable():
            yield Piece(piece.text[start:position], piece.style)
            yield Piece(_BLANK_SIGNS.get(character) or escape(character), f"{piece.style} blank")
            start = position + 1
    yield Piece(piece.text[start:], piece.style)
