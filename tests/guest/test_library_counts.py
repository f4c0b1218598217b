"""A count past the end of the array is an index error, even where the answer lies before it."""

import pytest

import cinbox

CALLS = [
    "a_find(a, 4, 3)",
    "libc_memcmp(a, new int[4], 4)",
    "libc_memcmp(new int[4], a, 4)",
    "sort_is_sorted(a, 4)",
    "bin_search(a, 4, 1)",
    "stat_median_sorted(a, 4)",
    "stat_percentile_sorted(a, 4, 0)",
    "r_choice(a, 4)",
    "heap_build(a, 1 << 50, 0)",
]


@pytest.fixture(scope="module")
def vm():
    imports = "".join(f'import "{name}.cin"\n' for name in ("array", "cstd", "sort", "stat", "rand", "heap"))
    functions = "".join(f"function f{n}() {{ {call} }}\n" for n, call in enumerate(CALLS))
    with cinbox.VM(cinbox.compile(f"{imports}int a[3] = {{3, 1, 2}}\n{functions}")) as vm:
        yield vm


@pytest.mark.parametrize("call", CALLS)
def test_count_past_the_end(call, vm):
    with pytest.raises(cinbox.RunError, match=r"index >= length \(3\)"):
        vm.call(f"f{CALLS.index(call)}")
