import re

import pytest
from conformance import ROOT

import cinbox
from cinbox.abi.compiled import Sources
from cinbox.base.source import span_end, span_start
from cinbox.compiler.analysis import analyse_for_editor

PROGRAM = """import "frac.cin"
// Counts 词.
const int SIZE = 2
enum Colour { RED, GREEN = SIZE + 1 }
int table[SIZE] = {1, 2}
struct Pair<A> { A first; function get() -> A { return first } }
class Node {
    int key; Node next
    function size() -> int { return next ? 1 + next.size() : key }
}
function larger<T>(T a, T b) -> T { return a > b ? a : b }
function main(Colour colour) {
    map<string, list<int>> seen = {{"a", {1}}} /* one */
    Node node = new Node{table[0]}
    Pair<Frac> pair
    var twice = function(int n) -> int { return 2 * n }
    for (var word, places : seen) places.push(twice(word.length))
    switch (colour) { case RED: println(f"{node.size():>{SIZE}}", 'c' + 1.5); break; default: print(pair.get()) }
    do node.key++ while (larger<int>(node.key, 1) < sqrt(9))
}
"""
SHORT_CASES = [
    (ROOT / "cin" / name).read_text("utf-8") for name in ("text/most_frequent_words.cin", "warnings/declared_twice.cin")
]


def analyse(text):
    return analyse_for_editor(Sources("a.cin", "cin", text.encode(), None))


def written(analysis, span):
    source = analysis.unit.sources.source_of(span)
    return source.text[span_start(span) - source.base : span_end(span) - source.base]


@pytest.fixture(scope="module")
def whole():
    analysis = analyse(PROGRAM)
    assert (analysis.errors, analysis.warnings) == ([], [])
    return analysis


@pytest.mark.parametrize(
    ("at", "kind", "type", "file", "uses"),
    [
        ("SIZE] =", "constant", "int", "a.cin", 3),
        ("RED:", "constant", "Colour", "a.cin", 1),
        ("Colour colour", "type", "enum", "a.cin", 1),
        ("table[0]", "global", "int[2]", "a.cin", 1),
        ("Node{", "type", "class", "a.cin", 3),
        ("Pair<Frac>", "type", "struct", "a.cin", 1),
        ("Frac>", "type", "struct", "lib/frac.cin", 1),
        ("key++", "field", "int", "a.cin", 3),
        ("size():", "method", "size() -> int", "a.cin", 2),
        ("larger<int>", "function", "larger<T>(T a, T b) -> T", "a.cin", 1),
        ("colour) { case", "parameter", "Colour", "a.cin", 1),
        ("n }", "parameter", "int", "a.cin", 1),
        ("twice(", "local", "function(int) -> int", "a.cin", 1),
        ("places :", "local", "list<int>", "a.cin", 1),
        ("sqrt", "function", "sqrt(float) -> float", None, 1),
        ("push", "method", "push(...)", None, 1),
        ("length", "field", "int", None, 1),
    ],
)
def test_symbol(whole, at, kind, type, file, uses):
    start = PROGRAM.index(at)
    symbol = whole.index.symbol_named(whole.source.span(start, start + len(re.match(r"\w+", at)[0])))
    place = whole.unit.sources.locate(symbol.span)
    assert (symbol.kind, symbol.type, place and place.file) == (kind, type, file)
    assert len(whole.index.uses_of(symbol)) == uses


def test_every_place_spells_its_symbol(whole):
    places = [*whole.index.uses.items(), *((each.span, each) for each in whole.index.symbols if each.span)]
    assert [symbol for span, symbol in places if written(whole, span) != symbol.name] == []


def test_the_tree_is_kept(whole):
    assert len(whole.index.trees[whole.source][-1].body.statements) == 7


@pytest.mark.parametrize("program", [PROGRAM, *SHORT_CASES], ids=lambda program: len(program))
def test_every_prefix_has_an_analysis_whose_tokens_cover_it(program):
    for length in range(len(program)):
        analysis = analyse(program[:length])
        covered = "".join(written(analysis, token.span) for token in analysis.tokens())
        assert "".join(covered.split()) == "".join(program[:length].split())
        assert all(error.line for error in analysis.errors)


def test_a_half_typed_function_has_its_symbols():
    analysis = analyse("function main() {\n    int total = 1\n    if (total) {\n        println(total.")
    assert len(analysis.errors) == 1
    assert ("total", "local") in [(symbol.name, symbol.kind) for symbol in analysis.index.symbols]


@pytest.mark.parametrize(
    "broken",
    [
        "function f(int a) -> int {\n int b = \n}",
        "function f(int a) -> int {\n int b = 1 +* 2\n return b\n}",
        "function f(int a) -> int {\n if (a) {\n return 1\n}",
        "function f(int a) -> int {\n return max(a, 1\n}",
        'function f(int a) -> int {\n if (a == "1) {\n return 1\n }\n}',
        "function f(int a) -> int {\n function inner() { return a }\n return inner()\n}",
        'function f(int a) -> int {\n print("a)\n return 1\n}\nfunction g() { print("b") }',
        "function f(int a) -> int\n int b = a\n b++\n return b\n}",
        "function f(int a) -> int {\n if (a)\n  a++\n  a++\n }\n a--\n a--\n return a\n}",
        "function f(int a) -> int {\n if (a)\n  a++\n } else {\n  a--\n }\n return a\n}",
        "function f(int a) -> int {\n for (int i : {1})\n  a++\n  a += i\n }\n return a\n}",
        "struct P\n int x\n int y\n}\nfunction f(int a) -> int { P p = {1, 2}; return p.y }",
        "function f(a) -> int { return a }",
        "int f(int a) { return a }",
        "function f(Missing a) -> int { return 1 }",
        "function f(int a) -> int { return 1 }\n}",
        "struct P { int x, y }\nfunction f(int a) -> int { P p = {1, 2}; return p.y }",
        "struct P { Missing x; int y }\nfunction f(int a) -> int { P p = {1, 2}; return p.y }",
        "#define N 8\nfunction f(int a) -> int { int b[N]; return N }",
        "int n = = 1\nfunction f(int a) -> int { return n }",
        'import "./missing.cin"',
    ],
)
def test_an_error_hides_none_in_other_functions_and_causes_none(broken):
    source = f"function before() {{ int[] a = 1.5; f(1) }}\n{broken}\nfunction after() {{ f(1); string s = 1 }}"
    with pytest.raises(cinbox.CompileError) as refused:
        cinbox.compile(source, cache=False)
    is_mismatch = [error.message.startswith("Type mismatch") for error in refused.value.errors]
    assert is_mismatch == [True, False, True], [str(error) for error in refused.value.errors]
