"""Makes WebAssembly code stop before the native stack runs out.

The engine has a check of its own, but it fails by a signal, which another part of the process may have taken over.
WebAssembly cannot read the stack pointer, so each function that leads to a recursion takes one more parameter: an
upper bound on the bytes of stack in use. It adds a generous estimate of its own frame, and passes the sum on.

    f(n, depth):
        depth += 400
        if depth > depth_limit:     # Rare: the estimates have added up.
            depth = the real depth, which the host measures
            fail if depth > depth_limit
        ... f(n - 1, depth) ...

So the estimates decide only how often the host is asked, and never how deep a program may go. machine/depth_gauge.py is
the host's side.
"""

from __future__ import annotations

from ..abi.layout import UNCHECKED_STACK_BYTES
from ..base.source import NO_SPAN
from ..ir import ops
from ..ir.archive import Summary
from ..ir.builder import Builder
from ..ir.control import read_word
from ..ir.graphs import Reach, components
from ..ir.intrinsics import CALL, Intrinsic
from ..ir.model import ANYTHING, Block, Callee, Function, Operand, Reg, integer
from ..ir.types import I64, VOID

_MARK_STACK = Intrinsic("rt#stack#mark", (), VOID, ANYTHING, "mark_stack", "Shows the host where the stack stands.")

# A frame holds the return address and the saved registers, and at worst a slot for every value that it computes.
_FRAME_BYTES, _BYTES_PER_VALUE = 256, 16


def check_stack_depth(reach: Reach, entry: Function | None, measure_depth: Function) -> DepthPlan:
    """Adds the parameter and the checks. `measure_depth` asks the host, and must be one of the functions."""
    plan = DepthPlan(reach, entry)
    for function in reach.functions:
        if function in plan.carriers:
            _carry_depth(function, plan.carriers, is_entry=function is entry)
            if function in plan.checked:
                _add_check(function, measure_depth)
    return plan


def _frame_bytes(function: Function) -> int:
    values = sum(instr.dst is not None for block in function.blocks for instr in block.instrs)
    return _FRAME_BYTES + _BYTES_PER_VALUE * (len(function.parameters) + values)


class DepthPlan:
    """The functions that check the depth, and the `carriers`: all the callees that need to know it.

    A function checks if it is recursive, or if the unchecked calls below it could take much stack. The entry checks
    too, for a recursion that passes through the host. In the call graph, CALL leads to every function with a number.
    """

    def __init__(self, reach: Reach, entry: Function | None) -> None:
        self.checked: set[Callee] = {entry} if entry else set()
        self.carriers: set[Callee] = {CALL, *reach.numbered}  # Functions that share a call must share parameters.
        self.carriers.update(member for member in reach.members if member.summary.takes_depth)
        self._unchecked_bytes: dict[Callee, int] = {each: each.summary.unchecked_stack_bytes for each in reach.members}

        called: dict[Callee, list[Callee]] = {CALL: list(reach.numbered)}
        for function in reach.functions:
            callees = (instr.op for block in function.blocks for instr in block.instrs)
            called[function] = list({op: None for op in callees if op is CALL or isinstance(op, Function)})
        for group in components(called, lambda callee: filter(called.__contains__, called[callee])):
            for callee in group:
                self._decide(callee, called[callee], is_recursive=len(group) > 1 or callee in called[callee])

    def _decide(self, callee: Callee, its_callees: list[Callee], is_recursive: bool) -> None:
        own = _frame_bytes(callee) if isinstance(callee, Function) else 0
        below = max((self._unchecked_bytes.get(each, 0) for each in its_callees), default=0)
        if is_recursive or own + below > UNCHECKED_STACK_BYTES:
            self.checked.add(callee)
        else:
            self._unchecked_bytes[callee] = own + below
        if callee in self.checked or not self.carriers.isdisjoint(its_callees):
            self.carriers.add(callee)

    def summarise(self, function: Function, summary: Summary) -> None:
        """Records what will be known of the function as a member of an archive."""
        summary.takes_depth = function in self.carriers
        summary.unchecked_stack_bytes = self._unchecked_bytes.get(function, 0)


def _carry_depth(function: Function, carriers: set[Callee], is_entry: bool) -> None:
    """The function's first instruction now sets the register that holds its depth."""
    depth = Reg(I64, "depth")
    frame_bytes = integer(_frame_bytes(function))
    for instr in function.instrs():
        if instr.op in carriers:
            instr.args = [*instr.args, depth]

    above: Operand = integer(0)
    if not is_entry:
        above = depth
        function.parameters.append(depth)
        function.parameter_types += (I64,)
    prologue = Builder(function, Block())
    prologue.call_into(depth, ops.INT_ADD, above, frame_bytes)
    function.blocks[0].instrs[:0] = prologue.block.instrs


def _add_check(function: Function, measure_depth: Function) -> None:
    first = function.blocks[0]
    (sets_depth, *body), ending = first.instrs, (first.exit, first.value, first.targets)
    depth = sets_depth.dst
    assert depth

    first.instrs = [sets_depth]
    b = Builder(function, first)
    b.span = NO_SPAN  # The function has not begun, so an overflow is reported at its call.
    with b.when(b.call(ops.INT_GT, depth, read_word(b, "depth_limit")), cold=True):
        b.call(_MARK_STACK)
        b.call(measure_depth)
        b.move(depth, read_word(b, "measured_depth"))
        b.fail_if(b.call(ops.INT_GT, depth, read_word(b, "depth_limit")), "depth")
    b.block.instrs += body
    b.block.end(*ending)
