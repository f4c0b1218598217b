"""Compiles the runtime and the library into an archive (ir/archive.py), with the passes that a program goes through.

Every function is a root. The library's own globals lie with the runtime's, at fixed addresses. A function that uses an
exported global is left out, with its callers, because that global lies in the program's memory, at an address that
differs from program to program. Each program compiles those.
"""

from __future__ import annotations

import marshal
import os
from collections.abc import Iterable
from typing import Any

from ..abi.compiled import Sources, Variant
from ..abi.layout import RUNTIME_DATA
from ..base.source import LIBRARY, RUNTIME
from ..front.cin.precompiling import BundledFunction, bundled_functions
from ..ir import ops
from ..ir.archive import FIRST_SITE_FUNCTION, FIRST_SPAN_OFFSET, INDEX_LENGTH_BYTES, Needs, Summary, member_key
from ..ir.graphs import Reach, callees, components, recursions
from ..ir.model import Callee, Datum, Function, FunctionRef, Import
from ..ir.packing import pack_blocks
from ..ir.types import STR
from ..passes.optimise import optimise_for_archive
from ..passes.optimiser.inline import size_if_inlinable
from ..passes.optimiser.ssa import from_ssa
from ..wasm.bodies import Body
from ..wasm.shared import MemberEncoder
from . import stages
from .archives import archive_name
from .build import Build
from .data import place, with_addresses
from .interpreter_settings import compiling
from .pipeline import WASMTIME, Pipeline, run_passes
from .translation import Translation

# Room below the archive's data, so that a small program's own tables share the first page with it.
_ROOM_FOR_PROGRAM = 512
_SMALL_DATUM = 256  # Bytes.


def build_archive(counted: bool, stamp: object = None) -> bytes:
    """The content of an archive's file. Building it takes a few seconds. `stamp` is stored as it is."""
    with compiling():
        translation = Translation(Sources("<archive>", "cin", b"", None), Variant(counted=counted), archive=None)
        return _Archiver(translation).pack(stamp)


def write_archives(folder: str) -> None:
    """Builds both archives in the folder, for a wheel or a frozen program."""
    os.makedirs(folder, exist_ok=True)
    for counted in (False, True):
        with open(os.path.join(folder, archive_name(counted)), "wb") as file:
            file.write(build_archive(counted))


