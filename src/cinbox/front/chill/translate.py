"""The entry of the front end: a Chill file and its imports to IR."""

from __future__ import annotations

from ...abi import signatures
from ...abi.compiled import SESSION
from ...base.source import Source
from ...ir import model
from ..unit import Unit
from . import kinds as k
from .dispatch import Lowering
from .program import Program
from .tree import Function
from .values import is_dynamic, registers


def translate(unit: Unit, source: Source, is_main: bool) -> dict[str, model.Function]:
    """Adds the program to the unit's module. Returns the functions that the embedder may call, by name."""
    if unit.program.language == SESSION:
        from .session import translate_session  # Only the REPL pays for it.

        return translate_session(unit, source)
    program = Program(unit)
    program.loader.load(source, program.file)
    parts = program.resolve(program.loader.steps)
    exports = program.exports() if unit.is_callable else {}
    saved = None
    if unit.state:
        from .state import SavedGlobals

        saved = SavedGlobals(program)
    lowering = program.infer(parts, list(exports.values()), saved.relax if saved else None)
    if saved and unit.state:
        saved.describe(lowering, unit.state)
    if unit.debug:
        from .debug_points import prepare_for_debugging

        prepare_for_debugging(program, lowering, unit.debug)
    unit.module.start += [lowering.function(part) for part in parts]
    return {name: _exported(lowering, function) for name, function in exports.items()}


def _exported(lowering: Lowering, function: Function) -> model.Function:
    """The function as the host calls it, with dynamic values. Only a result of a known class needs a wrapper."""
    if is_dynamic(function.result.kinds):
        exported = lowering.function(function)
    else:
        arguments = [registers(k.FROM_HOST) for _ in function.parameters]
        exported = lowering.glue(function.name, arguments, k.ANY, lambda e: e.call_function(function, None, arguments))
    exported.signature = signatures.dynamic_signature(len(function.parameters))
    for tag, name in zip(exported.parameters[::2], function.parameter_names, strict=False):
        tag.name = name  # For the header of a C library.
    # Without a loop, the call from the host takes far longer than optimising could save.
    exported.cold = not (function.may_repeat or function.is_hot)
    return exported
