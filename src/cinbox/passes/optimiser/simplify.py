"""One walk down the dominator tree that folds constants, copies and identities, and drops what is known already:
repeated values, repeated loads, and tests whose outcome follows from the tests before them.

    %2 = load %a, 8                   %2 = load %a, 8
    fail#index (%1 u>= 10)            fail#index (%1 u>= 10)
    %3 = load %a, 8              →    return %2
    fail#index (%1 u>= 20)
    %4 = %3 + 0
    return %4

It is value numbering with scopes. algebra.py has the identities, and ranges.py what is known about integers.
"""

from __future__ import annotations

from collections.abc import Sequence

from ...abi.layout import WORD
from ...ir import ops
from ...ir.flow import Flow
from ...ir.intrinsics import Intrinsic
from ...ir.model import (
    WRITES,
    Block,
    Callee,
    Const,
    Datum,
    Exit,
    Function,
    Instr,
    Operand,
    Phi,
    Reg,
    integer,
)
from ...ir.types import F64, I64, wrap64
from .algebra import COMMUTATIVE, RULES
from .aliasing import Aliasing, Region
from .dead_code import DIVISIONS
from .induction import induction_range
from .ranges import COMPARISONS, RANGED, Range, Ranges
from .ssa import definitions, walk_dominators

_Key = tuple[object, ...]  # An operation and its operands.
_Loads = dict[_Key, tuple[Operand, Region]]  # The value that a load would give, and where it reads.
_MOST_LOADS = 24
_DEEPEST_SEARCHED_LOOP = 8  # Each loop around a block searches it for stores.

# Sharing a cast of a reference to its bits would let the reference die sooner than the program says. Only what
# inspects the bits may share them.
_INSPECTS_BITS = {*COMPARISONS, ops.INT_SHR, ops.UINT_SHR}
_RAW_CHECKS = {ops.FAIL_ADDRESS, ops.FAIL_READ_ONLY, ops.MARK_DIRTY}


def simplify(function: Function, aliasing: Aliasing) -> None:
    """Simplifies a function in SSA form. It may leave dead code and unreachable blocks behind."""
    Simplifier(function, aliasing).run()


class _Replacements(dict[Operand, Operand]):
    """What stands for each operand. Equal constants get one object, so that identity compares all operands."""

    def __init__(self, bounds: dict[Operand, Range]) -> None:
        self._constants: dict[tuple[object, object], Const] = {}
        self._bounds = bounds

    def __missing__(self, operand: Operand) -> Operand:
        if type(operand) is not Const:
            return operand
        # As floats, 0.0 would equal -0.0.
        key = (operand.type, repr(operand.value) if operand.type is F64 else operand.value)
        shared = self[operand] = self._constants.setdefault(key, operand)
        if shared is operand and operand.type is not F64:
            self._bounds[operand] = (int(operand.value), int(operand.value))
        return shared


