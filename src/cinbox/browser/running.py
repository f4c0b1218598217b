"""Runs a program to its end, or until it wants more input.

The code is that of level 0, since the optimiser would take longer on Pyodide than most programs run, and the browser
optimises hot functions itself. A recursion that is too deep for the worker's stack is run again in the debug variant,
which does not need that stack.
"""

from __future__ import annotations

from ..abi.compiled import MAIN, Compiled, Sources, Variant
from ..abi.faults import FAULTS
from ..abi.layout import WORD
from ..api.compiler_thread import run_compiler
from ..api.program import Program
from ..base.errors import Exited, StackOverflowError
from ..base.options import Options
from ..compiler.debugging import compile_for_debugging
from ..compiler.hosted import generate, translate
from ..debug.machine import control_word, read_word, write_word
from ..ir.debug_info import AT_STEP, CLOCK, LIMITS, RETURN_TO, STATUS, DebugInfo
from .debug_machine import DebugMachine
from .engine import Worker
from .instance import BrowserInstance
from .replay import Replay

STEPPED_LANGUAGES = ("cin", "chill")

_MOST_FRAME_BYTES = 1 << 26  # A recursion that needs more is taken to be endless.
_STEPS_BETWEEN_POLLS = 1 << 16


class Run:
    """One run of a program, which may take several attempts as its input comes in."""

    def __init__(self, worker: Worker, program: Program, options: Options, replay: Replay) -> None:
        """Raises a CompileError."""
        self._worker = worker
        self._sources = sources = program._sources
        self._options = options
        self.replay = replay
        self.instance: BrowserInstance | None = None  # Of the latest attempt.
        variant = Variant(optimize=0, collector=options.gc, counted=True, wide=sources.memory_map(options).wide)
        self._compiled = run_compiler(lambda: _compile(sources, variant), sources.name, None)
        program._require(self._compiled, options, needs_main=True)

    def attempt(self) -> int:
        """Runs from the start, and returns the exit status. Raises a RunError, which may be WantsInput or Stopped."""
        self.close()
        self.instance = BrowserInstance(self._worker, self._sources, self._compiled, self._options, self.replay)
        try:
            return self.instance.run_main()
        except StackOverflowError as error:
            is_native_stack = error.message == FAULTS["depth"].message
            if not is_native_stack or self._sources.is_ucpu or self.instance.map.wide:
                raise
            overflow = error
        try:
            return self._attempt_with_frames_in_memory()
        except StackOverflowError:
            raise overflow from None

    def close(self) -> None:
        """Frees the memory of the latest attempt."""
        if self.instance:
            self.instance.close()
            self.instance = None

    def _attempt_with_frames_in_memory(self) -> int:
        self.close()
        compiled, info = compile_stepped(self._sources)
        machine = DebugMachine(self._worker, self._sources, info, self._options, self.replay)

        def on_import(number: int) -> None:
            if compiled.imports[number].name == AT_STEP:
                _start_slice(machine, info)
            else:
                machine.serve(number)

        machine.load(compiled, on_import)
        self.instance = machine.instance
        write_word(machine, info.state.address + RETURN_TO, control_word(machine, "stack_top"))
        try:
            machine.instance.call(machine.run, compiled.exports[MAIN].number)
        except Exited as exited:
            return exited.status
        return read_word(machine, info.state.address + STATUS) & 0xFF


def compile_stepped(sources: Sources) -> tuple[Compiled, DebugInfo]:
    """The debug variant of a program. Raises a CompileError."""
    return run_compiler(lambda: compile_for_debugging(sources), sources.name, None)


def _compile(sources: Sources, variant: Variant) -> Compiled:
    return generate(translate(sources, variant), can_share=lambda compiled: False)


def _start_slice(machine: DebugMachine, info: DebugInfo) -> None:
    """Raises if the program must stop, and otherwise has it ask again after some steps."""
    machine.instance.limits.check_time()
    if control_word(machine, "stack_top") - control_word(machine, "stack_pointer") > _MOST_FRAME_BYTES:
        raise StackOverflowError(FAULTS["depth"].message)
    limit = read_word(machine, info.state.address + CLOCK) + _STEPS_BETWEEN_POLLS
    machine.write(info.state.address + LIMITS, limit.to_bytes(WORD, "little") * info.step_count)
