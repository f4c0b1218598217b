"""The Pygments lexers, against the front ends' tables and real programs."""

import pkgutil
import tomllib
from pathlib import Path

import pytest
from pygments.token import Comment, Error, Keyword, Name, Number, String

from cinbox.abi.compiled import LANGUAGES
from cinbox.editor.lexers import LEXERS
from cinbox.front.chill import builtins as chill_builtins
from cinbox.front.chill import reader
from cinbox.front.cin import builtins, lexer, parse
from cinbox.front.cms import instructions
from cinbox.front.ucpu import assembler
from cinbox.front.ucpu.instructions import BY_NAME
from cinbox.front.ucpu.operands import CONDITIONS

ROOT = Path(__file__).parents[2]
PROGRAMS = [
    path
    for folder in ("examples", "benchmarks/ordinary", "benchmarks/chill")
    for path in sorted((ROOT / folder).glob("*.*"))
    if LANGUAGES.get(path.suffix) in LEXERS
]


def scan(language, text):
    return [(kind, word) for _, kind, word in LEXERS[language]().get_tokens_unprocessed(text)]


def kind_of(language, text, word):
    return next(kind for kind, found in scan(language, text) if found == word)


def test_the_entry_points_name_every_lexer():
    points = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["entry-points"]["pygments.lexers"]
    assert set(map(pkgutil.resolve_name, points.values())) == set(LEXERS.values())


@pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: path.name)
def test_a_real_program_has_no_error_and_loses_no_text(path):
    text = path.read_text(encoding="utf-8")
    tokens = scan(LANGUAGES[path.suffix], text)
    assert "".join(word for _, word in tokens) == text
    assert [word for kind, word in tokens if kind is Error] == []


@pytest.mark.parametrize(
    ("language", "form", "words", "kind"),
    [
        ("cin", "{} x", lexer.RESERVED | parse._OTHER_KEYWORDS, Keyword),
        ("cin", "{}(1)", builtins.names(), Name.Builtin),
        ("chill", "({} 1)", chill_builtins.BUILTINS, Name.Builtin),
        ("chill", "(f {})", reader._WORDS, Keyword.Constant),
        ("cms", "    {} %1", instructions._INSTRUCTIONS, Keyword),
        ("asm", "here: {} x0", BY_NAME, Keyword),
        ("asm", "mov {}, 1", set(assembler._RESERVED) - set(CONDITIONS), Name),
    ],
)
def test_the_front_ends_words_are_known(language, form, words, kind):
    found = {word: kind_of(language, form.format(word), word) for word in words}
    assert {word for word in words if found[word] not in kind or found[word] is Name} == set()


@pytest.mark.parametrize(
    ("language", "text", "word", "kind"),
    [
        ("cin", "int time = 1", "time", Name),
        ("cin", "int list = 1", "list", Name),
        ("cin", "list<int> größe", "list", Keyword.Type),
        ("cin", "list<int> größe", "größe", Name),
        ("cin", "case 1..5:", "5", Number),
        ("cin", 'f"{m["a"]:{w}} {{" + x', '{m["a"]:{w}}', String.Interpol),
        ("cin", 'print("one\ntwo")', '"one\ntwo"', String),
        ("cin", 'print("lost)\nwhile (x) print("kept")', "while", Keyword),
        ("cin", "/* never closed\nif", "/* never closed\nif", Comment.Multiline),
        ("cin", r'r"\d\"" + r', "r", String.Affix),
        ("cin", r'r"\d\"" + r', r'"\d\""', String),
        ("chill", r'(f #"\d\"" 1)', r'#"\d\""', String),
        ("chill", "(let size 1)", "size", Name),
        ("chill", "(- -1 2) ; note", "-1", Number),
        ("cms", "    call %1, cms#int64#+, %2 1", "cms#int64#+", Name.Builtin),
        ("asm", "mov x0, #1 # note", "# note", Comment.Single),
        ("asm", "mov x0, ';'", "';'", String.Char),
    ],
)
def test_a_word_in_its_place(language, text, word, kind):
    assert kind_of(language, text, word) is kind
