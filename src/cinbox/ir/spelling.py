"""How CMS spells names, strings and constants: what its printer and its parser must agree on."""

from __future__ import annotations

NAME_CHARACTER = r"""[^\0- "'(),;[\\\]`{|}\x7f\udc80-\udcff]"""  # The last stand for bytes that are not UTF-8.
ESCAPES = dict(zip("ntrabfv\\\"'?", b"\n\t\r\a\b\f\v\\\"'?", strict=True))

# Values that no literal can write.
NULL_STRING = "cms#string#null"
SPECIAL_FLOATS = {f"cms#float64#{text}": float(text) for text in ("inf", "-inf", "nan", "-nan")}

# Intrinsics whose operands are not values.
SWITCH = "cms#switch"
FUNCTION_NUMBER = "cms#function#number"

_ESCAPED = {byte: "\\" + letter for letter, byte in ESCAPES.items() if letter not in "'?"}


def quoted(data: bytes) -> str:
    """Bytes as a string literal. What is not printable UTF-8 is escaped."""
    text = data.decode("utf-8", "surrogateescape")
    return '"' + "".join(_ESCAPED.get(ord(each)) or _plain_or_hexadecimal(each) for each in text) + '"'


def _plain_or_hexadecimal(character: str) -> str:
    if character.isprintable():
        return character
    return "".join(f"\\x{byte:02x}" for byte in character.encode("utf-8", "surrogateescape"))
