"""A CIN program and its imports to IR; also the runtime, which is CIN too."""

from __future__ import annotations

from ...base.source import RUNTIME, Source
from ...ir import model
from ...ir.archive import member_key
from ..unit import OPEN_FOLDER, Unit
from .analysis import analyse
from .bundled import Bundle, BundledFile
from .lower import Lowering, function_types, host_signature
from .lower_memory import global_address
from .symbols import Function, GenericFunction, Global


def translate(unit: Unit, source: Source, is_main: bool) -> dict[str, model.Function]:
    """Adds a CIN file to the unit, and returns its functions by name. Raises CompileError if it has errors."""
    analysis = analyse(unit, source)
    unit.stop_if_failed()
    program, functions = analysis.program, analysis.functions
    lowering = Lowering(unit, unit.module)
    if unit.debug:
        from .debug_points import prepare_for_debugging

        prepare_for_debugging(analysis, lowering, unit.debug)
    unit.module.globals += [(each.type.size, each.span) for each in analysis.globals]
    if computed := [each for each in analysis.globals if each.computed is not None]:
        unit.module.start.append(lowering.global_initialiser(computed))
    if unit.state:
        from .state import describe_state

        describe_state(analysis, lowering, unit.state, is_main)
    if is_main and (main := program.function("main")) and not main.is_extern:
        unit.module.main = lowering.entry(main)
    current = [each for each in functions if program.functions.get(each.name) is each]
    callees = {each.name: lowering.callee(each) for each in current if not isinstance(each, GenericFunction)}
    exports = {name: callee for name, callee in callees.items() if isinstance(callee, model.Function)}
    if is_main and unit.shows_exports:
        for function in current:
            if function.name in exports:
                exports[function.name].signature = host_signature(unit, *function_types(function))
    return exports


class Runtime:
    def __init__(self, unit: Unit, choices: dict[str, str]) -> None:
        self.bundle = Bundle(unit, RUNTIME, choices)
        self.lowering = Lowering(unit, model.Module(private=True))

    def function(self, name: str, exported_only: bool = True) -> model.Function | None:
        """`FILE#NAME`, or `FOLDER#FILE#NAME`."""
        stem, _, member = name.rpartition("#")
        file = self.bundle.file(stem.replace("#", "/"))
        if not file or member not in (file.exported_functions if exported_only else file.functions):
            return None
        function = file.own_function(member)
        if isinstance(function, GenericFunction):
            return None
        callee = self.lowering.callee(function)
        assert isinstance(callee, model.Function)
        callee.name = name
        return callee

    def globals_behind(self, stem: str) -> dict[str, model.Datum]:
        """The globals of a file and of all that it imports, by the keys that an archive has for them."""
        stems, found = [stem], {}
        for each in stems:
            file = self.bundle.file(each)
            assert file
            stems += [imported for imported in file.imports if imported not in stems]
            for name, value in file.values.items():
                if isinstance(value, Global) and isinstance(datum := global_address(self.lowering, value), model.Datum):
                    found[member_key(file.source.name, name)] = datum
        return found

    def callee(self, function: Function) -> model.Callee:
        """For an instance of one of the runtime's generics, which is part of the program: a function that it calls."""
        callee = self.lowering.callee(function)
        if isinstance(function.home, BundledFile) and not (function.receiver or self.bundle.archive):
            name = f"{function.home.stem.replace('/', '#')}#{function.name}"
            if "export" in function.modifiers or name.startswith(OPEN_FOLDER):
                callee.name = name  # A listing calls it by this name, and does not print it.
        return callee
