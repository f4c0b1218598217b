"""Runs every example in the manual, and compares what it prints with the `output` block that follows it directly.

An example is written to `example.cin` (or `.cms`, ...). It takes the comments of a case (see conformance.py), and
if it states an `exit:` status, its `output` includes standard error. Fragments are tagged `text`.
"""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from conformance import Case

ROOT = Path(__file__).parent.parent
SUFFIXES = {"cin": ".cin", "cms": ".cms", "chill": ".chl", "asm": ".asm", "python": ".py"}
FENCE = re.compile(r"^```([\w ]*)\n(.*?)^```\n(?:\s*^```output\n(.*?)^```\n)?", re.M | re.S)


def examples():
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]:
        text = page.read_text("utf-8")
        for block in FENCE.finditer(text):
            if block[1] in SUFFIXES:
                line = text.count("\n", 0, block.start()) + 1
                yield pytest.param(*block.groups(), id=f"{page.name}:{line}")


@pytest.mark.parametrize(("language", "source", "output"), list(examples()))
def test_example(language, source, output, quick_command, tmp_path):
    path = tmp_path / f"example{SUFFIXES[language]}"
    path.write_text(source, "utf-8")
    case = Case(path)
    if language == "python":
        for package in re.findall(r"^import (polars|pyarrow)", source, re.M):  # They have no wheel for some Pythons.
            pytest.importorskip(package)
        done = subprocess.run([sys.executable, path], cwd=tmp_path, capture_output=True, timeout=120)
    else:
        done = case.run(quick_command)
    assert done.returncode == case.status, done.stderr.decode()
    if output is not None:
        printed = done.stdout + (done.stderr if case.status else b"")
        assert printed.decode().splitlines() == output.splitlines()
