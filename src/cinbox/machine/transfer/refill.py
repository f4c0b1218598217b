"""After a host function, copies what it wrote to the program's own arrays, objects and collections.

The arguments are packed again, and each node whose content differs from the one that the guest wrote is filled anew.
The function may have called the VM, which may have changed the same node. So the two sets of changes are merged.
"""

from __future__ import annotations

import marshal
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from msgspec import Raw
from msgspec.msgpack import Decoder, Ext

from ...abi import transfer as t
from ...abi.shapes import Shape
from .extensions import WORD, encode_content
from .nodes import RECORDS, Node
from .packer import Misfit, Packer, graph_message

if TYPE_CHECKING:
    from ..crossing import Crossing
    from .steps import Pieces, Transfer

_NOUNS = {t.SHAPE_LIST: "list", t.SHAPE_HEAP: "heap", t.SHAPE_SET: "set", t.SHAPE_MAP: "map"}


def fingerprint(containers: list[Any]) -> object:
    """What stays equal as long as no container changes. `marshal` sees all, and shows which of them are one."""
    try:
        return marshal.dumps(containers)
    except ValueError:  # They nest too deeply, or now hold something else than plain data.
        return object()


def refill(transfer: Transfer, arguments: list[Any], before: Pieces, nodes: list[Node]) -> None:
    """Copies all of the function's writes to the `nodes` of its arguments. Or it raises a misfit, and copies none."""
    now = transfer.write_graph(t.STEP_WRITE_ALL, t.OPTION_SHARED_VIEWS)
    packer = Packer(transfer, nodes)
    decode = Decoder(ext_hook=partial(_as_packed, transfer.crossing)).decode
    root = decode(before[t.ENTRY_ROOT][0])
    for position, shape in enumerate(transfer.prepared.parameters):
        try:
            if shape.holds_nodes and packer.pack(shape, arguments[position]) != root[position]:
                raise Misfit(TypeError("the length of an array that is itself an argument cannot change"))
        except Misfit as misfit:
            raise misfit.within(f"argument {position + 1}") from None
    try:
        for node in nodes:  # The program may still hold one that the arguments no longer do.
            if node.shape.kind != t.SHAPE_VIEW or node.length == len(node.value):
                packer.pack_node(node)
    except Misfit as misfit:
        raise misfit.within("a part that was removed") from None

    known, sent = {node.number for node in nodes}, []
    for node in packer.packed:
        if node.number in known:
            old = _content(decode, node.shape, before.get(node.number, []))
            if _are_same(old, node.content):
                continue
            guests = _content(decode, node.shape, now.get(node.number, []))
            node.content = _merged_node(node.shape, old, node.content, guests)
        sent.append(node)
    if sent:
        transfer.read_graph(graph_message(sent), sent)


def _as_packed(crossing: Crossing, code: int, data: memoryview) -> Ext:
    """The guest may have a long text at several addresses, of which the packer gives only one."""
    if code == t.EXT_TEXT_AT:
        return Ext(code, WORD.pack(crossing.long_string(crossing.text(*WORD.unpack(data)))))
    return Ext(code, bytes(data))


def _content(decode: Callable[[Raw], Any], shape: Shape, pieces: list[Raw]) -> Any:
    if shape.kind in RECORDS:
        return decode(pieces[0])
    return [row for piece in pieces for row in decode(piece)]


def _are_same(one: Any, other: Any) -> bool:
    """Unlike `==`, it tells the zeros apart, and takes a NaN for itself."""
    return encode_content(one) == encode_content(other)


def _merged_node(shape: Shape, old: Any, hosts: Any, guests: Any) -> Any:
    """A collection that both sides have changed can be merged only if it is a list that has kept its length."""
    is_like_array = shape.kind == t.SHAPE_LIST and len(old) == len(hosts) == len(guests)
    if shape.kind in _NOUNS and not is_like_array and not _are_same(old, guests):
        raise ValueError(f"the program changed the same {_NOUNS[shape.kind]} meanwhile")
    return _merged(old, hosts, guests)


def _merged(old: Any, hosts: Any, guests: Any) -> Any:
    """The guest's content with the host's changes. Where both have written one slot, the host is the later."""
    if _are_same(old, guests):
        return hosts
    if _are_same(old, hosts):
        return guests
    if isinstance(old, dict):
        return {name: _merged(old[name], hosts[name], guests[name]) for name in old}
    if all(isinstance(each, list) for each in (old, hosts, guests)):
        return list(map(_merged, old, hosts, guests))
    return hosts
