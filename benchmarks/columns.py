"""The report's tables of `function.map` and of array arguments. Needs pyarrow and polars."""

import time
import timeit
from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl
import pyarrow as pa
from timing import Settings, table

import cinbox

CIN = """
    function score(string name, int n) -> int { return strlen(name) * n }
    function price(string name, int n) -> float { return name == "FR" ? n * 1.2 : n * 1.0 }
    function mark(string name, int n) -> string { return n > 50 ? name + "!" : name }
"""
CHILL = """
    (defunc score [name n] (* (size name) n))
    (defunc price [name n] (? (= name "FR") (* n 1.2) (* n 1.0)))
    (defunc mark [name n] (? (> n 50) (+ name "!") name))
"""
PYTHON = {
    "score": lambda name, n: len(name) * n,
    "price": lambda name, n: n * 1.2 if name == "FR" else n * 1.0,
    "mark": lambda name, n: name + "!" if n > 50 else name,
}
NAMES = ["FR", "DE", "Portugal", "United States of America"]
NULL_SHARE = 0.05
CALLED_SHARE = 0.02  # Of the rows, for the slow loop of calls.

OF_ARRAYS = """
    function read_T(T[] xs) -> int { return xs.length }
    function write_T(T[] xs) { for (int i = 0; i < xs.length; i++) xs[i] = FLIP xs[i] }
    function write_rows_T(T[][] rows) { for (int i = 0; i < rows.length; i++) write_T(rows[i]) }
"""
FLIPS = {"int": "1 -", "float": "1 -", "bool": "!"}  # Each changes every element, between 0 and 1.
KINDS = {"i": "int", "u": "int", "f": "float", "b": "bool"}
DTYPES = ["int64", "uint8", ">i2", "int32", "uint64", ">i8", "float16", "float32", ">f8", "bool"]


def nanoseconds(work: Callable[[], object], count: int, rounds: int) -> float:
    """The least processor time of some rounds, for each of `count` rows."""
    return 1e9 * min(timeit.repeat(work, timer=time.process_time, number=1, repeat=rounds)) / count


def over_lists(function: Callable, names: pa.Array, numbers: pa.Array) -> pa.Array:
    """The quickest loop that Python has from Arrow to Arrow."""
    rows = zip(names.to_pylist(), numbers.to_pylist(), strict=True)
    return pa.array([None if name is None or n is None else function(name, n) for name, n in rows])


def mapped(function: cinbox.Function, names: object, numbers: pa.Array) -> pa.Array:
    return pa.array(function.map(names, numbers))


def columns(settings: Settings) -> str:
    count, rounds = (10_000, 1) if settings.small else (1_000_000, 5)
    random = np.random.default_rng(1)
    names = pa.array(random.choice(NAMES, count), mask=random.random(count) < NULL_SHARE)
    numbers = pa.array(random.integers(0, 100, count), mask=random.random(count) < NULL_SHARE)
    rows = []
    for language, source in (("CIN", CIN), ("Chill", CHILL)):
        vm = cinbox.VM(cinbox.compile(source, language=language.lower()), timeout=60)
        for name, in_python in PYTHON.items():
            function = vm.function(name)
            assert mapped(function, names, numbers).equals(over_lists(in_python, names, numbers))
            works = [partial(mapped, function, each, numbers) for each in (names, pl.Series(names), names.to_pylist())]
            times = [nanoseconds(work, count, rounds) for work in works]
            for each, share in ((function, CALLED_SHARE), (in_python, 1)):
                few = int(count * share)
                times.append(nanoseconds(partial(over_lists, each, names[:few], numbers[:few]), few, rounds))
            rows.append((f"{language}, `{name}`", *times))
    headings = ["ns for a row", "`map`, Arrow", "`map`, Polars", "`map`, list", "Loop of calls", "Loop in Python alone"]
    return table(headings, rows)


def arrays(settings: Settings) -> str:
    side, rounds = (30, 1) if settings.small else (1000, 15)
    count = side * side
    source = "".join(OF_ARRAYS.replace("T", kind).replace("FLIP", flip) for kind, flip in FLIPS.items())
    vm = cinbox.VM(cinbox.compile(source), timeout=60)
    rows = []
    for dtype in DTYPES:
        kind, array = KINDS[np.dtype(dtype).kind], np.ones(count, dtype)
        calls = [
            ("read", np.frombuffer(array.tobytes(), dtype)),
            ("read", array),
            ("write", array),
            ("write", np.ones(2 * count, dtype)[::2]),
            ("write_rows", array.reshape(side, side)),
        ]
        works = [partial(vm.call, f"{name}_{kind}", argument) for name, argument in calls]
        rows.append((f"`{dtype}`", *(nanoseconds(work, count, rounds) for work in works)))
    return table(["ns for an element", "Read-only", "Only read", "Written", "Strided, written", "2-D, written"], rows)
