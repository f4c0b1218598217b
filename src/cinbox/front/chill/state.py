"""Prepares a Chill program for saved state (ir/state.py).

Compiled code counts on what inference has found: that a variable holds only integers, or that a record has just these
fields. So those findings are described, and a load checks its values against them (machine/state/sites.py). A *slot*
is what one place may hold: simple kinds by name, and lists, maps, closures and cells by the number of their *site*.

Inference sees only the program in hand, and the state may come from a version that did more. So some findings are
relaxed first, where that costs little: see `_relax`.
"""

from __future__ import annotations

import os
from collections.abc import Iterator

from ...abi.dynamic import VALUE_BYTES, VALUES_LAYOUT
from ...base.source import NO_SPAN, span_end, span_start
from ...ir.state import State, text_digest
from . import kinds as k
from . import tree
from .cases import Builtin, Field
from .constants import ProgramConstants
from .dispatch import Lowering
from .infer import Inference
from .kinds import Kinds
from .lower import capture_offset
from .program import Program
from .tree import Function, Node, Scope, Variable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ...ir.state import Row

_SIMPLE = {
    **{k.NIL: "Nil", k.BOOLEAN: "Boolean", k.INTEGER: "Integer", k.FLOAT: "Float", k.RATIONAL: "Rational"},
    **{k.STRING: "String", k.SYMBOL: "Symbol", k.TYPE: "Type"},
}


def _named_scopes(program: Program) -> Iterator[tuple[str, Scope]]:
    """Each file and module, with what the names in it start with."""
    files = program.loader.files
    for source, file in files.items():
        prefix = "" if file is program.file else os.path.basename(source.name) + ":"
        yield prefix, file
        yield from ((f"{prefix}{name}.", module) for name, module in file.modules.items() if module.parent is file)


def _is_literal_constant(variable: Variable) -> bool:
    return variable.role == "constant" and all(isinstance(value, tree.Literal) for value in variable.values)


