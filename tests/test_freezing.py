"""A program that PyInstaller has frozen has all of cinbox. Freezing is slow, so this runs only with CINBOX_FREEZE=1."""

import os
import subprocess
import sys

import pytest

APPLICATION = """
import asyncio
import cinbox
from cinbox.api import compile_pool

print("started", flush=True)
library = 'import "stat.cin"\\nfunction main() { println(sha256("a" + arg(0)) != "", time() > 0) }'
print(cinbox.compile(library).run().stdout)
print(cinbox.compile("function main() { println(f\\"{1.5}\\") }").run(gc="refcount").stdout)
chill = cinbox.compile("(defunc total [xs] (reduce + 0 xs))", language="chill")
texts = cinbox.VM(cinbox.compile("function size(string s) -> int { return strlen(s) }"))
print(texts.function("size").map(["ab", None]).tolist())
print(cinbox.VM(chill).call("total", [1, 2]))

async def ask(point):
    return point["x"]

async def main():
    source = "struct P { int x }\\nextern function ask(P p) -> int\\nfunction f(P p) -> int { return 6 % ask(p) }"
    vm = cinbox.VM(await cinbox.acompile(source, cache=False), host={"ask": ask}, cpu_timeout=1)
    print(await vm.acall("f", {"x": 4}), len(compile_pool._pool._idle))
    try:
        await vm.acall("f", {"x": 0})
    except cinbox.RunError as error:
        print(error.line)

asyncio.run(main())
"""


@pytest.mark.skipif(not os.environ.get("CINBOX_FREEZE"), reason="CINBOX_FREEZE is not set")
@pytest.mark.parametrize("form", ["--onedir", "--onefile"])
def test_a_frozen_program_runs_as_its_script_does(tmp_path, form):
    def run(*command):
        ended = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert ended.returncode == 0, ended.stderr
        return ended.stdout

    (tmp_path / "app.py").write_text(APPLICATION)
    expected = run(sys.executable, "app.py")
    run(sys.executable, "-m", "PyInstaller", form, "app.py")
    assert run(tmp_path / ("dist/app/app" if form == "--onedir" else "dist/app")) == expected
    assert expected.endswith("3\n2 1\n3\n")
