"""Assembly or a `.bin` to IR.

All the code gets the compact form of stepping.py, and what may run often also the fast form of regions.py.
"""

from __future__ import annotations

from ...abi.binary import Binary
from ...abi.pages import PAGE_SIZE
from ...base.source import Source
from ...ir import ops
from ...ir.builder import Builder
from ...ir.model import Datum, Function, integer
from ...ir.types import VOID
from ..unit import Unit
from .assembler import assemble
from .bytecode import decode_bytecode
from .code import Code
from .flow import Plan
from .regions import MOST_DEPTH, Regions
from .stepping import Stepper

# A SYS call is one instruction, however many digits it works out.
_ARITHMETIC = tuple(f"runtime/{name}.cin" for name in ("exact", "float_text", "power", "sha256", "trigonometry"))


def translate(unit: Unit, source: Source, is_main: bool) -> dict[str, Function]:
    """Makes the program the unit's `main`. It exports nothing."""
    code = _read_binary(unit, source) if source.text is None else assemble(unit, source)
    unit.shared["ucpu"] = code
    unit.unmetered = _ARITHMETIC
    if unit.coverage:
        for instruction in code.instructions:
            unit.coverage.list_statement(instruction.span)
    data = Datum("data", code.data_end, private=False)
    data.content = dict(code.memory)
    unit.module.data.append(data)
    main = unit.module.main = Function("<main>", [], VOID)
    main.pending = lambda: _build_main(unit, code, Builder(main))
    return {}


def _read_binary(unit: Unit, source: Source) -> Code:
    file = Binary(source.name, unit.program.data)
    unit.module.layout = file.layout
    pages, bytecode = file.contents(file.mem_size)
    code = decode_bytecode(source.name, bytecode, lambda index: source.span(index, index))
    for page in pages.committed():
        if content := pages.read(page, PAGE_SIZE).rstrip(b"\0"):
            code.memory.append((page, content))
            code.data_end = page + len(content)
    return code


def _build_main(unit: Unit, code: Code, b: Builder) -> None:
    """`main` calls `enter` with each index that it returns, until one lies outside the program."""
    plan = Plan(code)
    enter = Regions(unit, code, plan, Stepper(unit, code, plan.borrows).build()).enter
    b.call(unit.require("ucpu#memory#start"))
    pc = b.copy(integer(code.entry))
    test, body, done = b.new_block(), b.new_block(), b.new_block()
    b.continue_in(test)
    b.branch(b.call(ops.UINT_LT, pc, integer(plan.length)), body, done)
    b.block = body
    b.call_into(pc, enter, pc, integer(MOST_DEPTH))
    b.jump(test)
    b.block = done
    b.ret()
