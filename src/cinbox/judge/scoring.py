"""The tree of groups that turns the results of tests into a score, and so decides which tests need to run.

A group's score is made from those of its members. For the reports it is then shared out among them again, in
proportion, so that the scores of a report's tests add up to its own whatever the rules were.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

from .records import Outcome, Test

AGGREGATIONS: dict[str, Callable[[list[float]], float]] = {"sum": math.fsum, "min": min, "max": max, "avg": fmean}
PASS_FAIL, CUSTOM = "pass-fail", "custom"
_DIGITS = 9  # Enough for any score, and few enough that thirds add up.


class Group(NamedTuple):
    """Tests, by their names, and other groups. The fields after `max_score` serve problem packages."""

    name: str
    members: tuple[str | Group, ...]
    aggregation: str  # One of AGGREGATIONS; PASS_FAIL, which gives `max_score` or nothing; or CUSTOM.
    max_score: float
    requires: tuple[str, ...] = ()  # Earlier groups, without which it scores nothing.
    stops_at_failure: bool = False  # Whether the members after a failure do not count.
    accepts: str = "all"  # Which of its members must pass for the group to pass: "all", "any" or "none".
    must_pass: bool = False  # Whether it scores nothing unless it passes.
    reject_score: float = 0.0  # For a test that fails.
    ignores: str = ""  # A member that runs but does not count.
    grader_args: tuple[str, ...] = ()

    def tests(self) -> Iterator[str]:
        """The names of the tests at any depth."""
        for member in self.members:
            yield from member.tests() if isinstance(member, Group) else [member]

    def renamed(self, prefix: str) -> Group:
        """The same tree, with a prefix on every name."""
        members = (each.renamed(prefix) if isinstance(each, Group) else prefix + each for each in self.members)
        return self._replace(
            name=prefix + self.name,
            members=tuple(members),
            requires=tuple(prefix + name for name in self.requires),
            ignores=self.ignores and prefix + self.ignores,
        )


class Result(NamedTuple):
    """That of a test or of a group."""

    verdict: str
    score: float
    parts: dict[str, float]  # By the name of each test.


def equal_weights(tests: Sequence[Test]) -> Group:
    """The tests' points, added up."""
    return Group("", tuple(test.name for test in tests), "sum", math.fsum(test.points for test in tests))


def with_max_scores(tests: Sequence[Test], root: Group) -> list[Test]:
    """The tests, each with its part of the highest score."""
    most = {test.name: test.max_points for test in tests}
    parts = _max_parts(root, most, max_score(root))
    return [test._replace(max_score=round(parts.get(test.name, 0.0), _DIGITS)) for test in tests]


def max_score(root: Group) -> float:
    """The highest score, or 0 if it has no bound."""
    return round(root.max_score, _DIGITS) if math.isfinite(root.max_score) else 0.0


def _max_parts(group: Group, most: dict[str, float], total: float) -> dict[str, float]:
    members = [each for each in group.members if _name(each) != group.ignores]
    weights = [each.max_score if isinstance(each, Group) else most[each] for each in members]
    parts: dict[str, float] = {}
    for member, part in zip(members, _shares(total, weights), strict=True):
        parts |= _max_parts(member, most, part) if isinstance(member, Group) else {member: part}
    return parts


def _shares(total: float, weights: list[float]) -> list[float]:
    """Shares in proportion to the weights, or equal ones where the weights say nothing."""
    if math.inf in weights:
        weights = [float(weight == math.inf) for weight in weights]
    whole = math.fsum(weights)
    return [total * weight / whole if whole else total / len(weights) for weight in weights]


def _name(member: str | Group) -> str:
    return member.name if isinstance(member, Group) else member


class Scorer:
    """Scores one submission, and runs its tests as they are needed.

    `run` gives the outcome of a test, whose `score` is in the test's own points, or None if no more are to run.
    `grade` is a package's own grader.
    """

    def __init__(
        self,
        run: Callable[[str], Outcome | None],
        grade: Callable[[Group, list[Result]], Result],
        runs_all: bool,
    ) -> None:
        self._run, self._grade, self._runs_all = run, grade, runs_all
        self._outcomes: list[Outcome] = []
        self._passed_groups: set[str] = set()

    def score(self, root: Group) -> tuple[float, tuple[Outcome, ...]]:
        """The score, and the outcomes, each with its part of that."""
        result = self._group(root)
        outcomes = (each._replace(score=round(result.parts.get(each.name, 0.0), _DIGITS)) for each in self._outcomes)
        return round(result.score, _DIGITS), tuple(outcomes)

    def _test(self, name: str, reject_score: float) -> Result:
        outcome = self._run(name)
        if outcome is None:
            return Result("WA", 0.0, {})
        self._outcomes.append(outcome)
        score = outcome.score if outcome.verdict == "AC" else outcome.score or reject_score
        return Result(outcome.verdict, score, {name: score})

    def _group(self, group: Group) -> Result:
        results = []
        is_settled = not self._passed_groups.issuperset(group.requires)
        for member in group.members:
            if is_settled and not self._runs_all:
                break
            result = self._group(member) if isinstance(member, Group) else self._test(member, group.reject_score)
            if not is_settled and _name(member) != group.ignores:
                results.append(result)
                is_settled = _settles(group, result)
        if not results:
            return Result("WA", 0.0, {})
        result = self._grade(group, results) if group.aggregation == CUSTOM else _aggregate(group, results)
        if result.verdict == "AC":
            self._passed_groups.add(group.name)
        score = 0.0 if group.must_pass and result.verdict != "AC" else result.score
        parts = {name: part for each in results for name, part in each.parts.items()}
        return Result(result.verdict, score, dict(zip(parts, _shares(score, list(parts.values())), strict=True)))


def _settles(group: Group, result: Result) -> bool:
    """Whether the members after this one can no longer change the group's score."""
    if result.verdict == "AC":
        return False
    leaves_nothing = group.aggregation == "min" and result.score == 0 and group.accepts == "all"
    return group.stops_at_failure or group.aggregation == PASS_FAIL or leaves_nothing


def _aggregate(group: Group, results: list[Result]) -> Result:
    failures = [result.verdict for result in results if result.verdict != "AC"]
    passes = {"all": not failures, "any": len(failures) < len(results), "none": True}[group.accepts]
    if group.aggregation == PASS_FAIL:
        score = group.max_score if passes else 0.0
    else:
        score = AGGREGATIONS[group.aggregation]([result.score for result in results])
    return Result("AC" if passes else failures[0], score, {})
