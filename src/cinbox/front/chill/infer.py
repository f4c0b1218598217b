"""Finds what kinds of value each expression of the whole program may yield.

It is an abstract interpretation with a worklist. A function's own variables are followed along its control flow.
Parameters, results, shared variables and the contents of lists and maps each have one `KindSet`, which only grows.
When one does, the functions that read it are passed over again. budget.py bounds the work.

It leaves its findings on the tree: each node's `kinds`, and whether each function is hot. What is never found to be
reached is never compiled.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from itertools import islice

from ...abi.dynamic import MOST_INLINE_ITEMS
from ...ir.graphs import components
from . import kinds as k
from . import tree
from .assignment import unassigned_reads
from .budget import FLOW_INSENSITIVE, FLOW_SENSITIVE, UNTYPED, Account, Budget, OverBudget
from .cases import Builtin, Contents, Field
from .kinds import Kinds, Unreachable, bits, nth_bit
from .library import Library
from .peeling import peel
from .sites import Site, field_of
from .tree import Function, KindSet, Node, Variable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# What each variable may hold; nil if it is not listed. None stands in its place where control does not reach.
State = dict[Variable, Kinds]

# A callee is passed over at once, so that its caller need not be a second time. That stops at this depth of nodes, and
# after its first few passes: from then on it waits for its arguments to gather.
_DEEPEST = 200
_EAGER_PASSES = 3

_VARIABLES_PER_WORK = 16  # Copying or joining that many costs about as much as visiting a node.
_BITS_PER_WORK = 8
_WORK_PER_NEW_TARGET = 6  # Each new set of functions is also a switch over all of them in the IR.


class Inference:
    """The state of the whole program's inference. The REPL runs it again for each entry."""

    def __init__(self, library: Library) -> None:
        self.library = library
        self.sites: defaultdict[Kinds, Site] = defaultdict(Site)  # By the bit of a list or a map.
        self.stored: Kinds = 0  # All that the program puts into any list or map.
        self.changed: Kinds = 0  # The lists and maps that may change once they have been made.
        self.stores: set[tuple[Kinds, Kinds, Kinds, Field | None]] = set()  # Those that are noted already.
        self.untyped_calls: set[tuple[int, bool]] = (
            set()
        )  # Likewise; by the count of arguments, and whether they spread.
        self.calls: dict[Function, dict[Function, bool]] = {}  # The callees of each, and whether from a loop.
        self.heads: set[Kinds] = set()  # The sets of functions that calls choose from.
        self.places: Counter[Kinds] = Counter()  # How many are numbered, of those that make maps and of the others.
        self.depth = 0
        self._targets: defaultdict[Kinds, list[Function | Builtin]] = defaultdict(list)  # By the bit of a function.
        self._target_count = 0
        self._budget = Budget()
        self._accounts: dict[Function, Account] = {}
        self._passes: Counter[Function] = Counter()
        self._worklist: dict[Function, None] = {}
        self._active: set[Function] = set()

        for bit in (k.HOST_LIST, k.HOST_MAP):
            site = self.sites[bit]
            site.items.kinds = site.anywhere.kinds = k.FROM_HOST
            site.is_fixed = False
        self.sites[k.HOST_MAP].keys.kinds = k.KEY

    def sites_of(self, containers: Kinds) -> list[Site]:
        """The sites of the lists and the maps among these kinds."""
        return [self.sites[bit] for bit in bits(containers & (k.LIST | k.MAP))]

    def bit(self, target: Function | Builtin) -> Kinds:
        """The kind of a function as a value."""
        return nth_bit(k.FUNCTION, self.library.context.values[target])

    def targets_of(self, head: Node) -> list[Function | Builtin]:
        """The functions that the head of a call may be."""
        if isinstance(head, tree.Closure):
            return [head.target]
        return [target for bit in bits(head.kinds & k.FUNCTION) for target in self._targets[bit]]

    def add(self, kind_set: KindSet, kinds: Kinds) -> None:
        """Widens a set, and queues its readers if it has grown."""
        if kinds & ~kind_set.kinds:
            kind_set.kinds |= kinds
            self._worklist |= kind_set.readers
            kind_set.readers = {}  # Each enrols again in its next pass.

    def enter(self, function: Function, arguments: list[Kinds]) -> None:
        """Notes that a function may be called with arguments of these kinds."""
        if function not in self._accounts:
            self._accounts[function] = Account(self._budget, function)
            self.calls[function] = {}
            function.arguments = [KindSet() for _ in arguments]
            self._worklist[function] = None
        for kind_set, kinds in zip(function.arguments, arguments, strict=True):
            self.add(kind_set, kinds)
        is_due = function in self._worklist and function not in self._active
        if is_due and self.depth < _DEEPEST and self._passes[function] < _EAGER_PASSES:
            self._pass_over(function)

    def run(self, roots: list[Function]) -> None:
        """Infers all that these functions reach, when the host calls them with any values."""
        for target in islice(self.library.context.values, self._target_count, None):
            self._targets[self.bit(target)].append(target)
            self._target_count += 1
        self._budget.refill()
        self.untyped_calls.clear()  # They may reach the new functions too.
        self._worklist |= {function: None for function in self._accounts if function.is_untyped}
        for root in roots:
            self.enter(root, [k.FROM_HOST] * len(root.parameters))
        while self._worklist:
            for function in list(self._worklist):
                if function in self._worklist:
                    self._pass_over(function)
        self._mark_hot()

    def _pass_over(self, function: Function) -> None:
        self._passes[function] += 1
        self._active.add(function)
        while True:
            self._worklist.pop(function, None)
            try:
                _Pass(self, function, self._accounts[function]).run()
                break
            except OverBudget:
                continue
        self._active.remove(function)

    def _mark_hot(self) -> None:
        """Sets `may_repeat` and `is_hot`. A function is hot if it recurses, or a loop or a hot function calls it."""
        groups = list(components(self.calls, self.calls.__getitem__))  # Callees come first.
        for group in groups:
            for function in group:
                callees = self.calls[function]
                is_recursive = len(group) > 1 or function in callees
                function.is_hot |= is_recursive
                function.may_repeat |= is_recursive or any(callee.may_repeat for callee in callees)
        for group in reversed(groups):
            for function in group:
                for callee, is_in_loop in self.calls[function].items():
                    callee.is_hot |= is_in_loop or function.is_hot


