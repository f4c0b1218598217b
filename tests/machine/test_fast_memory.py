import array
import io
import random
import struct
from types import SimpleNamespace

import pytest
from rich.console import Console

import cinbox
from cinbox.memory import FastMemory, MemoryAccessError

WIDTHS = {"byte": 1, "word": 2, "dword": 4, "qword": 8}


def message(call, *arguments):
    with pytest.raises(MemoryAccessError) as raised:
        call(*arguments)
    assert isinstance(raised.value, cinbox.Error) and str(raised.value) == raised.value.message
    return raised.value.message


def test_agrees_with_a_flat_model():
    chance, size = random.Random(1), 3 * 4096 + 5
    memory, flat, permissions, pages = FastMemory(size), bytearray(size), ["rwx"] * size, set()
    for _ in range(4000):
        address = max(0, chance.choice([0, 4096, 8192, size]) + chance.randint(-20, 20))
        name, width = chance.choice([*WIDTHS.items(), ("block", chance.choice([0, 3, 30, 4200]))])
        access = chance.choice("rwwp")
        if access == "p":
            letters = chance.choice(["", "r", "w", "rw", "xwr", "rw", "rw"])
            memory.set_protection(address, letters, width)
            permissions[address : address + width] = [letters] * len(permissions[address : address + width])
            continue
        data = chance.randbytes(width)
        call = getattr(memory, f"{'read' if access == 'r' else 'write'}_{name}")
        value = data if name == "block" else int.from_bytes(data, "little", signed=True)
        arguments = (address, value) if access == "w" else (address, width) if name == "block" else (address,)
        forbidden = [at for at in range(address, min(address + width, size)) if access not in permissions[at]]
        if address + width > size:
            wanted = f"Address 0x{address:x} out of bounds (memory size 0x{size:x}, access width {width})"
            assert message(call, *arguments) == wanted
        elif forbidden:
            whole = f" (range 0x{address:x}+{width})" if name == "block" else ""
            assert (
                message(call, *arguments) == f"Memory protection violation at {forbidden[0]:#x} for '{access}'{whole}"
            )
        elif access == "w":
            assert call(*arguments) is None
            flat[address : address + width] = data
            pages.update(at >> 12 for at in range(address, address + width))
        else:
            stored = bytes(flat[address : address + width])
            assert call(*arguments) == (stored if name == "block" else int.from_bytes(stored, "little"))
        assert memory.resident_bytes == 4096 * len(pages)
    assert memory.snapshot_segments() == [(page << 12, flat[page << 12 : page + 1 << 12]) for page in sorted(pages)]


def test_only_written_pages_are_committed():
    memory = FastMemory(1 << 40)
    memory.set_protection(1 << 30, "r", 1 << 39)
    assert (memory.read_block(5, 10000), memory.resident_bytes, memory.get_snapshot()) == (bytes(10000), 0, b"")
    memory.write_word(4095, 0)
    memory.write_block(1 << 40, b"")
    assert (memory.resident_bytes, len(memory), len(memory.get_snapshot(10))) == (8192, 1 << 40, 8182)
    assert not memory.check_access(1 << 39, "w") and memory.check_access(-1, "w")


def test_floats():
    memory = FastMemory(64)
    memory.write_float(0, 0.1)
    memory.write_double(8, 3)
    assert (memory.read_float(0), memory.read_double(8)) == (struct.unpack("f", struct.pack("f", 0.1))[0], 3.0)
    with pytest.raises(OverflowError):
        memory.write_float(0, 1e39)


def test_strings_and_blocks():
    memory = FastMemory(5000)
    assert memory.write_string(4090, "héllo 世界") == 14
    assert (memory.read_string(4090), memory.read_string(4090, 2)) == ("héllo 世界", "h\ufffd")
    memory.set_protection(4103, "w")
    assert message(memory.read_string, 4090) == "Memory protection violation at 0x1007 for 'r'"
    memory.load_bytes(4998, [65, 66])
    assert message(memory.read_cstr_bytes, 4998) == "Address 0x1388 out of bounds (memory size 0x1388, access width 1)"
    assert memory.get_snapshot(4998, 4) == b"AB\0\0"
    memory.write_block(0, array.array("H", [1, 2]))
    assert memory.read_dword(0) == 0x20001
    with pytest.raises(ValueError):
        memory.read_block(0, -1)


def test_negative_address():
    assert message(FastMemory(16).read_byte, -1) == (
        "Address 0xffffffffffffffff out of bounds (memory size 0x10, access width 1)"
        " (negative address: stack overflow or bad pointer?)"
    )


def test_resize_keeps_and_reset_drops():
    memory = FastMemory(100)
    memory.write_byte(99, 7)
    memory.set_protection(99, "r")
    memory.resize(10)
    memory.resize(200)
    assert (memory.size, memory.read_word(99), memory.check_access(99, "w")) == (200, 7, False)
    copy = FastMemory(200)
    copy.load_segments(memory.snapshot_segments())
    memory.reset(300)
    assert (memory.size, memory.resident_bytes, memory.check_access(99, "w"), copy.read_byte(99)) == (300, 0, True, 7)


def test_logger_and_table():
    memory, lines, shown = FastMemory(64), [], io.StringIO()
    memory.attach_logger(SimpleNamespace(is_debug=True, trace=lines.append))
    memory.write_byte(16, -1)
    memory.read_byte(16)
    assert lines == ["  MEM WR    @0x0010 w=1 value=0xff", "  MEM RD    @0x0010 w=1 value=0xff"]
    memory.write_string(0, "[b]old")
    memory.display_memory(console=Console(file=shown, width=120))
    assert "5B 62 5D" in shown.getvalue() and "[b]old.." in shown.getvalue() and "rwx" in shown.getvalue()
