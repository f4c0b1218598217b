"""Installs the checkout, and each package of its `test` extra that has a wheel for this Python.

`pip install '.[test]'` would try to compile the others. The tests that need one of those skip.
"""

import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).parent.parent
INSTALL = [sys.executable, "-m", "pip", "install", "--quiet", "--only-binary", ":all:"]

extras = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["optional-dependencies"]
subprocess.run([*INSTALL, "--editable", ROOT], check=True)
for requirement in extras["test"]:
    name, _, own_extras = requirement.removesuffix("]").partition("[")
    wanted = [each for extra in own_extras.split(",") for each in extras[extra]] if name == "cinbox" else [requirement]
    for package in wanted:
        if subprocess.run([*INSTALL, package], capture_output=True).returncode:
            print(f"Left out: {package}")
