"""Where there is no host to read a trap, turns each failure into a call that reports it and ends the program.

A failure inside the runtime or the library has no line of the user's. So a call that may lead to one first leaves its
own place in `user_place`: the line, above the number of the file.
"""

from __future__ import annotations

from bisect import bisect_right
from itertools import accumulate

from ..abi.c_library import error_code
from ..abi.dynamic import CLOSURE, type_name
from ..abi.faults import FAULTS
from ..abi.layout import FAULT_OPERANDS, WORD
from ..base.source import USER, Source, Span, encode, file_number, span_start
from ..ir import ops
from ..ir.builder import Builder
from ..ir.control import read_word, write_word
from ..ir.graphs import callees, components
from ..ir.intrinsics import CALL
from ..ir.model import Callee, Datum, Exit, Function, Instr, Module, Operand, integer
from .rewrite import rewrite

_FAILURES = set(ops.FAIL.values())
_TYPE_NAMES = "".join(f"{type_name(kind)}," for kind in range(CLOSURE + 1))  # A `{N:t}` carries them.
_FILE_BITS = 24
# As machine/faults.py words these two.
_TEMPLATES = {"exit": "The program exited with status {0}", "wild": FAULTS["wild"].message + " (memory size 0x{0:x})"}


class Reports:
    """Rewrites a program's failures. The runtime's `report` prints an error, and its `finish` exits.

    Without a `finish`, `exit` is an error too.
    """

    def __init__(self, sources: list[Source], report: Function, finish: Function | None) -> None:
        self._sources = sources
        self._line_starts: dict[Source, list[int]] = {}
        self._report = report
        self._finish = finish
        self._strings = Module(private=True)
        self._names = Datum("file names", WORD * len(sources), private=True)
        for number, source in enumerate(sources):
            if source.owner == USER:
                self._names.links[WORD * number] = (self._strings.string(encode(source.name)), 0)

    def add_to(self, functions: list[Function]) -> None:
        """Replaces the failures in these functions, which must be all of the program's."""
        unplaced = self._failing_without_place(functions)
        for function in functions:
            rewrite(function, unplaced, self._leave_place)
            rewrite(function, _FAILURES, self._replace_failure)

    def _failing_without_place(self, functions: list[Function]) -> set[Callee]:
        found: set[Callee] = {CALL}
        for group in components(functions, callees):
            instrs = (instr for function in group for instr in function.instrs())
            if any((each.op in _FAILURES or each.op in found) and self._place(each) is None for each in instrs):
                found.update(group)
        return found

    def _place(self, instr: Instr) -> int | None:
        """The instruction's innermost place that is in the user's own code, if any is."""
        span, inlined = instr.span, instr.inlined
        while (place := self._place_of(span)) is None and inlined:
            span, inlined = inlined.call, inlined.outer
        return place

    def _place_of(self, span: Span) -> int | None:
        number = file_number(self._sources, span)
        source = self._sources[number]
        if number < 0 or source.owner != USER:
            return None
        line = span_start(span) - source.base
        if source.text is not None:
            if source not in self._line_starts:
                self._line_starts[source] = [0, *accumulate(len(each) + 1 for each in source.text.split("\n"))]
            line = bisect_right(self._line_starts[source], line)
        return line << _FILE_BITS | number

    def _leave_place(self, b: Builder, instr: Instr) -> None:
        if (place := self._place(instr)) is not None:
            write_word(b, "user_place", integer(place))
        b.block.instrs.append(instr)

    def _replace_failure(self, b: Builder, instr: Instr) -> None:
        failing, following = b.new_block(cold=True), b.new_block(b.block.cold)
        b.branch(instr.args[0], failing, following)
        b.block = failing
        if instr.op is ops.FAIL_EXIT and self._finish:
            b.call(self._finish, instr.args[1])
        else:
            self._call_report(b, instr)
        b.block.end(Exit.STOP)
        b.block = following

    def _call_report(self, b: Builder, instr: Instr) -> None:
        name, operands = instr.op.fault, instr.args[1:]
        fault = FAULTS[name]
        if name == "exit":
            operands = [b.call(ops.INT_AND, operands[0], integer(0xFF))]
        elif name == "wild":
            operands = [read_word(b, "memory_size")]
        for position, operand in enumerate(operands):
            write_word(b, FAULT_OPERANDS + position, operand)
        message = _TEMPLATES.get(name, fault.message).replace(":t}", f":t{_TYPE_NAMES}}}")
        template: Operand = self._strings.string(encode(message))
        if fault.if_negative:
            is_negative = b.call(ops.INT_LT, operands[0], integer(0))
            template = b.select(is_negative, self._strings.string(encode(fault.if_negative)), template)
        line: Operand
        offset: Operand
        if (known := self._place(instr)) is None:
            place = read_word(b, "user_place")
            line = b.call(ops.UINT_SHR, place, integer(_FILE_BITS))
            number = b.call(ops.INT_AND, place, integer((1 << _FILE_BITS) - 1))
            is_listed = b.call(ops.UINT_LT, number, integer(len(self._sources)))  # A wild store may have hit it.
            offset = b.select(is_listed, b.call(ops.INT_MUL, number, integer(WORD)), integer(0))
        else:
            line, offset = integer(known >> _FILE_BITS), integer(known % (1 << _FILE_BITS) * WORD)
        b.call(self._report, b.call(ops.LOAD_STRING, self._names, offset), line, template, integer(error_code(name)))
