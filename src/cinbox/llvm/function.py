"""Selects the instructions for one function.

Every function takes the instance's memory first, and a reference is an offset from it. A register that is written
more than once is a stack slot, which LLVM turns back into values.
"""

from __future__ import annotations

import struct
from collections import Counter
from collections.abc import Callable

from ..abi.layout import CONTROL, FAULT_OPERANDS, STRING_BYTES_OFFSET, WORD
from ..abi.native import PRIVATE
from ..ir import ops
from ..ir.flow import Loop
from ..ir.intrinsics import Intrinsic
from ..ir.model import Block, Const, Datum, Exit, Function, FunctionRef, Import, Instr, Operand, Reg, integer
from ..ir.types import BOOL, F64, REF, VOID, Type
from .aliases import ANY, STRINGS, Path
from .primitives import LOGIC, PRIMITIVES, TYPES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .module import ModuleWriter

Value = tuple[str, str]  # Its type and its name.

OWN_C_FUNCTIONS = "system#c_cinbox_"  # The launcher defines these, and they take the memory first.

_STACK_POINTER: Path = (f"word {CONTROL['stack_pointer']}",)


def type_name(type: Type) -> str:
    """LLVM's name for the type of a register."""
    return "i1" if type is BOOL else TYPES[type.machine]


def _loop_hints(function: Function, loop: Loop) -> list[str]:
    """The names of the loop's `llvm.loop` metadata."""
    if loop.header.cold or function.is_of_runtime:  # The runtime's are short.
        return ["disable_nonforced"]
    hints = []
    if loop.header.finite and len(loop.latches) == 1:  # Or LLVM cannot count the trips up to an inclusive bound.
        hints.append("mustprogress")
    if loop.children:
        hints.append("unroll.runtime.disable")
    return hints


