"""From a translated program to the code for an engine."""

from __future__ import annotations

from collections.abc import Callable

from ..abi import signatures
from ..abi.compiled import Compiled, Sources, Variant
from ..abi.tables import HostImport
from ..ir.graphs import Reach
from ..ir.linked import Linked
from ..ir.model import Block, Import
from ..passes.boundary import HostCalls, entry_function
from ..passes.optimise import optimise
from ..passes.stack_depth import check_stack_depth
from ..wasm.module import ModuleEncoder
from .data import place_data
from .exports import SELDOM_CALLED, describe, embedding_exports, program_exports
from .interpreter_settings import compiling
from .stages import add_counting_and_frames, check, reach_and_prepare, tape_long_program
from .translation import Translation

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .unhosted import Unhosted

_MEASURE_DEPTH = Import("system#measure_depth", signatures.NO_VALUES)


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
        compiled.set_sites(sites)
        for source in translation.unit.sources.sources:  # Cycles would hold the texts while the engine compiles.
            source.text = None
        return compiled


def outline(sources: Sources) -> Compiled:
    """What the front end alone can tell: the errors, the exports and the externs."""
    with compiling():
        compiled, variant = Compiled(), Variant(callable=True)
        translation = Translation(sources, variant)
        describe(translation, program_exports(translation.unit.module, variant), compiled)
        return compiled


def link(translation: Translation, variant: Variant, compiled: Compiled, unhosted: Unhosted | None = None) -> Linked:
    """Adds the runtime and runs the passes. Fills in all of `compiled` but its code."""
    module, host_calls = translation.unit.module, HostCalls(translation.runtime_function)
    exports = program_exports(module, variant)
    if unhosted:
        entries, redirect = unhosted.roots, unhosted.redirect
    else:
        exports |= embedding_exports(translation, variant, exports)
        entries, redirect = [entry_function(list(exports.values()), variant.counted)], host_calls.redirect
    called_often = [function for name, function in exports.items() if name not in SELDOM_CALLED]
    called_often += unhosted.called_often if unhosted else []

    tape_long_program(translation, exports)
    reach = reach_and_prepare(translation, variant, entries, redirect)
    optimise(reach, module.data, called_often, variant.optimize, check, lambda loop: _vectorises(variant, loop))
    add_counting_and_frames(translation, variant, Reach([*entries, *module.data]).functions)

    reach = Reach([*entries, *module.data])
    compiled.forges_references = translation.can_forge_references()
    if variant.native:
        from ..passes.guards import add_guards

        add_guards(reach, compiled.forges_references)
    elif not unhosted:
        reach.functions.append(measure_depth := host_calls.stub(_MEASURE_DEPTH))
        check_stack_depth(reach, measure_depth)
    if unhosted:
        unhosted.add_reports(reach)
    place_data(module, reach, compiled)
    describe(translation, exports, compiled)
    compiled.stores_anywhere, compiled.layout = "cms" in translation.unit.shared, module.layout
    compiled.imports = [HostImport(imported.name, imported.signature) for imported in host_calls.stubs]
    return Linked(reach.functions, reach.numbered, variant.wide, translation.unit.sources)


def _vectorises(variant: Variant, header: Block) -> bool:
    """LLVM's vectors are wider, but it cannot vectorise a loop once that tests the limits."""
    return not variant.native or (variant.counted and not header.few_trips)
