"""Recognises the syntax of C, C++, Java and Python in a line that does not parse, and says what CIN writes instead.

The parser knows only which token it cannot take, and that is often far from the habit: in `for (x in xs)` it is `xs`.
So each habit is a pattern over the line's text, in which `‸` stands just before that token. The first that matches
gives the hint, which may quote its groups. This module is imported only after an error.
"""

from __future__ import annotations

import re

from ...base.errors import Location
from .habits import BOOLEAN_OPERATORS, COUNTING, NO_EXCEPTIONS

_REACH = 120  # How many characters on each side of the error the patterns see.
_LITERALS_AND_COMMENT = re.compile(r"""(?:"(?:\\.|[^"\\‸])*"|'(?:\\.|[^'\\‸])*')|//[^‸]*$""")

_FUNCTION = "function(int a, int b) -> bool { return a < b }"
_ONE_RESULT = "a function returns one value: make it a struct, and write return {a, b}"
_MODIFIERS = "public|private|protected|static|abstract|virtual|inline"

# Habits that show anywhere in the line.
_OF_THE_LINE = {
    r"static void main\b": "a program starts at function main() { ... }, outside any class",
    r"^(public|private|protected) class\b": "CIN has no public: write class NAME { ... }, and main outside it",
    r"^(public|private|protected) ?:": "every member is public: delete this line",
    rf"^({_MODIFIERS}) \w": r"CIN has no \1: leave it out",
    r"^final \w+ \w": "write const instead of final",
    r"^template ?<": "type parameters follow the name: function largest<T>(T a, T b) -> T, or struct Box<T>",
    r"^(package|namespace) \w": r"CIN has no \1s: declare everything at the top level",
    r"^interface \w|^class \w+ implements\b": "CIN has no interfaces: a field may hold a function value",
    r"^@\w": "CIN has no annotations or decorators: delete this line",
    r"^import \w|^from [\w.]+ import\b": 'collections and mathematics need no import; a module is import "name.cin"',
    r"^def (\w+)": r"write function \1(...) { ... }, with a type for each parameter and -> before the result's",
    r"^class (\w+)(\(\w*\))?:$": r"write class \1 { ... }, with each field declared in it: int x",
    r"^(\} ?)?(try|catch|except|finally|throw|raise)\b(?! ?[=.\[])": NO_EXCEPTIONS,
    r"^(\} ?)?(elif|elsif|elseif)\b": "write else if (condition) { ... }",
    r"\bfor ?\(?[\w, ]+ in range\b": COUNTING,
    r"\bfor(each)? ?\(?[\w, ]+ (in|of) (?!=)": "write for (var x : xs) { ... }, or for (var key, value : m) over a map",
    r"\bfor ?\((const )?\w+ ?&": "CIN has no references: write for (var x : xs), or change xs[i] through an index",
    r"\bfor ?\([\w]+(, ?\w+)? ?:": "the loop declares its variable: write for (var x : xs)",
    r"\bstd::(cout|endl)\b": 'write println("x = ", x)',
    r"\bstd::": "CIN has no std::, and its containers are list<T>, map<K, V>, set<T> and heap<T>",
}

# Habits that show around the token.
_AT_THE_TOKEN = {
    r"^(if|while|switch) ‸.*:$": r"write \1 (condition) { ... }: a body goes in braces, with no ':'",
    r"^(\} ?)?(else )?(if|while|switch) ‸": r"the condition goes in brackets: \3 (x > 0) { ... }",
    r"^(\} ?)?(if|while|for|else|function)\b.*‸:$": "a body goes in braces, { ... }, with no ':'",
    r"^(else )?if ?\(.*\) ?‸?then\b": "CIN has no then: a body goes in braces",
    r"\blambda\b.*‸|=‸>|‸\[[&=]?\] ?\(|\(\w+‸,[\w, ]*\) ?[-=]>|[(,] ?\(?\w+\)? ?‸-> ": (
        f"an anonymous function is written {_FUNCTION}"
    ),
    r"\b(not|and|or) ‸|‸(and|or)\b": BOOLEAN_OPERATORS,
    r"‸(not )?in\b": "write xs.contains(x) for a list or a string, and m.has(x) for a map or a set",
    r"‸is\b": "compare with == or !=",
    r"[=!]=‸=": "compare with == or !=",
    r"\*‸\*": "a power is pow(x, y)",
    r"[=(].*\bif ‸.* else\b|‸if .* else\b": "a choice between values is written condition ? a : b",
    r"‸\[.* for .* in ": "CIN has no comprehensions: push onto a list in a for loop",
    r"\w\[[^\[\]?]*‸:": "write xs.slice(from, to), or substr(s, start, count) for a string",
    r"\{ ?[A-Za-z_]\w* ?‸:|[{,] ?‸\.\w+ ?=": "fields are filled in order, without names: {1, 2}; a map is {{k, v}}",
    r"[=(] ?\{[^{}?]*‸:": 'the items of a map are pairs in braces: {{"a", 1}, {"b", 2}}',
    r"^[\w\[\]]+‸, ?[\w\[\], ]+=[^=]": "assign one at a time; to swap, write var t = a; a = b; b = t",
    r"\bfunction\b.*-> ?‸\(": _ONE_RESULT,
    r"\bfunction \w+[^(]*\([^()]*‸=": "a parameter has no default value: pass it in every call",
    r"\bfor ?\(.*‸\.\.": COUNTING,
    r"^return .*‸,": _ONE_RESULT,
    r"^(var )?\w+ ?‸: ?[\w<>\[\], ]+=": "the type comes first: int x = 1",
    r"<‸>": "write list<int> xs or map<string, int> m: a collection starts empty, without new",
    r"\bnew \w+\[‸\]": "braces alone give the elements: int[] a = {1, 2, 3}",
    r"^(list|vector)<.*> (\w+)‸\((?!.*\{)": r"declare list<T> \2, and give it a length with \2.resize(n, value)",
    r"\bfunction \w+\(self‸": "a method needs no self: leave it out, and reach the fields by name or through this",
    r"^‸function \w+ ?=": "write var f = function(int x) { ... }, or the whole type: function(int) f",
    r"[=(] ?([A-Z]\w*) ?\{.*‸": r"write new \1{...} for a class, and the braces alone for a struct: \1 x = {...}",
    r'\bf".*\{\w+=‸\}': 'write the name out: f"x={x}"',
    r'\bf".*\{[^{}]*‸![rsa]': "CIN has no conversions after '!': leave it out",
    r"^(else )?(print|println) ‸": "a call needs brackets: println(x)",
    r'\b(print|println)\([\w ,"]*[\w"] ?‸[\w!"]': "text goes in double quotes, with commas between values",
}


def habit_hint(place: Location) -> str | None:
    """What to write, if the syntax error at `place` comes from a habit of another language."""
    column = max(place.column - 1, 0)
    before, after = place.text[max(column - _REACH, 0) : column], place.text[column : column + _REACH]
    marked = _LITERALS_AND_COMMENT.sub(_emptied, f"{before}‸{after}")
    marked = " ".join(marked.split())
    for text, habits in ((marked.replace("‸", ""), _OF_THE_LINE), (marked, _AT_THE_TOKEN)):
        for pattern, hint in habits.items():
            if match := re.search(pattern, text):
                return match.expand(hint)
    return None


def _emptied(match: re.Match[str]) -> str:
    """What a string, a character or a comment holds is no syntax."""
    return "" if match[0].startswith("//") else '""'
