import shutil
import struct
import zlib
from pathlib import Path

import pytest
from conformance import CASES

import cinbox

SAMPLES = Path(__file__).parents[2] / "samples"
OPERANDS = (SAMPLES / "images/operands.bin").read_bytes()
CONTAINER = (SAMPLES / "binaries/version1.bin").read_bytes()
BYTECODE = OPERANDS.index(b"UCBC")


@pytest.fixture
def images(tmp_path):
    shutil.copytree(SAMPLES / "images", tmp_path, dirs_exist_ok=True)


def patched(data, offset, form, *values):
    return data[:offset] + struct.pack(form, *values) + data[offset + struct.calcsize(form) :]


def with_instructions(*instructions):
    """Each is an opcode and its operands, as (kind, value, extra)."""
    encoded = (
        bytes((op, len(rest))) + b"".join(struct.pack("<Bqq", *each) for each in rest) for op, *rest in instructions
    )
    code = struct.pack("<4sBII", b"UCBC", 1, 0, len(instructions)) + b"".join(encoded)
    return patched(OPERANDS[:BYTECODE], 34, "<I", len(code)) + code


def checksummed(data):
    return patched(data, 8, "<I", zlib.crc32(data[12:]))


def loaded(data):
    return cinbox.compile(data, language="bin", name="x.bin", cache=False)


def test_assembly_compiles_to_the_bytes_that_code_cin_writes(command, tmp_path, images):
    assert command("--compile-only", "--mem-size", 65536, "operands.asm", "-o", "mine.bin").stdout == b""
    assert (tmp_path / "mine.bin").read_bytes() == OPERANDS


def test_listing(command, tmp_path, images):
    listing = (tmp_path / "operands.lst").read_bytes()
    assert command("--disasm", "operands.bin").stdout == listing
    (tmp_path / "bare").write_bytes(OPERANDS[BYTECODE:])
    bare = command("--disasm", "bare").stdout
    assert bare == b"; UCBC disassembly: 22 instructions, entry=0x2\n" + listing.partition(b"\n")[2]
    assert command("--disasm", "operands.asm").returncode == 1


def test_cms_keeps_the_layout_of_the_header():
    program = cinbox.compile(loaded(OPERANDS).to_cms(), language="cms", cache=False)
    assert program.run().stdout == b"65528\n-18\n5\n"
    assert program.run(mem_size=16384).stdout == b"16376\n-18\n5\n"


def test_the_header_gives_the_layout_unless_the_user_does():
    assert loaded(OPERANDS).run().stdout == b"65528\n-18\n5\n"
    assert loaded(OPERANDS).run(mem_size=16384).stdout == b"16376\n-18\n5\n"
    shown = with_instructions((26, (0, 32, 0)), (26, (1, 10, 0)), (111, (1, 20, 0)), (26, (0, 0, 0)))
    assert loaded(patched(shown, 18, "<QQ", 50001, 5003)).run().stdout == b"50001\n5003"
    assert loaded(patched(shown, 6, "<Q4xQQ", 1 << 36, 1 << 35, 1 << 34)).run().stdout == b"34359738368\n17179869184"
    with pytest.raises(cinbox.Error, match=r"Address 0x0 out of bounds \(memory size 0x100, access width 4096\)"):
        loaded(OPERANDS).run(mem_size=256)


def test_what_code_cin_compiled_runs():
    assert cinbox.load(SAMPLES / "images/shapes.bin").run().stdout == b"diagonal 5\ndiagonal 13\ngcd 21\nDONE\n"


def test_a_string_operand_prints_its_text():
    assert (
        loaded(with_instructions((26, (7, 0, 0)), (0, (0, 1, 0), (7, 4, 0)), (26, (0, 1, 0)))).run().stdout == b"\x064"
    )


@pytest.mark.parametrize("index", [0, 26])
def test_an_error_names_the_instruction(index):
    with pytest.raises(cinbox.RunError) as caught:
        loaded(with_instructions(*[(51,)] * index, (24,))).run()
    assert str(caught.value) == f"x.bin:{index} (instruction {index:04x}): Stack underflow"


DAMAGED = [
    (b"CPUSA", "bad magic"),
    (b"UCBC" + OPERANDS, "bad magic"),
    (patched(OPERANDS, 5, "B", 2), "Unsupported binary version: 2"),
    (OPERANDS[:49], "Binary file incomplete"),
    (OPERANDS[:-1], "Binary file incomplete"),
    (OPERANDS[:100], "Segment table incomplete"),
    (patched(OPERANDS, 6, "<Q", 2**40 + 1), "Invalid stack/heap layout"),
    (patched(OPERANDS, 18, "<Q", 65529), "Invalid stack/heap layout"),
    (patched(OPERANDS, 18, "<Q", 0x8000 + 4103), "Invalid stack/heap layout"),
    (patched(OPERANDS, 26, "<Q", 65529), "Invalid stack/heap layout"),
    (patched(OPERANDS, 50, "<Q", 65000), "Address 0xfde8 out of bounds"),
    (patched(OPERANDS, BYTECODE + 4, "B", 2), "bad bytecode"),
    (patched(OPERANDS, BYTECODE + 9, "<I", 2**32 - 1), "bad bytecode: it ends within instruction 22"),
    (with_instructions((112,)), "bad bytecode: instruction 0: unknown opcode"),
    (with_instructions((26, (8, 0, 0))), "unknown kind"),
    (with_instructions((26, (0, 33, 0))), "out of range"),
    (with_instructions((26, (3, 0, 4))), "out of range"),
    (with_instructions((26, (4, -2, 0))), "out of range"),
    (with_instructions((26, (5, 16, 0))), "out of range"),
    (with_instructions((26,)), "Argument count mismatch"),
    (with_instructions((22, (1, 0, 0))), "must be a register"),
    (CONTAINER[:9], "Binary file incomplete"),
    (CONTAINER[:-1], "checksum mismatch"),
    (patched(CONTAINER, 6, "<H", 2), "Unsupported binary version: 2"),
    (checksummed(CONTAINER[:-1]), "Binary file incomplete"),
    (checksummed(patched(CONTAINER, 16, "3s", b"bin")), "no program in a known language"),
]


