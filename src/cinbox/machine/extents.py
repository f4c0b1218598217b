"""The memory that an instance uses, found in time that follows it and not `mem_size`.

Data, heap and stack each have an extent; raw stores, which may land anywhere, mark the dirty map. Within those,
the system says which pages were written.
"""

from __future__ import annotations

from ..abi.layout import CONTROL, DIRTY_UNIT_BITS, MIN_MEM_SIZE, ORIGIN
from .residency import merged, written

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from .instance import Instance
    from .residency import Range


def program_ranges(instance: Instance) -> list[Range]:
    """The written pages of the program's `[0, mem_size)`, as ascending ranges of engine addresses."""
    where, words = instance.map, instance.words
    top = ORIGIN + where.mem_size
    extents = [
        (ORIGIN, ORIGIN + where.data_end),
        (ORIGIN + where.heap_base, _highest_heap_end(instance)),
        (words[CONTROL["stack_low"]], top),
        *_dirty_extents(instance),
    ]
    inside = sorted((max(start, ORIGIN), min(end, top)) for start, end in extents)
    return written(instance.bytes, merged(inside))


def _highest_heap_end(instance: Instance) -> int:
    return max(instance.words[CONTROL["heap_high"]], instance.words[CONTROL["heap_end"]])


def _dirty_extents(instance: Instance) -> Iterator[Range]:
    """The units that the dirty map marks. A store marks only the unit where it starts, so each reaches a little on."""
    where = instance.map
    for start, end in written(instance.bytes, merged([(where.dirty_map, where.region_table)])):
        marks = bytes(instance.bytes[start : min(end, where.region_table)])
        position = marks.find(1)
        while position >= 0:
            unit = start - where.dirty_map + position
            address = ORIGIN + (unit << DIRTY_UNIT_BITS)
            yield address, address + (1 << DIRTY_UNIT_BITS) + MIN_MEM_SIZE
            position = marks.find(1, position + 1)


def state_ranges(instance: Instance) -> list[Range]:
    """The same, with the runtime's own data and tables: all that a snapshot must hold. The rest is zeros."""
    where, words = instance.map, instance.words
    heap_bytes = _highest_heap_end(instance) - words[CONTROL["heap_base"]]
    tables = merged([(where.dirty_map, min(where.block_table_end(heap_bytes), len(instance.bytes)))])
    return [*written(instance.bytes, [(0, ORIGIN)]), *program_ranges(instance), *written(instance.bytes, tables)]


def resident_bytes(instance: Instance) -> int:
    """The size of the written pages, of the program's memory and of the runtime's own data."""
    return sum(end - start for start, end in [*written(instance.bytes, [(0, ORIGIN)]), *program_ranges(instance)])


def mark_written(instance: Instance, address: int, count: int) -> None:
    """Marks the dirty map for a write that the host makes at a program address."""
    if count:
        start = instance.map.dirty_map + (address >> DIRTY_UNIT_BITS)
        end = instance.map.dirty_map + ((address + count - 1) >> DIRTY_UNIT_BITS) + 1
        instance.bytes[start:end] = b"\1" * (end - start)
