"""The instruction table. The assembler, the bytecode, the listing, the translator and the manual all read it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ...base.source import Span
from ...ir import ops
from ...ir.model import integer
from . import effects as e
from .core import Jump
from .effects import assigns, compares, in_lanes, inverse, jumps_if, loads, selects, signed, stores, updates
from .operands import LETTERS, Operand
from .system_calls import system_call


class Objection(NamedTuple):
    """Why some operands will not do."""

    message: str
    position: int | None = None  # Of the operand at fault, if one is.


class Opcode:
    """A row of the table. `keyword` is its long name. `forms` lists its operands by letter, with `|` between forms."""

    def __init__(self, mnemonic: str, keyword: str, forms: str, effect: e.Effect, doc: str) -> None:
        self.mnemonic = mnemonic
        self.keyword = keyword
        self.forms = [form.split() for form in forms.split("|")]
        self.effect = effect
        self.doc = doc

    def objection_to(self, operands: Sequence[Operand]) -> Objection | None:
        """None if the operands fit one of the forms. SYS may have more than it needs."""
        if self.mnemonic == "SYS":
            is_number = operands and operands[0].kind in LETTERS["immediate"].kinds
            return None if is_number else Objection("SYS requires an immediate call id")
        closest, wanted = -1, ""  # Of the form that fits the most operands.
        for form in self.forms:
            if len(form) == len(operands):
                wrong = [at for at, letter in enumerate(form) if operands[at].kind not in LETTERS[letter].kinds]
                if not wrong:
                    return None
                if wrong[0] > closest:
                    closest, wanted = wrong[0], LETTERS[form[wrong[0]]].description
        if closest < 0:
            return Objection(self.miscount(len(operands)))
        return Objection(f"Operand {closest + 1} of {self.mnemonic} must be {wanted}", closest)

    def miscount(self, given: int) -> str:
        """The error message for that many operands."""
        wanted = min(map(len, self.forms), key=lambda count: abs(count - given))
        return f"Argument count mismatch for {self.mnemonic}: expected {wanted}, got {given}"


class Instruction(NamedTuple):
    """One instruction of a program."""

    opcode: Opcode
    operands: tuple[Operand, ...]
    span: Span


_SHIFT_LEFT = ("d n s", assigns(ops.INT_SHL), "d = n << s")
_SHIFT_RIGHT = ("d n s", assigns(ops.UINT_SHR), "d = n >> s, shifting zeros in")
_SHIFT_SIGNED = ("d n s", assigns(ops.INT_SHR), "d = n >> s, keeping the sign")
_EXCLUSIVE_OR = ("d n s", assigns(ops.INT_XOR), "d = n ^ s")
_LOAD_4 = ("d a", loads(4), "load 4 bytes, zero-extended")
_STORE_4 = ("n a", stores(4), "store the low 4 bytes")
_IF_EQUAL = ("t", jumps_if("EQ"), "jump if EQ")
_NOTHING = ("", e.nothing, "nothing")
_VECTORS = "vd vn vm"

# An instruction's place here is its number in the bytecode.
OPCODES = [
    Opcode("MOV", "set", "d s", assigns(e.same), "d = s"),
    Opcode("LOAD", "load", *_LOAD_4),
    Opcode("STORE", "store", *_STORE_4),
    Opcode("ADD", "add", "d s", updates(ops.INT_ADD), "d += s"),
    Opcode("SUB", "subtract", "d s", updates(ops.INT_SUB), "d -= s"),
    Opcode("MUL", "multiply", "d s", updates(ops.INT_MUL), "d *= s"),
    Opcode("DIV", "divide", "d s", updates(ops.INT_DIV), "d /= s, signed, toward 0; s = 0 is `Division by zero`"),
    Opcode("AND", "and", "d s", updates(ops.INT_AND), "d &= s"),
    Opcode("OR", "or", "d s", updates(ops.INT_OR), "d |= s"),
    Opcode("XOR", "xor", "d s", updates(ops.INT_XOR), "d ^= s"),
    Opcode("SHL", "shift_left", "d s", updates(ops.INT_SHL), "d <<= s"),
    Opcode("SHR", "shift_right", "d s", updates(ops.UINT_SHR), "d >>= s, shifting zeros in"),
    Opcode("INC", "increment", "d", updates(e.incremented), "d += 1"),
    Opcode("DEC", "decrement", "d", updates(e.decremented), "d -= 1"),
    Opcode("CMP", "compare", "s s", lambda m: m.set_flags(m.source(0), m.source(1)), "flags of first - second"),
    Opcode("JMP", "jump", "t", lambda m: m.jump(0), "jump"),
    Opcode("JZ", "jump_zero", *_IF_EQUAL),
    Opcode("JNZ", "jump_not_zero", "t", jumps_if("NE"), "jump if NE"),
    Opcode("JE", "jump_equal", *_IF_EQUAL),
    Opcode("JL", "jump_less", "t", jumps_if("LT"), "jump if LT"),
    Opcode("JG", "jump_greater", "t", jumps_if("GT"), "jump if GT"),
    Opcode("PUSH", "push", "s", lambda m: m.push(m.source(0)), "push s; `push sp` stores the old SP"),
    Opcode("POP", "pop", "d", lambda m: m.write(0, m.pop()), "pop, then write d"),
    Opcode("CALL", "call", "t", e.call, "push `next`, then read t and jump"),
    Opcode("RET", "return", "", lambda m: Jump(m.pop()), "pop an index and jump to it"),
    Opcode("IN", "input", "d", assigns(lambda m: m.runtime("input#read_line_int")), "d = `ATOI` of an input line"),
    Opcode("OUT", "output", "s", e.output, "print s, as described below"),
    Opcode("HALT", "stop", "", lambda m: Jump(integer(-1)), "end the program"),
    Opcode("ADDS", "add_set", "d n s", e.with_flags(adds=True, carries=False), "d = n + s; flags"),
    Opcode("SUBS", "subtract_set", "d n s", e.with_flags(adds=False, carries=False), "d = n - s; flags"),
    Opcode("ADDC", "add_carry", "d n s", e.with_flags(adds=True, carries=True), "d = n + s + C; flags"),
    Opcode("SUBC", "subtract_carry", "d n s", e.with_flags(adds=False, carries=True), "d = n - s - (1 - C); flags"),
    Opcode("LSL", "logical_shift_left", *_SHIFT_LEFT),
    Opcode("LSR", "logical_shift_right", *_SHIFT_RIGHT),
    Opcode("ASR", "arithmetic_shift_right", *_SHIFT_SIGNED),
    Opcode("ROR", "rotate_right", "d n s", assigns(e.rotated), "d = n rotated right by s"),
    Opcode("MVN", "move_not", "d s", assigns(inverse), "d = ~s"),
    Opcode("EOR", "exclusive_or", *_EXCLUSIVE_OR),
    Opcode("BIC", "bit_clear", "d n s", assigns(e.with_second_inverted(ops.INT_AND)), "d = n & ~s"),
    Opcode("ORN", "or_not", "d n s", assigns(e.with_second_inverted(ops.INT_OR)), "d = n | ~s"),
    Opcode("LDR", "load_register", *_LOAD_4),
    Opcode("STR", "store_register", *_STORE_4),
    Opcode("LDP", "load_pair", "d d a", e.load_pair, "load 8 bytes at a and 8 at a + 8, then write both in order"),
    Opcode("STP", "store_pair", "n m a", e.store_pair, "store n at a, then m at a + 8"),
    Opcode("CBZ", "compare_branch_zero", "n t", compares(ops.INT_EQ), "jump if n = 0"),
    Opcode("CBNZ", "compare_branch_not_zero", "n t", compares(ops.INT_NE), "jump if n != 0"),
    Opcode("TBZ", "test_branch_zero", "n s t", e.tests_bit(ops.INT_EQ), "jump if bit s of n is 0"),
    Opcode("TBNZ", "test_branch_not_zero", "n s t", e.tests_bit(ops.INT_NE), "jump if bit s of n is 1"),
    Opcode("B", "branch", "t | t c | c t", e.branch, "jump, if c holds; also written `B.c t`"),
    Opcode("BL", "branch_link", "t", e.call, "as `CALL`: it pushes, and leaves `lr` alone"),
    Opcode("BR", "branch_register", "n", lambda m: m.jump(0), "jump to n"),
    Opcode("NOP", "nop", *_NOTHING),
    Opcode("WFE", "wait_event", *_NOTHING),
    Opcode("WFI", "wait_interrupt", *_NOTHING),
    Opcode("SEV", "send_event", *_NOTHING),
    Opcode("CSEL", "select", "d n s c", selects(e.same), "d = c ? n : s"),
    Opcode("CSINC", "select_increment", "d n s c", selects(e.incremented), "d = c ? n : s + 1"),
    Opcode("CSINV", "select_invert", "d n s c", selects(inverse), "d = c ? n : ~s"),
    Opcode("CSNEG", "select_negate", "d n s c", selects(e.negated), "d = c ? n : -s"),
    Opcode("SXTB", "sign_extend_byte", "d s", assigns(signed(8)), "the low 8 bits, sign-extended"),
    Opcode("SXTH", "sign_extend_half", "d s", assigns(signed(16)), "the low 16 bits, sign-extended"),
    Opcode("SXTW", "sign_extend_word", "d s", assigns(signed(32)), "the low 32 bits, sign-extended"),
    Opcode("UXTB", "zero_extend_byte", "d s", assigns(e.low_bits(8)), "the low 8 bits"),
    Opcode("UXTH", "zero_extend_half", "d s", assigns(e.low_bits(16)), "the low 16 bits"),
    Opcode("CLZ", "count_leading_zeros", "d s", assigns(ops.INT_CLZ), "leading zero bits; 64 for 0"),
    Opcode(
        "CLS",
        "count_leading_sign",
        "d s",
        assigns(e.leading_sign_bits),
        "how many bits below bit 63 repeat it",
    ),
    Opcode("RBIT", "reverse_bits", "d s", assigns(e.reversed_in(1)), "the 64 bits reversed"),
    Opcode("REV", "reverse_bytes", "d s", assigns(e.reversed_in(8)), "the 8 bytes reversed"),
    Opcode("FADD", "float_add", _VECTORS, in_lanes(ops.FLOAT_ADD, 1), "vd = vn + vm"),
    Opcode("FSUB", "float_subtract", _VECTORS, in_lanes(ops.FLOAT_SUB, 1), "vd = vn - vm"),
    Opcode("FMUL", "float_multiply", _VECTORS, in_lanes(ops.FLOAT_MUL, 1), "vd = vn * vm"),
    Opcode(
        "FDIV",
        "float_divide",
        _VECTORS,
        in_lanes(ops.FLOAT_DIV, 1, "float_division"),
        "vd = vn / vm; vm = 0 is `Float division by zero`",
    ),
    Opcode("FCMP", "float_compare", "vn vm", e.compare_floats, "N = vn < vm, Z = vn == vm, C = vn >= vm, V = 0"),
    Opcode(
        "FCVT",
        "float_convert",
        "d vn | d lane | vd n",
        e.convert,
        "float to integer toward 0, with -2^63 for NaN or out of range; or signed integer to float",
    ),
    Opcode("FABS", "float_abs", "vd vn", in_lanes(ops.FLOAT_ABS, 1), "clear the sign"),
    Opcode("FNEG", "float_negate", "vd vn", in_lanes(ops.FLOAT_NEG, 1), "flip the sign"),
    Opcode("LDRS", "load_float", "vd a", e.loads_singles(1), "load a 4-byte single"),
    Opcode("STRS", "store_float", "vn a", e.stores_singles(1), "round to a single and store it"),
    Opcode("VADD", "vec_add", _VECTORS, in_lanes(ops.FLOAT_ADD, 4), "+ in all four lanes"),
    Opcode("VSUB", "vec_subtract", _VECTORS, in_lanes(ops.FLOAT_SUB, 4), "- in all four lanes"),
    Opcode("VMUL", "vec_multiply", _VECTORS, in_lanes(ops.FLOAT_MUL, 4), "* in all four lanes"),
    Opcode(
        "VDIV",
        "vec_divide",
        _VECTORS,
        in_lanes(ops.FLOAT_DIV, 4, "vector_division"),
        "/ in all four lanes; a 0 in vm is `Vector division by zero`",
    ),
    Opcode("VLD1", "vec_load", "vd a", e.loads_singles(4), "load four singles, in one 16-byte access"),
    Opcode("VST1", "vec_store", "vn a", e.stores_singles(4), "store four singles, in one 16-byte access"),
    Opcode("LB", "load_byte", "d a", loads(1, signed(8)), "load 1 byte, sign-extended"),
    Opcode("LH", "load_half", "d a", loads(2, signed(16)), "load 2 bytes, sign-extended"),
    Opcode("LW", "load_word", "d a", loads(4, signed(32)), "load 4 bytes, sign-extended"),
    Opcode("LD", "load_double", "d a", loads(8), "load 8 bytes"),
    Opcode("SB", "store_byte", "n a", stores(1), "store the low byte"),
    Opcode("SH", "store_half", "n a", stores(2), "store the low 2 bytes"),
    Opcode("SW", "store_word", *_STORE_4),
    Opcode("SD", "store_double", "n a", stores(8), "store 8 bytes"),
    Opcode("ADDI", "add_imm", "d n s", assigns(ops.INT_ADD), "d = n + s"),
    Opcode("SLTI", "set_less_than_imm", "d n s", assigns(e.truth_of(ops.INT_LT)), "d = 1 if n < s, signed; else 0"),
    Opcode("SLTIU", "set_less_than_imm_unsigned", "d n s", assigns(e.truth_of(ops.UINT_LT)), "the same, unsigned"),
    Opcode("XORI", "xor_imm", *_EXCLUSIVE_OR),
    Opcode("ORI", "or_imm", "d n s", assigns(ops.INT_OR), "d = n | s"),
    Opcode("ANDI", "and_imm", "d n s", assigns(ops.INT_AND), "d = n & s"),
    Opcode("SLLI", "shift_left_logical_imm", *_SHIFT_LEFT),
    Opcode("SRLI", "shift_right_logical_imm", *_SHIFT_RIGHT),
    Opcode("SRAI", "shift_right_arithmetic_imm", *_SHIFT_SIGNED),
    Opcode("BEQ", "branch_equal", "n m t", compares(ops.INT_EQ), "jump if n = m"),
    Opcode("BNE", "branch_not_equal", "n m t", compares(ops.INT_NE), "jump if n != m"),
    Opcode("BLT", "branch_less_than", "n m t", compares(ops.INT_LT), "jump if n < m, signed"),
    Opcode("BGE", "branch_greater_equal", "n m t", compares(ops.INT_GE), "jump if n >= m, signed"),
    Opcode("BLTU", "branch_less_than_unsigned", "n m t", compares(ops.UINT_LT), "jump if n < m, unsigned"),
    Opcode("BGEU", "branch_greater_equal_unsigned", "n m t", compares(ops.UINT_GE), "jump if n >= m, unsigned"),
    Opcode(
        "JALR",
        "jump_and_link_register",
        "n | d n | n immediate | d n immediate | memory | d memory",
        e.jump_and_link_register,
        "jump to n + immediate, or to the address of the memory operand, which is not read; d = `next`",
    ),
    Opcode("JAL", "jump_and_link", "d t", e.jump_and_link, "jump; d = `next`"),
    Opcode("LUI", "load_upper_imm", "d s", assigns(e.upper_immediate), "d = (s & 0xFFFFF) << 12"),
    Opcode(
        "AUIPC",
        "add_upper_imm_pc",
        "d s",
        assigns(lambda m, s: m.op(ops.INT_ADD, m.state.next_index(), e.upper_immediate(m, s))),
        "d = `next` + ((s & 0xFFFFF) << 12)",
    ),
    Opcode("SYS", "syscall", "immediate", system_call, "a system call, by its number"),
]

BY_NAME = {name: row for row in OPCODES for name in (row.keyword.upper(), row.mnemonic)}
