"""Compiles a project, alone or under a driver, so that it can import its own files and no others."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..abi.compiled import language_of
from ..api.program import Program, compile
from ..base.errors import CompileError, Error, Location
from ..base.source import decode, encode
from .projects import reached, stem
from .records import Project

if TYPE_CHECKING:
    from .cin_drivers import CinDriver

# By the driver's language: those of the files that it can import, and its text with that import.
_IMPORTS = {
    "cin": (("cin", "cms"), 'import "./{file}"; {driver}'),
    "chill": (("chill", "cin", "cms"), "(import {stem}) {driver}"),
    "cms": (("cms",), "{driver}\n.imports\n    .import {stem}\n"),
    "asm": (("asm", "pl"), '#include "{file}"\n{driver}'),
    "pl": (("asm", "pl"), '#include "{file}"\n{driver}'),
}
_UNDEFINED = re.compile(r"(?:Undefined|Unknown) (?:label|function|variable|type|name): (?P<name>\S+)")
_IMPORTABLE_NAME = re.compile(r"[A-Za-z][\w-]*\.[a-z]+")


def write_files(files: dict[str, bytes], folder: Path) -> None:
    """Writes files by their names. Raises OSError for a name that the system refuses, or that would lead outside."""
    for name, data in files.items():
        path = folder / name
        if not path.resolve().is_relative_to(folder.resolve()):
            raise OSError(f"{name} is outside its folder")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)


def compile_project(project: Project, scratch: Path, **settings: Any) -> Program:
    """Takes the settings of `compile`. Imports are read from `scratch`, an empty folder, until there is code."""
    imported = {name: data for name, data in project.files.items() if name != project.main}
    home = (scratch / project.main).parent
    if imported:
        try:
            write_files(imported, scratch)
            home.mkdir(parents=True, exist_ok=True)
        except (OSError, ValueError) as error:
            raise CompileError(f"A file's name cannot be used: {getattr(error, 'strerror', None) or error}") from None
        settings |= {"folders": [home, scratch], "cache": False}  # The folder is in the key, and is never the same.
    return compile(project.files[project.main], language=language_of(project.main), name=project.main, **settings)


def importable_name(name: str) -> str:
    """The name under which a driver imports a student's main file. Mostly that is its own."""
    folder, file = posixpath.split(name)
    if _IMPORTABLE_NAME.fullmatch(file):
        return name
    return posixpath.join(folder, "submission" + posixpath.splitext(file)[1].lower())


def under_driver(project: Project, drivers: tuple[Project, ...]) -> Project:
    """The project that starts from the driver, which imports the student's main file and replaces its `main`."""
    language = language_of(project.main)
    fitting = [each for each in drivers if language in _IMPORTS[language_of(each.main)][0]]
    if not fitting:
        raise CompileError(f"The driver cannot call a program in {language}")
    driver = min(fitting, key=lambda each: language_of(each.main) != language)
    if language_of(driver.main) == "cin":
        driver = _kept_apart(driver, project)

    students = importable_name(project.main)
    folder, file = posixpath.split(students)
    files = {name: data for name, data in project.files.items() if name != project.main}
    files |= {posixpath.join(folder, name): data for name, data in driver.files.items() if name != driver.main}
    files[students] = project.files[project.main]
    main = posixpath.join(folder, driver.main)
    while main.lower() in map(str.lower, files):
        main = posixpath.join(folder, f"driver-{posixpath.basename(main)}")
    template = _IMPORTS[language_of(driver.main)][1]
    text = decode(driver.files[driver.main], driver.main)
    return Project(main, files | {main: encode(template.format(file=file, stem=stem(file), driver=text))})


def prepare_drivers(drivers: Iterable[Project]) -> None:
    """Analyses those in CIN now, so that no submission's time to compile pays for it."""
    for driver in drivers:
        if language_of(driver.main) == "cin":
            _analysis(driver)


def _analysis(driver: Project) -> CinDriver:
    from .cin_drivers import analysed  # Only this needs the editor's modules.

    return analysed(driver.main, tuple(driver.files.items()))


def _kept_apart(driver: Project, project: Project) -> Project:
    """A driver in CIN, with its own names private. Raises a CompileError if it would never call the project."""
    analysis = _analysis(driver)
    beside = driver.files.keys() - {driver.main}
    if analysis.is_complete and posixpath.basename(project.main) not in beside:
        hint = "in the driver, declare the student's functions extern, and do not define or import them"
        raise CompileError("The driver would call nothing in this program", Location(project.main), hint)
    imported = reached(Project(project.main, driver.files | project.files))
    return analysis.with_private_names(shared_files=beside & imported.keys())


def missing_definitions(errors: Iterable[Error], project: Project) -> list[CompileError]:
    """Plain words for errors that all say that the driver lacks something of the student's. Otherwise none."""
    own_files = project.files.keys() - {project.main} | {importable_name(project.main)}
    names = []
    for error in errors:
        match = _UNDEFINED.match(error.message)
        if not match or not error.location or error.location.file.replace("\\", "/") in own_files:
            return []
        names.append(match["name"])
    return [
        CompileError(f"The tests need {name}, which this program does not define", Location(project.main))
        for name in dict.fromkeys(names)
    ]
