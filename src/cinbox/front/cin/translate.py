"""A CIN program and its imports to IR; also the runtime, which is CIN too."""

from __future__ import annotations

import os

from ...base.source import LIBRARY, MAX_NESTING, RUNTIME, USER, Source
from ...ir import model
from ..unit import Problem, Unit, did_you_mean
from . import syntax
from .bundled import MODULES_NOT_PROVIDED, Bundle, BundledFile, library_modules
from .check import check_functions
from .declarations import Declarer
from .lexer import tokens
from .lower import Lowering
from .parse import Parser
from .symbols import Function, Local, Namespace
from .types import NAMED

# A declaration, a library module, or the functions of a file in another language; each with its place.
_Part = tuple[syntax.Node, BundledFile | dict[str, model.Function] | None]


def translate(unit: Unit, source: Source, is_main: bool) -> dict[str, model.Function]:
    program = Namespace(USER)
    functions = _declare(unit, program, _Reader(unit, program).read(source))
    check_functions(unit, functions)
    unit.stop_if_failed()
    lowering = Lowering(unit, unit.module)
    if is_main and (main := program.function("main")) and not main.is_extern:
        unit.module.main = lowering.entry(main)
    callees = {each.name: lowering.callee(each) for each in functions if program.functions[each.name] is each}
    return {name: callee for name, callee in callees.items() if isinstance(callee, model.Function)}


class Runtime:
    def __init__(self, unit: Unit, choices: dict[str, str]) -> None:
        self._bundle = Bundle(unit, RUNTIME, choices)
        self._lowering = Lowering(unit, model.Module(private=True))

    def function(self, name: str, exported_only: bool = True) -> model.Function | None:
        """`FILE#NAME`, or `FOLDER#FILE#NAME`."""
        stem, _, member = name.rpartition("#")
        file = self._bundle.file(stem.replace("#", "/"))
        if not file or member not in (file.exported_functions if exported_only else file.functions):
            return None
        callee = self._lowering.callee(file.own_function(member))
        assert isinstance(callee, model.Function)
        callee.name = name
        return callee


def _declare(unit: Unit, program: Namespace, parts: list[_Part]) -> list[Function]:
    unit.stop_if_failed()
    declarer = Declarer(unit, program)
    for node, imported in parts:
        for each in imported.exported_data if isinstance(imported, BundledFile) else [node]:
            declarer.announce(each, imported if isinstance(imported, BundledFile) else None)
    for node, imported in parts:
        if isinstance(imported, BundledFile):
            declarer.adopt(node, imported, imported.exported_data)
            program.functions.update(dict.fromkeys(imported.exported_functions, imported.own_function))
        elif imported is not None:
            program.functions.update(_foreign_functions(program, imported))
        else:
            declarer.declare(node)
    declarer.finish()
    unit.stop_if_failed()
    unit.module.globals += [(each.type.size, each.span) for each in declarer.own_globals()]
    return declarer.functions


def _foreign_functions(program: Namespace, exports: dict[str, model.Function]) -> dict[str, Function]:
    """Those of numbers and strings. `Geo#area` becomes `Geo_area`."""
    functions = {}
    for name, callee in exports.items():
        if callee.signature and all(kind.name in NAMED for kind in callee.signature.kinds):
            parameters = [Local("", NAMED[kind.name], 0) for kind in callee.signature.parameters]
            result = NAMED[callee.signature.result.name]
            function = Function(name.replace("#", "_"), callee.span, parameters, result, program)
            function.callee = callee
            functions[function.name] = function
    return functions


class _Reader:
    """Parses a file, putting the declarations of each import in its place."""

    def __init__(self, unit: Unit, program: Namespace) -> None:
        self.unit = unit
        self.library = Bundle(unit, LIBRARY, {}, program)
        self._open: list[Source] = []
        self._seen: set[Source] = set()

    def read(self, source: Source) -> list[_Part]:
        self._seen.add(source)
        self._open.append(source)
        parts: list[_Part] = []
        for node in Parser(self.unit, tokens(self.unit, source)).program():
            try:
                parts += self._import(source, node) if isinstance(node, syntax.Import) else [(node, None)]
            except Problem as problem:
                self.unit.report(problem)
        self._open.pop()
        return parts

    def _import(self, importer: Source, node: syntax.Import) -> list[_Part]:
        path = node.path.replace("\\", "/")
        if path.startswith(("./", "../")) or os.path.isabs(path):
            source = self.unit.open_import(importer, path)
        elif module := self._library_module(path):
            is_new = module not in self.library.imported_by_program
            self.library.imported_by_program.add(module)
            return [(node, module)] if is_new else []
        else:
            candidates = (self.unit.open_import(importer, each) for each in self._in_packages(path))
            source = next(filter(None, candidates), None)
        if not source and path.removeprefix("lib/") in MODULES_NOT_PROVIDED:
            message = f"Import file not found: {node.path}: cinbox does not provide it"
            raise Problem(node.span, message, "cinbox --libs lists the modules")
        if not source:
            raise Problem(node.span, f"Import file not found: {node.path}", self._advice(importer, path))
        if source in self._open:
            chain = [*self._open[self._open.index(source) :], source]
            raise Problem(node.span, f"Circular import: {' -> '.join(each.name for each in chain)}")
        if len(self._open) > MAX_NESTING:
            raise Problem(node.span, f"Imports nest too deeply: the limit is {MAX_NESTING} levels")
        if source in self._seen:
            return []
        if source.name.lower().endswith(".cms"):
            self._seen.add(source)
            return [(node, self.unit.translate_import(source))]
        return self.read(source)

    def _library_module(self, path: str) -> BundledFile | None:
        name = path.removeprefix("lib/")
        return self.library.file(name.removesuffix(".cin")) if name.endswith(".cin") and "/" not in name else None

    def _in_packages(self, path: str) -> list[str]:
        package, _, inner = path.partition("/")
        if inner:
            candidates = [inner, f"src/{inner}"]
        else:
            package = package.removesuffix(".cin")
            candidates = [f"src/{package}.cin", f"{package}.cin", "src/main.cin", "main.cin"]
        return [os.path.join(folder, package, each) for folder in self.unit.program.packages for each in candidates]

    def _advice(self, importer: Source, path: str) -> str | None:
        if path.startswith(("./", "../")) or os.path.isabs(path):
            return self.unit.import_rule
        if self.unit.open_import(importer, f"./{path}"):
            return f'a file beside this one is imported as "./{path}"'
        return did_you_mean(path, library_modules())
