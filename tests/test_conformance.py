import pytest
from conformance import CASES

MODES = {
    "default": [],
    "unoptimised": ["--optimize", "0", "--collect-always"],
    "refcount": ["--gc", "refcount", "--collect-always", "--timeout", "100"],
    "native": ["--optimize", "3"],
}


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("case", CASES, ids=str)
def test_case(case, mode, command, tmp_path):
    case.copy_to(tmp_path)
    case.check(case.run(command, *MODES[mode]))
