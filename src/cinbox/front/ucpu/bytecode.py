"""UCBC bytecode: writing it, reading it, and listing it.

A header comes first. Each instruction is then a byte for its opcode, a byte for the count of its operands, and for each
operand a byte for its kind and two words. Bytecode is untrusted, so reading checks all of it.
"""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterator

from ...abi.binary import Binary
from ...abi.compiled import Sources
from ...abi.registers import LANES, STACK_REGISTER, VECTORS
from ...base.errors import CompileError, Location
from ...base.source import NO_SPAN, Span
from ...ir.intrinsics.numbers import bits_float
from .code import MOST_INSTRUCTIONS, TOO_LONG, Code
from .instructions import OPCODES, Instruction, Opcode
from .operands import CONDITION, CONDITIONS, FLOAT, IMMEDIATE, LANE, MEMORY, NO_BASE, REGISTER, STRING, VECTOR, Operand

_MAGIC, _VERSION = b"UCBC", 1
_HEADER = struct.Struct("<4sBII")  # Magic, version, entry, instructions.
_OPERAND = struct.Struct("<Bqq")
MOST_OPERANDS = 255

_RANGES = {
    REGISTER: range(STACK_REGISTER + 1),
    VECTOR: range(VECTORS),
    LANE: range(VECTORS),
    MEMORY: range(NO_BASE, STACK_REGISTER + 1),
    CONDITION: range(len(CONDITIONS)),
}


def encode_bytecode(code: Code) -> bytes:
    """The instructions and the entry as bytecode. Memory is stored beside it, by `abi/binary.py`."""
    numbers = {row: number for number, row in enumerate(OPCODES)}
    pieces = [_HEADER.pack(_MAGIC, _VERSION, code.entry, len(code.instructions))]
    for opcode, operands, _ in code.instructions:
        pieces += [bytes((numbers[opcode], len(operands))), *(_OPERAND.pack(*operand) for operand in operands)]
    return b"".join(pieces)


def decode_bytecode(name: str, data: bytes, span_of: Callable[[int], Span] = lambda index: NO_SPAN) -> Code:
    """The code in some bytecode, or a `CompileError` that names the file. `span_of` places each instruction."""

    def refuse(cause: str) -> CompileError:
        return CompileError(f"bad bytecode: {cause}", Location(name))

    if len(data) < _HEADER.size or not data.startswith(_MAGIC + bytes((_VERSION,))):
        raise refuse(f"it does not start with a header of UCBC version {_VERSION}")
    _, _, entry, count = _HEADER.unpack_from(data)
    if MOST_INSTRUCTIONS < count <= len(data):
        raise CompileError(TOO_LONG, Location(name))
    instructions = []
    known: dict[bytes, tuple[Opcode, tuple[Operand, ...]]] = {}
    end = _HEADER.size
    for index in range(count):
        start = end
        operand_count = data[start + 1] if start + 1 < len(data) else 0
        end += 2 + _OPERAND.size * operand_count
        if end > len(data):
            raise refuse(f"it ends within instruction {index} of {count}")
        if (encoded := data[start:end]) not in known:
            operands = tuple(map(Operand._make, _OPERAND.iter_unpack(encoded[2:])))
            if fault := _fault(encoded[0], operands):
                raise refuse(f"instruction {index}: {fault}")
            known[encoded] = OPCODES[encoded[0]], operands
        instructions.append(Instruction(*known[encoded], span_of(index)))
    return Code(instructions, entry)


def _fault(opcode: int, operands: tuple[Operand, ...]) -> str | None:
    if opcode >= len(OPCODES):
        return f"unknown opcode {opcode}"
    for number, (kind, value, extra) in enumerate(operands, 1):
        if kind > STRING:
            return f"operand {number} is of unknown kind {kind}"
        if value not in _RANGES.get(kind, (value,)) or (kind == LANE and extra not in range(LANES)):
            return f"operand {number} is out of range"
    objection = OPCODES[opcode].objection_to(operands)
    return objection.message if objection else None


def listing(name: str, data: bytes) -> Iterator[str]:
    """The lines that describe a version 3 file, or bare bytecode."""
    if data.startswith(Sources.CONTAINER):
        hint = "--emit cms shows the code of a compiled language"
        raise CompileError("This .bin holds source files, not UCPU bytecode", Location(name), hint)
    if data.startswith(_MAGIC):
        code = decode_bytecode(name, data)
        yield f"; UCBC disassembly: {len(code.instructions)} instructions, entry=0x{code.entry:x}"
    else:
        file = Binary(name, data)
        code = decode_bytecode(name, file.contents(file.mem_size)[1])
        layout = f"mem={file.mem_size} bytes, entry=0x{code.entry:x}, sp=0x{file.sp_init:x}"
        yield f"; CPUSA binary: {len(code.instructions)} instructions, {layout}"
    yield ";"
    for index, (opcode, operands, _) in enumerate(code.instructions):
        words = [opcode.mnemonic, *map(_spelling, operands)]
        if operands and operands[0].kind == CONDITION:
            words[:2] = [".".join(words[:2])]
        yield f"{index:04x}: {' '.join(words)}"


def _spelling(operand: Operand) -> str:
    kind, value, extra = operand
    if kind == MEMORY:
        if value == NO_BASE:
            return f"[#{extra}]"
        return f"[X{value}, #{extra}]" if extra else f"[X{value}]"
    if kind == CONDITION:
        return CONDITIONS[value]
    if kind == FLOAT:
        return repr(bits_float(value))
    forms = {REGISTER: "X{0}", IMMEDIATE: "#{0}", VECTOR: "V{0}", LANE: "V{0}.{1}", STRING: '"@{0}"'}
    return forms[kind].format(value, extra)
