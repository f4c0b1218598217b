#!/usr/bin/env python3
"""Time host builtins in a loop, as whole processes beside Code CIN, and print a Markdown table."""

import argparse
import os
import shutil
import sys
import tempfile
from pathlib import Path

from race import CODECIN_FLAGS, measure
from whole_process import heading, row

LARGE = 'string s = "x"\nfor (int i = 0; i < 20; i++) { s = s + s }'
# The name, what comes first, the number of rounds and the statements of one.
JOBS = [
    ("path_join", "", 100_000, 'sum += strlen(path_join("a/b", "../c"))'),
    ("sha256", "", 100_000, 'sum += strlen(sha256("abc"))'),
    ("sha256 of 1 MiB", LARGE, 100, "sum += strlen(sha256(s))"),
    ("write and read", "", 10_000, 'file_write("f", "abc")\nsum += strlen(file_read("f"))'),
    ("write and read 1 MiB", LARGE, 100, 'file_write("f", s)\nsum += strlen(file_read("f"))'),
    ("exec", "", 200, 'sum += exec("exit 1")'),
    ("pixels", "canvas(500, 500)", 250_000, "set_color(i)\nfill_rect(i % 500, idiv(i, 500), 1, 1)"),
    ("circle and PNG", "canvas(2000, 2000)", 5, 'fill_circle(1000, 1000, 900)\nsum += save_png("p.png")'),
]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--codecin", default=shutil.which("codecin"), help="its command, if it is not on PATH")
    given = parser.parse_args()
    commands = {"cinbox": [sys.executable, "-m", "cinbox"]}
    if given.codecin:
        commands["Code CIN"] = [os.path.abspath(given.codecin), *CODECIN_FLAGS]
    heading("Job", "Rounds", *(f"{tool}, wall s (user s)" for tool in commands))
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        Path("in").touch()
        for name, start, rounds, body in JOBS:
            loop = f"for (int i = 0; i < {rounds}; i++) {{\n{body}\n}}"
            Path("job.cin").write_text(
                f"function main() -> int {{\nint sum = 0\n{start}\n{loop}\nprintln(sum)\nreturn 0\n}}\n"
            )
            runs = [
                min(measure([*command, "job.cin"], Path(folder)) for _ in range(2)) for command in commands.values()
            ]
            if len({printed for _, printed in runs}) > 1:
                sys.exit(f"The outputs of {name} differ")
            row(name, str(rounds), *(f"{wall:.2f} ({user:.2f})" for (wall, user, _), _ in runs))


if __name__ == "__main__":
    main()
