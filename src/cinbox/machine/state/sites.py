"""Checks that saved values are what a Chill program's compiled code counts on (front/chill/state.py).

Each list, map, closure and cell must be taken for one *site* of the program, and for the same one by all that refer to
it: code that stores through one reference must not surprise code that reads through another. So it is a problem of
constraints. Each node starts with the *domain* of sites that its simple values fit, as a set of bits. Each reference
then narrows the domains at both its ends, until none changes. Where several sites remain, one is chosen.

If that fails, it is tried again with records allowed to gain and lose fields. Those are then rewritten for the mover.

A record does not say which literal made it. Its keys tell, and then its *tags*: the symbols and strings that it shares
with a literal, as in `:kind :dog`. If they leave a choice that changes the result, the load is refused.
"""

from __future__ import annotations

from math import gcd
from typing import Any, NamedTuple

from msgspec import Raw
from msgspec.msgpack import encode
from msgspec.structs import replace

from ...abi import state as s
from ...base.errors import StateError
from ..crossing import Budget
from .description import Chill, ChillSite, Constant
from .format import (
    NODE_NUMBER,
    RATIONAL,
    UNDECODABLE,
    Document,
    damaged,
    decode_value,
    encode_value,
    key_text,
    path_to_node,
    split_nodes,
    split_values,
)
from .matching import Matching

_PLAIN_KINDS = {type(None): "Nil", bool: "Boolean", int: "Integer", float: "Float", str: "String", bytes: "String"}
_NODE_KINDS = {s.SAVED_LIST: "List", s.SAVED_MAP: "Map", s.SAVED_FUNCTION: "Function", s.SAVED_CELL: "Cell"}
_EXTENSION_KINDS = {
    s.SAVED_TEXT: "String",
    s.SAVED_SYMBOL: "Symbol",
    s.SAVED_RATIONAL: "Rational",
    s.SAVED_TYPE: "Type",
}
_ALL_KINDS = frozenset([*_PLAIN_KINDS.values(), *_EXTENSION_KINDS.values(), *_NODE_KINDS.values()])
_MOST_LISTED = 32  # No fixed site has more items, so of a longer list or map only the kinds matter.
_BOOLEAN_KEY = -1  # Python takes True for 1, so a Boolean key is paired with this.

Key = Any  # A key, an index or a captured name, as `_key` gives it. None stands for any that no site has a field for.


class _Slot(NamedTuple):
    kinds: frozenset[str]
    sites: int  # As bits.


class _Summary(NamedTuple):
    """All that decides which sites a node's own content fits. Many nodes have the same."""

    kind: str
    keys: tuple[Key, ...] | None  # All of them, in order, unless they are many.
    key_kinds: frozenset[str]
    items: frozenset[tuple[Key, str]]  # The kinds of the values under each key.
    tags: frozenset[tuple[Key, Any]]


class _Misfit(Exception):
    """A node, or a global by its name, is not what the program counts on."""

    def __init__(self, subject: int | str, cause: str) -> None:
        self.subject, self.cause = subject, cause


class _Conflict(Exception):
    """A node can be of none of the sites that are wanted of it. The arguments are the node, and those sites as bits."""


def _value(constant: Constant) -> Any:
    """A simple constant as `decode_value` would give it."""
    kind, value = constant
    if kind == "String":
        return value.decode() if value.isascii() else value
    if kind in ("Symbol", "Rational", "Type"):
        code = next(code for code, name in _EXTENSION_KINDS.items() if name == kind)
        return code, value if kind == "Symbol" else RATIONAL.pack(*value) if kind == "Rational" else bytes([value])
    return None if kind == "Nil" else value


def _key(value: Any) -> Key:
    """One form for all the ways of writing a key."""
    if type(value) is bytes:
        return value.decode(errors="surrogateescape")
    return (_BOOLEAN_KEY, value) if type(value) is bool else value


def _kind(value: Any) -> str:
    if type(value) is not tuple:
        return _PLAIN_KINDS[type(value)]
    code, data = value
    if code == s.SAVED_RATIONAL:
        numerator, denominator = RATIONAL.unpack(data) if len(data) == RATIONAL.size else (0, 0)
        if denominator < 2 or gcd(numerator, denominator) != 1:
            raise damaged("a rational is not in its lowest terms")
    return _NODE_KINDS.get(code) or _EXTENSION_KINDS[code]


def _either(kinds: frozenset[str]) -> str:
    return " or ".join(sorted(kinds)) or "nothing"


def _bits(domain: int) -> list[int]:
    return [number for number in range(domain.bit_length()) if domain >> number & 1]


