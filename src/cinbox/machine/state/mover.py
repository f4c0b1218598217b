"""The *mover*: an instance of the one program that has the code of guest/runtime/saved/.

It is given a copy of a VM's memory, at the same addresses, and the shapes of the VM's globals. Its own data lies where
a VM has its input buffer. So a VM needs no code for saving, and is not touched until a load has succeeded.

To save, or to load only numbers, the mover has a larger memory, and its own heap beyond the copy. To load objects, it
takes over the VM's heap: it has the same collector, whose globals are carried across by name.
"""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from ...abi import transfer as t
from ...abi.layout import CONTROL, MAX_MEM_SIZE, OUTPUT_BUFFER, RUNTIME_DATA, WORD
from ...abi.shapes import Shape, pack_shapes
from ...base.options import Options
from ..crossing import Crossing
from ..deep_stack import call_stack_bytes
from ..extents import program_ranges
from ..instance import Executable, Instance
from ..residency import written
from ..snapshot import copy_memory
from ..system import Console
from .description import ProgramFunction

MoverCode = Callable[[Options], Executable]

_LEAST_MEMORY = 1 << 28  # A mover takes no more of it than it touches.
_MOST_NARROW_MEMORY = 7 << 29  # It still has 32-bit addresses, and so needs no second build of the mover.
_LARGEST_PAGE = 1 << 16
_NO_STREAMS = Console(lambda buffer, limits: 0, lambda data: None)


class Mover:
    """Make one with `beside` or `in_place_of`. The methods work inside a call of its `instance`."""

    def __init__(self, vm: Instance, code: MoverCode, mem_size: int) -> None:
        given = vm.options
        options = Options(mem_size=mem_size, gc=given.gc, timeout=given.timeout, cpu_timeout=given.cpu_timeout)
        self.instance = Instance(code(options), options, _NO_STREAMS, call_stack_bytes(options), reused=False)
        self.crossing = Crossing(self.instance)

    def put(self, content: bytes) -> int:
        """The address of a copy of these bytes, which lasts until the call ends."""
        start = self.crossing.push(len(content) + WORD & -WORD, traced=False)
        self.instance.bytes[start : start + len(content)] = content
        return start

    def put_words(self, words: Sequence[int]) -> int:
        """The same for words."""
        return self.put(struct.pack(f"<{len(words)}q", *words))

    def put_shapes(self, shapes: list[Shape]) -> list[int]:
        """The address of each shape."""
        packed, offsets = pack_shapes(*shapes)
        start = self.put(packed)
        return [start + offsets[shape] for shape in shapes]

    def put_function(self, function: ProgramFunction, shapes: list[int], holders: Sequence[int] = ()) -> int:
        """The address of a function's record, as abi/state.py has it."""
        return self.put_words([shapes[function.captures], function.word, function.static, len(holders), *holders])

    def run(self, export: str, *arguments: int, message: bytes = b"") -> list[int]:
        """Calls an export with a new transfer and these arguments. Returns the transfer's words."""
        transfer = self.crossing.push(t.TRANSFER_ARGUMENTS)
        words = self.instance.words[transfer // WORD : transfer // WORD + t.TRANSFER_WORDS]
        words[t.TRANSFER_OPTIONS] = t.OPTION_GRAPH
        words[t.TRANSFER_MESSAGE] = self.put(message) - transfer
        self.crossing.ask(export, transfer, *arguments)
        return words.tolist()

    def written(self, words: list[int]) -> bytes:
        """What the export wrote whose transfer has these words."""
        spill = self.instance.system.take_spill()
        return b"".join(
            [*(spill.parts if spill else ()), self.instance.checked(OUTPUT_BUFFER, words[t.TRANSFER_WRITTEN])]
        )


@contextmanager
def beside(vm: Instance, code: MoverCode) -> Iterator[Mover]:
    """A mover that can read the VM's values."""
    size = vm.map.mem_size
    most = _MOST_NARROW_MEMORY if 2 * size <= _MOST_NARROW_MEMORY else MAX_MEM_SIZE
    mover = Mover(vm, code, min(max(8 * size, _LEAST_MEMORY), most))
    try:
        if size > mover.instance.map.heap_base:  # No memory is twice as large. The VM's heap starts half way up.
            for name in ("heap_base", "heap_end", "heap_high"):
                mover.instance.words[CONTROL[name]] += MAX_MEM_SIZE // 4
        for start, end in [*written(vm.bytes, [(0, OUTPUT_BUFFER)]), *program_ranges(vm)]:
            start = max(start, RUNTIME_DATA)
            mover.instance.bytes[start:end] = vm.bytes[start:end]
        yield mover
    finally:
        mover.instance.close(wait=False)


@contextmanager
def in_place_of(vm: Instance, code: MoverCode) -> Iterator[Mover]:
    """A mover that has the VM's memory. The VM takes it back, unless the block raises."""
    mover = Mover(vm, code, vm.map.mem_size)
    try:
        mover.instance.map = vm.map
        copy_memory(vm, mover.instance)
        mover.instance.words[CONTROL["collect_always"]] = vm.words[CONTROL["collect_always"]]
        theirs, own = vm.executable.compiled.collector_data, mover.instance.executable.compiled.collector_data
        pairs = [(theirs[key][0], start, size) for key, (start, size) in own.items() if key in theirs]
        memory = mover.instance.bytes
        for there, here, size in pairs:
            memory[here : here + size] = memory[there : there + size]
        yield mover
        for there, here, size in pairs:
            memory[there : there + size] = memory[here : here + size]
        _forget_stack(mover.instance.words)
        copy_memory(mover.instance, vm)
    finally:
        mover.instance.close(wait=False)


def _forget_stack(words: memoryview) -> None:
    """Keeps the message, which lay on the stack, from taking up the VM's memory for good."""
    low, top = words[CONTROL["stack_low"]], words[CONTROL["stack_top"]]
    if low > max(words[CONTROL["heap_high"]], words[CONTROL["heap_end"]]) + _LARGEST_PAGE:
        words[CONTROL["stack_low"]] = max(low, (top - _LARGEST_PAGE) & -_LARGEST_PAGE)
        words[CONTROL["stack_floor"]] = top
