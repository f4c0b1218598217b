"""The built-ins of lists, maps and strings: their rules for inference, their IR, and the tables of both.

The runtime finds an element and returns its address. The code here then loads or stores only the words that the
element's kinds call for.
"""

from __future__ import annotations

from collections.abc import Sequence

from ...abi import dynamic
from ...abi.dynamic import ENTRY_BYTES, LIST_HEADER, MAP_HEADER, MOST_INLINE_ITEMS, VALUE_BYTES
from ...abi.layout import NO_REFERENCES, WORD
from ...ir import ops
from ...ir.model import Datum, Operand, Reg, integer, zero
from ...ir.types import REF
from . import kinds as k
from .cases import Case, Contents, Emit, General, first, in_runtime, passing, prelude
from .kinds import ANY, BOOLEAN, FUNCTION, INTEGER, KEY, LIST, MAP, NIL, STRING, SYMBOL, Kinds
from .values import Emitter, Value, registers, values_datum

# Rules: what each operation does to the kinds that lists and maps hold.


def _element(c: Contents, container: Kinds, key: Kinds, default: Kinds = 0) -> Kinds:
    return c.element(container) | default


def _taken(c: Contents, container: Kinds, *others: Kinds) -> Kinds:
    """The rule of a removal, which may move the other elements of a list."""
    _reordered(c, container)
    return c.items(container)


def _reordered(c: Contents, container: Kinds, *others: Kinds) -> Kinds:
    c.store(container, c.items(container & LIST))
    return container


def _inserted(c: Contents, items: Kinds, index: Kinds, value: Kinds) -> Kinds:
    return _holding(c, _reordered(c, items), value)


def _sort_started(c: Contents, state: Kinds, items: Kinds) -> Kinds:
    _reordered(c, items)
    return INTEGER


def _copied(c: Contents, *lists: Kinds) -> Kinds:
    return c.new(LIST, c.items(lists[0] | lists[-1]))


def _holding(c: Contents, container: Kinds, *values: Kinds) -> Kinds:
    c.store(container, values[-1])
    return container


def _stored(c: Contents, container: Kinds, key: Kinds, value: Kinds) -> Kinds:
    c.store_element(container, value, key)
    return value


def _extended(c: Contents, target: Kinds, source: Kinds) -> Kinds:
    c.store(target, c.items(source))
    return NIL


def _map_of_list(c: Contents, items: Kinds) -> Kinds:
    return c.new(MAP, c.items(items), c.items(items) & KEY)


def _strings(c: Contents, *arguments: Kinds) -> Kinds:
    return c.new(LIST, STRING)


# Lists


def _with_inline_items(e: Emitter, header: int, count: int, item_bytes: int, values: Sequence[Value]) -> Operand:
    made = e.runtime("chill#list#with_inline_items", integer(header), integer(count), integer(item_bytes))
    for position, value in enumerate(values):
        e.store(made, value, header + position * VALUE_BYTES)
    return made


def _make_list(e: Emitter, *values: Value) -> Value:
    if len(values) <= MOST_INLINE_ITEMS:
        return Value(LIST, _with_inline_items(e, LIST_HEADER, len(values), VALUE_BYTES, values))
    return Value(
        LIST,
        e.runtime("chill#list#of_values", values_datum(values), integer(len(values)), _items_layout(e, e.expected)),
    )