class _Site:
    """A site, ready for searching."""

    def __init__(self, row: ChillSite, slots: dict[int | None, _Slot], known: set[Key]) -> None:
        """`known` has the keys of the saving program's literals."""
        self.kind, self.is_fixed, self.has_hidden_captures = row.kind, row.is_fixed, row.has_hidden_captures
        self.keys, self.anywhere = slots[row.keys], slots[row.anywhere]
        self.fields = {_key(_value(key)): slots[slot] for key, slot in row.fields}
        self.shape = tuple(_key(_value(key)) for key in row.shape)
        self.initial = dict(zip(self.shape, row.initial, strict=False))
        self.is_record = self.kind == "Map" and all(kind == "Symbol" for kind, _ in row.shape)
        self._anything = slots[None]
        constants = self.initial.items() if self.is_record else ()
        self.tags = {(key, _value(each)) for key, each in constants if each and each[0] in ("Symbol", "String")}
        self._new_fields = set(self.shape) - known if self.is_record else set()

    def slot(self, key: Key) -> _Slot:
        """What may be under a key. Under one that a record drops, anything may."""
        if self.is_fixed and key not in self.shape:
            return self._anything
        return self.fields.get(key, self.anywhere)

    def misfit(self, summary: _Summary, may_adapt: bool) -> str:
        """Why a node's own content does not fit, or "" if it does."""
        if self.is_fixed and summary.keys != self.shape:
            if not (may_adapt and self.is_record and set(summary.keys or ()).intersection(self.shape)):
                what = f"{len(self.shape)} elements" if self.kind == "List" else " ".join(map(key_text, self.shape))
                return f"the program's {self.kind.lower()}s there have just {what}"
            loses_fields = not set(summary.keys or ()) <= set(self.shape)
            for key in self._missing(summary):
                if not self.initial.get(key):
                    return f"it lacks the field {key_text(key)}, whose initial value is no constant"
                if loses_fields and key not in self._new_fields:  # It is more likely another record than an edit.
                    return f"the program's maps there have just {' '.join(map(key_text, self.shape))}"
        elif not summary.key_kinds <= self.keys.kinds:
            return f"its keys were {_either(summary.key_kinds)}, and are now {_either(self.keys.kinds)}"
        for key, kind in summary.items:
            if kind not in (allowed := self.slot(key).kinds):
                where = "an item" if key is None else key_text(key)
                return f"the type of {where} in it was {kind}, and is now {_either(allowed)}"
        return ""

    def _missing(self, summary: _Summary) -> list[Key]:
        present = {key for key, _ in summary.items}
        return [key for key in self.shape if key not in present]

    def only_adds_new_fields(self, summary: _Summary) -> bool:
        """Whether it keeps all of a node's keys, and adds none that the saving program had."""
        if not self.is_fixed:
            return True
        return set(summary.keys or ()) <= set(self.shape) and self._new_fields.issuperset(self._missing(summary))

    def added_fields(self, summary: _Summary) -> list[Key] | None:
        """The fields that a record gains, or None if it stays as it is.

        A record whose keys may change could have lost one. So it gains only a field that is new to the program.
        """
        if self.is_fixed:
            return None if summary.keys == self.shape else self._missing(summary)
        return [key for key in self._missing(summary) if key in self._new_fields and self.initial.get(key)] or None

    def outcome(self, summary: _Summary) -> tuple[set[Key], dict[Key, Constant | None]]:
        """The keys that a record loses here, and the fields that it gains."""
        lost = set(summary.keys or ()) - set(self.shape) if self.is_fixed else set()
        return lost, {key: self.initial.get(key) for key in self.added_fields(summary) or ()}

    def likeness(self, summary: _Summary) -> tuple[int, ...]:
        """It is greatest for the site whose literal most likely made the node."""
        shared_keys = len(set(summary.keys or ()).intersection(self.shape))
        return (
            self.only_adds_new_fields(summary),
            shared_keys,
            len(self.tags & summary.tags),
            shared_keys - len(self.shape),
            not self.is_fixed or self.shape == summary.keys,
        )


def fit_to_sites(document: Document, chill: Chill, matching: Matching, budget: Budget) -> Document:
    """The document with its records as the program has them. Raises StateError if its values do not fit."""
    try:
        graph = _Graph(document, chill, matching, budget)
        try:
            domains = _Solver(graph, budget, may_adapt=False).solve()
        except _Misfit:
            domains = _Solver(graph, budget, may_adapt=True).solve()
        return graph.rewritten(domains)
    except _Misfit as misfit:
        subject = misfit.subject
        path = subject if isinstance(subject, str) else path_to_node(document, subject, budget)
        raise StateError(f"Cannot load {path}: {misfit.cause}") from None
    except (*UNDECODABLE, LookupError, TypeError):
        raise damaged("a value is not one of Chill's") from None


