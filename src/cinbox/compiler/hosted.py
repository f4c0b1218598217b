"""Compiles programs that Python will run: from their sources to the code for an engine, and the tables beside it.

`translate` runs the front end. Its result goes to `outline`, which is enough to check a program, or to `generate`.
"""

from __future__ import annotations

import marshal
from collections.abc import Callable

from ..abi.compiled import Compiled, Sources, Variant
from ..abi.tables import HostImport, pack_sites
from ..ir.archive import Archive
from ..wasm.bodies import Body
from ..wasm.module import ModuleEncoder
from .archives import archive_for
from .build import Build, Observer
from .exports import describe, program_exports
from .interpreter_settings import compiling
from .pipeline import pipeline_for, run_passes
from .translation import Translation

# With less of the runtime than this, in bytes, the engine compiles a copy as soon as it loads the shared one.
_WORTH_SHARING = 2500


def translate(sources: Sources, variant: Variant) -> Translation:
    """Runs the front end, which finds every error and reads every import."""
    with compiling():
        return Translation(sources, variant, archive_for(sources, variant))


def outline(translation: Translation) -> Compiled:
    """What the front end alone can tell: the exports and the externs."""
    compiled = Compiled()
    describe(translation, program_exports(translation.unit.module, translation.variant), compiled)
    return compiled


def generate(
    translation: Translation, can_share: Callable[[Compiled], bool], observer: Observer | None = None
) -> Compiled:
    """Runs the passes and a back end, which uses the translation up.

    If the program would gain by importing the runtime, `can_share` is asked whether the shared runtime is at hand.
    """
    with compiling():
        build = Build(translation, observer)
        run_passes(build, pipeline_for(build.variant))
        return encode(build, can_share)


def encode(build: Build, can_share: Callable[[Compiled], bool]) -> Compiled:
    """Runs the back end on a build that has been through its passes."""
    _describe(build)
    if build.variant.native:
        _encode_native(build)
    else:
        _encode_wasm(build, can_share)
    for source in build.translation.unit.sources.sources:  # Cycles would hold the texts while the engine compiles.
        source.text = None
    return build.compiled


def _describe(build: Build) -> None:
    translation, compiled, archive = build.translation, build.compiled, build.archive
    describe(translation, build.exports, compiled)
    compiled.layout = build.module.layout
    compiled.stores_anywhere = "cms" in translation.unit.shared
    compiled.forges_references = translation.can_forge_references()
    if build.state:
        if compiled.stores_anywhere or translation.unit.program.is_ucpu:
            build.state.refusal = "CMS and assembly keep their state in raw memory, which has no types"
        compiled.state = marshal.dumps(build.state.to_plain(build.constant_numbers or build.reach.numbered))
        compiled.collector_data = {key: (datum.address, datum.size) for key, datum in build.collector_data.items()}
    if build.profile:
        compiled.profile = build.profile.table().to_plain()
    if translation.unit.coverage:
        compiled.coverage = translation.unit.coverage.table().to_plain()
    for imported, number in build.host_calls.numbers.items():
        compiled.imports[number] = HostImport(imported.name, imported.signature)
    if archive:
        compiled.imports |= {number: archive.host_import(number) for number in build.needs.imports}
        compiled.files += archive.files(with_library=translation.unit.uses_archived_library)


def _encode_native(build: Build) -> None:
    from ..llvm.hosted import build_image
    from .native import llvm_writer

    writer = llvm_writer(build.translation, build.linked(), traced=True)
    build.compiled.code = build_image(writer.write())
    build.compiled.sites = {0: pack_sites(writer.sites)}


def _encode_wasm(build: Build, can_share: Callable[[Compiled], bool]) -> None:
    compiled, archive = build.compiled, build.archive
    copied, imported = [], []
    if archive:
        numbers = sorted(build.needs.members)
        runtime_bytes = sum(archive.code_sizes[number] for number in numbers if number < archive.runtime_members)
        if runtime_bytes >= _WORTH_SHARING and can_share(compiled):
            numbers = [number for number in numbers if number >= archive.runtime_members]
            compiled.shared_imports = _called_in_runtime(build, archive, numbers)
        copied = list(map(archive.member, numbers))
        imported = list(map(archive.member, compiled.shared_imports))
    encoder = ModuleEncoder(build.linked(), copied, imported)
    compiled.code = encoder.encode()
    compiled.sites = encoder.sites


def _called_in_runtime(build: Build, archive: Archive, library: list[int]) -> list[int]:
    """The members of the runtime that the program calls directly, or that these members of the library do."""
    called = {member.number for member in build.reach.members}
    for number in library:
        called.update(callee for _, callee in Body(*archive.member(number).code).relocations)
    return sorted(number for number in called if number < archive.runtime_members)


def shared_runtime(sources: Sources, variant: Variant) -> Compiled:
    """The module that programs like this one import the runtime from."""
    from ..wasm.shared import SharedRuntimeEncoder

    archive = archive_for(sources, variant)
    assert archive
    compiled = Compiled()
    encoder = SharedRuntimeEncoder([archive.member(number) for number in range(archive.runtime_members)])
    compiled.code = encoder.encode()
    compiled.sites = {~number: sites for number, sites in encoder.sites.items()}
    return compiled
