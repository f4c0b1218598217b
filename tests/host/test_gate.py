import re
from pathlib import Path

import pytest

import cinbox
from cinbox.abi.host_calls import HOST_CALLS, NOT_PROVIDED
from cinbox.base.options import CAPABILITIES

UNGATED = """input_str arg_count arg time_ms time_us time_ns path_join path_basename path_dirname sha256 base64_encode
    base64_decode""".split()
GATED = [call for call in HOST_CALLS.values() if call.name not in UNGATED]


def harmless_call(call):
    arguments = ['""' if kind.name == "string" else "0" for kind in call.signature.parameters]
    return f"{call.name}({', '.join(arguments)})"


@pytest.fixture(scope="module")
def every_call():
    cases = "\n".join(f"case {call.number}: {harmless_call(call)}; break" for call in HOST_CALLS.values())
    return cinbox.compile(f'function main() {{ print("before")\nswitch (input()) {{ {cases} }} }}', cache=False)


@pytest.mark.parametrize("call", GATED, ids=lambda call: call.name)
def test_each_capability_of_a_builtin_is_needed(call, every_call):
    assert call.needs and set(call.needs) <= set(CAPABILITIES) and "#" not in call.home
    for missing in call.needs:
        with pytest.raises(cinbox.RunError) as refused:
            every_call.run(stdin=b"%d" % call.number, allow=set(CAPABILITIES) - {missing})
        assert refused.value.message == f"Host capability disabled in sandbox mode (SYS {call.number}: {call.sys_name})"
        assert f"--allow {missing}" in refused.value.hint
        assert refused.value.stdout == b"before" and refused.value.line


@pytest.mark.parametrize("name", UNGATED)
def test_the_rest_need_none(name, every_call):
    assert every_call.run(stdin=b"%d" % HOST_CALLS[name].number).exit_code == 0


def test_sys_numbers_are_distinct():
    numbers = [call.number for call in HOST_CALLS.values()] + [number for number, _ in NOT_PROVIDED.values()]
    assert len(set(numbers)) == len(numbers)


def test_a_builtin_that_is_not_provided_is_a_compile_error_unless_the_program_defines_it():
    for name in NOT_PROVIDED:
        with pytest.raises(cinbox.CompileError, match=f"{name}: cinbox does not provide it"):
            cinbox.compile(f"function main() {{ {name}() }}", cache=False)
    assert cinbox.compile("function beep() { print(7) }\nfunction main() { beep() }").run().stdout == b"7"


def test_the_manual_lists_the_table():
    page = (Path(__file__).parents[2] / "docs/host.md").read_text("utf-8")
    rows = re.findall(r"^\| `(.*?)` \|.*\| (.*?) \| (\d+) (\w+) \|$", page, re.M)
    table = [(c.declaration, ", ".join(c.needs) or "-", str(c.number), c.sys_name) for c in HOST_CALLS.values()]
    assert sorted(rows) == sorted(table)
    assert all(f"`{name}`" in page for name in NOT_PROVIDED)
