"""A call from Python to a guest function whose values have parts.

The usual call enters the guest once. That reads the arguments as a tree, runs the function, and writes the result as a
tree, with notes of any simple changes to the arguments. Any other status sends the call a more careful way.
"""

from __future__ import annotations

from collections import OrderedDict
from functools import partial
from typing import TYPE_CHECKING, Any

from ...abi import transfer as t
from ...abi.layout import CONTROL, OUTPUT_BUFFER, WORD
from ...base.errors import Location, RunError
from ..crossing import Crossing
from ..plain_calls import check_count
from .containers import Copies, are_doubts_groundless, shallow_copies
from .misfits import Misfit
from .nodes import Node
from .origins import Origins
from .packer import Packer, graph_message
from .steps import Transfer, check_fits, prepared_for, push_transfer
from .trees import UNDECODABLE, TreeEncoder, decode_tree
from .write_back import WriteBack

if TYPE_CHECKING:
    from ...abi.signatures import Signature
    from ..instance import Instance

_STACK_POINTER = CONTROL["stack_pointer"]
_DOUBTS = t.STATUS_MAY_SHARE | t.STATUS_LACKS_FIELD


class GuestCall:
    """Converts the values of one function of an instance."""

    def __init__(self, instance: Instance, name: str, export: int, signature: Signature) -> None:
        try:
            self._prepared = prepared_for(signature)
        except RunError as error:
            place = Location(instance.executable.sources.name)
            raise RunError(f"Python cannot call {name}(). {error.message}", place, error.hint) from None
        self._instance = instance
        self._name = name
        self._export = export
        self._encoder = TreeEncoder(instance, self._prepared.is_dynamic)
        self._is_watched = self._prepared.may_write and bool(instance.options.host)

    def cross(self, arguments: tuple[Any, ...]) -> Any:
        """The work of one call: runs the function, and returns its result."""
        instance, prepared = self._instance, self._prepared
        message = self._encoder.encode(arguments, self._encoder.route) if prepared.takes_tree else None
        if message is None or (prepared.positions_of_maps and not self._has_maps_in_order(arguments)):
            return self._cross_carefully(arguments)
        for argument in arguments:  # To search inside every dynamic value as well would double the time of a call.
            if type(argument) is OrderedDict and not are_doubts_groundless([argument]):
                return self._cross_carefully(arguments)
        words = instance.words
        stack_pointer = words[_STACK_POINTER]
        address = push_transfer(instance, prepared.records, message)
        copies: Copies = {}
        enter = partial(self._enter_watched, arguments, message, copies) if self._is_watched else instance.enter
        enter(address << t.EXPORT_BITS | self._export)
        status = words[address // WORD + t.TRANSFER_STATUS]
        if status and not status & ~_DOUBTS and are_doubts_groundless(arguments, status):
            words[address // WORD + t.TRANSFER_STEP] = t.STEP_RUN
            enter(address << t.EXPORT_BITS | self._export)
            status = words[address // WORD + t.TRANSFER_STATUS]

        if status & (_DOUBTS | t.STATUS_MISFIT):
            words[_STACK_POINTER] = stack_pointer
            if status & t.STATUS_MISFIT and self._encoder.learn_routes(arguments, prepared.arguments):
                return self.cross(arguments)
            return self._cross_carefully(arguments)

        written = instance.bytes[OUTPUT_BUFFER : OUTPUT_BUFFER + words[address // WORD + t.TRANSFER_WRITTEN]]
        if status == t.STATUS_DONE:
            try:
                return decode_tree(written)
            except UNDECODABLE:
                pass
        origins: Origins | list[Node] = Origins(self._encoder, arguments, message, copies) if prepared.may_write else []
        if status & t.STATUS_NOTES and isinstance(origins, Origins):
            if status & t.STATUS_SPILLED:
                written = memoryview(Transfer(Crossing(instance), prepared, address).written(status))
            result = self._apply_notes(origins, written, words[address // WORD + t.TRANSFER_DETAIL])
            if result is not NotImplemented:
                return result
            status = t.STATUS_CHANGED
        return self._finish(Transfer(Crossing(instance), prepared, address), status, origins)

    def _has_maps_in_order(self, arguments: tuple[Any, ...]) -> bool:
        """Whether a tree has the keys of each typed map in the order that Python gives them."""
        positions = self._prepared.positions_of_maps
        return are_doubts_groundless([value for position, value in enumerate(arguments) if position in positions])

    def _enter_watched(self, arguments: tuple[Any, ...], message: bytearray, copies: Copies, export: int) -> None:
        """Enters the guest. A host function may rearrange the arguments, so they are copied before the first one."""
        instance = self._instance

        def copy_arguments() -> None:
            instance.before_host_function = None
            found = shallow_copies(arguments)
            if (
                self._encoder.encode(arguments, self._encoder.route) == message
            ):  # Or else another thread has been quicker.
                copies.update(found)

        instance.before_host_function = copy_arguments
        try:
            instance.enter(export)
        finally:
            instance.before_host_function = None

    def _apply_notes(self, origins: Origins, written: memoryview, end_of_result: int) -> Any:
        if self._instance.limits.overrun() or self._instance.executable.compiled.forges_references:
            return NotImplemented
        try:
            return origins.apply_notes(written[:end_of_result], written[end_of_result:])
        except UNDECODABLE:
            return NotImplemented

    def _cross_carefully(self, arguments: tuple[Any, ...]) -> Any:
        check_count(self._name, len(self._prepared.parameters), len(arguments), "argument")
        transfer = Transfer(Crossing(self._instance), self._prepared)
        packer, contents = Packer(transfer), []
        for position, shape in enumerate(self._prepared.parameters):
            try:
                contents.append(packer.pack(shape, arguments[position]))
            except Misfit as misfit:
                raise misfit.within(f"{self._name}() argument {position + 1}") from None
        for node in packer.packed:
            if node.placed:
                node.placed.save()

        message = graph_message(packer.packed, contents)
        if any(node.shape.kind == t.SHAPE_HEAP for node in packer.packed):
            transfer.read_graph(message, packer.packed)
            status = transfer.step(t.STEP_RUN, export=self._export)
        else:
            transfer.give(message)
            status = transfer.step(t.STEP_CALL, t.OPTION_GRAPH, self._export)
            check_fits(status)
        return self._finish(transfer, status, packer.packed)

    def _finish(self, transfer: Transfer, status: int, origins: Origins | list[Node]) -> Any:
        """Loads the result, and copies the program's writes back."""
        has_changed = bool(status & t.STATUS_CHANGED)
        if not has_changed:
            result = transfer.written_tree(status)
        elif self._prepared.result.holds_nodes:  # It may share a new container with the arguments.
            result = NotImplemented
        else:
            result = transfer.written_tree(transfer.step(t.STEP_WRITE, t.OPTION_RESULT))
        if not self._prepared.may_write:
            return transfer.load_graph(t.OPTION_RESULT) if result is NotImplemented else result
        if overrun := self._instance.limits.overrun():  # The call has failed, so it must write nothing.
            raise overrun
        return WriteBack(transfer, origins).carry_out(result, has_changed)
