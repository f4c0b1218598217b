"""The CIN files that ship in the package: the library and the runtime.

Each file is a namespace of its own, and sees all the names of the files that it imports. Programs see only what is
marked `export`.

A program uses few of a file's functions, so little is parsed. Declarations start in column 0, which lets `_Outline`
find them from the lines alone. A function's header is parsed when something first names it, and its body when it is
first checked. So it is with methods, which must come after the fields, and be indented by four spaces.
"""

from __future__ import annotations

import os

from ...abi import layout
from ...base.source import LIBRARY, RUNTIME, decode
from ...ir.model import Const
from ...ir.types import REF
from ..unit import GUEST, Unit
from . import syntax
from .check import constant_function
from .declarations import Declarer, declare_function
from .lexer import tokens
from .parse import MODIFIERS, Parser
from .symbols import FOREVER, Constant, Definition, Function, Global, Namespace
from .types import ADDRESS, INT, Type

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Mapping

    from ...ir.archive import Member

_FOLDERS = {LIBRARY: "lib", RUNTIME: "runtime"}
_MODIFIERS = tuple(f"{modifier} " for modifier in MODIFIERS)
_INDENT = "    "
_LONGEST_STEM = 100

# Nothing changes an outline or a syntax tree, so a process that compiles many programs makes each once.
_outlines: dict[str, _Outline] = {}  # By path.
_parsed: dict[tuple[str, int, int], syntax.Node] = {}  # By path, the file's base, and the offset in the file.
_MOST_PARSED = 4000

# Code CIN's modules over the builtins that cinbox lacks.
MODULES_NOT_PROVIDED = ("gui.cin", "key.cin", "termux.cin")


def library_modules() -> dict[str, str]:
    """The path of each file that programs can import, by its name."""
    folder = os.path.join(GUEST, _FOLDERS[LIBRARY])
    return {name: os.path.join(folder, name) for name in sorted(os.listdir(folder)) if name.endswith(".cin")}


class _Declaration:
    """Where a declaration lies in its file: from after its modifiers to the start of the next one."""

    __slots__ = ("has_methods", "modifiers", "start", "stop")

    def __init__(self, modifiers: list[str], start: int, stop: int) -> None:
        self.modifiers = modifiers
        self.start = start
        self.stop = stop
        self.has_methods = False  # Then it stops before the first of them.


class _Outline:
    """A bundled file's text, and where its declarations are."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.imports: list[str] = []  # Without their suffix.
        self.functions: dict[str, _Declaration] = {}
        self.data: list[_Declaration] = []  # Constants, globals, structs, classes and enums.
        self.methods: dict[str, dict[str, _Declaration]] = {}  # By the name of the struct or class.
        starts = []
        offset = 0
        for line in text.split("\n"):
            if line[:1].isalpha():
                starts.append((offset, line))
            offset += len(line) + 1
        stops = [start for start, _ in starts[1:]] + [len(text)]
        for (start, line), stop in zip(starts, stops, strict=False):
            self._add(line, start, stop)
        self.exported_functions = [name for name, each in self.functions.items() if "export" in each.modifiers]

    def _add(self, line: str, start: int, stop: int) -> None:
        line, declaration = _without_modifiers(line, start, stop)
        if line.startswith(("function ", "extern function ")):
            self.functions[_declared_name(line)] = declaration
        elif line.startswith("import "):
            self.imports.append(line.split('"')[1].removesuffix(".cin"))
        else:
            self.data.append(declaration)
            if line.startswith(("struct ", "class ")):
                self.methods[_declared_name(line)] = self._split_methods(declaration)

    def _split_methods(self, struct: _Declaration) -> dict[str, _Declaration]:
        """Finds the methods of a struct or class, and makes its own declaration stop before them."""
        methods: dict[str, _Declaration] = {}
        previous, offset, stop = struct, struct.start, struct.stop
        for line in self.text[offset:stop].split("\n"):
            if line.startswith(_INDENT) and line[len(_INDENT) :][:1].isalpha():
                rest, method = _without_modifiers(line.removeprefix(_INDENT), offset + len(_INDENT), stop)
                if rest.startswith("function "):
                    previous.stop = offset
                    previous = methods[_declared_name(rest)] = method
                assert previous is method or not methods, f"a field after a method: {line}"
            offset += len(line) + 1
        struct.has_methods = bool(methods)
        return methods


def _without_modifiers(line: str, start: int, stop: int) -> tuple[str, _Declaration]:
    """The rest of a declaration's first line, and where the declaration lies."""
    modifiers = []
    while line.startswith(_MODIFIERS):
        modifier, _, line = line.partition(" ")
        modifiers.append(modifier)
        start += len(modifier) + 1
    return line, _Declaration(modifiers, start, stop)


