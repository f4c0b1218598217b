import re
from pathlib import Path

import pytest

import cinbox

PRELUDE = """.type Three
    .size 3
.type Other
    .size 3
.datas
    .string #1, "constant"
.func nothing
.func main
    .dyvarb 1
    .stvarb 1, cms#int64
    .stvarb 1, cms#int8
    .stvarb 1, cms#pointer
    .stvarb 1, cms#bool
    .stvarb 1, cms#function
    .stvarb 1, Three
    .stvarb 1, Other
"""
MARK = re.compile(r"(.*) ; (compile|run): (.*)")
PROGRAMS = Path(__file__).with_name("errors.txt").read_text().split("\n\n")[1:]


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda program: MARK.search(program)[1].strip())
def test_error(program):
    text = PRELUDE * program.startswith(" ") + program
    mark = MARK.search(text)
    with pytest.raises(cinbox.CompileError if mark[2] == "compile" else cinbox.RunError) as raised:
        cinbox.compile(MARK.sub(r"\1", text), language="cms", cache=False, lazy=True, optimize=0).run()
    assert mark[3] in str(raised.value)
    assert raised.value.line == text.count("\n", 0, mark.start()) + 1


def test_several_errors_are_reported_and_each_is_underlined():
    with pytest.raises(cinbox.CompileError) as raised:
        cinbox.compile(".func main\n    mov %1, 1\n    call %0， print_int64, 1\n", language="cms", cache=False)
    first, second = raised.value.errors
    assert (first.line, first.column, first.location.length) == (2, 9, 2)
    assert "FULLWIDTH COMMA" in second.hint
