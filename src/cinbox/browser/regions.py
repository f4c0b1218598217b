"""The program's memory as the page draws it: data, heap, guard and stack, at the program's own addresses."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..abi.layout import CONTROL, DIRTY_UNIT_BITS, GUARD_BYTES, ORIGIN
from ..abi.pages import PAGE_SIZE
from ..abi.registers import GUARD_LINE, REGISTER_FILE, STACK_REGISTER
from ..debug.machine import Range
from .instance import BrowserInstance
from .picture import Place

_MOST_PLACES = 12  # In each region.
_MOST_RUNS = 64  # Of pages, in each region.


def describe_memory(instance: BrowserInstance, places: Sequence[Place] = ()) -> dict[str, Any]:
    """The regions in ascending order. A page counts as in use if it is not all zeros."""
    where = instance.map

    def address(control_word: str) -> int:
        return max(0, min(instance.words[CONTROL[control_word]] - ORIGIN, where.mem_size))

    heap_start = min(where.heap_base, where.mem_size)
    data_end = min(where.data_end, heap_start)
    heap_pointer, stack_pointer = _pointers(instance)
    heap_end = max(heap_start, min(heap_pointer, where.mem_size))
    stack_end = max(heap_end, where.sp_init)
    stack_start = max(heap_end, min(stack_pointer, stack_end))
    guard_end = min(heap_end + GUARD_BYTES, stack_start)
    extents = {
        "data": (0, data_end),
        "unused": (data_end, heap_start),
        "heap": (heap_start, heap_end),
        "guard": (heap_end, guard_end),
        "free": (guard_end, stack_start),
        "stack": (stack_start, stack_end),
    }
    touched = [(0, data_end), (heap_start, address("heap_high")), extents["heap"], *_raw_stores(instance)]
    touched.append((min(address("stack_low"), stack_start), where.mem_size))
    written = instance.guest_memory.written([(ORIGIN + start, ORIGIN + end) for start, end in sorted(touched)])
    pages = [(start - ORIGIN, end - ORIGIN) for start, end in written]
    return {
        "size": where.mem_size,
        "pageSize": PAGE_SIZE,
        "pagesInUse": sum(end - start for start, end in pages) // PAGE_SIZE,
        "collections": instance.words[CONTROL["collections"]],
        "regions": [_region(kind, extent, pages, places) for kind, extent in extents.items()],
    }


def _pointers(instance: BrowserInstance) -> tuple[int, int]:
    """The heap's end and the stack pointer, as the program's addresses. Assembly keeps them with its registers."""
    if not instance.executable.sources.is_ucpu:
        return instance.words[CONTROL["heap_end"]] - ORIGIN, instance.words[CONTROL["stack_pointer"]] - ORIGIN
    registers = memoryview(instance.guest_memory.read(REGISTER_FILE, ORIGIN - REGISTER_FILE)).cast("q")
    return registers[GUARD_LINE] - GUARD_BYTES, registers[STACK_REGISTER]


def _raw_stores(instance: BrowserInstance) -> list[Range]:
    """Where CMS and assembly may have written, which is anywhere that the dirty map marks."""
    where = instance.map
    marks = instance.guest_memory.read(where.dirty_map, where.region_table - where.dirty_map).rstrip(b"\0")
    units = [unit for unit, mark in enumerate(marks) if mark]
    return [(unit << DIRTY_UNIT_BITS, min((unit + 1) << DIRTY_UNIT_BITS, where.mem_size)) for unit in units]


def _region(kind: str, extent: Range, pages: list[Range], places: Sequence[Place]) -> dict[str, Any]:
    start, end = extent
    if kind in ("unused", "guard", "free"):  # A page that it shares belongs to its neighbour.
        first, last = start + -start % PAGE_SIZE, end - end % PAGE_SIZE
    else:
        first, last = (start - start % PAGE_SIZE, end + -end % PAGE_SIZE) if start < end else (0, 0)
    runs = [(max(low, first), min(high, last)) for low, high in pages if max(low, first) < min(high, last)]
    inside = sorted(place for place in places if start <= place.address - ORIGIN < end)
    return {
        "kind": kind,
        "start": start,
        "end": end,
        "pagesInUse": sum(high - low for low, high in runs) // PAGE_SIZE,
        "pages": [{"start": low, "end": high} for low, high in runs[:_MOST_RUNS]],
        "places": [{"address": place.address - ORIGIN, "name": place.name} for place in inside[:_MOST_PLACES]],
    }
