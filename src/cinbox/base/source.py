"""Source files, and spans in them.

The files of one compilation lie end to end in one range of offsets, so a span is a single integer:
its first offset and its length. That keeps tokens, tree nodes and instructions small.
"""

from __future__ import annotations

from .errors import CompileError, InstructionLocation, Location

Span = int
NO_SPAN = 0
_LENGTH_BITS = 12
_BASE_STEP = 1 << 15
_LONGEST = (1 << _LENGTH_BITS) - 1

# Whose file it is. Errors point at the user's code, and call stacks leave the runtime out.
USER, LIBRARY, RUNTIME = "user", "library", "runtime"

MAX_SOURCE_BYTES = 64 << 20
MAX_NESTING = 1000


def make_span(start: int, end: int) -> Span:
    return start << _LENGTH_BITS | (end - start if end - start < _LONGEST else _LONGEST)


def span_start(span: Span) -> int:
    return span >> _LENGTH_BITS


def span_end(span: Span) -> int:
    return (span >> _LENGTH_BITS) + (span & _LONGEST)


def join_spans(first: Span, last: Span) -> Span:
    return make_span(first >> _LENGTH_BITS, (last >> _LENGTH_BITS) + (last & _LONGEST))


def decode(data: bytes, name: str) -> str:
    """Bytes that are not UTF-8 survive as surrogates, which `encode` turns back."""
    if data.startswith((b"\xff\xfe", b"\xfe\xff")) or 0 in data[:2]:
        raise CompileError("This file is saved as UTF-16", Location(name, 1), "save it as UTF-8")
    text = data.decode("utf-8", "surrogateescape").removeprefix("\ufeff")
    return text.replace("\r\n" if "\n" in text else "\r", "\n")  # Beside LFs, a lone CR is only a blank.


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


class Source:
    """A file that occupies the offsets from `base`. Without text, each offset stands for one line."""

    def __init__(self, name: str, path: str, owner: str, base: int, text: str | None) -> None:
        self.name = name  # As errors show it.
        self.path = path
        self.owner = owner
        self.base = base
        self.text = text

    def span(self, start: int, end: int) -> Span:
        return make_span(self.base + start, self.base + end)

    def locate(self, span: Span) -> Location:
        offset = span_start(span) - self.base
        if self.text is None:
            return (InstructionLocation if self.name.lower().endswith(".bin") else Location)(self.name, offset)
        start = self.text.rfind("\n", 0, offset) + 1
        end = self.text.find("\n", offset)
        line = self.text[start : end if end >= 0 else None]
        return Location(self.name, self.text.count("\n", 0, offset) + 1, offset - start + 1, span & _LONGEST, line)


class SourceMap:
    def __init__(self) -> None:
        self.sources: list[Source] = []
        self._next_base = 1

    def add(self, name: str, path: str, text: str | None, owner: str = USER) -> Source:
        source = Source(name, path, owner, self._next_base, text)
        # In whole steps, so that bundled files get the same spans in most programs.
        self._next_base += ((MAX_SOURCE_BYTES if text is None else len(text)) // _BASE_STEP + 1) * _BASE_STEP
        self.sources.append(source)
        return source

    def source_of(self, span: Span) -> Source | None:
        return next((source for source in reversed(self.sources) if source.base <= span_start(span)), None)

    def locate(self, span: Span) -> Location | None:
        source = self.source_of(span)
        return source.locate(span) if source else None
