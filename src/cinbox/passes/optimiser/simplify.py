"""One walk down the dominator tree: constants, copies, identities, repeated values and loads, known tests.

%2 = load a, 8            %2 = load a, 8
fail#index (%1 u>= 10)    fail#index (%1 u>= 10)
%3 = load a, 8       →
fail#index (%1 u>= 20)
%4 = %3 + 0               (%4 is %2)
"""

from __future__ import annotations

from collections.abc import Sequence

from ...abi.layout import WORD
from ...ir import ops
from ...ir.flow import Flow
from ...ir.intrinsics import INTRINSICS, MOVE, Intrinsic
from ...ir.model import WRITES, Block, Callee, Const, Exit, Function, Instr, Operand, Phi, Reg
from ...ir.types import F64, I64
from .algebra import RULES, canonicalise
from .aliasing import Aliasing, Region
from .dead_code import is_pure
from .induction import induction_range
from .ranges import ANY, COMPARISONS, Ranges
from .raw_checks import RAW_CHECKS, is_needless
from .ssa import definitions, walk_dominators

_Loads = dict[tuple[object, ...], tuple[Operand, Region]]  # By (load, base, offset).
_MOST_LOADS = 24

# Sharing this cast would let its reference die sooner than the program says. Only what inspects the bits shares it.
_BITS = ops.REF_TO_INT
_INSPECTS = {*COMPARISONS, ops.INT_SHR, ops.UINT_SHR}


def simplify(function: Function, aliasing: Aliasing) -> None:
    Simplifier(function, aliasing).run()