class SavedGlobals:
    """Make it before inference, and call `describe` afterwards."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._variables: dict[str, Variable] = {}
        self._defined: list[Variable] = []
        self._tables: set[Variable] = set()
        self._unread: set[Variable] = set()
        self._names: dict[Function | Builtin, str] = {}  # Of the functions that a name of the top level stands for.
        for prefix, scope in _named_scopes(program):
            self._defined += [each for each in scope.names.values() if isinstance(each, Variable)]
            for name, symbol in scope.names.items():
                if isinstance(symbol, Function | Builtin):
                    self._names.setdefault(symbol, prefix + name)
                elif isinstance(symbol, Variable) and symbol.owner and not _is_literal_constant(symbol):
                    self._variables[prefix + name] = symbol if symbol.is_shared else self._copy_in_memory(symbol)
                    symbol.may_be_loaded = symbol.is_shared
                    closures = (value.target for value in symbol.values if isinstance(value, tree.Closure))
                    self._names |= {each: f"{prefix}{name}/function" for each in closures if _is_anonymous(each)}

    def _copy_in_memory(self, variable: Variable) -> Variable:
        """Only a part of the top level uses the variable, in registers. That part leaves its last value in a copy."""
        assert variable.owner and isinstance(variable.owner.body, tree.Sequence)
        copy = Variable(variable.name)
        copy.is_shared = True
        variable.owner.body.nodes.insert(-1, tree.Assign(NO_SPAN, copy, tree.Read(NO_SPAN, variable, is_early=True)))
        self._unread.add(copy)
        return copy

    def relax(self, inference: Inference) -> None:
        """Widens what inference has found until the functions that read it have all been passed over again.

        Then finds the constants that belong to the program. One with a list or a map may still be loaded, since
        another version may have changed it.
        """
        constants = ProgramConstants(inference, self._defined)
        read = [variable for variable in self._variables.values() if variable not in self._unread]
        while _relax(inference, read):
            inference.run([])
        found = constants.found()
        self._tables = {variable for variable in found if variable.stored.kinds & (k.LIST | k.MAP)}
        simple = found - self._tables
        self._variables = {name: each for name, each in self._variables.items() if each not in simple}

    def describe(self, lowering: Lowering, state: State) -> None:
        """Adds the globals, and all that they may hold."""
        if not self._variables:
            return
        if state.chill:
            state.refusal = "it is made of several Chill programs"
        dynamic = state.add_type({"kind": "dynamic", "size": VALUE_BYTES, "layout": VALUES_LAYOUT})
        state.types[dynamic]["identity"] = dynamic + 1
        describer = _Describer(lowering)
        slots: dict[str, int | None] = {}
        for name, variable in self._variables.items():
            datum, _ = lowering.home(variable)
            state.add_global(name, dynamic, datum)
            if variable in self._tables:
                state.add_table(name)
            slot = describer.slot(variable.stored.kinds | (0 if variable.is_assigned else k.NIL))
            slots[name] = slot
            if variable in self._unread:
                datum.layout, slots[name] = VALUES_LAYOUT, None
        describer.finish()
        ranges = {name: each.static_type for name, each in self._variables.items() if each.static_type}
        state.chill = {
            "globals": slots,
            "ranges": {name: (type.name, type.low, type.high) for name, type in ranges.items() if type.is_ranged},
            "slots": describer.slots,
            "sites": describer.sites,
        }
        for target, number in lowering.numbers.items():
            row = self._function_row(target) | {"site": describer.site_numbers.get(target), "holder": dynamic + 1}
            captures = list(target.captures) if isinstance(target, Function) else []
            closure = {
                "kind": "struct",
                "fields": {_capture_name(variable, at): dynamic for at, variable in enumerate(captures)},
                "offsets": [capture_offset(at) for at in range(len(captures))],
            }
            row["captures"] = state.add_type(closure | {"size": capture_offset(len(captures)), "layout": VALUES_LAYOUT})
            row["word"] = len(captures) << 32 | number
            static = lowering.statics.closure(number) if isinstance(target, Builtin) or target.is_static else None
            state.chill_functions.append((row, static))
            state.kept += [static] if static else []

    def _function_row(self, target: Function | Builtin) -> Row:
        if isinstance(target, Builtin):
            return {"name": self._names.get(target, f"<{target.name}>")}
        names, function = [], target
        while function not in self._names and function.parent:
            names.append(function.name)
            function = function.parent
        names.append(self._names.get(function, ""))
        source = self._program.unit.sources.source_of(target.span) if target.span else None
        start, end = span_start(target.span), span_end(target.span)
        text = (source.text or "")[start - source.base : end - source.base] if source else ""
        return {"name": "/".join(reversed(names)), "digest": text_digest(text), "place": start}


def _is_anonymous(target: Function | Builtin) -> bool:
    return isinstance(target, Function) and not target.is_static


def _capture_name(variable: Variable, position: int) -> str:
    return variable.name or f"<{position}>"


def _relax(inference: Inference, variables: list[Variable]) -> bool:
    """Lets these globals take what another version of the program is likely to have left. Returns whether any grew.

    - What may be one Boolean may be the other.
    - A global that is only ever nil, and a list or a map that is only ever empty, may hold whatever the host can pass.
    - A global's own list may have any length, and its own map any keys, unless that is a record.
    """
    has_grown = False

    def widen(kind_set: tree.KindSet, kinds: Kinds = 0) -> None:
        nonlocal has_grown
        kinds |= k.BOOLEAN if kind_set.kinds & k.BOOLEAN else 0
        has_grown |= bool(kinds & ~kind_set.kinds)
        inference.add(kind_set, kinds)

    own: Kinds = 0
    for variable in variables:
        widen(variable.stored, k.FROM_HOST if variable.stored.kinds == k.NIL else 0)
        own |= variable.stored.kinds
    reached = k.bits(own & (k.LIST | k.MAP))
    seen = own
    for bit in reached:
        site = inference.sites[bit]
        is_record = all(key == k.SYMBOL for key, _ in site.shape or ())
        if not site.items.kinds:
            site.is_fixed = False
            widen(site.items, k.FROM_HOST)
            widen(site.anywhere, k.FROM_HOST)
            widen(site.keys, k.KEY if bit & k.MAP else 0)
        elif bit & own and not is_record:
            site.is_fixed = False
            widen(site.anywhere, site.items.kinds)
        for kind_set in (site.items, site.anywhere, site.keys, *site.fields.values()):
            widen(kind_set)
        inference.stored |= site.items.kinds
        reached += k.bits(site.items.kinds & (k.LIST | k.MAP) & ~seen)
        seen |= site.items.kinds
    return has_grown


class _Describer:
    """Numbers the slots and the sites that the globals lead to."""

    def __init__(self, lowering: Lowering) -> None:
        self._inference = lowering.inference
        self._targets = list(lowering.numbers)
        self._literals = set(lowering.library.context.literals.values())
        self.slots: list[Row] = []
        self.sites: list[Row] = []
        self.site_numbers: dict[object, int] = {}
        self._slot_numbers: dict[Kinds, int] = {}
        self._waiting: list[tuple[Row, Kinds | Function | Builtin]] = []

    def slot(self, kinds: Kinds) -> int:
        """The number of the slot that takes these kinds."""
        if kinds not in self._slot_numbers:
            makers: list[Kinds | Function | Builtin] = [*k.bits(kinds & (k.LIST | k.MAP))]
            if kinds & k.FUNCTION:
                makers += [target for target in self._targets if self._inference.bit(target) & kinds]
            simple = [name for each, name in _SIMPLE.items() if each & kinds]
            self._slot_numbers[kinds] = self._add_slot(simple, list(map(self._site, makers)))
        return self._slot_numbers[kinds]

    def _add_slot(self, simple: list[str], sites: list[int]) -> int:
        self.slots.append({"kinds": simple, "sites": sites})
        return len(self.slots) - 1

    def _site(self, maker: Kinds | Function | Builtin) -> int:
        if maker not in self.site_numbers:
            self.site_numbers[maker] = len(self.sites)
            self.sites.append({})
            self._waiting.append((self.sites[-1], maker))
        return self.site_numbers[maker]

    def finish(self) -> None:
        """Describes each site that has a number."""
        for row, maker in self._waiting:  # Describing one may append more.
            row |= self._container(maker) if isinstance(maker, int) else self._closure(maker)

    def _container(self, bit: Kinds) -> Row:
        site = self._inference.sites[bit]
        anywhere = site.anywhere.kinds
        row: Row = {
            "kind": "List" if bit & k.LIST else "Map",
            "keys": self.slot(site.keys.kinds),
            "anywhere": self.slot(anywhere),
            "fields": [(_constant(field), self.slot(each.kinds | anywhere)) for field, each in site.fields.items()],
            "is_fixed": site.is_fixed and bool(site.shape),
            "shape": list(map(_constant, site.shape or ())),
        }
        if bit & k.MAP and site.literal:
            row["initial"] = list(map(self._initial, site.literal.arguments[1::2]))
        return row

    def _initial(self, node: Node) -> object:
        """The constant that an expression yields, as machine/state/description.py has them; or None."""
        if isinstance(node, tree.Read) and _is_literal_constant(node.variable) and len(node.variable.values) == 1:
            node = node.variable.values[0] or node
        if isinstance(node, tree.Literal):
            return _constant((node.kinds, node.value))
        if isinstance(node, tree.Apply) and node.builtin in self._literals:
            items = list(map(self._initial, node.arguments))
            return None if None in items else (node.builtin.name.title(), items)
        return None

    def _closure(self, target: Function | Builtin) -> Row:
        fields = []
        for variable, position in target.captures.items() if isinstance(target, Function) else ():
            assert isinstance(target, Function)
            if not variable.name:
                return {"kind": "Function", "has_hidden_captures": True}
            if variable.is_copied:
                slot = self.slot(variable.stored.kinds)
            else:
                may_be_nil = [False, True] if variable.is_read_early and _allows_nil(target, variable) else [False]
                slot = self._add_slot([], [self._cell(variable, each) for each in may_be_nil])
            fields.append((("String", _capture_name(variable, position).encode()), slot))
        return {"kind": "Function", "fields": fields}

    def _cell(self, variable: Variable, may_be_nil: bool) -> int:
        if (variable, may_be_nil) not in self.site_numbers:
            slot = self.slot(variable.stored.kinds | (k.NIL if may_be_nil else 0))
            self.site_numbers[variable, may_be_nil] = len(self.sites)
            self.sites.append({"kind": "Cell", "anywhere": slot})
        return self.site_numbers[variable, may_be_nil]


def _constant(field: Field) -> tuple[str, object]:
    kinds, value = field
    return _SIMPLE[k.widened(kinds)], kinds == k.TRUE if kinds & k.BOOLEAN else value


def _allows_nil(function: Function, variable: Variable) -> bool:
    """Whether the function, with those inside it, is ready to find the variable unassigned wherever it reads it."""
    nodes = [function.body]
    for node in nodes:
        if isinstance(node, tree.Read) and node.variable is variable and not node.is_early:
            return False
        is_inner = isinstance(node, tree.Closure) and isinstance(node.target, Function) and not node.target.is_static
        nodes += [node.target.body] if is_inner else node.children()  # type: ignore[attr-defined]
    return True
