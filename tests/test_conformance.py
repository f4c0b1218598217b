"""Every case in every mode, in this process. A sample also goes through the real command, and one through LLVM."""

import shutil
from functools import partial

import pytest
from conformance import CASES

MODES = {
    "default": [],
    "unoptimised": ["--optimize", "0", "--collect-always"],
    "collecting": ["--collect-always"],
    "refcount": ["--gc", "refcount", "--collect-always", "--timeout", "100"],
    "native": ["--optimize", "3"],
    "command": [],
}
ONE_CASE_IN = {"native": 4, "command": 7}  # The slow modes.
RUNS = [(case, mode) for case in CASES for mode in MODES if case.is_in_sample(ONE_CASE_IN.get(mode, 1))]


@pytest.fixture
def folder(tmp_path_factory):
    """An empty folder with the same path each time, so that modes with the same code find it in the cache."""
    path = tmp_path_factory.getbasetemp() / "case"
    shutil.rmtree(path, ignore_errors=True)
    return path


@pytest.mark.usefixtures("short_loops_are_optimised")
@pytest.mark.parametrize(("case", "mode"), RUNS, ids=str)
def test_case(case, mode, command, quick_command, folder):
    case.copy_to(folder)
    run = partial(command if mode == "command" else quick_command, cwd=folder)
    case.check(case.run(run, *MODES[mode]))
