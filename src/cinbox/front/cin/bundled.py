"""The CIN files that ship in the package: the library and the runtime.

Each file is a namespace of its own, and sees all the names of the files that it imports. Programs see only what is
marked `export`. Declarations start in column 0, so a file is indexed without being parsed, and a function is
parsed when something first names it.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from functools import partial

from ...abi import dynamic, layout, registers
from ...base.source import LIBRARY, RUNTIME, decode
from ...ir.model import Const
from ...ir.types import REF
from ..unit import GUEST, Unit
from . import syntax
from .declarations import Declarer, signature
from .lexer import tokens
from .parse import Parser
from .symbols import Constant, Function, Global, Namespace
from .types import ADDRESS, INT, Type

_FOLDERS = {LIBRARY: "lib", RUNTIME: "runtime"}
_DECLARATION = re.compile(r'^((?:(?:export|inline|cold) )*)(?:import "(.*)\.cin"|(?:extern )?function (\w+)|\w)', re.M)

# Nothing changes a syntax tree, so a process that compiles many programs parses each declaration once.
_parsed: dict[tuple[str | None, int, int], syntax.Node] = {}
_MOST_PARSED = 2000

# Code CIN's modules over the builtins that cinbox lacks.
MODULES_NOT_PROVIDED = ("gui.cin", "key.cin", "termux.cin")


def library_modules() -> dict[str, str]:
    """The path of each file that programs can import, by its name."""
    folder = os.path.join(GUEST, _FOLDERS[LIBRARY])
    return {name: os.path.join(folder, name) for name in sorted(os.listdir(folder)) if name.endswith(".cin")}


class Bundle:
    """The files of one folder. `choices` renames files, which is how the runtime gets its collector."""

    def __init__(self, unit: Unit, owner: str, choices: dict[str, str], program: Namespace | None = None) -> None:
        self.unit = unit
        self.owner = owner
        self.choices = choices
        self.program = program
        self.imported_by_program: set[BundledFile] = set()
        self._files: dict[str, BundledFile | None] = {}
        self.predefined: dict[str, Constant | Global] = _abi_names() if owner == RUNTIME else {}

    def file(self, stem: str) -> BundledFile | None:
        stem = self.choices.get(stem, stem)
        if stem not in self._files:
            name = f"{_FOLDERS[self.owner]}/{stem}.cin"
            path = os.path.join(GUEST, name)
            found = re.fullmatch(r"[\w/-]{1,100}", stem) and os.path.isfile(path)
            file = self._files[stem] = BundledFile(self, name, path) if found else None
            if file:
                file.index()
        return self._files[stem]


class BundledFile(Namespace):
    def __init__(self, bundle: Bundle, name: str, path: str) -> None:
        super().__init__(bundle.owner)
        self.bundle = bundle
        with open(path, "rb") as file:
            self.source = bundle.unit.sources.add(name, path, decode(file.read(), name), bundle.owner)
        self.imports: list[str] = []
        self.exported_functions: list[str] = []
        self.exported_data: list[syntax.Node] = []

    def index(self) -> None:
        nodes = []
        for match in _DECLARATION.finditer(self.source.text or ""):
            modifiers, imported, function = match[1].split(), match[2], match[3]
            if imported:
                self.imports.append(imported)
            elif function:
                self.functions[function] = partial(self._parse_function, function, match.end(1), modifiers)
                if "export" in modifiers:
                    self.exported_functions.append(function)
            else:
                nodes.append(self._parse(match.end(1)))
                if "export" in modifiers:
                    self.exported_data.append(nodes[-1])
        declarer = Declarer(self.bundle.unit, self)
        for node in nodes:
            declarer.announce(node)
            declarer.declare(node)
        declarer.finish()
        assert self.values.keys().isdisjoint(self.bundle.predefined), f"{self.source.name} redefines a name of abi/"

    def _parse(self, offset: int) -> syntax.Node:
        key, unit = (self.source.text, self.source.base, offset), self.bundle.unit
        if (node := _parsed.get(key)) is None:
            if len(_parsed) > _MOST_PARSED:
                _parsed.clear()
            node = _parsed[key] = Parser(unit, tokens(unit, self.source, offset)).declaration()
        return node

    def _parse_function(self, name: str, offset: int, modifiers: list[str]) -> Function:
        if isinstance(known := self.functions[name], Function):
            return known
        node = self._parse(offset)
        assert isinstance(node, syntax.Function)
        function = self.functions[name] = signature(self, node)
        function.modifiers = modifiers
        return function

    def own_function(self, name: str) -> Function:
        function = super().function(name)
        assert function
        return function

    def _visible_files(self) -> Iterator[BundledFile]:
        """An import is indexed only if a search gets as far as it."""
        yield self
        for stem in self.imports:
            file = self.bundle.file(stem)
            assert file, stem
            yield file

    def value(self, name: str) -> Constant | Global | None:
        if name in self.bundle.predefined:
            return self.bundle.predefined[name]
        return next((file.values[name] for file in self._visible_files() if name in file.values), None)

    def type(self, name: str) -> Type | None:
        if name == "address" and self.owner == RUNTIME:
            return ADDRESS
        return next((file.types[name] for file in self._visible_files() if name in file.types), None)

    def function(self, name: str) -> Function | None:
        file = next((file for file in self._visible_files() if name in file.functions), None)
        if not file:
            return None
        function, program = file.own_function(name), self.bundle.program
        if program and file is self and self in self.bundle.imported_by_program and "export" in function.modifiers:
            latest = program.function(name)  # The last definition serves every call.
            if latest and latest.has_signature_of(function):
                return latest
        return function


def _abi_names() -> dict[str, Constant | Global]:
    """The runtime sees the constants of these modules of abi/, and each control word as a global."""
    names: dict[str, Constant | Global] = {
        name: Constant(INT, value)
        for name, value in (vars(layout) | vars(dynamic) | vars(registers)).items()
        if name.isupper() and type(value) is int
    }
    for name, word in layout.CONTROL.items():
        variable = names[name] = Global(name, INT, 0, private=True)
        variable.address = Const(REF, word * layout.WORD)
    return names
