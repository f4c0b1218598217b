"""Python's format specs, `[[fill]align][sign][z][0][width][,][.precision][type]`, read and checked when compiling.

What is left for run time is a call of `guest/runtime/format.cin`, which describes the style word that is packed here.
"""

from __future__ import annotations

from ...base.source import Span, encode
from ..unit import Problem
from .parse_interpolation import COMPUTED

INT_TYPES = frozenset("bcdoxX")
FLOAT_TYPES = frozenset("efg%")

_GRAMMAR = "a spec is [[fill]align][sign][z][0][width][,][.precision][type], such as >8, 05d or ,.2f"
_MOST_DIGITS = 12  # Of a width or a precision. No memory holds more.
_NO_NEGATIVE_ZERO, _GROUPS = 1, 2


class Spec:
    """The parts of a spec, each as written, or empty if it is left out. Raises Problem if the text is no spec."""

    def __init__(self, text: str, span: Span) -> None:
        self.span = span
        self.shown = text.replace(COMPUTED, "{...}")
        self._rest = text
        self.fill = ""
        if len(text) > 1 and text[1] in "<>^=" and text[0] != COMPUTED:
            self.fill, self._rest = text[0], text[1:]
        self.align = self._one_of("<>^=")
        self.sign = self._one_of("+- ")
        self.no_negative_zero = self._one_of("z")
        self.zero = self._one_of("0")
        self.width = self._size()
        self.groups = self._one_of(",")
        has_point = self._one_of(".")
        self.precision = self._size() if has_point else ""
        self.type = self._one_of("bcdefgosxX%")
        if self._rest or (has_point and not self.precision):
            raise Problem(span, f"Invalid format spec '{self.shown}'", _GRAMMAR)

    def _one_of(self, characters: str) -> str:
        if not self._rest or self._rest[0] not in characters:
            return ""
        first, self._rest = self._rest[0], self._rest[1:]
        return first

    def _size(self) -> str:
        if self._one_of(COMPUTED):
            return COMPUTED
        digits = self._rest.removesuffix(self._rest.lstrip("0123456789"))
        if len(digits) > _MOST_DIGITS:
            raise Problem(self.span, "Invalid format spec: its width or precision is too large")
        self._rest = self._rest[len(digits) :]
        return digits

    def objection(self, shown_as: str) -> str | None:
        """Why the spec does not suit a value that is shown as an `int`, a `float`, a `string` or other `text`."""
        if self.type in INT_TYPES and shown_as != "int":
            return f"the type '{self.type}' is for an int" + ("; .0f rounds a float" if shown_as == "float" else "")
        if self.type in FLOAT_TYPES and shown_as != "float":
            return f"the type '{self.type}' is for a number"
        if self.type == "s" and shown_as != "string":
            return "the type 's' is for a string; leave it out"
        if self.precision and shown_as not in ("float", "string"):
            return "a precision is for a float or a string" + ("; add the type f" if shown_as == "int" else "")
        if self.no_negative_zero and shown_as != "float":
            return "'z' is for a float"
        if shown_as not in ("int", "float") and (self.sign or self.groups or self.align == "="):
            return "a sign, ',' and '=' are for a number"
        if self.groups and self.type in INT_TYPES and self.type != "d":
            return "',' is for decimal digits"
        if self.sign and self.type == "c":
            return "a character has no sign"
        return None

    def style(self, is_number: bool) -> int:
        """The style word, with the defaults filled in."""
        align = self.align or ("<" if not is_number else "=" if self.zero else ">")
        sign = self.sign.replace("-", "")
        flags = (_NO_NEGATIVE_ZERO if self.no_negative_zero else 0) | (_GROUPS if self.groups else 0)
        settings = bytes([ord(self.type or "\0"), ord(align), ord(sign or "\0"), flags])
        fill = encode(self.fill or self.zero or " ")
        return int.from_bytes(settings + fill.ljust(4, b"\0"), "little", signed=True)
