"""`VM.load`: the host checks the saved types against the program's, and the mover reads the values."""

from __future__ import annotations

from itertools import chain

from ...abi import state as s
from ...abi import transfer as t
from ...abi.layout import CONTROL, WORD
from ...base.errors import StateError
from ..instance import Instance
from .description import Description, description_of, shapes_of
from .format import Document, check_size, damaged, path_to_node, unpack
from .matching import Matching
from .mover import Mover, MoverCode, beside, in_place_of
from .views import follow


def load_state(vm: Instance, mover_code: MoverCode, data: bytes) -> None:
    """Gives an instance that is at rest the saved state, or raises and changes nothing."""
    description = description_of(vm, "load")
    check_size(len(data), vm.map.mem_size)
    document = unpack(data)
    has_references = bool(vm.executable.compiled.collector_data)
    with (in_place_of if has_references else beside)(vm, mover_code) as mover:
        mover.instance.call(lambda: _Load(document, description, mover).run())
        if not has_references:
            for type, start in zip(description.globals.values(), description.addresses, strict=True):
                end = start + description.types[type].size
                vm.bytes[start:end] = mover.instance.bytes[start:end]
    for name in description.tables.keys() & document.globals.keys():
        vm.words[description.tables[name] // WORD] = 1
    vm.words[CONTROL["random_state"]] = document.random
    vm.words[CONTROL["random_seeded"]] = 1


class _Load:
    """One load, inside a call of the mover."""

    def __init__(self, document: Document, description: Description, mover: Mover) -> None:
        self._document, self._description, self._mover = document, description, mover
        self._matching = Matching(document, description, mover.crossing)
        self._renumberings = self._matching.renumberings()

    def run(self) -> None:
        document, mover = self._document, self._mover
        if self._description.chill:
            from .sites import fit_to_sites

            document = fit_to_sites(document, self._description.chill, self._matching, mover.crossing)
        shapes = self._put_shapes()
        functions, aliases = self._function_records(shapes), self._alias_records(shapes)
        tables = mover.put_words(functions), len(functions), mover.put_words([*chain(*aliases)]), len(aliases)
        words = mover.run("<load>", shapes[-1], *tables, message=b"".join([document.values, document.nodes]))
        if words[t.TRANSFER_STATUS] != s.LOAD_DONE:
            raise self._error(words)
        mover.instance.limits.check_time()

    def _put_shapes(self) -> list[int]:
        shapes = shapes_of(self._description)
        for type, (_, numbers) in self._renumberings.items():
            shapes[type].kind = t.SHAPE_RENUMBERED
            shapes[type].length = self._mover.put_words([type, len(numbers), *chain(*numbers.items())])
        return self._mover.put_shapes(shapes)

    def _function_records(self, shapes: list[int]) -> list[int]:
        """By saved number. A heap that has elements takes only the order that they were arranged by."""
        matching, mover = self._matching, self._mover
        heaps = {row.identity: row for row in self._description.types if row.kind == "heap"}
        in_order = matching.heaps_in_order()
        natural = [each for each in in_order if heaps[each].has_natural_order] + [-each for each in heaps]
        unchanged = {each for each in heaps if not matching.has_renumbered(each)}

        records = [0] * max(1, len(self._document.functions))
        records[0] = mover.put_words([0, 0, 0, len(natural), *natural])
        for number, function in matching.functions.items():
            saved = self._document.functions[number]
            holders = [function.holder, *(-each for each in function.orders)]
            if saved and saved.digest == function.digest:
                holders += unchanged.intersection(function.orders)
            records[number] = mover.put_function(function, shapes, holders)
        return records

    def _alias_records(self, shapes: list[int]) -> list[list[int]]:
        """The records of abi/state.py. A view whose base is gone has none, and so keeps its own elements."""
        description, own_types = self._description, self._matching.types
        addresses = dict(zip(description.globals, description.addresses, strict=True))
        views = {alias.node for alias in self._document.aliases}
        records = []
        for alias in self._document.aliases:
            self._mover.crossing.count_work(len(alias.path))
            if alias.base in views:
                raise damaged("a view is based on another")
            is_global = isinstance(alias.base, str)
            base = description.globals.get(str(alias.base)) if is_global else own_types.get(alias.base_type)
            if base is None or alias.type not in own_types:
                continue
            view = description.types[own_types[alias.type]]
            if found := follow(description.types, view, description.types[base], is_global, alias.path):
                offset, room = found
                if isinstance(alias.base, str):
                    records.append([alias.node, view.identity, 0, 0, addresses[alias.base] + offset, room])
                else:
                    records.append([alias.node, view.identity, alias.base, shapes[base], offset, room])
        return records

    def _error(self, words: list[int]) -> StateError:
        status, detail = words[t.TRANSFER_STATUS], words[t.TRANSFER_DETAIL]
        if status == s.LOAD_DAMAGED:
            return damaged("a value is not of its type")
        if status == s.LOAD_LOST_MEMBER:
            enum, _ = self._renumberings[words[t.TRANSFER_OBJECT]]
            names = [name for name, number in enum.members.items() if number == detail]
            cause = (
                f"{names[0]}, which is gone" if names else f"{detail}, which is no member, and the members have changed"
            )
            return StateError(f"Cannot load a value of the enum {enum.name}: it is {cause}")
        causes = {
            s.LOAD_LOST_FUNCTION: self._matching.why_lost(detail),
            s.LOAD_LOST_ORDER: "the order of this heap has changed",
            s.LOAD_SAME_KEYS: "two of its keys are now the same, or the data is damaged",
        }
        path = path_to_node(self._document, words[t.TRANSFER_NODE], self._mover.crossing)
        return StateError(f"Cannot load {path}: {causes[status]}")
