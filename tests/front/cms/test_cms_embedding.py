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
        assert [vm.call("Math#low", -1), vm.call("peek", 40), vm.call("shout", "hi")] == [-1, 42, None]
    with cinbox.VM(compiled(program.to_cms())) as vm, pytest.raises(OverflowError):
        vm.call("Math#low", 128)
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


def test_dynamic_values_cross_to_python_and_to_host_functions():
    source = """
.func describe
    .mode dynamic
    .arg 1
    .dyvarb 2
    call %2, cms#typeof, %1
    call %2, cms#function#bind, join %2
    call %res, %2, %1
"""
    program = compiled(source, host_names=["join"])
    with cinbox.VM(program, host={"join": lambda *values: " ".join(map(str, values))}) as vm:
        described = [vm.call("describe", value) for value in (1, 2.5, "x", True, None)]
    assert described == ["cms#int64 1", "cms#float64 2.5", "cms#string x", "cms#bool True", "cms#void None"]
    listing = cinbox.compile(program.to_cms(), language="cms", cache=False, lazy=True)
    with cinbox.VM(listing, host={"join": lambda *values: len(values)}) as vm:
        assert vm.call("describe", "x") == 2


def test_a_function_may_use_any_number_of_registers():
    lines = "".join(f"    call %{n + 1}, cms#int8#+, %{n} 1\n" for n in range(1, 2100))
    source = f".func far\n    .stvarb 2100, cms#int8\n    .res cms#uint8\n{lines}    cpyn %res, %2100, 1\n"
    with cinbox.VM(compiled(source, optimize=0)) as vm:
        assert vm.call("far") == 2099 % 256
