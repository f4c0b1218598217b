"""A random program must do the same when its constants are hidden from inference. Give a count to run more."""

import random
import re
import sys

import pytest

import cinbox

CONSTANTS = ["0", "1", "2", "-3", "0.5", "2.0", "1/3", '"s"', '""', ":k", "nil", "T", "F"]
TYPES = ["Integer", "Float", "Number", "String", "List", "Map", "Nil", "Function", "UInt8", "Boolean"]
# V is a variable, E an expression, C a condition, S statements, L those in a loop, and K a constant.
GRAMMAR = {
    "E": [
        *["V", "V", "K", "K", "[E E]", "{:k E}", "(? C E E)", "(do S E)", "(function [a] S E)", "(f E E)", "C"],
        *["(? (is b Number) (+ b <1>) E)", "(? (and (is a Number) (is c Number)) (* a c) <0.5>)", "(cpy E)"],
        *["(? (is a List) (at a 0) E)", "(? (is c Map) (at c :k K) c)", "(? (is b Function) (b E) b)", "(- V <0.5>)"],
        *["(->String (type E))", "(foreach (function [b] E) [E])", "((? C list (function [c] E)) (disp [E]))"],
    ],
    "C": ["(is V Y)", "(is V Y)", "(= V nil)", "(not C)", "(and C C)", "(or C C)", "(= K V)", "(< <1> <2>)"],
    "S": [
        *["(let V E)", "(let V E)", "(set V E)", "(if C S else S)", "(show V)", "S S", "(for I in 1 to <2> L)"],
        *["(if (is a List) (set a 0 K) (push a [K]))", "(if (is c Map) (set c :k K))", "(for V in [E E] L)"],
        *["(let b <0>) (for I in 1 to 3 (show b) (let b (+ <0.5> (? (is b Number) b 1))) L)", "(ref V V)"],
    ],
    "L": ["S", "S (if C break) S", "(if C S continue) S"],
    "V": ["a", "b", "c", "g"],
    "K": [f"<{constant}>" for constant in CONSTANTS],
    "Y": TYPES,
}
FRAME = """(let a K) (let b K) (let c K) (let g K) (let depth 0)
(defunc show [v] (print v ","))
(defunc f [a b] (if (> depth 20) (return a)) (set depth (inc depth)) S (if C (return E)) E)
S S S (show [a b c g])"""
HIDE = f"(let everything [{' '.join(CONSTANTS)} [] {{}} inc]) (defunc hide [v] (set everything 0 v) (at everything 0))"


def expand(text, chance, depth):
    def choose(match):
        if match[0] == "I":  # An inner loop that reset an outer one's counter might never end.
            return f"i{chance.randrange(10**9)}"
        choices = (
            GRAMMAR[match[0]]
            if depth
            else {"E": ["V", "K"], "C": ["(is V Y)"], "S": ["(show V)"]}.get(match[0], GRAMMAR[match[0]])
        )
        return expand(chance.choice(choices), chance, max(0, depth - 1))

    return re.sub(r"\b[VECSLKYI]\b", choose, text)


def outcome(source, optimize):
    program = cinbox.compile(source, language="chill", optimize=optimize, cache=False, lazy=True)
    with cinbox.Process(
        program, mem_size=1 << 21, collect_always=True, gc="refcount" if optimize else "mark-sweep"
    ) as process:
        try:
            return process.run().stdout
        except cinbox.RunError as error:
            return process.stdout, error.message


def check(seed):
    source = expand(FRAME, random.Random(seed), 4)
    plain = re.sub(r"<([^ <>]+)>", r"\1", source)
    assert outcome(plain, 2 * (seed % 2)) == outcome(HIDE + re.sub(r"<([^ <>]+)>", r"(hide \1)", source), 0), plain


@pytest.mark.parametrize("seed", range(10))
def test_inference_changes_nothing(seed):
    check(seed)


if __name__ == "__main__":
    for seed in range(int(sys.argv[1])):
        check(seed)
