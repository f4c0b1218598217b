"""Loads, stores, copies and comparisons of CIN values in memory, and the static data of globals.

A small object is handled word by word, which lets the optimiser keep it in registers. A large one goes to the runtime.
"""

from __future__ import annotations

import struct

from ...abi.collections import COLLECTION_ITEMS, COLLECTION_LENGTH
from ...abi.layout import WORD
from ...ir import ops
from ...ir import types as ir
from ...ir.builder import Builder
from ...ir.intrinsics import Intrinsic
from ...ir.intrinsics.memory import OF_KIND
from ...ir.model import FALSE, TRUE, Block, Const, Datum, Function, Operand, Reg, integer, zero
from . import typed
from .types import BOOL, FLOAT, STRING, Array, Collection, Struct, Type, View, in_memory

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .lower import Lowering
    from .symbols import Global

Words = list[Operand]
Place = tuple[Operand, Operand]  # A reference and an offset from it.

_UNROLLED_BYTES = 16 * WORD  # Up to here an object is handled field by field, which lets it live in registers.


def static_data(lowering: Lowering, name: str, type: Type, size: int, items: typed.Items, private: bool) -> Datum:
    """`size` bytes of static memory that hold objects of this type, with constant `items` as their values."""
    datum = Datum(name, max(size, WORD), private)
    datum.layout = type.layout
    for offset, item in items:
        if isinstance(item, typed.New) and isinstance(item.type, View):
            element, length = item.type.element, item.written_length
            elements = static_data(lowering, "", element, length * element.size, item.items, private)
            datum.links[offset] = (elements, 0)
            datum.content[offset + WORD] = struct.pack("<q", length)
        elif isinstance(item, typed.Closure):
            from .lower_closures import static_closure

            datum.links[offset] = (static_closure(lowering, item.function), 0)
        elif isinstance(item, typed.Literal) and isinstance(item.value, bytes):
            datum.links[offset] = (lowering.module.string(item.value), 0)
        elif isinstance(item, typed.Literal) and item.value is not None:
            datum.content[offset] = struct.pack("<d" if item.type is FLOAT else "<q", item.value)
    return datum


def global_address(lowering: Lowering, variable: Global) -> Operand:
    """Where a global lies. It gets its data when it is first asked for."""
    if not variable.address:
        type = variable.type
        datum = static_data(lowering, variable.name, type, type.size, variable.initial, variable.private)
        variable.address, datum.span = datum, variable.span
    return variable.address


def _accesses(type: Type, is_field: bool) -> list[tuple[Intrinsic, Intrinsic]]:
    """The load and the store for each word. A bool is an int in memory, for `int[]` may view it."""
    if type.words[0] is ir.REF:
        return [OF_KIND["view"], OF_KIND["length"]][: len(type.words)]
    kind = "int" if type is BOOL else type.name
    return [OF_KIND[f"{kind}_field" if is_field and type is not STRING else kind]]