def _turns_to_float(before: State, after: State) -> bool:
    return any(kinds & k.INTEGER and after.get(variable) == k.FLOAT for variable, kinds in before.items())


class _Pass(Contents):
    """One pass over a function. A method that visits a node raises Unreachable if control cannot get past it."""

    def __init__(self, inference: Inference, function: Function, account: Account) -> None:
        self.inference = inference
        self.function = function
        self.state: State = {}  # It stays empty unless the pass follows the flow.
        self._spend = account.spend
        self._follows_flow = account.precision == FLOW_SENSITIVE
        self._unassigned = unassigned_reads(function) if account.precision == FLOW_INSENSITIVE else set()
        self._may_peel = not inference.library.context.unit.coverage  # A copy of a node would have no counter.
        self._assignments = 0  # How many to variables in registers have been visited.
        self._exits: list[dict[str, State | None]] = []  # Of the open loops: the states at `break` and `continue`.
        self._applying: tree.Apply | None = None
        function.is_untyped = account.precision == UNTYPED

    def run(self) -> None:
        function = self.function
        self._spend(len(function.captures) // _VARIABLES_PER_WORK)
        for parameter, argument in zip(function.parameters, function.arguments, strict=True):
            parameter.stored.kinds = self._depend_on(argument)
        if self._follows_flow:
            self.state = {each: self._depend_on(each.stored) for each in function.captures if each.is_copied}
        if function.itself:
            self._set(function.itself, self.inference.bit(function))
        if self._completes(function.body):
            self.inference.add(function.result, function.body.kinds)

    def _depend_on(self, kind_set: KindSet) -> Kinds:
        """Reads a set. The function is passed over again if that grows."""
        if self.function.is_untyped:
            return k.ANY
        kind_set.readers[self.function] = None
        return kind_set.kinds

    # The contents of lists and maps

    def items(self, containers: Kinds) -> Kinds:
        return self._held(containers, lambda site: site.items)

    def element(self, containers: Kinds) -> Kinds:
        if not (field := self._field()):
            return self.items(containers)
        in_field = self._held(containers, lambda site: site.fields[field])
        return in_field | self._held(containers, lambda site: site.anywhere)

    def keys(self, maps: Kinds) -> Kinds:
        return self._held(maps, lambda site: site.keys)

    def store(self, containers: Kinds, values: Kinds, keys: Kinds = 0) -> None:
        self._note_change(containers)
        self._store(containers, values, keys, None)

    def store_element(self, containers: Kinds, values: Kinds, keys: Kinds) -> None:
        self._note_change(containers)
        self._store(containers, values, keys, self._field())

    def _note_change(self, containers: Kinds) -> None:
        if not (self._applying and self._applying.builds_literal):
            self.inference.changed |= containers

    def new(self, whole: Kinds, values: Kinds, keys: Kinds = 0) -> Kinds:
        bit = self._new_bit(whole)
        self._store(bit, values, keys, None)
        return bit

    def literal(self, whole: Kinds, arguments: Sequence[Kinds]) -> Kinds:
        assert self._applying
        if whole == k.MAP:
            shape = tuple(filter(None, map(field_of, self._applying.arguments[::2])))
            values = arguments[1::2]
        elif len(arguments) <= MOST_INLINE_ITEMS:
            shape = tuple((k.INTEGER, index) for index in range(len(arguments)))
            values = arguments
        else:
            return self.new(whole, k.union(arguments))
        bit = self._new_bit(whole)
        site = self.inference.sites[bit]
        if site.shape is None:
            site.shape, site.literal = shape, self._applying
        site.is_fixed &= site.shape == shape
        for field, kinds in zip(shape, values, strict=True):
            key_kinds, _ = field
            self._store(bit, kinds, key_kinds, field)
        return bit

    def _field(self) -> Field | None:
        assert self._applying
        return field_of(self._applying.arguments[1])

    def _store(self, containers: Kinds, values: Kinds, keys: Kinds, field: Field | None) -> None:
        inference = self.inference
        if (containers, values, keys, field) in inference.stores:
            return
        self._spend(containers.bit_count() // _BITS_PER_WORK)
        inference.stores.add((containers, values, keys, field))
        inference.stored |= values
        for site in inference.sites_of(containers):
            site.is_fixed &= field in (site.shape or ())
            inference.add(site.items, values)
            inference.add(site.fields[field] if field else site.anywhere, values)
            inference.add(site.keys, keys)

    def _new_bit(self, whole: Kinds) -> Kinds:
        return nth_bit(whole, 1 + self._place(whole) % (whole.bit_count() - 1))  # The first bit is the host's.

    def _place(self, whole: Kinds = k.LIST) -> int:
        """The number of the place in hand. Places share numbers once there are more than a list has bits."""
        assert self._applying
        if not self._applying.site:
            self._applying.site = 1 + self.inference.places[whole] % k.LIST.bit_count()
            self.inference.places[whole] += 1
        return self._applying.site

    def _held(self, containers: Kinds, part: Callable[[Site], KindSet]) -> Kinds:
        if self.function.is_untyped:
            return k.ANY
        self._spend(containers.bit_count() // _BITS_PER_WORK)
        return k.union(self._depend_on(part(site)) for site in self.inference.sites_of(containers))

    # States

    def _copy(self, state: State) -> State:
        self._spend(len(state) // _VARIABLES_PER_WORK)
        return dict(state)

    def _join(self, one: State | None, other: State | None) -> State | None:
        """The state where two paths meet. It may change `one`, and may be either of them."""
        if one is None or other is None:
            return other if one is None else one
        self._spend((len(one) + len(other)) // _VARIABLES_PER_WORK)
        for variable, _ in one.items() ^ other.items():
            one[variable] = one.get(variable, k.NIL) | other.get(variable, k.NIL)
        return one

    def _narrow(self, state: State | None, node: Node, kinds: Kinds) -> None:
        """If the node reads a variable, notes that this holds only these kinds."""
        if state is not None and isinstance(node, tree.Read) and node.variable in state:
            state[node.variable] &= kinds

    def _go_on(self, state: State | None) -> None:
        if state is None:
            raise Unreachable
        self.state = state

    # Nodes

    def _value(self, node: Node) -> Kinds:
        self._spend(1)
        self.inference.depth += 1
        try:
            node.kinds = _VISITORS[type(node)](self, node)
        finally:
            self.inference.depth -= 1
        if not node.kinds:
            raise Unreachable
        return node.kinds

    def _completes(self, node: Node) -> bool:
        try:
            self._value(node)
        except Unreachable:
            return False
        return True

    def _after(self, state: State | None, node: Node) -> State | None:
        if state is None:
            return None
        self.state = state
        return self.state if self._completes(node) else None

    def _branch(self, state: State | None, node: Node) -> tuple[State | None, State | None]:
        """The states in which the condition holds, and in which it does not."""
        if isinstance(node, tree.Logical):
            self._spend(1)
            holds, fails = self._branch_logical(state, node)
            node.kinds |= k.truths(holds is not None, fails is not None)
            return holds, fails
        state = self._after(state, node)
        if state is None:
            return None, None
        holds = state if node.kinds & k.TRUE else None
        fails = self._copy(state) if node.kinds & k.FALSE else None
        if isinstance(node, tree.Is):
            self._narrow(holds, node.value, node.type.kinds)
            self._narrow(fails, node.value, k.ANY if node.type.is_ranged else ~node.type.kinds)
        return holds, fails

    def _branch_logical(self, state: State | None, node: tree.Logical) -> tuple[State | None, State | None]:
        if node.operator == "not":
            holds, fails = self._branch(state, node.operands[0])
            return fails, holds
        decided = None
        for operand in node.operands:
            holds, fails = self._branch(state, operand)
            if node.operator == "and":
                state, leaving = holds, fails  # `and` goes on while its operands hold.
            else:
                state, leaving = fails, holds
            decided = self._join(decided, leaving)
        return (state, decided) if node.operator == "and" else (decided, state)

    def _literal(self, node: tree.Literal) -> Kinds:
        return node.kinds

    def _read(self, node: tree.Read) -> Kinds:
        variable = node.variable
        if variable.role == "temporary":
            return variable.stored.kinds
        if variable.in_memory:
            return self._depend_on(variable.stored) | (k.NIL if node.is_early else 0)
        return self._read_registers(variable, node in self._unassigned)

    def _read_registers(self, variable: Variable, may_be_unassigned: bool = False) -> Kinds:
        if self._follows_flow:
            kinds = self.state.get(variable, k.NIL)
        else:
            kinds = self._depend_on(variable.stored) | (k.NIL if may_be_unassigned else 0)
        variable.read_kinds |= kinds
        return kinds

    def _assign(self, node: tree.Assign) -> Kinds:
        self._set(node.variable, self._value(node.value))
        return k.NIL

    def _set(self, variable: Variable, kinds: Kinds) -> None:
        if variable.role == "temporary":
            variable.stored.kinds = kinds
            return
        if self._follows_flow and not variable.in_memory:
            self.state[variable] = kinds
        else:
            self.inference.add(variable.stored, kinds)
        if not variable.in_memory:
            self._assignments += 1

    def _sequence(self, node: tree.Sequence) -> Kinds:
        for each in node.nodes:
            self._value(each)
        return node.nodes[-1].kinds

    def _if(self, node: tree.If) -> Kinds:
        state: State | None = self.state
        after, kinds = None, 0
        for condition, body in (*node.arms, (None, node.otherwise)):
            chosen = state
            if condition:
                chosen, state = self._branch(state, condition)
            end = self._after(chosen, body)
            if end is not None:
                after = self._join(after, end)
                kinds |= body.kinds
        self._go_on(after)
        return kinds

    def _logical(self, node: tree.Logical) -> Kinds:
        self._go_on(self._join(*self._branch(self.state, node)))
        return node.kinds

    def _is(self, node: tree.Is) -> Kinds:
        kinds, type = self._value(node.value), node.type
        return k.truths(bool(kinds & type.kinds), bool(kinds & ~type.kinds) or type.is_ranged)

    def _check(self, node: tree.Check) -> Kinds:
        return self._value(node.value) & node.type.kinds

    def _loop(self, node: tree.Loop) -> Kinds:
        """The state at the head is kept from pass to pass, or nested loops would take exponential time."""
        self.function.may_repeat = True
        head = self._join(self.state, node.head if self._follows_flow else None) or {}
        while True:
            node.head = self._copy(head)
            self._exits.append({"break": None, "continue": None})
            holds, fails = self._branch(head, node.condition)
            end = self._after(holds, node.body)
            end = self._after(self._join(end, self._exits[-1]["continue"]), node.step)
            exits = self._exits.pop()
            if end and self._may_peel and node.may_peel and _turns_to_float(node.head, end) and peel(node):
                self.state, node.head = node.head, None
                return self._loop(node)
            head = self._join(self._copy(node.head), end) or {}
            if head == node.head:
                self._go_on(self._join(fails, exits["break"]))
                return k.NIL

    def _leave(self, node: tree.Leave) -> Kinds:
        kinds = self._value(node.value)
        if node.keyword == "return":
            self.inference.add(self.function.result, kinds)
        else:
            exits = self._exits[-1]
            exits[node.keyword] = self._join(exits[node.keyword], self.state)
        return 0

    def _arguments(self, node: tree.Apply | tree.Call) -> list[Kinds]:
        assignments = self._assignments
        arguments = [self._value(argument) for argument in node.arguments]
        node.arguments_assign = assignments != self._assignments
        return arguments

    def _apply(self, node: tree.Apply) -> Kinds:
        arguments = self._arguments(node)
        result, accepted = 0, [0] * len(arguments)
        self._applying = node
        for case in node.builtin.matching(arguments):
            given = case.accepted(arguments)
            accepted = [old | new for old, new in zip(accepted, given, strict=True)]
            if case.prelude:
                self._place()
                result |= self._result(self.inference.library.prelude(case.prelude, node), given)
            else:
                result |= case.rule(self, *given) if case.rule else case.result
        if not node.arguments_assign:  # Any other kinds have ended in an error.
            for argument, kinds in zip(node.arguments, accepted, strict=True):
                self._narrow(self.state, argument, kinds)
        return result

    def _result(self, callee: Function, arguments: list[Kinds]) -> Kinds:
        calls = self.inference.calls[self.function]
        calls[callee] = calls.get(callee, False) or bool(self._exits)
        self.inference.enter(callee, arguments)
        return self._depend_on(callee.result)

    def _call(self, node: tree.Call) -> Kinds:
        if not node.static_target:
            self._value(node.head)
        arguments = self._arguments(node)
        node.is_untyped = self.function.is_untyped and (node.head.kinds & k.FUNCTION) == k.FUNCTION
        if not node.is_untyped:
            return self._enter_targets(node, arguments)
        # It may call every function. All such calls are made alike, so that only the first has to list them.
        if (len(arguments), node.spreads) not in self.inference.untyped_calls:
            self.inference.untyped_calls.add((len(arguments), node.spreads))
            self._enter_targets(node, [k.ANY] * len(arguments))
        return k.ANY

    def _enter_targets(self, node: tree.Call, arguments: list[Kinds]) -> Kinds:
        """Notes a call of each function that the head may be, and returns all that they yield."""
        result = 0
        targets = self.inference.targets_of(node.head)
        self._spend(len(targets) * (1 if node.head.kinds in self.inference.heads else _WORK_PER_NEW_TARGET))
        self.inference.heads.add(node.head.kinds)
        for target in targets:
            if callee := self.inference.library.callee(target, len(arguments), node.spreads):
                closure = [self.inference.bit(target)] if len(callee.parameters) > len(arguments) else []
                result |= self._result(callee, closure + arguments)
        return result

    def _closure(self, node: tree.Closure) -> Kinds:
        if isinstance(node.target, Function):
            self._spend(len(node.target.captures) // _BITS_PER_WORK)
            for variable in node.target.captures:
                if variable.is_copied:
                    self.inference.add(variable.stored, self._read_registers(variable))
        return self.inference.bit(node.target)

    def _result_if_used(self, node: tree.Result) -> Kinds:
        return self._value(node.value) if node.function.is_result_used else k.NIL


_VISITORS: dict[type, Callable[[_Pass, Any], Kinds]] = {
    tree.Literal: _Pass._literal,
    tree.Read: _Pass._read,
    tree.Assign: _Pass._assign,
    tree.Sequence: _Pass._sequence,
    tree.If: _Pass._if,
    tree.Logical: _Pass._logical,
    tree.Is: _Pass._is,
    tree.Check: _Pass._check,
    tree.Loop: _Pass._loop,
    tree.Leave: _Pass._leave,
    tree.Apply: _Pass._apply,
    tree.Call: _Pass._call,
    tree.Closure: _Pass._closure,
    tree.Result: _Pass._result_if_used,
}
