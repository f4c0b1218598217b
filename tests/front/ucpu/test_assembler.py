import assembly_reference
import pytest

import cinbox

ERRORS = [
    ("jge main", "Unknown instruction: jge", "B.GE"),
    ("moov x1, 1", "Unknown instruction: moov", "did you mean MOV?"),
    ("db 1", "Unknown instruction: db", ".data"),
    ("jmp.eq 0", "Unknown instruction: jmp.eq", ""),
    ("b.xx 0", "Unknown instruction: b.xx", ""),
    ("equ N, 1", "Unknown instruction: equ", ""),
    ("set x1", "Argument count mismatch for MOV: expected 2, got 1", ""),
    ("b", "Argument count mismatch for B: expected 1, got 0", ""),
    ("b.eq 0, 1", "Argument count mismatch for B: expected 1, got 2", ""),
    ("jalr x1, x2, 3, 4", "Argument count mismatch for JALR: expected 3, got 4", ""),
    ("mov v0, 1", "Operand 1 of MOV must be a register", ""),
    ("fadd v0, v1.1, v2", "Operand 2 of FADD must be a vector register", ""),
    ("fcvt v0, 1", "Operand 2 of FCVT must be a register", ""),
    ("fcvt x0, x1", "Operand 2 of FCVT must be a vector register", ""),
    ("csel x0, x1, 2, 3", "Operand 4 of CSEL must be a condition", ""),
    ("b 1, 2", "Operand 2 of B must be a condition", ""),
    ("jalr 5", "Operand 1 of JALR must be a register", ""),
    ("sys", "SYS requires an immediate call id", ""),
    ("sys x1", "SYS requires an immediate call id", ""),
    ("again: jmp agian", "Undefined label: agian", "did you mean again?"),
    ("out x32", "Undefined label: x32", ""),
    ("out =nothing", "Undefined symbol: nothing", ""),
    ("out #1 +", "Bad immediate: #1 +", "missing"),
    ("out 1 << 2", "Cannot parse operand: 1 << 2", "only + - * / %"),
    ("out 2 ** 3", "Cannot parse operand: 2 ** 3", ""),
    ("out 'A'", "Cannot parse operand: 'A'", ""),
    ("out 1.", "Cannot parse operand: 1.", ""),
    ("out 1L + 1", "Cannot parse operand: 1L + 1", ""),
    ("out " + "(" * 2000 + "1", "Cannot parse operand: (((", "nests too deeply"),
    ("out " + "9" * 5000, "Cannot parse operand: 999", "limit of 4096 bits"),
    ("out 9" + " * 999999999" * 200, "Cannot parse operand: 9 *", "limit of 4096 bits"),
    ("mov x1，2", "Cannot parse operand: x1，2", "replace it with the ASCII ','"),
    ("mov x1,, 2", "Empty operand", ""),
    ("out [x1", "Malformed memory operand", ""),
    ("out [x1]!", "Malformed memory operand", ""),
    ("out [ ]", "Empty memory operand", ""),
    ("out [v1]", "Bad memory base: v1", ""),
    ("out [x1, x2]", "Bad memory offset: x2", "add the registers first"),
    ("1st: nop", "Invalid label: 1st", ""),
    (".data\n.space 8", "Unknown data directive: SPACE", ""),
    (".data\nmov x1, 1", "Unknown data directive: MOV", ".text"),
    (".data\ndq 1.5", "Invalid data value: 1.5", ""),
    (".data\ndq later", "Invalid data value: later", "defined before"),
    (".data\nascii 65", "Invalid data value: 65", "double quotes"),
    ('.data\nasciz "open ; x', 'Invalid data value: "open ; x', "double quotes"),
    ('.data\nasciz "\\ud800"', "Invalid data value", "not a character"),
    (".data\ndb '\\q'", "Invalid data value", "not an escape"),
    (".equ N", ".equ format", ""),
    (".equ N,", ".equ format", ""),
    (".equ N, 1 / 0", "Bad .equ expression", "divides by zero"),
    (".equ N, M", "Bad .equ expression", "defined before"),
    ('#include "none.inc"', "Include file 'none.inc' not found", ""),
    ("#include", "#include format error", ""),
]

