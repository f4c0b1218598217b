"""What names stand for: constants, variables and functions, and the namespace of a file's top level.

A symbol is one object from its declaration on. The typed tree refers to it, and each stage adds what it learns.
"""

from __future__ import annotations

from ...base.source import NO_SPAN, USER, Source, Span, span_start
from ...ir.model import Callee, Datum, Operand
from ..unit import Problem, Unit
from . import syntax
from .types import FLOAT, INT, VOID, Collection, FunctionType, Record, Struct, Type, in_memory

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import TypeAlias

    from ...ir import model
    from . import typed
    from .bundled import Bundle
    from .index import Index
    from .warner import Warner

    # Until its first use, a bundled function is only a callable that declares it, given its name.
    FunctionEntry: TypeAlias = "Function | Callable[[str], Function]"

FOREVER = -1  # A scope depth that outlasts any call.


class Constant:
    """A `const`, or a member of an enum."""

    def __init__(self, type: Type, value: int | float | bytes, span: Span = NO_SPAN) -> None:
        self.type = type
        self.value = value  # An int is exact: it wraps only where it is used.
        self.span = span
        self.enum_values: list[int] | None = None  # Of a member of an enum: the values of all the members.

    @property
    def is_member(self) -> bool:
        return self.enum_values is not None


# Every file sees these, unless it has a name of its own that hides one.
BUILTIN_CONSTANTS = {
    "PI": Constant(FLOAT, 3.141592653589793),
    "INT_MAX": Constant(INT, (1 << 63) - 1),
    "INT_MIN": Constant(INT, -(1 << 63)),
}


class Global:
    """A variable of the top level. Declarations of one name and type share it."""

    def __init__(self, name: str, type: Type, span: Span, private: bool = False) -> None:
        self.name = name
        self.type = type
        self.span = span
        self.private = private  # A bundled file's own: outside the program's memory.
        self.defined = True  # False while it is only declared extern.
        self.initial: typed.Items = []
        self.computed: typed.Items | None = None  # Its value instead, if collections must be made at the start.
        self.address: Operand | None = None  # Lowering gives it one.


class Local:
    """A parameter or a variable of a function, or a temporary without a name.

    `depth` counts the scopes around its declaration. `reach` is the depth of the outermost scope in which something may
    still refer to its elements; `escapes.py` works that out.
    """

    __slots__ = (
        "assigned_in_expression",
        "borrowed",
        "change",
        "declared_length",
        "depth",
        "is_assigned",
        "is_captured",
        "is_tested_for_null",
        "name",
        "reach",
        "span",
        "stores",
        "type",
        "uses",
        "viewed",
    )

    def __init__(self, name: str, type: Type, depth: int, span: Span = NO_SPAN) -> None:
        self.name = name
        self.span = span
        self.type = type
        self.depth = self.reach = depth
        self.viewed: list[Local] = []  # The locals of the same call whose elements it may view.
        self.borrowed: list[Local] = []  # Of a parameter: the callers' locals whose elements it may view.
        self.declared_length = 0  # Of an array parameter, which is a view whatever length it was given.
        self.uses = 0
        self.stores = 0  # The uses that only change it.
        self.is_tested_for_null = False
        self.assigned_in_expression = False  # Then a read must take a copy, which a later operand cannot change.
        self.is_assigned = False  # After its declaration.
        self.is_captured = False  # By an anonymous function.
        self.change = Change()  # Of the struct, array, object or collection that it names.

    @property
    def is_boxed(self) -> bool:
        """Whether it lives in a cell on the heap, so that the functions that share it see each other's stores."""
        return self.is_captured and self.is_assigned and not in_memory(self.type)

    @property
    def on_heap(self) -> bool:
        return self.reach < self.depth

    def outlive(self, depth: int) -> None:
        """Makes this local, and all that it may view, last as long as the scope at `depth`."""
        waiting = [self]
        while waiting:
            local = waiting.pop()
            if depth < local.reach:
                local.reach = depth
                waiting += local.viewed
                if depth == FOREVER:
                    waiting += local.borrowed


