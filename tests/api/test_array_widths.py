"""NumPy's arrays of every width, byte order and stride pass as arguments, and take the program's writes."""

from functools import cache

import numpy as np
import pytest

import cinbox

TEMPLATE = """
function same_T(T[] xs) -> T[] { return xs }
function put_T(T[] xs, int row, T x) { xs[row] = x  meanwhile() }
function reverse_T(T[] xs) {
    for (int i = 0; i < xs.length / 2; i++) { T x = xs[i]  xs[i] = xs[xs.length - 1 - i]  xs[xs.length - 1 - i] = x }
}
function reverse_rows_T(T[][] rows) { for (int i = 0; i < rows.length; i++) reverse_T(rows[i]) }
function first_T(list<T> xs) -> T { return xs[0] }
"""
SOURCE = "extern function meanwhile()\nfunction both(int[] a, int[] b) { a[1] = 7  b[0] = 8 }" + "".join(
    TEMPLATE.replace("T", kind) for kind in ("int", "float", "bool")
)
DTYPES = [order + code for code in "i1 u1 i2 u2 i4 u4 i8 u8 f2 f4 f8".split() for order in "<>"] + ["g", "?"]


@cache
def program():
    return cinbox.compile(SOURCE)


def call(name, array, *arguments, meanwhile=lambda: None):
    kind = {"f": "float", "b": "bool"}.get(array.dtype.kind, "int")
    return cinbox.VM(program(), host={"meanwhile": meanwhile}).call(f"{name}_{kind}", array, *arguments)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("step", [1, 2, -1])
def test_an_array_is_read_and_written(dtype, step):
    whole = (np.arange(140_001) % 101).astype(dtype)
    expected, part = whole.copy(), whole[::step]
    assert call("same", part[:300]) == part[:300].tolist()
    assert call("first", part[5:9]) == part[5]
    call("reverse", part)
    expected[::step] = expected[::step][::-1].copy()
    assert (whole == expected).all()


@pytest.mark.parametrize("dtype", ["u1", ">i4", "i8", "f2", "?"])
@pytest.mark.parametrize("order", "CF")
def test_a_matrix_is_written(dtype, order):
    matrix = np.arange(12).reshape(3, 4).astype(dtype, order=order)
    expected = matrix[:, ::-1].tolist()
    call("reverse_rows", matrix)
    assert matrix.tolist() == expected


def test_every_float16_keeps_its_value():
    halves = np.arange(1 << 16, dtype="u2").view("f2")
    for part in (halves[np.isfinite(halves)], halves[~np.isnan(halves)], halves[np.isnan(halves)]):
        assert repr(call("same", part)) == repr(part.tolist())


@pytest.mark.parametrize(
    ("dtype", "number"), [("u1", 256), ("u8", -1), (">i2", -(2**15) - 1), ("f2", 65520.0), (">f4", -1e39)]
)
def test_a_write_that_does_not_fit_changes_nothing(dtype, number):
    array = np.ones(3, dtype)
    with pytest.raises(OverflowError, match="cannot hold"):
        call("put", array, 1, number)
    assert array.tolist() == [1, 1, 1]


def test_an_element_that_does_not_fit_names_its_row():
    array = np.zeros(70_000, ">u8")
    array[-1] = 2**63
    with pytest.raises(OverflowError, match="69999"):
        call("same", array)


@pytest.mark.parametrize("dtype", ["u1", ">i8", "f2", "f4"])
def test_a_change_during_the_call_stays(dtype):
    array = np.zeros(3, dtype)
    call("put", array, 0, 1, meanwhile=lambda: array.__setitem__(2, 5))
    assert array.tolist() == [1, 0, 5]


def test_strided_arrays_may_interleave_but_not_collide():
    vm, array = cinbox.VM(program(), host={"meanwhile": print}), np.zeros(6, "i2")
    vm.call("both", array[::2], array[1::2])
    assert array.tolist() == [0, 8, 7, 0, 0, 0]
    array[:] = 0
    with pytest.raises(ValueError, match="two copies"):
        vm.call("both", array[::2], array[2::2])
