"""Finds what kinds of value each expression of the whole program may yield.

A function's own variables are followed along its control flow. Parameters, results, shared variables and the contents
of lists and maps are pools, which only grow; when one does, the functions that read it are gone through again.
What is never found to be reached is never compiled.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable

from . import kinds as k
from . import tree
from .cases import Builtin
from .kinds import Kinds, bits, nth_bit
from .library import Library
from .peeling import peel
from .tree import Function, Node, Pool, Variable
from .values import Unreachable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# What each variable may hold; nil if it is not listed. None where control does not reach.
State = dict[Variable, Kinds]

_DEEPEST = 200  # Nodes. Short of this, a callee is gone through at once, so its caller need not be a second time.


class Inference:
    def __init__(self, library: Library) -> None:
        self.library = library
        self.items: defaultdict[Kinds, Pool] = defaultdict(Pool)  # By the bit of a list or a map.
        self.keys: defaultdict[Kinds, Pool] = defaultdict(Pool)
        self.targets: defaultdict[Kinds, list[Function | Builtin]] = defaultdict(list)  # By the bit of a function.
        for target in library.context.values:
            self.targets[self.bit(target)].append(target)
        for whole in (k.LIST, k.MAP):
            self.items[nth_bit(whole, 0)].kinds = k.FROM_HOST
        self.keys[nth_bit(k.MAP, 0)].kinds = k.KEY
        self.sites = 0
        self.depth = 0
        self._stale: dict[Function, None] = {}
        self._active: set[Function] = set()

    def bit(self, target: Function | Builtin) -> Kinds:
        return nth_bit(k.FUNCTION, self.library.context.values[target])

    def callable(self, head: Node) -> list[Function | Builtin]:
        if isinstance(head, tree.Closure):
            return [head.target]
        return [target for bit in bits(head.kinds & k.FUNCTION) for target in self.targets[bit]]

    def add(self, pool: Pool, kinds: Kinds) -> None:
        if kinds & ~pool.kinds:
            pool.kinds |= kinds
            self._stale |= pool.readers

    def enter(self, function: Function, arguments: list[Kinds]) -> None:
        if not function.is_reached:
            function.is_reached = True
            function.arguments = [Pool() for _ in arguments]
            self._stale[function] = None
        for pool, kinds in zip(function.arguments, arguments, strict=True):
            self.add(pool, kinds)
        if function in self._stale and function not in self._active and self.depth < _DEEPEST:
            self._go_through(function)

    def finish(self) -> None:
        while self._stale:
            for function in list(self._stale):
                if function in self._stale:
                    self._go_through(function)

    def _go_through(self, function: Function) -> None:
        del self._stale[function]
        self._active.add(function)
        Contents(self, function).run()
        self._active.remove(function)


def _join(one: State | None, other: State | None) -> State | None:
    """May change either."""
    if one is None or other is None:
        return other if one is None else one
    for variable, _ in one.items() ^ other.items():
        one[variable] = one.get(variable, k.NIL) | other.get(variable, k.NIL)
    return one


def _turns_to_float(before: State, after: State) -> bool:
    return any(kinds & k.INTEGER and after.get(variable) == k.FLOAT for variable, kinds in before.items())


class Contents:
    """One pass over a function. The rules of the built-ins use the first four methods."""

    def __init__(self, inference: Inference, function: Function) -> None:
        self.inference = inference
        self.function = function
        self.state: State = {}
        self._assignments = 0
        self._exits: list[dict[str, State | None]] = []  # Of the loops that are open.
        self._applying: tree.Apply | None = None

    def items(self, containers: Kinds) -> Kinds:
        return self._held(self.inference.items, containers)

    def keys(self, maps: Kinds) -> Kinds:
        return self._held(self.inference.keys, maps)

    def store(self, containers: Kinds, values: Kinds, keys: Kinds = 0) -> None:
        for bit in bits(containers):
            self.inference.add(self.inference.items[bit], values)
            if bit & k.MAP:
                self.inference.add(self.inference.keys[bit], keys)

    def new(self, whole: Kinds, values: Kinds, keys: Kinds = 0) -> Kinds:
        bit = nth_bit(whole, 1 + self._site() % (whole.bit_count() - 1))
        self.store(bit, values, keys)
        return bit

    def _site(self) -> int:
        assert self._applying
        if not self._applying.site:
            self._applying.site = 1 + self.inference.sites % k.LIST.bit_count()
            self.inference.sites += 1
        return self._applying.site

    def _held(self, pools: defaultdict[Kinds, Pool], containers: Kinds) -> Kinds:
        kinds = 0
        for bit in bits(containers & (k.LIST | k.MAP)):
            kinds |= self._read_pool(pools[bit])
        return kinds

    def _read_pool(self, pool: Pool) -> Kinds:
        pool.readers[self.function] = None
        return pool.kinds

    def run(self) -> None:
        function = self.function
        for parameter, pool in zip(function.parameters, function.arguments, strict=True):
            parameter.pool.kinds = self._read_pool(pool)
        self.state = {variable: self._read_pool(variable.pool) for variable in function.captures if variable.is_copied}
        if function.itself:
            self._set(function.itself, self.inference.bit(function))
        if self._completes(function.body):
            self.inference.add(function.result, function.body.kinds)

    def value(self, node: Node) -> Kinds:
        self.inference.depth += 1
        try:
            node.kinds = _VALUES[type(node)](self, node)
        finally:
            self.inference.depth -= 1
        if not node.kinds:
            raise Unreachable
        return node.kinds

    def _completes(self, node: Node) -> bool:
        try:
            self.value(node)
        except Unreachable:
            return False
        return True

    def _after(self, state: State | None, node: Node) -> State | None:
        if state is None:
            return None
        self.state = state
        return self.state if self._completes(node) else None

    def branch(self, state: State | None, node: Node) -> tuple[State | None, State | None]:
        """The states in which the condition holds, and in which it does not."""
        if isinstance(node, tree.Logical):
            holds, fails = self._branch_logical(state, node)
            node.kinds |= (0 if holds is None else k.TRUE) | (0 if fails is None else k.FALSE)
            return holds, fails
        if (state := self._after(state, node)) is None:
            return None, None
        holds, fails = state if node.kinds & k.TRUE else None, dict(state) if node.kinds & k.FALSE else None
        if isinstance(node, tree.Is):
            self._narrow(holds, node.value, node.type.kinds)
            self._narrow(fails, node.value, k.ANY if node.type.is_ranged else ~node.type.kinds)
        return holds, fails

    def _branch_logical(self, state: State | None, node: tree.Logical) -> tuple[State | None, State | None]:
        if node.operator == "not":
            return self.branch(state, node.operands[0])[::-1]
        decided = None
        for operand in node.operands:
            state, leaving = self.branch(state, operand)[:: 1 if node.operator == "and" else -1]
            decided = _join(decided, leaving)
        return (state, decided) if node.operator == "and" else (decided, state)

    def _narrow(self, state: State | None, node: Node, kinds: Kinds) -> None:
        if state is not None and isinstance(node, tree.Read) and node.variable in state:
            state[node.variable] &= kinds

    def _go_on(self, state: State | None) -> None:
        if state is None:
            raise Unreachable
        self.state = state

    def _read(self, node: tree.Read) -> Kinds:
        variable = node.variable
        if variable.role == "temporary":
            return variable.pool.kinds
        if variable.in_memory:
            return self._read_pool(variable.pool) | k.NIL * node.is_early
        return self._held_in(variable)

    def _held_in(self, variable: Variable) -> Kinds:
        kinds = self.state.get(variable, k.NIL)
        variable.read_kinds |= kinds
        return kinds

    def _assign(self, node: tree.Assign) -> Kinds:
        self._set(node.variable, self.value(node.value))
        return k.NIL

    def _set(self, variable: Variable, kinds: Kinds) -> None:
        if variable.role == "temporary":
            variable.pool.kinds = kinds
        elif variable.in_memory:
            self.inference.add(variable.pool, kinds)
        else:
            self.state[variable] = kinds
            self._assignments += 1

    def _sequence(self, node: tree.Sequence) -> Kinds:
        for each in node.nodes:
            self.value(each)
        return node.nodes[-1].kinds

    def _if(self, node: tree.If) -> Kinds:
        state: State | None = self.state
        after, kinds = None, 0
        for condition, body in (*node.arms, (None, node.otherwise)):
            holds, state = self.branch(state, condition) if condition else (state, None)
            if (end := self._after(holds, body)) is not None:
                after, kinds = _join(after, end), kinds | body.kinds
        self._go_on(after)
        return kinds

    def _logical(self, node: tree.Logical) -> Kinds:
        self._go_on(_join(*self.branch(self.state, node)))
        return node.kinds

    def _is(self, node: tree.Is) -> Kinds:
        kinds, type = self.value(node.value), node.type
        return k.TRUE * bool(kinds & type.kinds) | k.FALSE * bool(kinds & ~type.kinds or type.is_ranged)

    def _check(self, node: tree.Check) -> Kinds:
        return self.value(node.value) & node.type.kinds

    def _loop(self, node: tree.Loop) -> Kinds:
        """The head is kept from pass to pass, or nested loops would take exponential time."""
        head = _join(self.state, node.head) or {}
        while True:
            node.head = dict(head)
            self._exits.append({"break": None, "continue": None})
            holds, fails = self.branch(head, node.condition)
            end = self._after(holds, node.body)
            end = self._after(_join(end, self._exits[-1]["continue"]), node.step)
            exits = self._exits.pop()
            if end and _turns_to_float(node.head, end) and peel(node):
                self.state, node.head = node.head, None
                return self._loop(node)
            head = _join(dict(node.head), end) or {}
            if head == node.head:
                self._go_on(_join(fails, exits["break"]))
                return k.NIL

    def _leave(self, node: tree.Leave) -> Kinds:
        kinds = self.value(node.value)
        if node.keyword == "return":
            self.inference.add(self.function.result, kinds)
        else:
            self._exits[-1][node.keyword] = _join(self._exits[-1][node.keyword], self.state)
        return 0

    def _apply(self, node: tree.Apply) -> Kinds:
        assignments = self._assignments
        arguments = [self.value(argument) for argument in node.arguments]
        result, accepted = 0, [0] * len(arguments)
        self._applying = node
        for case in node.builtin.matching(arguments):
            given = [kinds & wanted for kinds, wanted in zip(arguments, case.parameters, strict=True)]
            accepted = [old | new for old, new in zip(accepted, given, strict=True)]
            if case.prelude:
                if node.builtin.is_copied:
                    self._site()
                result |= self._result(self.inference.library.prelude(case.prelude, node), given)
            else:
                result |= case.rule(self, *given) if case.rule else case.result
        if assignments == self._assignments:
            for argument, kinds in zip(node.arguments, accepted, strict=True):
                self._narrow(self.state, argument, kinds)
        return result

    def _result(self, callee: Function, arguments: list[Kinds]) -> Kinds:
        self.inference.enter(callee, arguments)
        return self._read_pool(callee.result)

    def _call(self, node: tree.Call) -> Kinds:
        if not (isinstance(node.head, tree.Closure) and node.head.target.is_static):
            self.value(node.head)
        arguments, result = [self.value(argument) for argument in node.arguments], 0
        for target in self.inference.callable(node.head):
            if callee := self.inference.library.callee(target, len(arguments), node.spreads):
                closure = [self.inference.bit(target)] if len(callee.parameters) > len(arguments) else []
                result |= self._result(callee, closure + arguments)
        return result

    def _closure(self, node: tree.Closure) -> Kinds:
        for variable in node.target.captures if isinstance(node.target, Function) else ():
            if variable.is_copied:
                self.inference.add(variable.pool, self._held_in(variable))
        return self.inference.bit(node.target)

    def _result_if_used(self, node: tree.Result) -> Kinds:
        return self.value(node.value) if node.function.is_result_used else k.NIL


_VALUES: dict[type, Callable[[Contents, Any], Kinds]] = {
    tree.Literal: lambda contents, node: node.kinds,
    **{tree.Read: Contents._read, tree.Assign: Contents._assign, tree.Sequence: Contents._sequence},
    **{tree.If: Contents._if, tree.Logical: Contents._logical, tree.Is: Contents._is, tree.Check: Contents._check},
    **{tree.Loop: Contents._loop, tree.Leave: Contents._leave, tree.Apply: Contents._apply, tree.Call: Contents._call},
    **{tree.Closure: Contents._closure, tree.Result: Contents._result_if_used},
}
