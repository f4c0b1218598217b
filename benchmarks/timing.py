"""Measures whole processes, and lays figures out as Markdown, for the scripts beside this one.

A process writes to a file, so that no reader sets its pace. Its peak memory comes from GNU time, because a direct child
would inherit this script's peak as its own.
"""

import hashlib
import os
import shlex
import subprocess
import sysconfig
import tempfile
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
HELLO = HERE / "memory/hello.cin"
CINBOX = Path(sysconfig.get_path("scripts"), "cinbox")
CODECIN_FLAGS = ["--log-level", "ERROR", "--max-instructions", "1000000000000"]
TAIL_BYTES = 60

Command = Sequence[object]


class Failure(Exception):
    """A command ended with the wrong status, or printed something else than its rivals."""


class Settings(NamedTuple):
    """How a section of the report is measured."""

    small: bool
    runs: int
    codecin: str
    scratch: Path  # An empty folder for the section's files.


class Figures(NamedTuple):
    seconds: float
    processor_seconds: float
    peak_mib: float
    digest: str  # Of all the output.
    tail: bytes  # The end of the output.


def run(command: Command, *, stdin: Path | None = None, status: int = 0, with_peak: bool = True) -> Figures:
    """Runs a command once, and raises Failure unless it ends with `status`.

    GNU time takes a moment to start, so time a very short run without `with_peak`. Its peak is then 0.
    """
    words = [str(word) for word in command]
    with (
        open(stdin or os.devnull, "rb") as source,
        tempfile.TemporaryFile() as output,
        tempfile.TemporaryFile() as errors,
        tempfile.NamedTemporaryFile("r") as peak,
    ):
        wrapper = ["time", "--quiet", "-f", "%M", "-o", peak.name] if with_peak else []
        start = time.perf_counter()
        child = subprocess.Popen([*wrapper, *words], stdin=source, stdout=output, stderr=errors)
        _, ended, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(ended)
        if child.returncode != status:
            errors.seek(0)
            message = errors.read().decode(errors="replace")
            raise Failure(f"{shlex.join(words)} ended with status {child.returncode}\n{message}")

        peak_mib = int(peak.read()) / 1024 if with_peak else 0.0
        output.seek(0)
        digest = hashlib.file_digest(output, "sha256").hexdigest()
        output.seek(max(0, output.tell() - TAIL_BYTES))
        return Figures(seconds, usage.ru_utime + usage.ru_stime, peak_mib, digest, output.read())


def best(samples: Sequence[Figures]) -> Figures:
    """The least times and the highest peak among runs of one command."""
    return samples[0]._replace(
        seconds=min(sample.seconds for sample in samples),
        processor_seconds=min(sample.processor_seconds for sample in samples),
        peak_mib=max(sample.peak_mib for sample in samples),
    )


def in_turns(
    commands: Mapping[str, Command], runs: int, *, warm: Iterable[str] = (), stdin: Path | None = None
) -> dict[str, Figures]:
    """The best figures of commands that must all print the same. They take turns, so a busy moment hurts all alike.

    Those that `warm` names first run once more, to fill their caches.
    """
    for name in warm:
        run(commands[name], stdin=stdin)
    rounds = [{name: run(command, stdin=stdin) for name, command in commands.items()} for _ in range(runs)]
    if len({figures.digest for each in rounds for figures in each.values()}) > 1:
        tails = "".join(f"\n  {name}: {figures.tail!r}" for name, figures in rounds[-1].items())
        raise Failure(f"The outputs differ. They end:{tails}")
    return {name: best([each[name] for each in rounds]) for name in commands}


def resident_bytes(process: int | str = "self") -> int:
    """The memory that a running process has now."""
    return int(Path(f"/proc/{process}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def table(titles: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """A Markdown table. A float shows three digits, or all of its whole part."""

    def show(cell: object) -> str:
        if isinstance(cell, float):
            return format(cell, ".3g" if cell < 100 else ".0f")
        return str(cell)

    lines = [f"| {' | '.join(map(show, cells))} |" for cells in [titles, *rows]]
    lines.insert(1, "|---" + "|--:" * (len(titles) - 1) + "|")
    return "\n".join(lines)
