"""Puts together what is judged: the tests of each `--tests`, their scoring, and the rules.

An option that the user gives overrides the file of settings, and that overrides a package.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ..base.errors import Error, Location
from .discovery import HIDDEN_FOLDERS, pair_tests
from .folders import MOST_UNPACKED_BYTES, DiskNode, Node, OnNote, ignore, listed
from .kattis import PACKAGE_FILES, is_package
from .kattis_scoring import read_package
from .projects import stem
from .records import HostProgram, Rules, Test
from .scoring import Group, equal_weights, with_max_scores
from .settings import SETTINGS_FILE, Settings, on_disk
from .suites import Suite
from .teachers import HOST_SUFFIXES, load_checker, load_driver, load_interactor


class Problem(NamedTuple):
    """What `judge` takes, besides the submissions."""

    tests: list[Test]
    rules: Rules
    scoring: Group | None  # None if each test is worth the same.
    main: str | None  # The file that a submission starts from, where it has several.


def load_problem(
    paths: Iterable[str | Path] | str | Path,
    on_note: OnNote | None = None,
    *,
    settings: str | Path | None = None,
    checker: str | Path | None = None,
    interactor: str | Path | None = None,
    drivers: Iterable[str | Path] = (),
    trust_validators: bool = False,
    **options: Any,
) -> Problem:
    """Reads folders, zips and packages of tests. `options` are fields of `Rules`, and `main`.

    `on_note` is told what a teacher should know, such as which files are no tests. Anything wrong is an Error, and so
    is host code without `trust_validators`.
    """
    named = [paths] if isinstance(paths, str | Path) else list(paths)
    unique = {os.path.realpath(path): DiskNode(path) for path in named}
    if checker:
        options["checkers"] = (load_checker(*on_disk(os.fspath(checker))),)
    if interactor:
        options["interactor"] = load_interactor(*on_disk(os.fspath(interactor)))
    if loaded := tuple(load_driver(*on_disk(os.fspath(driver))) for driver in drivers):
        options["drivers"] = loaded
    chosen = Settings(*on_disk(os.fspath(settings))) if settings else None
    given = (chosen.options if chosen else {}) | options

    sources = list(unique.values())
    suites = [_read(source, on_note or ignore, given, has_settings=bool(chosen)) for source in sources]
    suite = suites[0] if len(suites) == 1 else _joined(suites, sources, given)
    if chosen:
        suite = _with_settings(suite, chosen)
    options = suite.options | given
    main = options.pop("main", None)
    rules = Rules(**options)
    if not trust_validators:
        _refuse_host_code(rules)
    return Problem(
        with_max_scores(suite.tests, suite.scoring or equal_weights(suite.tests)), rules, suite.scoring, main
    )


def find_tests(folder: str | Path) -> list[Test]:
    """The tests in a folder or a zip that has nothing else to say. `load_problem` takes any."""
    problem = load_problem(folder, trust_validators=True)
    if problem.scoring or problem.rules != Rules():
        raise Error("These tests come with rules or scoring", Location(str(folder)), "read them with load_problem")
    return problem.tests


def _read(source: Node, on_note: OnNote, given: dict[str, Any], has_settings: bool) -> Suite:
    folder = _opened(source, on_note)
    file = folder.find(SETTINGS_FILE)
    settings = Settings(file, folder) if file and not has_settings else None
    if is_package(folder):
        suite = read_package(folder, on_note)
    else:
        _refuse_inner_packages(folder)
        programs = _host_programs(folder)
        options = {key: program for key, (_, program) in programs.items()}
        all_options = options | (settings.options if settings else {}) | given
        needs_answers = not (all_options.get("checkers") or all_options.get("interactor"))
        known = {SETTINGS_FILE, "testlib.h", *(name for name, _ in programs.values())}
        tests = pair_tests(folder, on_note, needs_answers, known | (settings.files if settings else set()))
        if _name_of(source).lower() in HIDDEN_FOLDERS:
            tests = [test._replace(hidden=True) for test in tests]
        suite = Suite(tests, None, options)
    return _with_settings(suite, settings) if settings else suite


def _name_of(source: Node) -> str:
    return stem(source.name) if source.is_zip else source.name


def _opened(source: Node, on_note: OnNote) -> Node:
    """A folder; or a zip as one, without the folder that zipping puts around it."""
    if not source.is_zip:
        if not source.is_folder:
            reason = "it is no folder and no zip" if os.path.exists(source.path) else "it does not exist"
            raise Error(f"Cannot read the folder '{source.path}': {reason}")
        return source
    folder = source.opened(on_note)
    if sum(node.size for _, node in folder.walk()) > MOST_UNPACKED_BYTES:
        message = f"The zip unpacks to more than the limit of {MOST_UNPACKED_BYTES >> 30} GiB"
        raise Error(message, Location(source.path), "if you trust it, unpack it yourself")
    entries = list(folder.children.values())
    is_wrapped = len(entries) == 1 and entries[0].is_folder and entries[0].name.lower() not in HIDDEN_FOLDERS
    return entries[0] if is_wrapped else folder


def _refuse_inner_packages(folder: Node) -> None:
    """As plain tests, they would be judged without their validators, limits and scoring."""
    packages = {os.path.dirname(node.path) for _, node in folder.walk() if node.name in PACKAGE_FILES}
    if packages:
        message = f"This is no problem package, but it holds some: {listed(sorted(packages))}"
        raise Error(message, Location(folder.path), "give --tests the folder of one package")


def _host_programs(folder: Node) -> dict[str, tuple[str, Any]]:
    """By the field of `Rules`: the name and the program of a check.cpp or an interactor.cpp, as Polygon has them."""
    programs: dict[str, tuple[str, Any]] = {}
    for name, node in folder.children.items():
        if name.endswith(HOST_SUFFIXES) and stem(name) in ("check", "checker"):
            programs["checkers"] = name, (load_checker(node, folder),)
        elif name.endswith(HOST_SUFFIXES) and stem(name) == "interactor":
            programs["interactor"] = name, load_interactor(node, folder)
    return programs


def _with_settings(suite: Suite, settings: Settings) -> Suite:
    if suite.scoring and settings.has_weights:
        raise Error("These tests have their own scoring, so the settings cannot give them points")
    tests, scoring = settings.apply(suite.tests)
    return Suite(tests, scoring or suite.scoring, suite.options | settings.options)


def _joined(suites: Sequence[Suite], sources: Sequence[Node], given: dict[str, Any]) -> Suite:
    """Each becomes a group, named for its folder. One set of rules must serve them all."""
    names = [_name_of(source) for source in sources]
    if len(set(names)) < len(names):
        names = [Path(source.path).as_posix().strip("/") for source in sources]
    tests, groups, options = [], [], dict[str, Any]()
    for name, suite in zip(names, suites, strict=True):
        for test in suite.tests:
            group = f"{name}/{test.group}".rstrip("/")
            tests.append(test._replace(name=f"{name}/{test.name}", group=group))
        groups.append((suite.scoring or equal_weights(suite.tests)).renamed(f"{name}/"))
        for key, value in suite.options.items():
            if options.setdefault(key, value) != value and key not in given:
                raise Error(f"The tests disagree about {key}", hint="give it as an option, or judge them separately")
    if len({test.name for test in tests}) < len(tests):
        raise Error("Some tests are given twice, because one --tests lies inside another")
    root = Group("", tuple(groups), "sum", sum(group.max_score for group in groups))
    return Suite(tests, root if any(suite.scoring for suite in suites) else None, options)


def _refuse_host_code(rules: Rules) -> None:
    for program in (*rules.checkers, rules.interactor, rules.grader):
        if isinstance(program, HostProgram):
            message = "This validator is host code: it would run outside the sandbox, with all your rights"
            hint = "pass --trust-validators if you trust its author, or replace it with --checker or --interactor"
            raise Error(message, Location(program.name), hint)
