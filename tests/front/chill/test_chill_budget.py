"""Inference has a budget. A program that spends it is compiled more plainly, and must do the same."""

import random
import re

import pytest
from test_chill_inference import FRAME, expand, outcome

import cinbox
from cinbox.front.chill import budget, infer


def numbered(pattern, count):
    return " ".join(pattern.replace("#", str(number)).replace("@", str(number + 1)) for number in range(count))


# Each gives the source for a size, and what it prints at the size 200.
SHAPES = {
    "nested loops": (
        lambda n: f"(let s 0) {numbered('(for i# in 1 to 1', n)} (set s (+ s 1/2)){')' * n} (print s)",
        "1/2",
    ),
    "a kind that moves one variable a trip": (
        lambda n: (
            f'{numbered("(let v# 0)", n)} (for i in 0 to {n} {numbered("(let v# v@)", n)} (let v{n} "s")) (print v0)'
        ),
        "s",
    ),
    "many calls of many closures": (
        lambda n: (
            "(let l []) " + numbered("(push l (function [] #)) (defunc g# [] ((at l #))) (let r (g#))", n) + "(print r)"
        ),
        "199",
    ),
    "a closure that may be ever more functions": (
        lambda n: numbered("(if (= (rand 1) 0) (let f (function [] #))) (let r (f))", n) + "(print r)",
        "199",
    ),
    "variables through nested closures": (
        lambda n: f"{numbered('((function [] (let a# #)', n)} (set a3 4) (print (+ {numbered('a#', n)})){'))' * n}",
        "19901",
    ),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_code_follows_the_size_of_the_source(shape):
    source, printed = SHAPES[shape]
    program = cinbox.compile(source(200), language="chill", optimize=0, cache=False)
    assert program.to_cms().count(" call ") < len(source(200))
    assert program.run().stdout.decode() == printed


def test_the_work_on_nested_loops_follows_their_number(monkeypatch):
    charges, spend = [], budget.Account.spend
    monkeypatch.setattr(budget.Account, "spend", lambda account, work: (charges.append(work), spend(account, work)))
    source = SHAPES["nested loops"][0](400)
    cinbox.compile(source, language="chill", cache=False)
    assert sum(charges) < 30 * len(source)


def check(seed, monkeypatch):
    chance = random.Random(seed)
    source = re.sub(r"<([^ <>]+)>", r"\1", expand(FRAME, chance, 4))
    expected = outcome(source, 0)

    def spend_at_random(account, work):
        if account.precision != budget.UNTYPED and chance.random() < 0.005:
            account.precision += 1
            raise budget.OverBudget

    monkeypatch.setattr(infer.Account, "spend", spend_at_random)
    assert outcome(source, 2 * (seed % 2)) == expected, source


@pytest.mark.parametrize("seed", range(10))
def test_less_precision_changes_nothing(seed, monkeypatch):
    check(seed, monkeypatch)
