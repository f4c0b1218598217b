"""What an instance has used, for `--stats` and the logs."""

from __future__ import annotations

from ..abi.layout import CONTROL, ORIGIN
from ..abi.pages import PAGE_SIZE
from ..machine.extents import program_ranges
from ..machine.instance import Instance


class Usage:
    """Addresses are the program's. `resident` gives the bytes of the written pages in each region."""

    def __init__(self, instance: Instance) -> None:
        where, word = instance.map, {name: instance.words[index] for name, index in CONTROL.items()}
        self.mem_size, self.sp_init, self.heap_base = where.mem_size, where.sp_init, where.heap_base
        self.sp, self.heap_ptr = word["stack_pointer"] - ORIGIN, word["heap_end"] - ORIGIN
        self.collector = instance.options.gc
        self.collections, self.allocated_bytes = word["collections"], word["allocated_bytes"]
        self.live_bytes = word["live_bytes"]
        self.instructions = instance.limits.steps if instance.options.counted else None

        heap = word["heap_base"] & -PAGE_SIZE
        stack = max(heap, (word["heap_high"] + word["stack_low"]) // 2 & -PAGE_SIZE)  # The gap is shared out.
        regions = {"data": (0, heap), "heap": (heap, stack), "stack": (stack, len(instance.bytes))}
        written = program_ranges(instance)
        self.resident = {
            name: sum(max(0, min(end, high) - max(start, low)) for start, end in written)
            for name, (low, high) in regions.items()
        }

    def describe_layout(self) -> str:
        return f"mem_size={self.mem_size} sp_init=0x{self.sp_init:x} heap_base=0x{self.heap_base:x}"

    def describe_state(self) -> list[str]:
        figures = ("collector", "collections", "allocated_bytes", "instructions")
        counted = " ".join(f"{name}={value}" for name in figures if (value := getattr(self, name)) is not None)
        return [
            f"Final state: SP=0x{self.sp:x} heap_ptr=0x{self.heap_ptr:x}",
            f"Statistics: {counted} resident_bytes={sum(self.resident.values())}",
        ]
