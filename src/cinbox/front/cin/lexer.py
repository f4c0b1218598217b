"""CIN source to tokens, one at a time.

There are two steps. `_Scanner` cuts the text into tokens, and `tokens` drops the newlines that end no statement: those
in brackets or in the braces of a value, and those after an operator. A newline after `>` is left to the parser, since
that may close type arguments.

The scanner uses no regular expression, because compiling one takes longer (1.2 ms) than scanning 300 lines. Text that
starts no token is explained by `strays.py`, which a correct program never imports.
"""

from __future__ import annotations

from ...base.source import USER, Source, Span, encode, make_span
from ...ir.types import wrap64
from ..unit import Problem, Unit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

# The kind of an operator or a reserved word is its own text.
NAME = "a name"
NUMBER = "a number"
STRING = "a string"
FORMATTED = "a formatted string"
NEWLINE = "the end of the line"
END = "the end of the file"
COMMENT = "a comment"  # Only `every_token` gives these.
BROKEN = ""  # Its error is reported, so the parser gives up on the statement without a second one.


RESERVED = frozenset(
    "break case continue default do else false for function if return struct switch true unsigned while".split()
)
ASSIGNMENTS = frozenset("= += -= *= /= %= &= |= ^= <<= >>=".split())
_LOOSEST_FIRST = ("||", "&&", "|", "^", "&", "== !=", "< > <= >=", "<< >>", "+ -", "* / %")
PRECEDENCE = {operator: level for level, group in enumerate(_LOOSEST_FIRST, 1) for operator in group.split()}

_STEPS = ("++", "--")
_NESTING = frozenset({*"()[]{};?:", "function"})
_PUNCTUATION = frozenset("()[]{},;?:~")  # Each is a whole token, whatever follows it.
_OPERATORS = frozenset({*ASSIGNMENTS, *PRECEDENCE, *_STEPS, "!", ".", "..", "->"})
_CONTINUES_LINE = frozenset({*ASSIGNMENTS, *PRECEDENCE, "~", "?", ":", ",", ".", "..", "->", NEWLINE}) - {">", ">>"}
_BEFORE_A_VALUE = frozenset({*ASSIGNMENTS, "(", "[", ",", "?", "return"})  # A brace after one opens no block.

_BLANKS = " \t\r\ufeff"
_DIGITS = "0123456789"
_BASES = {"0x": 16, "0b": 2, "0o": 8}
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "0": "\0", "a": "\a", "b": "\b", "f": "\f", "v": "\v"}
_HEX_ESCAPE_DIGITS = {"x": 2, "u": 4, "U": 8}

# For `bytes.translate`: 1 for an ASCII letter, a digit or an underscore, and 0 for any other byte.
_IS_WORD_BYTE = bytes(chr(code).isalnum() or chr(code) == "_" for code in range(128)).ljust(256, b"\0")


class Token:
    """`value` is the number or the bytes that a literal stands for, and otherwise the token's text."""

    __slots__ = ("kind", "span", "value")

    def __init__(self, kind: str, value: Any, span: Span) -> None:
        self.kind = kind
        self.value = value
        self.span = span

    def __str__(self) -> str:
        return self.kind if self.kind in (NUMBER, STRING, FORMATTED, NEWLINE, END) else f"'{self.value}'"


def tokens(
    unit: Unit, source: Source, start: int = 0, stop: int | None = None, one_line_strings: bool = False
) -> Iterator[Token]:
    """The tokens of `source.text[start:stop]`, and then END for ever. Bad tokens are reported to `unit`."""
    text = (source.text or "")[start:stop]
    nesting = _Nesting()
    previous, follows_new = NEWLINE, False
    held: Token | None = None  # A newline after ++ or --, which counts only if another of them follows.
    scanner = _Scanner(unit.report, text, source.base + start, source.owner)
    scanner.one_line_strings = one_line_strings
    for token in scanner.scan():
        kind = token.kind
        if kind is NEWLINE:
            if nesting.brackets or previous in _CONTINUES_LINE:
                continue
            nesting.in_new = False
            if previous in _STEPS:
                held = token
                continue
        elif kind in _NESTING:
            nesting.follow(kind, previous)
        elif kind is NAME and follows_new:
            nesting.in_new = True
        follows_new = token.value == "new"
        if held and kind in _STEPS:
            yield held
        held, previous = None, kind
        yield token
    end = start + len(text.rstrip())
    while True:
        yield Token(END, "", source.span(end, end + 1))


