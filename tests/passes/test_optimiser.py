"""What the optimiser leaves in the innermost hot loops of `work`: each file says what they must have and lack."""

import re
from pathlib import Path

import pytest

from cinbox.abi.compiled import Sources, Variant
from cinbox.compiler.build import Build
from cinbox.compiler.hosted import translate
from cinbox.compiler.pipeline import WASMTIME, run_passes
from cinbox.ir.flow import Flow


def calls_in_hot_loops(path, level):
    variant = Variant(level, callable=True)
    build = Build(translate(Sources(path.name, path.suffix[1:], path.read_bytes(), None), variant))
    run_passes(build, WASMTIME)
    work = next(each for each in build.reach.functions if each.name == "work")
    blocks = [block for loop in Flow(work).loops if not loop.children for block in loop.blocks if not block.cold]
    return {instr.op.name for block in blocks for instr in block.instrs}


@pytest.mark.parametrize("path", sorted(Path(__file__).with_name("optimised").glob("*.c*")), ids=lambda path: path.stem)
def test_hot_loop(path):
    before, after = calls_in_hot_loops(path, 0), calls_in_hot_loops(path, 2)
    expectations = re.findall(r"^(?://|;) (gains|loses): (\S+)", path.read_text(), re.M)
    assert expectations
    for change, name in expectations:
        assert (name in before, name in after) == (change == "loses", change == "gains"), name
