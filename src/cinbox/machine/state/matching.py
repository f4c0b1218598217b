"""Finds which of a program's types and functions the saved ones are, and words the error where one has changed."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from ...base.errors import StateError
from ..crossing import Budget
from .description import Description, ProgramFunction
from .format import Document, Function, Type

_WHOLE_NUMBERS = ("int", "enum")
_DEEPEST_NAME = 4
_LONGEST_PATH = 200


class Changed(Exception):
    """A type has changed. The message gives the place, and both types."""


def type_text(types: Sequence[Type], type: Type, depth: int = 0) -> str:
    """A type as a program would write it."""
    if depth > _DEEPEST_NAME:
        return "..."
    parts = [type_text(types, types[part], depth + 1) for part in type.parts[:2]]
    if type.kind in ("array", "view") and parts:
        name, bracket, inner = parts[0].partition("[")
        return f"{name}[{type.length or ''}]{bracket}{inner}"
    if type.kind == "cell" and parts:
        return f"a shared {parts[0]}"
    if type.kind in ("struct", "class", "enum"):
        return f"{type.kind} {type.name}" if depth == 0 else type.name
    if type.kind == "dynamic":
        return "a Chill value"
    return type.name or (f"{type.kind}<{', '.join(parts)}>" if parts else type.kind)


class Matching:
    """Making one raises StateError if a global has changed its type, or anything that it leads to has."""

    def __init__(self, document: Document, description: Description, budget: Budget) -> None:
        self._saved, self._program, self._budget = document, description, budget
        self._pairs: set[tuple[int, int]] = set()
        self.types: dict[int, int] = {}  # The program's type for a saved one.
        self.functions: dict[int, ProgramFunction] = {}  # By saved number.
        self.lost: dict[int, str] = {}  # Why a saved function has none.
        for name, type in document.globals.items():
            if name in description.globals:
                try:
                    self._match_types(type, description.globals[name], name)
                except Changed as changed:
                    raise StateError(f"Cannot load {changed}") from None
        self._match_functions()

    def _match_types(self, saved: int, own: int, path: str) -> None:
        waiting = [(saved, own, path)]
        pairs: dict[tuple[int, int], None] = {}
        for saved, own, path in waiting:
            if (saved, own) in self._pairs or (saved, own) in pairs:
                continue
            old, new = self._saved.types[saved], self._program.types[own]
            self._budget.count_work(1 + len(new.fields))
            if not _is_same(old, new):
                was, now = type_text(self._saved.types, old), type_text(self._program.types, new)
                raise Changed(f"{path}: its type was {was}, and is now {now}")
            pairs[saved, own] = None
            path = path[:_LONGEST_PATH]
            inner = path if old.kind in ("class", "cell") else path + "[]"
            waiting += [(one, other, inner) for one, other in zip(old.parts, new.parts, strict=True)]
            common = [name for name in new.fields if name in old.fields]
            waiting += [(old.fields[name], new.fields[name], f"{path}.{name}") for name in common]
        self._pairs.update(pairs)
        for saved, own in pairs:
            self.types.setdefault(saved, own)

    def _match_functions(self) -> None:
        own_groups = _by_name(self._program.functions)
        for key, saved in _by_name(self._saved.functions).items():
            self._budget.count_work(len(saved))
            own = own_groups.get(key, [])
            for number, position in _pair_off(saved, own).items():
                old, new = self._saved.functions[number], self._program.functions[position]
                assert old and new
                try:
                    self._match_captures(old, new)
                    self.functions[number] = new
                except Changed as changed:
                    self.lost[number] = f"it captures {str(changed).removeprefix('.')}"

    def _match_captures(self, old: Function, new: Function) -> None:
        for name in self._program.types[new.captures].fields:
            if name not in self._saved.types[old.captures].fields:
                raise Changed(f"{name} now, and did not before")
        self._match_types(old.captures, new.captures, "")

    def why_lost(self, number: int) -> str:
        """The cause for an error about a closure of this saved function."""
        function = self._saved.functions[number] if 0 <= number < len(self._saved.functions) else None
        name = function.name.removeprefix("/") if function else "?"
        cause = self.lost.get(number, "the program has no such function value there now")
        return f"it is the function {name}, and {cause}"

    def renumberings(self) -> dict[int, tuple[Type, dict[int, int]]]:
        """For each enum of the program whose members have changed: the saved enum, and the new number for each old."""
        found = {}
        for saved, own in self._pairs:
            old, new = self._saved.types[saved], self._program.types[own]
            if new.kind == "enum" and _is_renumbered(old, new):
                numbers = {} if 0 in old.members.values() else {0: 0}  # That of a variable that was never assigned.
                numbers |= {at: new.members[name] for name, at in reversed(old.members.items()) if name in new.members}
                found[own] = old, numbers
        return found

    def heaps_in_order(self) -> set[int]:
        """The identities of the heaps whose saved elements still compare as they did."""
        heaps: dict[int, bool] = {}
        for saved, own in self._pairs:
            old, new = self._saved.types[saved], self._program.types[own]
            if new.kind == "heap":
                heaps[new.identity] = heaps.get(new.identity, True) and self._compares_alike(old.parts[0], new.parts[0])
        return {identity for identity, is_in_order in heaps.items() if is_in_order}

    def _compares_alike(self, saved: int, own: int) -> bool:
        """Structs compare field by field, and a new field is the same in all."""
        old, new = self._saved.types[saved], self._program.types[own]
        self._budget.count_work(1)
        if new.kind == "enum":
            return not _is_renumbered(old, new)
        if list(old.fields) != [name for name in new.fields if name in old.fields]:
            return False
        return all(self._compares_alike(type, new.fields[name]) for name, type in old.fields.items())

    def has_renumbered(self, identity: int) -> bool:
        """Whether the heap's elements hold an enum whose members have changed."""
        enums = self.renumberings()
        waiting = [row.parts[0] for row in self._program.types if row.identity == identity]
        seen = set(waiting)
        for type in waiting:
            row = self._program.types[type]
            inner = {*row.parts, *row.fields.values()} - seen
            seen |= inner
            waiting += inner
        return not seen.isdisjoint(enums)


