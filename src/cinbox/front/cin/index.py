"""What an editor needs of an analysis: the trees, each symbol with its place and type, and each use of one.

The checker tells the index of every name that it resolves. A symbol is known by the place of its declaration, so all
the instances of a generic share theirs, and it shows the types of the first. The body of a generic that has no instance
is never checked, so its names have no uses. An ordinary compilation has no index, and never imports this module.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from ...base.source import NO_SPAN, Source, Span, make_span, span_end, span_start
from ..unit import Unit
from . import builtins, syntax
from .generics import Bindings, Template
from .symbols import BUILTIN_CONSTANTS, Constant, Function, GenericFunction, Global, Local, Namespace
from .types import COLLECTION_NOUNS, NAMED, Field, Record, Type

Entity = Local | Constant | Global | Field | Function | Type


@dataclass(frozen=True, slots=True)
class Symbol:
    """Something that has a name."""

    name: str
    kind: str  # "local", "parameter", "global", "constant", "function", "type", "field" or "method".
    type: str  # As CIN writes it. A function has its signature, and a type its keyword.
    span: Span  # Of the name in its declaration, which may be in the library. A builtin has NO_SPAN.
    owner: str = ""  # The type that a field or a method belongs to.


class Index:
    """Is filled by `analyse`."""

    def __init__(self, unit: Unit) -> None:
        self._unit = unit
        self.trees: dict[Source, list[syntax.Node]] = {}  # The declarations of each of the user's files.
        self.uses: dict[Span, Symbol] = {}  # By the span of the name, in the user's files. Declarations are not uses.
        self._symbols: dict[Span | tuple[str, str, str], Symbol] = {}

    @property
    def symbols(self) -> list[Symbol]:
        """Those of the program, those that it imports, the builtins, and the built-in members that it uses."""
        return [*self._symbols.values()]

    def symbol_at(self, offset: int) -> Symbol | None:
        """The symbol whose use or declaration holds this offset of the compilation, or ends at it."""
        places = [*self.uses.items(), *((symbol.span, symbol) for symbol in self.symbols if symbol.span)]
        return next((symbol for span, symbol in places if span_start(span) <= offset <= span_end(span)), None)

    def uses_of(self, symbol: Symbol) -> list[Span]:
        """The places that name a symbol, in the order of the text."""
        return sorted(span for span, used in self.uses.items() if used is symbol)

    def _intern(self, symbol: Symbol) -> Symbol:
        return self._symbols.setdefault(symbol.span or (symbol.kind, symbol.owner, symbol.name), symbol)

    def declare(self, name: str, entity: Entity, owner: Type | None = None, is_parameter: bool = False) -> Symbol:
        """The symbol for what a name stands for. `owner` is the type that has it as a field."""
        if isinstance(entity, Type):
            return self._declare_type(name, entity)
        if entity.span in self._symbols:
            return self._symbols[entity.span]
        if isinstance(entity, Function):
            kind, owner = "method" if entity.receiver else "function", entity.receiver
            return self._intern(Symbol(name, kind, _signature(name, entity), entity.span, str(owner or "")))
        if isinstance(entity, Local) and not entity.span:
            return self._intern(Symbol(name, "parameter", str(entity.type), NO_SPAN, str(entity.type)))  # `this`
        kind = "parameter" if is_parameter else _KINDS[type(entity)]
        return self._intern(Symbol(name, kind, str(entity.type), entity.span, str(owner or "")))

    def _declare_type(self, name: str, type: Type) -> Symbol:
        if isinstance(type, Template):
            return self._declare_record(type.node)
        if isinstance(type, Record):
            keyword = "struct" if type.body is type else "class"
            return self._intern(Symbol(name, "type", keyword, type.span))
        return self._intern(Symbol(name, "type", name, NO_SPAN))

    def _declare_record(self, node: syntax.Struct) -> Symbol:
        return self._intern(Symbol(node.name, "type", "class" if node.is_class else "struct", node.span))

    def use(self, name: syntax.Name, entity: Entity, owner: Type | None = None) -> None:
        """Notes that a name stands for a variable, a constant, a field or a function."""
        is_field = isinstance(entity, Field)
        self.uses.setdefault(name.span, self.declare(name.name, entity, owner if is_field else None))

    def use_builtin(self, name: syntax.Name, kind: str, type: Type, owner: Type | None = None) -> None:
        """Notes a use of a built-in function, method or field, which has given a value of this `type`."""
        if kind == "function":
            symbol = self._declare_builtin(name.name)
        else:
            written = f"{name.name}(...) -> {type}" if kind == "method" else str(type)
            symbol = self._intern(Symbol(name.name, kind, written, NO_SPAN, str(owner)))
        self.uses.setdefault(name.span, symbol)

    def use_type(self, home: Namespace, written: syntax.TypeName) -> None:
        """Notes a written type, without its arguments. Type parameters and the built-in types have no uses."""
        while isinstance(home, Bindings) and written.name not in home.types:
            home = home.outer
        if home.is_generic or written.name in NAMED or not (type := home.types.get(written.name)):
            return
        enum = home.shared.enums.get(written.name)
        symbol = self._declare_enum(written.name, enum) if enum else self.declare(written.name, type)
        start = span_start(written.span)
        self.uses.setdefault(make_span(start, start + len(written.name)), symbol)

    def _declare_enum(self, name: str, span: Span) -> Symbol:
        return self._intern(Symbol(name, "type", "enum", span))

    def _declare_builtin(self, name: str) -> Symbol:
        known = self._symbols.get(("function", "", name))
        return known or self._intern(Symbol(name, "function", builtins.signature(self._unit, name), NO_SPAN))

    def use_constants(self, expression: syntax.Node, lookup: Callable[[str], object]) -> None:
        """Notes the names in a constant expression."""
        waiting = [expression]
        while waiting:
            match node := waiting.pop():
                case syntax.Name() if isinstance(found := lookup(node.name), (Constant, Global, Local)):
                    self.use(node, found)
                case syntax.Unary():
                    waiting.append(node.operand)
                case syntax.Binary():
                    waiting += (node.left, node.right)

    def finish(self, program: Namespace) -> None:
        """Adds the symbols of the top level that nothing has used."""
        for name, value in (BUILTIN_CONSTANTS | program.values).items():
            self.declare(name, value)
        for name in [*program.functions]:
            if function := program.function(name):
                self.declare(name, function)
        for name, type in program.types.items():
            if enum := program.shared.enums.get(name):
                self._declare_enum(name, enum)
            else:
                self.declare(name, type)
                self._declare_members(type)
        for name in builtins.names():
            self._declare_builtin(name)
        for name in (*NAMED, *COLLECTION_NOUNS):
            self._intern(Symbol(name, "type", name, NO_SPAN))

    def _declare_members(self, type: Type) -> None:
        if isinstance(type, Template):
            for field in type.node.fields:
                written = _written(field.type) + "[]" * len(field.dimensions)
                self._intern(Symbol(field.name, "field", written, field.span, type.name))
            for name, define in type.definitions.items():
                header = define().header
                self._intern(Symbol(name, "method", _written_signature(header), header.span, type.name))
        elif isinstance(type, Record):
            for name, declared in type.fields.items():
                self.declare(name, declared, type)
            for name, method in type.methods.items():
                self.declare(name, method)


_KINDS = {Local: "local", Constant: "constant", Global: "global", Field: "field"}


def _signature(name: str, function: Function) -> str:
    if isinstance(function, GenericFunction):
        return _written_signature(function.definition.header)
    return name + str(function).removeprefix(function.name)


def _written_signature(header: syntax.Function) -> str:
    generic = f"<{', '.join(header.type_parameters)}>" if header.type_parameters else ""
    parameters = [f"{_written(each.type)}{'[]' * len(each.dimensions)} {each.name}" for each in header.parameters]
    return f"{header.name}{generic}({', '.join(parameters)}) -> {_written(header.result) if header.result else 'void'}"


def _written(type: syntax.TypeName) -> str:
    arguments = [_written(each) for each in type.arguments]
    if type.name == "function":
        name = f"function({', '.join(arguments[:-1])}) -> {arguments[-1]}"
    else:
        name = f"{type.name}<{', '.join(arguments)}>" if arguments else type.name
    return name + "[]" * type.views