class Simplifier:
    """The state of the walk. Its public parts are what the rules of other modules may ask."""

    def __init__(self, function: Function, aliasing: Aliasing) -> None:
        self.flow = Flow.of(function)
        self.definitions = definitions(function)
        self.ranges = Ranges(self.definitions)
        self.block_sizes: dict[Operand, Operand] = {}  # Of the blocks of memory that were declared.
        self._aliasing = aliasing
        self._same = _Replacements(self.ranges.bounds)
        self.resolve = self._same.__getitem__
        self._same_bits: dict[Operand, Operand] = {}
        self._values: dict[_Key, Reg] = {}  # Those of the dominating blocks, oldest first.
        self._loads: _Loads = {}
        self._loads_after: dict[Block, _Loads] = {}
        self._sources: dict[Block, list[Block]] = {self.flow.order[0]: []}  # By the edges that may be taken.
        self._output: list[Instr] = []
        self._at: Instr

    def run(self) -> None:
        values, ranges = self._values, self.ranges
        scopes: list[tuple[int, int]] = []
        for block in walk_dominators(self.flow):
            if block:
                scopes.append((len(values), ranges.mark()))
                if block in self._sources:
                    self._block(block)
            else:
                count, mark = scopes.pop()
                ranges.undo_to(mark)
                for _ in range(len(values) - count):
                    values.popitem()
        for block, sources in self._sources.items():
            for phi in block.phis:
                phi.values = {source: self._same[phi.values[source]] for source in sources}

    def made_by(self, operand: Operand, op: Callee) -> Sequence[Operand] | None:
        """The arguments of the instruction that gives the operand, if that is a call to `op`."""
        instr = self.definitions.get(operand)
        return instr.args if instr and instr.op is op else None

    def split(self, operand: Operand, addition: Callee) -> tuple[Operand, int]:
        """The operand as something plus a constant."""
        instr = self.definitions.get(operand)
        if instr and instr.op is addition and type(constant := instr.args[1]) is Const:
            return instr.args[0], int(constant.value)
        return operand, 0

    def emit(self, op: Callee, *args: Operand) -> Operand:
        """The value of a new pure instruction, which is itself simplified, before the current one."""
        assert type(op) is Intrinsic
        result = Reg(op.result)
        self._pure(Instr(op, result, [*map(self.resolve, args)], self._at.span, self._at.inlined), op, result)
        return self._same[result]

    def _block(self, block: Block) -> None:
        entries = self._sources[block]  # No latch has been visited yet.
        loop = self.flow.loop_of.get(block)
        latches = loop.latches if loop and loop.header is block else []
        if len(entries) == 1 and entries[0].exit is Exit.BRANCH and entries[0].value:
            self.ranges.assume(entries[0].value, entries[0].targets[0] is block)
        self._loads = self._loads_before(block, entries, bool(latches))
        if block.phis:
            block.phis = [phi for phi in block.phis if self._keeps_phi(phi, block, entries, latches)]
        if block.instrs:
            self._instructions(block)
        if block.value:
            self._exit(block, self._same[block.value])
        self._loads_after[block] = self._loads
        for target in block.targets if len(block.targets) < 2 else dict.fromkeys(block.targets):
            self._sources.setdefault(target, []).append(block)

    def _loads_before(self, block: Block, entries: list[Block], is_header: bool) -> _Loads:
        """Those that all ways into the block agree on, and that its loop does not overwrite."""
        if not entries:
            return {}
        loads = self._loads_after[entries[0]].copy()
        for entry in entries[1:] if loads else ():
            others = self._loads_after[entry]
            loads = {key: known for key, known in loads.items() if others.get(key) == known}
        if not (is_header and loads):
            return loads
        loop = self.flow.loop_of[block]
        if loop.depth > _DEEPEST_SEARCHED_LOOP:
            return {}
        body = [instr for each in loop.all_blocks() for instr in each.instrs]
        written = self._aliasing.written_by(body, self.definitions)
        return {key: known for key, known in loads.items() if not self._aliasing.clobbers(written, known[1])}

    def _keeps_phi(self, phi: Phi, block: Block, entries: list[Block], latches: list[Block]) -> bool:
        """False if the phi has only one value, which then stands for it."""
        same, dst = self._same, phi.dst
        entering = {same[phi.values[entry]] for entry in entries}
        is_carried = False
        for latch in latches:
            value = same[phi.values[latch]]
            is_carried |= value is not dst and value not in entering
        if len(entering) == 1 and not is_carried:
            same[dst] = entering.pop()
            return False
        same[dst] = dst
        if dst.type is I64:
            bounds = self.ranges.union(entering)
            self.ranges.bounds[dst] = induction_range(self, phi, block, latches, bounds) if is_carried else bounds
        return True

    def _instructions(self, block: Block) -> None:
        same, resolve = self._same, self.resolve
        instrs = block.instrs
        output = self._output = block.instrs = []
        for instr in instrs:
            op, dst = instr.op, instr.dst
            if op is ops.MOVE and dst:
                same[dst] = same[instr.args[0]]
                continue
            self._at = instr
            instr.args = [*map(resolve, instr.args)]
            if type(op) is not Intrinsic:
                self._other(instr)
            elif dst and (not op.effect or op in DIVISIONS):
                self._pure(instr, op, dst)
            elif op.access:
                self._access(instr)
            elif op in _RAW_CHECKS and self._is_needless(instr):
                continue
            elif not op.fault:
                self._other(instr)
            elif (fails := self.ranges.truth(instr.args[0])) is not False:
                output.append(instr)
                if fails:
                    block.end(Exit.STOP)
                    return
                self.ranges.assume(instr.args[0], False)

    def _is_needless(self, check: Instr) -> bool:
        from .raw_checks import is_needless  # Few programs use raw addresses.

        return is_needless(self, check)

    def _pure(self, instr: Instr, op: Intrinsic, dst: Reg) -> None:
        """Keeps an instruction whose result depends only on its operands, unless its value is known."""
        args = instr.args
        if self._same_bits and op in _INSPECTS_BITS:
            args = instr.args = [self._same_bits.get(arg, arg) for arg in args]
        if args and type(args[0]) is Const:
            if constant := _fold(op, args):
                self._same[dst] = self._same[constant]
                return
            if op in COMMUTATIVE:
                args = instr.args = args[::-1]  # Rules look for a constant on the right.
        if op in RULES and (value := RULES[op](self, instr)):
            self._same[dst] = self._same[value]
            return
        if op is ops.REF_TO_INT and (source := self.made_by(args[0], ops.INT_TO_REF)):
            self._same_bits[dst] = source[0]
        elif (earlier := self._values.setdefault((op, *args), dst)) is not dst:
            if op is not ops.REF_TO_INT:
                self._same[dst] = earlier
                return
            self._same_bits[dst] = earlier
        self._keep(instr)

    def _access(self, instr: Instr) -> None:
        if type(instr.args[1]) is Const:
            self._fold_address(instr, int(instr.args[1].value))
        op, args, dst = instr.op, instr.args, instr.dst
        if dst and (known := self._loads.get((op, *args))):
            self._same[dst] = known[0]
            return
        if dst and op.access and op.access.kind == "int_field" and (constant := _constant_field(*args)):
            self._same[dst] = self._same[constant]
            return
        region = self._aliasing.region(instr, self.definitions)
        if dst:
            self._remember((op, *args), dst, region)
        elif op.effect & WRITES:
            clobbers, written = self._aliasing.clobbers, (region,)
            self._loads = {
                key: known
                for key, known in self._loads.items()
                if not clobbers(written, known[1]) or _are_apart(args, key[1:])
            }
            if op.access and op.access.reads_back:
                self._remember((op.access.reads_back, args[0], args[1]), args[2], region)
        self._keep(instr)

    def _fold_address(self, access: Instr, offset: int) -> None:
        """Moves a part of the address into the access's own offset."""
        inner = self.made_by(access.args[0], ops.REF_ADD)
        if inner and type(inner[1]) is Const:
            access.args = [inner[0], self._same[integer(wrap64(int(inner[1].value) + offset))], *access.args[2:]]
        elif inner and not offset:
            access.args = [*inner, *access.args[2:]]

    def _other(self, instr: Instr) -> None:
        if instr.op is ops.DECLARE_BLOCK:
            self.block_sizes[instr.args[0]] = instr.args[1]
        if self._loads and (written := self._aliasing.written_by([instr], self.definitions)):
            clobbers = self._aliasing.clobbers
            self._loads = {key: known for key, known in self._loads.items() if not clobbers(written, known[1])}
        self._keep(instr)

    def _keep(self, instr: Instr) -> None:
        self._output.append(instr)
        if dst := instr.dst:
            self._same[dst] = dst
            self.definitions[dst] = instr
            if instr.op in RANGED:
                self.ranges.bounds[dst] = self.ranges.result(instr)

    def _remember(self, load: _Key, value: Operand, region: Region) -> None:
        if len(self._loads) >= _MOST_LOADS:
            del self._loads[next(iter(self._loads))]
        self._loads[load] = (value, region)

    def _exit(self, block: Block, value: Operand) -> None:
        block.value = value
        if block.exit is Exit.BRANCH:
            if negated := self.made_by(value, ops.BOOL_NOT):
                value = negated[0]
                block.end(Exit.BRANCH, value, block.targets[::-1])
            known = self.ranges.truth(value)
            if known is not None or block.targets[0] is block.targets[1]:
                block.end(Exit.JUMP, None, [block.target_if(bool(known))])
        elif block.exit is Exit.SWITCH and type(value) is Const:
            number = int(value.value)
            block.end(Exit.JUMP, None, [block.targets[number if 0 <= number < len(block.targets) else -1]])


def _fold(op: Intrinsic, args: Sequence[Operand]) -> Const | None:
    values = [arg.value for arg in args if type(arg) is Const]
    folded = op.fold(*values) if op.fold and len(values) == len(args) else None
    return None if folded is None else Const(op.result, folded if op.result is F64 else int(folded))


def _constant_field(base: Operand, offset: Operand) -> Const | None:
    """The value of an int field in read-only data, such as the code of a closure without captures."""
    if type(base) is not Datum or base.writable or type(offset) is not Const or offset.value in base.links:
        return None
    content = base.content.get(int(offset.value), b"")
    return integer(int.from_bytes(content, "little", signed=True)) if len(content) == WORD else None


def _are_apart(one: Sequence[object], other: Sequence[object]) -> bool:
    """Whether two accesses, each a base and an offset, are a word or more apart."""
    first, second = one[1], other[1]
    if one[0] is not other[0] or type(first) is not Const or type(second) is not Const:
        return False
    return abs(first.value - second.value) >= WORD