ONLY_STRICT = [
    (".equ a, 1\na: nop", "Duplicate label: a"),
    ("a: nop\n.equ a, 1", "Duplicate label: a"),
    ("a: nop\n.data\na: db 1", "Duplicate label: a"),
    ("out [0, 1, 2]", "Malformed memory operand"),
    ("sys 2, 3", "Argument count mismatch for SYS: expected 1, got 2"),
]

OUTPUTS = [
    ("out 010 + 1,", "11"),
    ("out 1_0f", "\n"),
    ("out 0x1f # why\n#includes nothing\n  # nor this\nout #2 #", "312"),
    ("out 0x1_0000_0000_0000_0005 / 0x1_0000_0000", "4294967296"),
    (".equ TOP, 0xFFFF_FFFF_FFFF_FFFF\n.equ LOW, -4\nout TOP / 0x1000_0000_0000_0000\nout -(LOW / 2)", "152"),
    (".equ lt, 7\nout lt\nout #lt\nout =lt", "077"),
    (".equ a, 7\nout a\na: out b\nb:\n.data\ndq 0\nb:", "18"),
    (".set N 1\n.data\nv: db N\n.set N N + 1\ndb N, v + 3\n.code\nout N\nout [v]", "2197121"),
    (".equ main, 1\nout 1\nout 2", "12"),
    ('mov x0, 0\nsys 24\ndata\nascii "a\\q", "\\u00e9\\x41\\101"\nasciz "\\U0001F600\'"', "a\\qéAA😀'"),
    ("out [0]\n.data\ndw \"a\"\ndb '\\'', '\"', '#'", str(0x23_22_27_0000_0061)),
    ("\ufeffmain:\r\n\tout\t1 ; \udcc4\udce3\r\n\u3000out 2", "12"),
    ("branch.ne 2\nout 1\nOUT W31", "0"),
    ("", ""),
]


@pytest.mark.parametrize(("source", "message", "hint"), ERRORS, ids=[row[0][:30] for row in ERRORS])
def test_error(source, message, hint):
    with pytest.raises(cinbox.CompileError) as caught:
        cinbox.compile("nop\n" + source, language="asm", cache=False)
    assert message in caught.value.message
    assert hint in (caught.value.hint or "")
    assert caught.value.line == 2 + source.count("\n")


@pytest.mark.parametrize(("source", "message"), ONLY_STRICT)
def test_strict(source, message):
    cinbox.compile(source, language="asm", cache=False)
    with pytest.raises(cinbox.CompileError, match=message):
        cinbox.compile(source, language="asm", strict=True, cache=False)


@pytest.mark.parametrize(("source", "output"), OUTPUTS, ids=range(len(OUTPUTS)))
def test_output(source, output):
    assert cinbox.compile(source, language="asm", cache=False).run().stdout.decode() == output


def test_errors_come_together_and_name_the_included_file(tmp_path):
    (tmp_path / "main.asm").write_text('jmp nowhere\n#include "part.inc"\n')
    (tmp_path / "part.inc").write_text("#include main.asm\nnop x1\n")
    with pytest.raises(cinbox.CompileError) as caught:
        cinbox.load(tmp_path / "main.asm")
    assert [(error.file[-8:], error.line) for error in caught.value.errors] == [("main.asm", 1), ("part.inc", 2)]


def test_a_sandboxed_program_includes_only_from_its_folder(tmp_path):
    (tmp_path / "own").mkdir()
    (tmp_path / "own/main.asm").write_text('#include "../outside.inc"\n')
    (tmp_path / "outside.inc").write_text("out 1\n")
    assert cinbox.load(tmp_path / "own/main.asm", folders=None).run().stdout == b"1"
    with pytest.raises(cinbox.CompileError, match="not found"):
        cinbox.load(tmp_path / "own/main.asm")


def test_the_manual_lists_the_tables_as_they_are():
    assert assembly_reference.current_page() == assembly_reference.PAGE.read_text("utf-8")


def test_the_example():
    example = assembly_reference.PAGE.parents[1] / "examples/primes.asm"
    assert cinbox.load(example).run(args=["30"]).stdout == b"2 3 5 7 11 13 17 19 23 29\n"
