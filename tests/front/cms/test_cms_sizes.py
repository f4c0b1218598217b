"""What keeps the cost of compiling CMS in step with its size gives the same results as the plain way."""

import pytest

import cinbox

DUMPED = """.type Odd
    .size 3
.func main
    call %0, show, 7
.func show
    .mode static
    .dyvarb 2
    .arg %1, cms#int16
    .stvarb 1, Odd
    .stvarb 1, cms#pointer
    .stvarb {count}, cms#int8
    load %2d, 0x0201, cms#int16
    load (%2), 0x030201, Odd
    cpyn %5, %2, 1
    call %3, cms#alloc, 8
    call %0, cms#int64#store, %3 42
    call %0, cms#collect
    call %1d, cms#int64#load, %3
    load %3, 9
"""
SHOWN = """%1d: type(cms#int64), [data: 2A 00 00 00 00 00 00 00]
%2d: type(cms#int16), [data: 01 02]
%1s: type(cms#int16), [data: 07 00]
%2s: type(Odd), [data: 01 02 03]
%3s: type(cms#pointer), [data: 09 00 00 00 00 00 00 00]
%4s: type(cms#int8), [data: 00]
%5s: type(cms#int8), [data: 01]
"""


@pytest.mark.parametrize(("count", "dumps"), [(2, 1), (400, 5)])
def test_db_opreg_shows_registers_wherever_they_live(command, tmp_path, count, dumps):
    (tmp_path / "a.cms").write_text(DUMPED.format(count=count) + "    db_opreg\n" * dumps)
    zeros = "".join(f"%{n}s: type(cms#int8), [data: 00]\n" for n in range(6, count + 4))
    assert command(str(tmp_path / "a.cms")).stderr.decode() == (SHOWN + zeros) * dumps


def test_db_opreg_takes_no_code_for_each_register():
    source = DUMPED.format(count=4000) + "    db_opreg\n" * 100
    assert len(cinbox.compile(source, language="cms", cache=False, lazy=True).to_cms().splitlines()) < 1000


@pytest.mark.parametrize(
    ("main", "line"),
    [
        (".imports\n    .import a\n    .import b\n.func main\n", 3),
        (".imports\n    .import a\n.func f\n.func main\n", 2),
    ],
)
def test_a_name_with_two_meanings_is_refused_at_the_import(tmp_path, main, line):
    for name in "ab":
        (tmp_path / f"{name}.cms").write_text(".exports\n    .func f\n.func f\n")
    (tmp_path / "main.cms").write_text(main)
    with pytest.raises(cinbox.CompileError, match="exports f too") as raised:
        cinbox.load(tmp_path / "main.cms", cache=False)
    assert [each.line for each in raised.value.errors] == [line]
