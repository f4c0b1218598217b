"""`judge.toml`: the options of an assignment, and what its groups and tests are worth."""

from __future__ import annotations

import difflib
import math
import os
import posixpath
import tomllib
from collections.abc import Iterable, Sequence
from typing import Any

from ..base.errors import Error, Location
from ..base.options import size
from .folders import DiskNode, Node, read_text
from .records import Test
from .scoring import PASS_FAIL, Group
from .suites import Table
from .teachers import load_checker, load_driver, load_interactor

SETTINGS_FILE = "judge.toml"
COMPARISONS = ("lines", "tokens")
_LEAST_SECONDS = 0.001
_SECONDS = ("timeout", "compile_timeout", "checker_timeout")
_SIZES = ("mem_size", "max_output")
_INTEGERS = ("max_instructions", "seed")
_FLAGS = ("all_tests", "fail_fast")
_OTHERS = ("tolerance", "compare", "main", "checker", "interactor", "driver", "groups", "tests")


class Settings:
    """A file of settings. The programs that it names are found from its folder."""

    def __init__(self, file: Node, folder: Node) -> None:
        try:
            values = tomllib.loads(read_text(file))
        except tomllib.TOMLDecodeError as error:
            raise Error(str(error), Location(file.path)) from None
        self._table = Table(values, file.path)
        self._folder = folder
        self.files = {file.name}  # Those in the folder that are no tests.
        _refuse_unknown(self._table, (*_SECONDS, *_SIZES, *_INTEGERS, *_FLAGS, *_OTHERS), "setting")
        self._groups = self._section("groups", ("points", "hidden", "all_or_nothing"))
        self._tests = self._section("tests", ("points", "hidden"))
        self.options = self._limits() | self._programs()

    def _section(self, key: str, keys: tuple[str, ...]) -> dict[str, Table]:
        section = self._table.table(key)
        tables = {name: section.table(name) for name in section.values}
        for table in tables.values():
            _refuse_unknown(table, keys, "setting")
        return tables

    def _limits(self) -> dict[str, Any]:
        table = self._table
        options: dict[str, Any] = {key: table.number(key, least=_LEAST_SECONDS) for key in _SECONDS}
        options |= {key: table.flag(key) for key in _FLAGS}
        options |= {key: _whole_number(table, key) for key in (*_SIZES, *_INTEGERS)}
        options["tolerance"] = table.number("tolerance")
        options["compare"] = table.choice("compare", COMPARISONS)
        options["main"] = str(table.values.get("main"))
        return {key: value for key, value in options.items() if key in table}

    def _programs(self) -> dict[str, Any]:
        values, options = self._table.values, dict[str, Any]()
        if "checker" in values:
            options["checkers"] = (load_checker(*self._find(values["checker"])),)
        if "interactor" in values:
            options["interactor"] = load_interactor(*self._find(values["interactor"]))
        if "driver" in values:
            names = values["driver"] if isinstance(values["driver"], list) else [values["driver"]]
            options["drivers"] = tuple(load_driver(*self._find(name)) for name in names)
        return options

    def _find(self, name: object) -> tuple[Node, Node]:
        """A program's file, and its folder."""
        relative = posixpath.normpath(str(name).replace("\\", "/"))
        self.files.add(relative)
        if isinstance(self._folder, DiskNode):
            return on_disk(os.path.normpath(os.path.join(self._folder.path, relative)))
        file = self._folder.find(relative)
        if not file:
            raise Error(f"File '{relative}' not found", Location(self._table.path))
        return file, self._folder.find(posixpath.dirname(relative)) or self._folder

    @property
    def has_weights(self) -> bool:
        tables = [*self._groups.values(), *self._tests.values()]
        return any("points" in table or "all_or_nothing" in table for table in tables)

    def apply(self, tests: Sequence[Test]) -> tuple[list[Test], Group | None]:
        """The tests with their points and secrecy, and the groups that score them, if they are not all alike."""
        groups = {group for test in tests for group in _ancestry(test.group)}
        _refuse_unknown(self._table.table("groups"), groups, "group")
        _refuse_unknown(self._table.table("tests"), [test.name for test in tests], "test")
        by_name = {test.name: self._with_own_settings(test) for test in tests}
        root = self._group("", list(by_name), by_name) if self.has_weights else None
        return list(by_name.values()), root and _totalled(root, by_name)

    def _with_own_settings(self, test: Test) -> Test:
        own = self._tests.get(test.name, Table(None, ""))
        is_hidden = test.hidden
        for table in [*(self._groups[name] for name in _ancestry(test.group) if name in self._groups), own]:
            is_hidden = table.flag("hidden", is_hidden)
        if "points" in own:
            test = test._replace(points=own.number("points"), max_points=own.number("points"))
        return test._replace(hidden=is_hidden)

    def _group(self, name: str, inside: list[str], tests: dict[str, Test]) -> Group:
        """A folder's group, given the tests `inside` it at any depth. They share its points, so `tests` changes."""
        depth = len(_ancestry(name))
        members: list[str | Group] = []
        subfolders: dict[str, list[str]] = {}
        for each in inside:
            if tests[each].group == name:
                members.append(each)
            else:
                subfolders.setdefault(_ancestry(tests[each].group)[depth], []).append(each)
        members += [self._group(subfolder, names, tests) for subfolder, names in subfolders.items()]
        table = self._groups.get(name, Table(None, ""))
        group = Group(name, tuple(members), PASS_FAIL if table.flag("all_or_nothing") else "sum", 0.0)
        if "points" in table:
            own = [tests[each] for each in inside]
            weight = math.fsum(test.points for test in own)
            for test in own:
                points = table.number("points") * (test.points / weight if weight else 1 / len(own))
                tests[test.name] = test._replace(points=points, max_points=points)
        return group


def on_disk(path: str) -> tuple[Node, Node]:
    """A file that the teacher has named, and its folder."""
    if not os.path.exists(path):
        raise Error(f"File '{path}' not found")
    return DiskNode(path), DiskNode(os.path.dirname(path) or ".")


def _totalled(group: Group, tests: dict[str, Test]) -> Group:
    members = tuple(_totalled(each, tests) if isinstance(each, Group) else each for each in group.members)
    return group._replace(members=members, max_score=math.fsum(tests[name].points for name in group.tests()))


def _ancestry(group: str) -> list[str]:
    """For a/b, a and a/b."""
    parts = group.split("/") if group else []
    return ["/".join(parts[: count + 1]) for count in range(len(parts))]


def _whole_number(table: Table, key: str) -> int:
    try:
        value = size(str(table.values.get(key, 0)))
    except ValueError:
        value = -1
    if value < 0:
        raise table.wrong(key, 'a whole number, or a size such as "64M"')
    return value


def _refuse_unknown(table: Table, known: Iterable[str], kind: str) -> None:
    """A slip in a name must not silently show a hidden test, or change a grade."""
    known = set(known)
    for name in table.values:
        if name not in known:
            close = difflib.get_close_matches(name, known, 1)
            raise Error(f"Unknown {kind}: {name}", Location(table.path), f"did you mean {close[0]}?" if close else None)
