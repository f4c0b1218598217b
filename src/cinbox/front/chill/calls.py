"""Resolves calls, and the literals of lists and maps.

A built-in of any number of arguments becomes steps of one or two, as its `shape` says. The arguments are evaluated
first, into temporaries, so `(+ a (f) c)` becomes:

    t1 = a, t2 = (f), t3 = (+ t1 t2), (+ t3 c)
"""

from __future__ import annotations

from collections.abc import Callable

from ...abi.dynamic import MOST_INLINE_ENTRIES, MOST_INLINE_ITEMS
from ...base.source import Span
from . import kinds as k
from . import tree
from .builtins import BUILTINS
from .cases import Builtin, Case
from .containers import list_literal, map_literal
from .sites import field_of
from .tree import Apply, Call, Function, Is, Literal, Logical, Node, Read, Sequence
from .variables import Names

MAX_PARAMETERS = 255

# Whether a form's value is used; or the function whose result it is.
Use = bool | Function


class Spread(Node):
    """`(disp list)` among the arguments. It never reaches inference."""

    __slots__ = ("items",)

    def __init__(self, span: Span, items: Node) -> None:
        super().__init__(span)
        self.items = items


class Calls(Names):
    """Adds calls to what `Names` can build."""

    def operands(self, nodes: list[Node], steps: list[Node]) -> list[Node]:
        """Adds their evaluation to `steps`. The nodes that it returns can be used in any order, and more than once."""
        count = len(nodes)
        while count and isinstance(nodes[count - 1], Read | Literal):
            count -= 1
        return [self.temporary(node, steps) for node in nodes[:count]] + nodes[count:]

    def call(self, span: Span, head: Node | Function | Builtin, arguments: list[Node], use: Use) -> Node:
        """A call of a value, a function or a built-in. Any argument, and the head, may be a `Spread`."""
        if isinstance(head, Spread):
            steps: list[Node] = []
            items = self.temporary(self.make_list(span, [head, *arguments]), steps)
            is_empty = self.apply(span, "=", self.apply(span, "size", items), tree.integer(span, 0))
            head = tree.If(span, [(is_empty, tree.nil(span))], self.apply(span, "remove", items, tree.integer(span, 0)))
            return Sequence(span, [*steps, Call(span, head, [items], spreads=True)])
        spreads = any(isinstance(argument, Spread) for argument in arguments)
        if isinstance(head, Builtin) and not spreads:
            return self.builtin(span, head, arguments, use)
        if spreads or len(arguments) > MAX_PARAMETERS:
            callee = head if isinstance(head, Node) else self.value_of(span, head)
            return Call(span, callee, [self.make_list(span, arguments)], spreads=True)
        if isinstance(head, Node):
            return Call(span, head, arguments)
        assert isinstance(head, Function)
        self.context.waiting.append(head)
        head.is_result_used |= use is True
        if isinstance(use, Function):
            use.tail_calls.append(head)
        return Call(span, tree.Closure(span, head), arguments)

    def builtin(self, span: Span, builtin: Builtin, arguments: list[Node], use: Use) -> Node:
        """A call of a built-in without a `Spread`. A wrong number of arguments is an error only when it runs."""
        name, shape, count = builtin.name, builtin.shape, len(arguments)
        if shape in ("fold", "chain") and count > 2:
            return self._steps(span, builtin, arguments)
        if shape in ("print", "println"):
            return self._print(span, arguments, shape == "println", use)
        if shape == "text":
            text = self._text(span, arguments)
            return self.apply(span, "error", text) if name == "error" else text
        if shape == "list":
            return self.make_list(span, arguments)
        if shape == "step":
            if count == 1:
                return self.apply(span, name, arguments[0], tree.integer(span, 1))
        elif special := self._special(span, name if shape else "", arguments):
            return special
        elif any(len(case.parameters) == count for case in builtin.cases):
            return Apply(span, builtin, arguments, self.scope.label or name)
        return Sequence(span, [*arguments, self.wrong_count(span, name, tree.integer(span, count))])

    def wrong_count(self, span: Span, name: str, count: Node) -> Node:
        """Fails because a built-in does not take that many arguments."""
        return self.apply(span, "%wrong-count", tree.text(span, name), count)

    def _special(self, span: Span, shape: str, arguments: list[Node]) -> Node | None:
        """The calls that have a node of their own or a better step, or else None."""
        steps: list[Node] = []
        match shape, arguments:
            case "not", [_]:
                return Logical(span, "not", arguments)
            case "!=", [_, _]:
                return Logical(span, "not", [self.builtin(span, BUILTINS["="], arguments, True)])
            case ("=", [value, Literal(kinds=k.NIL)]) | ("=", [Literal(kinds=k.NIL), value]):
                return Is(span, value, k.NAMED["Nil"])
            case "is", [value, Literal(kinds=k.TYPE, value=int(number))]:
                return Is(span, value, k.TYPES[number])
            case "floor", [Apply(arguments=[_, _]) as quotient] if quotient.builtin is BUILTINS["/"]:
                quotient.builtin = BUILTINS["%floored/"]  # Two integers need not make a rational.
            case "call", [_, *_]:
                return self.call(span, arguments[0], arguments[1:], True)
            case "dcall", [_, _, _]:
                left, head, right = self.operands(arguments, steps)
                return Sequence(span, [*steps, Call(span, head, [left, right])])
            case "foreach", [function, _, _, _, *_]:
                return self.apply(span, "%foreach-many", function, self.make_list(span, arguments[1:]), label=shape)
        return None

    def _steps(self, span: Span, builtin: Builtin, arguments: list[Node]) -> Node:
        """A fold from the left, or a chain of comparisons."""
        steps: list[Node] = []
        operands, label = self.operands(arguments, steps), self.scope.label or builtin.name
        result = operands[0]
        for position, operand in enumerate(operands[1:]):
            if builtin.shape == "fold":
                step: Node = Apply(span, builtin, [result, operand], label)
            else:  # Every pair is compared, so that a wrong type is an error whatever the others hold.
                step = Apply(span, builtin, [_again(operands[position]), operand], label)
                step = self.apply(span, "%both", result, step) if position else step
            result = self.temporary(step, steps)
        return Sequence(span, [*steps, result])

    def _print(self, span: Span, arguments: list[Node], ends_line: bool, use: Use) -> Node:
        steps: list[Node] = []
        operands = self.operands(arguments, steps)
        steps += self.writes(span, [*operands, tree.text(span, "\n")] if ends_line else operands)
        result = self.make_list(span, [_again(operand) for operand in operands]) if use else tree.nil(span)
        return Sequence(span, [*steps, tree.Result(span, use, result) if isinstance(use, Function) else result])

    def writes(self, span: Span, operands: list[Node]) -> list[Node]:
        """The steps that print the operands. Neighbouring string literals are written as one."""
        pieces: list[Node | bytearray] = []
        for operand in operands:
            if not (isinstance(operand, Literal) and operand.kinds == k.STRING and isinstance(operand.value, bytes)):
                pieces.append(operand)
            elif pieces and isinstance(pieces[-1], bytearray):
                pieces[-1] += operand.value
            else:
                pieces.append(bytearray(operand.value))
        return [self._write(span, piece) for piece in pieces]

    def _write(self, span: Span, piece: Node | bytearray) -> Node:
        if isinstance(piece, Node):
            return self.apply(span, "%write", piece)
        if len(piece) == 1:
            return self.apply(span, "%write-byte", tree.integer(span, piece[0]))
        return self.apply(span, "%write", Literal(span, k.STRING, bytes(piece)))

    def _text(self, span: Span, arguments: list[Node]) -> Node:
        if len(arguments) <= 1:
            return self.apply(span, "%text", *arguments) if arguments else tree.text(span, "")
        steps: list[Node] = []
        additions = [self.apply(span, "%add", operand) for operand in self.operands(arguments, steps)]
        return Sequence(span, [*steps, self.apply(span, "%begin"), *additions, self.apply(span, "%finish")])

    def _literal(self, span: Span, name: str, case: Callable[[int], Case], items: list[Node]) -> Node:
        key = (name, len(items))
        if key not in self.context.literals:
            self.context.literals[key] = Builtin(name, [case(len(items))])
        return Apply(span, self.context.literals[key], items, name)

    def make_map(self, span: Span, items: list[Node]) -> Node:
        """A new map of keys that are each followed by their value."""
        keys = set(filter(None, map(field_of, items[::2])))
        are_distinct = 2 * len(keys) == len(items)
        is_record = are_distinct and all(kinds == k.SYMBOL for kinds, _ in keys)
        if len(items) > 2 * (MOST_INLINE_ENTRIES if is_record else MOST_INLINE_ITEMS):
            return self.apply(span, "%map-of-list", self.make_list(span, items), label="map")
        if are_distinct:
            return self._literal(span, "map", map_literal, items)
        steps: list[Node] = []
        operands = self.operands(items, steps)
        made = self._new_literal(self.make_map(span, []), steps)
        pairs = zip(operands[::2], operands[1::2], strict=True)
        steps += [self.apply(span, "%set", made, key, value, label="map") for key, value in pairs]
        return Sequence(span, [*steps, made])

    def _new_literal(self, empty: Node, steps: list[Node]) -> Node:
        made = self.temporary(empty, steps)
        assert isinstance(made, Read)
        made.variable.holds_new_literal = True
        return made

    def make_list(self, span: Span, items: list[Node]) -> Node:
        """A new list. Any item may be a `Spread`."""
        is_short = len(items) <= MOST_INLINE_ITEMS and not any(isinstance(item, Spread) for item in items)
        if is_short or all(isinstance(item, Literal) for item in items):
            return self._literal(span, "list", list_literal, items)
        steps: list[Node] = []
        made = self._new_literal(self.make_list(span, []), steps)
        for item in items:
            if isinstance(item, Spread):
                steps.append(self.apply(item.span, "%extend", made, item.items, label="disp"))
            else:
                steps.append(self.apply(span, "push", made, item))
        return Sequence(span, [*steps, made])


def _again(operand: Node) -> Node:
    """Inference notes what a read yields on its node, so each place needs its own."""
    return Read(operand.span, operand.variable, operand.is_early) if isinstance(operand, Read) else operand
