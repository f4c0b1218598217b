"""What an instance has used, for `--stats` and the logs."""

from __future__ import annotations

from ..abi.layout import CONTROL, GUARD_BYTES, ORIGIN, WORD
from ..abi.pages import PAGE_SIZE
from ..abi.registers import FIRST_LANE, GUARD_LINE, LANES, REGISTER_FILE, STACK_REGISTER, VECTORS, ZERO_REGISTER
from ..machine.extents import program_ranges
from ..machine.instance import Instance

_REGISTERS_PER_LINE = 8


class Usage:
    """An instance's figures at one moment. Addresses are the program's.

    `resident` gives the bytes of the written pages in each region: "data", "heap" and "stack".
    """

    def __init__(self, instance: Instance) -> None:
        control = {name: instance.words[index] for name, index in CONTROL.items()}
        self.mem_size = instance.map.mem_size
        self.sp_init = instance.map.sp_init
        self.heap_base = instance.map.heap_base
        self.sp = control["stack_pointer"] - ORIGIN
        self.heap_ptr = control["heap_end"] - ORIGIN
        self.registers: dict[str, int | float] = {}
        if instance.executable.sources.is_ucpu:
            self._read_registers(instance)
        self.collector = instance.options.gc
        self.collections = control["collections"]
        self.allocated_bytes = control["allocated_bytes"]
        self.live_bytes = control["live_bytes"]
        self.instructions = instance.limits.steps if instance.options.counted else None
        self.resident = self._resident_by_region(instance, control)

    def _resident_by_region(self, instance: Instance, control: dict[str, int]) -> dict[str, int]:
        heap_start = _page_start(control["heap_base"])
        heap_top = max(control["heap_high"], ORIGIN + self.heap_ptr)
        stack_bottom = min(control["stack_low"], ORIGIN + self.sp)
        stack_start = max(heap_start, _page_start((heap_top + stack_bottom) // 2))  # Each gets half of the gap.
        written = program_ranges(instance)

        def written_between(low: int, high: int) -> int:
            return sum(max(0, min(end, high) - max(start, low)) for start, end in written)

        return {
            "data": written_between(0, heap_start),
            "heap": written_between(heap_start, stack_start),
            "stack": written_between(stack_start, len(instance.bytes)),
        }

    def _read_registers(self, instance: Instance) -> None:
        """Records all the X registers, and the lanes that are not 0. Assembly keeps its two pointers there too."""
        words = instance.words[REGISTER_FILE // WORD :]
        floats = instance.floats[REGISTER_FILE // WORD :]
        self.sp = words[STACK_REGISTER] % (1 << 64)
        self.heap_ptr = words[GUARD_LINE] - GUARD_BYTES
        for number in range(ZERO_REGISTER):
            self.registers[f"x{number}"] = words[number]
        for position, value in enumerate(floats[FIRST_LANE : FIRST_LANE + VECTORS * LANES]):
            if value:
                vector, lane = divmod(position, LANES)
                self.registers[f"v{vector}.{lane}"] = value

    def describe_layout(self) -> str:
        """The line of the log about the memory's layout."""
        return f"mem_size={self.mem_size} sp_init=0x{self.sp_init:x} heap_base=0x{self.heap_base:x}"

    def describe_state(self) -> list[str]:
        """The lines of the log about how the run ended."""
        lines = [f"Final state: SP=0x{self.sp:x} heap_ptr=0x{self.heap_ptr:x}"]
        registers = [f"{name}={value}" for name, value in self.registers.items()]
        for first in range(0, len(registers), _REGISTERS_PER_LINE):
            lines.append("Registers: " + " ".join(registers[first : first + _REGISTERS_PER_LINE]))
        figures = {
            "collector": self.collector,
            "collections": self.collections,
            "allocated_bytes": self.allocated_bytes,
            "instructions": self.instructions,
            "resident_bytes": sum(self.resident.values()),
        }
        known = [f"{name}={value}" for name, value in figures.items() if value is not None]
        return [*lines, "Statistics: " + " ".join(known)]


def _page_start(address: int) -> int:
    return address - address % PAGE_SIZE