class Memory:
    """Appends code that works on memory. `is_field` marks a struct's own field, which no array's element can alias."""

    def __init__(self, lowering: Lowering, b: Builder) -> None:
        self.lowering = lowering
        self.unit = lowering.unit
        self.b = b

    def inside(self, function: Function) -> Memory:
        """The same for the body of a new function."""
        return Memory(self.lowering, Builder(function))

    def runtime(self, name: str, *arguments: Operand) -> Reg:
        """Calls the export `FILE#NAME` of the runtime."""
        return self.b.call(self.unit.require(name), *arguments)

    def scale(self, index: Operand, size: int) -> Operand:
        """`index * size`."""
        if isinstance(index, Const):
            return integer(ir.wrap64(int(index.value) * size))
        if size & (size - 1):
            return self.b.call(ops.INT_MUL, index, integer(size))
        return index if size == 1 else self.b.call(ops.INT_SHL, index, integer(size.bit_length() - 1))

    def address(self, place: Place) -> Operand:
        """A place as one reference."""
        base, offset = place
        return base if isinstance(offset, Const) and not offset.value else self.b.call(ops.REF_ADD, base, offset)

    def further(self, place: Place, distance: int) -> Place:
        """The place `distance` bytes further on."""
        base, offset = place
        if isinstance(offset, Const):
            return base, integer(ir.wrap64(int(offset.value) + distance))
        return (self.address(place), integer(distance)) if distance else place

    def load(self, type: Type, place: Place, is_field: bool = False) -> Words:
        """The value at a place. That of a struct or a fixed array is its address."""
        if in_memory(type):
            return [self.address(place)]
        words: Words = []
        for number, (load, _) in enumerate(_accesses(type, is_field)):
            words.append(self.b.call(load, *self.further(place, WORD * number)))
        if type is BOOL:
            return [self.b.call(ops.INT_NE, words[0], integer(0))]
        return words

    def store(self, type: Type, place: Place, words: Words, is_field: bool = False) -> None:
        """Writes a value at a place. A struct or a fixed array is copied."""
        if in_memory(type):
            self._copy(type, place, words[0])
            return
        if type is BOOL:
            flag = words[0]
            words = [integer(int(flag.value)) if isinstance(flag, Const) else self.b.call(ops.BOOL_TO_INT, flag)]
        for number, (_, store) in enumerate(_accesses(type, is_field)):
            self.b.call(store, *self.further(place, WORD * number), words[number])

    def _copy(self, type: Type, place: Place, source: Operand) -> None:
        if type.size <= _UNROLLED_BYTES:
            target = (self.address(place), integer(0))
            for offset, leaf in type.leaves():
                for number, (load, store) in enumerate(_accesses(leaf, type.has_field_at(offset))):
                    at = offset + WORD * number
                    self.b.call(store, *self.further(target, at), self.b.call(load, source, integer(at)))
        elif type.traced:
            self.runtime("heap#copy_references", self.address(place), source, integer(type.size), integer(type.layout))
        else:
            self.runtime("bytes#copy", self.address(place), source, integer(type.size))

    def clear(self, type: Type, address: Operand) -> None:
        """Zeroes an object in the frame. It will not do for the heap, as the collector is not told."""
        if type.size > _UNROLLED_BYTES:
            self.runtime("bytes#clear_frame", address, integer(type.size))
            return
        for offset, leaf in type.leaves():
            self.store(leaf, (address, integer(offset)), [zero(word) for word in leaf.words], type.has_field_at(offset))

    def new(self, element: Type, length: Operand) -> Reg:
        """A cleared array on the heap."""
        return self.runtime("heap#new_array", length, integer(element.size), integer(element.layout))

    def new_object(self, type: Type) -> Reg:
        """One cleared value on the heap."""
        return self.runtime("heap#new_object", integer(type.size), integer(type.layout))

    def elements(self, collection: Operand) -> Words:
        """A view of the elements of a list or a heap, as they lie now."""
        first = self.b.call(ops.LOAD_DYNAMIC_ITEMS, collection, integer(COLLECTION_ITEMS))
        return [first, self.b.call(ops.LOAD_EXTENT, collection, integer(COLLECTION_LENGTH))]

    def same_fields(self, type: Type, left: Operand, right: Operand) -> Reg:
        """Whether the structs at two addresses are equal, field by field."""
        b, same = self.b, Reg(ir.BOOL)
        different = b.new_block()
        b.move(same, FALSE)
        self._branch_if_different(type, (left, integer(0)), (right, integer(0)), different)
        b.move(same, TRUE)
        b.continue_in(different)
        return same

    def _comparer(self, type: Struct) -> Function:
        """Written out in place, structs that nest would take code in proportion to their size."""
        if not type.comparer:
            left, right = Reg(ir.REF, "left"), Reg(ir.REF, "right")
            type.comparer = Function(f"{type}_equal", [left, right], ir.BOOL, self.b.span)
            inside = self.inside(type.comparer)
            inside.b.ret(inside.same_fields(type, left, right))
        return type.comparer

    def _branch_if_different(
        self, type: Type, left: Place, right: Place, different: Block, is_field: bool = False
    ) -> None:
        b = self.b
        if isinstance(type, Struct) and type.size > _UNROLLED_BYTES and b.function is not type.comparer:
            following = b.new_block()
            b.branch(b.call(self._comparer(type), self.address(left), self.address(right)), following, different)
            b.block = following
        elif isinstance(type, Struct):
            for field in type.fields.values():
                left_field, right_field = self.further(left, field.offset), self.further(right, field.offset)
                self._branch_if_different(field.type, left_field, right_field, different, is_field=True)
        elif isinstance(type, Collection):
            from .lower_collections import same_elements

            b.guard(same_elements(self, type, self.load(type, left)[0], self.load(type, right)[0]), different)
        elif isinstance(type, Array):
            one, other = self.address(left), self.address(right)
            with b.count(integer(type.length)) as index:
                step = self.scale(index, type.element.size)
                self._branch_if_different(type.element, (one, step), (other, step), different)
        else:
            one, other = self.load(type, left, is_field)[0], self.load(type, right, is_field)[0]
            following = b.new_block()
            if type is BOOL:
                b.branch(b.call(ops.BOOL_XOR, one, other), different, following)
            else:
                test = self.unit.require("string#equal") if type is STRING else ops.OPERATORS[one.type]["="]
                b.branch(b.call(test, one, other), following, different)
            b.block = following
