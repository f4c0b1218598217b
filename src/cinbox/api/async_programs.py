"""`acompile` and `aload`: making a program, and the machine code for its VMs, without stalling an event loop."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Unpack

from ..abi.compiled import Compiled
from ..base.options import Options
from .compile_pool import Compiler, with_compiler
from .compile_worker import Request
from .program import Program, compile, load, takes_settings

if TYPE_CHECKING:
    from .keywords import CompileSettings
    from .program import Path

_MODULES_OF_A_CALL = ("cinbox.api.vm", "cinbox.machine.awaited", "cinbox.machine.host_functions")


@takes_settings
async def acompile(
    source: str | bytes,
    *,
    language: str = "cin",
    name: str = "<source>",
    folders: Iterable[Path] = (),
    **settings: Unpack[CompileSettings],
) -> Program:
    """As `compile`, but in another process, so that neither the event loop nor any call waits for it.

    It also generates the machine code that a VM usually needs. Cancelling it stops the compiler.
    """
    return await _program(partial(compile, source, language=language, name=name, folders=folders), settings)


@takes_settings
async def aload(
    path: Path, *, language: str | None = None, folders: Iterable[Path] | None = (), **settings: Unpack[CompileSettings]
) -> Program:
    """As `load`, in the way of `acompile`."""
    return await _program(partial(load, path, language=language, folders=folders), settings)


async def _program(make: Callable[..., Program], settings: CompileSettings) -> Program:
    def make_and_generate(compiler: Compiler) -> Program:
        program = make(**settings | {"lazy": True})
        if not settings.get("lazy"):
            _generate(program, Options(), compiler)
        return program

    return await with_compiler(make_and_generate)


async def generate_for_vm(program: Program, options: Options) -> None:
    """Makes sure that a VM with these options can be made without compiling."""
    if not program._executables.is_final(program._variant(options, callable=True)):
        await with_compiler(partial(_generate, program, options))


def _generate(program: Program, options: Options, compiler: Compiler) -> None:
    from ..machine.deep_stack import call_stack_bytes

    sources, executables = program._sources, program._executables
    variant, stack_bytes = program._variant(options, callable=True), call_stack_bytes(options)

    def ask_compiler() -> Compiled:
        answer = compiler(Request(sources, variant, stack_bytes, executables.compile_timeout))
        sources.imported.update(answer.imported)
        return Compiled.from_plain(answer.compiled)

    executables.make_final(variant, stack_bytes, ask_compiler)
    for module in _MODULES_OF_A_CALL:  # Or the loop would have to import them.
        import_module(module)
