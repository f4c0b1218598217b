"""`--stats`: time and memory by phase and by region, and the collector's figures."""

from __future__ import annotations

import re
from collections.abc import Iterable

from ..abi.pages import PAGE_SIZE
from ..api.usage import Usage

_PHASES = {"parse": "parse", "compile": "compile", "generate": "generate code", "load": "load", "run": "run"}


def process_size() -> tuple[int, int] | None:
    """Resident bytes now and at their peak, where the system tells."""
    try:
        with open("/proc/self/status") as file:
            sizes = dict(re.findall(r"(VmRSS|VmHWM):\s*(\d+)", file.read()))
        return int(sizes["VmRSS"]) << 10, int(sizes["VmHWM"]) << 10
    except (OSError, KeyError):
        return None


def show_stats(usage: Usage, seconds: dict[str, float], resident: dict[str, tuple[int, int] | None]) -> None:
    phases = [
        (title, f"{seconds[name] * 1000:,.1f} ms", *map(size_text, resident[name] or ()))
        if name in seconds
        else (title, "cached")
        for name, title in _PHASES.items()
    ]
    _table(("phase", "time", "process memory", "peak"), phases)
    regions = {**usage.resident, "total": sum(usage.resident.values())}
    _table(
        ("region", "resident pages", "size"),
        ((name, f"{size // PAGE_SIZE:,}", size_text(size)) for name, size in regions.items()),
    )
    figures = [
        ("collections", f"{usage.collections:,}"),
        ("allocated", size_text(usage.allocated_bytes)),
        ("live after the last collection", size_text(usage.live_bytes) if usage.collections else "-"),
        ("heap extent", size_text(usage.heap_ptr - usage.heap_base)),
    ]
    _table(("collector", usage.collector), figures)
    if usage.instructions is not None:
        _table(("instructions", f"{usage.instructions:,}"), [])


def _table(headings: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    columns = (Column(heading, justify="right" if number else "left") for number, heading in enumerate(headings))
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for row in rows:
        table.add_row(*row)
    Console(stderr=True).print("", table)


def size_text(count: int) -> str:
    """A number of bytes in its largest unit, such as 1.5 MiB."""
    power = max(0, min((count.bit_length() - 1) // 10, 4))
    return f"{count / 1024**power:.1f} {'KMGT'[power - 1]}iB" if power else f"{count} B"
