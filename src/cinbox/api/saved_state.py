"""Gives `VM.save` and `VM.load` the code of the mover, which machine/state/ describes.

It is one program for all others, compiled when a process first needs it. So no program pays for saving unless it saves.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial
from typing import TypeVar

from ..abi.compiled import Sources, Variant
from ..base.errors import Location, RunError, StateError
from ..base.options import Options
from ..machine.deep_stack import call_stack_bytes
from ..machine.instance import Executable, Instance
from ..machine.state.loading import load_state
from ..machine.state.mover import MoverCode
from ..machine.state.saving import save_state
from .executables import Executables
from .program import Program

T = TypeVar("T")

_SOURCES = Sources("<saved state>", "cin", b"", None)


@cache
def _movers(uses_cache: bool) -> Executables:
    return Executables(_SOURCES, uses_cache, compile_timeout=None)


def _mover_code(program: Program) -> MoverCode:
    def executable(options: Options) -> Executable:
        wide = _SOURCES.memory_map(options).wide
        variant = Variant(collector=options.gc, counted=True, wide=wide, callable=True, moves_state=True)
        return _movers(program._executables.uses_cache).executable(variant, call_stack_bytes(options))

    return executable


def _between_calls(instance: Instance, work: Callable[[Instance], T]) -> T:
    try:
        return instance.calls.between_calls(work)
    except (RunError, StateError) as error:  # The mover's file and calls mean nothing to a user.
        error.location = Location(instance.executable.sources.name)
        raise


def save(instance: Instance, program: Program) -> bytes:
    """See `VM.save`."""
    return _between_calls(instance, partial(save_state, mover_code=_mover_code(program)))


def load(instance: Instance, program: Program, data: bytes) -> None:
    """See `VM.load`."""
    _between_calls(instance, partial(load_state, mover_code=_mover_code(program), data=data))
