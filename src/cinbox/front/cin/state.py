"""Describes a CIN program's globals for saved state (ir/state.py), with the types and the closures that they may reach.

An enum is only a name for `int`, so the checker forgets it. Here a type is described as it was written, which lets a
load follow members that have been renumbered.
"""

from __future__ import annotations

import os

from ...abi.collections import ENTRY_KEY
from ...base.source import USER, Span, span_start
from ...ir import model
from ...ir.state import State, text_digest
from . import syntax
from .lower_memory import global_address
from .ordering import has_order
from .symbols import Function, Global
from .types import (
    ADDRESS,
    BOOL,
    INT,
    Array,
    Class,
    Collection,
    FunctionType,
    Struct,
    Type,
    View,
    cell_of,
    in_memory,
    innermost,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ...ir.state import Row
    from .analysis import Analysis
    from .lower import Lowering

Written = syntax.TypeName | None


class _Cell(Type):
    """How a closure holds a variable that it shares: by the address of its value."""

    def __init__(self, value: Type) -> None:
        super().__init__(value.name, *ADDRESS.words)
        self.value = value


def describe_state(analysis: Analysis, lowering: Lowering, state: State, is_main: bool) -> None:
    """Adds the globals of the program, and those of the library modules that it imports."""
    prefix = "" if is_main else os.path.basename(analysis.source.name) + ":"
    named = {prefix + variable.name: variable for variable in analysis.globals}
    library = analysis.program.shared.library
    for file in sorted(library.imported_by_program, key=lambda file: file.stem) if library else ():
        named |= {f"{file.stem}.cin:{name}": each for name, each in file.values.items() if isinstance(each, Global)}
    if not named:
        return
    describer = _Describer(analysis, state)
    for name, variable in named.items():
        datum = global_address(lowering, variable)
        assert isinstance(datum, model.Datum)
        state.add_global(name, describer.declared(variable.type, variable.span), datum)
        describer.globals[datum] = variable.type
    state.after_lowering.append(describer.finish)


class _Describer:
    """Gives types their rows. Those that a type leads to wait their turn, since a chain of classes may be long."""

    def __init__(self, analysis: Analysis, state: State) -> None:
        self._program = analysis.program
        self._shared = analysis.program.shared
        self._state = state
        self.globals: dict[model.Datum, Type] = {}
        self._numbers: dict[tuple[Type, object], int] = {}
        self._identities: dict[Type, int] = {}
        self._cells: dict[Type, _Cell] = {}
        self._waiting: list[tuple[Row, Type, Written]] = []

    def declared(self, type: Type, span: Span) -> int:
        """The number of the type of the variable or field that is declared at the span."""
        return self._number(type, self._shared.written_types.get(span))

    def _number(self, type: Type, written: Written = None) -> int:
        key = (type, self._enums_in(type, written))
        if key not in self._numbers:
            row: Row = {}
            self._numbers[key] = self._state.add_type(row)
            self._identities.setdefault(type, self._numbers[key] + 1)
            self._waiting.append((row, type, written if key[1] else None))
        return self._numbers[key]

    def _enums_in(self, type: Type, written: Written) -> object:
        """The names of the enums among the type's elements, nested as they are; or None if it has none."""
        inner = innermost(type.value if isinstance(type, _Cell) else type)
        if written and inner is INT and written.name in self._shared.enum_members:
            return written.name
        if written and isinstance(inner, Collection) and written.name == inner.noun:
            names = tuple(map(self._enums_in, inner.arguments, written.arguments))
            return names if any(names) else None
        return None

    def finish(self) -> None:
        """Describes all the types, and each function that one of them may hold."""
        by_type: dict[Type, list[tuple[Function, model.Function]]] = {}
        for function, code in self._shared.closures.items():
            own_type = self._program.function_type([each.type for each in function.parameters], function.result)
            by_type.setdefault(own_type, []).append((function, code))
        described: dict[Function, Row] = {}
        for row, type, written in self._waiting:  # Describing one may append more.
            row |= self._row(type, written) | {"size": type.size, "identity": self._identities[type]}
            row["layout"] = type.layout
            for function, code in by_type.pop(type, ()):
                described[function] = self._add_function(function, code, type)
        for type, identity in self._identities.items():
            if isinstance(type, Collection) and type.noun == "heap":
                for function, row in described.items():
                    if None in type.orders or function in type.orders:
                        row["orders"].append(identity)
        self._expose_viewable_globals()

    def _row(self, type: Type, written: Written) -> Row:
        match type:
            case Array():
                return {"kind": "array", "parts": [self._number(type.element, written)], "length": type.length}
            case View():
                return {"kind": "view", "parts": [self._number(type.element, written)]}
            case _Cell():
                return {"kind": "cell", "parts": [self._number(type.value, written)]}
            case Class():
                return {"kind": "class", "name": type.name, "parts": [self._number(type.body)]}
            case Struct():
                return self._struct_row(type)
            case Collection():
                return self._collection_row(type, written)
            case FunctionType():
                return {"kind": "function", "name": type.name}
        if written:
            return {"kind": "enum", "name": written.name, "members": self._shared.enum_members[written.name]}
        return {"kind": type.name}

    def _struct_row(self, struct: Struct) -> Row:
        fields = {name: self.declared(field.type, field.span) for name, field in struct.fields.items()}
        offsets = [field.offset for field in struct.fields.values()]
        return {"kind": "struct", "name": struct.name, "fields": fields, "offsets": offsets}

    def _collection_row(self, type: Collection, written: Written) -> Row:
        from .collection_types import key_shape

        arguments = written.arguments if written else [None] * len(type.arguments)
        row: Row = {"kind": type.noun, "parts": list(map(self._number, type.arguments, arguments))}
        if type.noun == "heap":
            row["order"] = self._number(self._program.function_type([type.element, type.element], BOOL))
            row["has_natural_order"] = has_order(type.element)
        elif type.noun != "list":
            row["offsets"] = [ENTRY_KEY, type.value_offset] if type.noun == "map" else [ENTRY_KEY]
            row["entry_size"], row["entry_layout"] = type.element.size, type.element.layout
            row["letters"] = (key_shape(type.arguments[0]) or b"").decode()
        return row

    def _add_function(self, function: Function, code: model.Function, type: Type) -> Row:
        from .lower_closures import closure_layout

        struct, fields = closure_layout(function.captures or {})
        captures = {}
        for local in function.captures or ():
            is_shared = local.is_boxed or in_memory(local.type)
            held = self._cells.setdefault(local.type, _Cell(local.type)) if is_shared else local.type
            captures[local.name] = self.declared(held, local.span)
        closure = {"kind": "struct", "fields": captures, "offsets": [field.offset for field in fields]}
        row: Row = {
            "name": _path_of(function),
            "type": type.name,
            "digest": text_digest(self._text_of(function)),
            "place": span_start(function.span),
            "captures": self._state.add_type(closure | {"size": struct.size, "layout": struct.layout}),
            "holder": self._identities[type],
            "orders": [],
        }
        self._state.functions.append((code, row, function.closure))
        if function.closure:
            self._state.kept.append(function.closure)
        return row

    def _text_of(self, function: Function) -> str:
        if not function.end:
            return ""
        source = self._shared.source_of(function.end)
        start, end = (span_start(span) - source.base for span in (function.span, function.end))
        return (source.text or "")[start:end] if source.owner == USER else ""

    def _expose_viewable_globals(self) -> None:
        """A load may point a view at a global that no code of this version takes the address of."""
        viewed = {cell_of(type.element) for type in self._identities if isinstance(type, View)}
        viewed |= {BOOL, INT} if not viewed.isdisjoint((BOOL, INT)) else set()
        shared = {cell_of(type) for type in self._cells if in_memory(type)}
        holds: dict[Type, bool] = {}

        def may_be_viewed(type: Type) -> bool:
            if type not in holds:
                cell = cell_of(type)
                parts = [field.type for field in cell.fields.values()] if isinstance(cell, Struct) else []
                is_whole = (isinstance(type, Array) and cell in viewed) or (in_memory(type) and cell in shared)
                holds[type] = is_whole or any(map(may_be_viewed, parts))
            return holds[type]

        for datum, type in self.globals.items():
            if not datum.is_archived and may_be_viewed(type):
                datum.is_address_taken = True


def _path_of(function: Function) -> str:
    """`outer/function` for an anonymous function."""
    names = [function.name]
    while function.outer:
        function = function.outer
        names.append(function.name)
    return "/".join(reversed(names))
