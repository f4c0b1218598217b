"""Gives each datum its address, and builds the initial memory.

The program's globals and constants lie from ORIGIN on, and count towards `mem_size`. Private data, which only the
runtime uses, lies below ORIGIN, around the archive's. The initial memory is a few segments that the host copies in.
"""

from __future__ import annotations

from ..abi.compiled import Compiled
from ..abi.layout import INPUT_BUFFER, ORIGIN, OUTPUT_BUFFER, RUNTIME_DATA, WORD, round_up
from ..ir.archive import Archive
from ..ir.graphs import Reach
from ..ir.model import Datum, Function, Module

# Where private data may lie. The program that moves state reads no input, and shares its memory with another's data.
BELOW_BUFFERS = range(RUNTIME_DATA, OUTPUT_BUFFER)
BESIDE_ANY_PROGRAM = range(INPUT_BUFFER, ORIGIN)

_CACHE_LINE = 64
_BEYOND_ANY_MEMORY = 1 << 62
_SEGMENT_GAP = 1024  # Pieces closer than this are copied as one,
_LONGEST_COPY = 1 << 16  # unless one is longer than this.


def place_data(
    module: Module,
    reach: Reach,
    compiled: Compiled,
    archive: Archive | None,
    archived: list[Datum],
    private_room: range,
) -> None:
    """Gives all the data addresses, and fills in what `compiled` says about the memory.

    `archived` is the data that the program needs of the archive, which has its addresses already. Data that the
    optimiser made needless is placed too, so that addresses are the same at every level.
    """
    declared, reached = set(module.data), dict.fromkeys([*module.reached, *reach.data])
    others = sorted(
        (each for each in reached if not (each in declared or each.is_archived)), key=lambda datum: datum.size
    )
    program = [*module.data, *(datum for datum in others if not datum.private)]
    sizes = [*module.globals, *((datum.size, datum.span) for datum in program if datum.span)]
    compiled.largest_datum = max(sizes, default=(0, 0))[1]
    constants = [datum for datum in program if not datum.writable]
    if module.data and module.data[0].writable:  # It stays at address 0.
        start = place([datum for datum in program if datum.writable], ORIGIN)
        end = compiled_end = place(constants, start)
    else:
        start, end = ORIGIN, place(constants, ORIGIN)
        compiled_end = place([datum for datum in program if datum.writable], end)
    compiled_end = max(compiled_end, min(ORIGIN + sum(size for size, _ in module.globals), _BEYOND_ANY_MEMORY))
    compiled.data_end = compiled_end - ORIGIN

    traced = [datum for datum in (*reached, *archived) if datum.layout]
    roots = _root_table(list(dict.fromkeys(traced)))
    private = sorted((datum for datum in others if datum.private), key=lambda datum: datum.is_for_reports)
    if roots.size < WORD * 1024:
        private.insert(0, roots)
    else:  # Thousands of globals: the table counts as their memory.
        compiled.data_end = place([roots], compiled_end) - ORIGIN
    private_end = place(private, private_room.start)
    if archive and private_end > archive.data_start:
        private_end = place(private, archive.data_end)
    assert private_end <= private_room.stop, "the runtime's data does not fit its room"
    compiled.control = {
        "global_roots": roots.address,
        "stack_layout": module.stack_layout,
        "constants_start": start - ORIGIN,
        "constants_end": end - ORIGIN,
    }
    compiled.positions = [word.address for word in module.positions]
    compiled.segments = _segments([*program, *archived, *(each for each in private if each is not roots), roots], reach)


def place(data: list[Datum], address: int) -> int:
    """Lays the data out from this address on, and returns where it ends."""
    for datum in data:
        datum.address = round_up(address, _CACHE_LINE if datum.size >= 16 * _CACHE_LINE else WORD)
        address = min(datum.address + datum.size, _BEYOND_ANY_MEMORY)
    return address


def _root_table(traced: list[Datum]) -> Datum:
    """The collector's table of globals: for each its address, size and layout, and then a zero."""
    table = Datum("roots", WORD * (3 * len(traced) + 1), private=True)
    for row, datum in enumerate(traced):
        table.links[3 * WORD * row] = (datum, 0)
        table.content[3 * WORD * row + WORD] = _word(datum.size) + _word(datum.layout)
    return table


def _word(value: int) -> bytes:
    return value.to_bytes(WORD, "little", signed=True)


def with_addresses(datum: Datum, numbered: dict[Function, int]) -> dict[int, bytes]:
    """The content of a placed datum, and then the words that its links hold, by offset."""
    words = {}
    for offset, (target, extra) in datum.links.items():
        value = target.address if isinstance(target, Datum) else numbered.get(target.function, 0)
        words[offset] = _word(value + extra)
        if offset in datum.content:
            words[offset] += datum.content[offset][WORD:]
    return datum.content | words


def _segments(data: list[Datum], reach: Reach) -> list[tuple[int, bytes]]:
    """The initial memory, as pairs of an address and the bytes there."""
    pieces = [
        (datum.address + offset, content)
        for datum in data
        for offset, content in with_addresses(datum, reach.numbered).items()
    ]
    segments: list[tuple[int, bytes | bytearray]] = []
    for address, content in sorted(pieces, key=lambda piece: piece[0]):
        start, segment = segments[-1] if segments else (-_SEGMENT_GAP - 1, b"")
        gap = address - start - len(segment)
        if gap > _SEGMENT_GAP or (gap >= 0 and max(len(content), len(segment)) > _LONGEST_COPY):
            segments.append((address, content))
            continue
        if isinstance(segment, bytes):
            segments[-1] = start, (segment := bytearray(segment))
        segment += bytes(max(0, gap))
        segment[address - start : address - start + len(content)] = content  # A link may lie inside content.
    return [(address, bytes(segment)) for address, segment in segments]
