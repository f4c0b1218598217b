"""Each pass of pipeline.py as a function of the build. It gives the pass in passes/ what that needs, or skips it.

A pass that few programs need is imported on demand.
"""

from __future__ import annotations

from ..abi.compiled import MAIN, START
from ..abi.signatures import NO_VALUES
from ..base.options import COLLECTORS
from ..ir.graphs import Reach
from ..ir.model import Block, Function, Import
from ..passes import boundary, cards, expand, frames, reducible, spill, stack_depth
from ..wasm.save_numbers import save_numbers_around_cold_calls
from . import data, exports
from .build import Build

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping

DEEPEN, _REFUEL = "stack#deepen", "system#refuel"
_IN_PIECES = ("bytes#copy_in_pieces", "bytes#fill_in_pieces")
MEASURE_DEPTH = Import("system#measure_depth", NO_VALUES)
_LONG_FUNCTION = 2000  # In instructions. A shorter one has too little to hoist.
_SHORTEST_LONG_PROGRAM = 4000  # In characters. A shorter one is not searched for code that runs once.


def make_hosted_entry(build: Build) -> None:
    """Makes the one function through which Python calls all the exports."""
    build.exports = exports.program_exports(build.module, build.variant)
    build.exports |= exports.embedding_exports(build.translation, build.variant, build.exports)
    hooks = exports.transfer_hooks(build.translation, build.exports)
    if build.variant.moves_state:
        build.exports |= exports.state_exports(build.translation)
    build.entries = [boundary.entry_function(list(build.exports.values()), build.variant.counted, hooks)]
    build.called_often = [function for name, function in build.exports.items() if exports.is_called_often(name)]


def make_unhosted_entries(build: Build) -> None:
    """Makes the functions that start a program without Python, and those that its embedder calls."""
    if build.variant.callable:
        from .c_boundary import CBoundary

        build.unhosted = CBoundary(build.translation)
    else:
        from .unhosted import Standalone

        build.unhosted = Standalone(build.translation, build.variant.platform)
    build.exports = exports.program_exports(build.module, build.variant)
    build.entries = build.unhosted.roots
    build.called_often = build.unhosted.called_often


def tape_long_code(build: Build) -> None:
    """Puts long code that runs once on tapes."""
    translation, module = build.translation, build.module
    if translation.unit.may_tape and not module.data and translation.own_size() >= _SHORTEST_LONG_PROGRAM:
        from ..passes.run_once import put_on_tapes

        run_once = [build.exports[name] for name in (START, MAIN) if name in build.exports]
        put_on_tapes(module, run_once, build.exports.values())


def prepare_reached(build: Build, passes: Mapping[str, Callable[[Build, Function], None]]) -> None:
    """Runs these passes on each function as it is reached, since they build its body and add to its callees."""

    def prepare(function: Function) -> bool:
        for name, run in passes.items():
            run(build, function)
            build.after_pass(function, name)
        return True

    kept = build.state.kept if build.state else ()
    build.reach = Reach([*build.entries, *helpers_of_later_passes(build), *build.module.data, *kept], prepare)
    build.module.reached = build.reach.data


def describe_state(build: Build) -> None:
    """Finishes what `VM.save` needs to know, and gives a load the collector's globals even if no code allocates."""
    if not build.state:
        return
    for finish in build.state.after_lowering:
        finish()
    if build.state.needs_heap or build.variant.moves_state:
        if build.archive:
            build.collector_data = build.archive.globals_in("runtime/")
        else:
            build.collector_data = build.translation.runtime_from_source().globals_behind("collector")
            build.state.kept += build.collector_data.values()
    build.retrace(*helpers_of_later_passes(build))


def helpers_of_later_passes(build: Build) -> list[Function]:
    """The functions of the runtime that counting and frames add calls to."""
    names = (DEEPEN, _REFUEL, *_IN_PIECES) if build.variant.counted else (DEEPEN,)
    return [build.translation.runtime_function(name) for name in names]


def lower(build: Build, function: Function) -> None:
    """Has the front end build the function's body, if it has put that off."""
    function.complete()


def note_lines(build: Build, function: Function) -> None:
    """Shows the profile each function before anything is inlined, if the variant is profiled."""
    if not build.variant.profiled:
        return
    if not build.profile:
        from ..passes.profile import Profile

        build.profile = Profile(
            build.translation.unit.sources, build.translation.runtime_function("collector#allocate")
        )
    build.profile.prepare(function)


def expand_intrinsics(build: Build, function: Function) -> None:
    """Leaves only primitives."""
    expand.expand(function)


def add_protection(build: Build, function: Function) -> None:
    """Checks each access, if the variant is protected."""
    if build.variant.protected:
        from ..passes.protect import add_protection

        add_protection(function, build.translation.runtime_function("protection#check"), build.translation.unit.sources)


def add_barriers(build: Build, function: Function) -> None:
    """Adds write barriers, if the collector has them."""
    if barrier := build.translation.write_barrier:
        from ..passes.barriers import add_barriers

        add_barriers(function, barrier)


def serve_imports(build: Build, function: Function) -> None:
    """Replaces each call of an import by a call of the function that serves it."""
    (build.unhosted or build.host_calls).redirect(function)


