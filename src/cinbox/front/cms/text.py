"""The text of a CMS file: sections, statements, words and literals.

Only the section headers are found in advance. A stage asks for the statements in a range of offsets, and gets them a
line at a time as lists of words. `Text` remembers the current line, so an error needs to name only the word at fault.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator

from ...base.source import NO_SPAN, Source, Span, encode
from ...ir.spelling import ESCAPES, NAME_CHARACTER
from ..characters import unexpected_character
from ..unit import Problem, Unit

Words = list[str]
Literal = int | float | bytes

_CHUNK = 1 << 14  # Of characters that are split into lines at once.
_LONGEST_DECIMAL = 4000
_HEADER = re.compile(r"\n[^\s;#,]")
_WORD = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"?|;.*|[^\s,;"]+')
_NAME = re.compile(rf"(?![+-]?[0-9]|[#%]){NAME_CHARACTER}+|(?:##|%%){NAME_CHARACTER}*")
_RADIXES = {"x": (16, "0-9a-fA-F"), "o": (8, "0-7"), "b": (2, "01"), "d": (10, "0-9")}
_DIGITS = r"[0-9]+(?:_+[0-9]+)*"
_FLOAT = rf"[+-]?{_DIGITS}(?:\.{_DIGITS})?(?:[eE][+-]?[0-9]+)?"
_ESCAPE = r"\\(?:x([0-9a-fA-F]{2})|([0-7]{1,3})|(.?))"


class Mistake(Exception):
    """An error in the current statement, at `word` if there is one.

    One without a message follows from an error that has been reported, and is not shown.
    """

    def __init__(self, message: str, word: str = "", hint: str | None = None) -> None:
        self.message = message
        self.word = word
        self.hint = hint


def illegal(problem: str, word: str = "", hint: str | None = None) -> Mistake:
    """The error for a malformed statement."""
    return Mistake(f"Illegal format: {problem}", word, hint)


def shown(word: str) -> str:
    """A word, cut to a length that suits an error message."""
    return word if len(word) <= 60 else word[:57] + "..."


def expect(words: Words, form: str) -> None:
    """Checks the count of words against a form such as `load dst source [type]` or `call dst function value...`."""
    parts = form.split()
    required = sum(not part.startswith("[") for part in parts)
    if len(words) < required or (len(words) > len(parts) and "..." not in form):
        raise illegal(f"expected {form}", words[len(parts)] if len(words) > len(parts) else "")


def split(line: str) -> Words:
    """The words of a line, without its comment. A string is one word, with its quotes."""
    if '"' not in line:
        return line.partition(";")[0].replace(",", " ").split()
    return [word for word in _WORD.findall(line) if word[0] != ";"]


def name_of(word: str) -> str:
    """The name that a word spells. A leading `#` or `%` is written twice."""
    if not _NAME.fullmatch(word):
        raise illegal(f"{shown(word)} is not a name", word)
    return word[1:] if word[0] in "#%" else word


def is_number(word: str) -> bool:
    """Whether a word starts like a number. `number` checks the rest."""
    return "0" <= word[0] <= "9" or (word[0] in "+-" and "0" <= word[1:2] <= "9")


def number(word: str) -> int | float:
    """The value of an integer or float literal. An integer may have any size."""
    digits = word[1:] if word[0] in "+-" else word
    prefix = "d"
    if digits[:1] == "0" and digits[1:2] in _RADIXES:
        prefix, digits = digits[1], digits[2:]
    radix, allowed = _RADIXES[prefix]
    is_plain = radix >= 10 and digits.isascii() and digits.isdigit()  # Most are, and need no pattern compiled.
    if is_plain or re.fullmatch(f"[{allowed}]+(_+[{allowed}]+)*", digits):
        if radix == 10 and len(digits) > _LONGEST_DECIMAL:
            raise Mistake(f"Number too large: {shown(word)}", word, "write a number this long in hexadecimal")
        magnitude = int(digits.replace("_", ""), radix)
        return -magnitude if word[0] == "-" else magnitude
    if not re.fullmatch(_FLOAT, word):
        raise illegal(f"{shown(word)} is not a number", word)
    if math.isinf(value := float(word.replace("_", ""))):
        raise Mistake(f"Number too large: {shown(word)} does not fit cms#float64", word)
    return value


def count(word: str, least: int = 0, most: int = 1 << 40) -> int:
    """The value of an integer literal that must lie between `least` and `most`."""
    value = number(word) if is_number(word) else None
    if not isinstance(value, int) or value < least:
        raise illegal(f"expected a whole number from {least}, not {shown(word)}", word)
    if value > most:
        raise Mistake(f"Number too large: {shown(word)} is more than {most}", word)
    return value


def string(word: str) -> bytes:
    """The bytes of a string literal."""
    if word[0] != '"':
        raise illegal(f"expected a string, not {shown(word)}", word)
    inside = word[1:-1]
    if len(word) < 2 or word[-1] != '"' or (len(inside) - len(inside.rstrip("\\"))) % 2:
        raise illegal("the string does not end on its line", word)
    return encode(re.sub(_ESCAPE, _unescape, inside) if "\\" in inside else inside)


def _unescape(escape: re.Match[str]) -> str:
    hexadecimal, octal, letter = escape.groups()
    byte: int | None
    if hexadecimal:
        byte = int(hexadecimal, 16)
    elif octal:
        byte = int(octal, 8)
    else:
        byte = ESCAPES.get(letter)
    if byte is None or byte > 255:
        raise Mistake(f"Unrecognized escape: {escape[0]}", escape[0], "a backslash itself is written \\\\")
    return bytes([byte]).decode("ascii", "surrogateescape")


def string_text(word: str) -> str:
    """A string literal as a name for people to read."""
    return string(word).decode("utf-8", "replace")


def byte_list(word: str) -> bytes:
    """The bytes of a literal such as `0:12:ff`."""
    if not re.fullmatch(r"0(:[0-9a-fA-F]{2})++", word):
        raise illegal(f"{shown(word)} is not a list of bytes such as 0:12:ff", word)
    return bytes.fromhex(word[2:].replace(":", ""))


class Section:
    """A header and the text up to the next. The members start at `start`."""

    __slots__ = ("end", "header", "start", "words")

    def __init__(self, words: Words, header: int, start: int, end: int) -> None:
        self.words = words
        self.header = header
        self.start = start
        self.end = end


class Text:
    """A file's text, and the statement in it that is being read."""

    def __init__(self, unit: Unit, source: Source) -> None:
        self.unit = unit
        self.source = source
        self.line = ""  # The statement that is being read.
        self.offset = 0  # Of that line in the text.
        self.failed = False
        if "\r" in self.text and "\n" not in self.text:
            raise Problem(source.span(0, 1), "Illegal format: the lines end in a lone CR", "save it with LF or CRLF")

    @property
    def text(self) -> str:
        return self.source.text or ""

    def sections(self) -> Iterator[Section]:
        """All sections in order. What comes before the first header is a section without words."""
        text = self.text
        starts = [0] if _HEADER.match("\n" + text[:1]) else []
        starts += [match.end() - 1 for match in _HEADER.finditer(text)]
        yield Section([], 0, 0, starts[0] if starts else len(text))
        for header, end in zip(starts, [*starts[1:], len(text)], strict=False):
            start = text.find("\n", header, end) + 1 or end
            yield Section(split(text[header:start].rstrip("\n")), header, start, end)

    def chunks(self, start: int, end: int) -> Iterator[str]:
        """A range of the text in pieces of whole lines, so that a long file is never split all at once."""
        while start < end:
            stop = self.text.find("\n", min(start + _CHUNK, end - 1), end)
            stop = end if stop < 0 else stop
            yield self.text[start:stop]
            start = stop + 1

    def statements(self, start: int, end: int) -> Iterator[Words]:
        """The words of each line in a range that has any. Each becomes the current statement in turn."""
        for chunk in self.chunks(start, end):
            lines = chunk.split("\n")
            is_plain = '"' not in chunk and ";" not in chunk
            all_words = map(str.split, chunk.replace(",", " ").split("\n")) if is_plain else map(split, lines)
            for line, words in zip(lines, all_words, strict=True):
                if words:
                    self.line, self.offset = line, start
                    yield words
                start += len(line) + 1

    def each(self, start: int, end: int, read: Callable[[Words], object]) -> None:
        """Calls `read` for each statement in a range. A `Mistake` is reported, and reading goes on."""
        for words in self.statements(start, end):
            try:
                read(words)
            except Mistake as mistake:
                self.report(mistake)

    def go_back_to(self, offset: int) -> None:
        """Makes the line that starts at `offset` the current statement again, so that an error can point into it."""
        end = self.text.find("\n", offset)
        self.line, self.offset = self.text[offset : end if end >= 0 else None], offset

    def header(self, section: Section, read: Callable[[Words], object]) -> None:
        """Calls `read` for the header of a section, as `each` does."""
        self.each(section.header, section.start, read)

    def span(self, word: str = "") -> Span:
        """The span of a word of the current statement, or of all of it."""
        start, end = self._extent(word)
        return self.source.span(self.offset + start, self.offset + end)

    def _extent(self, word: str) -> tuple[int, int]:
        line = self.line
        if word and word in line:
            whole = (each.start() for each in _WORD.finditer(line) if each[0] == word)
            start = next(whole, line.find(word))
            return start, start + len(word)
        code = line if '"' in line else line.partition(";")[0]
        return len(line) - len(line.lstrip()), len(code.rstrip())

    def report(self, mistake: Mistake, span: Span = NO_SPAN) -> None:
        """Reports a mistake in the current statement, or at `span`."""
        self.failed = True
        problem = Problem(span or self.span(mistake.word), mistake.message, mistake.hint)
        stray = (each for each in mistake.word if not (each.isalnum() or " " <= each <= "~"))
        if mistake.word[:1] != '"' and (character := next(stray, None)):
            cause = unexpected_character(character, problem.span)
            problem.hint = f"{cause.message}: {cause.hint}"
        self.unit.report(problem)
