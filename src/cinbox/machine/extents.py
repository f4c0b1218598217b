"""The memory that an instance uses, found in time that follows it and not `mem_size`.

Data, heap and stack each have an extent; raw stores, which may land anywhere, mark the dirty map. Within those,
the system says which pages were written.
"""

from __future__ import annotations

from ..abi.layout import CONTROL, DIRTY_UNIT_BITS, MIN_MEM_SIZE, ORIGIN
from .residency import merged, written

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .instance import Instance
    from .residency import Range


def program_ranges(instance: Instance) -> list[Range]:
    """The written pages of the program's `[0, mem_size)`, as ascending ranges of engine addresses."""
    where, words = instance.map, instance.words
    top = ORIGIN + where.mem_size
    extents = [
        (ORIGIN, ORIGIN + where.data_end),
        (ORIGIN + where.heap_base, max(words[CONTROL["heap_high"]], words[CONTROL["heap_end"]])),
        (words[CONTROL["stack_low"]], top),
    ]
    for start, end in written(instance.bytes, merged([(where.dirty_map, where.region_table)])):
        marks, unit = bytes(instance.bytes[start : min(end, where.region_table)]), -1
        while (unit := marks.find(1, unit + 1)) >= 0:
            address = ORIGIN + (start - where.dirty_map + unit << DIRTY_UNIT_BITS)
            extents.append((address, address + (1 << DIRTY_UNIT_BITS) + MIN_MEM_SIZE))
    return written(instance.bytes, merged(sorted((max(start, ORIGIN), min(end, top)) for start, end in extents)))


def state_ranges(instance: Instance) -> list[Range]:
    """The same, with the runtime's own data and tables: all that a snapshot must hold. The rest is zeros."""
    where, words = instance.map, instance.words
    heap_bytes = max(words[CONTROL["heap_high"]], words[CONTROL["heap_end"]]) - words[CONTROL["heap_base"]]
    tables = merged([(where.dirty_map, min(where.block_table_end(heap_bytes), len(instance.bytes)))])
    return [*written(instance.bytes, [(0, ORIGIN)]), *program_ranges(instance), *written(instance.bytes, tables)]


def resident_bytes(instance: Instance) -> int:
    return sum(end - start for start, end in [*written(instance.bytes, [(0, ORIGIN)]), *program_ranges(instance)])


def mark_written(instance: Instance, address: int, count: int) -> None:
    """For a write that the host makes at a program address."""
    first, last = address >> DIRTY_UNIT_BITS, address + count - 1 >> DIRTY_UNIT_BITS
    if count:
        instance.bytes[instance.map.dirty_map + first : instance.map.dirty_map + last + 1] = b"\1" * (last + 1 - first)