class Change:
    """Whether a value is changed: for certain, or through a variable that shares it. `changes.py` finds out."""

    __slots__ = ("is_certain", "sharers")

    def __init__(self) -> None:
        self.is_certain = False
        self.sharers: list[Change] = []

    def happens(self) -> bool:
        """The answer, once all functions have been checked."""
        reached, waiting = {self}, [self]
        while waiting:
            change = waiting.pop()
            if change.is_certain:
                return True
            waiting += set(change.sharers) - reached
            reached.update(change.sharers)
        return False


class Function:
    """A function of the program, of a bundled file or of the host. `home` is where its body's names are looked up."""

    def __init__(self, name: str, span: Span, parameters: list[Local], result: Type, home: Namespace) -> None:
        self.name = name
        self.span = span
        self.parameters = parameters
        self.result = result
        self.home = home
        self.modifiers: list[str] = []  # In bundled files: export, inline, cold.
        self.is_extern = False
        # Its body until that is checked. A bundled function has instead the means to parse it.
        self.source: syntax.Block | Callable[[], syntax.Block] | None = None
        self.body: list[typed.Statement] = []  # Until it is lowered.
        self.callee: Callee | None = None  # Lowering gives it one.
        self.receiver: Record | None = None  # Of a method, whose first parameter is then `this`.
        self.captures: dict[Local, None] | None = None  # Of an anonymous function: the outer locals that it names.
        self.outer: Function | None = None  # Of an anonymous function: the one that it stands in.
        self.end = NO_SPAN  # Its closing brace, if its body has been parsed with it.
        self.closure: Datum | None = None  # Lowering gives it one, if it is used as a value and captures nothing.

    def __str__(self) -> str:
        written = self.parameters[1:] if self.receiver else self.parameters
        parameters = ", ".join(f"{parameter.type} {parameter.name}".rstrip() for parameter in written)
        return f"{self.name}({parameters}) -> {self.result}"

    def has_signature_of(self, other: Function) -> bool:
        """Whether the two take and give the same types."""
        types = [[parameter.type for parameter in function.parameters] for function in (self, other)]
        return self.result is other.result and types[0] == types[1]


class Definition:
    """A function as it is written. `source` is its body, or in a bundled file the means to parse that."""

    def __init__(
        self, header: syntax.Function, source: syntax.Block | Callable[[], syntax.Block] | None, modifiers: list[str]
    ) -> None:
        self.header = header
        self.source = source  # None for an extern.
        self.modifiers = modifiers


class GenericFunction(Function):
    """A function or method with type parameters. Only its instances, which `generics.py` makes, have types."""

    def __init__(self, definition: Definition, home: Namespace, receiver: Record | None) -> None:
        super().__init__(definition.header.name, definition.header.span, [], VOID, home)
        self.definition = definition
        self.receiver = receiver
        self.instances: dict[tuple[Type, ...], Function] = {}

    def has_signature_of(self, other: Function) -> bool:
        return False


class Scope:
    """For the debug variant: where a statement or a condition is written, and the local names in sight there."""

    def __init__(self, span: Span, names: list[tuple[str, Local | Constant]]) -> None:
        self.span = span
        self.names = names  # One that is hidden by another of its name comes before that.


