"""Reads an ICPC/Kattis problem package, in the legacy format or that of 2025-09.

Real packages mix the two formats and the drafts between them, so each key is read wherever it stands, whatever version
the package declares. kattis_scoring.py has the scoring of each. The specification is at
https://www.kattis.com/problem-package-format/.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Any

from ..base.errors import Error, Location
from .discovery import check_encoding
from .folders import Node, OnNote, listed, read_text
from .records import Comparison, HostProgram, Rules, Test
from .suites import Table
from .teachers import load_host_program

_MIB = 1 << 20
_USUAL_MEMORY_MIB, _USUAL_VALIDATION_SECONDS = 2048, 60
_LEAST_SECONDS = 0.001
_GROUP_FILES = ("testdata.yaml", "test_group.yaml")
_DOMJUDGE_FILE = "domjudge-problem.ini"
PACKAGE_FILES = ("problem.yaml", _DOMJUDGE_FILE)  # Either makes its folder a package.
_VALIDATOR_KEYS = ("output_validator_args", "output_validator_flags")
_UNINHERITED = ("max_score", "score_aggregation", "require_pass", "scoring")


@dataclass
class DataFolder:
    """A folder under `data`."""

    name: str
    own: Table  # What its own file says.
    settings: Table  # That, with what it inherits.
    is_configured: bool
    members: list[Test | DataFolder] = field(default_factory=list)

    def tests(self) -> list[Test]:
        return [test for each in self.members for test in (each.tests() if isinstance(each, DataFolder) else [each])]

    def folders(self) -> list[DataFolder]:
        """Itself, and those at any depth in it."""
        return [self, *(inner for each in self.members if isinstance(each, DataFolder) for inner in each.folders())]


def is_package(folder: Node) -> bool:
    return any(name in folder.children for name in PACKAGE_FILES)


class Package:
    """A package's metadata. Reading it runs none of its programs."""

    def __init__(self, folder: Node, on_note: OnNote) -> None:
        self._folder, self._on_note = folder, on_note
        self._constants: dict[str, Any] = {}
        self._problem = self._yaml(folder.find("problem.yaml"))
        self._constants = self._problem.table("constants").values
        self.is_legacy = str(self._problem.values.get("problem_format_version", "legacy")).startswith("legacy")
        self._kinds = {*self._problem.words("type"), *self._problem.words("validation")}
        self._kinds |= {key for key, value in self._validation_table().items() if value}
        if "submit-answer" in self._kinds:
            raise Error("A submit-answer problem takes answers, not programs", Location(self._problem.path))
        self.is_scoring = "scoring" in self._kinds
        self.has_validator_scores = "score" in self._kinds
        self.validators = self._validators()
        if self._problem.table("grading").values.get("objective") == "min":
            on_note(f"in {folder.path} a lower score is better")

    def _validation_table(self) -> dict[str, Any]:
        """A draft wrote `validation: {interactive: true}`."""
        validation = self._problem.values.get("validation")
        return validation if isinstance(validation, dict) else {}

    def _yaml(self, file: Node | None) -> Table:
        import yaml  # It takes 20 ms, and only a package needs it.

        if file is None:
            return Table(None, self._folder.path)
        try:
            return Table(yaml.safe_load(self._with_constants(read_text(file))), file.path)
        except (yaml.YAMLError, ValueError, RecursionError) as error:
            mark = getattr(error, "problem_mark", None)
            problem = getattr(error, "problem", None) or error
            raise Error(
                f"This is not valid YAML: {problem}", Location(file.path, mark.line + 1 if mark else 0)
            ) from None

    def _with_constants(self, text: str) -> str:
        for name, value in self._constants.items():
            variants = value if isinstance(value, dict) else {"value": value}
            text = text.replace("{{" + name + "}}", str(variants.get("value")))
            for variant, spelling in variants.items():
                text = text.replace("{{" + f"{name}.{variant}" + "}}", str(spelling))
        return text

    def _validators(self) -> list[HostProgram]:
        is_required = bool(self._kinds & {"custom", "interactive", "multi-pass"})
        if self.is_legacy and not is_required and "output_validator" not in self._folder.children:
            return []
        programs = self._programs("output_validators")
        if single := self._folder.find("output_validator"):
            inner = _visible(single)
            is_wrapped = len(inner) == 1 and inner[0].is_folder
            programs = [self._program(inner[0] if is_wrapped else single, single)] if inner else []
        if is_required and not programs:
            raise Error("The package needs an output validator, and has none", Location(self._problem.path))
        return programs

    def _programs(self, name: str) -> list[HostProgram]:
        """Each file or folder in a folder is a program, unless it is a header or a text."""
        folder = self._folder.find(name)
        if folder is None:
            return []
        entries = [each for each in _visible(folder) if not re.search(r"\.(h|hh|hpp|md|txt)$", each.name)]
        if any(each.name in ("build", "run") for each in entries):
            return [self._program(folder, folder)]
        return [self._program(each, folder) for each in entries]

    def _program(self, node: Node, folder: Node) -> HostProgram:
        program = load_host_program(node, folder, is_kattis=True)
        texts = {name: data.decode(errors="surrogateescape") for name, data in program.files.items()}
        files = {name: self._with_constants(text).encode(errors="surrogateescape") for name, text in texts.items()}
        return program._replace(files=files)

    def options(self) -> dict[str, Any]:
        """The package's limits and programs, as fields of `Rules`."""
        limits = self._problem.table("limits")
        options: dict[str, Any] = {
            "mem_size": int(limits.number("memory", _USUAL_MEMORY_MIB, least=1) * _MIB),
            "checker_timeout": limits.number("validation_time", _USUAL_VALIDATION_SECONDS, _LEAST_SECONDS),
        }
        if timeout := self._time_limit(limits):
            options["timeout"] = timeout
        if "output" in limits:
            options["max_output"] = int(limits.number("output") * _MIB)
        if "code" in limits:
            options["max_source"] = int(limits.number("code") * 1024)
        if "compilation_time" in limits:
            options["compile_timeout"] = limits.number("compilation_time", least=_LEAST_SECONDS)
        if "multi-pass" in self._kinds:
            options["passes"] = int(limits.number("validation_passes", 2, least=1))
        if "interactive" in self._kinds:
            options["interactor"] = self.validators[0]
        elif self.validators:
            options["checkers"] = tuple(self.validators)
        return options

    def grader(self) -> HostProgram:
        graders = self._programs("graders")
        if len(graders) != 1:
            raise Error("`grading: custom` needs exactly one program in graders", Location(self._folder.path))
        return graders[0]

    def _time_limit(self, limits: Table) -> float | None:
        """The specification would have us time the package's own solutions, but those are host code."""
        if "time_limit" in limits:
            return limits.number("time_limit", least=_LEAST_SECONDS)
        for name, pattern in ((".timelimit", r"(\S+)"), (_DOMJUDGE_FILE, r"(?m)^\s*timelimit\s*=\s*['\"]?([^'\"\s]+)")):
            file = self._folder.find(name)
            if file and (match := re.search(pattern, read_text(file))):
                return Table({"timelimit": match[1]}, file.path).number("timelimit", least=_LEAST_SECONDS)
        self._on_note(f"{self._folder.path} states no time limit, so it is {Rules().timeout:g} s unless you give one")
        return None

    def data(self) -> DataFolder:
        """The samples and the secret tests, in the order in which they run."""
        node = self._folder.find("data")
        root = self._data_folder(node, "", Table(None, "")) if node else None
        if not root or not root.members:
            raise Error("No tests found", Location(self._folder.path), "a package has data/secret/NAME.in and NAME.ans")
        return root

    def _data_folder(self, node: Node, name: str, inherited: Table) -> DataFolder:
        files = [node.children[each] for each in _GROUP_FILES if each in node.children]
        values = {key: value for file in files for key, value in self._yaml(file).values.items()}
        own = Table(values, files[-1].path if files else node.path)
        if "static_validation_score" in own:
            raise Error("A static validator cannot judge cinbox's languages", Location(own.path))
        folder = DataFolder(name, own, _inheriting(own, inherited), is_configured=bool(files))
        if name.count("/") > 20:
            raise Error("Folders nest too deeply", Location(node.path), "does a link form a loop?")
        for child in sorted(_visible(node), key=lambda each: each.name.removesuffix(".in")):
            child_name = f"{name}/{child.name}".lstrip("/")
            if child.is_folder and child.name.endswith(".files"):
                raise Error("This test gives its submission files, which the sandbox forbids", Location(child.path))
            if child.is_folder and (name or child.name in ("sample", "secret")):
                inner = self._data_folder(child, child_name, folder.settings)
                folder.members += [inner] if inner.members else []
            elif child.is_folder and not re.match("(in)?valid|bad", child.name):  # Those test the validators.
                self._on_note(f"not sample or secret, so not used: {child.path}")
            elif child.name.endswith(".in") and not child.is_folder:
                folder.members.append(self._test(child, node, folder))
        answers = [each for each in node.children if each.endswith(".ans")]
        if alone := [each for each in answers if each.removesuffix("ans") + "in" not in node.children]:
            self._on_note(f"{node.path} has answers without inputs: {listed(alone)}")
        return folder

    def _test(self, file: Node, parent: Node, folder: DataFolder) -> Test:
        stem = file.name.removesuffix(".in")
        answer = parent.find(f"{stem}.ans")
        if not answer and not self.validators:
            raise Error(f"Unpaired test files: {file.name} has no {stem}.ans", Location(parent.path))
        for each in filter(None, (file, answer)):
            check_encoding(each, self._on_note)
        settings = _inheriting(self._yaml(parent.find(f"{stem}.yaml")), folder.settings)
        arguments = self._problem.words("validator_flags") + _validator_args(settings)
        return Test(
            f"{folder.name}/{stem}".lstrip("/"),
            file.file,
            answer.file if answer else b"",
            folder.name,
            hidden=not settings.flag("full_feedback", folder.name.partition("/")[0] == "sample"),
            args=settings.words("args"),
            validator_args=arguments,
            comparison=None if self.validators else _comparison(arguments, settings.path),
        )


