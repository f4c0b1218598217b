"""What depends on the processor, the page size or the version of Python. It is quick enough to run under emulation."""

import ctypes
import gc
import sys
import threading

import msgspec
import needs
import numpy as np
import pytest

import cinbox
from cinbox.abi.compiled import Compiled, Variant
from cinbox.machine import engine, native, pages

SOURCE = """
int[] kept
function mark(int at) { if (kept.length == 0) kept = new int[1 << 20]; kept[at] = at + 1 }
function peek(int at) -> int { return kept[at] }
function churn() -> int {
    int sum = 0
    for (int round = 0; round < 40; round++) {
        int[] fresh = new int[100000 + 777 * round]
        for (int i = 0; i < fresh.length; i += 61) { sum += fresh[i]; fresh[i] = 1 }
    }
    return sum
}
function half(int n) -> float { return n / 2.0 }
function forever(int n) -> int { return forever(n + 1) + 1 }
"""


@pytest.fixture(scope="module", params=[2, pytest.param(3, marks=needs.native_code)], ids="level{}".format)
def program(request):
    return cinbox.compile(SOURCE, optimize=request.param, lazy=True)


@pytest.fixture
def vm(program):
    with cinbox.VM(program, trusted=True, mem_size=1 << 26) as machine:
        yield machine


def test_resident_pages_are_4_kib_whatever_the_systems(vm):
    vm.call("mark", 0)
    before = vm.resident_bytes
    for at in (100_000, 200_000, 300_000):
        vm.call("mark", at)
    assert vm.resident_bytes - before == 3 * 4096


def test_a_restore_clears_what_was_written_since(vm):
    places = range(100, 200_000, 4001)
    vm.call("mark", 50_000)
    state = vm.snapshot()
    for at in places:
        vm.call("mark", at)
    vm.restore(state)
    assert [vm.call("peek", at) for at in (50_000, *places)] == [50_001] + [0] * len(places)


def test_memory_that_the_collector_gave_back_is_zero(vm):
    assert vm.call("churn") == 0


@pytest.mark.parametrize(("start", "count"), [(1, 100), (4096, 4096), (4097, 3 << 16), (1 << 16, 1 << 16)])
def test_discarding_clears_exactly_its_range(vm, start, count):
    offset, size = 1 << 22, 1 << 19
    address = vm._instance.guest.base + offset
    ctypes.memset(address, 1, size)
    pages.discard(address + start, count)
    assert ctypes.string_at(address, size) == b"\1" * start + bytes(count) + b"\1" * (size - start - count)


def test_a_vm_outlives_a_failed_check_and_an_overflow(vm):
    with pytest.raises(cinbox.RunError, match="bounds-check") as raised:
        vm.call("peek", 5)
    assert raised.value.line == 4
    with pytest.raises(cinbox.StackOverflowError):
        vm.call("forever", 0)
    assert vm.call("half", 3) == 1.5


def test_threads_make_and_share_vms(program, vm):
    results = []

    def work():
        with cinbox.VM(program, trusted=True, mem_size=1 << 26) as own:
            results.append(sum(machine.call("half", n) for n in range(200) for machine in (own, vm)))

    threads = [threading.Thread(target=work) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert results == [sum(range(200))] * 4


def test_a_column_passes_to_and_from_numpy(vm):
    result = vm.function("half").map(np.arange(3))
    assert np.asarray(result).tolist() == np.array(result, np.float32).tolist() == [0, 0.5, 1]


def test_msgspec_does_not_grow_a_pinned_buffer():
    """machine/transfer/trees.py bounds the size of a message so."""
    message = bytearray(64)
    with memoryview(message):
        with pytest.raises(BufferError):
            msgspec.msgpack.Encoder().encode_into([0] * 1000, message)
        msgspec.msgpack.Encoder().encode_into([1, 2], message)
    assert message == b"\x92\x01\x02"


def test_python_lists_each_part_of_a_container():
    """machine/transfer/trees.py finds sharing so. The collector may have stopped tracking these."""
    shared = (1, 2)
    containers = [[shared, shared], (shared, 3), {"key": shared}, {4: shared}]
    gc.collect()
    assert sum(part is shared for part in gc.get_referents(*containers)) == 5


def test_on_macos_only_the_command_uses_signals_and_level_3_falls_back(monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    assert engine.may_use_signals(Compiled(), Variant(owns_process=True))
    assert not engine.may_use_signals(Compiled(), Variant(owns_process=False))
    assert "level 3 runs on wasmtime" in native._obstacle()
