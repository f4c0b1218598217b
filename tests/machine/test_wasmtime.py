"""Our few bindings of wasmtime's C API, against those that its wheel generates from the headers."""

import ctypes

import pytest
from wasmtime import TrapCode, _bindings

from cinbox.machine import wasmtime as ours

POINTERS = (ctypes.c_void_p, ctypes.c_char_p, ctypes._Pointer, ctypes._CFuncPtr)


def passed_as(type):
    """How a calling convention sees it."""
    return type and ("pointer" if issubclass(type, POINTERS) else ctypes.sizeof(type))


def offsets(structure):
    return [getattr(structure, name).offset for name, _ in structure._fields_]


@pytest.mark.parametrize(
    ("mine", "theirs"),
    [
        (ours.Vector, _bindings.wasm_byte_vec_t),
        (ours.Vector, _bindings.wasm_frame_vec_t),
        (ours.Vector, _bindings.wasm_valtype_vec_t),
        (ours.Extern, _bindings.wasmtime_extern_t),
        (ours.InstanceHandle, _bindings.wasmtime_instance_t),
    ],
)
def test_layouts(mine, theirs):
    assert (ctypes.sizeof(mine), ctypes.alignment(mine)) == (ctypes.sizeof(theirs), ctypes.alignment(theirs))
    if issubclass(mine, ctypes.Structure):
        assert offsets(mine) == offsets(theirs)


@pytest.mark.parametrize("name", ours.SIGNATURES)
def test_signatures(name):
    theirs = getattr(_bindings, f"_{name}")
    assert list(map(passed_as, ours.SIGNATURES[name])) == list(map(passed_as, [theirs.restype, *theirs.argtypes]))


def test_the_unchecked_call_takes_what_a_guest_passes():
    theirs = _bindings._wasmtime_func_call_unchecked
    assert list(map(passed_as, theirs.argtypes)) == ["pointer"] * 3 + [ctypes.sizeof(ctypes.c_size_t), "pointer"]


def test_trap_codes():
    assert (TrapCode.STACK_OVERFLOW.value, TrapCode.UNREACHABLE.value) == (
        ours.TRAP_STACK_OVERFLOW,
        ours.TRAP_UNREACHABLE,
    )


def test_the_number_of_the_baseline_compiler():
    strategies = [each.name for each in _bindings.wasmtime_strategy_enum]  # In the header's order, which counts from 0.
    assert strategies[ours.STRATEGY_WINCH] == "WASMTIME_STRATEGY_WINCH"
