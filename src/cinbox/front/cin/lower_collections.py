"""Collections to IR: making them, finding their elements, and the empty one that each place starts with.

An element of a list is found in line, as an array's is. A value of a map takes one call of a precompiled search.
`abi/collections.py` gives the layouts.

No collection is ever null, so no access tests for that. Instead, whatever makes cleared memory into a value gives each
collection in it a new header: a declaration, `new`, a new element, and for globals a function that runs at the start.
"""

from __future__ import annotations

from ...abi.collections import COLLECTION_LENGTH, HEADERS, HEAP_ORDER
from ...ir import model, ops
from ...ir import types as ir
from ...ir.model import Const, Operand, Reg, integer, zero
from . import typed
from .collection_types import key_shape, own_function
from .types import BOOL, INT, STRING, Array, Class, Collection, Struct, Type, View

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .lower_expressions import ExpressionLowerer
    from .lower_memory import Memory, Place, Words


def words(lowerer: ExpressionLowerer, node: typed.OfCollection) -> Words:
    """Evaluates any of the nodes that only collections have."""
    match node:
        case typed.Elements():
            return _view(lowerer, node)
        case typed.ViewAt():
            return [lowerer.one(node.first), lowerer.one(node.count)]
        case typed.NewCollection():
            return [_new_collection(lowerer, node)]
        case typed.Search():
            table, key = lowerer.one(node.table), lowerer.one(node.key)
            return [_search(lowerer, _type_of(node.table), table, key, node.adds)]
        case typed.SameElements():
            left, right = lowerer.one(node.left), lowerer.one(node.right)
            lowerer.b.span = node.span
            return [same_elements(lowerer, _type_of(node.left), left, right)]
        case typed.GiveCollections() if node.element.holds_collections:
            give_to_array(lowerer, node.element, lowerer.one(node.first), lowerer.one(node.count))
        case typed.HeapOrder():
            return [_order(lowerer, node.heap)]
        case typed.ByOrder():
            _by_order(lowerer, node)
    return []


def _type_of(collection: typed.Expression) -> Collection:
    assert isinstance(collection.type, Collection)
    return collection.type


def _view(lowerer: ExpressionLowerer, node: typed.Elements) -> Words:
    """A list without storage must not give the program a null view, so that one is empty at the list's header."""
    b, collection = lowerer.b, lowerer.one(node.collection)
    first, length = lowerer.elements(collection)
    if lowerer.is_runtime or node.is_taken_last:
        return [first, length]
    return [b.select(b.call(ops.REF_EQ, first, zero(ir.REF)), collection, first), length]


def same_elements(memory: Memory, type: Collection, left: Operand, right: Operand) -> Operand:
    """`==` on two collections. Heaps have no equality but identity."""
    if type.noun == "heap":
        return memory.b.call(ops.REF_EQ, left, right)
    return memory.b.call(memory.lowering.callee_in_program(own_function(type, "same_elements")), left, right)


def new_empty(memory: Memory, type: Collection) -> Reg:
    """A new collection with nothing in it."""
    return memory.runtime("collections#storage#new_header", *map(integer, HEADERS[type.noun]))


def _new_collection(lowerer: ExpressionLowerer, node: typed.NewCollection) -> Operand:
    type = _type_of(node)
    order = lowerer.one(node.order) if node.order else None
    items = lowerer.words(node.items) if node.items else None
    lowerer.b.span = node.span
    made = lowerer.runtime("collections#priority#new_heap", order) if order else new_empty(lowerer, type)
    if items and type.noun == "list":
        lowerer.runtime("collections#vector#adopt", made, *items)
    elif items:
        assert node.items and isinstance(node.items.type, View)
        pair = [node.items.type.element] if type.noun == "map" else []
        lowerer.b.call(lowerer.lowering.callee_in_program(own_function(type, "add_items", *pair)), made, *items)
    return made


def _search(lowerer: ExpressionLowerer, type: Collection, table: Operand, key: Operand, adds: bool) -> Reg:
    """The entry of a key. If it is missing, that is null, unless the search `adds` it."""
    key_type, arguments = type.arguments[0], [key]
    shape = key_shape(key_type) or b""
    if shape in (b"ii", b"iii"):
        kind = "ints"
        fields = [lowerer.load(INT, (key, integer(offset)), is_field=True)[0] for offset, _ in key_type.leaves()]
        absent = [integer(0)] * (3 - len(fields))
        arguments = [*fields, *absent, integer(len(fields))]
    elif isinstance(key_type, Struct):
        kind = "struct"
        arguments.append(lowerer.module.string(shape))
    elif isinstance(key_type, Class):
        kind = "object"
    elif key_type is STRING:
        kind = "string"
    else:
        kind = "int"
        arguments = [lowerer.b.call(ops.BOOL_TO_INT, key) if key_type is BOOL else key]
    arguments.append(integer(type.element.size))
    if adds:
        return lowerer.runtime(f"collections#keys#enter_{kind}", table, *arguments, integer(type.element.layout))
    return lowerer.runtime(f"collections#keys#find_{kind}", table, *arguments)