class _Graph:
    """The program's sites, and the nodes that its globals reach, in the order of their distance."""

    def __init__(self, document: Document, chill: Chill, matching: Matching, budget: Budget) -> None:
        self._document, self._matching, self._budget = document, matching, budget
        rows = [*chill.sites, *map(ChillSite, _NODE_KINDS.values())]  # The last are for values that no code reads.
        slots: dict[int | None, _Slot] = {None: _Slot(_ALL_KINDS, (1 << len(rows)) - 1)}
        for number, slot in enumerate(chill.slots):
            kinds = frozenset([*slot.kinds, *(rows[site].kind for site in slot.sites)])
            slots[number] = _Slot(kinds, sum(1 << site for site in slot.sites))
        known = {(s.SAVED_SYMBOL, name) for name in document.record_fields}
        self.sites = [_Site(row, slots, known) for row in rows]
        self._tags = frozenset(tag for site in self.sites for tag in site.tags)
        self._unread_function = len(chill.sites) + list(_NODE_KINDS).index(s.SAVED_FUNCTION)
        self._fields = {key for site in self.sites for key in site.fields}
        self._contents = split_nodes(document.nodes)
        self._texts: dict[bytes, Key] = {}

        self.summaries: dict[int, _Summary] = {}
        self.candidates: dict[int, int] = {}  # Of the nodes that cannot be of just any site.
        self.edges: list[tuple[int, Key, int]] = []  # From a node, under a key, to a node.
        self._kinds: dict[int, str] = {}
        self._waiting: list[int] = []
        self._interned: dict[_Summary, _Summary] = {}
        self._add_globals(chill, slots)
        for node in self._waiting:  # Each may append more.
            summary = self._summarise(node)
            self.summaries[node] = self._interned.setdefault(summary, summary)

    def _add_globals(self, chill: Chill, slots: dict[int | None, _Slot]) -> None:
        values = split_values(self._document.values)
        self._values = {name: content for name, content in values.items() if name in self._document.globals}
        for name, content in self._values.items():
            if name not in chill.globals:
                continue
            value, slot = decode_value(content), slots[chill.globals[name]]
            kind = _kind(value)
            if kind not in slot.kinds:
                raise _Misfit(name, f"its type was {kind}, and is now {_either(slot.kinds)}")
            if (
                kind == "Integer"
                and name in chill.ranges
                and not chill.ranges[name][1] <= value <= chill.ranges[name][2]
            ):
                raise _Misfit(name, f"it is {value}, and its type is now {chill.ranges[name][0]}")
            if kind in _NODE_KINDS.values():
                node = self._reach(value, kind)
                self.candidates[node] = self.candidates.get(node, -1) & slot.sites

    def _reach(self, reference: tuple[int, bytes], kind: str) -> int:
        node = int.from_bytes(reference[1], "little")
        if node not in self._kinds:
            self._kinds[node] = kind
            self._waiting.append(node)
        elif self._kinds[node] != kind:
            raise damaged("a node is of two kinds")
        return node

    def _keys(self, keys: list[Any]) -> list[Key]:
        return [self._long_key(key[1]) if type(key) is tuple and key[0] == s.SAVED_TEXT else _key(key) for key in keys]

    def _long_key(self, number: bytes) -> Key:
        if number not in self._texts:
            self._texts[number] = _key(decode_value(self._contents[int.from_bytes(number, "little")]))
        return self._texts[number]

    def _summarise(self, node: int) -> _Summary:
        kind, content = self._kinds[node], decode_value(self._contents[node])
        key_kinds: frozenset[str] = frozenset()
        keys: Any
        if kind == "Cell":
            keys, values = [None], [content]
        elif type(content) is not list:
            raise TypeError
        elif kind == "List":
            keys, values = range(len(content)), content
        elif kind == "Map":
            keys, values = content[::2], content[1::2]
            key_kinds = _kinds_of(keys)
            if not set(map(type, keys)) <= {int, str}:
                keys = self._keys(keys)
            if len(set(keys)) != len(values) or len(keys) != len(values):
                raise damaged("a map has a key twice")
        else:
            keys, values = self._captures(node, content)
        self._budget.count_work(len(values) + 1)
        listed = tuple(key if key in self._fields else None for key in keys) if len(values) <= _MOST_LISTED else None
        items = self._items(node, keys, values)
        tags = self._tags.intersection(zip(keys, values, strict=True)) if self._tags and kind == "Map" else frozenset()
        return _Summary(kind, listed, key_kinds, items, tags)

    def _items(self, node: int, keys: Any, values: list[Any]) -> frozenset[tuple[Key, str]]:
        """Also notes the node's references."""
        fields, items = self._fields, set()
        if len(values) > _MOST_LISTED and tuple not in (types := set(map(type, values))) and len(types) == 1:
            kind = _kind(values[0])  # Numbers or strings, all alike: the usual long list.
            named = (
                [key for key in fields if type(key) is int and key in keys]
                if type(keys) is range
                else fields & set(keys)
            )
            return frozenset((key, kind) for key in (*named, None))
        for position, (key, value) in enumerate(zip(keys, values, strict=True)):
            if position & 0xFFF == 0xFFF:
                self._budget.count_work(0x1000)
            key, kind = key if key in fields else None, _kind(value)
            items.add((key, kind))
            if type(value) is tuple and value[0] in _NODE_KINDS:
                self.edges.append((node, key, self._reach(value, kind)))
        return frozenset(items)

    def _captures(self, node: int, content: list[Any]) -> tuple[list[Key], list[Any]]:
        if len(content) != 2 or type(content[0]) is not int or type(content[1]) is not dict:
            raise TypeError
        number, captures = content
        if not set(map(type, captures)) <= {str}:  # The mover would take a symbol for a name too.
            raise TypeError
        if not (function := self._matching.functions.get(number)):
            raise _Misfit(node, self._matching.why_lost(number))
        sites = 1 << self._unread_function
        if function.site is not None and not self.sites[function.site].has_hidden_captures:
            sites |= 1 << function.site
            captures = {name: captures[name] for name in self.sites[function.site].fields}
        self.candidates[node] = self.candidates.get(node, -1) & sites
        return list(captures), list(captures.values())

    def rewritten(self, domains: dict[int, int]) -> Document:
        """The document in which each record has the fields of its site."""
        is_changed = False
        plans: dict[tuple[_Summary, int], list[Key] | None] = {}
        for node, summary in self.summaries.items():
            if summary.kind != "Map":
                continue
            site = self.sites[domains[node].bit_length() - 1]
            if (summary, domains[node]) not in plans:
                plans[summary, domains[node]] = site.added_fields(summary)
            if (added := plans[summary, domains[node]]) is not None:
                self._budget.count_work(_MOST_LISTED)
                self._rewrite(node, site, added)
                is_changed = True
        nodes = Raw(encode(self._contents)) if is_changed else self._document.nodes
        return replace(self._document, values=Raw(encode(self._values)), nodes=nodes)

    def _rewrite(self, node: int, site: _Site, added: list[Key]) -> None:
        content = decode_value(self._contents[node])
        new = {key: self._new_value(initial) for key in added if (initial := site.initial[key])}
        if site.is_fixed:
            values = dict(zip(map(_key, content[::2]), content[1::2], strict=True)) | new
            content = [part for key in site.shape for part in (key, values[key])]
        else:
            content += [part for pair in new.items() for part in pair]
        self._contents[node] = Raw(encode_value(content))

    def _new_value(self, constant: Constant) -> Any:
        kind, items = constant
        if kind not in ("List", "Map"):
            return _value(constant)
        self._contents.append(Raw(encode_value(list(map(self._new_value, items)))))
        return s.SAVED_LIST if kind == "List" else s.SAVED_MAP, NODE_NUMBER.pack(len(self._contents) - 1)