class Shared:
    """What all the namespaces of one compilation know of the types and functions that are made on demand."""

    def __init__(self, unit: Unit) -> None:
        self._unit = unit
        self.function_types: dict[tuple[Type, ...], FunctionType] = {}  # By parameters and result.
        self.unfinished: list[Struct] = []  # Instances of generics whose fields nothing may have asked for yet.
        self.unchecked: list[Function] = []  # Needed by code that has no checker at hand, such as a global's value.
        self.instance_count = 0
        self.collections: dict[tuple[str | Type, ...], Collection] = {}  # By noun and type arguments.
        self.enums: dict[str, Span] = {}  # Where each is declared.
        # For saved state: see `state.py`.
        self.enum_members: dict[str, dict[str, int]] = {}  # The number of each, by the enum's name.
        self.written_types: dict[Span, syntax.TypeName] = {}  # Of variables and fields, if there are enums.
        self.closures: dict[Function, model.Function] = {}  # Each function that is a value, with its closures' code.
        self.library: Bundle | None = None
        self.index: Index | None = None  # Only an editor asks for one.
        self.whole_functions: list[Function] = []  # Those of the user's that have been checked without an error.
        self.scopes: dict[typed.Statement, Scope] = {}  # Only for the debug variant.
        self.waiting_warners: list[Warner] = []
        self.characters: set[Span] = set()  # The variables and fields that the user has declared `char`.
        # What errors have left unknown: see `recovery.py`.
        self.doubtful: set[str] = set()
        self.lost_functions: set[str] = set()  # These are doubtful even if a builtin has the name.
        self.damaged_types: set[str] = set()
        self.has_lost_import = False  # Then every name is doubtful.

    @staticmethod
    def of(unit: Unit) -> Shared:
        """The one of a compilation."""
        shared: Shared = unit.shared.setdefault("CIN's namespaces", Shared(unit))
        return shared

    def source_of(self, span: Span) -> Source:
        """The file that holds a span. It is usually the main one, which saves importing a search."""
        main = self._unit.sources.sources[0]
        is_in_main = main.text is not None and 0 <= span_start(span) - main.base <= len(main.text)
        source = main if is_in_main else self._unit.sources.source_of(span)
        assert source
        return source

    def finish(self) -> None:
        """Declares those fields, to find their errors. The newest go first, so an endless expansion shows at once."""
        while self.unfinished:
            self.unfinished.pop().laid_out()


class Namespace:
    """The top level of the user's program, or of one bundled file."""

    is_generic = False  # Whether it binds type parameters: see `generics.py`.

    def __init__(self, unit: Unit, owner: str) -> None:
        self.unit = unit
        self.owner = owner
        self.shared = Shared.of(unit)
        self.values: dict[str, Constant | Global] = {}
        self.types: dict[str, Type] = {}
        self.string_bytes = 0  # In all its constants and initialisers.
        self.functions: dict[str, FunctionEntry] = {}

    @property
    def index(self) -> Index | None:
        """What is to be told of the names that are resolved here, if anything."""
        return self.shared.index if self.owner == USER else None

    def unless_lost(self, name: str, problem: Problem) -> Problem:
        """The error about a name that nothing declares, made silent if an earlier error may have lost the name."""
        is_doubtful = self.shared.has_lost_import or name in self.shared.doubtful
        if is_doubtful:
            return Problem(problem.span, "")
        if self.index:
            self.index.unknown.setdefault(problem.span, problem)
        return problem

    def value(self, name: str) -> Constant | Global | None:
        """The constant or global of this name."""
        return self.values.get(name) or BUILTIN_CONSTANTS.get(name)

    def type(self, name: str) -> Type | None:
        """The struct, class, enum or generic of this name."""
        return self.types.get(name)

    def function(self, name: str) -> Function | None:
        """The function of this name, which is declared now if this is its first use."""
        found = self.functions.get(name)
        if callable(found):
            found = self.functions[name] = found(name)
        return found

    def function_type(self, parameters: list[Type], result: Type) -> FunctionType:
        """The type of the function values that take and give these types."""
        key = (*parameters, result)
        if key not in self.shared.function_types:
            type = self.shared.function_types[key] = FunctionType(tuple(parameters), result)
            type.prototype = Function("function", NO_SPAN, [Local("", each, 0) for each in parameters], result, self)
        return self.shared.function_types[key]

    def methods_of(self, node: syntax.Struct) -> Mapping[str, Callable[[], Definition]]:
        """For each method of a struct or class of this file, what gives its definition."""

        def defining(method: syntax.Function) -> Callable[[], Definition]:
            return lambda: Definition(method, method.body, [])

        return {method.name: defining(method) for method in node.methods}

    def report(self, problem: Problem) -> None:
        """Reports an error in code whose names are looked up here."""
        self.unit.report(problem)
