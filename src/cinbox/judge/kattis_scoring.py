"""Turns a package into a suite, with the groups that its version of the format scores by."""

from __future__ import annotations

import math
from collections.abc import Callable

from ..base.errors import Error, Location
from .folders import Node, OnNote
from .kattis import DataFolder, Package
from .records import Test
from .scoring import AGGREGATIONS, CUSTOM, PASS_FAIL, Group
from .suites import Suite, Table

_LEGACY_KEYS = {"on_reject", "accept_score", "reject_score", "range", "grader_flags", "grading"}
_CURRENT_KEYS = {"max_score", "score_aggregation", "require_pass"}
_SECRET_MAX_SCORE = 100

Tests = dict[str, Test]  # By name. Making a group gives its tests their points.


def read_package(folder: Node, on_note: OnNote) -> Suite:
    """The tests, scoring and options of a package."""
    package = Package(folder, on_note)
    data, options = package.data(), package.options()
    tests = {test.name: test for test in data.tests()}
    keys = {key for each in data.folders() for key in each.own.values}
    if not package.is_scoring:
        _set_points(tests, data.tests(), 1.0, math.inf)
        root = Group("", tuple(tests), PASS_FAIL, 1.0)
    elif keys & _CURRENT_KEYS:
        root = _around_secret(data, tests, _current_secret)
    elif "scoring" in keys:
        root = _around_secret(data, tests, _draft_group)
    elif package.is_legacy or keys & _LEGACY_KEYS:
        has_scores = package.has_validator_scores or bool(package.validators and not package.is_legacy)
        root = _legacy_group(data, tests, has_scores)
        if any(each.own.values.get("grading") == CUSTOM for each in data.folders()):
            options["grader"] = package.grader()
    else:
        root = _around_secret(data, tests, _current_secret)
    return Suite(list(tests.values()), root, options)


def _set_points(tests: Tests, chosen: list[Test], points: float, max_points: float) -> None:
    for test in chosen:
        tests[test.name] = test._replace(points=points, max_points=max_points)


def _names(tests: list[Test]) -> tuple[str, ...]:
    return tuple(test.name for test in tests)


def _highest(aggregation: str, members: list[str | Group], tests: Tests) -> float:
    scores = [each.max_score if isinstance(each, Group) else tests[each].max_points for each in members]
    return AGGREGATIONS[aggregation](scores)


def _legacy_group(folder: DataFolder, tests: Tests, has_validator_scores: bool) -> Group:
    """Every folder is a group, whose `grader_flags` say how it is scored."""
    settings = folder.settings
    flags = settings.words("grader_flags")
    aggregation = next((flag for flag in reversed(flags) if flag in AGGREGATIONS), "sum")
    accept_score = settings.number("accept_score", 1, least=-math.inf)
    members: list[str | Group] = []
    for each in folder.members:
        if isinstance(each, DataFolder):
            members.append(_legacy_group(each, tests, has_validator_scores))
        else:
            _set_points(tests, [each], accept_score, math.inf if has_validator_scores else accept_score)
            members.append(each.name)
    ignored = "sample" if "ignore_sample" in flags and not folder.name else ""
    counted = [each for each in members if not (isinstance(each, Group) and each.name == ignored)]
    highest = min(_highest(aggregation, counted or members, tests), _top_of_range(settings))
    if settings.choice("grading", ("default", CUSTOM)) == CUSTOM:
        aggregation, highest, ignored = CUSTOM, _top_of_range(settings), ""
    return Group(
        folder.name,
        tuple(members),
        aggregation,
        highest,
        stops_at_failure=settings.choice("on_reject", ("break", "continue")) == "break",
        accepts=_accepts(flags),
        must_pass=True,
        reject_score=settings.number("reject_score", least=-math.inf),
        ignores=ignored,
        grader_args=flags,
    )


def _accepts(flags: tuple[str, ...]) -> str:
    modes = [flag for flag in flags if flag in ("worst_error", "first_error", "always_accept")]
    if modes[-1:] == ["always_accept"]:
        return "none"
    return "any" if "accept_if_any_accepted" in flags else "all"


def _top_of_range(settings: Table) -> float:
    try:
        _, top = map(float, settings.words("range") or ("-inf", "inf"))
    except ValueError:
        raise settings.wrong("range", "two numbers") from None
    return top


