"""Every benchmark program still compiles. None is run here."""

from pathlib import Path

import pytest

import cinbox

FOLDER = Path(__file__).parent.parent / "benchmarks"
PROGRAMS = sorted([*FOLDER.glob("*/*.cin"), *FOLDER.glob("*/*.chl")])


@pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_program_compiles(path):
    cinbox.load(path, cache=False)  # Raises CompileError if it does not.
