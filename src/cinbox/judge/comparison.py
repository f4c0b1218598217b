"""Compares output as it streams. Line ends, blanks that end a line and empty last lines do not count."""

from __future__ import annotations

import math
import re
from itertools import chain, islice, zip_longest
from typing import IO

_NUMBER = re.compile(rb"([-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)")
_BLOCK_BYTES = 1 << 16
_SHOWN_BYTES, _SHOWN_BEFORE = 48, 16
_END = "the end of the output"


def _lines(block: bytes) -> list[bytes]:
    return list(map(bytes.rstrip, block.splitlines()))


class Comparison:
    """A file for a program to write to. It holds one line at most, and nothing after the first difference."""

    def __init__(self, expected: IO[bytes], tolerance: float | None) -> None:
        blocks = iter(lambda: b"".join(expected.readlines(_BLOCK_BYTES)), b"")
        self._expected = chain.from_iterable(map(_lines, blocks))
        self._tolerance = tolerance
        self._unfinished = bytearray()
        self._lines_seen = 0
        self._is_past_end = False
        self._difference = ""

    def write(self, data: bytes) -> None:
        if self._difference:
            return
        finished, newline, rest = data.rpartition(b"\n")
        if newline:
            self._compare(b"".join([self._unfinished, finished, newline]))
            self._unfinished.clear()
        self._unfinished += rest

    def finish(self) -> str:
        """The first difference, or ""."""
        if not self._difference:
            self._compare(bytes(self._unfinished))
        if not self._difference:
            for number, wanted in enumerate(self._expected, self._lines_seen + 1):
                if wanted:
                    return f"line {number}: got {_END}, expected {_shown(wanted, 0)}"
        return self._difference

    def _compare(self, block: bytes) -> None:
        if self._is_past_end and block.isspace():  # Millions of empty lines must not cost a program its time.
            self._lines_seen += block.count(b"\n")
            return
        got = _lines(block)
        expected = list(islice(self._expected, len(got)))
        self._is_past_end = len(expected) < len(got)
        if got != expected:
            for number, (line, wanted) in enumerate(zip_longest(got, expected), self._lines_seen + 1):
                if line != wanted and (places := self._mismatch(line, wanted or b"")):
                    shown = _END if wanted is None else _shown(wanted, places[1])
                    self._difference = f"line {number}: got {_shown(line, places[0])}, expected {shown}"
                    return
        self._lines_seen += len(got)

    def _mismatch(self, line: bytes, wanted: bytes) -> tuple[int, int] | None:
        """Where in each the lines part."""
        wanted_parts = [wanted] if self._tolerance is None else _NUMBER.split(wanted)
        parts = [line] if self._tolerance is None else _NUMBER.split(line, len(wanted_parts))
        at = wanted_at = 0
        for position, (part, other) in enumerate(zip_longest(parts, wanted_parts, fillvalue=b"")):
            if part != other and not (position % 2 and part and other and self._is_close(float(part), float(other))):
                common = _common_length(part, other)
                return at + common, wanted_at + common
            at, wanted_at = at + len(part), wanted_at + len(other)
        return None

    def _is_close(self, got: float, wanted: float) -> bool:
        allowed = (self._tolerance or 0) * max(1, abs(wanted))
        return math.isfinite(wanted) and abs(got - wanted) <= allowed + (2 * math.ulp(wanted) if allowed else 0)


def _common_length(first: bytes, second: bytes) -> int:
    at = 0
    while at < len(first) and first[at : at + _BLOCK_BYTES] == second[at : at + _BLOCK_BYTES]:
        at += _BLOCK_BYTES
    pairs = zip_longest(first[at : at + _BLOCK_BYTES], second[at : at + _BLOCK_BYTES])
    return next((at + count for count, (a, b) in enumerate(pairs) if a != b), len(first))


def _shown(line: bytes, at: int) -> str:
    """The line, or the part of it around a place. Quotes show blanks that might otherwise be missed."""
    if not line:
        return "an empty line"
    start = max(0, at - _SHOWN_BEFORE) if len(line) > _SHOWN_BYTES and at > 2 * _SHOWN_BEFORE else 0
    while 0 < start < min(len(line), at) and line[start] & 0xC0 == 0x80:  # Inside a character.
        start += 1
    text = line[start : start + 4 * _SHOWN_BYTES].decode(errors="backslashreplace")
    text = ("..." if start > 0 else "") + text[:_SHOWN_BYTES] + ("..." if len(text) > _SHOWN_BYTES else "")
    return f'"{text}"' if text != " ".join(text.split()) else text
