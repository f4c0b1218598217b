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
from .misfits import Misfit
from .nodes import RECORDS, Node
from .packer import Packer, graph_message
from .steps import distrusting

if TYPE_CHECKING:
    from ..crossing import Crossing
    from .steps import Pieces, Transfer

_Decode = Callable[[Raw], Any]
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

    known = {node.number for node in nodes}
    try:
        with distrusting(transfer.crossing.instance):
            sent = [node for node in packer.packed if node.number not in known or _merge(node, decode, before, now)]
    except Misfit as misfit:
        raise misfit.error from None
    if sent:
        send(transfer, sent)


def send(transfer: Transfer, nodes: list[Node]) -> None:
    """Has the guest fill these nodes. Its own change last, so that a limit leaves them no part that is half made."""
    count = transfer.node_count
    own = [node for node in nodes if node.number < count]
    if len(own) < len(nodes):  # The guest makes a new node where it reads the first reference to it.
        rehearsed = [node for node in nodes if node.number >= count or node.shape.part.holds_nodes]
        transfer.read_graph(graph_message(rehearsed), [], t.OPTION_REHEARSAL)
    transfer.read_graph(graph_message(own), nodes)


def _merge(node: Node, decode: _Decode, before: Pieces, now: Pieces) -> bool:
    """Returns whether the function has changed the node. If so, its content gains the program's changes too."""
    old = _content(decode, node.shape, before.get(node.number, []))
    if _are_same(old, node.content):
        return False
    guests = _content(decode, node.shape, now.get(node.number, []))
    if not _can_merge(node.shape, old, node.content, guests):
        raise Misfit(ValueError(f"the program changed the same {_NOUNS[node.shape.kind]} meanwhile"))
    node.content = _merged(old, node.content, guests)
    return True


def _as_packed(crossing: Crossing, code: int, data: memoryview) -> Ext:
    """The guest may have a long text at several addresses, of which the packer gives only one."""
    if code == t.EXT_TEXT_AT:
        return Ext(code, WORD.pack(crossing.long_string(crossing.text(*WORD.unpack(data)))))
    return Ext(code, bytes(data))


def _content(decode: _Decode, shape: Shape, pieces: list[Raw]) -> Any:
    if shape.kind in RECORDS:
        return decode(pieces[0])
    return [row for piece in pieces for row in decode(piece)]


def _are_same(one: Any, other: Any) -> bool:
    """Unlike `==`, it tells the zeros apart, and takes a NaN for itself."""
    return encode_content(one) == encode_content(other)


def _can_merge(shape: Shape, old: Any, hosts: Any, guests: Any) -> bool:
    """A collection that both sides have changed can be merged only if it is a list that has kept its length."""
    is_like_array = shape.kind == t.SHAPE_LIST and len(old) == len(hosts) == len(guests)
    return shape.kind not in _NOUNS or is_like_array or _are_same(old, guests)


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
