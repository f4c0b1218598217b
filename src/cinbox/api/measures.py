"""Reads what a process has counted for `--coverage` and `--profile`. abi/measures.py has the layout.

Either can be read however the run has ended, and even while it goes on.
"""

from __future__ import annotations

import threading
import time
from collections import defaultdict
from dataclasses import dataclass, field

from ..abi.layout import WORD
from ..abi.measures import BYTES, FIRST_ROW, OBJECTS, ROW_BYTES, RUNNING_ROW, Row, Table
from ..base.source import Source, make_span
from ..machine.instance import Instance
from ..machine.places import Places
from .process import Process

# The pause between two samples is this share of the time so far, so that a short run gets enough of them too.
_SHARE_BETWEEN_SAMPLES, _LONGEST_PAUSE = 0.001, 0.001


@dataclass
class Cost:
    """What one line has taken, within one function."""

    file: Source
    row: Row
    seconds: float
    bytes: int
    objects: int


class Profiler:
    """Samples the running line of a profiled process, on a thread of its own, from now until `stop`."""

    def __init__(self, process: Process) -> None:
        self._instance = process._instance
        self._table = Table.from_plain(self._instance.executable.compiled.profile)
        self._seconds: defaultdict[int, float] = defaultdict(float)  # By the offset of the row.
        self._is_stopped = False
        self._thread = threading.Thread(target=self._sample, daemon=True)
        self._thread.start()

    def _sample(self) -> None:
        """A sample counts for the time since the last one, because the thread may have had to wait for its turn."""
        first = last = time.perf_counter()
        while self._table.address >= 0 and not self._is_stopped:
            time.sleep(min((last - first) * _SHARE_BETWEEN_SAMPLES, _LONGEST_PAUSE))
            now = time.perf_counter()
            self._seconds[_word(self._instance, self._table, RUNNING_ROW)] += now - last
            last = now

    def stop(self) -> list[Cost]:
        """Stops sampling, and returns the cost of each line of the user's that is part of the program."""
        self._is_stopped = True
        self._thread.join()
        instance, table = self._instance, self._table
        files = _files(instance, table)
        costs = []
        for number, row in enumerate(table.rows):
            if row.line:
                offset = number * ROW_BYTES
                size, objects = (_word(instance, table, FIRST_ROW + offset + word) for word in (BYTES, OBJECTS))
                costs.append(Cost(files[row.file_base], row, self._seconds[offset], size, objects))
        return costs


@dataclass
class FileCoverage:
    """How often each line of a file that has code was reached, and how often each function was called."""

    file: Source
    lines: dict[int, int] = field(default_factory=dict)
    functions: list[tuple[Row, int]] = field(default_factory=list)


def read_coverage(process: Process) -> list[FileCoverage]:
    """The counts of a process whose coverage is counted. A line has the highest count of its statements."""
    instance = process._instance
    table = Table.from_plain(instance.executable.compiled.coverage)
    files = {base: FileCoverage(file) for base, file in _files(instance, table).items()}
    for number, row in enumerate(table.rows):
        count, file = _word(instance, table, number * WORD), files[row.file_base]
        file.lines[row.line] = max(count, file.lines.get(row.line, 0))
        if row.function:
            file.functions.append((row, count))
    return list(files.values())


def _word(instance: Instance, table: Table, offset: int) -> int:
    """A table that no code reaches has no address, and holds only zeros."""
    return instance.words[(table.address + offset) // WORD] if table.address >= 0 else 0


def _files(instance: Instance, table: Table) -> dict[int, Source]:
    """The files that the rows lie in, by their bases and in that order."""
    places = Places(instance.executable.sources, instance.executable.compiled)
    bases = sorted({row.file_base for row in table.rows if row.line})
    return {base: file for base in bases if (file := places.source(make_span(base, base)))}
