"""The public names are typed and documented."""

import inspect
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import cinbox
from cinbox.api.keywords import StandaloneOptions

ROOT = Path(__file__).parent.parent.parent
CODE_IN_MANUAL = "\n".join(
    code for page in ROOT.glob("docs/*.md") for code in re.findall(r"`+[^`]+`+", page.read_text("utf-8"))
)


def public_objects():
    """Each name of the package, and each method and property that cinbox gives its classes."""
    for name in cinbox.__all__:
        value = getattr(cinbox, name)
        yield name, value
        for member, definition in inspect.getmembers(value) if isinstance(value, type) else ():
            function = definition.fget if isinstance(definition, property) else definition
            is_ours = inspect.isroutine(function) and (getattr(function, "__module__", "") or "").startswith("cinbox")
            if is_ours and not member.startswith("_"):
                yield f"{name}.{member}", definition


def test_every_public_name_has_a_docstring():
    assert [name for name, value in public_objects() if not value.__doc__] == []


def test_every_public_name_and_option_is_in_the_manual():
    names = [name for name, _ in public_objects()]
    names += [*cinbox.InstanceOptions.__annotations__, *cinbox.CompileSettings.__annotations__]
    words = set(re.findall(r"\w+", CODE_IN_MANUAL))
    assert [name for name in names if name.rpartition(".")[2] not in words] == []


@pytest.mark.parametrize(
    ("function", "keywords"),
    [
        (cinbox.compile, cinbox.CompileSettings),
        (cinbox.load, cinbox.CompileSettings),
        (cinbox.VM, cinbox.InstanceOptions),
        (cinbox.VM.child, cinbox.InstanceOptions),
        (cinbox.Process, cinbox.InstanceOptions),
        (cinbox.Program.run, cinbox.InstanceOptions),
        (cinbox.Program.check, cinbox.InstanceOptions),
        (cinbox.Program.prepare, cinbox.InstanceOptions),
        (cinbox.Program.to_wasm, StandaloneOptions),
        (cinbox.Program.to_executable, StandaloneOptions),
        (cinbox.Program.to_library, StandaloneOptions),
    ],
)
def test_the_signature_names_just_the_typed_options(function, keywords):
    parameters = inspect.signature(function).parameters.values()
    named = {each.name for each in parameters if each.kind in (each.KEYWORD_ONLY, each.VAR_KEYWORD)}
    assert named - {"language", "name", "folders"} == set(keywords.__annotations__)


USER_CODE = """
import io, sys
import cinbox
from cinbox.memory import FastMemory

options: cinbox.InstanceOptions = {"timeout": 1, "allow": ["files"], "stdin": sys.stdin, "stdout": io.BytesIO()}
program = cinbox.compile("", optimize=1, host_names=["log"])
vm = cinbox.VM(program, **options)
memory: FastMemory = vm.child(host={"log": print}, stdin=sys.stdin.buffer, stdout=sys.stdout).memory
seconds: float | None = program.run(stdin="3 4", args=["x"], cpu_timeout=0.5).cpu_time

cinbox.compile("", optimise=1)  # wrong
cinbox.load("a.cin", cache="no")  # wrong
cinbox.VM(program, timeot=1)  # wrong
cinbox.VM(program, timeout="1")  # wrong
cinbox.Process(program, timeot=1)  # wrong
program.run(timeot=1)  # wrong
program.to_wasm(timeout=1)  # wrong
vm.child(timeot=1)  # wrong
cinbox.Vm  # wrong
"""


def test_mypy_refuses_just_the_wrong_lines(tmp_path):
    pytest.importorskip("mypy")
    (tmp_path / "user.py").write_text(USER_CODE)
    command = [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", tmp_path / "user.py"]
    environment = os.environ | {"MYPYPATH": str(ROOT / "src")}
    report = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True).stdout
    refused = {int(line) for line in re.findall(r"user\.py:(\d+): error", report)}
    assert refused == {number for number, line in enumerate(USER_CODE.split("\n"), 1) if "# wrong" in line}, report
