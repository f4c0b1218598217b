"""An instance whose functions Python calls.

A `VM` is the public face of the parts in machine/, which do the work. It keeps its state from call to call, and stays
usable after a call has failed.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, Protocol, Self, Unpack, cast
from weakref import WeakSet

from ..abi.compiled import START
from ..abi.layout import WORD
from ..base.errors import HeapExhaustedError, Location, NoSuchFunctionError
from ..base.options import Options, checked_options, takes_options
from ..machine.deep_stack import call_stack_bytes
from ..machine.guest_calls import guest_function
from ..machine.numbers import NUMBERS
from ..machine.opaque import Handle
from .program import Program
from .sandbox import Sandbox, checked_program

if TYPE_CHECKING:
    from ..machine.columns.results import Column
    from ..machine.instance import Instance
    from ..machine.snapshot import Snapshot
    from .keywords import InstanceOptions


class Function(Protocol):
    """A guest's function, as `VM.function` returns it."""

    def __call__(self, *arguments: Any) -> Any: ...

    async def acall(self, *arguments: Any) -> Any:
        """Calls the function as `VM.acall` does."""

    def map(self, *columns: Any) -> Column:
        """Calls the function for each row of these equally long columns and single values. A null row gives a null."""


def _map_rows(instance: Instance, name: str, *columns: Any) -> Column:
    from ..machine.columns.loop import map_rows  # It imports NumPy.

    return map_rows(instance, name, *columns)


