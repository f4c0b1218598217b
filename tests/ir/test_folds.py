"""Folding a call means exactly what running it means."""

import math
from itertools import product

import pytest

import cinbox
from cinbox.ir.intrinsics import INTRINSICS
from cinbox.ir.types import BOOL, F64, I64, REF

INTS = [0, 1, -1, 2, -7, 63, 64, 65, 2**31, 2**53 + 1, 2**63 - 1, -(2**63)]
FLOATS = [0.0, -0.0, 0.5, -0.5, 1.5, -2.5, 5e-324, 2.0**53, 2.0**63, -(2.0**63), 1.7e308, math.inf, -math.inf, math.nan]
EDGES = {I64: INTS, REF: INTS, F64: FLOATS, BOOL: [False, True]}

# No file can name these; each is what another intrinsic does once its checks have passed.
PUBLIC = {f"rt#int64#{name}": f"cms#int64#{name}" for name in ("/", "%", "u/", "u%")}


def function(number, row):
    declarations = "".join(
        f"    .arg %{n}, {I64 if type is REF else type}\n" for n, type in enumerate(row.parameter_types, 1)
    )
    count, casts, arguments = len(row.parameter_types), "", []
    for n, type in enumerate(row.parameter_types, 1):
        casts += f"    call %{n + count}, cms#int64#->ref, %{n}\n" * (type is REF)
        arguments.append(f"%{n + count * (type is REF)}")
    call = f"    call %res, {PUBLIC.get(row.name, row.name)}, {' '.join(arguments)}\n"
    return f".func f{number}\n{declarations}    .stvarb {count}, cms#ref\n    .res {row.result}\n{casts}{call}"


@pytest.mark.parametrize("level", [0, 3], ids=["wasmtime", "llvm"])
def test_each_fold_agrees_with_the_compiled_operation(level):
    rows = [row for row in INTRINSICS.values() if row.fold]
    source = "".join(function(number, row) for number, row in enumerate(rows))
    compared = 0
    with cinbox.VM(cinbox.compile(source, language="cms", optimize=level, cache=False, lazy=True), trusted=True) as vm:
        for number, row in enumerate(rows):
            for arguments in product(*(EDGES[type] for type in row.parameter_types)):
                if (folded := row.fold(*arguments)) is not None:
                    expected = {F64: float, BOOL: bool, I64: int}[row.result](folded)
                    assert repr(vm.call(f"f{number}", *arguments)) == repr(expected), (row.name, arguments)
                    compared += 1
    assert compared > 50 * len(rows)
