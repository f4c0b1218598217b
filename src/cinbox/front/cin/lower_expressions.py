"""Typed expressions to IR.

A value is a list of words: one for a number or a string, two for a view, and for a struct or a fixed array its address.
Locals of the first kinds live in registers. Structs and fixed arrays live in the frame, or on the heap if they escape.
A local that is boxed, for an anonymous function to share, lives in a cell on the heap.
"""

from __future__ import annotations

from ...base.errors import abridged
from ...base.source import RUNTIME, Span, encode
from ...ir import ops
from ...ir import types as ir
from ...ir.builder import Builder
from ...ir.intrinsics import Intrinsic
from ...ir.model import FALSE, TRUE, Block, Callee, Const, Operand, Reg, Slot, integer, zero
from . import typed
from .conversions import unwrapped
from .lower_memory import Memory, Place, Words, global_address, static_data
from .symbols import Function, Global, Local
from .typed import Expression
from .types import (
    DEFAULT_VIEW_LENGTH,
    FLOAT,
    INT,
    STRING,
    VOID,
    Array,
    Class,
    Collection,
    Sequence,
    Struct,
    Type,
    View,
    in_memory,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from .lower import Lowering

_TEMPLATE_ITEMS = 16  # From here on, the constant items of an initialiser are copied from static data.
_TEMPLATE_BYTES_PER_ITEM = 256
_MOST_PIECES = 32  # Of a text, that are held in registers at once.


def _uses_buffer(pieces: list[Expression]) -> bool:
    """Whether a text has a piece with a format spec."""
    return any(piece.type is VOID for piece in pieces)


class ExpressionLowerer(Memory):
    """Appends the code of expressions to one function, whose source belongs to `owner`."""

    def __init__(self, lowering: Lowering, b: Builder, owner: str) -> None:
        super().__init__(lowering, b)
        self.module = lowering.module
        self.is_runtime = owner == RUNTIME
        self.checks_indexes = self.unit.program.bounds_check and not self.is_runtime
        self.storage: dict[Local, Words] = {}  # A local's registers, or the address of its struct, array or cell.
        self.known_functions: dict[Local, Function] = {}  # What some locals of a function type are known to hold.

    def one(self, node: Expression) -> Operand:
        """Evaluates an expression whose value is one word."""
        return self.words(node)[0]

    def words(self, node: Expression) -> Words:
        """Evaluates an expression. The list may be a local's own registers, so it must not be changed."""
        match node:
            case typed.Read(variable=Local() as local):
                if local.is_boxed:
                    return self.load(node.type, self._place(node))
                if local.assigned_in_expression and not in_memory(node.type):
                    return [self.b.copy(word) for word in self.storage[local]]
                return self.storage[local]
            case typed.Literal():
                return self._literal(node)
            case typed.Apply():
                return [self._apply(node)]
            case typed.Element() if node.array.type is STRING:
                return [self._byte(node)]
            case typed.Read() | typed.Member() | typed.Element() | typed.Stored() | typed.MapValue():
                return self._read(node)
            case typed.Assign():
                return self._assign(node)
            case typed.Update():
                return self._update(node)
            case typed.Call():
                return self._call(node)
            case typed.Print():
                return self._print(node)
            case typed.Recast():
                address, length = self._sequence(node.array)
                return [address, self.scale(length, node.scale)]
            case typed.Address():
                address, _ = self._sequence(node.array)
                return [address]
            case typed.Length():
                _, length = self._sequence(node.array)
                return [length]
            case typed.Join():
                return [self._join(node)]
            case typed.Logical():
                return self._choose(node, node.type, lambda: [TRUE], lambda: [FALSE])
            case typed.Choice():
                first, second = node.if_true, node.if_false
                return self._choose(node.condition, node.type, lambda: self.words(first), lambda: self.words(second))
            case typed.New():
                return self._new(node)
            case typed.Table():
                return self._table(node)
            case typed.Dereference():
                return [self._dereference(node)]
            case typed.NewObject():
                return [self._new_object(node)]
            case typed.Compound():
                return [self.build(node.temporary, node.items)]
            case typed.Quotient():
                return [self._quotient(node)]
            case typed.ValueCall():
                from .lower_closures import call_value

                return call_value(self, node)
            case typed.OfCollection():
                from . import lower_collections

                return lower_collections.words(self, node)
            case typed.Closure():
                from .lower_closures import make_closure

                return [make_closure(self, node)]
        assert isinstance(node, typed.SameFields)
        return [self.same_fields(node.left.type, self.one(node.left), self.one(node.right))]

    def branch(self, node: Expression, if_true: Block, if_false: Block) -> None:
        """Ends the block with a jump on a condition. `&&`, `||` and `!` become jumps, and make no value."""
        b = self.b
        if isinstance(node, typed.Logical):
            for operand in node.operands[:-1]:
                following = b.new_block()
                if node.is_and:
                    self.branch(operand, following, if_false)
                else:
                    self.branch(operand, if_true, following)
                b.block = following
            self.branch(node.operands[-1], if_true, if_false)
        elif isinstance(node, typed.Apply) and node.callee is ops.BOOL_NOT:
            self.branch(node.arguments[0], if_false, if_true)
        elif isinstance(node, typed.Literal):
            b.jump(if_true if node.value else if_false)
        else:
            b.branch(self.one(node), if_true, if_false)

    def _literal(self, node: typed.Literal) -> Words:
        if node.value is None:
            return [zero(word) for word in node.type.words]
        if isinstance(node.value, bytes):
            return [self.module.string(node.value)]
        word = node.type.words[0]
        return [Const(word, node.value if word is ir.F64 else int(node.value))]

    def _apply(self, node: typed.Apply) -> Operand:
        spine = [node]  # `a + b + c ...` nests to the left without limit.
        while (arguments := spine[-1].arguments) and isinstance(arguments[0], typed.Apply):
            spine.append(arguments[0])
        words = self.words(arguments[0]) if arguments else []
        for each in reversed(spine):
            for argument in each.arguments[1:]:
                words = words + self.words(argument)
            self.b.span = each.span
            words = [self.b.call(each.callee, *words)]
        return words[0]

    def _quotient(self, node: typed.Quotient) -> Operand:
        b = self.b
        dividend, divisor = self.one(node.dividend), self.one(node.divisor)
        b.span = node.span
        if node.type is not INT:
            return b.call(ops.CHECKED_FLOAT_DIV, b.call(ops.INT_TO_FLOAT, dividend), b.call(ops.INT_TO_FLOAT, divisor))
        if not (isinstance(divisor, Const) and divisor.value > 0):
            b.fail_if(b.call(ops.INT_EQ, divisor, integer(0)), "float_division")
            return b.call(ops.INT_DIV, dividend, divisor)
        # The dividend is seldom negative, and without a sign `(low + high) / 2` is one shift.
        quotient = b.call(ops.UINT_DIV, dividend, divisor)
        with b.when(b.call(ops.INT_LT, dividend, integer(0)), cold=True):
            b.call_into(quotient, ops.INT_DIV, dividend, divisor)
        return quotient

    def _call(self, node: typed.Call) -> Words:
        words = self._arguments(node)
        self.b.span = node.span
        if node.function.home.is_generic:
            callee = self.lowering.specialised(node.function, tuple(map(self.known_function, node.arguments)))
        else:
            callee = self.lowering.callee(node.function)
        return self.finish_call(node, lambda *destination: self.b.call(callee, *destination, *words))

    def _arguments(self, call: typed.Call) -> Words:
        """The words of a call's arguments. A receiver's elements are found last, since the others may move them."""
        if not call.arguments:
            return []
        first, *others = call.arguments
        is_list = isinstance(first, typed.Elements) and first.is_taken_last
        if is_list or (call.function.receiver and typed.may_be_moved_by(first, others)):
            from .lower_pinning import pin

            receiver, rest = pin(self, first), self._all_words(others)
            return [*self.words(receiver), *rest]
        return self._all_words(call.arguments)

    def _all_words(self, values: list[Expression]) -> Words:
        return [word for value in values for word in self.words(value)]

    def finish_call(self, node: typed.Call | typed.ValueCall, call: Callable[..., Operand]) -> Words:
        """The result of a call that `call` appends. It is given the address for a struct result, if there is one."""
        if node.result:
            destination = self.allocate(node.result)
            call(destination)
            return [destination]
        first = call()
        return [first, self.b.call(ops.GET_SECOND)] if isinstance(node.type, View) else [first]

    def known_function(self, node: Expression) -> Function | None:
        """The function that an expression is sure to give, if there is one."""
        if isinstance(node, typed.Closure):
            return node.function
        if isinstance(node, typed.HeapOrder) and isinstance(node.heap.type, Collection):
            return node.heap.type.only_order
        local = typed.local_of(node)
        return self.known_functions.get(local) if local and not local.is_assigned else None

    def _dereference(self, node: typed.Dereference) -> Operand:
        reference = self.one(node.reference)
        if node.failure:
            self.b.span = node.span
            is_null = self.b.call(ops.REF_EQ, reference, zero(ir.REF))
            self.b.fail_if(is_null, "null", self.module.string(encode(abridged(node.failure))))
        return reference

    def _new_object(self, node: typed.NewObject) -> Operand:
        assert isinstance(node.type, Class)
        self.b.span = node.span
        address = self.new_object(node.type.body)
        self.fill_value(node.type.body, address, node.items)
        return address

    def build(self, local: Local, items: typed.Items) -> Operand:
        """Makes a local's struct or fixed array from the items, with the rest default. Returns its address."""
        address = self.allocate(local)
        is_whole_copy = any(item.type is local.type for _, item in items[:1])
        if isinstance(address, Slot) and not is_whole_copy:
            self.clear(local.type, address)
        self.fill_value(local.type, address, items)
        return address

    def box(self, local: Local, words: Words) -> None:
        """Gives a boxed local a new cell that holds the value."""
        cell = self.new_object(local.type)
        self.store(local.type, (cell, integer(0)), words)
        self.set_registers(self.storage.setdefault(local, [Reg(ir.REF, local.name)]), [cell])

    def allocate(self, local: Local) -> Operand:
        """Room for a struct or fixed array: cleared if it is on the heap, else not."""
        if local not in self.storage:
            if local.on_heap:
                self.storage[local] = [Reg(ir.REF, local.name)]
            else:
                self.storage[local] = [Slot(local.name, local.type.size, local.type.traced)]
        home = self.storage[local][0]
        if isinstance(home, Reg):
            self.b.move(home, self.new_object(local.type))
        return home

    def fill_value(self, type: Type, address: Operand, items: typed.Items) -> None:
        """Makes one cleared object a value: the items, and defaults for the rest."""
        self.fill(type, address, items)
        if type.holds_collections:
            from .lower_collections import give_to_value

            give_to_value(self, type, address, items)

    def _give_collections(self, element: Type, first: Operand, count: Operand) -> None:
        if element.holds_collections:
            from .lower_collections import give_to_array

            give_to_array(self, element, first, count)

    def default(self, type: Type) -> Words:
        """The default of a type whose values live in registers."""
        if isinstance(type, Collection):
            from .lower_collections import new_empty

            return [new_empty(self, type)]
        return [zero(word) for word in type.words]

    def fill(self, type: Type, address: Operand, items: typed.Items) -> None:
        """Stores the items of an initialiser in a cleared object, or array of objects, of this type."""
        if len(items) >= _TEMPLATE_ITEMS:
            items = self._copy_template(address, items)
        for offset, item in items:
            is_field = not in_memory(item.type) and type.has_field_at(offset)
            self.store(item.type, (address, integer(offset)), self.words(item), is_field)

    def _copy_template(self, address: Operand, items: typed.Items) -> typed.Items:
        """Copies the constant items from static data, if they are many and close together. Returns those left."""
        constant: typed.Items = [(offset, item) for offset, item in items if isinstance(item, typed.Literal)]
        if len(constant) < _TEMPLATE_ITEMS:
            return items
        last_offset, last = constant[-1]
        if last_offset >= len(constant) * _TEMPLATE_BYTES_PER_ITEM:
            return items
        size = last_offset + last.type.size
        template = static_data(self.lowering, "", INT, size, constant, self.module.private)
        self.runtime("bytes#copy", address, template, integer(size))
        return [(offset, item) for offset, item in items if not isinstance(item, typed.Literal)]

    def _sequence(self, node: Expression) -> Words:
        """The address and the length of an array or a string."""
        words = self.words(node)
        if node.type is STRING:
            return [self.b.call(ops.STRING_BYTES, *words), self.b.call(ops.STRING_SIZE, *words)]
        return [words[0], integer(node.type.length)] if isinstance(node.type, Array) else words

    def _check_link(self, address: Operand, length: Operand) -> None:
        """The check of the index 0, whose error tells a null view from an empty one."""
        is_null = self.b.call(ops.REF_EQ, address, zero(ir.REF))
        is_empty = self.b.call(ops.UINT_GE, integer(0), length)
        self.b.fail_if(is_empty, "link", self.b.select(is_null, integer(-1), integer(0)))

    def _place(self, node: Expression) -> Place:
        """Where an element, a field, a global or a boxed local lies. Any index is checked here."""
        if isinstance(node, typed.Element):
            if typed.may_be_moved_by(node.array, [node.index]):
                from .lower_pinning import pin

                return self._place(pin(self, node))
            if isinstance(node.array, typed.Elements):  # The index may change the list.
                collection, index = self.one(node.array.collection), self.one(node.index)
                address, length = self.elements(collection)
            else:
                address, length = self._sequence(node.array)
                index = self.one(node.index)
            self.b.span = node.span
            known = isinstance(index, Const) and isinstance(length, Const) and 0 <= index.value < length.value
            if self.checks_indexes and _follows_link(node):
                self._check_link(address, length)
            elif self.checks_indexes and not known:
                self.b.call(ops.CHECK_INDEX, index, length)
            return address, self.scale(index, node.type.size)
        if isinstance(node, typed.Member):
            return self.further(self._place(node.struct), node.offset)
        if isinstance(node, typed.Stored):
            return self.one(node.address), integer(node.offset)
        if isinstance(node, typed.MapValue):
            from .lower_collections import map_value

            return map_value(self, node)
        if isinstance(node, typed.Read) and isinstance(node.variable, Global):
            return global_address(self.lowering, node.variable), integer(0)
        if (local := typed.local_of(node)) and local.is_boxed:
            return self.storage[local][0], integer(0)
        return self.one(node), integer(0)

    def _read(self, node: Expression) -> Words:
        place = self._place(node)
        words = self.load(node.type, place, isinstance(node, typed.Member))
        if isinstance(node.type, View) and not self.is_runtime and _gets_a_row(node):
            with self.b.when(self.b.call(ops.REF_EQ, words[0], zero(ir.REF)), cold=True):
                length = integer(DEFAULT_VIEW_LENGTH)
                self.set_registers(words, [self.new(node.type.element, length), length])
                self._give_collections(node.type.element, words[0], length)
                self.store(node.type, place, words)
        return words

    def _byte(self, node: typed.Element) -> Operand:
        string, index = self.one(node.array), self.one(node.index)
        self.b.span = node.span
        if self.checks_indexes:
            self.b.call(ops.CHECK_STRING_INDEX, string, index)
        return self.b.call(ops.STRING_AT, string, index)

    def set_registers(self, registers: Words, words: Words) -> None:
        """Assigns a value to the registers of a local."""
        for register, word in zip(registers, words, strict=True):
            assert isinstance(register, Reg)
            if len(words) == 1 and self._is_fresh_temporary(word):
                self.b.block.instrs[-1].dst = register  # That saves a move.
            else:
                self.b.move(register, word)

    def _is_fresh_temporary(self, word: Operand) -> bool:
        """Whether the word is no variable, and the last instruction is an intrinsic that computes it."""
        instrs = self.b.block.instrs
        if not instrs or not isinstance(word, Reg) or word.name:
            return False
        return instrs[-1].dst is word and isinstance(instrs[-1].op, Intrinsic)

    def _registers(self, target: Expression) -> Words | None:
        """None for a target that lives in memory."""
        local = typed.local_of(target)
        return self.storage[local] if local and not (in_memory(local.type) or local.is_boxed) else None

    def _assign(self, node: typed.Assign) -> Words:
        words = self.words(node.value)
        if registers := self._registers(node.target):
            self.set_registers(registers, words)
            return self.words(node.target)
        place = self._place(node.target)
        self.b.span = node.span
        self.store(node.type, place, words, isinstance(node.target, typed.Member))
        return [self.address(place)] if in_memory(node.type) else words

    def _update(self, node: typed.Update) -> Words:
        registers = self._registers(node.target)
        is_found_last = typed.may_move(node.target)
        place = None if registers or is_found_last else self._place(node.target)
        if node.operand and node.given:
            self.storage[node.given] = self.words(node.operand)
        if is_found_last:
            place = self._place(node.target)
        is_field = isinstance(node.target, typed.Member)
        old = self.load(node.type, place, is_field) if place else self.words(node.target)
        self.storage[node.old] = old
        new = self.words(node.combined)
        if place:
            self.store(node.type, place, new, is_field)
        elif registers:
            self.set_registers(registers, new)
        if node.yields_old:
            return old
        return new if place else self.words(node.target)

    def _choose(
        self, condition: Expression, type: Type, if_true: Callable[[], Words], if_false: Callable[[], Words]
    ) -> Words:
        """The value of whichever arm the condition picks. Only that arm is evaluated."""
        b = self.b
        result = [Reg(word) for word in type.words]
        first, second, after = b.new_block(), b.new_block(), b.new_block()
        self.branch(condition, first, second)
        for block, arm in ((first, if_true), (second, if_false)):
            b.block = block
            for register, word in zip(result, arm(), strict=True):
                b.move(register, word)
            b.jump(after)
        b.block = after
        return [*result]

    def _print(self, node: typed.Print) -> Words:
        for group in node.groups:
            if len(group) > _MOST_PIECES:
                group = [typed.Join(node.span, STRING, group)]
            if _uses_buffer(group):
                self._fill_buffer(group)
                self.b.span = node.span
                self.runtime("builder#write")
                continue
            group = [unwrapped(self.unit, piece, FLOAT) for piece in group]
            values = [self.one(piece) for piece in group]
            self.b.span = node.span
            for piece, value in zip(group, values, strict=True):
                if isinstance(piece, typed.Literal) and isinstance(piece.value, bytes) and len(piece.value) == 1:
                    self.runtime("output#write_byte", integer(piece.value[0]))
                else:
                    self.runtime(f"output#write_{piece.type}", value)
        return []

    def _join(self, node: typed.Join) -> Operand:
        so_far: Words = []
        for start in range(0, len(node.pieces), _MOST_PIECES):
            pieces = node.pieces[start : start + _MOST_PIECES]
            if not _uses_buffer(pieces):
                values = [self.one(piece) for piece in pieces]
                self.b.span = node.span
                so_far = [self._joined(so_far + values)]
                continue
            if not so_far:  # A first string stays out of the buffer, so that appending to a long one does not copy it.
                so_far = [self.one(pieces.pop(0)) if pieces[0].type is STRING else zero(ir.STR)]
            self._fill_buffer(pieces)
            self.b.span = node.span
            so_far = [self.runtime("builder#finish_after", *so_far)]
        return so_far[0]

    def _fill_buffer(self, pieces: list[Expression]) -> None:
        """Puts a text together in the runtime's buffer. All values come first, for their code may use it too."""
        calls: list[tuple[Expression, Callee, Words]] = []
        for written in pieces:
            piece = unwrapped(self.unit, written, FLOAT)
            if isinstance(piece, typed.Apply) and piece.type is VOID:
                calls.append((piece, piece.callee, [self.one(argument) for argument in piece.arguments]))
            else:
                calls.append((piece, self.unit.require(f"builder#add_{piece.type}"), [self.one(piece)]))
        self.runtime("builder#begin")
        for piece, callee, words in calls:
            self.b.span = piece.span
            self.b.call(callee, *words)

    def _joined(self, values: Words) -> Operand:
        """Makes room for the whole text after the first string, then fills it."""
        b = self.b
        first = values.pop(0) if values[0].type is ir.STR else zero(ir.STR)
        if len(values) == 1 and values[0].type is ir.STR:
            return self.runtime("string#concat", first, values[0])
        joined = self.runtime("string#extend", first, self._text_size(values))
        self._put_text(joined, b.call(ops.STRING_SIZE, first), values)
        return joined

    def append_in_place(self, span: Span, text: Words, used: Reg, pieces: list[Expression]) -> None:
        """Appends to a string of a loop's own, of which `used` bytes count so far. See `appends.py`."""
        if _uses_buffer(pieces) or len(pieces) > _MOST_PIECES:
            pieces = [typed.Join(span, STRING, pieces)]
        b, values = self.b, [self.one(piece) for piece in pieces]
        b.span = span
        extra = self._text_size(values)
        total = b.call(ops.INT_ADD, used, extra)
        with b.when(b.call(ops.INT_GE, total, b.call(ops.STRING_SIZE, *text)), cold=True):
            self.set_registers(text, [self.runtime("string#with_room", *text, used, extra)])
        self._put_text(text[0], used, values)
        b.move(used, total)

    def _text_size(self, values: Words) -> Operand:
        """How many bytes some strings and ints take as text."""
        b = self.b
        total: Operand = integer(0)
        for value in values:
            size = b.call(ops.STRING_SIZE, value) if value.type is ir.STR else self.runtime("digits#int_length", value)
            total = size if isinstance(total, Const) else b.call(ops.INT_ADD, total, size)
        return total

    def _put_text(self, string: Operand, offset: Operand, values: Words) -> None:
        end = self.b.call(ops.REF_ADD, self.b.call(ops.STRING_BYTES, string), offset)
        for value in values:
            end = self.runtime("string#put" if value.type is ir.STR else "digits#put_int", end, value)

    def _new(self, node: typed.New) -> Words:
        sizes = [self.one(size) for size in node.sizes]
        self.b.span = node.span
        for size in sizes:
            if not isinstance(size, Const) or size.value < 0:
                self.b.fail_if(self.b.call(ops.INT_LT, size, integer(0)), "array_size", size)
        view = self._new_rows(node.type, sizes)
        assert isinstance(node.type, View)
        self.fill(node.type.element, view[0], node.items)
        if len(sizes) == 1:
            self._give_collections(node.type.element, *view)
        return view

    def _new_rows(self, type: Type, sizes: Words) -> Words:
        assert isinstance(type, View)
        address = self.new(type.element, sizes[0])
        if sizes[1:]:
            with self.b.count(sizes[0]) as index:
                row = self._new_rows(type.element, sizes[1:])
                if len(sizes) == 2 and isinstance(type.element, View):
                    self._give_collections(type.element.element, *row)
                self.store(type.element, (address, self.scale(index, type.element.size)), row)
        return [address, sizes[0]]

    def _table(self, node: typed.Table) -> Words:
        assert isinstance(node.type, Sequence)
        source, length = self._sequence(node.array)
        self.b.span = node.span
        row_type = node.type.element
        table = self.new(row_type, length)
        with self.b.count(length) as index:
            self.storage[node.row] = [self.address((source, self.scale(index, node.row.type.size)))]
            self.store(row_type, (table, self.scale(index, row_type.size)), self.words(node.converted))
        return [table, length]


def _gets_a_row(view: Expression) -> bool:
    """Whether a null view becomes a new array here: in an array when it is read, in a collection when it is changed."""
    if isinstance(view, typed.Element):
        return view.array.change.happens() if isinstance(view.array, typed.Elements) else True
    return isinstance(view, typed.MapValue) and view.change.happens()


def _follows_link(node: typed.Element) -> bool:
    """Whether this is `view[0]` of a view of structs, which is how one struct is linked to another."""
    is_view = isinstance(node.array.type, View) and not isinstance(node.array, typed.Elements)
    return is_view and isinstance(node.type, Struct) and isinstance(node.index, typed.Zero)
