"""The two ways into the debug variant: from the start, and from the frames that a stop has left in memory.

Resuming does not rebuild the native stack. It calls the innermost frame's function, and when that returns, the function
of the next frame, which finds the result in memory. So it takes no longer in a deep recursion, and the host can have it
end as soon as some frame is the innermost again, which is how a debugger steps over and out of calls.
"""

from __future__ import annotations

from ..abi.compiled import MAIN
from ..ir import ops
from ..ir.builder import Builder
from ..ir.control import read_word, store_bits
from ..ir.debug_info import (
    CLOCK,
    FRAME_FUNCTION,
    FRAME_MARK,
    HAS_ENDED,
    RESULT,
    RESUME,
    RETURN_TO,
    SECOND_RESULT,
    STATUS,
    DebugInfo,
)
from ..ir.model import Function, Module, glue, integer, zero
from ..ir.types import REF, VOID


def start_function(module: Module, info: DebugInfo) -> Function:
    """Runs the whole program. It gets a frame like any other caller, so resuming goes on from the globals to `main`."""
    start = glue(MAIN, [])
    b = Builder(start)
    for function in module.start:
        b.call(function)
    if module.main:
        status = b.call(module.main)
        store_bits(b, info.state, STATUS, integer(0) if status.type is VOID else status)
    store_bits(b, info.state, HAS_ENDED, integer(1))
    b.ret()
    return start


def resume_function() -> Function:
    """The export that resumes. It does nothing until `build_resume` has given it its body."""
    resume = glue(RESUME, [])
    Builder(resume).ret()
    return resume


def build_resume(resume: Function, functions: list[Function], info: DebugInfo) -> None:
    """`functions` are those with frames, in the order of their numbers."""
    resume.blocks = []
    b, state = Builder(resume), info.state
    top, returned, done = b.new_block(), b.new_block(), b.new_block()
    calls = [b.new_block() for _ in functions]

    b.continue_in(top)
    store_bits(b, state, CLOCK, b.call(ops.INT_XOR, b.call(ops.LOAD_INT, state, integer(CLOCK)), integer(-1)))
    b.call(ops.SET_SECOND, b.call(ops.LOAD_INT, state, integer(SECOND_RESULT)))
    mark = b.call(ops.LOAD_UINT32, read_word(b, "stack_pointer", REF), integer(FRAME_FUNCTION))
    b.switch(b.call(ops.INT_SUB, mark, integer(FRAME_MARK)), calls, done)

    for block, function in zip(calls, functions, strict=True):
        b.block = block
        result = b.call(function, *map(zero, function.parameter_types))
        if result.type is not VOID:
            store_bits(b, state, RESULT, result)
        b.jump(returned)

    b.block = returned
    store_bits(b, state, SECOND_RESULT, b.call(ops.GET_SECOND))
    is_deeper = b.call(ops.INT_LT, read_word(b, "stack_pointer"), b.call(ops.LOAD_INT, state, integer(RETURN_TO)))
    b.branch(is_deeper, top, done)
    b.block = done
    b.ret()
