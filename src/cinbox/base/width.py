"""How wide text is in a terminal or an editor."""

import unicodedata


def display_width(text: str) -> int:
    """In columns. A Chinese character or an emoji takes two, and a combining accent none."""
    return sum(0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF") for c in text)