def _around_secret(data: DataFolder, tests: Tests, score: Callable[[DataFolder, Tests], Group]) -> Group:
    """After the legacy format, the samples run but earn nothing."""
    members: list[str | Group] = []
    for each in data.members:
        if isinstance(each, DataFolder) and each.name == "secret":
            members.append(score(each, tests))
        else:
            own = each.tests() if isinstance(each, DataFolder) else [each]
            _set_points(tests, own, 0.0, math.inf)
            members.append(Group(each.name, _names(own), PASS_FAIL, 0.0))
    root = Group("", tuple(members), "sum", _highest("sum", members, tests))
    return _with_known_requirements(root, [], data)


def _with_known_requirements(group: Group, earlier: list[str], data: DataFolder) -> Group:
    """A package may require its samples and have none."""
    if unknown := set(group.requires) - {*earlier, "sample"}:
        raise Error(f"{group.name} requires {min(unknown)}, which is no earlier group", Location(data.own.path))
    requires = tuple(name for name in group.requires if name in earlier)
    members = [
        _with_known_requirements(each, earlier, data) if isinstance(each, Group) else each for each in group.members
    ]
    earlier.append(group.name)
    return group._replace(members=tuple(members), requires=requires)


def _max_score(table: Table, default: float) -> float:
    return math.inf if table.values.get("max_score") == "unbounded" else table.number("max_score", default)


def _current_secret(secret: DataFolder, tests: Tests) -> Group:
    """Its groups are its folders that have a file of settings. Any other folder only sorts tests."""
    max_score = _max_score(secret.own, _SECRET_MAX_SCORE)
    folders = [each for each in secret.members if isinstance(each, DataFolder)]
    if not any(each.is_configured for each in folders):
        return _current_group(secret, tests, "sum", max_score)
    if len(folders) < len(secret.members):
        raise Error("A package cannot have both tests and groups here", Location(secret.own.path))
    aggregation = secret.own.choice("score_aggregation", ("sum", "min", PASS_FAIL))
    stated = [_max_score(each.own, 0) for each in folders if "max_score" in each.own]
    rest = max_score  # For each group that does not state its own.
    if aggregation == "sum" and len(stated) < len(folders) and math.isfinite(max_score):
        rest = max(0.0, max_score - sum(stated)) / (len(folders) - len(stated))
    groups: list[str | Group] = [_current_group(each, tests, PASS_FAIL, _max_score(each.own, rest)) for each in folders]
    if aggregation != PASS_FAIL:
        max_score = min(max_score, _highest(aggregation, groups, tests))
    return Group(secret.name, tuple(groups), aggregation, max_score, secret.own.words("require_pass"))


def _current_group(folder: DataFolder, tests: Tests, usual_aggregation: str, max_score: float) -> Group:
    aggregation = folder.own.choice("score_aggregation", ("sum", "min", PASS_FAIL), usual_aggregation)
    own = folder.tests()
    if aggregation != PASS_FAIL:
        points = max_score / len(own) if aggregation == "sum" else max_score
        _set_points(tests, own, points, points)
    elif math.isfinite(max_score):
        _set_points(tests, own, 1.0, math.inf)
    else:
        raise Error("A pass-fail group needs a max_score", Location(folder.own.path))
    return Group(folder.name, _names(own), aggregation, max_score, folder.own.words("require_pass"))


def _draft_group(folder: DataFolder, tests: Tests) -> Group:
    """A draft has `scoring: {score, aggregation}`, where `score` is that of each test."""
    scoring = folder.own.table("scoring")
    aggregation = scoring.choice("aggregation", ("sum", "min", PASS_FAIL), "sum" if folder.name == "secret" else "min")
    points = math.inf if scoring.values.get("score") == "unbounded" else scoring.number("score", 1)
    _set_points(tests, [each for each in folder.members if isinstance(each, Test)], points, points)
    members = [_draft_group(each, tests) if isinstance(each, DataFolder) else each.name for each in folder.members]
    highest = points if aggregation == PASS_FAIL else _highest(aggregation, members, tests)
    requires = scoring.words("require_pass") or scoring.words("require-pass")
    return Group(folder.name, tuple(members), aggregation, highest, requires)