def _make_map(e: Emitter, *values: Value) -> Value:
    made = _with_inline_items(e, MAP_HEADER, len(values) // 2, ENTRY_BYTES, values)
    e.b.call(ops.STORE_INT, made, integer(dynamic.MAP_SIZE), integer(len(values) // 2))
    return Value(MAP, made)


def list_literal(count: int) -> Case:
    """The case that makes a list of `count` values. They are more than MOST_INLINE_ITEMS only if all are constants."""
    return Case((ANY,) * count, LIST, _make_list, lambda c, *values: c.literal(LIST, values))


def map_literal(count: int) -> Case:
    """The case that makes a map of at most MOST_INLINE_ENTRIES distinct literal keys, each followed by its value."""
    return Case((ANY,) * count, MAP, _make_map, lambda c, *values: c.literal(MAP, values))


def _count(offset: int) -> Emit:
    return lambda e, container: Value(INTEGER, e.b.call(ops.LOAD_DYNAMIC_COUNT, container.word, integer(offset)))


_list_size = _count(dynamic.USED_ITEMS)


def _list_place(e: Emitter, items: Value, index: Value) -> tuple[Operand, int]:
    """The element's address, as a reference and an offset."""
    if (position := e.fixed_position(items)) is not None:
        return items.word, LIST_HEADER + position * VALUE_BYTES
    return e.runtime("chill#list#at", items.word, index.word), 0


def _list_at(e: Emitter, items: Value, index: Value) -> Value:
    address, offset = _list_place(e, items, index)
    return e.load(address, e.expected, offset)


def _list_set(e: Emitter, items: Value, index: Value, value: Value) -> Value:
    address, offset = _list_place(e, items, index)
    e.store(address, value, offset)
    return value


def _items_layout(e: Emitter, containers: Kinds) -> Operand:
    """The collector need not look into a list or a map that never holds an object."""
    return integer(dynamic.VALUES_LAYOUT if e.may_hold(containers) & k.OBJECT else NO_REFERENCES)


def _making(name: str) -> Emit:
    """A function of list.cin that makes a list, and takes the layout of its items last."""

    def emit(e: Emitter, *values: Value) -> Value:
        words = [value.word for value in values]
        return Value(LIST, e.runtime(f"chill#list#{name}", *words, _items_layout(e, e.expected)))

    return emit


def _push(e: Emitter, items: Value, value: Value) -> Value:
    e.store(e.runtime("chill#list#append", items.word, _items_layout(e, items.kinds)), value)
    return items


def _insert(e: Emitter, items: Value, index: Value, value: Value) -> Value:
    e.store(e.runtime("chill#list#insert", items.word, index.word), value)
    return items


def _pop(e: Emitter, items: Value) -> Value:
    last = _list_at(e, items, Value(INTEGER, e.b.call(ops.INT_SUB, _list_size(e, items).word, integer(1))))
    e.runtime("chill#list#drop_last", items.word)
    return last


def _list_remove(e: Emitter, items: Value, index: Value) -> Value:
    removed = _list_at(e, items, index)
    e.runtime("chill#list#drop", items.word, index.word)
    return removed


def _reserve(e: Emitter, items: Value, count: Value) -> Value:
    is_negative = e.b.call(ops.INT_LT, count.word, integer(0))
    e.b.fail_if(is_negative, "chill_domain", e.string("reserve"), e.string("the count must be 0 or more"))
    return items


# Maps


def _find(e: Emitter, map: Value, key: Value) -> tuple[Operand, Operand]:
    """The address of the key's value, and whether there is none."""
    tag, payload = e.boxed(key)
    if isinstance(key.word, Datum):
        found = e.runtime("chill#map#find_literal", map.word, tag, Datum("", WORD, private=False))
    elif e.repeats_key:
        found = e.b.copy(e.runtime("chill#map#found_last", map.word, tag, payload))
        with e.b.when(e.b.call(ops.REF_EQ, found, zero(REF))):
            e.b.move(found, _search(e, map, key))
    else:
        found = _search(e, map, key)
    return found, e.b.call(ops.REF_EQ, found, zero(REF))


def _search(e: Emitter, map: Value, key: Value) -> Reg:
    tag, payload = e.boxed(key)
    if not key.kinds & ~(STRING | SYMBOL):
        return e.runtime("chill#map#find_text", map.word, tag)
    if not key.kinds & ~k.OBJECT:
        return e.runtime("chill#map#find_object", map.word, tag)
    if not key.kinds & k.OBJECT:
        return e.runtime("chill#map#find_immediate", map.word, tag, payload)
    return e.runtime("chill#map#find", map.word, tag, payload)


_MISSING_KEY_FAULTS = {STRING: "chill_key", SYMBOL: "chill_symbol_key", INTEGER: "chill_integer_key"}


def _require(e: Emitter, map: Value, key: Value) -> Operand:
    """The address of the key's value. It fails if there is none."""
    found, is_missing = _find(e, map, key)
    if fault := _MISSING_KEY_FAULTS.get(key.kinds):
        e.b.fail_if(is_missing, fault, key.word)
    else:
        with e.b.when(is_missing, cold=True):
            e.runtime("chill#access#missing_key", *e.boxed(key))
            e.stop()
    return found


def _value_offset(position: int) -> int:
    """Where the value of an entry lies in a map whose entries are in the same object."""
    return MAP_HEADER + position * ENTRY_BYTES + VALUE_BYTES


def _map_at(e: Emitter, map: Value, key: Value) -> Value:
    if (position := e.fixed_position(map)) is not None:
        return e.load(map.word, e.expected, _value_offset(position))
    return e.load(_require(e, map, key), e.expected)


def _map_at_or(e: Emitter, map: Value, key: Value, default: Value) -> Value:
    result = registers(e.expected)
    found, is_missing = _find(e, map, key)
    e.move(result, default)
    with e.b.when(e.b.call(ops.BOOL_NOT, is_missing)):
        e.move(result, e.load(found, e.expected))
    return result


def _map_set(e: Emitter, map: Value, key: Value, value: Value) -> Value:
    if (position := e.fixed_position(map)) is not None:
        e.store(map.word, value, _value_offset(position))
        return value
    found, is_missing = _find(e, map, key)
    place = e.b.copy(found)
    with e.b.when(is_missing):
        e.b.move(place, e.runtime("chill#map#add", map.word, *e.boxed(key), _items_layout(e, map.kinds)))
    e.store(place, value)
    return value


def _map_remove(e: Emitter, map: Value, key: Value) -> Value:
    found = _require(e, map, key)
    removed = e.load(found, e.expected)
    e.runtime("chill#map#drop", map.word, found)
    return removed


def _has(e: Emitter, map: Value, key: Value) -> Value:
    _, is_missing = _find(e, map, key)
    return Value(BOOLEAN, e.b.call(ops.BOOL_NOT, is_missing))


def _column(offset: int) -> Emit:
    return lambda e, map: Value(LIST, e.runtime("chill#map#column", map.word, integer(offset)))


# Strings


def _cutting(name: str, result: Kinds = STRING) -> Emit:
    """A function of strings.cin that takes the table of one-byte strings first."""

    def emit(e: Emitter, *values: Value) -> Value:
        words = [value.word for value in values]
        return Value(result, e.runtime(f"chill#strings#{name}", e.statics.one_byte_strings, *words))

    return emit


# General forms


def _general_at(e: Emitter, container: Value, key: Value) -> Value:
    may_cut = container.kinds & STRING and key.kinds & INTEGER
    table = e.statics.one_byte_strings if may_cut else zero(REF)
    return e.call_general("chill#access#element", [table, e.string(e.label)], [container, key], ANY)


def _general_set(e: Emitter, container: Value, key: Value, value: Value) -> Value:
    e.call_general("chill#access#set_element", [e.string(e.label)], [container, key, value], NIL)
    return value


_KEYS = Case((MAP,), LIST, _column(0), lambda c, map: c.new(LIST, c.keys(map)))
_LIST_COPY = Case((LIST,), LIST, _making("duplicate"), _copied)
_READ_NUMBER = [Case((STRING,), k.NUMBER | NIL, "chill#literal#read_number")]

CASES: dict[str, list[Case]] = {
    "+": [
        Case((STRING, STRING), STRING, "string#concat"),
        Case((LIST, LIST), LIST, _making("concat"), _copied),
        passing(STRING),
        _LIST_COPY,
    ],
    "*": [
        Case((LIST, INTEGER), LIST, _making("repeat"), _copied),
        Case((STRING, INTEGER), STRING, "chill#strings#repeat"),
    ],
    "size": [
        Case((LIST,), INTEGER, _list_size),
        Case((STRING,), INTEGER, ops.STRING_SIZE),
        Case((MAP,), INTEGER, _count(dynamic.MAP_SIZE)),
    ],
    "at": [
        Case((LIST, INTEGER), ANY, _list_at, _element),
        Case((MAP, KEY), ANY, _map_at, _element),
        Case((STRING, INTEGER), STRING, _cutting("at")),
        Case((MAP, KEY, ANY), ANY, _map_at_or, _element),
    ],
    "%set": [Case((LIST, INTEGER, ANY), ANY, _list_set, _stored), Case((MAP, KEY, ANY), ANY, _map_set, _stored)],
    "%cpy": [
        _LIST_COPY,
        Case((MAP,), MAP, "chill#map#duplicate", first),
        passing(ANY & ~LIST & ~MAP),
    ],
    "%map-of-list": [Case((LIST,), MAP, "chill#access#map_of_list", _map_of_list)],
    "%with-room": [Case((INTEGER,), LIST, _making("with_room"), lambda c, capacity: c.new(LIST, 0))],
    "%list": [passing(LIST)],
    "%sequence": [passing(LIST | STRING), _KEYS],
    "%extend": [Case((LIST, LIST), NIL, "chill#list#extend", _extended)],
    "push": [Case((LIST, ANY), LIST, _push, _holding)],
    "insert": [Case((LIST, INTEGER, ANY), LIST, _insert, _inserted)],
    "swap": [Case((LIST, INTEGER, INTEGER), LIST, "chill#list#swap", _reordered)],
    "reverse": [Case((LIST,), LIST, "chill#list#reverse", _reordered)],
    "pop": [Case((LIST,), ANY, _pop, _taken)],
    "remove": [Case((LIST, INTEGER), ANY, _list_remove, _taken), Case((MAP, KEY), ANY, _map_remove, _taken)],
    "sort": [Case((LIST,), LIST, "chill#sorting#sort_rising", _reordered), prelude("sorted-by", LIST, FUNCTION)],
    "%sort-state": [Case((LIST,), STRING, "chill#sorting#new_state")],
    "%sort-start": [Case((STRING, LIST), INTEGER, "chill#sorting#start", _sort_started)],
    "%sort-first": [Case((INTEGER,), INTEGER, "chill#sorting#first")],
    "%sort-other": [Case((INTEGER,), INTEGER, "chill#sorting#other")],
    "%sort-answer": [Case((STRING, LIST, LIST, INTEGER, BOOLEAN), INTEGER, "chill#sorting#answer")],
    "foreach": [prelude("map-one", FUNCTION, LIST), prelude("map-two", FUNCTION, LIST, LIST)],
    "%foreach-many": [prelude("map-many", FUNCTION, LIST)],
    "filter": [prelude("kept", FUNCTION, LIST)],
    "reduce": [prelude("folded", FUNCTION, ANY, LIST)],
    "sub": [
        Case((STRING, INTEGER, INTEGER), STRING, _cutting("sub")),
        Case((LIST, INTEGER, INTEGER), LIST, _making("sub"), _copied),
    ],
    "find": [
        Case((STRING, STRING), INTEGER | NIL, "chill#strings#find_part"),
        Case((LIST, ANY), INTEGER | NIL, "chill#equality#find_item"),
    ],
    "has": [Case((MAP, KEY), BOOLEAN, _has)],
    "keys": [_KEYS],
    "values": [Case((MAP,), LIST, _column(VALUE_BYTES), _copied)],
    "reserve": [Case((LIST, INTEGER), LIST, _reserve, first)],
    "capacity": [Case((LIST,), INTEGER, _count(dynamic.ITEM_CAPACITY))],
    "->List": [Case((STRING,), LIST, _cutting("to_list", LIST), _strings)],
    "->Symbol": [Case((STRING,), SYMBOL, lambda e, name: Value(SYMBOL, name.word))],
    "->Number": _READ_NUMBER,
    "string->number": _READ_NUMBER,
    "split": [Case((STRING, STRING), LIST, _cutting("split", LIST), _strings)],
    "chars": [Case((STRING,), LIST, _cutting("chars", LIST), _strings)],
    "replace": [Case((STRING, STRING, STRING), STRING, "chill#strings#replace")],
    "upper": [Case((STRING,), STRING, "text#upper")],
    "lower": [Case((STRING,), STRING, "text#lower")],
    "trim": [Case((STRING,), STRING, "chill#strings#trim")],
    "ord": [Case((STRING,), INTEGER, "chill#strings#ord")],
    "chr": [Case((INTEGER,), STRING, _cutting("chr"))],
}

GENERAL: dict[str, list[General]] = {
    "at": [General(2, _general_at), in_runtime(3, "chill#access#element_or")],
    "%set": [General(3, _general_set)],
    "has": [in_runtime(2, "chill#access#has_key", BOOLEAN)],
    "size": [in_runtime(1, "chill#access#size", INTEGER)],
    "%sequence": [in_runtime(1, "chill#access#sequence")],
    "%cpy": [in_runtime(1, "chill#access#shallow_copy")],
}
