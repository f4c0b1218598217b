"""The first run of a small CIN program imports only what it needs."""

import subprocess
import sys

SOURCE = """import "array.cin"
struct Item { string name; int count }
function main() { Item item; int counts[2]; println(item.name + "\\t", 1.5, a_sum(counts, 2)) }
"""

# Each of the standard modules costs a millisecond or more.
NOT_NEEDED = """dataclasses logging re threading typing
cinbox.front.switches cinbox.front.cin.channels cinbox.front.cin.strays
cinbox.front.cin.generics cinbox.front.cin.closures cinbox.front.cin.lower_closures cinbox.front.cin.guesses
cinbox.front.cin.index cinbox.front.cin.mistakes cinbox.front.cin.recovery""".split()


def test_a_first_run_imports_nothing_heavy(tmp_path, quick_command):
    (tmp_path / "main.cin").write_text(SOURCE)
    assert quick_command("--no-cache", "main.cin").returncode == 0  # This rebuilds a checkout's stale archive.
    script = """
import ctypes, sys  # From Python 3.13, ctypes itself imports threading.
at_start = set(sys.modules)
from cinbox.cli.main import run_command
assert run_command(["--no-cache", sys.argv[1]]) == 0
print(*sys.modules.keys() - at_start)
"""
    imported = subprocess.check_output([sys.executable, "-c", script, tmp_path / "main.cin"], text=True).split()
    assert "cinbox.front.cin.lexer" in imported
    assert not set(NOT_NEEDED).intersection(imported)
