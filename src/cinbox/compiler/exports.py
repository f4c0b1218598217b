"""The functions of a compiled program that its host can call.

They are START, which initialises the globals, MAIN, and for a VM the program's own functions. The embedding API adds
helpers, whose names are in angle brackets. An export's number is its position, and the entry function switches on it.
"""

from __future__ import annotations

from ..abi import signatures
from ..abi.columns import SHARED_ROWS, has_rows, rows_export
from ..abi.compiled import MAIN, START, Compiled, Variant, texts_export
from ..abi.signatures import NO_VALUES, STRING, Signature
from ..abi.tables import Export, Exports, SourceFile
from ..ir.builder import Builder
from ..ir.model import Function, Module
from ..ir.types import VOID
from ..passes.boundary import TransferHooks, can_cross, texts_function
from ..passes.rows import Numbered, rows_function
from .translation import Translation

_OBJECT_HELPERS = ("put_object", "put_string", "new_pin")
_SELDOM_CALLED = (START, MAIN, *(f"<{name}>" for name in (*_OBJECT_HELPERS, "deepen")))


def is_called_often(export: str) -> bool:
    """Whether the host may call the export so often that it is worth optimising."""
    return export not in _SELDOM_CALLED and not export.startswith(SHARED_ROWS)


def program_exports(module: Module, variant: Variant) -> dict[str, Function]:
    """START and MAIN, if the program has them, and in a callable variant its own functions, by name."""
    exports = {}
    if module.start:
        start = exports[START] = Function(START, [], VOID)
        b = Builder(start)
        for function in module.start:
            b.call(function)
        b.ret()
    if module.main:
        exports[MAIN] = module.main
        module.main.signature = Signature((), signatures.VOID if module.main.result is VOID else signatures.INT)
    if variant.callable:
        exports |= {name: each for name, each in module.exports.items() if each.signature and can_cross(each)}
    return exports


def embedding_exports(translation: Translation, variant: Variant, exports: dict[str, Function]) -> dict[str, Function]:
    """What the embedding API needs besides the program's functions: to make objects, and to call in bulk."""
    unit, runtime = translation.unit, translation.runtime_function
    if not (variant.callable or unit.calls_embedder or unit.module.externs):
        return {}
    helpers = {}
    if unit.needs_host_objects or any(map(_takes_objects, exports.values())):  # Else the collector may be left out.
        helpers = {f"<{name}>": runtime(f"embedding#{name}") for name in _OBJECT_HELPERS}
    helpers |= {f"<{name}>": function for name, function in unit.module.helpers.items()}
    helpers["<deepen>"] = runtime("stack#deepen")
    mapped: dict[str, Numbered] = {}
    for number, (name, function) in enumerate(exports.items()):
        if wrapper := texts_function(function, texts_export(name), runtime("embedding#new_text")):
            helpers[wrapper.name] = wrapper
        if function.signature and has_rows(function.signature):
            mapped.setdefault(rows_export(name, function.signature), []).append((number, function))
    return helpers | {name: rows_function(name, functions, runtime) for name, functions in mapped.items()}


def state_exports(translation: Translation) -> dict[str, Function]:
    """The functions of the program that saves and loads the state of others."""
    names = {"<save>": "writer#save", "<extents>": "writer#write_extents", "<load>": "reader#load"}
    return {export: translation.runtime_function(f"saved#{name}") for export, name in names.items()}


def _takes_objects(function: Function) -> bool:
    signature = function.signature or NO_VALUES
    return signature.has_parts or STRING in signature.parameters


def transfer_hooks(translation: Translation, exports: dict[str, Function]) -> TransferHooks | None:
    """The code that converts values with parts, unless no function of the program or of the embedder has any."""
    declared = (function.signature or NO_VALUES for name, function in exports.items() if not name.startswith("<"))
    if not (translation.unit.needs_host_objects or any(signature.has_parts for signature in declared)):
        return None
    return TransferHooks(*(translation.runtime_function(f"transfer#steps#{name}") for name in ("begin", "finish")))


def describe(translation: Translation, exports: dict[str, Function], compiled: Compiled) -> None:
    """Fills in the tables of exports, externs, warnings and source files."""
    signature_of = {name: function.signature or NO_VALUES for name, function in exports.items()}
    compiled.exports = Exports({name: Export(number, signature_of[name]) for number, name in enumerate(exports)})
    compiled.externs = translation.unit.module.externs
    compiled.warnings = translation.unit.warnings()
    compiled.files = [
        SourceFile(source.name, source.path, source.owner, source.base, has_text=source.text is not None)
        for source in translation.unit.sources.sources
    ]
