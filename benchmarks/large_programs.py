#!/usr/bin/env python3
"""Compile and run generated CIN programs without the cache, beside Code CIN, and print a Markdown table."""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

from race import CODECIN_FLAGS, measure


def hello(lines):
    return 'function main() -> int {\n    println("hello")\n    return 0\n}\n'


def functions(lines):
    """Functions of nine lines, each with a loop, and each called once."""
    count = lines // 10
    bodies = [
        f"""function step{n}(int x) -> int {{
    int sum = x + {n}
    for (int i = 0; i < {n % 5 + 2}; i++) {{
        if (sum % 2 == 0) {{ sum = sum * 3 + i }}
        else {{ sum = sum - {n % 7} }}
    }}
    table[{n % 100}] = sum
    return sum % 1000003
}}
"""
        for n in range(count)
    ]
    calls = "".join(f"    x = step{n}(x)\n" for n in range(count))
    return (
        f"int table[100]\n{''.join(bodies)}function main() -> int {{\n    int x = 1\n{calls}println(x)\nreturn 0\n}}\n"
    )


def statements(lines):
    """One function without a loop."""
    forms = [
        "a = (a * 31 + {0}) % 1000003",
        "if (a > b) {{ b = b + {0} % 9 }}",
        "t[{0} % 64] = a - b",
        "println(b + {0})",
    ]
    body = "".join(f"    {forms[n % 4].format(n)}\n" for n in range(lines))
    return f"function main() -> int {{\n    int a = time() > 0\n    int b = 2\n    int t[64]\n{body}return 0\n}}\n"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lines", type=int, default=50_000)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--codecin", default=shutil.which("codecin"), help="its command, if it is not on PATH")
    given = parser.parse_args()
    commands = {"cinbox": [sys.executable, "-m", "cinbox", "--no-cache"]}
    if given.codecin:
        commands["Code CIN"] = [given.codecin, *CODECIN_FLAGS]
    print("| Program | Lines | Tool | Wall s | User s | Peak MiB |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        (scratch / "in").touch()
        for generate in (hello, functions, statements):
            source, outputs = generate(given.lines), set()
            (scratch / "program.cin").write_text(source)
            for tool, command in commands.items():
                runs = [measure([*command, scratch / "program.cin"], scratch) for _ in range(given.runs)]
                wall, user, peak = map(min, zip(*(figures for figures, _ in runs), strict=True))
                outputs |= {printed for _, printed in runs}
                lines = source.count("\n")
                print(f"| {generate.__name__} | {lines} | {tool} | {wall:.3f} | {user:.3f} | {peak:.0f} |", flush=True)
            if len(outputs) > 1:
                sys.exit(f"The outputs differ: {outputs}")


if __name__ == "__main__":
    main()
