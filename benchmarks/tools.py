"""The report's tables of the tools: the formatter's speed, and what `--profile` and `--coverage` cost a run."""

import time
import timeit
from functools import partial

from race import sizes_in
from timing import CINBOX, HERE, Settings, in_turns, table

from cinbox.editor.formatter import format_source

MEASURED = [
    ("ordinary", "trees"),
    ("ordinary", "wordfreq"),
    ("ordinary", "report"),
    ("programs", "matmul"),
    ("programs", "fib"),
]


def formatting(settings: Settings) -> str:
    """Copies of an example without its indentation, so that the result is also parsed again."""
    example = (HERE.parent / "examples/bank.cin").read_text("utf-8").replace("    ", "")
    rows = []
    for copies in (5,) if settings.small else (5, 50, 500):
        text = example * copies
        seconds = min(
            timeit.repeat(partial(format_source, text), timer=time.process_time, number=1, repeat=settings.runs)
        )
        rows.append([f"{len(text.splitlines()):,}", seconds * 1000])
    return table(["Lines formatted", "Processor ms"], rows)


def measuring(settings: Settings) -> str:
    flags = {"Plain": [], "`--profile`": ["--profile"], "`--coverage`": ["--coverage", settings.scratch / "lcov.info"]}
    rows = []
    for folder, name in MEASURED:
        size = sizes_in(HERE / folder)[name]["small" if settings.small else "full"]
        commands = {title: [CINBOX, *words, HERE / folder / f"{name}.cin", size] for title, words in flags.items()}
        found = in_turns(commands, settings.runs, warm=commands)
        rows.append([name, *(f"{figures.processor_seconds:.2f}" for figures in found.values())])
    return table(["Processor seconds", *flags], rows)