def _declared_name(line: str) -> str:
    return line.partition("(")[0].partition("<")[0].partition("{")[0].split()[-1]


def _outline(name: str) -> _Outline | None:
    """The outline of a file under `guest/`; None if there is no such file."""
    path = os.path.join(GUEST, name)
    if path not in _outlines and os.path.isfile(path):
        with open(path, "rb") as file:
            _outlines[path] = _Outline(decode(file.read(), name))
    return _outlines.get(path)


def _is_plain_stem(stem: str) -> bool:
    """Programs choose the stem, so it may hold nothing that leads out of the folder, or to a file by a second path."""
    parts = stem.replace("-", "_").split("/")
    return len(stem) <= _LONGEST_STEM and all(part.replace("_", "a").isalnum() for part in parts)


class Bundle:
    """The files of one folder, as one compilation sees them.

    `choices` renames files, which is how the runtime gets its collector. `program` is the user's namespace, whose
    functions may replace those of the library.
    """

    def __init__(self, unit: Unit, owner: str, choices: dict[str, str], program: Namespace | None = None) -> None:
        self.unit = unit
        self.owner = owner
        self.choices = choices
        self.program = program
        self.archive = unit.archive  # Where its functions are precompiled, if they are.
        self.imported_by_program: set[BundledFile] = set()
        self._files: dict[str, BundledFile | None] = {}
        self._predefined: dict[str, Constant | Global] | None = None

    @property
    def predefined(self) -> dict[str, Constant | Global]:
        """The names that every file sees without an import."""
        if self._predefined is None:
            self._predefined = _abi_names() if self.owner == RUNTIME else {}
        return self._predefined

    def file(self, stem: str) -> BundledFile | None:
        """The file of this name, without its suffix. It joins the compilation's sources when first asked for."""
        asked, stem = stem, self.choices.get(stem, stem)
        if stem not in self._files:
            name = f"{_FOLDERS[self.owner]}/{stem}.cin"
            outline = _outline(name) if _is_plain_stem(stem) else None
            file = self._files[stem] = BundledFile(self, asked, name, outline) if outline else None
            if file:
                file.declare_data()  # Only now: it may name a file that imports this one.
        return self._files[stem]


