"""Compiles the debug variant: level 0, with steps that a debugger can stop at, and frames that it can read.

The same sources always give the same memory layout, sites and frames, whatever the filter. So a debugger can change the
code under a stopped program. No other run imports this module, or any that it alone needs.
"""

from __future__ import annotations

from ..abi.compiled import MAIN, Compiled, Sources, Variant
from ..abi.layout import WORD
from ..abi.signatures import NO_VALUES
from ..ir import ops
from ..ir.debug_info import AT_STEP, LIMITS, RESUME, DebugInfo, Filter, Point
from ..ir.graphs import Reach
from ..ir.model import Callee, Function, Import
from ..passes import boundary, frames, spill
from ..passes.debug_entry import build_resume, resume_function, start_function
from ..passes.debug_frames import Setting, add_debug_frame
from . import stages
from .archives import archive_for
from .build import Build
from .hosted import encode
from .interpreter_settings import compiling
from .pipeline import PREPARATION, Pipeline, run_passes
from .translation import Translation

_MOST_PRIVATE_BYTES = 1 << 16  # A longer table of limits counts as the program's memory.


def compile_for_debugging(sources: Sources, filter: Filter | None = None) -> tuple[Compiled, DebugInfo]:
    """The program as a module that imports no shared runtime, and its description. Raises a CompileError.

    Its exports are RESUME and, if the program has a `main`, MAIN, which also initialises the globals.
    """
    variant = Variant(optimize=0)
    with compiling():
        build = Build(Translation(sources, variant, archive_for(sources, variant), for_debugging=True))
        info = build.translation.unit.debug
        assert info
        pipeline: Pipeline = {
            "entry": lambda build: _make_entry(build, info),
            "prepare": lambda build: stages.prepare_reached(build, PREPARATION),
            "cards": stages.mark_cards,
            "frames": lambda build: _add_frames(build, info, filter),
            "limit-hoisting": stages.limit_hoisting,
            "stack-depth": stages.check_stack_depth,
            "place-data": stages.place_data,
        }
        run_passes(build, pipeline)
        info.cin_functions = {number: function.name for function, number in build.reach.numbered.items()}
        return encode(build, can_share=lambda compiled: False), info


def _make_entry(build: Build, info: DebugInfo) -> None:
    build.exports = {RESUME: resume_function()}
    if build.module.main:
        build.exports[MAIN] = start_function(build.module, info)
    build.entries = [boundary.entry_function(list(build.exports.values()), counted=False)]


def _add_frames(build: Build, info: DebugInfo, filter: Filter | None) -> None:
    """Gives the functions that lead to a step their debug frames, and the others their usual ones."""
    reach = build.reach
    resumable = _leading_to_points(reach) - set(build.entries)
    collecting = frames.collecting(reach.functions, reach.members)
    deepen = build.translation.runtime_function(stages.DEEPEN)
    setting = Setting(info, resumable, collecting, build.host_calls.stub(Import(AT_STEP, NO_VALUES)), deepen, filter)
    numbered: list[Function] = []
    for function in reach.functions:
        if function in resumable:
            add_debug_frame(function, len(numbered), setting)
            numbered.append(function)
        else:
            spill.spill_long_lived(function)
            frames.add_frames(function, collecting, deepen)
    build_resume(build.exports[RESUME], numbered, info)
    info.state.size = LIMITS + WORD * info.step_count
    info.state.private = info.state.size <= _MOST_PRIVATE_BYTES
    build.retrace()


def _leading_to_points(reach: Reach) -> set[Callee]:
    """The functions that have points, and all that may call them. No precompiled function calls back."""
    callers: dict[Callee, list[Callee]] = {function: [ops.CALL] for function in reach.numbered}
    waiting: list[Callee] = []
    for function in reach.functions:
        callees = {instr.op for instr in function.instrs()}
        for callee in callees:
            callers.setdefault(callee, []).append(function)
        if any(isinstance(callee, Point) for callee in callees):
            waiting.append(function)
    found = set(waiting)
    while waiting:
        fresh = set(callers.get(waiting.pop(), ())) - found
        found |= fresh
        waiting += fresh
    return found
