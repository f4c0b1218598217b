"""From a translated program to the code for an engine."""

from __future__ import annotations

import marshal
import os
from collections.abc import Callable

from ..abi import signatures
from ..abi.compiled import MAIN, START, Compiled, Sources, Variant, rows_export, texts_export
from ..ir.builder import Builder
from ..ir.graphs import Reach
from ..ir.linked import Linked
from ..ir.model import Block, Function, Module
from ..ir.types import VOID
from ..passes.barriers import add_barriers
from ..passes.boundary import HostCalls, can_cross, entry_function, rows_function, texts_function
from ..passes.count import count_steps
from ..passes.crowding import thin_out_registers
from ..passes.expand import expand
from ..passes.frames import add_frames, collecting
from ..passes.optimise import optimise
from ..passes.optimiser.exact_division import divide_exactly
from ..passes.reducible import make_reducible
from ..wasm.module import ModuleEncoder
from .data import place_data
from .translation import Translation, compiling

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .unhosted import Unhosted

_OBJECT_HELPERS = ("put_object", "put_string", "put_reference", "new_pin")
_SELDOM_CALLED = (START, MAIN, *(f"<{name}>" for name in (*_OBJECT_HELPERS, "deepen")))

_SHORTEST_LONG_PROGRAM = 4000  # In characters. A shorter one is not searched for code that runs once.


def build(sources: Sources, variant: Variant, on_phase: Callable[[str], object] = bool) -> Compiled:
    with compiling():
        compiled = Compiled()
        translation = Translation(sources, variant)
        on_phase("parse")
        linked = link(translation, variant, compiled)
        if variant.native:
            from ..llvm.hosted import build_image
            from .native import llvm_writer

            writer = llvm_writer(translation, linked, traced=True)
            compiled.code, sites = build_image(writer.write()), writer.sites
        else:
            compiled.code, sites = ModuleEncoder(linked).encode()
        compiled.packed_sites = marshal.dumps(sites)
        for source in translation.unit.sources.sources:  # Cycles would hold the texts while the engine compiles.
            source.text = None
        return compiled


def outline(sources: Sources) -> Compiled:
    """What the front end alone can tell: the errors, the exports and the externs."""
    with compiling():
        compiled, variant = Compiled(), Variant(callable=True)
        translation = Translation(sources, variant)
        _describe(translation, _exports(translation.unit.module, variant), compiled)
        return compiled


def link(translation: Translation, variant: Variant, compiled: Compiled, unhosted: Unhosted | None = None) -> Linked:
    """Adds the runtime and runs the passes. Fills in all of `compiled` but its code."""
    module, runtime = translation.unit.module, translation.runtime_function
    exports = _exports(module, variant)
    exports |= {} if unhosted else _helpers(translation, variant, exports)
    entries = unhosted.roots if unhosted else [entry_function(list(exports.values()), variant.counted)]
    host_calls = HostCalls(runtime)
    barrier = translation.runtime.function("collector#write_reference", exported_only=False)

    if translation.unit.may_tape and not module.data and translation.own_size() >= _SHORTEST_LONG_PROGRAM:
        from ..passes.run_once import put_on_tapes

        put_on_tapes(module, [exports[name] for name in (START, MAIN) if name in exports], exports.values())

    def prepare(function: Function) -> bool:
        function.complete()
        _check(function, "its front end")
        if variant.optimize:
            divide_exactly(function)
        expand(function)
        if variant.protected:
            from ..passes.protect import add_protection

            add_protection(function, runtime("protection#check"), translation.unit.sources)
        if barrier:
            add_barriers(function, barrier)
        (unhosted or host_calls).redirect(function)
        make_reducible(function)
        return True

    refuel = [runtime("system#refuel")] if variant.counted else []
    deepen = runtime("stack#deepen")
    reach = Reach([*entries, deepen, *refuel, *module.data], prepare)
    called_often = [function for name, function in exports.items() if name not in _SELDOM_CALLED]
    called_often += unhosted.called_often if unhosted else []
    optimise(reach, module.data, called_often, variant.optimize, _check, lambda loop: _vectorises(variant, loop))

    functions = Reach([*entries, *module.data]).functions
    collects = collecting(functions)
    if refuel:
        count_steps(list(filter(translation.unit.is_metered, functions[1:])), refuel[0])
    for function in functions:
        thin_out_registers(function)
        add_frames(function, collects, deepen)
        _check(function, "counting and frames")

    reach = Reach([*entries, *module.data])
    if variant.native:
        from ..passes.guards import add_guards
        from .native import can_forge_references

        add_guards(reach, can_forge_references(translation))
    if unhosted:
        unhosted.add_reports(reach)
    place_data(module, reach, compiled)
    _describe(translation, exports, compiled)
    compiled.stores_anywhere, compiled.layout = "cms" in translation.unit.shared, module.layout
    compiled.imports = [(imported.name, imported.signature) for imported in host_calls.stubs]
    return Linked(reach.functions, reach.numbered, variant.wide, translation.unit.sources)


def _vectorises(variant: Variant, header: Block) -> bool:
    """LLVM's vectors are wider, but it cannot vectorise a loop once that tests the limits."""
    return not variant.native or (variant.counted and not header.brief)


def _describe(translation: Translation, exports: dict[str, Function], compiled: Compiled) -> None:
    compiled.exports = {name: (n, f.signature or ((), signatures.VOID)) for n, (name, f) in enumerate(exports.items())}
    compiled.externs = translation.unit.module.externs
    compiled.files = [(f.name, f.path, f.owner, f.base, f.text is not None) for f in translation.unit.sources.sources]


def _exports(module: Module, variant: Variant) -> dict[str, Function]:
    exports = {}
    if module.start:
        start = exports[START] = Function(START, [], VOID)
        b = Builder(start)
        for function in module.start:
            b.call(function)
        b.ret()
    if module.main:
        exports[MAIN] = module.main
        module.main.signature = ((), signatures.VOID if module.main.result is VOID else signatures.INT)
    if variant.callable:
        exports |= {name: each for name, each in module.exports.items() if each.signature and can_cross(each)}
    return exports


def _helpers(translation: Translation, variant: Variant, exports: dict[str, Function]) -> dict[str, Function]:
    """What the embedding API needs besides the program's functions: to make objects, and to call in bulk."""
    unit, runtime = translation.unit, translation.runtime_function
    if not (variant.callable or unit.calls_embedder or unit.module.externs):
        return {}
    helpers = {}
    if unit.needs_host_objects or any(map(_takes_objects, exports.values())):  # Else the collector may be left out.
        helpers = {f"<{name}>": runtime(f"embedding#{name}") for name in _OBJECT_HELPERS}
    helpers["<deepen>"] = runtime("stack#deepen")
    for name, function in exports.items():
        rows = rows_function(function, rows_export(name))
        if wrapper := rows or texts_function(function, texts_export(name), runtime("embedding#new_text")):
            helpers[wrapper.name] = wrapper
    return helpers


def _takes_objects(function: Function) -> bool:
    parameters, result = function.signature or ((), signatures.VOID)
    return result[0] == "struct" or any(kind[:1] not in signatures.NUMBER_KINDS for kind in parameters)


def _check(function: Function, after: str) -> None:
    if os.environ.get("CINBOX_VERIFY_IR"):
        from ..ir.verify import verify

        verify(function, after)
