"""The report of `--profile`. Its lines are never wrapped, so that a terminal or an editor finds each `FILE:LINE`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from ..api.measures import Cost
from ..base.source import Source
from .render import printable
from .stats import size_text

_MOST_ROWS = 10
_LONGEST_EXCERPT = 72


@dataclass
class _Total:
    """The sum of the costs of a line or a function."""

    file: Source
    line: int
    function: str = ""
    seconds: float = 0.0
    bytes: int = 0
    objects: int = 0


def describe_profile(costs: list[Cost]) -> str:
    """The hottest functions, the hottest lines, and the lines that allocate most."""
    functions = _totals(costs, lambda cost: (cost.file, cost.row.function_line, cost.row.function))
    lines = _totals(costs, lambda cost: (cost.file, cost.row.line, ""))
    seconds = sum(cost.seconds for cost in costs)

    def timed(totals: list[_Total]) -> list[str]:
        hottest = _highest(totals, lambda total: total.seconds)
        figures = [f"{each.seconds / seconds:7.1%} {each.seconds * 1000:10,.1f} ms" for each in hottest]
        return _rows(figures, hottest) or ["  None: the run was too short to sample."]

    most = _highest(lines, lambda total: total.bytes)
    sizes = [f"{size_text(each.bytes):>11} in {each.objects:>11,}" for each in most]
    sections = {
        f"Hottest functions, of {seconds * 1000:,.1f} ms": timed(functions),
        "Hottest lines": timed(lines),
        "Lines that allocate most, with the number of allocations": _rows(sizes, most) or ["  None."],
    }
    return "".join(f"\n{title}:\n" + "".join(f"{row}\n" for row in rows) for title, rows in sections.items())


def _totals(costs: list[Cost], key: Callable[[Cost], tuple[Source, int, str]]) -> list[_Total]:
    totals: dict[tuple[Source, int, str], _Total] = {}
    for cost in costs:
        total = totals.setdefault(key(cost), _Total(*key(cost)))
        total.seconds += cost.seconds
        total.bytes += cost.bytes
        total.objects += cost.objects
    return list(totals.values())


def _highest(totals: list[_Total], figure: Callable[[_Total], float]) -> list[_Total]:
    return sorted((total for total in totals if figure(total) > 0), key=figure, reverse=True)[:_MOST_ROWS]


def _rows(figures: list[str], totals: list[_Total]) -> list[str]:
    """Each figure with its place, and then the function's name or the line's text."""
    places = [printable(f"{each.file.name}:{each.line}" if each.line else each.file.name) for each in totals]
    width = max(map(len, places), default=0)
    return [
        f"{figure}  {place:{width}}  {_shortened(total.function or _text_of(total))}"
        for figure, place, total in zip(figures, places, totals, strict=True)
    ]


def _text_of(total: _Total) -> str:
    return (total.file.text or "").split("\n", total.line)[total.line - 1]


def _shortened(text: str) -> str:
    text = printable(" ".join(text.split()))
    return text if len(text) <= _LONGEST_EXCERPT else text[: _LONGEST_EXCERPT - 3] + "..."
