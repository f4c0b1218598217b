"""The report's table of the language server: the time from a keystroke to its answer, through the protocol.

The file is made of the ordinary programs, end to end, with their names kept apart. A line is typed in the middle of it
a character at a time, so most of the versions have an error. Run this file by itself to print the table.
"""

import re
import statistics
import sys
import time
from collections.abc import Callable
from itertools import cycle
from pathlib import Path

from timing import HERE, Failure, Settings, table

from cinbox.editor.outline import outline
from cinbox.editor.workspace import Workspace

sys.path.append(str(HERE.parent / "tests/editor"))
from lsp_client import CURSOR, Client

SIZES = (500, 5000)
PAUSE = 0.15  # The seconds between two keystrokes of a quick typist.
URI = "untitled:benchmark"
TYPED = 'if (numbers.length > total) println(f"{numbers.last()}")'
EDITED = f"function edited(list<int> numbers, int total) {{\n    {CURSOR}\n}}\n"


def long_program(lines: int) -> str:
    """A program of at least this many lines, with the CURSOR in its middle."""
    parts: list[str] = []
    paths = cycle(sorted(HERE.glob("ordinary/*.cin")))
    while sum(part.count("\n") for part in parts) < lines:
        workspace = Workspace()
        text = workspace.open("part", next(paths).read_text("utf-8"))
        names = "|".join(item.name.content for top in outline(workspace, text) for item in _with_enum_members(top))
        parts.append(re.sub(rf"(?<![.\\])\b({names})\b", rf"\1_{len(parts)}", text.content))
    parts.insert(len(parts) // 2, EDITED)
    return "".join(parts)


def _with_enum_members(item):
    return [item, *item.members] if item.kind == "enum" else [item]


def processor_seconds(client: Client) -> float:
    threads = Path(f"/proc/{client.process.pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9


def typing(client: Client, program: str, answer: Callable[[dict], object]) -> list[float]:
    """The median and the longest wait in milliseconds, and the same of the server's processor time."""
    position = client.show(URI, program)
    if errors := [each for each in client.diagnostics(URI) if each["severity"] == 1]:
        raise Failure(f"The editor's program has an error: {errors[0]}")
    waits, costs = [], []
    for character in TYPED:
        following = position | {"character": position["character"] + 1}
        change = client.prepare_change(URI, position, position, character)
        used, start = processor_seconds(client), time.perf_counter()
        client.notify("textDocument/didChange", **change)
        answer(following)
        waits.append(1000 * (time.perf_counter() - start))
        costs.append(1000 * (processor_seconds(client) - used))
        client.diagnostics(URI)
        time.sleep(PAUSE)
        position = following
    return [summary(samples) for samples in (waits, costs) for summary in (statistics.median, max)]


def editor(settings: Settings | None = None) -> str:
    client, rows = Client(), []
    answers = {
        "Diagnostics": lambda position: client.diagnostics(URI),
        "Completion": lambda position: client.ask("completion", URI, position),
    }
    try:
        for lines in SIZES[:1] if settings and settings.small else SIZES:
            program = long_program(lines)
            rows += [[name, f"{lines:,}", *typing(client, program, answer)] for name, answer in answers.items()]
    finally:
        client.stop()
    return table(["After a keystroke", "Lines", "Median ms", "Longest ms", "Processor, median", "Longest"], rows)


if __name__ == "__main__":
    print(editor())
