"""The frames and objects of a stopped program, as the page draws them.

A *cell* is a variable or a part of a value. It holds text, or an arrow to an object, or a struct or array that lies in
place. The picture is of bounded size: collections are folded, and only the nearest objects and calls are in it.

Comparing it with an earlier picture shows what has changed. An object that has left the picture is garbage only if the
picture is *whole*, which means that nothing is left out that could still lead to the object.
"""

from __future__ import annotations

import re
from collections import deque
from itertools import islice
from typing import Any, NamedTuple

from ..abi.layout import REFERENCE_MASK
from ..debug.machine import Machine, control_word, read_word
from ..debug.stack import TOP_LEVEL, Frame, Stack
from ..debug.values import Compound, Opaque, Scalar, Value
from ..ir.debug_info import DebugInfo
from ..ir.model import Datum, Reg
from ..ir.types import REF

Json = dict[str, Any]

MORE_OBJECTS = "objects"  # The key of `unfolded` that raises the number of objects.

_FOLDED_PARTS = 16
_MOST_OBJECTS = 32
_MOST_CELLS = 400  # Past this many, only what the user has unfolded shows all its parts.
_OUTER_FRAMES, _INNER_FRAMES = 2, 6
_MOST_FRAMES_COUNTED = 500
_LONGEST_TEXT = 48
_WITHOUT_REFERENCES = re.compile(r"((list|set|heap|map)<)?((int|float|bool|string)(, )?)+>?(\[\d*\])?")
_ARRAY_LENGTH = re.compile(r"\[\d+\]")


class Place(NamedTuple):
    """Something that lies at an address of the engine's, for the view of the memory."""

    address: int
    name: str


