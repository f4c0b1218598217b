"""Pygments lexers for CIN, Chill, CMS and UCPU assembly. Pygments finds them by the `pygments.lexers` entry point.

A pattern finds each word, and the front end's own tables then say whether it is a keyword or a builtin. Pygments loads
every plugin whenever it looks a file up, so the tables are imported only when a text is scanned.

Text that does not compile is scanned too, in time that follows its length.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import cache

from pygments.lexer import RegexLexer, bygroups, default, include, words
from pygments.token import Comment, Error, Keyword, Name, Number, Operator, Punctuation, String, Whitespace, _TokenType

Vocabulary = dict[str, _TokenType]

_QUOTED = r'"(?:[^"\\\n]|\\.)*+"'
_UNCLOSED = r'"[^\n]*'
_CIN_NAME = r"[^\W\d]\w*+"
_CHILL_ATOM = r'[^\s()\[\]{}";]++'
_CMS_WORD = r'[^\s,;"]++'
_ASSEMBLY_NAME = r"[a-z_.$][\w.$]*+"


def _look_up(vocabulary: Callable[[], Vocabulary]) -> Callable[..., Iterator[tuple[int, _TokenType, str]]]:
    """An action that gives a word its type in the vocabulary. Any other word is a name."""

    def action(lexer: RegexLexer, match: re.Match[str]) -> Iterator[tuple[int, _TokenType, str]]:
        yield match.start(), vocabulary().get(match.group(), Name), match.group()

    return action


@cache
def _cin_words() -> Vocabulary:
    from ..front.cin.lexer import RESERVED
    from ..front.cin.parse_expressions import TYPE_WORDS

    return {
        **dict.fromkeys((*RESERVED, "assert", "const", "extern", "import", "new", "this"), Keyword),
        **dict.fromkeys((*TYPE_WORDS, "var"), Keyword.Type),
        **dict.fromkeys(("true", "false", "null"), Keyword.Constant),
    }


@cache
def _cin_callees() -> Vocabulary:
    from ..front.cin.builtins import names

    return {**dict.fromkeys(names(), Name.Builtin), **_cin_words()}


@cache
def _cin_generics() -> Vocabulary:
    from ..front.cin.types import COLLECTION_NOUNS

    return {**dict.fromkeys(COLLECTION_NOUNS, Keyword.Type), **_cin_words()}


class CinLexer(RegexLexer):
    """CIN. A builtin counts only where it is called, and a collection only before `<`: elsewhere they are names."""

    name = "CIN"
    aliases = ["cin"]
    filenames = ["*.cin"]
    tokens = {
        "root": [
            (r"\s+", Whitespace),
            (r"[()\[\]{},;]", Punctuation),
            (r"//[^\n]*", Comment.Single),
            (r"/\*[\s\S]*?(?:\*/|\Z)", Comment.Multiline),
            (rf"(function)(\s++)({_CIN_NAME})", bygroups(Keyword.Declaration, Whitespace, Name.Function)),
            (rf"(struct|class|enum)(\s++)({_CIN_NAME})", bygroups(Keyword.Declaration, Whitespace, Name.Class)),
            (r"""(import)([ \t]*+)("[^"\n]*+"|'[^'\n]*+')""", bygroups(Keyword, Whitespace, String)),
            (r'f"', String, "formatted"),
            (r'r(?=")', String.Affix),  # A raw string ends where a plain one would.
            (rf"{_CIN_NAME}(?=\s*+\()", _look_up(_cin_callees)),
            (rf"{_CIN_NAME}(?=\s*+<)", _look_up(_cin_generics)),
            (_CIN_NAME, _look_up(_cin_words)),
            (r"0[xXbBoO]\w*|(?:\d[\d_]*(?:\.(?!\.)[\d_]*)?|\.\d[\d_]*)(?:[eE][+-])?\w*", Number),
            (rf"(\.)(\s*+)({_CIN_NAME})(?=\s*+\()", bygroups(Operator, Whitespace, Name.Attribute)),
            (r"->|\+\+|--|&&|\|\||\.\.|(?:<<|>>)=|[-+*/%&|^<>=!]=?|[~?:.]", Operator),
            (_QUOTED, String),
            # A string may span lines, but a lost quote must not turn the rest of the file inside out.
            (r'"(?:[^"\\]|\\[\s\S])*+"(?=[ \t]*+(?:[),;+}]|//|$))', String),
            (_UNCLOSED, String),
            (r"'(?:[^'\\\n]|\\.)'", String.Char),
            (r"\\.?", Error),
        ],
        "formatted": [
            (r'"', String, "#pop"),
            (r'(?:[^"{\\\n]|\\.|\{\{)++', String),
            (rf'\{{(?:[^{{}}"\n]|{_QUOTED}|\{{[^{{}}"\n]*+\}})*+\}}?', String.Interpol),
            default("#pop"),
        ],
    }