def make_reducible(build: Build, function: Function) -> None:
    """Gives each loop a single entry."""
    reducible.make_reducible(function)


def optimise_hot_functions(build: Build) -> None:
    """Runs the optimiser, above level 0."""
    variant = build.variant
    if not variant.optimize:
        return
    from ..passes import optimise

    def vectorises(header: Block) -> bool:
        """LLVM's vectors are wider, but it cannot vectorise a loop once that tests the limits."""
        return not variant.native or (variant.counted and not header.few_trips)

    level, for_wasmtime = variant.optimize, variant.optimize >= 2 and not variant.native
    forges, numbers = build.translation.can_forge_references(), dict(build.reach.numbered)
    optimise.optimise(
        build.reach, build.module.data, build.called_often, level, build.after_pass, vectorises, for_wasmtime, forges
    )
    if not build.reach.numbered:
        build.constant_numbers = numbers
    build.retrace(*helpers_of_later_passes(build))


def count_steps(build: Build) -> None:
    """Makes the code count its steps, if the variant is counted."""
    if not build.variant.counted:
        return
    from ..passes import count

    runtime, is_metered = build.translation.runtime_function, build.translation.unit.is_metered
    refuel = runtime(_REFUEL)
    # These run while the fuel may be in a register. The entry moves the fuel between the host and the guest.
    exempt = set(Reach([refuel, runtime(DEEPEN)]).functions).union(build.entries if build.exports else ())
    functions = [each for each in build.reach.functions if each not in exempt]
    in_pieces = [runtime(name) for name in _IN_PIECES]
    build.costs = count.count_steps(list(filter(is_metered, functions)), build.reach.members, refuel, *in_pieces)
    count.watch_the_clock([each for each in functions if not is_metered(each)], refuel)


def add_profile(build: Build) -> None:
    """Makes the code say which line it is running, if the variant is profiled."""
    if build.profile:
        for function in build.reach.functions:
            build.profile.instrument(function)


def mark_cards(build: Build) -> None:
    if build.variant.collector == COLLECTORS[0]:
        for function in build.reach.functions:
            cards.mark_cards(function)


def save_numbers(build: Build) -> None:
    """Keeps the numbers of loops in the frame during cold calls, in optimised code for wasmtime.

    The fuel may be among them. So it skips a program that could forge a store to its frame, and the archive, which
    such programs use.
    """
    variant, translation = build.variant, build.translation
    if variant.optimize < 2 or variant.native or not build.exports or translation.can_forge_references():
        return
    refuel = translation.runtime_function(_REFUEL) if variant.counted else None
    for function in build.reach.functions:
        save_numbers_around_cold_calls(function, refuel)


def spill_registers(build: Build) -> None:
    """Moves long-lived registers into the frame, where there are too many."""
    for function in build.reach.functions:
        spill.spill_long_lived(function)


def add_frames(build: Build) -> None:
    """Gives functions their frames, and makes their references known to the collector."""
    collecting = frames.collecting(build.reach.functions, build.reach.members)
    deepen = build.translation.runtime_function(DEEPEN)
    for function in build.reach.functions:
        frames.add_frames(function, collecting, deepen)
    build.collecting = set(collecting)
    build.retrace()


def limit_hoisting(build: Build) -> None:
    """Keeps wasmtime from hoisting too much out of the loops of long functions."""
    for function in build.reach.functions:
        if sum([len(block.instrs) for block in function.blocks]) > _LONG_FUNCTION:
            from ..wasm import long_loops

            long_loops.limit_hoisting(function)


def save_registers(build: Build) -> None:
    """Keeps the values of loops in memory while they ask for fuel, if the variant is counted and optimised."""
    if build.variant.counted and build.variant.optimize:
        from ..wasm.save_registers import save_around_refuelling

        for function in build.reach.functions:
            save_around_refuelling(function, build.translation.runtime_function(_REFUEL))


def check_stack_depth(build: Build) -> None:
    """Makes WebAssembly code check the depth of the native stack."""
    measure_depth = build.host_calls.stub(MEASURE_DEPTH)
    if measure_depth not in build.reach.functions:
        build.reach.functions.append(measure_depth)
    entry = build.entries[0] if build.exports else None
    build.depth_plan = stack_depth.check_stack_depth(build.reach, entry, measure_depth)


def add_guards(build: Build) -> None:
    """Adds to native code the checks that WebAssembly makes by itself."""
    from ..passes.guards import add_guards

    add_guards(build.reach, build.translation.can_forge_references())


def add_reports(build: Build) -> None:
    """Makes a standalone program report its own failures."""
    assert build.unhosted
    build.unhosted.add_reports(build.reach)


def place_data(build: Build) -> None:
    """Finds all that the program needs of the archive, and gives the data addresses."""
    archived = []
    if archive := build.archive:
        for member in build.reach.members:
            build.needs.add(member.needs)
        for datum in build.reach.data:
            if datum.is_archived:
                build.needs.data.update(archive.data_behind(datum))
        archived = [archive.datum(number) for number in sorted(build.needs.data)]
    private_room = data.BESIDE_ANY_PROGRAM if build.variant.moves_state else data.BELOW_BUFFERS
    data.place_data(build.module, build.reach, build.compiled, archive, archived, private_room)
