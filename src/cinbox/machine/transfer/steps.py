"""A transfer on the guest's stack, and the steps that the host can ask for."""

from __future__ import annotations

import struct
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from msgspec import DecodeError, Raw
from msgspec.msgpack import Decoder

from ...abi import transfer as t
from ...abi.dynamic import VALUE_BYTES, type_name
from ...abi.layout import CONTROL, MAILBOX, OUTPUT_BUFFER, WORD
from ...abi.shapes import Shape, Shapes, pack_shapes, reached_from
from ...abi.signatures import RangeKind, Signature, dynamic_signature
from ...base.errors import RunError
from ..crossing import Budget, Crossing, message_cost, reserve
from .nodes import Node
from .trees import UNDECODABLE, decode_tree
from .unpacker import Unpacker

if TYPE_CHECKING:
    from ..instance import Instance

Pieces = dict[int, list[Raw]]  # The contents in a graph, by the number of their entry.

_STACK_POINTER = CONTROL["stack_pointer"]
_NO_EXPORT = (1 << t.EXPORT_BITS) - 1
_ARRAY_HEADER = struct.Struct(">BI")
_split_entries = Decoder(list[tuple[int, Raw]]).decode


class Prepared:
    """All that the transfers of one signature have in common. Making it raises RunError if a type cannot pass."""

    def __init__(self, signature: Signature) -> None:
        shapes = Shapes(signature)
        self.arguments, self.result = shapes.arguments, shapes.result
        self.parameters = [slot.shape for slot in self.arguments.fields.values()]
        self.may_write = self.arguments.holds_nodes  # Whether the callee's writes show in the caller's values.
        self.is_dynamic = any(shape.kind == t.SHAPE_DYNAMIC for shape in (self.result, *self.parameters))
        self.takes_tree = _can_be_tree(self.arguments)
        self.gives_tree = _can_be_tree(self.result)
        self.positions_of_maps = [position for position, shape in enumerate(self.parameters) if _holds_map(shape)]
        self.gives_map = _holds_map(self.result)

        # Two records of the stack: the transfer, which the collector scans, and the shapes, which it skips.
        size = t.TRANSFER_ARGUMENTS + self.arguments.size
        packed, offsets = pack_shapes(self.arguments, self.result)
        self.offsets = {shape: size + WORD + offset for shape, offset in offsets.items()}
        self.shapes_by_offset = {offset: shape for shape, offset in self.offsets.items()}
        words = [0] * (size // WORD)
        words[t.TRANSFER_ARGUMENTS_SHAPE] = self.offsets[self.arguments]
        words[t.TRANSFER_RESULT_SHAPE] = self.offsets[self.result]
        words[t.TRANSFER_MESSAGE] = size + WORD + len(packed) + WORD
        self.records = struct.pack(f"<{len(words) + 2}q", size, *words, -len(packed)) + packed


prepared_for = lru_cache(256)(Prepared)


def _can_be_tree(root: Shape) -> bool:
    """Sets must be sorted, heaps filled and narrow integers checked, all of which only the careful way does."""
    return not any(
        shape.kind in (t.SHAPE_SET, t.SHAPE_HEAP) or isinstance(shape.number, RangeKind) for shape in reached_from(root)
    )


def _holds_map(root: Shape) -> bool:
    return any(shape.kind == t.SHAPE_MAP for shape in reached_from(root))


def _room_for(length: int) -> int:
    """The whole words that hold a message of that many bytes, with at least one byte to spare."""
    return (length + WORD) & -WORD


def push_transfer(instance: Instance, records: bytes, message: bytes | bytearray) -> int:
    """Puts a transfer on the guest's stack with a message behind it, and returns its address."""
    length = len(message)
    room = _room_for(length)
    start = reserve(instance, len(records) + WORD + room)
    middle = start + len(records)
    memory = instance.bytes
    memory[start:middle] = records
    instance.words[middle // WORD] = -room
    memory[middle + WORD : middle + WORD + length] = message
    return start + WORD


@contextmanager
def distrusting(instance: Instance) -> Iterator[None]:
    """A program that can forge addresses can also spoil what its runtime writes, or the shapes that it follows."""
    try:
        yield
    except (DecodeError, struct.error, LookupError, AttributeError, TypeError, ValueError, RecursionError) as error:
        if not instance.executable.compiled.forges_references:
            raise
        raise RunError(f"The program passed a value that is not of its type ({error})") from None


class Transfer:
    """The transfer at `address`. It lasts until the stack pointer is put back."""

    def __init__(self, crossing: Crossing, prepared: Prepared, address: int = 0) -> None:
        self.crossing = crossing
        self.prepared = prepared
        self._instance = instance = crossing.instance
        self.address = address or push_transfer(instance, prepared.records, b"")
        self.words = instance.words[self.address // WORD : self.address // WORD + t.TRANSFER_WORDS]

    @property
    def node_count(self) -> int:
        """The number that a new node must have at least."""
        count: int = self.words[t.TRANSFER_NODES]
        if not 0 <= count <= self._instance.map.mem_size:
            raise RunError(f"The program passed a value that is not of its type (it claims {count} parts)")
        return count

    def values(self, offset: int, size: int) -> memoryview:
        """The bytes of the arguments or of the result."""
        return self._instance.bytes[self.address + offset : self.address + offset + size]

    def step(self, step: int, options: int = 0, export: int = _NO_EXPORT) -> int:
        """Has the guest do a step, and returns its status."""
        self.words[t.TRANSFER_STEP], self.words[t.TRANSFER_OPTIONS] = step, options
        self._instance.enter(self.address << t.EXPORT_BITS | export)
        return self.words[t.TRANSFER_STATUS]

    def give(self, message: bytes | bytearray) -> None:
        """Leaves a message for the next step to read."""
        start = self.crossing.push(_room_for(len(message)), traced=False)
        self._instance.bytes[start : start + len(message)] = message
        self.words[t.TRANSFER_MESSAGE] = start - self.address

    def read_graph(self, message: bytes, nodes: Iterable[Node], options: int = 0) -> None:
        """Has the guest read a message, and then fill the heaps among these nodes."""
        self.give(message)
        check_fits(self.step(t.STEP_READ, options | t.OPTION_GRAPH))
        for node in nodes:
            if node.shape.kind == t.SHAPE_HEAP:  # Last, since its order may read the objects.
                self.words[t.TRANSFER_NODE] = node.number
                self.step(t.STEP_FIND_HEAP)
                heap, elements = self.words[t.TRANSFER_OBJECT], self.words[t.TRANSFER_DETAIL]
                self._ask_heap(node.shape, "fill", heap, elements, len(node.content))

    def _ask_heap(self, shape: Shape, verb: str, *arguments: int) -> None:
        helper = f"<{shape.helpers}#{verb}>"
        if helper not in self._instance.executable.compiled.exports:  # A CMS file may declare any signature.
            raise RunError(f"Undefined label: {helper[1:-1]}", hint="a signature names it for a heap")
        self.crossing.ask(helper, *arguments)

    def written(self, status: int) -> bytes:
        """What the last step wrote."""
        if status & t.STATUS_REFUSED:
            raise RunError(f"A {type_name(self.words[t.TRANSFER_DETAIL])} cannot pass from a program to Python")
        instance = self._instance
        last = instance.checked(OUTPUT_BUFFER, self.words[t.TRANSFER_WRITTEN])
        self.crossing.spend(message_cost(instance, last, self.words[t.TRANSFER_WEIGHT]))
        if not (status & t.STATUS_SPILLED and (spill := instance.system.take_spill())):
            return bytes(last)
        self.crossing.spend(spill.budget.spent)
        return b"".join([*spill.parts, last])

    def write_graph(self, step: int, options: int = 0) -> Pieces:
        """Has the guest write a graph, and splits that into its entries."""
        options |= t.OPTION_GRAPH
        status = self.step(step, options)
        parts = [self.written(status)]
        while status & t.STATUS_AT_HEAP:
            with distrusting(self._instance):
                shape = self.prepared.shapes_by_offset[self.words[t.TRANSFER_DETAIL] - self.address]
            self._ask_heap(shape, "read", self.words[t.TRANSFER_OBJECT])
            self.words[t.TRANSFER_OBJECT] = self._instance.words[MAILBOX]
            status = self.step(t.STEP_RESUME, options)
            parts.append(self.written(status))

        pieces: Pieces = {}
        with distrusting(self._instance):
            header = _ARRAY_HEADER.pack(0xDD, self.words[t.TRANSFER_ENTRIES])
            entries = _split_entries(b"".join([header, *parts]))
        for number, content in entries:
            self.crossing.count_work(1)
            pieces.setdefault(number, []).append(content)
        return pieces

    def written_tree(self, status: int) -> Any:
        """The value of the tree that the last step wrote, or NotImplemented if only a graph can carry it."""
        message = self.written(status)
        if status & ~t.STATUS_SPILLED:
            return NotImplemented
        try:
            return decode_tree(message)
        except UNDECODABLE:
            return NotImplemented

    def load(self, options: int = 0) -> Any:
        """The arguments or the result, as new Python values."""
        value = self.written_tree(self.step(t.STEP_WRITE, options))
        return self.load_graph(options) if value is NotImplemented else value

    def load_graph(self, options: int = 0) -> Any:
        """The same, for values that are known to be no tree."""
        pieces = self.write_graph(t.STEP_WRITE, options)
        with distrusting(self._instance):
            return Unpacker(self, pieces).whole(pieces[t.ENTRY_ROOT][0])


def check_fits(status: int) -> None:
    """The packer has checked a graph, so only a program that has spoiled its shapes can fail to read one."""
    if status & t.STATUS_MISFIT:
        raise RunError("The program could not take a value that fits its signature")


def load_dynamic_value(budget: Budget, word: int) -> Any:
    """The dynamic value whose tag is that word of memory. The budget pays for it."""
    instance = budget.instance
    stack_pointer = instance.words[_STACK_POINTER]
    value = bytes(instance.bytes[word * WORD : word * WORD + VALUE_BYTES])
    transfer = Transfer(Crossing(instance), prepared_for(_NO_ARGUMENTS))
    transfer.values(t.TRANSFER_RESULT, VALUE_BYTES)[:] = value
    loaded = transfer.load(t.OPTION_RESULT)
    instance.words[_STACK_POINTER] = stack_pointer
    budget.spend(transfer.crossing.spent)
    return loaded


_NO_ARGUMENTS = dynamic_signature(0)
