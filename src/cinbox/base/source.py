"""Source files, and spans in them.

The files of one compilation lie end to end in one range of offsets, so a span is a single integer:
its first offset and its length. That keeps tokens, tree nodes and instructions small.
"""

from __future__ import annotations

from .errors import CompileError, InstructionLocation, Location

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from ..abi.tables import SourceFile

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
    """The span from one offset up to another. A very long one is cut short, which only shortens its underline."""
    length = end - start
    return (start << _LENGTH_BITS) | (length if length < _LONGEST else _LONGEST)  # Quicker than `min`, for each token.


def span_start(span: Span) -> int:
    """The offset of its first character."""
    return span >> _LENGTH_BITS


def span_end(span: Span) -> int:
    """The offset after its last character."""
    return (span >> _LENGTH_BITS) + (span & _LONGEST)


def join_spans(first: Span, last: Span) -> Span:
    """The span from the start of one to the end of the other."""
    return make_span(first >> _LENGTH_BITS, (last >> _LENGTH_BITS) + (last & _LONGEST))


def decode(data: bytes, name: str) -> str:
    """A source file as text with LF line ends. Bytes that are not UTF-8 become surrogates, which `encode` undoes."""
    if data.startswith((b"\xff\xfe", b"\xfe\xff")) or 0 in data[:2]:
        raise CompileError("This file is saved as UTF-16", Location(name, 1), "save it as UTF-8")
    text = data.decode("utf-8", "surrogateescape").removeprefix("\ufeff")
    if "\n" in text:
        return text.replace("\r\n", "\n")  # Beside LFs, a lone CR is only a blank.
    return text.replace("\r", "\n")


def encode(text: str) -> bytes:
    """Text as UTF-8, with each surrogate as the byte that it stands for."""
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
        """The span between two offsets in this file's text."""
        return make_span(self.base + start, self.base + end)

    def locate(self, span: Span) -> Location:
        """The line and column of a span in this file."""
        offset = span_start(span) - self.base
        if self.text is None:
            if self.name.lower().endswith(".bin"):
                return InstructionLocation(self.name, line=offset)
            return Location(self.name, line=offset)
        line_start = self.text.rfind("\n", 0, offset) + 1
        line_end = self.text.find("\n", offset)
        if line_end < 0:
            line_end = len(self.text)
        return Location(
            self.name,
            line=self.text.count("\n", 0, offset) + 1,
            column=offset - line_start + 1,
            length=span & _LONGEST,
            text=self.text[line_start:line_end],
        )


def file_number(files: Sequence[Source] | Sequence[SourceFile], span: Span) -> int:
    """The position of the file that holds the span, among files in the order of their offsets. -1 if none does."""
    from bisect import bisect_right  # A run that ends well never needs it.

    return bisect_right(files, span_start(span), key=lambda file: file.base) - 1


class SourceMap:
    """The files of one compilation, in the order of their offsets."""

    def __init__(self) -> None:
        self.sources: list[Source] = []
        self._next_base = 1

    def add(self, name: str, path: str, text: str | None, owner: str = USER) -> Source:
        """Gives a file the next free range of offsets."""
        source = Source(name, path, owner, self._next_base, text)
        length = MAX_SOURCE_BYTES if text is None else len(text)
        # In whole steps, so that bundled files get the same spans in most programs.
        self._next_base += (length // _BASE_STEP + 1) * _BASE_STEP
        self.sources.append(source)
        return source

    def skip_to(self, offset: int) -> None:
        """The next file will start at this offset."""
        self._next_base = offset

    def source_of(self, span: Span) -> Source | None:
        """The file that holds the span, or None for NO_SPAN."""
        number = file_number(self.sources, span)
        return self.sources[number] if number >= 0 else None

    def locate(self, span: Span) -> Location | None:
        """The file, line and column of the span, or None for NO_SPAN."""
        source = self.source_of(span)
        return source.locate(span) if source else None
