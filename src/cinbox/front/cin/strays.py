"""Explains text that starts no CIN token: an unclosed string, a line of C's preprocessor, a curly quote."""

from __future__ import annotations

import re

from ...base.source import make_span
from ..characters import ascii_meant, unexpected_character
from ..unit import Hint, Problem
from . import habits

# How much of the text one error covers.
_EXTENT = re.compile(
    r"""  /\*
        | \#[^\n]*
        | `[^`\n]*`
        | '\\.' | '[^'\n]*'
        | [“”‘’][^“”‘’"'\n]*[“”‘’"']            # A string in curly quotes.
        | [^\0-\x7f]+?(?![\udc80-\udcff])       # A character, and the bytes after it that are not UTF-8.
        | .""",
    re.VERBOSE | re.DOTALL,
)
_UNCLOSED = {'"': habits.UNTERMINATED_STRING, "/*": "Unterminated comment"}


class Stray:
    """The bad text at `start` of `text[:stop]`, which lies at the offset `base` of the compilation."""

    def __init__(self, text: str, start: int, stop: int, base: int) -> None:
        match = _EXTENT.match(text, start, stop)
        assert match
        word = match[0]
        self.end = match.end()
        self.problem = _explain(word, base + start)
        if word == "/*":
            self.end = stop
        elif word == '"':  # It takes the rest of its line, but for a brace that opens or closes a block.
            self.end += len(text[self.end : stop].partition("\n")[0].rstrip().removesuffix("{").removesuffix("}"))
        self.meant = "\n" if word.startswith("#") else ascii_meant(word)  # The text that the parser should go on with.
        if text.startswith(('$"', "`"), start) or text.endswith("f'", 0, start + 1):
            self.problem.hint = 'values go into text with f and double quotes: f"x = {x}"'
        if word == '"' and re.search('[\udc80-\udcff]\\\\"', text):  # In GBK and Shift JIS a character may end in 0x5C.
            self.problem.hint = "a character in another encoding ends in a backslash: save the file as UTF-8"


def misplaced_hash(word: str, offset: int) -> Problem:
    """The error for text that starts with `#`."""
    problem = unexpected_character("#", make_span(offset, offset + 1))
    directive = re.split(r"\W", word[1:].lstrip(), maxsplit=1)[0]
    problem.hint = habits.DIRECTIVES.get(f"#{directive}", "a comment starts with //")
    return problem


def _explain(word: str, offset: int) -> Problem:
    span = make_span(offset, offset + len(word))
    if word in _UNCLOSED:
        return Problem(span, _UNCLOSED[word])
    if word.startswith("#"):
        return misplaced_hash(word, offset)
    if not word.startswith("'"):
        problem = unexpected_character(word[0], make_span(offset, offset + 1))
        quote = ascii_meant(word[0])
        if len(word) > 1 and quote in ("'", '"') and problem.hint:
            problem.hint = Hint(problem.hint, old=word, new=quote + word[1:-1] + quote, within=span)
        return problem
    if foreign := re.search("[\udc80-\udcff]", word):
        return unexpected_character(foreign[0], span)
    return Problem(span, "Unterminated char literal", "it holds one character; a string takes double quotes")