def every_token(source: Source, start: int = 0, stop: int | None = None) -> Iterator[Token]:
    """The tokens of `source.text[start:stop]` with all its comments and newlines, and no END. It reports nothing."""
    text = (source.text or "")[start:stop]
    return _Scanner(lambda problem: None, text, source.base + start, source.owner).scan(with_comments=True)


class _Nesting:
    """Counts the open brackets, inside which a newline ends nothing.

    The braces of a value count as brackets. Those of a block start the count again, so newlines matter in the body of
    an anonymous function even if that is an argument.
    """

    def __init__(self) -> None:
        self.brackets = 0
        self.in_new = False  # Whether the tokens since a `new` may all belong to its type.
        self._open_choices = 0  # How many `?` still lack their `:`.
        self._colon_chooses = False  # Whether the latest `:` was one of those.
        self._after_braces: list[int] = []  # For each open brace, the count to go on with when it closes.
        self._around_function = 0  # The count at the latest `function`.

    def follow(self, kind: str, previous: str) -> None:
        """Takes account of a token of _NESTING."""
        if kind in "([":
            self.brackets += 1
        elif kind in ")]":
            self.brackets = max(self.brackets - 1, 0)
        elif kind == "function":
            self._around_function = self.brackets
        elif kind == "?":
            self._open_choices += 1
        elif kind == ":":
            self._colon_chooses = self._open_choices > 0
            self._open_choices = max(self._open_choices - 1, 0)
        elif kind == "{":
            self._open_brace(previous)
        elif kind == "}":
            self.brackets = self._after_braces.pop() if self._after_braces else 0
        if kind in "){};":
            self.in_new = False

    def _open_brace(self, previous: str) -> None:
        if self._value_follows(previous):
            self._after_braces.append(self.brackets)
            self.brackets += 1
        else:  # Only a function's body may lie in brackets. Any other that is open was left so by mistake.
            self._after_braces.append(min(self.brackets, self._around_function))
            self.brackets = self._around_function = 0

    def _value_follows(self, previous: str) -> bool:
        if previous in (NAME, ">", ">>"):
            return self.in_new
        if previous == ":":
            return self._colon_chooses or self.brackets > 0
        return previous in _BEFORE_A_VALUE or (previous == "{" and self.brackets > 0)