class VM(Sandbox):
    """An instance with its own memory, globals, collector, random generator and host functions.

    Making one initialises the globals, and does not run `main`. Calls from several threads take turns.
    `InstanceOptions` describes the options.
    """

    @takes_options
    def __init__(self, program: Program, **options: Unpack[InstanceOptions]) -> None:
        self._open(program, options, checked_options(options))
        self._initialise_globals()

    @classmethod
    @takes_options
    async def acreate(cls, program: Program, **options: Unpack[InstanceOptions]) -> Self:
        """Makes a VM without stalling the event loop.

        Machine code that it lacks is made as by `acompile`, and the globals are initialised as by `acall`.
        """
        from .async_programs import generate_for_vm

        vm, chosen = cls.__new__(cls), checked_options(options)
        await generate_for_vm(checked_program(program), chosen)
        vm._open(program, options, chosen)
        if START in vm._instance.executable.compiled.exports:
            await vm._awaited(vm._initialise_globals)
        return vm

    def _open(self, program: Program, given: InstanceOptions, chosen: Options) -> None:
        super().__init__(program, chosen, call_stack_bytes(chosen), callable=True)
        self._options = given
        self._functions: dict[str, Callable[..., Any]] = {}
        self._parent: VM | None = None
        self._children: WeakSet[VM] | None = None

    def _initialise_globals(self) -> None:
        exports = self._instance.executable.compiled.exports
        if START in exports:
            self._instance.call(self._instance.enter, exports[START].number)

    def call(self, name: str, /, *arguments: Any) -> Any:
        """Calls the program's function of that name. Raises a RunError if it fails or passes a limit."""
        function = self._functions.get(name)
        if function is None:
            function = self._functions[name] = self._find(name)
        return function(*arguments)

    async def acall(self, name: str, /, *arguments: Any) -> Any:
        """As `call`, but on another thread, so that the event loop goes on. Host functions may be `async def`.

        Cancelling it stops the program, and the VM takes further calls. Calls on one VM take turns.
        """
        return await self._awaited(self.call, name, *arguments)

    async def _awaited(self, function: Callable[..., Any], *arguments: Any) -> Any:
        from ..machine.awaited import acall

        return await acall(self._instance, function, *arguments)

    def function(self, name: str) -> Function:
        """The function of that name as a plain callable, which is quicker than `call` and keeps the VM alive."""
        function: Any = self._find(name)
        function.__name__ = function.__qualname__ = name
        function.acall = partial(self._awaited, self.call, name)
        function.map = partial(_map_rows, self._instance, name)
        function.vm = function.map.vm = self
        return cast(Function, function)

    def _find(self, name: str) -> Callable[..., Any]:
        exports = self._instance.executable.compiled.exports
        if name not in exports or name.startswith("<"):
            import difflib

            callable_names = [each for each in exports if not each.startswith("<")]
            close = difflib.get_close_matches(str(name), callable_names, 1)
            hint = f"did you mean {close[0]}?" if close else None
            raise NoSuchFunctionError(f"Unknown function: {name}", Location(self.program.name), hint)
        return guest_function(self._instance, name)

    def array(self, type: str | type, length: int) -> memoryview:
        """Zeros in the guest's memory, of "int", "float" or "bool". NumPy and the program both use them in place."""
        from ..machine.pins import Pins

        instance = self._instance
        kind = getattr(type, "__name__", str(type)).removesuffix("64")  # "int", `int` and `numpy.int64` are alike.
        if kind not in NUMBERS:
            raise TypeError(f"An array holds {', '.join(NUMBERS)}, not {type!r}")
        if (length := operator.index(length)) < 0:
            raise ValueError(f"An array's length must be 0 or more, not {length}")
        if "<new_pin>" not in instance.executable.compiled.exports:  # No function could be given it.
            if length * WORD > instance.map.mem_size // 2:
                raise HeapExhaustedError(f"Heap exhausted: need {length * WORD} bytes", Location(self.program.name))
            outside: memoryview = memoryview(bytearray(length * WORD)).cast(NUMBERS[kind].format)
            return outside

        def new_array() -> memoryview:
            instance.pins = instance.pins or Pins(instance)
            return instance.pins.new_array(kind, length)

        return instance.call(new_array)

    def lend(self, value: object) -> int:
        """A handle: a number that stands for the object in this VM, until it is released or the VM closes."""
        return Handle(self._instance.handles.lend(value))

    def borrowed(self, handle: int) -> Any:
        """The object that a handle stands for."""
        return self._instance.handles.borrowed(handle)

    def release(self, handle: int) -> Any:
        """Ends a loan, and returns the object."""
        return self._instance.handles.release(handle)

    @takes_options
    def child(self, program: Program | None = None, **options: Unpack[InstanceOptions]) -> VM:
        """A VM with this one's options unless they are given, and no more capabilities. It closes with this one."""
        mine, chosen = self._instance.options, checked_options(options)
        if wider := chosen.allow - mine.allow:
            raise ValueError(f"A child cannot have a capability that its parent lacks: {', '.join(sorted(wider))}")
        if chosen.trusted and not mine.trusted:
            raise ValueError("A child cannot be trusted unless its parent is")
        allow = chosen.allow if "allow" in options else mine.allow  # What was given may be an iterator, now used up.
        child = VM(program or self.program, **(self._options | options | {"allow": allow}))
        child._parent = self
        if self._children is None:
            self._children = WeakSet()
        self._children.add(child)
        return child

    def snapshot(self) -> Snapshot:
        """The globals, heap, random generator and handles, in time and space that follow the pages in use."""
        from ..machine.snapshot import Snapshot

        return self._instance.calls.between_calls(Snapshot)

    def restore(self, snapshot: Snapshot) -> None:
        """Returns to the state in a snapshot, which may come from another VM of the same program."""
        from ..machine.snapshot import Snapshot

        if not isinstance(snapshot, Snapshot):
            raise TypeError(f"expected a Snapshot, not {type(snapshot).__name__}")
        self._instance.calls.between_calls(snapshot._apply, repairs=True)

    def save(self) -> bytes:
        """The globals by name, all that they reach, and the random generator, as bytes that `load` takes anywhere.

        Raises a StateError, with the path from its global, for a value that cannot be saved.
        """
        from .saved_state import save

        return save(self._instance, self.program)

    def load(self, data: bytes | bytearray | memoryview) -> None:
        """Takes the state that `save` gave, in any process, and for this program or an edited one.

        Raises a StateError if the data is damaged or a type has changed. A load that fails changes nothing.
        """
        from .saved_state import load

        if not isinstance(data, bytes | bytearray | memoryview):
            raise TypeError(f"expected the bytes that VM.save returned, not {type(data).__name__}")
        load(self._instance, self.program, bytes(data))

    def close(self) -> None:
        """Frees the memory now, and closes the children. A call on another thread is stopped first."""
        for child in list(self._children or ()):
            child.close()
        self._owned.close(wait=True)
        self._functions.clear()