def _is_same(old: Type, new: Type) -> bool:
    """Whether they are the same apart from their parts. An enum is an int to CIN."""
    if old.kind != new.kind and old.kind in _WHOLE_NUMBERS and new.kind in _WHOLE_NUMBERS:
        return not old.parts
    return (old.kind, old.name, old.length, len(old.parts)) == (new.kind, new.name, new.length, len(new.parts))


def _is_renumbered(old: Type, new: Type) -> bool:
    """Whether a member has moved or is gone. A new name at its number may mean something else."""
    return any(new.members.get(name) != number for name, number in old.members.items())


_Sibling = tuple[int, Function]  # With its number.


def _by_name(functions: Sequence[Function | None]) -> dict[tuple[str, str], list[_Sibling]]:
    """The functions of each name and type, in the order of the text. Only anonymous ones and generics have siblings."""
    groups = defaultdict(list)
    for number, function in enumerate(functions):
        if function and number:
            groups[function.name, function.type].append((number, function))
    return {key: sorted(group, key=lambda sibling: sibling[1].place) for key, group in groups.items()}


def _pair_off(saved: list[_Sibling], own: list[_Sibling]) -> dict[int, int]:
    """The program's number for each saved sibling that it still has.

    A sibling is known by its text. One that has been edited is known by its position, if the rest have kept theirs.
    """
    if (
        len(saved) == len(own)
        and sum(old.digest != new.digest for (_, old), (_, new) in zip(saved, own, strict=True)) <= 1
    ):
        return {old: new for (old, _), (new, _) in zip(saved, own, strict=True)}
    by_digest = defaultdict(list)
    for number, function in reversed(own):
        by_digest[function.digest].append(number)
    return {number: by_digest[each.digest].pop() for number, each in saved if by_digest[each.digest]}
