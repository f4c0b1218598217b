"""The report's table of host builtins, each in a loop, as whole processes beside Code CIN."""

import contextlib

from timing import CINBOX, CODECIN_FLAGS, Settings, in_turns, table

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


def host_calls(settings: Settings) -> str:
    path = settings.scratch / "job.cin"
    commands = {"cinbox": [CINBOX, path], "Code CIN": [settings.codecin, *CODECIN_FLAGS, path]}
    rows = []
    for name, start, full_rounds, body in JOBS:
        rounds = 1 if settings.small else full_rounds
        loop = f"for (int i = 0; i < {rounds}; i++) {{\n{body}\n}}"
        path.write_text(f"function main() -> int {{\nint sum = 0\n{start}\n{loop}\nprintln(sum)\nreturn 0\n}}\n")
        with contextlib.chdir(settings.scratch):
            found = in_turns(commands, 1, warm=["cinbox"])
        rows.append([name, f"{rounds:,}", *(figures.seconds for figures in found.values())])
    return table(["Job", "Rounds", "cinbox, s", "Code CIN, s"], rows)
