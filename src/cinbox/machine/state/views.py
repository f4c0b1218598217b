"""Views that show a part of something else: a global's array, a row of a table, a field of an object, or a list.

Such a view is saved with its own copy of the elements, and with an *alias*: a path from its base, by field names and
indexes. A load follows that path in the new layout, and falls back on the copy if the base is gone. A struct or an
array that a closure has captured is treated as a view of one element.

A path's indexes count *cells*: the elements of an array with all its fixed dimensions laid end to end.
"""

from __future__ import annotations

from typing import NamedTuple

from ..crossing import Budget
from .description import Description, ProgramType
from .format import Alias

_ANY_ROOM = 1 << 62  # Only the mover knows how long a list or a view is.


class Extent(NamedTuple):
    """The memory of a node or of a global: `length` of its type's elements from `start` on."""

    name: int | str
    type: int
    start: int
    length: int


class _Run(NamedTuple):
    """Cells side by side."""

    cell: ProgramType
    size: int  # In bytes.
    is_array: bool


def _run_in_place(types: list[ProgramType], type: ProgramType) -> _Run:
    cell = type
    while cell.kind == "array":
        cell = types[cell.parts[0]]
    return _Run(cell, type.size, cell is not type)


def _run_of(types: list[ProgramType], type: ProgramType, is_global: bool) -> _Run:
    """The contents of a global or of a node."""
    if is_global:
        return _run_in_place(types, type)
    run = _run_in_place(types, types[type.parts[0]])
    return _Run(run.cell, _ANY_ROOM, True) if type.kind in ("view", "list") else run


def _can_show(types: list[ProgramType], view: ProgramType, run: _Run) -> bool:
    """Whether a view or a captured variable of this type may point at the cells of the run."""
    shown = _run_in_place(types, types[view.parts[0]])
    words = ("int", "enum", "bool")
    is_alike = shown.cell.identity == run.cell.identity or (shown.cell.kind in words and run.cell.kind in words)
    if view.kind == "cell" and not shown.is_array:
        return is_alike and shown.cell.kind == "struct"
    return is_alike and run.is_array


def find_aliases(description: Description, nodes: list[Extent], budget: Budget) -> list[Alias]:
    """The alias of each view that lies inside a global or another node."""
    types = description.types
    places = zip(description.globals.items(), description.addresses, strict=True)
    spans = [(start, start + types[type].size, Extent(name, type, start, 1)) for (name, type), start in places]
    spans += [(each.start, each.start + each.length * types[types[each.type].parts[0]].size, each) for each in nodes]

    def is_view(extent: Extent) -> bool:
        return isinstance(extent.name, int) and types[extent.type].kind in ("view", "cell")

    # Of two with the same memory, the base is the one that can hold the other: no view, or else the larger cells.
    def cell_rank(extent: Extent) -> tuple[int, bool]:
        run = _run_of(types, types[extent.type], isinstance(extent.name, str))
        return -_nesting(types, run.cell), not run.is_array

    ranks = {each.type: cell_rank(each) for each in {each.type: each for each in nodes}.values()}
    spans.sort(key=lambda span: (span[0], -span[1], ranks[span[2].type] if is_view(span[2]) else (-_ANY_ROOM, False)))
    aliases, base, base_end = [], None, 0
    for start, end, extent in spans:
        budget.count_work(1)
        if end > base_end or not base:
            base, base_end = extent, end
        elif is_view(extent):
            run = _run_of(types, types[base.type], isinstance(base.name, str))
            if path := _path_in(types, run, types[extent.type], start - base.start, end - start):
                aliases.append(Alias(int(extent.name), extent.type, base.name, base.type, path))
    return aliases


def _nesting(types: list[ProgramType], cell: ProgramType) -> int:
    """How many structs start at the start of this one."""
    depth = 0
    while cell.fields:
        cell, depth = _run_in_place(types, types[next(iter(cell.fields.values()))]).cell, depth + 1
    return depth


def _path_in(types: list[ProgramType], run: _Run, view: ProgramType, offset: int, size: int) -> list[int | str] | None:
    """Indexes and field names in turn, which start and end with an index."""
    path: list[int | str] = []
    while offset + size <= run.size:
        index, offset = divmod(offset, run.cell.size)
        path.append(index)
        if not offset and _can_show(types, view, run):
            return path
        fields = [(at, name) for name, at in zip(run.cell.fields, run.cell.offsets, strict=False) if at <= offset]
        if not fields:
            break
        at, name = fields[-1]
        path.append(name)
        run, offset = _run_in_place(types, types[run.cell.fields[name]]), offset - at
    return None


def follow(
    types: list[ProgramType], view: ProgramType, base: ProgramType, is_global: bool, path: list[int | str]
) -> tuple[int, int] | None:
    """The offset that an alias's path leads to, and the bytes from there to the end of its array.

    It is None unless the program has cells there that the view can show.
    """
    if view.kind not in ("view", "cell") or not (is_global or base.kind in ("view", "list", "class", "cell")):
        return None
    run, offset = _run_of(types, base, is_global), 0
    for position, step in enumerate(path):
        if position % 2 == 0 and isinstance(step, int) and step * run.cell.size < run.size:
            offset += step * run.cell.size
            if position == len(path) - 1 and _can_show(types, view, run):
                return offset, run.size - step * run.cell.size
        elif position % 2 == 1 and isinstance(step, str) and step in run.cell.fields:
            offset += run.cell.offsets[list(run.cell.fields).index(step)]
            run = _run_in_place(types, types[run.cell.fields[step]])
        else:
            break
    return None
