"""Prints, as JSON, the conformance cases of tests/cases, each with the request that runs it.

It takes a seeded sample of one case in N, where N is its argument. CINBOX_ALL_CASES=1 takes them all.
"""

import json
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[2]
sys.path[:0] = [str(ROOT / "src"), str(ROOT / "tests")]

from conformance import CASES  # noqa: E402

from cinbox.cli.command import Command  # noqa: E402

OPTIONS = ("mem_size", "max_instructions", "seed", "gc", "collect_always")
LARGEST_MEMORY = 1 << 34  # That a browser allows.


def can_run(case):
    values = Command([*case.flags, case.path.name]).values
    return "check" not in values and values.get("mem-size", 0) <= LARGEST_MEMORY


def read(path):
    return path.read_bytes().decode(errors="surrogateescape")


def files_beside(case):
    with tempfile.TemporaryDirectory() as folder:
        case.copy_to(folder)
        paths = [path for path in Path(folder).rglob("*") if path.is_file()]
        return {path.relative_to(folder).as_posix(): read(path) for path in paths}


def describe(case):
    command = Command([*case.flags, case.path.name])
    return {
        "title": str(case),
        "request": {
            "name": case.path.name,
            "source": read(case.path),
            "files": files_beside(case),
            "input": case.stdin.decode(errors="surrogateescape"),
            "isLastInput": True,
            "args": case.argv,
            "options": {name: value for name, value in command.options.items() if name in OPTIONS},
            "settings": {"strict": "strict" in command.values, "bounds_check": "no-bounds-check" not in command.values},
        },
        "output": case.path.with_suffix(".out").read_bytes().hex(),
        "status": case.status,
        "isSandboxed": "sandbox" in command.values,
    }


print(json.dumps([describe(case) for case in filter(can_run, CASES) if case.is_in_sample(int(sys.argv[1]))]))
