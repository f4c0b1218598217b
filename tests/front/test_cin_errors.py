from pathlib import Path

import pytest

import cinbox

LINES = Path(__file__).with_name("cin_errors.txt").read_text("utf-8").splitlines()


@pytest.mark.parametrize("row", [line for line in LINES if line and not line.startswith("//")])
def test_compile_error(row):
    program, phrases = row.replace("⏎", "\n").split(" ==> ")
    with pytest.raises(cinbox.CompileError) as refused:
        cinbox.compile(f"function main() {program}" if program.startswith("{") else program, cache=False).check()
    assert [str(error) for error in refused.value.errors] == [str(refused.value)]
    assert refused.value.line
    for phrase in phrases.split(" | "):
        assert phrase in str(refused.value)
