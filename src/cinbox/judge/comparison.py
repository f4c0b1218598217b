"""Compares an output with the answer, after the run and in constant memory, however long a line or a word is.

Each file is read as a *canonical* stream, from which whatever does not count is gone. Mostly the two streams are equal,
which is quick to see. If they are not, and numbers may be spelled differently, they are compared again token by token.
Only a difference is traced back to its line.
"""

from __future__ import annotations

import math
import os
import re
import tempfile
from collections.abc import Iterable, Iterator
from fractions import Fraction
from functools import partial
from itertools import chain, zip_longest
from typing import NamedTuple

from .excerpts import BLOCK_BYTES, Place, blocks, shown_line, shown_word
from .records import Comparison

_LONGEST_TOKEN = 2000  # A longer one is compared in pieces.
_DIGITS = rb"[0-9]{1,%d}" % _LONGEST_TOKEN
_NUMBER = re.compile(rb"[-+]?(?:%b(?:\.(?:%b)?)?|\.%b)(?:[eE][-+]?%b)?" % ((_DIGITS,) * 4))
_INTEGER = re.compile(rb"[-+]?[0-9]+")
_SPECIAL = re.compile(rb"[-+]?(?i:inf(?:inity)?|nan)(?![A-Za-z])")
_CIN_SPECIALS = (b"+Inf", b"-Inf", b"NaN")
_WORD_START = re.compile(rb"(?<=\s)\S")

# Either pattern covers all of a text. In a line a number may touch other text, as in x=1.5.
_LINE_TOKEN = re.compile(rb"%b|%b|[A-Za-z]{1,%d}|(?s:.)" % (_NUMBER.pattern, _SPECIAL.pattern, _LONGEST_TOKEN))
_WORD_TOKEN = re.compile(rb"\S{1,%d}|\s" % _LONGEST_TOKEN)
_UNSURE_TOKENS = 4  # The next block may join this many to one: 1, e, - and so on.

_END = "the end of the output"


class Difference(NamedTuple):
    """Where two files first part. A place is None if that file has ended."""

    message: str
    actual: Place | None
    expected: Place | None


def compare(actual: str, expected: str, rule: Comparison) -> Difference | None:
    """The first difference between the files at these paths, if there is one."""
    offset = _first_difference(_canonical(actual, rule), _canonical(expected, rule))
    if offset is None:
        return None
    offsets: tuple[int, int] | None = offset, offset
    if _has_tolerance(rule) or _is_special_at(_canonical(actual, rule), offset):
        offsets = _first_mismatch(_tokens(actual, rule), _tokens(expected, rule), rule)
    if offsets is None:
        return None
    got, wanted = _place(actual, offsets[0], rule), _place(expected, offsets[1], rule)
    if rule.unit == "lines" and not (got and wanted):  # The other file goes on, perhaps after empty lines.
        got = got and _place(actual, _skip_line_ends(_canonical(actual, rule), offsets[0]), rule)
        wanted = wanted and _place(expected, _skip_line_ends(_canonical(expected, rule), offsets[1]), rule)
    show = shown_word if rule.unit == "tokens" else shown_line
    got_text = show(actual, got) if got else _END
    wanted_text = show(expected, wanted) if wanted else _END
    if got_text == wanted_text:
        wanted_text = "other white space after it"
    line = (got or wanted or Place(1, 0)).line
    return Difference(f"line {line}: got {got_text}, expected {wanted_text}", got, wanted)


def _has_tolerance(rule: Comparison) -> bool:
    return rule.absolute is not None or rule.relative is not None


def _canonical(path: str, rule: Comparison) -> Iterator[bytes]:
    """A file in blocks, none of them empty."""
    stream: Iterable[bytes] = blocks(path)
    if rule.unit == "lines":
        stream = _trimmed_lines(stream)
    elif rule.unit == "tokens":
        stream = _words(stream)
    return filter(None, map(bytes.lower, stream) if rule.ignores_case else stream)


def _trimmed_lines(stream: Iterable[bytes]) -> Iterator[bytes]:
    """Each line with one line end and no blanks before that, and no empty lines last.

    White space is held back until text follows it. It has no bound, so line ends are counted, and blanks spooled.
    """
    line_ends, has_text = 0, False
    with tempfile.SpooledTemporaryFile(BLOCK_BYTES) as blanks:
        for block in stream:
            text = block.rstrip()
            if text:
                lines = [line.rstrip() for line in text.split(b"\n")]
                yield from (b"\n" * min(BLOCK_BYTES, line_ends - done) for done in range(0, line_ends, BLOCK_BYTES))
                blanks.seek(0)
                if lines[0]:
                    yield from iter(partial(blanks.read, BLOCK_BYTES), b"")
                yield b"\n".join(lines)
                line_ends, has_text = 0, True
            space = block[len(text) :]
            if text or b"\n" in space:
                blanks.seek(0)
                blanks.truncate()
            line_ends += space.count(b"\n")
            blanks.write(space.rpartition(b"\n")[2])
    if has_text:
        yield b"\n"


