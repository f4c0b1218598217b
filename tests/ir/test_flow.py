"""Dominators, loops and reducibility of random graphs, against their definitions."""

import random

import pytest

from cinbox.ir.flow import Flow
from cinbox.ir.model import Block, Exit, Function, integer
from cinbox.ir.types import VOID


def random_function(seed):
    rng = random.Random(seed)
    function = Function("f", [], VOID)
    blocks = function.blocks = [Block() for _ in range(rng.randint(2, 40))]
    for number, block in enumerate(blocks[:-1]):
        further = rng.choice(blocks[1:] if rng.random() < 0.15 else blocks[number + 1 : number + 6])
        block.end(Exit.SWITCH, integer(0), rng.sample([blocks[number + 1], further], rng.randint(1, 2)))
    return function


def reached(start, avoiding):
    found, waiting = set(), [start]
    while waiting:
        block = waiting.pop()
        if block is not avoiding and block not in found:
            found.add(block)
            waiting += block.targets
    return found


@pytest.mark.parametrize("first_seed", range(0, 400, 100))
def test_random_graphs(first_seed):
    for seed in range(first_seed, first_seed + 100):
        flow = Flow(random_function(seed))
        blocks = flow.order
        dominated = {block: set(blocks) - reached(blocks[0], avoiding=block) for block in blocks}
        retreating = [
            (tail, head) for tail in blocks for head in tail.targets if flow.number[head] <= flow.number[tail]
        ]
        assert flow.reducible == all(tail in dominated[head] for tail, head in retreating), seed
        if not flow.reducible:
            continue
        assert {block: {each for each in blocks if flow.dominates(block, each)} for block in blocks} == dominated, seed
        assert {(latch, loop.header) for loop in flow.loops for latch in loop.latches} == set(retreating), seed
        for loop in flow.loops:
            body = {block for block in blocks if not reached(block, avoiding=loop.header).isdisjoint(loop.latches)}
            assert set(loop.all_blocks()) == body | {loop.header}, seed


def test_a_flow_is_reused_until_an_edge_changes():
    function = random_function(1)
    flow = Flow.of(function)
    assert Flow.of(function) is flow
    function.blocks[0].targets[0] = added = Block()
    assert added in Flow.of(function).order
