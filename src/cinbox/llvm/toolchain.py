"""The one place that calls LLVM, through llvmlite: from its text to an object file."""

from __future__ import annotations

import llvmlite.binding as llvm  # type: ignore[import-untyped]

HOST_CPU = "native"


def host_triple() -> str:
    return str(llvm.get_process_triple())


def compile_object(text: str, triple: str, cpu: str) -> bytes:
    """For any `cpu` but HOST_CPU, the code runs on every processor of the architecture."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    name, features = (llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()) if cpu == HOST_CPU else ("", "")
    machine = llvm.Target.from_triple(triple).create_target_machine(name, features, 3, "pic", "small")
    layout = f'target triple = "{triple}"\ntarget datalayout = "{machine.target_data}"\n'
    with llvm.create_context() as context, llvm.parse_assembly(layout + text, context) as module:
        module.verify()
        tuning = llvm.create_pipeline_tuning_options(3)
        tuning.slp_vectorization = True
        builder = llvm.create_pass_builder(machine, tuning)
        builder.getModulePassManager().run(module, builder)
        return bytes(machine.emit_object(module))
