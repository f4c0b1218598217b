"""Sections, statements, words and literals. A file is indexed by its section headers, and read only when asked."""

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
    """An error in the statement that is being read, at `word` if there is one. Without a message, it is a sequel."""

    def __init__(self, message: str, word: str = "", hint: str | None = None) -> None:
        self.message = message
        self.word = word
        self.hint = hint


def illegal(problem: str, word: str = "", hint: str | None = None) -> Mistake:
    return Mistake(f"Illegal format: {problem}", word, hint)


def shown(word: str) -> str:
    return word if len(word) <= 60 else word[:57] + "..."


def expect(words: Words, form: str) -> None:
    """Checks the count of words against a form such as `load dst source [type]` or `call dst function value...`."""
    parts = form.split()
    required = sum(not part.startswith("[") for part in parts)
    if len(words) < required or (len(words) > len(parts) and "..." not in form):
        raise illegal(f"expected {form}", words[len(parts)] if len(words) > len(parts) else "")


def split(line: str) -> Words:
    if '"' not in line:
        return line.partition(";")[0].replace(",", " ").split()
    return [word for word in _WORD.findall(line) if word[0] != ";"]


def name_of(word: str) -> str:
    if not _NAME.fullmatch(word):
        raise illegal(f"{shown(word)} is not a name", word)
    return word[1:] if word[0] in "#%" else word


def is_number(word: str) -> bool:
    return "0" <= word[0] <= "9" or (word[0] in "+-" and "0" <= word[1:2] <= "9")


def number(word: str) -> int | float:
    digits = word[word[0] in "+-" :]
    radix, allowed = _RADIXES["d"]
    if digits[:1] == "0" and digits[1:2] in _RADIXES:
        (radix, allowed), digits = _RADIXES[digits[1]], digits[2:]
    if (digits.isascii() and digits.isdigit() and radix >= 10) or re.fullmatch(
        f"[{allowed}]+(_+[{allowed}]+)*", digits
    ):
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
    value = number(word) if is_number(word) else None
    if not isinstance(value, int) or value < least:
        raise illegal(f"expected a whole number from {least}, not {shown(word)}", word)
    if value > most:
        raise Mistake(f"Number too large: {shown(word)} is more than {most}", word)
    return value


def string(word: str) -> bytes:
    if word[0] != '"':
        raise illegal(f"expected a string, not {shown(word)}", word)
    inside = word[1:-1]
    if len(word) < 2 or word[-1] != '"' or (len(inside) - len(inside.rstrip("\\"))) % 2:
        raise illegal("the string does not end on its line", word)
    return encode(re.sub(_ESCAPE, _unescape, inside) if "\\" in inside else inside)


def _unescape(escape: re.Match[str]) -> str:
    byte = int(escape[1], 16) if escape[1] else int(escape[2], 8) if escape[2] else ESCAPES.get(escape[3], 256)
    if byte > 255:
        raise Mistake(f"Unrecognized escape: {escape[0]}", escape[0], "a backslash itself is written \\\\")
    return bytes([byte]).decode("ascii", "surrogateescape")


def string_text(word: str) -> str:
    return string(word).decode("utf-8", "replace")


def byte_list(word: str) -> bytes:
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
    def __init__(self, unit: Unit, source: Source) -> None:
        self.unit = unit
        self.source = source
        self.line = ""  # The statement that is being read.
        self.offset = 0
        self.failed = False
        if "\r" in self.text and "\n" not in self.text:
            raise Problem(source.span(0, 1), "Illegal format: the lines end in a lone CR", "save it with LF or CRLF")

    @property
    def text(self) -> str:
        return self.source.text or ""

    def sections(self) -> Iterator[Section]:
        """What comes before the first header is a section without words."""
        text = self.text
        starts = [0] if _HEADER.match("\n" + text[:1]) else []
        starts += [match.end() - 1 for match in _HEADER.finditer(text)]
        yield Section([], 0, 0, starts[0] if starts else len(text))
        for header, end in zip(starts, [*starts[1:], len(text)], strict=False):
            start = text.find("\n", header, end) + 1 or end
            yield Section(split(text[header:start].rstrip("\n")), header, start, end)

    def chunks(self, start: int, end: int) -> Iterator[str]:
        while start < end:
            stop = self.text.find("\n", min(start + _CHUNK, end - 1), end)
            stop = end if stop < 0 else stop
            yield self.text[start:stop]
            start = stop + 1

    def statements(self, start: int, end: int) -> Iterator[Words]:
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
        """Reads on after a statement with a mistake."""
        for words in self.statements(start, end):
            try:
                read(words)
            except Mistake as mistake:
                self.report(mistake)

    def header(self, section: Section, read: Callable[[Words], object]) -> None:
        self.each(section.header, section.start, read)

    def span(self, word: str = "") -> Span:
        """Of a word of the statement, or of all of it."""
        start, end = self.extent(word)
        return self.source.span(self.offset + start, self.offset + end)

    def extent(self, word: str) -> tuple[int, int]:
        line = self.line
        if word and word in line:
            whole = (each.start() for each in _WORD.finditer(line) if each[0] == word)
            start = next(whole, line.find(word))
            return start, start + len(word)
        code = line if '"' in line else line.partition(";")[0]
        return len(line) - len(line.lstrip()), len(code.rstrip())

    def report(self, mistake: Mistake, span: Span = NO_SPAN) -> None:
        self.failed = True
        problem = Problem(span or self.span(mistake.word), mistake.message, mistake.hint)
        stray = (each for each in mistake.word if not (each.isalnum() or " " <= each <= "~"))
        if mistake.word[:1] != '"' and (character := next(stray, None)):
            cause = unexpected_character(character, problem.span)
            problem.hint = f"{cause.message}: {cause.hint}"
        self.unit.report(problem)