def map_value(lowerer: ExpressionLowerer, node: typed.MapValue) -> Place:
    """Where `m[k]` lies. A missing key is added if the value is about to change, and is an error otherwise."""
    b, type = lowerer.b, _type_of(node.table)
    table, key = lowerer.one(node.table), lowerer.one(node.key)
    b.span = node.span
    adds = node.change.happens()
    needs_default = adds and node.type.holds_collections and not node.is_replaced
    length = b.call(ops.LOAD_EXTENT, table, integer(COLLECTION_LENGTH)) if needs_default else None
    entry = _search(lowerer, type, table, key, adds)
    place = (entry, integer(type.value_offset))
    if length:
        with b.when(b.call(ops.INT_NE, length, b.call(ops.LOAD_EXTENT, table, integer(COLLECTION_LENGTH)))):
            give_to_value(lowerer, node.type, lowerer.address(place), [])
    if not adds:
        with b.when(b.call(ops.REF_EQ, entry, zero(ir.REF)), cold=True):
            lowerer.storage[node.sought] = [key]
            text = lowerer.one(node.key_text)
            b.span = node.span
            b.fail("missing_key", text)
    return place


def _order(lowerer: ExpressionLowerer, heap: typed.Expression) -> Operand:
    return lowerer.b.call(ops.LOAD_DYNAMIC_ITEMS, lowerer.one(heap), integer(HEAP_ORDER))


def _by_order(lowerer: ExpressionLowerer, node: typed.ByOrder) -> None:
    b, type = lowerer.b, _type_of(node.heap)
    type.orders_are_final = True
    if not (type.orders and node.natural):
        if only := node.ordered if type.orders else node.natural:
            lowerer.words(only)
        return
    natural, ordered, after = b.new_block(), b.new_block(), b.new_block()
    b.branch(b.call(ops.REF_EQ, _order(lowerer, node.heap), zero(ir.REF)), natural, ordered)
    for block, call in ((natural, node.natural), (ordered, node.ordered)):
        b.block = block
        lowerer.words(call)
        b.jump(after)
    b.block = after


def give_to_value(memory: Memory, type: Type, address: Operand, items: typed.Items) -> None:
    """Gives a new collection to each place for one in a new value, except those that the `items` have filled."""
    filled = {(offset, item.type) for offset, item in items}
    if (0, type) in filled:
        return
    is_struct = isinstance(type, Struct)
    parts = [(each.offset, each.type) for each in type.fields.values()] if isinstance(type, Struct) else [(0, type)]
    for offset, part in parts:
        if not part.holds_collections or (offset, part) in filled:
            continue
        if isinstance(part, Collection):
            memory.store(part, (address, integer(offset)), [new_empty(memory, part)], is_field=is_struct)
        else:
            give_to_array(memory, part, memory.address((address, integer(offset))), integer(1))


def give_to_array(memory: Memory, element: Type, first: Operand, count: Operand) -> None:
    """Gives a new collection to each place for one that is still null, in `count` elements."""
    _give(memory, element, first, count, integer(element.size))


def _give(memory: Memory, type: Type, first: Operand, count: Operand, stride: Operand) -> None:
    b = memory.b
    if isinstance(type, Collection):
        memory.runtime("collections#storage#fill_in", first, count, stride, *map(integer, HEADERS[type.noun]))
    elif isinstance(type, Struct):
        b.call(_giver(memory, type), first, count, stride)
    else:
        assert isinstance(type, Array)
        cells = integer(type.size // type.cell.size)
        if isinstance(count, Const) and count.value == 1:
            give_to_array(memory, type.cell, first, cells)
            return
        with b.count(count) as index:
            give_to_array(memory, type.cell, memory.address((first, b.call(ops.INT_MUL, index, stride))), cells)


def _giver(memory: Memory, struct: Struct) -> model.Function:
    """Written out in place, structs that nest would take code in proportion to their size."""
    if not struct.giver:
        first, count, stride = Reg(ir.REF, "first"), Reg(ir.I64, "count"), Reg(ir.I64, "stride")
        struct.giver = model.Function(f"{struct}_defaults", [first, count, stride], ir.VOID, memory.b.span)
        inside = memory.inside(struct.giver)
        for field in struct.fields.values():
            if field.type.holds_collections:
                _give(inside, field.type, inside.address((first, integer(field.offset))), count, stride)
        inside.b.ret()
    return struct.giver