@cache
def _chill_words() -> Vocabulary:
    from ..front.chill.declarations import RESERVED

    return {
        **dict.fromkeys(RESERVED, Keyword),
        **dict.fromkeys(("nil", "T", "true", "F", "false"), Keyword.Constant),
    }


@cache
def _chill_callees() -> Vocabulary:
    from ..front.chill.builtins import BUILTINS

    return {**dict.fromkeys(BUILTINS, Name.Builtin), **_chill_words()}


class ChillLexer(RegexLexer):
    """Chill. A builtin counts only at the head of a form."""

    name = "Chill"
    aliases = ["chill"]
    filenames = ["*.chl"]
    tokens = {
        "root": [
            (r"\s+", Whitespace),
            (r";[^\n]*", Comment.Single),
            (r"\(", Punctuation, "head"),
            (r"[)\[\]{}]", Punctuation),
            (r'#?"(?:[^"\\]|\\[\s\S])*+"?', String),
            (rf"(?=[+-]?\d){_CHILL_ATOM}", Number),
            (_CHILL_ATOM, _look_up(_chill_words)),
        ],
        "head": [
            (r"\s+", Whitespace),
            (rf"(defunc?)(\s++)({_CHILL_ATOM})", bygroups(Keyword.Declaration, Whitespace, Name.Function), "#pop"),
            (rf'(?![+-]?\d|#"){_CHILL_ATOM}', _look_up(_chill_callees), "#pop"),
            default("#pop"),
        ],
    }


class CmsLexer(RegexLexer):
    """CMS. It needs no vocabulary: a line's first word is a directive, a label or an instruction."""

    name = "CMS"
    aliases = ["cms"]
    filenames = ["*.cms"]
    tokens = {
        "root": [
            include("blanks"),
            (r"\n", Whitespace),
            (rf"(\.func)([ \t]++)({_CMS_WORD})", bygroups(Keyword.Declaration, Whitespace, Name.Function), "operands"),
            (rf"\.{_CMS_WORD}", Keyword.Pseudo, "operands"),
            (rf"#{_CMS_WORD}", Name.Label),
            (_CMS_WORD, Keyword, "operands"),
            default("operands"),
        ],
        "operands": [
            include("blanks"),
            (r"\n", Whitespace, "#pop"),
            (f"{_QUOTED}|{_UNCLOSED}", String),
            (r"%\w+", Name.Variable),
            (r"[()\[\]!]", Punctuation),
            (r"#\w+", Name.Label),
            (r"[+-]?\d[\w.+-]*", Number),
            (r'\w++#[^\s,;")]*+', Name.Builtin),
            (_CMS_WORD, Name),
        ],
        "blanks": [(r"[^\S\n]+", Whitespace), (r",", Punctuation), (r";[^\n]*", Comment.Single)],
    }


class AssemblyLexer(RegexLexer):
    """UCPU assembly, in both spellings. A statement's first word is an instruction or a directive.

    It claims no file names, because other assemblers have `.asm` and Perl has `.pl`.
    """

    name = "UCPU assembly"
    aliases = ["ucpu"]
    flags = re.MULTILINE | re.IGNORECASE
    tokens = {
        "root": [
            (r"\s+", Whitespace),
            (r"#include\b[^\n;]*", Comment.Preproc),
            (r"(?:;|//|#)[^\n]*", Comment.Single),
            (rf"({_ASSEMBLY_NAME})([ \t]*+)(:)", bygroups(Name.Label, Whitespace, Punctuation)),
            (r"\.[\w.]+", Keyword.Pseudo, "operands"),
            (_ASSEMBLY_NAME, Keyword, "operands"),
            default("operands"),
        ],
        "operands": [
            (r"\n", Whitespace, "#pop"),
            (r"(?:;|//|(?<=\s)#(?=\s))[^\n]*", Comment.Single),
            (r"[^\S\n]+", Whitespace),
            (f"{_QUOTED}|{_UNCLOSED}", String),
            (r"'(?:[^\\\n]|\\.)'", String.Char),
            (r"(?:[xrw]\d\d?|v\d\d?(?:\.\d)?)(?![\w.$])", Name.Variable),
            (words(("sp", "fp", "lr", "xzr"), suffix=r"(?![\w.$])"), Name.Builtin),
            (_ASSEMBLY_NAME, Name),
            (r"\d[\w.]*", Number),
            (r"[,()\[\]#]", Punctuation),
            (r"[-+*/%&|^~<>=!]", Operator),
        ],
    }


# By the language's name in `cinbox.compile`.
LEXERS: dict[str, type[RegexLexer]] = {
    "cin": CinLexer,
    "chill": ChillLexer,
    "cms": CmsLexer,
    "asm": AssemblyLexer,
    "pl": AssemblyLexer,
}
