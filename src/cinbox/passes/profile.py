"""Makes code say which of the user's lines it is running, and count what that line allocates, for `--profile`.

The program keeps the running line in a word of its memory (abi/measures.py), which the host samples. The stores go in
after the optimiser, so that the profile is of the code that other runs have:

    %caller = load @profile, RUNNING_ROW
    store @profile, RUNNING_ROW, <line 7>
    ...
    store @profile, RUNNING_ROW, %caller
    ret

The library, the runtime and the collector store nothing, so their time counts for the line that called them. Where
they were inlined, an instruction's line is that of the innermost call that the user wrote.
"""

from __future__ import annotations

from ..abi.measures import BYTES, FIRST_ROW, MOST_PRIVATE_BYTES, OBJECTS, ROW_BYTES, RUNNING_ROW, Row, Table
from ..base.lines import UserLines
from ..base.source import NO_SPAN, SourceMap, Span
from ..ir import ops
from ..ir.builder import Builder
from ..ir.control import add_to_word, load_word, store_bits
from ..ir.model import Block, Datum, Exit, Function, Inlined, Instr, Operand, Reg, integer
from ..ir.types import I64

_NO_LINE = Row(0, 0)


class Profile:
    """Show it each function with `prepare` before the optimiser runs, and with `instrument` afterwards."""

    def __init__(self, sources: SourceMap, allocator: Function) -> None:
        self._lines = UserLines(sources)
        self._allocator = allocator
        self._datum = Datum("profile", FIRST_ROW + ROW_BYTES, private=True)
        self._offsets = {_NO_LINE: integer(0)}  # Of each row, from the first.
        self._of_span: dict[Span, Operand] = {}  # The offset of the row for each span of the user's.

    def prepare(self, function: Function) -> None:
        """Notes whose lines the function's are, before any are inlined. Marks where the allocator starts."""
        if function is self._allocator:
            function.blocks[0].instrs.insert(0, Instr(ops.ALLOCATES, None, function.parameters[:1], function.span))
        if function.runtime:
            return
        spans = [instr.span for instr in function.instrs()] + [block.span for block in function.blocks]
        places = {span: place for span in dict.fromkeys(spans) if (place := self._lines.line_of(span))}
        start = self._lines.line_of(function.span)
        for span, (source, line) in places.items():
            function_line = start[1] if start and start[0] is source else 0
            row = Row(source.base, line, function.name, function_line)
            offset = self._offsets.setdefault(row, integer(len(self._offsets) * ROW_BYTES))
            if span != function.span or span not in self._of_span:  # A closure's span is also where it is made.
                self._of_span[span] = offset
        self._datum.size = FIRST_ROW + len(self._offsets) * ROW_BYTES
        self._datum.private = self._datum.size <= MOST_PRIVATE_BYTES

    def instrument(self, function: Function) -> None:
        """Adds the stores of the running line, and the counting of allocations."""
        caller = Reg(I64, "caller")
        has_lines = any(self._row_of(block.span, block.inlined) for block in function.blocks) or any(
            self._row_of(instr.span, instr.inlined) for instr in function.instrs()
        )
        for block in function.blocks:
            self._rewrite(function, block, caller if has_lines else None)
        if has_lines:
            load = Instr(ops.LOAD[I64], caller, (self._datum, integer(RUNNING_ROW)), NO_SPAN)
            function.blocks[0].instrs.insert(0, load)

    def _rewrite(self, function: Function, block: Block, caller: Reg | None) -> None:
        """Without `caller`, the function has none of the user's lines."""
        instrs, block.instrs = block.instrs, []
        b = Builder(function, block)
        running = self._row_of(block.span, block.inlined)
        if running:  # It starts a loop, which may be empty.
            store_bits(b, self._datum, RUNNING_ROW, running)
        for instr in instrs:
            b.span, b.inlined = instr.span, instr.inlined
            if caller and instr.span != NO_SPAN and instr.op is not ops.MOVE:
                row = self._row_of(instr.span, instr.inlined) or caller
                if row is not running:
                    store_bits(b, self._datum, RUNNING_ROW, row)
                    running = row
            if instr.op is ops.ALLOCATES:
                self._count_allocation(b, instr.args[0])
            else:
                block.instrs.append(instr)
        if caller and block.exit is Exit.RETURN:
            store_bits(b, self._datum, RUNNING_ROW, caller)

    def _row_of(self, span: Span, inlined: Inlined | None) -> Operand | None:
        while span not in self._of_span and inlined:
            span, inlined = inlined.call, inlined.outer
        return self._of_span.get(span)

    def _count_allocation(self, b: Builder, size: Operand) -> None:
        row = b.call(ops.REF_ADD, self._datum, load_word(b, I64, self._datum, integer(RUNNING_ROW)))
        add_to_word(b, row, integer(FIRST_ROW + BYTES), size)
        add_to_word(b, row, integer(FIRST_ROW + OBJECTS), integer(1))

    def table(self) -> Table:
        """What each row is about, once the data has been placed."""
        return Table(self._datum.address, list(self._offsets))