def _visible(folder: Node) -> list[Node]:
    return [each for each in folder.children.values() if not each.name.startswith((".", "-"))]


def _inheriting(own: Table, inherited: Table) -> Table:
    values = {key: value for key, value in inherited.values.items() if key not in _UNINHERITED}
    return Table(values | own.values, own.path if own.values else inherited.path or own.path)


def _validator_args(settings: Table) -> tuple[str, ...]:
    for key in _VALIDATOR_KEYS:
        if isinstance(settings.values.get(key), dict):
            return settings.table(key).words("flags")
        if key in settings:
            return settings.words(key)
    return ()


def _comparison(arguments: tuple[str, ...], path: str) -> Comparison:
    """The rule of the default validator."""
    rule, words = Comparison("tokens", ignores_case=True), iter(arguments)
    for word in words:
        if word == "case_sensitive":
            rule = rule._replace(ignores_case=False)
        elif word == "space_change_sensitive":
            rule = rule._replace(unit="spaces")
        elif word in ("float_tolerance", "float_absolute_tolerance", "float_relative_tolerance"):
            tolerance = Table({word: next(words, "")}, path).number(word)
            if word != "float_relative_tolerance":
                rule = rule._replace(absolute=tolerance)
            if word != "float_absolute_tolerance":
                rule = rule._replace(relative=tolerance)
        else:
            raise Error(f"The default validator has no flag {word}", Location(path))
    return rule