class FunctionWriter:
    """Making one writes the function's body to `lines`."""

    def __init__(self, module: ModuleWriter, function: Function) -> None:
        self.module = module
        self.function = function
        self.lines: list[str] = []
        self._count = 0
        flow = module.inlining.flows[function]
        blocks = flow.order
        tags = {loop: module.loop_tag(_loop_hints(function, loop)) for loop in reversed(flow.loops)}
        latches = {latch: tag for loop, tag in tags.items() for latch in loop.latches}
        self._labels = {block: f"b{number}" for number, block in enumerate(blocks)}
        self._values = {parameter: f"%p{number}" for number, parameter in enumerate(function.parameters)}
        writes = Counter([*function.parameters, *(instr.dst for block in blocks for instr in block.instrs)])
        self._slots: dict[Reg, str] = {}
        for reg, times in writes.items():
            if reg and times > 1:
                self._slots[reg] = self._emit(f"alloca {type_name(reg.type)}")
                if reg in self._values:
                    self._assign(reg, self._values[reg])
        self.lines.append("br label %b0")
        for block in blocks:
            self.lines.append(f"{self._labels[block]}:")
            for instr in block.instrs:
                self._instruction(instr)
            self._exit(block)
            self.lines[-1] += latches.get(block, "")

    def _fresh(self) -> str:
        self._count += 1
        return f"%v{self._count}"

    def _emit(self, expression: str) -> str:
        name = self._fresh()
        self.lines.append(f"{name} = {expression}")
        return name

    def _read(self, operand: Operand) -> str:
        if isinstance(operand, Reg):
            slot = self._slots.get(operand)
            return self._emit(f"load {type_name(operand.type)}, ptr {slot}") if slot else self._values[operand]
        if isinstance(operand, Const):
            return f"0x{struct.pack('>d', operand.value).hex()}" if operand.type is F64 else str(int(operand.value))
        if isinstance(operand, Datum):
            return str(operand.address)
        assert isinstance(operand, FunctionRef), operand
        return str(self.module.linked.numbered[operand.function])

    def _typed(self, operand: Operand) -> str:
        return f"{type_name(operand.type)} {self._read(operand)}"

    def _assign(self, reg: Reg, value: str) -> None:
        if reg in self._slots:
            self.lines.append(f"store {type_name(reg.type)} {value}, ptr {self._slots[reg]}")
        else:
            self._values[reg] = value

    def _instruction(self, instr: Instr) -> None:
        op = instr.op
        if not isinstance(op, Intrinsic):
            result = self._call(instr)
        else:
            result = _SPECIAL.get(op.primitive, FunctionWriter._primitives)(self, instr)
        if instr.dst:
            assert result, op
            self._assign(instr.dst, result)

    def _primitives(self, instr: Instr) -> str | None:
        assert isinstance(instr.op, Intrinsic)
        if instr.op is ops.REF_ADD and self.module.aliases:
            return self._emit(f"add nsw {self._typed(instr.args[0])}, {self._read(instr.args[1])}")
        if instr.op.width:
            return self._access(instr)
        return self._evaluate(instr, instr.op.primitive.split())

    def _select(self, instr: Instr) -> str:
        if instr.args[0].type is BOOL:
            return self._emit(f"select {', '.join(map(self._typed, instr.args))}")
        return self._evaluate(instr, ["v128.select"])

    def _evaluate(self, instr: Instr, names: list[str]) -> str:
        """A lowering may name several primitives, which work on a stack."""
        stack = [(type_name(arg.type), self._read(arg)) for arg in instr.args]
        for name in names:
            row = PRIMITIVES[name]
            count = len(row.operands)
            if name in LOGIC and all(type == "i1" for type, _ in stack[-count:]):
                row = LOGIC[name]
            result = self._fresh()
            self.lines.append(row.template.format(*map(self._convert, stack[-count:], row.operands), r=result))
            stack[-count:] = [(row.result, result)]
        return self._convert(stack[0], type_name(instr.op.result))

    def _convert(self, value: Value, wanted: str) -> str:
        """Between one bit and WebAssembly's i32."""
        type, name = value
        if type == wanted:
            return name
        return self._emit(f"icmp ne {type} {name}, 0" if wanted == "i1" else f"zext i1 {name} to {wanted}")

    def _pointer(self, *offsets: Operand) -> str:
        pointer, flags = "%memory", "inbounds" if self.module.aliases else ""
        for offset in offsets:
            if (distance := self._read(offset)) != "0":
                pointer = self._emit(f"getelementptr {flags} i8, ptr {pointer}, i64 {distance}")
        return pointer

    def _load(self, type: str, pointer: str, path: Path) -> str:
        return self._emit(f"load {type}, ptr {pointer}, align 1{self.module.alias_tag(path)}")

    def _store(self, value: str, pointer: str, path: Path) -> None:
        self.lines.append(f"store {value}, ptr {pointer}, align 1{self.module.alias_tag(path)}")

    def _access(self, instr: Instr) -> str | None:
        aliases = self.module.aliases
        path = aliases.path(self.function, instr) if aliases else ANY
        op, pointer = instr.op, self._pointer(*instr.args[:2])
        narrow = f"i{8 * op.width}" if op.width < WORD else None
        if op.result is not VOID:
            value = self._load(narrow or type_name(op.result), pointer, path)
            return self._emit(f"zext {narrow} {value} to i64") if narrow else value
        value = self._typed(instr.args[2])
        if narrow:
            value = f"{narrow} {self._emit(f'trunc {value} to {narrow}')}"
        self._store(value, pointer, path)
        if path == _STACK_POINTER:  # The next frame may hold another kind at the same address.
            self.lines.append('fence syncscope("singlethread") seq_cst')
        return None

    def _header_word(self, instr: Instr, offset: int) -> str:
        return self._load("i64", self._pointer(instr.args[0], integer(offset)), STRINGS)

    def _bulk(self, instr: Instr) -> None:
        to, source, count = instr.args
        if source.type is REF:
            call, second = "memmove", f"ptr {self._pointer(source)}"
        else:
            call, second = "memset", f"i8 {self._emit(f'trunc {self._typed(source)} to i8')}"
        arguments = f"ptr {self._pointer(to)}, {second}, {self._typed(count)}, i1 false"
        self.lines.append(f"call void @llvm.{call}({arguments}){self.module.alias_tag(ANY)}")

    def _private(self, name: str) -> str:
        return self._pointer(integer(PRIVATE[name]))

    def _fixed(self, name: str, type: str) -> str:
        return self._emit(f"load {type}, ptr {self._private(name)}, !invariant.load !{{}}")

    def _cell(self, instr: Instr) -> str | None:
        name = instr.op.cell
        if name == "zero":  # It hides a constant from wasmtime, and LLVM is better off knowing.
            return "0"
        if not instr.args:
            return self._load("i64", self._private(name), (name,))
        self._store(self._typed(instr.args[0]), self._private(name), (name,))
        return None

    def _stack_exhausted(self, instr: Instr) -> str:
        frame = self._emit("call ptr @llvm.frameaddress(i32 0)")
        return self._emit(f"icmp ult ptr {frame}, {self._fixed('stack_limit', 'ptr')}")

    def _host(self, instr: Instr) -> None:
        self.lines.append(f"call void {self._fixed('host', 'ptr')}(ptr %memory)")

    def _call(self, instr: Instr) -> str | None:
        op = instr.op
        if isinstance(op, Import):  # A C function, which takes a reference as a pointer.
            arguments = [f"ptr {self._pointer(arg)}" if arg.type is REF else self._typed(arg) for arg in instr.args]
            if op.name.startswith(OWN_C_FUNCTIONS):
                arguments.insert(0, "ptr %memory")
            call = f"call {type_name(op.result)} {self.module.c_function(op)}({', '.join(arguments)})"
        else:
            assert isinstance(op, Function)
            listed = ", ".join(["ptr %memory", *map(self._typed, instr.args)])
            call = f"call fastcc {type_name(op.result)} {self.module.name(op)}({listed})"
            if op.cold:
                call += " cold"
            if instr in self.module.inlining.refused:
                call += " noinline"
            call += self.module.site(self.function, instr)
        if op.result is not VOID:
            return self._emit(call)
        self.lines.append(call)
        return None

    def _fail(self, instr: Instr) -> None:
        label = self._fresh()[1:]
        self.lines += [f"br {self._typed(instr.args[0])}, label %{label}.stop, label %{label}", f"{label}.stop:"]
        for position, operand in enumerate(instr.args[1:]):
            if not isinstance(operand, Const):
                self._store(self._typed(operand), self._pointer(integer((FAULT_OPERANDS + position) * WORD)), ANY)
        site = self.module.site(self.function, instr)
        self.lines += [f"call void @stop(ptr %memory){site}", "unreachable", f"{label}:"]

    def _exit(self, block: Block) -> None:
        labels = [f"label %{self._labels[target]}" for target in block.targets]
        value = self._typed(block.value) if block.value else "void"
        if block.exit is Exit.JUMP:
            self.lines.append(f"br {labels[0]}")
        elif block.exit is Exit.BRANCH:
            first, second = (target.cold for target in block.targets)
            weights = "i32 1, i32 2000" if first else "i32 2000, i32 1"
            hint = f', !prof !{{!"branch_weights", {weights}}}' if first != second else ""
            self.lines.append(f"br {value}, {labels[0]}, {labels[1]}{hint}")
        elif block.exit is Exit.SWITCH:
            cases = (f"i64 {number}, {label}" for number, label in enumerate(labels) if label != labels[-1])
            self.lines.append(f"switch {value}, {labels[-1]} [{' '.join(cases)}]")
        else:
            self.lines.append(f"ret {value}" if block.exit is Exit.RETURN else "unreachable")


_SPECIAL: dict[str, Callable[[FunctionWriter, Instr], str | None]] = {
    "move": lambda self, instr: self._read(instr.args[0]),
    "cast": lambda self, instr: self._read(instr.args[0]),
    "select": FunctionWriter._select,
    "fail": FunctionWriter._fail,
    "memory.copy": FunctionWriter._bulk,
    "memory.fill": FunctionWriter._bulk,
    "memory.end": lambda self, instr: self._fixed("memory_end", "i64"),
    "stack.exhausted": FunctionWriter._stack_exhausted,
    "cell.get": FunctionWriter._cell,
    "cell.set": FunctionWriter._cell,
    "nop": lambda self, instr: None,
    "host": FunctionWriter._host,
    "string.size": lambda self, instr: self._header_word(instr, 0),
    "string.bytes": lambda self, instr: self._header_word(instr, STRING_BYTES_OFFSET),
}
