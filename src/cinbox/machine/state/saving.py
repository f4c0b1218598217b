"""`VM.save`: the mover writes the values, and the host adds the tables that say what they are."""

from __future__ import annotations

import os
import struct

from msgspec import Raw

from ...abi import state as s
from ...abi import transfer as t
from ...abi.layout import CONTROL, WORD
from ...base.errors import StateError
from ..instance import Instance
from .description import Description, description_of, shapes_of
from .format import Alias, Document, Function, Type, check_size, decode_value, most_bytes, pack, path_to
from .mover import Mover, MoverCode, beside
from .views import Extent, find_aliases

_ARRAY_HEAD = struct.Struct(">BI")


def save_state(vm: Instance, mover_code: MoverCode) -> bytes:
    """The saved state of an instance that is at rest."""
    description = description_of(vm, "save")
    _leave_out_tables(vm, description)
    with beside(vm, mover_code) as mover:
        return pack(mover.instance.call(_write, vm, description, mover))


def _leave_out_tables(vm: Instance, description: Description) -> None:
    """A constant table is the program's own, unless it was loaded from a version that changed it."""
    own = {name for name, flag in description.tables.items() if not vm.words[flag // WORD]}
    places = zip(description.globals, description.addresses, strict=True)
    description.addresses = [address for name, address in places if name not in own]
    description.globals = {name: type for name, type in description.globals.items() if name not in own}


def _as_array(count: int, items: bytes | memoryview) -> bytes:
    return _ARRAY_HEAD.pack(0xDD, count) + items


def _write(vm: Instance, description: Description, mover: Mover) -> Document:
    shapes = mover.put_shapes(shapes_of(description))
    sites = description.chill.sites if description.chill else []
    unsaveable = {number for number, site in enumerate(sites) if site.has_hidden_captures}
    records = [
        mover.put_function(function, shapes) if function and function.site not in unsaveable else 0
        for function in description.functions
    ]
    table, most = mover.put_words(records), most_bytes(vm.map.mem_size)
    words = mover.run("<save>", shapes[-1], table, len(records), description.first_chill_function, most)
    written = memoryview(mover.written(words))
    check_size(len(written), vm.map.mem_size)

    fields = {name for site in sites for kind, name in site.shape if kind == "Symbol"}
    document = Document(
        types=[Type(row.kind, row.name, row.parts, row.length, row.fields, row.members) for row in description.types],
        globals=description.globals,
        functions=[
            row and Function(row.name, row.captures, row.type, row.digest, row.place) for row in description.functions
        ],
        aliases=_aliases(description, mover, shapes),
        record_fields=sorted(fields),
        random=_random_state(vm),
        values=Raw(written[: words[t.TRANSFER_DETAIL]]),
        nodes=Raw(_as_array(words[t.TRANSFER_NODES], written[words[t.TRANSFER_DETAIL] :])),
    )
    if words[t.TRANSFER_STATUS] & t.STATUS_REFUSED:
        path = path_to(document, lambda value: value[0] == s.SAVED_NOTHING, mover.crossing)
        cause = "it is a handle, or a closure over a variable that has a `ref` or a `restrict`"
        raise StateError(f"Cannot save {path}: {cause}, and those last only as long as their VM")
    return document


def _aliases(description: Description, mover: Mover, shapes: list[int]) -> list[Alias]:
    if not any(row.kind in ("view", "cell") for row in description.types):
        return []
    words = mover.run("<extents>")
    numbers = iter(decode_value(_as_array(words[t.TRANSFER_ENTRIES], mover.written(words))))
    types = {address: type for type, address in enumerate(shapes)}
    rows = zip(numbers, numbers, numbers, numbers, strict=True)
    extents = [Extent(node, types[shape], start, count) for node, shape, start, count in rows]
    return find_aliases(description, extents, mover.crossing)


def _random_state(vm: Instance) -> int:
    """A generator that has no seed yet gets one now, so that the VM and its loaded copies go on alike."""
    if not vm.words[CONTROL["random_seeded"]]:
        vm.words[CONTROL["random_state"]] = int.from_bytes(os.urandom(WORD), signed=True)
        vm.words[CONTROL["random_seeded"]] = 1
    return vm.words[CONTROL["random_state"]]