class _Scanner:
    """Positions count from the start of `text`, which lies at the offset `base` of the compilation."""

    def __init__(self, report: Callable[[Problem], None], text: str, base: int, owner: str) -> None:
        self.report = report
        self.text = text + "  "  # The blanks end the last token, so that looking ahead needs no test.
        self.size = len(text)
        self.base = base
        self.one_line_strings = False
        self.allows_hash = owner != USER  # FILE#NAME is an export of the runtime.
        # A byte for each character, so that one `find` reaches the end of a word.
        self.is_word = self.text.encode("ascii", "replace").translate(_IS_WORD_BYTE)

    def scan(self, with_comments: bool = False) -> Iterator[Token]:
        """Every token and newline. The commonest kinds are tested first, and take the fewest calls."""
        text, size, base = self.text, self.size, self.base
        value: Any = None
        end = 0
        while end < size:
            start = end
            first = text[start]
            end = start + 1
            if first in _BLANKS:
                continue
            if first in _PUNCTUATION:
                kind = value = first
            elif first == "\n":
                kind, value = NEWLINE, first
            elif first == "_" or (first.isalnum() and not first.isdecimal()):
                end = self._word_end(start)
                value = text[start:end]
                kind = value if value in RESERVED else NAME
                if text[end] == "#":
                    kind, value, end = self._qualified_name(start, end)
                elif value == "f" and text[end] == '"':
                    kind, value, end = self._formatted(start)
                elif value == "r" and text[end] == '"':
                    kind, value, end = self._string(end, is_raw=True)
            elif first == "/" and (comment_end := self._comment_end(start)):
                end = comment_end
                if with_comments:
                    yield Token(COMMENT, text[start:end], make_span(base + start, base + end))
                continue
            elif first in _DIGITS or (first == "." and text[end] in _DIGITS):
                kind, value, end = self._number(start)
            elif first in _OPERATORS and not text.startswith("/*", start):
                while text[start : end + 1] in _OPERATORS:  # Each begins with a shorter one.
                    end += 1
                kind = value = text[start:end]
            elif first in "\"'" and value == "import":
                kind, value, end = self._import_path(start)
            elif first == '"':
                kind, value, end = self._string(start)
            elif first == "'":
                kind, value, end = self._character(start)
            else:
                kind, value, end = self._stray(start)
            yield Token(kind, value, make_span(base + start, base + end))

    def _word_end(self, start: int) -> int:
        """Where the letters, digits and underscores end, in any script."""
        end = self.is_word.find(0, start)
        while self.text[end].isalnum():
            end = self.is_word.find(0, end + 1)
        return end

    def _digits_end(self, start: int) -> int:
        end = start
        while self.text[end] in _DIGITS or self.text[end] == "_":
            end += 1
        return end

    def _comment_end(self, start: int) -> int | None:
        """None unless a whole comment starts here."""
        if self.text.startswith("//", start):
            newline = self.text.find("\n", start)
            return newline if newline >= 0 else self.size
        if self.text.startswith("/*", start) and (closing := self.text.find("*/", start + 2)) >= 0:
            return closing + 2
        return None

    # Each of these returns the token's kind, its value and its end.

    def _qualified_name(self, start: int, first_hash: int) -> tuple[str, Any, int]:
        end = first_hash
        while self.text[end] == "#":
            end = self._word_end(end + 1)
        if self.allows_hash:
            return NAME, self.text[start:end], end
        from .strays import misplaced_hash

        return self._broken(misplaced_hash(self.text[first_hash:end], self.base + first_hash), end)

    def _number(self, start: int) -> tuple[str, Any, int]:
        """Letters that follow belong to the token, so that `12ab` is one malformed number."""
        text, end = self.text, start
        if text[start : start + 2].lower() not in _BASES:
            end = self._digits_end(start)
            if text[end] == "." and text[end + 1] != ".":  # `1..5` is a range.
                end = self._digits_end(end + 1)
            if text[end] in "eE" and text[end + 1] in "+-":
                end += 2
        end = self._word_end(end)
        try:
            return NUMBER, _number_value(text[start:end], make_span(self.base + start, self.base + end)), end
        except Problem as problem:
            return self._broken(problem, end)

    def _import_path(self, start: int) -> tuple[str, Any, int]:
        """A path takes either quote and has no escapes."""
        closing = self.text.find(self.text[start], start + 1)
        if closing < 0 or self.text.find("\n", start, closing) >= 0:
            return self._stray(start)
        return STRING, encode(self.text[start + 1 : closing]), closing + 1

    def _string(self, start: int, is_raw: bool = False) -> tuple[str, Any, int]:
        """A raw string ends where a plain one would, but keeps its backslashes."""
        closing = self.text.find('"', start + 1)
        while closing >= 0 and self._is_escaped(closing):
            closing = self.text.find('"', closing + 1)
        if closing < 0 or (self.one_line_strings and self.text.find("\n", start, closing) >= 0):
            return self._stray(start)
        end = closing + 1
        if is_raw:
            return STRING, encode(self.text[start + 1 : closing]).partition(b"\0")[0], end
        try:
            value = string_value(self.text[start + 1 : closing], make_span(self.base + start, self.base + end))
        except Problem as problem:
            return self._broken(problem, end)
        return STRING, value, end

    def _formatted(self, start: int) -> tuple[str, Any, int]:
        from .parse_interpolation import scan

        try:
            return FORMATTED, *scan(self.text, start, self.base)
        except Problem as problem:  # The last quote of the line is the likeliest end.
            line_end = self.text.find("\n", start)
            return self._broken(problem, self.text.rindex('"', start, line_end if line_end >= 0 else self.size) + 1)

    def _is_escaped(self, position: int) -> bool:
        backslashes = 0
        while self.text[position - backslashes - 1] == "\\":
            backslashes += 1
        return backslashes % 2 == 1

    def _character(self, start: int) -> tuple[str, Any, int]:
        is_escape = self.text[start + 1] == "\\"
        closing = start + 3 if is_escape else start + 2
        character = self.text[closing - 1]
        is_whole = self.text.startswith("'", closing) and (is_escape or character not in "'\n")
        if not is_whole or "\udc80" <= character <= "\udcff":  # Those stand for bytes that are not UTF-8.
            return self._stray(start)
        return NUMBER, ord(_ESCAPES.get(character, character) if is_escape else character), closing + 1

    def _stray(self, start: int) -> tuple[str, Any, int]:
        """Reports the text, and gives it the kind that lets the parser find further errors but no false ones."""
        from .strays import Stray

        stray = Stray(self.text, start, self.size, self.base)
        self.report(stray.problem)
        if stray.meant == "\n":
            return NEWLINE, NEWLINE, stray.end
        if stray.meant in RESERVED | _OPERATORS | _PUNCTUATION:
            return stray.meant, stray.meant, stray.end
        return BROKEN, BROKEN, stray.end

    def _broken(self, problem: Problem, end: int) -> tuple[str, Any, int]:
        self.report(problem)
        return BROKEN, BROKEN, end


