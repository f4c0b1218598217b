"""The optimiser's work follows the size of the program, and it leaves alone what runs only a few times."""

import pytest

import cinbox
from cinbox.abi.compiled import Sources, Variant
from cinbox.compiler.build import Build
from cinbox.compiler.hosted import translate
from cinbox.compiler.pipeline import WASMTIME, run_passes


def lines(template, count):
    return "".join(template.format(i=i, next=i + 1) + "\n" for i in range(count))


def in_a_loop(count, body):
    variables, total = lines("int v{i} = {i}", count + 1), lines("t += v{i}", count + 1)
    loop = f"for (int k = 0; k < 3 + strlen(read_word()); k++) {{\n{body}}}"
    return f"function main() {{\n{variables}{loop}\nint t = 0\n{total}println(t) }}"


def chain_of_calls(count):
    chain = lines("function f{next}(int x) -> int {{ return f{i}(x) }}", count)
    return "function f0(int x) -> int { return idiv(7, x) }\n" + chain + in_a_loop(0, f"v0 += f{count}(k + 1)\n")


SHAPES = {
    "chain of calls": chain_of_calls,
    "continues": lambda n: in_a_loop(n, lines("if (v{i} > k + 9) {{ v{next}++; continue }}", n)),
    "breaks": lambda n: in_a_loop(n, lines("v{i} += k\nif (v{i} == 50) break", n)),
    "switch": lambda n: in_a_loop(n, "switch (k) {\n" + lines("case {i}: v{i}++; break", n) + "}"),
    "invariants": lambda n: in_a_loop(1, lines("v1 ^= (v0 + {i}) * (v0 - {next}) + k", 2 * n)),
}


def moved_pointer(count):
    head = ".func main\n .stvarb %1, cms#int64\n .stvarb %2, cms#pointer\n .stvarb %3, cms#bool\n"
    start = " call %1, random#rand\n call %2, cms#alloc, 8\n#again\n"
    return (
        head
        + start
        + lines(" call %2, cms#pointer#+, %2 %1\n call %3, cms#bool#load, %2", count)
        + " jumpif %3, #again"
    )


def after_each_pass(source, observer, language="cin"):
    run_passes(
        Build(translate(Sources(f"a.{language}", language, source.encode(), None), Variant(2)), observer), WASMTIME
    )


def cost_of_code(source, language="cin"):
    """The instructions that the optimiser leaves, each counted once more for each call that it was inlined at."""
    costs = []

    def count(function, name):
        for instr in function.instrs() if name == "optimise" else ():
            costs.append(1)
            inlined = instr.inlined
            while inlined:
                costs.append(1)
                inlined = inlined.outer

    after_each_pass(source, count, language)
    return sum(costs)


@pytest.mark.parametrize("shape", SHAPES)
def test_code_grows_with_the_source(shape, monkeypatch):
    monkeypatch.delenv("CINBOX_VERIFY_IR")
    small, large = (cost_of_code(SHAPES[shape](count)) for count in (120, 360))
    assert 0 < large < 4 * small


def test_code_grows_with_a_chain_of_pointers():
    small, large = (cost_of_code(moved_pointer(count), "cms") for count in (50, 150))
    assert 0 < large < 4 * small


@pytest.mark.parametrize("shape", SHAPES)
def test_code_past_a_budget_gives_the_same_result(shape):
    plain, optimised = (cinbox.compile(SHAPES[shape](150), optimize=level).run().stdout for level in (0, 2))
    assert plain == optimised


@pytest.mark.parametrize(
    ("body", "optimised"),
    [
        ("for (int i = 0; i < 100; i++) leaf()", set()),
        ("int n = 30\nfor (int i = n; i > 0; i -= 2) for (int j = 0; j <= n; j++) leaf()", set()),
        ("for (int i = 0; i < 20; i++) fifty()", set()),
        ("for (int i = 0; i < 100; i++) fifty()", {"fifty", "leaf"}),
        ("for (int i = 0; i < 100000; i++) leaf()", {"main", "leaf"}),
        ("for (int i = 0; i < 100; i++) for (int j = 0; j < 100; j++) leaf()", {"main", "leaf"}),
        ("for (int i = 0; i < total; i++) leaf()", {"main", "leaf"}),
        ("for (int i = 0; i >= 0; i++) leaf()", {"main", "leaf"}),
        ("for (int i = 0; i < 10; i++) { if (total < 99) i = 0\nleaf() }", {"main", "leaf"}),
    ],
)
def test_only_code_that_may_run_often_is_optimised(body, optimised):
    helpers = "int total\nfunction leaf() { total++ }\nfunction fifty() { for (int i = 0; i < 50; i++) leaf() }\n"
    seen = set()
    after_each_pass(f"{helpers}function main() {{ {body} }}", lambda function, name: seen.add((function.name, name)))
    assert {function for function, name in seen if name == "simplify"} == optimised