def _words(stream: Iterable[bytes]) -> Iterator[bytes]:
    """Each word on a line of its own."""
    is_in_word = False
    for block in stream:
        if is_in_word and block[:1].isspace():
            yield b"\n"
        words = block.split()
        is_in_word = not block[-1:].isspace()
        yield b"\n".join(words if is_in_word else [*words, b""])
    if is_in_word:
        yield b"\n"


def _first_difference(first: Iterator[bytes], second: Iterator[bytes]) -> int | None:
    """The offset at which two streams part."""
    offset, left, right = 0, b"", b""
    while True:
        left, right = left or next(first, b""), right or next(second, b"")
        if not left or not right:
            return offset if left or right else None
        length = min(len(left), len(right))
        if left[:length] != right[:length]:
            return offset + len(os.path.commonprefix([left, right]))
        offset, left, right = offset + length, left[length:], right[length:]


def _is_special_at(stream: Iterator[bytes], offset: int) -> bool:
    """Whether CIN's spelling of an infinity or a NaN is near an offset."""
    reach, near = max(map(len, _CIN_SPECIALS)), b""
    for block in stream:
        near += block[max(0, offset - reach) : offset + reach]
        offset -= len(block)
        if offset <= -reach:
            break
    return any(special in near for special in _CIN_SPECIALS)


def _tokens(path: str, rule: Comparison) -> Iterator[bytes]:
    pattern = _LINE_TOKEN if rule.unit == "lines" else _WORD_TOKEN

    def batches() -> Iterator[list[bytes]]:
        unsure: list[bytes] = []
        for block in _canonical(path, rule):
            found = pattern.findall(b"".join([*unsure, block]))
            unsure = found[-_UNSURE_TOKENS:]
            yield found[:-_UNSURE_TOKENS]
        yield unsure

    return chain.from_iterable(batches())


def _first_mismatch(actual: Iterator[bytes], expected: Iterator[bytes], rule: Comparison) -> tuple[int, int] | None:
    """The offset in each stream at which their tokens part."""
    offset = wanted_offset = 0
    for got, wanted in zip_longest(actual, expected, fillvalue=b""):
        if got != wanted and not _is_same_number(got, wanted, rule):
            common = len(os.path.commonprefix([got, wanted]))
            return offset + common, wanted_offset + common
        offset += len(got)
        wanted_offset += len(wanted)
    return None


def _is_same_number(got: bytes, wanted: bytes, rule: Comparison) -> bool:
    if not (_NUMBER.fullmatch(got) and _NUMBER.fullmatch(wanted)):
        may_differ = _has_tolerance(rule) or got in _CIN_SPECIALS
        are_special = _SPECIAL.fullmatch(got) and _SPECIAL.fullmatch(wanted)
        return bool(may_differ and are_special) and repr(float(got)) == repr(float(wanted))
    if not _has_tolerance(rule):
        return False
    absolute, relative = rule.absolute or 0.0, rule.relative or 0.0
    if _INTEGER.fullmatch(wanted) and _INTEGER.fullmatch(got):  # A float holds only 53 bits.
        error, size = abs(int(got) - int(wanted)), abs(int(wanted))
        return error <= absolute or error <= Fraction(repr(relative)) * size
    value = float(wanted)
    allowed = max(absolute, relative * abs(value))
    rounding = 2 * math.ulp(value) if allowed else 0  # An error of exactly the tolerance must pass.
    return math.isfinite(value) and abs(float(got) - value) <= allowed + rounding


def _place(path: str, offset: int, rule: Comparison) -> Place | None:
    """Where an offset of the canonical stream is in the file, or None if only the end is there."""
    place = _place_in(_canonical(path, rule), offset)
    if place and rule.unit == "tokens":
        word = _place_in(blocks(path), _word_offset(path, place.line))
        return word and Place(word.line, word.column + place.column)
    return place


def _place_in(stream: Iterable[bytes], offset: int) -> Place | None:
    line, column = 1, 0
    for block in stream:
        before = block[:offset]
        line += before.count(b"\n")
        column = len(before.rpartition(b"\n")[2]) + (0 if b"\n" in before else column)
        if offset < len(block):
            return Place(line, column)
        offset -= len(block)
    return None


def _skip_line_ends(stream: Iterable[bytes], offset: int) -> int:
    """The first offset from this one on that holds no line end."""
    end = 0
    for block in stream:
        start, end = end, end + len(block)
        if rest := block[max(0, offset - start) :].lstrip(b"\n"):
            return end - len(rest)
    return end


def _word_offset(path: str, number: int) -> int:
    """The offset of the word with this number, counting from 1."""
    offset, previous = 0, b" "
    for block in blocks(path):
        starts = [match.start() - 1 for match in _WORD_START.finditer(previous + block)]
        if number <= len(starts):
            return offset + starts[number - 1]
        offset, previous, number = offset + len(block), block[-1:], number - len(starts)
    return offset
