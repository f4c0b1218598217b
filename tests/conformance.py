"""A case is a program under cases/ with NAME.out, its exact output, beside it; NAME.in is its input.

Comments in the program say more: `flags:` and `argv:` for the command line, `exit:` for the status, and `stderr:` for
text that the error must contain. `differs:` only notes that Code CIN behaves otherwise.
"""

import os
import re
import shlex
import shutil
import zlib
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).parent / "cases"
_DIRECTIVE = re.compile(r"^\s*(?://|;+)\s*(flags|argv|exit|stderr):\s*(.*?)\s*$", re.M)


class Case:
    def __init__(self, path):
        self.path = path
        says = defaultdict(list)
        for key, value in _DIRECTIVE.findall(path.read_text("utf-8-sig", "replace")):
            says[key].append(value)
        self.flags = shlex.split(" ".join(says["flags"]))
        self.argv = shlex.split(" ".join(says["argv"]))
        self.status = int(says["exit"][-1]) if says["exit"] else 0
        self.phrases = says["stderr"]
        self.stdin = path.with_suffix(".in").read_bytes() if path.with_suffix(".in").exists() else b""

    @property
    def suite(self):
        return self.path.relative_to(ROOT).parts[0]

    def is_in_sample(self, one_in):
        """A fixed share of the cases, which a new case does not reshuffle. CINBOX_ALL_CASES=1 takes them all."""
        return bool(os.environ.get("CINBOX_ALL_CASES")) or zlib.crc32(str(self).encode()) % one_in == 0

    def __str__(self):
        return self.path.relative_to(ROOT).as_posix()

    def copy_to(self, folder):
        """Copies the program and the files beside it, but not the other cases, unless it names them."""
        text = self.path.read_text("utf-8", "replace")

        def unneeded(parent, names):
            cases = {name.removesuffix(".out") for name in names if name.endswith(".out")}
            others = {stem for stem in cases - {self.path.stem} if stem not in text}
            return [name for name in names if name.endswith((".out", ".in")) or name.rpartition(".")[0] in others]

        shutil.copytree(self.path.parent, folder, dirs_exist_ok=True, ignore=unneeded)

    def run(self, command, *flags, program=None):
        return command(*flags, *self.flags, program or self.path.name, "--", *self.argv, stdin=self.stdin)

    def check(self, done):
        errors = " ".join(done.stderr.decode(errors="replace").split())
        assert done.stdout == self.path.with_suffix(".out").read_bytes(), errors
        assert done.returncode == self.status, errors
        assert "Traceback" not in errors
        for phrase in self.phrases:
            assert " ".join(phrase.split()) in errors


CASES = [
    Case(path)
    for path in sorted(ROOT.rglob("*"))
    if path.suffix in (".cin", ".cms", ".chl", ".asm", ".pl") and path.with_suffix(".out").exists()
]
