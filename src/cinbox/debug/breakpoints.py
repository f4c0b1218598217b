"""The breakpoints of a program: the steps that each stands for, and the conditions that decide whether to stop."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from ..ir.builder import Builder
from ..ir.debug_info import DebugInfo, Filter, Point, Site
from ..ir.model import Operand
from .evaluation import Evaluator, can_name, language_at
from .expressions import Expression, ExpressionError, names_in, parse
from .filters import build_filter
from .stack import Frame, Stack


@dataclass(eq=False)
class Breakpoint:
    """One that has a `problem` never stops the program."""

    line: int  # Where it has come to lie: at the first statement from the line that was asked for.
    problem: str | None = None
    condition: Expression | None = None
    sites: list[Site] = field(default_factory=list)


class Breakpoints:
    """The timeline's usual watcher."""

    def __init__(self, info: DebugInfo, stack: Stack, language: str) -> None:
        self.sites: dict[Site, list[Breakpoint]] = {}
        self.filter: Filter | None = None
        self.hit: list[Breakpoint] = []  # Those that last stopped the program,
        self.error: str | None = None  # and the reason if a condition had no value.
        self._info = info
        self._stack = stack
        self._language = language
        self._by_file: dict[str, list[Breakpoint]] = {}

    def replace(self, path: str, wanted: Sequence[tuple[int, str]]) -> list[Breakpoint]:
        """Sets all the breakpoints of a file, from a line and a condition, or "", for each. `path` is a real one."""
        self._by_file[path] = [self._new(path, line, condition) for line, condition in wanted]
        self.sites = {}
        for breakpoints in self._by_file.values():
            for breakpoint in breakpoints:
                for site in breakpoint.sites:
                    self.sites.setdefault(site, []).append(breakpoint)
        self.filter = self._new_filter()
        return self._by_file[path]

    def stops_at(self, site: Site, frame: int) -> bool:
        """A condition that fails to evaluate stops the program too, or the mistake in it would go unnoticed."""
        evaluator = Evaluator(self._stack, self._info, Frame(site, frame), language_at(site, self._language))
        hit, error = [], None
        for breakpoint in self.sites[site]:
            try:
                if not breakpoint.condition or evaluator.holds(breakpoint.condition):
                    hit.append(breakpoint)
            except ExpressionError as failure:
                hit.append(breakpoint)
                error = failure.message
        if hit:
            self.hit, self.error = hit, error
        return bool(hit)

    def _new(self, path: str, line: int, condition: str) -> Breakpoint:
        breakpoint = Breakpoint(line)
        lines = [place.line for place in self._info.statements if place.path == path]
        if not lines or line > max(lines):
            breakpoint.problem = (
                "No statement is on this line or after it" if lines else "The program has no code there"
            )
            return breakpoint
        breakpoint.line = min(each for each in lines if each >= line)
        steps = [site for site in self._info.sites if site.step_number is not None]
        sites = [site for site in steps if site.place and (site.place.path, site.place.line) == (path, breakpoint.line)]
        try:
            if sites and condition.strip():
                breakpoint.condition = parse(condition, language_at(sites[0], self._language))
                sites = self._seeing(names_in(breakpoint.condition), sites)
            breakpoint.sites = sites
        except ExpressionError as error:
            breakpoint.problem = error.message
        return breakpoint

    def _seeing(self, names: set[str], sites: list[Site]) -> list[Site]:
        """The sites that have all the names in sight. The start of a `for` does not yet see the loop's variable."""
        for name in sorted(names):
            sites = [site for site in sites if can_name(name, site, self._info)]
            if not sites:
                raise ExpressionError(f"No variable {name} is in sight here")
        return sites

    def _new_filter(self) -> Filter | None:
        """It serves the steps that have one breakpoint, with a condition."""
        by_step = {
            site.step_number: (breakpoints[0].condition, language_at(site, self._language) == "chill")
            for site, breakpoints in self.sites.items()
            if len(breakpoints) == 1 and breakpoints[0].condition
        }

        def build(b: Builder, point: Point, info: DebugInfo) -> Operand | None:
            condition, is_chill = by_step.get(point.number, (None, False))
            return build_filter(b, point, info, condition, is_chill) if condition else None

        return build if by_step else None
