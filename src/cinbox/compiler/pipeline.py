"""The order of the passes for each target. stages.py has the functions, and passes/ the work.

With CINBOX_VERIFY_IR set, as it is in the tests, each function is verified after each pass. `--dump-after` shows them.
"""

from __future__ import annotations

from collections.abc import Callable

from ..abi.compiled import Variant
from ..ir.model import Function
from . import stages
from .build import Build

Pipeline = dict[str, Callable[[Build], None]]

# For each function that is reached, in turn.
PREPARATION: dict[str, Callable[[Build, Function], None]] = {
    "lower": stages.lower,
    "expand": stages.expand_intrinsics,
    "protect": stages.add_protection,
    "barriers": stages.add_barriers,
    "imports": stages.serve_imports,
    "reducible": stages.make_reducible,
    "note-lines": stages.note_lines,
}

_MIDDLE: Pipeline = {
    "tape": stages.tape_long_code,
    "prepare": lambda build: stages.prepare_reached(build, PREPARATION),
    "state": stages.describe_state,
    "optimise": stages.optimise_hot_functions,
    "count": stages.count_steps,
    "profile": stages.add_profile,
    "cards": stages.mark_cards,
    "save-numbers": stages.save_numbers,
    "spill": stages.spill_registers,
    "frames": stages.add_frames,
}

WASMTIME: Pipeline = {
    "entry": stages.make_hosted_entry,
    **_MIDDLE,
    "limit-hoisting": stages.limit_hoisting,
    "save-registers": stages.save_registers,
    "stack-depth": stages.check_stack_depth,
    "place-data": stages.place_data,
}

NATIVE: Pipeline = {
    "entry": stages.make_hosted_entry,
    **_MIDDLE,
    "guards": stages.add_guards,
    "place-data": stages.place_data,
}

WASI: Pipeline = {
    "entry": stages.make_unhosted_entries,
    **_MIDDLE,
    "reports": stages.add_reports,
    "limit-hoisting": stages.limit_hoisting,
    "place-data": stages.place_data,
}

EXECUTABLE: Pipeline = {
    "entry": stages.make_unhosted_entries,
    **_MIDDLE,
    "guards": stages.add_guards,
    "reports": stages.add_reports,
    "place-data": stages.place_data,
}


def pipeline_for(variant: Variant) -> Pipeline:
    """The passes for the variant's target."""
    if variant.platform:
        return EXECUTABLE if variant.native else WASI
    return NATIVE if variant.native else WASMTIME


def run_passes(build: Build, pipeline: Pipeline) -> None:
    """Runs the passes in order, and shows the build's observers every function after each."""
    for name, run in pipeline.items():
        run(build)
        for function in build.reach.functions if build.observers else ():
            build.after_pass(function, name)