@pytest.mark.parametrize(("data", "message"), DAMAGED, ids=range(len(DAMAGED)))
def test_a_damaged_file_is_refused(data, message):
    with pytest.raises(cinbox.CompileError, match=message) as caught:
        loaded(data)
    assert caught.value.file == "x.bin"


@pytest.mark.parametrize("case", [case for case in CASES if case.suite == "asm" and not case.status][::6], ids=str)
def test_a_compiled_case_prints_the_same(case):
    program = loaded(cinbox.load(case.path, cache=False).to_bin())
    assert program.run(stdin=case.stdin, args=case.argv).stdout == case.path.with_suffix(".out").read_bytes()


def test_version_1_of_the_container_still_opens():
    assert cinbox.load(SAMPLES / "binaries/version1.bin").run().stdout == b"6 12 3 7\n"


def test_a_container_stands_alone(command, tmp_path, monkeypatch):
    shutil.copytree(SAMPLES / "binaries/sources", tmp_path / "author")
    monkeypatch.setenv("CIN_PATH", str(tmp_path / "author/packages"))
    assert command("--compile", tmp_path / "author/main.cin", "-o", "out.bin").stdout == b"6 12 3 7\n"
    assert str(tmp_path).encode() not in (tmp_path / "out.bin").read_bytes()
    (tmp_path / "author/parts/twice.cin").write_text("not a program")
    shutil.rmtree(tmp_path / "author/packages")
    assert command("--compile", "out.bin", "-o", "again.bin").stdout == b"6 12 3 7\n"
    assert (tmp_path / "again.bin").read_bytes() == (tmp_path / "out.bin").read_bytes()
    assert b"parts/twice.cin:3" in command("out.bin", "fail").stderr
    assert b"holds source files" in command("--disasm", "out.bin").stderr


def test_a_container_reads_no_file(tmp_path):
    (tmp_path / "real.cin").write_text("function main() {}")
    source = f'import "{(tmp_path / "real.cin").as_posix()}"'.encode()
    fields = b"".join(struct.pack("<I", len(each)) + each for each in (b"cin", b"x.cin"))
    data = CONTAINER[:12] + fields + struct.pack("<II", 1, len(source)) + source + bytes(4)
    (tmp_path / "x.bin").write_bytes(checksummed(data))
    with pytest.raises(cinbox.CompileError, match="Import file not found"):
        cinbox.load(tmp_path / "x.bin", folders=None)


@pytest.mark.parametrize(("name", "run"), [("run1_plain", 2), ("run2_zlib", 3), ("run40_v3", 41)])
def test_an_image_lies_under_the_data(name, run, command, images):
    assert command("--crom", f"{name}.crom", "tally.asm").stdout.split() == [b"run", b"%d" % run, b"5"]


def test_memory_is_carried_from_run_to_run(command, images):
    outputs = [command("--save", *flags, "tally.asm").stdout for flags in ([], *[["--crom", "tally.crom"]] * 2)]
    command("--compile-only", "--crom", "tally.crom", "tally.asm")
    outputs += [command("tally.bin").stdout, command("tally.asm").stdout]
    assert [output.split()[1] for output in outputs] == [b"1", b"2", b"3", b"4", b"1"]


def test_a_compiled_image_keeps_its_pages_of_zeros():
    data = cinbox.load(SAMPLES / "images/tally.asm").to_bin(crom=SAMPLES / "images/run2_zlib.crom")
    assert struct.unpack_from("<I", data, 38) == (16,)


def test_an_image_that_cannot_be_used(command, images):
    assert b"File 'none.crom' not found" in command("--crom", "none.crom", "tally.asm").stderr
    too_large = command("--mem-size", 12288, "--crom", "run2_zlib.crom", "tally.asm")
    assert b"Address 0x3000 out of bounds (memory size 0x3000, access width 4096)" in too_large.stderr
    ignored = command("--crom", "bad_checksum.crom", "operands.bin")
    assert ignored.returncode == 0 and ignored.stderr.count(b"is ignored") == 1


def test_debug_shows_the_registers(command, images):
    shown = command("--debug", "operands.asm").stderr
    assert b"SP=0x3ffffff0" in shown and b"x2=-18" in shown and b"v1.2=4.0" in shown
