"""Turns a reducible control-flow graph into nested blocks and loops.

Within a loop, its blocks and inner loops stand in reverse postorder. Each that is jumped to follows the end of a
`block` opened at the start of the loop, so a forward jump is a `br` out of that block.
"""

from __future__ import annotations

from enum import Enum

from ..ir.flow import Flow, Loop
from ..ir.model import Block, Exit, Function


class Step(Enum):
    """What the encoder does next."""

    OPEN_BLOCK = 0  # A `br` to it reaches the block.
    OPEN_LOOP = 1  # The block is its header.
    CLOSE = 2  # Ends what was opened for the block.
    CODE = 3  # The block's instructions and its exit.


def structure(function: Function, flow: Flow | None) -> list[tuple[Step, Block, Block | None]]:
    """Each step with its block, and for CODE the block that it may fall into. A single block needs no `flow`."""
    if not flow:
        return [(Step.CODE, function.blocks[0], None)]
    assert flow.reducible, function.name
    steps: list[tuple[Step, Block, Block | None]] = []
    outermost = [loop for loop in flow.loops if not loop.parent]
    _region(flow, [block for block in flow.order if block not in flow.loop_of], outermost, steps)
    return steps


def _region(flow: Flow, blocks: list[Block], loops: list[Loop], steps: list[tuple[Step, Block, Block | None]]) -> None:
    inner = {loop.header: loop for loop in loops}
    order = sorted([*blocks, *inner], key=flow.number.__getitem__)
    jumped_to = {
        block: None
        for previous, block in zip(order, order[1:], strict=False)
        if previous in inner
        or previous.exit is Exit.SWITCH
        or any(other is not previous and flow.number[other] < flow.number[block] for other in flow.predecessors[block])
    }
    steps += [(Step.OPEN_BLOCK, block, None) for block in reversed(jumped_to)]
    for block, following in zip(order, [*order[1:], None], strict=True):
        if block in jumped_to:
            steps.append((Step.CLOSE, block, None))
        if block in inner:
            steps.append((Step.OPEN_LOOP, block, None))
            _region(flow, inner[block].blocks, inner[block].children, steps)
            steps.append((Step.CLOSE, block, None))
        else:
            steps.append((Step.CODE, block, following))
