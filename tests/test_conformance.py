import os

import pytest
from conformance import CASES

MODES = {
    "default": [],
    "unoptimised": ["--optimize", "0", "--collect-always"],
    "collecting": ["--collect-always"],
    "refcount": ["--gc", "refcount", "--collect-always", "--timeout", "100"],
    "native": ["--optimize", "3"],
}
# LLVM takes half a second for a case, so that mode runs a fixed share of each suite, unless CINBOX_ALL_CASES is set.
NATIVE_CASES = CASES if os.environ.get("CINBOX_ALL_CASES") else CASES[::4]
RUNS = [(case, mode) for case in CASES for mode in MODES if mode != "native" or case in NATIVE_CASES]


@pytest.mark.parametrize(("case", "mode"), RUNS, ids=str)
def test_case(case, mode, command, forked_command, tmp_path):
    case.copy_to(tmp_path)
    case.check(case.run(command if mode == "default" else forked_command, *MODES[mode]))
