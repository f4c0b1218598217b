"""CMS beside Python: calls in both directions, and forged values that must stay inside the sandbox."""

from pathlib import Path

import pytest

import cinbox


def compiled(source, **settings):
    return cinbox.compile(source, language="cms", cache=False, lazy=True, **settings)


def test_python_calls_functions_of_static_types():
    source = """
.func Math#low
    .arg %1, cms#int8
    .res cms#int8
    mov %res, %1
.func peek
    .arg %1, cms#pointer
    .res cms#pointer
    mov %res, %1[2]
.func shout
    .arg %1, cms#string
    call %0, Chill#Core#print, %1
.func opaque
    .arg %1, cms#function
"""
    program = compiled(source)
    assert program.functions == ("Math#low", "peek", "shout")
    with cinbox.VM(program) as vm:
        assert [vm.call("Math#low", 0x1FF), vm.call("peek", 40), vm.call("shout", "hi")] == [-1, 42, None]
    assert compiled(".exports\n    .func peek\n" + source).functions == ("peek",)


FORGERIES = {
    "string": "load %1s, {bits}\n    cpyn %2s, %1s, 8\n    call %0, Chill#Core#print, %2s",
    "function": "load %1s, {bits}\n    cpyn %3s, %1s, 8\n    call %0, %3s",
    "reference": "call %0, cms#ref#store#int64, {bits} 0 1",
    "number": "call %0, cms#call, {bits}",
    "message": "load %1s, {bits}\n    cpyn %2s, %1s, 8\n    call %0, cms#error, %2s",
}


@pytest.mark.parametrize("settings", [{"optimize": 2}, {"optimize": 3}], ids=str)
@pytest.mark.parametrize("forgery", FORGERIES)
def test_a_forged_value_is_a_clean_error(forgery, settings):
    declarations = ".func main\n    .stvarb 1, cms#int64\n    .stvarb 1, cms#string\n    .stvarb 1, cms#function\n    "
    program = compiled(declarations + FORGERIES[forgery].format(bits=0x7FFF_FFF0), **settings)
    with pytest.raises(cinbox.RunError) as raised:
        program.run(mem_size=1 << 20, max_instructions=10**6, trusted=True)
    assert raised.value.file


def test_the_example():
    calculator = cinbox.load(Path(__file__).parents[3] / "examples" / "calculator.cms", cache=False, lazy=True)
    assert calculator.run(stdin=b"1 2 + 12 * sqrt 0.5 -\n").stdout == b"5.5\n"
