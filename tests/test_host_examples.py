"""The examples that embed cinbox in C, Node.js and Java. With CINBOX_ALL_HOSTS=1, as in CI, none may be skipped."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from cinbox.machine.native import MISSING

EXAMPLES = Path(__file__).parent.parent / "examples"


def require(is_there, what):
    if not is_there:
        (pytest.fail if os.environ.get("CINBOX_ALL_HOSTS") else pytest.skip)(f"it needs {what}")


def java_version():
    if not shutil.which("java"):
        return 0
    found = re.search(r'version "(\d+)', subprocess.run(["java", "-version"], capture_output=True, text=True).stderr)
    return int(found[1]) if found else 0


@pytest.fixture(autouse=True)
def linker():
    require(sys.platform == "linux", "Linux")
    require(not MISSING and shutil.which("cc"), MISSING or "cc")


def test_the_c_host(tmp_path):
    for name in ("rules.cin", "host.c"):
        shutil.copy(EXAMPLES / "c" / name, tmp_path)
    source = (tmp_path / "host.c").read_text()
    command = source.partition("*/")[0].removeprefix("/* cinbox")
    output = subprocess.check_output(["sh", "-c", f'"$0" -m cinbox {command}', sys.executable], cwd=tmp_path, text=True)
    assert output == "rules.cin:4: Runtime abort: [assert rules.cin:4] a price is never negative\n1200.00\n"
    assert source.partition("\n")[2] in (EXAMPLES.parent / "docs/c-library.md").read_text("utf-8")


def test_the_ring_of_python_node_and_java():
    require(shutil.which("node") and java_version() >= 22, "node, and java 22 or later")
    output = subprocess.check_output([sys.executable, EXAMPLES / "go-between/main.py"], timeout=300)
    assert output.decode().splitlines() == [
        "Zürich: outliers at [2]",
        "北京: outliers at [99998, 99999]",
        "means: [4.0, -3.0]; further reports: []",
    ]
