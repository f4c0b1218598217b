"""Hello world as a whole process, beside bare Python. Name Code CIN's command as an argument to include it."""

import sys
from pathlib import Path

from whole_process import heading, measure, row

HELLO = Path(__file__).parent / "memory/hello.cin"
COMMANDS = {
    "`python -c pass`": [sys.executable, "-c", "pass"],
    "`cinbox`, cached": ["cinbox", HELLO],
    "`cinbox --no-cache`": ["cinbox", "--no-cache", HELLO],
}
if sys.argv[1:]:
    COMMANDS["Code CIN"] = [sys.argv[1], "--log-level", "ERROR", HELLO]

# In turns, so that a busy moment hurts all alike.
rounds = [{title: measure(*command, runs=5) for title, command in COMMANDS.items()} for _ in range(12)]
found = {title: min(each[title] for each in rounds) for title in COMMANDS}
bare = found["`python -c pass`"]
heading("Command", "Milliseconds", "Processor milliseconds", "Times bare Python", "Peak MiB")
for title, (seconds, processor_seconds, peak, _) in found.items():
    row(title, seconds * 1000, processor_seconds * 1000, seconds / bare.seconds, peak)
