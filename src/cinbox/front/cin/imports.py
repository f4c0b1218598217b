"""Finds the files that a program imports, and puts what they declare in the place of each import.

A user's CIN files share one namespace, so their declarations are simply spliced in. A library module or a CMS file has
names of its own, and is replaced by an `Imported` that holds its exports. A file that is imported again adds nothing.
"""

from __future__ import annotations

import os

from ...base.source import LIBRARY, MAX_NESTING, Source
from ...ir import model
from ..unit import Hint, Problem, Unit, did_you_mean
from . import syntax
from .bundled import MODULES_NOT_PROVIDED, Bundle, BundledFile, library_modules
from .declarations import Imported
from .parse import parse_file
from .symbols import Function, Local, Namespace
from .types import NAMED


def expand_imports(unit: Unit, program: Namespace, source: Source, nodes: list[syntax.Node]) -> list[syntax.Node]:
    """The declarations `nodes` of `source`, with every import expanded. Errors are reported to `unit`."""
    expander = _Expander(unit, program)
    expander.add_file(source, nodes)
    if any(module.stem == "regex" for module in expander.library.imported_by_program):
        from .lost_backslashes import refuse_lost_backslashes

        refuse_lost_backslashes(unit, expander.sources)
    if not unit.program.bounds_check or _replaces_library_function(expander.declarations):
        expander.library.archive = None  # The precompiled code checks indexes, and calls the library's own functions.
    return expander.declarations


def _replaces_library_function(declarations: list[syntax.Node]) -> bool:
    """Whether an imported function has a second definition, which may then serve the calls of its module."""
    imported = [name for node in declarations if isinstance(node, Imported) for name in node.functions]
    own = {node.name for node in declarations if isinstance(node, syntax.Function)}
    return len(set(imported)) < len(imported) or not own.isdisjoint(imported)


class _Expander:
    def __init__(self, unit: Unit, program: Namespace) -> None:
        self.unit = unit
        self.program = program
        self.library = program.shared.library = Bundle(unit, LIBRARY, {}, program)
        self.declarations: list[syntax.Node] = []
        self.sources: list[Source] = []  # The user's CIN files.
        self._open: dict[Source, None] = {}  # The chain of importers, as an ordered set.
        self._seen: set[Source] = set()

    def add_file(self, source: Source, nodes: list[syntax.Node]) -> None:
        self._seen.add(source)
        self.sources.append(source)
        self._open[source] = None
        for node in nodes:
            if not isinstance(node, syntax.Import):
                self.declarations.append(node)
                continue
            try:
                self._import(source, node)
            except Problem as problem:
                self.program.shared.has_lost_import = True
                self.unit.report(problem)
        del self._open[source]

    def _import(self, importer: Source, node: syntax.Import) -> None:
        path = node.path.replace("\\", "/")
        if module := self._library_module(path):
            self._add_module(node, module)
        elif source := self._find(importer, path):
            self._add_source(node, source)
        elif path.removeprefix("lib/") in MODULES_NOT_PROVIDED:
            message = f"Import file not found: {node.path}: cinbox does not provide it"
            raise Problem(node.span, message, "cinbox --libs lists the modules")
        else:
            raise Problem(node.span, f"Import file not found: {node.path}", self._advice(importer, path))

    def _add_module(self, node: syntax.Import, module: BundledFile) -> None:
        if module not in self.library.imported_by_program:
            self.library.imported_by_program.add(module)
            functions = dict.fromkeys(module.exported_functions, module.own_function)
            self.declarations.append(Imported(node.span, module, module.exported_data, functions))

    def _add_source(self, node: syntax.Import, source: Source) -> None:
        if source in self._open:
            importers = [*self._open]
            circle = [*importers[importers.index(source) :], source]
            raise Problem(node.span, f"Circular import: {' -> '.join(each.name for each in circle)}")
        if len(self._open) > MAX_NESTING:
            raise Problem(node.span, f"Imports nest too deeply: the limit is {MAX_NESTING} levels")
        if source in self._seen:
            return
        if source.name.lower().endswith(".cms"):
            self._seen.add(source)
            functions = _foreign_functions(self.program, self.unit.translate_import(source))
            self.declarations.append(Imported(node.span, self.program, [], functions))
        else:
            index = self.program.index
            self.add_file(source, index.parse(source) if index else parse_file(self.unit, source))

    def _library_module(self, path: str) -> BundledFile | None:
        name = path.removeprefix("lib/")
        if "/" in name or not name.endswith(".cin"):
            return None
        return self.library.file(name.removesuffix(".cin"))

    def _find(self, importer: Source, path: str) -> Source | None:
        for candidate in [path] if _names_a_file(path) else self._in_packages(path):
            if source := self.unit.open_import(importer, candidate):
                return source
        return None

    def _in_packages(self, path: str) -> list[str]:
        package, _, inner = path.partition("/")
        if inner:
            candidates = [inner, f"src/{inner}"]
        else:
            package = package.removesuffix(".cin")
            candidates = [f"src/{package}.cin", f"{package}.cin", "src/main.cin", "main.cin"]
        return [os.path.join(folder, package, each) for folder in self.unit.program.packages for each in candidates]

    def _advice(self, importer: Source, path: str) -> str | None:
        if _names_a_file(path):
            return self.unit.import_rule
        if self.unit.open_import(importer, f"./{path}"):
            return Hint(f'a file beside this one is imported as "./{path}"', old=path, new=f"./{path}")
        return did_you_mean(path, library_modules())


def _names_a_file(path: str) -> bool:
    """Any other path names a library module or a package."""
    return path.startswith(("./", "../")) or os.path.isabs(path)


def _foreign_functions(program: Namespace, exports: dict[str, model.Function]) -> dict[str, Function]:
    """The exports that take and give only numbers and strings. `Geo#area` becomes `Geo_area`."""
    functions = {}
    for name, callee in exports.items():
        if callee.signature and all(kind.name in NAMED for kind in callee.signature.kinds):
            parameters = [Local("", NAMED[kind.name], 0) for kind in callee.signature.parameters]
            result = NAMED[callee.signature.result.name]
            function = Function(name.replace("#", "_"), callee.span, parameters, result, program)
            function.callee = callee
            functions[function.name] = function
        else:
            program.unit.not_imported.add(name.replace("#", "_"))
    return functions