def _number_value(word: str, span: Span) -> int | float:
    """Hexadecimal, binary and octal stay non-negative here: constant expressions are exact."""
    if len(word) < 19 and word.isascii() and word.isdigit():
        return int(word)
    base = _BASES.get(word[:2].lower(), 10)
    digits = word.replace("_", "")
    if base != 10:
        digits = digits[2:]
    # C's suffixes are ignored, except `f`. In hexadecimal that is a digit, unless it follows another suffix.
    marked_float = digits[-1:] in ("f", "F") and (base != 16 or digits[-2:-1] in ("u", "U", "l", "L"))
    if marked_float:
        digits = digits[:-1]
    digits = digits.rstrip("uUlL")
    try:
        if not digits.isascii():
            raise ValueError(digits)
        if base == 10 and (marked_float or not digits.isdigit()):
            return float(digits)
        value = int(digits.lstrip("0")[:80] or digits[:1], base)  # 80 digits are out of range in any base.
    except ValueError:
        raise Problem(span, f"Malformed numeric literal: {word[:40]}") from None
    if value >= 1 << (63 if base == 10 else 64):
        hint = "write the least int as 1 << 63" if value == 1 << 63 else None
        raise Problem(span, f"Numeric literal out of 64-bit range: {word[:40]}", hint)
    return float(wrap64(value)) if marked_float else value


def string_value(body: str, span: Span) -> bytes:
    """The bytes that the text between the quotes stands for, up to the first zero byte."""
    value = bytearray()
    position = 0
    while (backslash := body.find("\\", position)) >= 0:
        value += encode(body[position:backslash])
        letter = body[backslash + 1]
        position = backslash + 2
        if letter in _HEX_ESCAPE_DIGITS:
            following = body[position : position + _HEX_ESCAPE_DIGITS[letter]]
            digits = following.removesuffix(following.lstrip("0123456789abcdefABCDEF"))
            value += _hex_escape(letter, digits, span)
            position += len(digits)
        else:
            value += encode(_ESCAPES.get(letter, letter))
    value += encode(body[position:])
    return bytes(value).partition(b"\0")[0]


def _hex_escape(letter: str, digits: str, span: Span) -> bytes:
    if letter == "x":
        if not digits:
            raise Problem(span, "\\x escape needs at least one hex digit")
        return bytes([int(digits, 16)])
    wanted = _HEX_ESCAPE_DIGITS[letter]
    if len(digits) != wanted:
        raise Problem(span, f"\\{letter} escape needs exactly {wanted} hex digits")
    point = int(digits, 16)
    if point > 0x10FFFF or 0xD800 <= point <= 0xDFFF:
        raise Problem(span, f"\\{letter} escape out of Unicode range: {point:X}")
    return chr(point).encode()
