"""Explains a character that starts no token, in any language."""

from __future__ import annotations

from ..base.source import Span
from .unit import Hint, Problem

_LOOKS_LIKE = {
    **dict.fromkeys("“”„«»", '"'),
    **dict.fromkeys("‘’´`", "'"),
    **dict.fromkeys("–—−‐‑", "-"),
    **dict(zip("。、【】×÷≤≥≠", [".", ",", "[", "]", "*", "/", "<=", ">=", "!="], strict=True)),
}


def ascii_meant(character: str) -> str:
    """What a curly quote or a full-width mark stands for; empty if nothing."""
    import unicodedata

    meant = _LOOKS_LIKE.get(character) or unicodedata.normalize("NFKC", character)
    return meant if meant.isascii() and meant.isprintable() else ""


def unexpected_character(character: str, span: Span) -> Problem:
    """The error for such a character, which names it and says what was probably meant."""
    import unicodedata

    if 0xDC80 <= ord(character) <= 0xDCFF:
        byte = ord(character) - 0xDC00
        return Problem(span, f"Unexpected character: byte 0x{byte:02X} is not UTF-8", "save the file as UTF-8")
    if character == "\0":
        return Problem(span, "Unexpected character U+0000", "if the file is saved as UTF-16, save it as UTF-8")
    if character.isascii() and character.isprintable():
        return Problem(span, f"Unexpected character '{character}'")
    described = f"U+{ord(character):04X} {unicodedata.name(character, '')}".strip()
    meant = ascii_meant(character)
    if meant == " ":
        hint = "replace it with an ordinary space ' '"
    else:
        hint = f"replace it with the ASCII '{meant}'" if meant else "delete it"
    if meant not in ("'", '"'):  # A quote has a partner, which must change with it.
        hint = Hint(hint, old=character, new=meant)
    shown = f"'{character}' " if character.isprintable() else ""
    return Problem(span, f"Unexpected character {shown}({described})", hint)