def _kinds_of(values: list[Any]) -> frozenset[str]:
    types = set(map(type, values))
    return frozenset(map(_kind, values) if tuple in types else map(_PLAIN_KINDS.__getitem__, types))


class _Solver:
    """Finds a site for each node of a graph."""

    def __init__(self, graph: _Graph, budget: Budget, may_adapt: bool) -> None:
        self._graph, self._sites, self._budget, self._may_adapt = graph, graph.sites, budget, may_adapt
        self._domains: dict[int, int] = {}
        self._before: dict[int, int] = {}  # The domains that the latest choice has changed, as they were.
        self._narrowed: dict[tuple[int, Key, int], tuple[int, int]] = {}
        self._rankings: dict[tuple[int, _Summary], list[int]] = {}
        self._incident: dict[int, list[tuple[int, Key, int]]] = {}

    def solve(self) -> dict[int, int]:
        """The one bit of each node. Raises _Misfit if there is none."""
        try:
            return self._solve()
        except _Conflict as conflict:
            raise self._misfit(*conflict.args) from None

    def _solve(self) -> dict[int, int]:
        graph, domains = self._graph, self._domains
        fitting: dict[_Summary, int] = {}
        for node, summary in graph.summaries.items():
            if summary not in fitting:
                self._budget.count_work(len(self._sites))
                fitting[summary] = sum(1 << at for at, site in enumerate(self._sites) if self._fits(site, summary))
            domains[node] = fitting[summary] & graph.candidates.get(node, -1)
            if not domains[node]:
                raise _Conflict(node, graph.candidates[node])
        self._propagate(graph.edges)
        for node, summary in graph.summaries.items():
            if domains[node] & (domains[node] - 1):
                self._choose(node, summary)
        return domains

    def _choose(self, node: int, summary: _Summary) -> None:
        """Gives a node its likeliest site that leaves every other node one. Only sharing can make a choice fail."""
        case = self._domains[node], summary
        if case not in self._rankings:
            self._rankings[case] = self._ranking(node, summary)
        *others, last = self._rankings[case]
        for site in others:
            self._before = {}
            try:
                return self._settle(node, site)
            except _Conflict:
                self._domains |= self._before
        self._settle(node, last)

    def _ranking(self, node: int, summary: _Summary) -> list[int]:
        """A node's sites, the likeliest first. Raises _Misfit if two are as likely and would change it differently."""
        self._budget.count_work(len(self._sites))
        likeness = {at: self._sites[at].likeness(summary) for at in _bits(self._domains[node])}
        ranking = sorted(likeness, key=likeness.__getitem__)[::-1]
        best, *rivals = (self._sites[at] for at in ranking if likeness[at] == likeness[ranking[0]])
        for rival in rivals:
            if summary.kind == "Map" and rival.outcome(summary) != best.outcome(summary):
                one, other = (" ".join(map(key_text, site.shape)) for site in (rival, best))
                cause = f"it could be the record {{{one}}} or the record {{{other}}}, which would change it differently"
                raise _Misfit(node, cause)
        return ranking

    def _settle(self, node: int, site: int) -> None:
        self._restrict(node, 1 << site)
        self._propagate(self._edges_at(node))

    def _restrict(self, node: int, sites: int) -> None:
        self._before.setdefault(node, self._domains[node])
        self._domains[node] &= sites
        if not self._domains[node]:  # It holds itself.
            raise _Conflict(node, sites)

    def _fits(self, site: _Site, summary: _Summary) -> bool:
        if site.kind != summary.kind:
            return False
        # A record whose own literal has grown may still fit another's as it is.
        is_longer = len(site.shape) > len(summary.keys or site.shape)
        has_grown = is_longer and not site.tags.isdisjoint(summary.tags) and site.only_adds_new_fields(summary)
        return not site.misfit(summary, self._may_adapt or has_grown)

    def _edges_at(self, node: int) -> list[tuple[int, Key, int]]:
        if not self._incident:
            self._incident = {each: [] for each in self._domains}
            for edge in self._graph.edges:
                self._incident[edge[0]].append(edge)
                self._incident[edge[2]].append(edge)
        return self._incident[node]

    def _propagate(self, edges: list[tuple[int, Key, int]]) -> None:
        """Narrows both ends of each edge, and then those of the edges that this concerns."""
        domains, narrowed = self._domains, self._narrowed
        while edges:
            changed: dict[int, None] = {}
            for rows in self._budget.batches(len(edges)):
                for holder, key, node in edges[rows.start : rows.stop]:
                    case = domains[holder], key, domains[node]
                    holders, held = narrowed.get(case) or narrowed.setdefault(case, self._narrow(*case))
                    if not held:
                        raise _Conflict(node, self._narrow(domains[holder], key, -1)[1])
                    if holders != case[0]:
                        self._restrict(holder, holders)
                        changed[holder] = None
                    if held != case[2]:
                        self._restrict(node, held)
                        changed[node] = None
            edges = [edge for node in changed for edge in self._edges_at(node)]

    def _narrow(self, holders: int, key: Key, held: int) -> tuple[int, int]:
        kept = allowed = 0
        for number in _bits(holders):
            if sites := self._sites[number].slot(key).sites & held:
                kept |= 1 << number
                allowed |= sites
        return kept, allowed

    def _misfit(self, node: int, wanted: int) -> _Misfit:
        summary = self._graph.summaries[node]
        sites = [self._sites[at] for at in _bits(wanted) if self._sites[at].kind == summary.kind]
        sites.sort(key=lambda site: site.likeness(summary), reverse=True)
        causes = filter(None, (site.misfit(summary, self._may_adapt) for site in sites))
        return _Misfit(node, next(causes, f"the program never has such a {summary.kind.lower()} there now"))