class Simplifier:
    def __init__(self, function: Function, aliasing: Aliasing) -> None:
        self.flow = Flow(function)
        self.aliasing = aliasing
        self.definitions = definitions(function)
        self.ranges = Ranges(self.definitions)
        self.block_sizes: dict[Operand, Operand] = {}
        self._same: dict[Operand, Operand] = {}
        self._same_bits: dict[Operand, Operand] = {}
        self._constants: dict[tuple[object, object], Const] = {}
        self._values: dict[tuple[object, ...], Reg] = {}
        self._scopes: list[list[tuple[object, ...]]] = []
        self._loads: _Loads = {}
        self._loads_after: dict[Block, _Loads] = {}  # Of each block that has been reached.
        self._output: list[Instr] = []
        self._at: Instr

    def run(self) -> None:
        for block in walk_dominators(self.flow):
            if block:
                self._scopes.append([])
                self.ranges.open_scope()
                self._block(block)
            else:
                self.ranges.close_scope()
                for key in self._scopes.pop():
                    del self._values[key]
        for block in self._loads_after:
            for phi in block.phis:
                phi.values = {
                    before: self.resolve(value)
                    for before, value in phi.values.items()
                    if before in self._loads_after and block in before.targets
                }

    def intern(self, constant: Const) -> Const:
        value = constant.value
        return self._constants.setdefault((constant.type, repr(value) if constant.type is F64 else value), constant)

    def resolve(self, operand: Operand) -> Operand:
        return self.intern(operand) if type(operand) is Const else self._same.get(operand, operand)

    def made_by(self, operand: Operand, name: str) -> Sequence[Operand] | None:
        instr = self.definitions.get(operand)
        return instr.args if instr and instr.op.name == name else None

    def split(self, operand: Operand, addition: str) -> tuple[Operand, int]:
        """As something plus a constant."""
        inner = self.made_by(operand, addition)
        return (inner[0], int(inner[1].value)) if inner and type(inner[1]) is Const else (operand, 0)

    def emit(self, callee: Callee | str, *args: Operand) -> Operand:
        op = INTRINSICS[callee] if isinstance(callee, str) else callee
        result = Reg(op.result)
        self._instruction(Instr(op, result, args, self._at.span, self._at.inlined))
        return self.resolve(result)

    def _block(self, block: Block) -> None:
        number = self.flow.number
        before = [each for each in self.flow.predecessors[block] if block in each.targets]
        entries = [each for each in before if each in self._loads_after]
        latches = [each for each in before if number[each] >= number[block]]
        if number[block] and not entries:
            return
        if len(entries) == 1 and entries[0].exit is Exit.BRANCH and entries[0].value:
            self.ranges.assume(entries[0].value, entries[0].targets[0] is block)
        self._loads = self._loads_before(block, entries, bool(latches))
        block.phis = [phi for phi in block.phis if self._phi(phi, entries, latches, block)]
        self._output = []
        for instr in block.instrs:
            self._at = instr
            if not self._instruction(instr):
                block.end(Exit.STOP)
                break
        block.instrs = self._output
        self._exit(block)
        self._loads_after[block] = self._loads

    def _loads_before(self, block: Block, entries: list[Block], is_header: bool) -> _Loads:
        loads = dict(self._loads_after[entries[0]]) if entries else {}
        for other in entries[1:]:
            loads = {key: known for key, known in loads.items() if self._loads_after[other].get(key) == known}
        if is_header and loads:
            body = (instr for each in self.flow.loop_of[block].all_blocks() for instr in each.instrs)
            written = self.aliasing.written_by(body, self.definitions)
            loads = {key: known for key, known in loads.items() if not self.aliasing.clobbers(written, known[1])}
        return loads

    def _phi(self, phi: Phi, entries: list[Block], latches: list[Block], block: Block) -> bool:
        """False if the phi has only one value, and can go."""
        values = list(dict.fromkeys(self.resolve(phi.values[each]) for each in entries))
        carried = {self.resolve(phi.values[each]) for each in latches} - {phi.dst, *values}
        if len(values) == 1 and not carried:
            self._same[phi.dst] = values[0]
            return False
        if phi.dst.type is I64:
            bounds = [self.ranges.of(value) for value in values]
            joined = min(low for low, _ in bounds), max(high for _, high in bounds)
            self.ranges.bounds[phi.dst] = induction_range(self, phi, block, latches, joined) if carried else joined
        return True

    def _instruction(self, instr: Instr) -> bool:
        """False if the program never gets past it."""
        op, dst = instr.op, instr.dst
        instr.args = [self.resolve(arg) for arg in instr.args]
        if op in _INSPECTS and self._same_bits:
            instr.args = [self._same_bits.get(arg, arg) for arg in instr.args]
        canonicalise(self, instr)
        if op is ops.DECLARE_BLOCK:
            self.block_sizes[instr.args[0]] = instr.args[1]
        if op in RAW_CHECKS and is_needless(self, instr):
            return True
        if bool(op.fault):
            fails = self.ranges.truth(instr.args[0])
            if fails is not False:
                self._output.append(instr)
                self.ranges.assume(instr.args[0], False)
            return not fails
        if dst and (known := self._known(instr, dst)):
            self._same[dst] = self.resolve(known)
            return True
        if op.effect & WRITES:
            self._write(instr)
        if dst:
            self.definitions[dst] = instr
            if dst.type is I64 and (bounds := self.ranges.result(instr)) is not ANY:
                self.ranges.bounds[dst] = bounds
        self._output.append(instr)
        return True

    def _known(self, instr: Instr, dst: Reg) -> Operand | None:
        op, args = instr.op, instr.args
        if op is MOVE:
            return args[0]
        if type(op) is not Intrinsic:
            return None
        if op.fold and type(args[0]) is Const:
            values = [arg.value for arg in args if type(arg) is Const]
            if len(values) == len(args) and (folded := op.fold(*values)) is not None:
                return Const(op.result, folded if op.result is F64 else int(folded))
        if op in RULES and (value := RULES[op](self, instr)):
            return value
        if op is _BITS and (source := self.made_by(args[0], "cms#int64#->ref")):
            self._same_bits[dst] = source[0]
            return None
        key = (op, *args)
        if op.access:
            if key in self._loads:
                return self._loads[key][0]
            self._remember(key, dst, self.aliasing.region(instr, self.definitions))
        elif is_pure(instr) or op.name.startswith("rt#int64#"):
            if key not in self._values:
                self._values[key] = dst
                self._scopes[-1].append(key)
            elif op is _BITS:
                self._same_bits[dst] = self._values[key]
            else:
                return self._values[key]
        return None

    def _remember(self, key: tuple[object, ...], value: Operand, region: Region) -> None:
        if len(self._loads) >= _MOST_LOADS:
            del self._loads[next(iter(self._loads))]
        self._loads[key] = (value, region)

    def _write(self, instr: Instr) -> None:
        access = instr.op.access
        if self._loads:
            written = self.aliasing.written_by([instr], self.definitions)
            self._loads = {
                key: known
                for key, known in self._loads.items()
                if not self.aliasing.clobbers(written, known[1]) or (access and _are_apart(instr.args, key[1:]))
            }
        if access and access.reads_back:
            region = self.aliasing.region(instr, self.definitions)
            self._remember((access.reads_back, *instr.args[:2]), instr.args[2], region)

    def _exit(self, block: Block) -> None:
        if not block.value:
            return
        block.value = self.resolve(block.value)
        if block.exit is Exit.BRANCH:
            if negated := self.made_by(block.value, "cms#bool#not"):
                block.end(Exit.BRANCH, negated[0], block.targets[::-1])
            known = self.ranges.truth(block.value)
            if known is not None or block.targets[0] is block.targets[1]:
                block.end(Exit.JUMP, None, [block.target_if(bool(known))])
        elif block.exit is Exit.SWITCH and type(block.value) is Const:
            number = int(block.value.value)
            block.end(Exit.JUMP, None, [block.targets[number if 0 <= number < len(block.targets) else -1]])


def _are_apart(one: Sequence[object], other: Sequence[object]) -> bool:
    """Of two accesses, each a base and an offset."""
    first, second = one[1], other[1]
    if one[0] is not other[0] or type(first) is not Const or type(second) is not Const:
        return False
    return abs(first.value - second.value) >= WORD