class _Archiver:
    """Making one runs the passes. `pack` then encodes the members."""

    def __init__(self, translation: Translation) -> None:
        translation.unit.sources.skip_to(FIRST_SPAN_OFFSET)
        self._sources = translation.unit.sources
        self._bundled = {each.function: each for each in bundled_functions(translation.runtime_from_source())}
        self._build = Build(translation)
        self._summaries: dict[Function, Summary] = {}
        self._inlinable: dict[Function, bytes] = {}
        self._numbers: dict[Callee, int] = {}
        self._data: dict[Datum, int] = {}

        pipeline: Pipeline = WASMTIME | {"entry": self._choose, "optimise": self._optimise, "place-data": self._place}
        run_passes(self._build, pipeline)

    def _choose(self, build: Build) -> None:
        """Makes a root of each function that does not depend on the program."""
        functions = Reach(self._bundled).functions
        dependent: set[Function] = set()
        for group in components(functions, callees):
            if any(_depends_on_program(each) or not dependent.isdisjoint(callees(each)) for each in group):
                dependent.update(group)
        assert not any(each.runtime for each in dependent), "the runtime must not depend on the program"
        build.entries = [each for each in functions if each not in dependent]

    def _optimise(self, build: Build) -> None:
        """Also numbers the members and the data, and saves the IR that programs will inline."""
        measure_depth = build.host_calls.stub(stages.MEASURE_DEPTH)
        build.entries = sorted([*build.reach.functions, measure_depth], key=lambda function: not function.runtime)
        build.retrace()
        self._numbers = {function: number for number, function in enumerate(build.entries)}
        self._data = {datum: number for number, datum in enumerate(build.reach.data)}

        aliasing = optimise_for_archive(build.reach, build.after_pass)
        recursive = {each for group, cycle in recursions(build.entries) if cycle for each in group}
        for datum in self._data:
            datum.is_address_taken = not aliasing.is_private(datum)
        for function in build.entries:
            summary = self._summaries[function] = Summary()
            summary.written = sorted(map(self._pack_region, aliasing.written_by_call(function)), key=repr)
            summary.inline_size = 0 if function in recursive else size_if_inlinable(function)
            if summary.inline_size:
                self._inlinable[function] = marshal.dumps(pack_blocks(function, self._numbers, self._data))
        for function in build.entries:
            if function.in_ssa:
                from_ssa(function)

    def _pack_region(self, region: tuple[object, str]) -> tuple[object, str]:
        root, kind = region
        return [self._data[root]] if isinstance(root, Datum) else root, kind

    def _place(self, build: Build) -> None:
        """What most programs write or read comes first, so that an instance touches few pages."""

        def order(datum: Datum) -> tuple[bool, bool, int]:
            return datum.size > _SMALL_DATUM, not datum.private, _SMALL_DATUM if datum.type is STR else datum.size

        self._data_end = place(sorted(self._data, key=order), RUNTIME_DATA + _ROOM_FOR_PROGRAM)

    def pack(self, stamp: object) -> bytes:
        """The content of the file."""
        build = self._build
        assert build.reach.functions == build.entries and set(build.reach.data) <= set(self._data)
        needs = self._needs()
        linked = build.linked()
        linked.first_site_function = FIRST_SITE_FUNCTION
        encoder = MemberEncoder(linked)
        members = [self._member_record(function, needs[function], encoder) for function in build.entries]
        records = [marshal.dumps(record) for record in (*members, *map(self._datum_record, self._data))]
        offsets = [0]
        for record in records:
            offsets.append(offsets[-1] + len(record))

        imports = build.host_calls.numbers
        index = {
            "stamp": stamp,
            "offsets": offsets,
            "members": {each.key: self._numbers[f] for f, each in self._bundled.items() if f in self._numbers},
            "globals": {self._global_key(datum): number for datum, number in self._data.items() if datum.span},
            "runtime_members": sum(function.runtime for function in build.entries),
            "code_sizes": [len(Body(*record["code"]).code) for record in members],
            "import_count": len(imports),
            "imports": [marshal.dumps((each.name, each.signature.to_plain())) for each in imports],
            "data_start": RUNTIME_DATA + _ROOM_FOR_PROGRAM,
            "data_end": self._data_end,
            "files": [
                ("runtime", RUNTIME, FIRST_SPAN_OFFSET, False),
                *((each.name, LIBRARY, each.base, True) for each in self._sources.sources if each.owner == LIBRARY),
            ],
        }
        packed_index = marshal.dumps(index)
        return b"".join([len(packed_index).to_bytes(INDEX_LENGTH_BYTES, "little"), packed_index, *records])

    def _needs(self) -> dict[Function, Needs]:
        build = self._build
        needs: dict[Function, Needs] = {}
        for group in components(build.entries, callees):
            shared = Needs()
            for function in group:
                data = [operand for operand in function.operands() if isinstance(operand, Datum)]
                shared.add(Needs([self._numbers[function]], self._behind(data), self._asked_of_host(function)))
                for callee in callees(function):
                    shared.add(needs.get(callee, shared))
            needs.update(dict.fromkeys(group, shared))
        return needs

    def _asked_of_host(self, function: Function) -> list[int]:
        """The number of the import that it is the stub of, if any. A stub is never inlined."""
        host_calls = self._build.host_calls
        return [host_calls.numbers[imported] for imported, stub in host_calls.stubs.items() if stub is function]

    def _behind(self, data: Iterable[Datum]) -> list[int]:
        return [self._data[datum] for datum in Reach(data).data]

    def _member_record(self, function: Function, needs: Needs, encoder: MemberEncoder) -> dict[str, Any]:
        bundled: BundledFunction | None = self._bundled.get(function)
        summary = self._summarise(function, bundled)
        parameters = function.parameter_types[:-1] if summary.takes_depth else function.parameter_types
        return {
            "name": function.name,
            "parameters": [type.name for type in parameters],
            "result": function.result.name,
            "span": function.span,
            "signature": function.signature and function.signature.to_plain(),
            "is_exported": bool(bundled and bundled.is_exported),
            "runtime": function.runtime,
            "inline": function.inline,
            "cold": function.cold,
            "summary": vars(summary),
            "needs": needs.to_plain(),
            "blocks": self._inlinable.get(function, b""),
            "code": encoder.encode_function(function).to_plain(),
        }

    def _summarise(self, function: Function, bundled: BundledFunction | None) -> Summary:
        build, summary = self._build, self._summaries[function]
        summary.escaping_parameters = bundled.escaping_parameters() if bundled else []
        summary.collects = function in build.collecting
        if build.costs:
            build.costs.summarise(function, summary)
        assert build.depth_plan
        build.depth_plan.summarise(function, summary)
        return summary

    def _datum_record(self, datum: Datum) -> dict[str, Any]:
        return {
            "name": datum.name,
            "size": datum.size,
            "type": datum.type.name,
            "writable": datum.writable,
            "address": datum.address,
            "layout": datum.layout,
            "content": with_addresses(datum, {}),
            "is_address_taken": datum.is_address_taken,
            "behind": self._behind([datum]),
        }

    def _global_key(self, datum: Datum) -> str:
        source = self._sources.source_of(datum.span)
        assert source
        return member_key(source.name, datum.name)


def _depends_on_program(function: Function) -> bool:
    """Whether it has data in the program's memory, a function's number, or a call of the embedder."""
    for operand in function.operands():
        is_programs_datum = isinstance(operand, Datum) and not operand.private and operand.type is not STR
        if is_programs_datum or isinstance(operand, FunctionRef):
            return True
    calls = [instr.op for instr in function.instrs()]
    return ops.CALL in calls or any(isinstance(each, Import) and each.is_extern for each in calls)
