"""What an instance has used, for `--stats` and the logs."""

from __future__ import annotations

from ..abi.layout import CONTROL, GUARD_BYTES, ORIGIN, WORD
from ..abi.pages import PAGE_SIZE
from ..abi.registers import FIRST_LANE, GUARD_LINE, LANES, REGISTER_FILE, STACK_REGISTER, VECTORS, ZERO_REGISTER
from ..machine.extents import program_ranges
from ..machine.instance import Instance


class Usage:
    """Addresses are the program's. `resident` gives the bytes of the written pages in each region."""

    def __init__(self, instance: Instance) -> None:
        where, word = instance.map, {name: instance.words[index] for name, index in CONTROL.items()}
        self.mem_size, self.sp_init, self.heap_base = where.mem_size, where.sp_init, where.heap_base
        self.sp, self.heap_ptr = word["stack_pointer"] - ORIGIN, word["heap_end"] - ORIGIN
        self.registers: dict[str, int | float] = {}
        if instance.executable.sources.is_ucpu:
            self._read_registers(instance)
        self.collector = instance.options.gc
        self.collections, self.allocated_bytes = word["collections"], word["allocated_bytes"]
        self.live_bytes = word["live_bytes"]
        self.instructions = instance.limits.steps if instance.options.counted else None

        heap = word["heap_base"] & -PAGE_SIZE
        gap = max(word["heap_high"], ORIGIN + self.heap_ptr), min(word["stack_low"], ORIGIN + self.sp)
        stack = max(heap, sum(gap) // 2 & -PAGE_SIZE)  # What lies between the two is shared out.
        regions = {"data": (0, heap), "heap": (heap, stack), "stack": (stack, len(instance.bytes))}
        written = program_ranges(instance)
        self.resident = {
            name: sum(max(0, min(end, high) - max(start, low)) for start, end in written)
            for name, (low, high) in regions.items()
        }

    def _read_registers(self, instance: Instance) -> None:
        """All the X registers, and the lanes that are not 0."""
        words, floats = instance.words[REGISTER_FILE // WORD :], instance.floats[REGISTER_FILE // WORD :]
        self.sp, self.heap_ptr = words[STACK_REGISTER] % (1 << 64), words[GUARD_LINE] - GUARD_BYTES
        self.registers |= {f"x{number}": words[number] for number in range(ZERO_REGISTER)}
        lanes = enumerate(floats[FIRST_LANE : FIRST_LANE + VECTORS * LANES])
        self.registers |= {f"v{number // LANES}.{number % LANES}": value for number, value in lanes if value}

    def describe_layout(self) -> str:
        return f"mem_size={self.mem_size} sp_init=0x{self.sp_init:x} heap_base=0x{self.heap_base:x}"

    def describe_state(self) -> list[str]:
        figures = ("collector", "collections", "allocated_bytes", "instructions")
        counted = " ".join(f"{name}={value}" for name in figures if (value := getattr(self, name)) is not None)
        shown = [f"{name}={value}" for name, value in self.registers.items()]
        return [
            f"Final state: SP=0x{self.sp:x} heap_ptr=0x{self.heap_ptr:x}",
            *(f"Registers: {' '.join(shown[first : first + 8])}" for first in range(0, len(shown), 8)),
            f"Statistics: {counted} resident_bytes={sum(self.resident.values())}",
        ]
