"""Hello world at level 3 and as an executable, beside Lua; and what building each form costs."""

import shutil
import tempfile
from pathlib import Path

from whole_process import heading, measure, row

HERE = Path(__file__).parent
HELLO, STRINGS = HERE / "memory/hello.cin", HERE / "programs/strings.cin"

with tempfile.TemporaryDirectory() as folder:
    made = Path(folder) / "made"
    heading("Command", "Milliseconds", "Peak MiB", "File KiB")
    for program in (STRINGS, HELLO):
        for action in (["--emit", "wasm", "-o"], ["--build-exe"]):
            seconds, _, peak, _ = measure("cinbox", program, *action, made)
            row(f"`cinbox {' '.join(action[:2])} {program.name}`", seconds * 1000, peak, made.stat().st_size / 1024)
    commands = {
        "That executable": [made],
        "`cinbox --optimize 3 hello.cin`, cached": ["cinbox", "--optimize", "3", HELLO],
        "`cinbox --optimize 3 --no-cache hello.cin`": ["cinbox", "--optimize", "3", "--no-cache", HELLO],
    }
    if shutil.which("lua5.4"):
        commands["Lua 5.4"] = ["lua5.4", "-e", "print('hello')"]
    for title, command in commands.items():
        seconds, _, peak, _ = measure(*command, runs=10)
        row(title, seconds * 1000, peak, "")
