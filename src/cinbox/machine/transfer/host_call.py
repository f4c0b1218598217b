"""A call from a guest to a host function whose values have parts.

The mailbox is copied to a transfer, where the arguments stay whole and rooted while the function calls back. If the
function can write to them they cross as a graph, so that each container is known again afterwards.
"""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ...abi import transfer as t
from ...abi.layout import CONTROL, MAILBOX, WORD
from ...abi.signatures import PLAIN_KINDS
from ..crossing import Crossing
from ..numbers import MISFITS, concerning
from ..plain_calls import return_plain
from .containers import are_doubts_groundless
from .misfits import Misfit
from .nodes import Node
from .packer import Packer, graph_message
from .refill import fingerprint, refill, send
from .steps import Transfer, distrusting, prepared_for
from .trees import TreeEncoder
from .unpacker import Unpacker

if TYPE_CHECKING:
    from ...abi.signatures import Signature
    from ..host_functions import Served
    from ..instance import Instance

_MAILBOX = MAILBOX * WORD
_STACK_POINTER = CONTROL["stack_pointer"]


class HostCall:
    """One host function of an instance, or one of its calls on a channel."""

    def __init__(self, instance: Instance, served: Served, signature: Signature) -> None:
        self._instance = instance
        self._served = served
        self._prepared = prepared_for(signature)
        self._result_kind = signature.result
        self._may_write = self._prepared.may_write and not served.is_channel
        self._encoder = TreeEncoder(instance, self._prepared.is_dynamic)

    def call(self) -> None:
        """Calls the function with the arguments in the mailbox, and leaves its result there."""
        self._serve(self._call)

    def receive_into(self) -> None:
        """`channel_receive_into` for a collection, which comes first among the arguments. A heap keeps its order."""
        self._serve(self._receive_into)

    def give(self, result: object) -> None:
        """Leaves a result in the mailbox, for a function whose arguments needed no transfer."""
        self._serve(lambda transfer: self._give(transfer, result, []))

    def _serve(self, work: Callable[[Transfer], None]) -> None:
        instance, size = self._instance, self._prepared.arguments.size
        stack_pointer = instance.words[_STACK_POINTER]
        given = bytes(instance.bytes[_MAILBOX : _MAILBOX + size])
        transfer = Transfer(Crossing(instance), self._prepared)
        transfer.values(t.TRANSFER_ARGUMENTS, size)[:] = given
        work(transfer)
        instance.words[_STACK_POINTER] = stack_pointer
        instance.limits.check_time()

    def _run(self, arguments: list[Any]) -> Any:
        if self._instance.before_host_function:
            self._instance.before_host_function()
        return self._served.final_result(self._instance, self._served.function(*arguments))

    def _call(self, transfer: Transfer) -> None:
        if not self._may_write:
            self._give(transfer, self._run(transfer.load()), [])
            return
        before = transfer.write_graph(t.STEP_WRITE, t.OPTION_SHARED_VIEWS)
        unpacker = Unpacker(transfer, before)
        with distrusting(self._instance):
            arguments = unpacker.whole(before[t.ENTRY_ROOT][0])
        nodes = [node for node in unpacker.nodes.values() if node.shape.is_node]
        containers = [arguments, *(node.value for node in nodes)]

        as_given = fingerprint(containers)
        result = self._run(arguments)
        if fingerprint(containers) != as_given:
            try:
                refill(transfer, arguments, before, nodes)
            except MISFITS as error:
                raise concerning(f"{self._served.name}() changed its arguments", error) from None
        # An object or a collection of the arguments is the program's own in the result. An array is a copy.
        self._give(
            transfer, result, [node for node in nodes if node.shape.kind not in (t.SHAPE_VIEW, t.SHAPE_REFERENCE)]
        )

    def _give(self, transfer: Transfer, result: Any, known: list[Node]) -> None:
        shape = self._prepared.result
        try:
            if self._result_kind in PLAIN_KINDS:
                return_plain(self._instance, self._result_kind, result)
                return
        except MISFITS as error:
            raise self._served.refusal(Misfit(error).within) from None
        if known or not self._give_tree(transfer, result):
            for node in known:
                node.is_reached = True
            packer = Packer(transfer, known)
            try:
                content = packer.pack(shape, result)
            except Misfit as misfit:
                raise self._served.refusal(misfit.within) from None
            transfer.read_graph(graph_message(packer.packed, content), packer.packed, t.OPTION_RESULT)
        self._instance.bytes[_MAILBOX : _MAILBOX + shape.size] = transfer.values(t.TRANSFER_RESULT, shape.size)

    def _give_tree(self, transfer: Transfer, result: Any) -> bool:
        message = self._encoder.encode(result, self._encoder.route) if self._prepared.gives_tree else None
        may_lose_order = self._prepared.gives_map or type(result) is OrderedDict
        if message is None or (may_lose_order and not are_doubts_groundless([result])):
            return False
        transfer.give(message)
        status = transfer.step(t.STEP_READ, t.OPTION_RESULT)
        if status == t.STATUS_MISFIT:
            self._encoder.learn_routes(result, self._prepared.result)  # For the next call.
            return False
        return status == t.STATUS_DONE or are_doubts_groundless([result], status)

    def _receive_into(self, transfer: Transfer) -> None:
        shape = self._prepared.parameters[0]
        name = transfer.crossing.text(transfer.values(t.TRANSFER_ARGUMENTS + WORD, WORD).cast("q")[0])
        node = Node(0, shape, self._run([name]))
        transfer.step(t.STEP_ADOPT)
        packer = Packer(transfer, [node])
        try:
            packer.pack_node(node)
        except Misfit as misfit:
            raise self._served.refusal(misfit.within) from None
        send(transfer, packer.packed)