class BundledFile(Namespace):
    """The namespace of one bundled file. A name that it lacks is looked up in the files that it imports."""

    def __init__(self, bundle: Bundle, stem: str, name: str, outline: _Outline) -> None:
        super().__init__(bundle.unit, bundle.owner)
        self.bundle = bundle
        self.stem = stem
        self.source = bundle.unit.sources.add(name, os.path.join(GUEST, name), outline.text, bundle.owner)
        self.imports = outline.imports
        self.functions = dict.fromkeys(outline.functions, self._declare_function)
        self.exported_functions = outline.exported_functions
        self.exported_data: list[syntax.Node] = []
        self._outline = outline

    def declare_data(self) -> None:
        """Enters the file's constants, globals and types."""
        if not self._outline.data:
            return
        declarer = Declarer(self.bundle.unit, self, constant_function)
        nodes = []
        for declaration in self._outline.data:
            rule = Parser.struct_up_to_methods if declaration.has_methods else Parser.declaration
            node = self._parse(rule, declaration.start, declaration.stop)
            if "export" in declaration.modifiers:
                self.exported_data.append(node)
            declarer.announce(node)
            nodes.append(node)
        for node in nodes:
            declarer.declare(node)
        declarer.finish()
        for variable in declarer.own_globals():  # A file may be opened too late to add to the program's start.
            assert variable.computed is None, f"keep {variable.name} in an object that is made on its first use"
        exported = {
            each.name for node in self.exported_data if isinstance(node, syntax.Variables) for each in node.declarators
        }
        for name, value in self.values.items():
            if isinstance(value, Global) and name not in exported:
                value.private = True
                if self.bundle.archive:  # Code from source shares the precompiled code's globals.
                    value.address = self.bundle.archive.find_datum(self.source.name, name)
        assert self.values.keys().isdisjoint(self.bundle.predefined), f"{self.source.name} redefines a name of abi/"

    def _parse(self, rule: Callable[[Parser], syntax.Node], start: int, stop: int) -> syntax.Node:
        key, unit = (self.source.path, self.source.base, start), self.bundle.unit
        if (node := _parsed.get(key)) is None:
            if len(_parsed) > _MOST_PARSED:
                _parsed.clear()
            node = _parsed[key] = rule(Parser(unit, tokens(unit, self.source, start, stop)))
        return node

    def methods_of(self, node: syntax.Struct) -> Mapping[str, Callable[[], Definition]]:
        def defining(declaration: _Declaration) -> Callable[[], Definition]:
            return lambda: self._definition(declaration)

        return {name: defining(declaration) for name, declaration in self._outline.methods[node.name].items()}

    def _definition(self, declaration: _Declaration) -> Definition:
        text = self._outline.text
        is_extern = text.startswith("extern", declaration.start)
        body_start = declaration.stop if is_extern else text.index("{", declaration.start)
        header = self._parse(Parser.declaration if is_extern else Parser.header, declaration.start, body_start)
        assert isinstance(header, syntax.Function)

        def parse_body() -> syntax.Block:
            body = self._parse(Parser.block, body_start, declaration.stop)
            assert isinstance(body, syntax.Block)
            return body

        return Definition(header, None if is_extern else parse_body, declaration.modifiers)

    def _declare_function(self, name: str) -> Function:
        function = declare_function(self, self._definition(self._outline.functions[name]))
        if self.bundle.archive and (member := self.bundle.archive.find_member(self.source.name, name)):
            self._use_precompiled(function, member)
        return function

    def _use_precompiled(self, function: Function, member: Member) -> None:
        function.source, function.callee = None, member
        for position in member.summary.escaping_parameters:
            function.parameters[position].outlive(FOREVER)
        self.bundle.unit.uses_archived_library |= self.owner == LIBRARY

    def own_function(self, name: str) -> Function:
        """A function that this very file defines, even if the program has replaced it."""
        function = super().function(name)
        assert function
        return function

    def _visible_files(self) -> Iterator[BundledFile]:
        """An import is opened only if a search gets as far as it."""
        yield self
        for stem in self.imports:
            file = self.bundle.file(stem)
            assert file, stem
            yield file

    def value(self, name: str) -> Constant | Global | None:
        if name in self.bundle.predefined:
            return self.bundle.predefined[name]
        found = next((file.values[name] for file in self._visible_files() if name in file.values), None)
        return found or super().value(name)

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
    from ...abi import c_library, collections, columns, dynamic, registers, state, transfer

    names: dict[str, Constant | Global] = {
        name: Constant(INT, value)
        for module in (layout, c_library, collections, columns, dynamic, registers, state, transfer)
        for name, value in vars(module).items()
        if name.isupper() and type(value) is int
    }
    for name, word in layout.CONTROL.items():
        variable = names[name] = Global(name, INT, 0, private=True)
        variable.address = Const(REF, word * layout.WORD)
    return names
