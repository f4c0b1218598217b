import pytest

import cinbox
from cinbox.api.process import Process
from cinbox.machine import residency
from cinbox.memory import MemoryAccessError

SPARSE = """
int global[100000000]
function main() -> int {
    int local[10000000]
    int[] heap = new int[100000000]
    int sum = 0
    for (int i = 0; i < 100000; i++) sum += global[i] + heap[i]
    global[50000000] = 0x1111
    local[5000000 + sum] = 0x2222
    heap[50000000] = 0x3333
    return local[5000000 + global[0]] == 0x2222 ? 0 : 1
}
"""
COUNTER = """
int counts[2]
string text
function main() -> int {
    for (int i = 0; i < 100000; i++) text = "n" + i
    counts[0] = 0x77665544
    counts[1] = counts[0]
    return 0
}
"""


@pytest.mark.parametrize("system", ["new Linux", "old Linux"])
def test_untouched_arrays_are_not_resident(system, monkeypatch):
    if system == "old Linux":
        monkeypatch.setattr(residency, "_scan", lambda *arguments: None)
    with Process(cinbox.compile(SPARSE), mem_size=1 << 40) as process:
        result = process.run()
        assert result.exit_code == 0 and 3 * 4096 <= result.resident_bytes <= 16 << 20
        saved = b"".join(data for _, data in process.memory.snapshot_segments())
        assert all(mark in saved for mark in (b"\x11\x11", b"\x22\x22", b"\x33\x33"))


def test_pages_are_found_without_the_systems_help(monkeypatch):
    with Process(cinbox.compile(COUNTER)) as process:
        process.run()
        process.memory.write_dword(12345678, 1)
        exact = [segment for segment in process.memory.snapshot_segments() if any(segment[1])]
        monkeypatch.setattr(residency, "_PAGEMAP", "/no/such/file")
        assert process.memory.snapshot_segments() == exact
        assert 12345678 & -4096 in dict(exact)


@pytest.mark.parametrize("gc", ["mark-sweep", "refcount", "arena"])
@pytest.mark.parametrize("mem_size", [1 << 24, 1 << 40])
def test_protection_binds_the_program(gc, mem_size):
    program = cinbox.compile(COUNTER)
    with Process(program, protect=True, gc=gc, mem_size=mem_size) as process:
        process.run()
        second = process.memory.read_block(0, 4096).rindex(b"\x44\x55\x66\x77")
    with Process(program, protect=True, gc=gc, mem_size=mem_size) as process:
        process.memory.set_protection(second + 3, "r", 2)
        process.memory.set_protection(mem_size - 1, "")
        with pytest.raises(MemoryAccessError) as raised:
            process.run()
        assert raised.value.message == f"Memory protection violation at 0x{second + 3:x} for 'w'"
        assert raised.value.line == 7
        assert process.memory.read_qword(second) == 0


def test_protection_needs_its_option():
    with Process(cinbox.compile(COUNTER)) as process, pytest.raises(cinbox.Error, match="protect=True"):
        process.memory.set_protection(0, "r")


def test_data_that_does_not_fit_is_reported_at_the_largest_global():
    with pytest.raises(cinbox.RunError, match="out of bounds") as caught:
        cinbox.compile("int few[9]\nint unused[1000000]\nfunction main() { few[0] = 1 }").run(mem_size=1 << 20)
    assert caught.value.line == 2
