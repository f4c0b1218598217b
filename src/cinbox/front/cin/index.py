"""What an editor needs of an analysis: the trees, each symbol with its place, type and scope, and each use of one.

The checker tells the index of every name that it resolves. A symbol is known by the place of its declaration, so all
the instances of a generic share theirs. Three more steps find the names that the checker alone would pass over:
`tolerant.py` reads statements with syntax errors, `salvage.py` goes through those with other errors, and
`open_generics.py` checks each generic with its type parameters left open.

An ordinary compilation has no index, and never imports these modules.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Container
from dataclasses import dataclass, field
from typing import NamedTuple

from ...base.source import NO_SPAN, Source, Span, make_span, span_end, span_start
from ..unit import Problem, Unit
from . import builtins, check_collections, syntax, text
from .extents import Extent, end_of
from .generics import Template
from .lexer import NAME, every_token
from .parse import LOST, parse_file
from .symbols import BUILTIN_CONSTANTS, Constant, Function, GenericFunction, Global, Local, Namespace
from .tolerant import EditorParser
from .types import COLLECTION_NOUNS, NAMED, STRING, Collection, Field, FunctionType, Record, Sequence, Type

Entity = Local | Constant | Global | Field | Function | Type


class Signature(NamedTuple):
    """What a call takes and gives, as CIN writes it."""

    name: str
    parameters: tuple[str, ...]
    result: str = ""  # Empty if it is not known.

    def __str__(self) -> str:
        call = f"{self.name}({', '.join(self.parameters)})"
        return f"{call} -> {self.result}" if self.result else call


@dataclass(slots=True, eq=False)
class Symbol:
    """Something that has a name."""

    name: str
    kind: str  # "local", "parameter", "global", "constant", "function", "type", "field" or "method".
    type: str  # As CIN writes it. A function has its signature, and a type its keyword. Empty if an error hides it.
    span: Span  # Of the name in its declaration, which may be in the library. A builtin has NO_SPAN.
    owner: str = ""  # The type that a field or a method belongs to.
    scope: Extent | None = None  # Where it is in sight, unless it is a member or of the top level.
    signature: Signature | None = None  # Of a function, a method, or a variable that holds a function.
    entity: Entity | None = field(default=None, repr=False)  # The checker's own. Of a built-in member, its owner.


class Access(NamedTuple):
    """A name after a dot, which may be unknown or not yet written."""

    owner_start: int
    owner: Type


class Index:
    """Is filled by `analyse`. Offsets are those of the compilation."""

    def __init__(self, unit: Unit) -> None:
        self._unit = unit
        self.trees: dict[Source, list[syntax.Node]] = {}  # The declarations of each of the user's files.
        self.uses: dict[Span, Symbol] = {}  # By the span of the name, in the user's files. Declarations are not uses.
        self.accesses: dict[Span, Access] = {}  # By the span of the name.
        self.unknown: dict[Span, Problem] = {}  # The names that nothing declares.
        self.top_level: list[Symbol] = []  # The program's, the imported and the built-in, less those that are hidden.
        self.imported_functions: set[str] = set()  # Even those that the program replaces.
        self.lost: list[tuple[int, int]] = []  # Where each part starts and stops that a syntax error has cut out.
        self.salvaged: set[syntax.Node] = set()
        self.shows_open_types = False  # While it is set, the type of a local replaces what an instance gave it.
        self._symbols: dict[Span | tuple[str, str, str], Symbol] = {}
        self._declarators: dict[Span, syntax.Declarator] = {}
        self._scoped: list[Symbol] = []
        self._scope_ends: list[int] = []  # Of the scopes that the checker has open.
        self._receivers: dict[Extent, Local] = {}  # The `this` of each method's body.

    # What an editor asks.

    @property
    def symbols(self) -> list[Symbol]:
        """Those of the program, those that it imports, and the builtins. `members` gives those of built-in types."""
        return [*self._symbols.values()]

    def symbol_named(self, name: Span) -> Symbol | None:
        """The symbol that the name with this span uses or declares."""
        return self.uses.get(name) or self._symbols.get(name)

    def uses_of(self, symbol: Symbol) -> list[Span]:
        """The places that name a symbol, in the order of the text."""
        return sorted(span for span, used in self.uses.items() if used is symbol)

    def scoped_at(self, offset: int) -> list[Symbol]:
        """The locals, parameters and type parameters whose scopes hold an offset, the innermost first."""
        found = [each for each in self._scoped if each.scope and each.scope.holds(offset)]
        return sorted(found, key=lambda symbol: symbol.span, reverse=True)

    def visible_at(self, offset: int) -> list[Symbol]:
        """All that a plain name may mean at an offset. Of two symbols with one name, the first hides the second."""
        visible = self.scoped_at(offset)
        for body, this in self._receivers.items():
            if body.holds(offset):
                visible += [self.declare("this", this), *self.members(this.type)]
        return visible + self.top_level

    def owner_before(self, dot: int) -> Type | None:
        """The type of what stands before the `.` at this offset."""
        following = [span for span, access in self.accesses.items() if access.owner_start < dot < span_start(span)]
        return self.accesses[min(following)].owner if following else None

    def members(self, type: Type) -> list[Symbol]:
        """The fields and methods of a type, which may be built in."""
        if isinstance(type, Record) and type.template:
            return self._template_members(type.template)
        if isinstance(type, Record):
            fields = [self.declare(name, declared, type) for name, declared in type.fields.items()]
            return fields + [self._declare_method(type, define().header) for define in type.definitions.values()]
        return [self._builtin_member(name, type) for name in _builtin_member_names(type)]

    # What the checker tells.

    def parse(self, source: Source) -> list[syntax.Node]:
        """Parses one of the user's files, and keeps its tree."""
        nodes = self.trees[source] = parse_file(self._unit, source, EditorParser)
        self.lost = self._unit.shared[LOST]
        for node in nodes:
            for each in (node, *node.methods) if isinstance(node, syntax.Struct) else (node,):
                if isinstance(each, (syntax.Struct, syntax.Function)) and each.type_parameters:
                    self._declare_type_parameters(source, each)
        return nodes

    def open_function(self, function: Function, body: syntax.Block) -> None:
        """Opens the scope of a function's body, with its parameters."""
        self.open_scope(body)
        for parameter in function.parameters:
            if parameter.span:
                self.declare_local(parameter.name, parameter).kind = "parameter"
            else:
                self._receivers[Extent(span_start(body.span), end_of(body))] = parameter

    def open_scope(self, node: syntax.Node) -> None:
        """The locals that follow are in sight up to the end of `node`."""
        self._scope_ends.append(span_start(node.closing) if isinstance(node, syntax.Block) else end_of(node))

    def close_scope(self) -> None:
        self._scope_ends.pop()

    def declare_local(self, name: str, entity: Local | Constant) -> Symbol:
        """Enters a variable or a constant of the innermost scope."""
        symbol = self.declare(name, entity)
        if self.shows_open_types or not symbol.type:
            symbol.type, symbol.signature = str(entity.type), _signature_of_value(name, entity.type)
        return self._in_scope(symbol)

    def note_declarator(self, declarator: syntax.Declarator) -> None:
        """Keeps how the type of a variable or a field is written."""
        self._declarators[declarator.span] = declarator

    def declare_without_type(self, declarator: syntax.Declarator) -> None:
        """Enters a local whose declaration has an error."""
        written = "" if declarator.type.name == "var" else written_type(declarator)
        self._in_scope(self._intern(Symbol(declarator.name, "local", written, declarator.span)))

    def declare(self, name: str, entity: Entity, owner: Type | None = None) -> Symbol:
        """The symbol for what a name stands for. `owner` is the type that has it as a field."""
        if isinstance(entity, Type):
            return self._declare_type(name, entity)
        if entity.span in self._symbols:
            return self._symbols[entity.span]
        if isinstance(entity, Function):
            kind, signature = "method" if entity.receiver else "function", _signature(name, entity)
            symbol = Symbol(name, kind, str(signature), entity.span, str(entity.receiver or ""), signature=signature)
        elif isinstance(entity, Local) and not entity.span:  # `this`
            symbol = Symbol(name, "parameter", str(entity.type), NO_SPAN, str(entity.type))
        else:
            symbol = Symbol(name, _KINDS[type(entity)], str(entity.type), entity.span, str(owner or ""))
            symbol.signature = _signature_of_value(name, entity.type)
        symbol.entity = entity
        return self._intern(symbol)

    def use(self, name: syntax.Name, entity: Entity, owner: Type | None = None) -> None:
        """Notes that a name stands for a variable, a constant, a field or a function."""
        is_field = isinstance(entity, Field)
        self.uses.setdefault(name.span, self.declare(name.name, entity, owner if is_field else None))

    def use_scoped(self, name: str, span: Span, is_type: bool = False) -> None:
        """Notes a name that the checker has no entity for: a type parameter, or a local without a type."""
        for symbol in self.scoped_at(span_start(span)):
            if symbol.name == name and (symbol.kind == "type") == is_type:
                self.uses.setdefault(span, symbol)
                return

    def use_builtin(self, name: syntax.Name) -> None:
        """Notes a call of a built-in function."""
        self.uses.setdefault(name.span, self._declare_builtin(name.name))

    def use_member(self, access: syntax.Node, name: syntax.Name, owner: Type) -> None:
        """Notes a name after a dot, before it is checked. For a struct or a class, `use` follows if it has the name."""
        self.accesses.setdefault(name.span, Access(span_start(access.span), owner))
        if name.name in _builtin_member_names(owner):
            self.uses.setdefault(name.span, self._builtin_member(name.name, owner))

    def use_type(self, home: Namespace, written: syntax.TypeName) -> None:
        """Notes a written type, without its arguments. The types of numbers and strings have no uses."""
        if written.name in NAMED:
            return
        name = _span_of_name(written)
        if home.is_generic:
            self.use_scoped(written.name, name, is_type=True)
        if name in self.uses:
            return
        if enum := home.shared.enums.get(written.name):
            self.uses[name] = self._declare_enum(written.name, enum)
        elif type := home.type(written.name):
            self.uses[name] = self.declare(written.name, type)
        elif written.name in COLLECTION_NOUNS:
            self.uses[name] = self._builtin_type(written.name)

    def use_as_value(self, written: syntax.TypeName, lookup: Callable[[str], Entity | None], this: Type | None) -> None:
        """Notes that what was parsed as a type names a value, as `a` and `b` do in the comparison `a<b> c`."""
        if (entity := lookup(written.name)) and not (isinstance(entity, Local) and not entity.name):
            self.use(syntax.Name(_span_of_name(written), written.name), entity, this)

    def use_constants(self, expression: syntax.Node, lookup: Callable[[str], object]) -> None:
        """Notes the names in a constant expression."""
        waiting = [expression]
        while waiting:
            match node := waiting.pop():
                case syntax.Name() if isinstance(found := lookup(node.name), (Constant, Global)):
                    self.use(node, found)
                case syntax.Name() if isinstance(found, Local):
                    self.use_scoped(node.name, node.span)
                case syntax.Unary():
                    waiting.append(node.operand)
                case syntax.Binary():
                    waiting += (node.left, node.right)

    def finish(self, program: Namespace, functions: list[Function]) -> None:
        """Lists the top level, with the symbols that nothing has used. `functions` include those that are replaced."""
        for each in functions:
            if not each.receiver:
                self.declare(each.name, each)
        top = self.top_level
        top += [self.declare(name, value) for name, value in program.values.items()]
        top += [self.declare(name, function) for name in [*program.functions] if (function := program.function(name))]
        for name, type in program.types.items():
            enum = program.shared.enums.get(name)
            top.append(self._declare_enum(name, enum) if enum else self.declare(name, type))
            if isinstance(type, Template):
                self._template_members(type)
            else:
                self.members(type)
        top += [self.declare(name, value) for name, value in BUILTIN_CONSTANTS.items() if name not in program.values]
        top += [self._declare_builtin(name) for name in builtins.names() if name not in program.functions]
        top += [self._builtin_type(name) for name in (*NAMED, *COLLECTION_NOUNS) if name not in program.types]
        if program.shared.enums:
            self._show_enums(program.shared.enums)

    def _show_enums(self, enums: Container[str]) -> None:
        """To the checker an enum is an int. This gives the symbols their types as those are written."""
        for span, declarator in self._declarators.items():
            if (symbol := self._symbols.get(span)) and _names_any(declarator.type, enums):
                symbol.type = _written(declarator.type) + _sizes(symbol.type, len(declarator.dimensions))
        for node in (node for tree in self.trees.values() for node in tree):
            if isinstance(node, syntax.Enum):
                for name, _ in node.members:
                    if symbol := self._symbols.get(name.span):
                        symbol.type = node.name
            for each in node.methods if isinstance(node, syntax.Struct) else (node,):
                if isinstance(each, syntax.Function) and (symbol := self._symbols.get(each.span)):
                    symbol.signature = written_signature(each)
                    symbol.type = str(symbol.signature)

    # Symbols, each made once.

    def _intern(self, symbol: Symbol) -> Symbol:
        return self._symbols.setdefault(symbol.span or (symbol.kind, symbol.owner, symbol.name), symbol)

    def _in_scope(self, symbol: Symbol) -> Symbol:
        if not symbol.scope:
            symbol.scope = Extent(span_end(symbol.span), self._scope_ends[-1])
            self._scoped.append(symbol)
        return symbol

    def _declare_type_parameters(self, source: Source, generic: syntax.Struct | syntax.Function) -> None:
        """The tree has only their names, which are the first after the generic's own."""
        scope = Extent(span_end(generic.span), end_of(generic))
        tokens = every_token(source, scope.start - source.base, scope.end - source.base)
        names = (token for token in tokens if token.kind == NAME)
        for name, token in zip(generic.type_parameters, names, strict=False):
            self._scoped.append(self._intern(Symbol(name, "type", "type", token.span, scope=scope)))

    def _declare_type(self, name: str, type: Type) -> Symbol:
        if isinstance(type, Template):
            keyword = "class" if type.node.is_class else "struct"
            return self._intern(Symbol(name, "type", keyword, type.node.span, entity=type))
        if isinstance(type, Record):
            keyword = "struct" if type.body is type else "class"
            return self._intern(Symbol(name, "type", keyword, type.span, entity=type))
        return self._builtin_type(name)

    def _builtin_type(self, name: str) -> Symbol:
        return self._intern(Symbol(name, "type", name, NO_SPAN))

    def _declare_enum(self, name: str, span: Span) -> Symbol:
        return self._intern(Symbol(name, "type", "enum", span))

    def _declare_builtin(self, name: str) -> Symbol:
        if known := self._symbols.get(("function", "", name)):
            return known
        parameters, result = builtins.signature(self._unit, name)
        signature = Signature(name, tuple(parameters), result)
        return self._intern(Symbol(name, "function", str(signature), NO_SPAN, signature=signature))

    def _builtin_member(self, name: str, owner: Type) -> Symbol:
        kind, written = ("field", "int") if name == "length" else ("method", f"{name}(...)")
        return self._intern(Symbol(name, kind, written, NO_SPAN, str(owner), entity=owner))

    def _declare_method(self, owner: Type, header: syntax.Function) -> Symbol:
        signature = written_signature(header)
        return self._intern(Symbol(header.name, "method", str(signature), header.span, str(owner), signature=signature))

    def _template_members(self, template: Template) -> list[Symbol]:
        """They show the types that are written, in place of those of the instance that first used them."""
        members = []
        for declarator in template.node.fields:
            members.append(self._intern(Symbol(declarator.name, "field", "", declarator.span)))
            members[-1].type = written_type(declarator)
        for define in template.definitions.values():
            header = define().header
            members.append(self._declare_method(template, header))
            members[-1].signature = written_signature(header)
            members[-1].type = str(members[-1].signature)
        for member in members:
            member.owner = template.name
        return members


