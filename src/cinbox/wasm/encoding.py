"""The WebAssembly binary format: numbers, vectors, sections and opcodes."""

from __future__ import annotations

from collections.abc import Iterable

from ..ir.types import Type

VALUE_TYPES = {"i32": b"\x7f", "i64": b"\x7e", "f64": b"\x7c", "v128": b"\x7b", "": b""}
_ONE_BYTE = [bytes((value,)) for value in range(0x80)]


def unsigned(value: int) -> bytes:
    """An integer of 0 or more, in LEB128."""
    if value < 0x80:
        return _ONE_BYTE[value]
    encoded = bytearray()
    while value >= 0x80:
        encoded.append(value & 0x7F | 0x80)
        value >>= 7
    encoded.append(value)
    return bytes(encoded)


def signed(value: int) -> bytes:
    """An integer in signed LEB128."""
    if -0x40 <= value < 0x40:
        return _ONE_BYTE[value & 0x7F]
    encoded = bytearray()
    while not -0x40 <= value < 0x40:
        encoded.append(value & 0x7F | 0x80)
        value >>= 7
    encoded.append(value & 0x7F)
    return bytes(encoded)


def vector(items: Iterable[bytes]) -> bytes:
    """The count of the items, and then the items."""
    listed = list(items)
    return unsigned(len(listed)) + b"".join(listed)


def sized(content: bytes) -> bytes:
    """The length of the content, and then the content."""
    return unsigned(len(content)) + content


def name(text: str) -> bytes:
    """A string as the format has it."""
    return sized(text.encode())


def section(number: int, items: Iterable[bytes]) -> bytes:
    """A section that is a vector of these items."""
    return bytes((number,)) + sized(vector(items))


def function_type(parameters: Iterable[Type], result: Type) -> bytes:
    """A function's type, as the type section has it."""
    return b"\x60" + vector([VALUE_TYPES[each.machine] for each in parameters]) + sized(VALUE_TYPES[result.machine])


def _opcodes(first: int, prefix: str, names: str) -> dict[str, bytes]:
    """Opcodes that are numbered one after another from `first`."""
    return {prefix + each: bytes((first + offset,)) for offset, each in enumerate(names.split())}


def _vector_opcodes(first: int, prefix: str, names: str) -> dict[str, bytes]:
    """The same for SIMD opcodes. A `?` stands for one that is not used."""
    return {
        name: b"\xfd" + unsigned(code[0]) for name, code in _opcodes(first, prefix, names).items() if "?" not in name
    }


_INTEGER_TESTS = "eqz eq ne lt_s lt_u gt_s gt_u le_s le_u ge_s ge_u"
_INTEGER_OPERATIONS = "clz ctz popcnt add sub mul div_s div_u rem_s rem_u and or xor shl shr_s shr_u rotl rotr"
_FLOAT_OPERATIONS = "abs neg ceil floor trunc nearest sqrt add sub mul div min max copysign"

OPCODES = {
    **_opcodes(0x00, "", "unreachable nop block loop if else"),
    **_opcodes(0x0B, "", "end br br_if br_table return call call_indirect"),
    **_opcodes(0x1A, "", "drop select"),
    **_opcodes(0x20, "", "local.get local.set local.tee global.get global.set"),
    **_opcodes(0x28, "", "i32.load i64.load f32.load f64.load"),
    **_opcodes(0x30, "i64.", "load8_s load8_u load16_s load16_u load32_s load32_u"),
    **_opcodes(0x36, "", "i32.store i64.store f32.store f64.store"),
    **_opcodes(0x3C, "i64.", "store8 store16 store32"),
    **_opcodes(0x41, "", "i32.const i64.const f32.const f64.const"),
    **_opcodes(0x45, "i32.", _INTEGER_TESTS),
    **_opcodes(0x50, "i64.", _INTEGER_TESTS),
    **_opcodes(0x61, "f64.", "eq ne lt gt le ge"),
    **_opcodes(0x67, "i32.", _INTEGER_OPERATIONS),
    **_opcodes(0x79, "i64.", _INTEGER_OPERATIONS),
    **_opcodes(0x99, "f64.", _FLOAT_OPERATIONS),
    **_opcodes(0xA7, "i32.", "wrap_i64"),
    **_opcodes(0xAC, "i64.", "extend_i32_s extend_i32_u"),
    **_opcodes(0xB6, "", "f32.demote_f64 f64.convert_i32_s f64.convert_i32_u f64.convert_i64_s f64.convert_i64_u"),
    **_opcodes(
        0xBB, "", "f64.promote_f32 i32.reinterpret_f32 i64.reinterpret_f64 f32.reinterpret_i32 f64.reinterpret_i64"
    ),
    **_opcodes(0xC2, "i64.", "extend8_s extend16_s extend32_s"),
    "i64.trunc_sat_f64_s": b"\xfc\x06",
    "i64.trunc_sat_f64_u": b"\xfc\x07",
    **_vector_opcodes(0x00, "v128.", "load"),
    **_vector_opcodes(0x0B, "", "v128.store ? ? ? ? ? ? i64x2.splat ? f64x2.splat"),
    **_vector_opcodes(0x47, "f64x2.", "eq ne lt gt le ge"),
    **_vector_opcodes(0x4E, "v128.", "and ? or xor bitselect"),
    **_vector_opcodes(0xC1, "i64x2.", "neg"),
    **_vector_opcodes(0xCE, "i64x2.", "add ? ? sub ? ? ? mul eq ne lt_s gt_s le_s ge_s"),
    **_vector_opcodes(0xEC, "f64x2.", "abs neg ? sqrt add sub mul div"),
    "i64x2.lane0": b"\xfd\x1d\x00",
    "i64x2.lane1": b"\xfd\x1d\x01",
    "memory.copy": b"\xfc\x0a\x00\x00",
    "memory.fill": b"\xfc\x0b\x00",
}
