"""The one place that calls LLVM, through llvmlite: from its text to an object file."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

import llvmlite.binding as llvm  # type: ignore[import-untyped]

HOST_CPU = "native"


def host_triple() -> str:
    """LLVM's name for this process's architecture and system."""
    return str(llvm.get_process_triple())


def compile_object(text: str, triple: str, cpu: str) -> bytes:
    """Optimises a module's text, and returns its object file.

    For any `cpu` but HOST_CPU, the code runs on every processor of the architecture.
    """
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    llvm.initialize_native_asmparser()
    name, features = (llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()) if cpu == HOST_CPU else ("", "")
    machine = llvm.Target.from_triple(triple).create_target_machine(name, features, 3, "pic", "small")
    layout = f'target triple = "{triple}"\ntarget datalayout = "{machine.target_data}"\n'
    with llvm.create_context() as context, llvm.parse_assembly(layout + text, context) as module:
        module.verify()
        tuning = llvm.create_pipeline_tuning_options(3)
        tuning.slp_vectorization = True
        builder = llvm.create_pass_builder(machine, tuning)
        builder.getModulePassManager().run(module, builder)
        with _keeping_conditional_moves(triple):
            return bytes(machine.emit_object(module))


@contextmanager
def _keeping_conditional_moves(triple: str) -> Iterator[None]:
    """LLVM turns x86's back into branches, which makes `min` in a table's inner loop over twice as slow.

    The setting belongs to the process, which may have other users of llvmlite.
    """
    is_x86 = triple.startswith("x86_64")
    if is_x86:
        llvm.set_option("", "-x86-cmov-converter=false")
    try:
        yield
    finally:
        if is_x86:
            llvm.set_option("", "-x86-cmov-converter=true")