class Picture:
    """`unfolded` gives, by a value's id, how many more parts than usual to show. `path` is the main file's."""

    def __init__(self, machine: Machine, stack: Stack, info: DebugInfo, path: str, unfolded: dict[str, int]) -> None:
        self._machine = machine
        self._unfolded = unfolded
        self._heap = range(control_word(machine, "heap_base"), control_word(machine, "heap_end"))
        self.frames: list[Json] = []  # Outermost first, after the globals.
        self.objects: dict[str, Json] = {}  # By id.
        self.places: list[Place] = []
        self._is_whole = True
        self._cells: dict[str, Json] = {}  # By the owner's id and the label.
        self._drawn: set[str] = set()  # The ids of the objects, and of the values that lie in place.
        self._addresses: set[int] = set()  # Theirs.
        self._waiting: deque[tuple[str, Compound]] = deque()

        calls = [*islice(stack.frames(), _MOST_FRAMES_COUNTED)]
        lines = (call.place.line for call in calls if call.place and call.place.path == path)
        self.line = next(lines, 0)
        self._add_globals(stack, info)
        self._add_calls(stack, calls)
        while self._waiting:
            self._add_object(*self._waiting.popleft())
        self._is_whole = self._is_whole and not any(map(self._holds_unseen_object, calls))

    def mark_changes(self, before: Picture) -> None:
        """Marks the cells that differ from those of an earlier picture, and the new objects, and adds the garbage."""
        for key, cell in self._cells.items():
            old = before._cells.get(key)
            if old:
                cell["isChanged"] = (old.get("text"), old.get("target")) != (cell.get("text"), cell.get("target"))
            else:
                owner = key.partition("/")[0]
                cell["isChanged"] = owner in before._drawn or owner not in self.objects
        for id, drawn in self.objects.items():
            drawn["isNew"] = before._is_whole and id not in before.objects
        for id, drawn in before.objects.items() if self._is_whole else ():
            if id not in self._drawn and drawn["isOnHeap"]:
                self.objects[id] = drawn | {"isGarbage": True}

    def _add_globals(self, stack: Stack, info: DebugInfo) -> None:
        if variables := stack.globals():
            self._add_frame("globals", "Globals", 0, variables)
        for variable in info.globals:
            if isinstance(datum := variable.words[0], Datum):
                self.places.append(Place(datum.address, variable.name))

    def _add_calls(self, stack: Stack, calls: list[Frame]) -> None:
        is_counted = len(calls) < _MOST_FRAMES_COUNTED
        inner, outer = calls[:_INNER_FRAMES], calls[_INNER_FRAMES:][-_OUTER_FRAMES:] if is_counted else []
        for call in reversed(outer):
            self._add_call(stack, call)
        if folded := len(calls) - len(inner) - len(outer):
            self._is_whole = False
            self.frames.append({"id": "folded", "name": f"{'' if is_counted else 'over '}{folded} more calls"})
        for call in reversed(inner):
            self._add_call(stack, call)

    def _add_call(self, stack: Stack, call: Frame) -> None:
        self.places.append(Place(call.address, call.function))
        if call.function != TOP_LEVEL:  # Its variables are the globals.
            line = call.place.line if call.place else 0
            self._add_frame(f"{call.address:x} {call.function}", call.function, line, stack.locals(call))

    def _add_frame(self, id: str, name: str, line: int, variables: dict[str, Value]) -> None:
        cells = [self._cell(id, label, value) for label, value in variables.items()]
        self.frames.append({"id": id, "name": name, "line": line, "cells": cells})

    def _add_object(self, id: str, value: Compound) -> None:
        self.objects[id] = self._parts(id, value) | {"isOnHeap": value.address in self._heap}
        self.places.append(Place(value.address, value.type_name))

    def _cell(self, owner: str, label: str, value: Value) -> Json:
        cell = self._cells[f"{owner}/{label}"] = {"label": _shortened(label), "type": value.type_name}
        if isinstance(value, Scalar):
            cell |= {"text": _shortened(value.text), "isNull": value.is_null}
            if isinstance(value.plain, Opaque) and value.plain.number in self._heap:  # A closure, with its variables.
                self._is_whole = False
            return cell

        id = f"{value.address:x} {_ARRAY_LENGTH.sub('[]', value.type_name)}"  # A view of an array is that array.
        if id in self._drawn:
            cell["target"] = id
        elif not value.is_reference:
            self._note_drawn(id, value)
            cell["inPlace"] = self._parts(id, value)
        elif len(self.objects) + len(self._waiting) < _MOST_OBJECTS + self._unfolded.get(MORE_OBJECTS, 0):
            self._note_drawn(id, value)
            self._waiting.append((id, value))
            cell["target"] = id
        else:
            self._is_whole = False
            cell |= {"target": id, "unfolds": MORE_OBJECTS}
        return cell

    def _note_drawn(self, id: str, value: Compound) -> None:
        self._drawn.add(id)
        self._addresses.add(value.address)

    def _parts(self, id: str, value: Compound) -> Json:
        usual = _FOLDED_PARTS if len(self._cells) < _MOST_CELLS else 2
        shown = usual + self._unfolded.get(id, 0)
        if shown < value.length and not _WITHOUT_REFERENCES.fullmatch(value.type_name):
            self._is_whole = False
        is_numbered = value.shape in ("sequence", "set")
        cells = [
            self._cell(id, label.strip("[]") if is_numbered else label, part) for label, part in value.parts(0, shown)
        ]
        return {"id": id, "type": value.type_name, "shape": value.shape, "length": value.length, "cells": cells}

    def _holds_unseen_object(self, call: Frame) -> bool:
        """Whether the middle of a statement holds an object that no variable does, as `f(g())` holds `g`'s result."""
        for register in call.site.live:
            if isinstance(register, Reg) and register.type is REF:
                target = read_word(self._machine, call.address + call.site.layout.offsets[register]) & REFERENCE_MASK
                if target in self._heap and target not in self._addresses:
                    return True
        return False


def _shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_TEXT else text[: _LONGEST_TEXT - 1] + "…"