_KINDS = {Local: "local", Constant: "constant", Global: "global", Field: "field"}


def _span_of_name(written: syntax.TypeName) -> Span:
    start = span_start(written.span)
    return make_span(start, start + len(written.name))


def _names_any(written: syntax.TypeName, names: Container[str]) -> bool:
    return written.name in names or any(_names_any(each, names) for each in written.arguments)


def _sizes(type: str, count: int) -> str:
    """The first `count` dimensions at the end of a type's text, such as `[3][]`."""
    dimensions = re.findall(r"\[\d*\](?=[\[\]\d]*$)", type)
    return "".join(dimensions[:count])


def _builtin_member_names(type: Type) -> list[str]:
    if type is STRING:
        return ["length", *text.METHODS]
    if isinstance(type, (Collection, Sequence)):
        return ["length", *check_collections.methods_of(type)]
    return []


def _signature(name: str, function: Function) -> Signature:
    if isinstance(function, GenericFunction):
        return written_signature(function.definition.header)
    written = function.parameters[1:] if function.receiver else function.parameters
    return Signature(name, tuple(f"{each.type} {each.name}".rstrip() for each in written), str(function.result))


def _signature_of_value(name: str, type: Type) -> Signature | None:
    if not isinstance(type, FunctionType):
        return None
    return Signature(name, tuple(map(str, type.parameters)), str(type.result))


def written_signature(header: syntax.Function) -> Signature:
    """A function's signature, from its syntax alone."""
    generic = f"<{', '.join(header.type_parameters)}>" if header.type_parameters else ""
    parameters = tuple(f"{written_type(each)} {each.name}" for each in header.parameters)
    return Signature(header.name + generic, parameters, _written(header.result) if header.result else "void")


def written_type(declarator: syntax.Declarator) -> str:
    """A variable's type, from its syntax alone. It shows no sizes."""
    return _written(declarator.type) + "[]" * len(declarator.dimensions)


def _written(type: syntax.TypeName) -> str:
    arguments = [_written(each) for each in type.arguments]
    if type.name == "function":
        name = f"function({', '.join(arguments[:-1])}) -> {arguments[-1]}"
    else:
        name = f"{type.name}<{', '.join(arguments)}>" if arguments else type.name
    return name + "[]" * type.views
