"""What names stand for, and where each local array or struct must live."""

from __future__ import annotations

from ...base.source import Span
from ...ir.model import Callee, Operand
from . import syntax
from .types import Type

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from . import typed

FOREVER = -1  # A scope depth that outlasts any call.


class Constant:
    def __init__(self, type: Type, value: int | float | bytes, is_member: bool = False) -> None:
        self.type = type
        self.value = value  # An int is exact: it wraps only where it is used.
        self.is_member = is_member


class Global:
    def __init__(self, name: str, type: Type, span: Span, private: bool = False) -> None:
        self.name = name
        self.type = type
        self.span = span
        self.private = private
        self.defined = True
        self.initial: typed.Items = []
        self.address: Operand | None = None  # Lowering gives it one.


class Local:
    """`reach` is the outermost scope in which something may still refer to this variable's elements."""

    __slots__ = ("depth", "feeders", "name", "range_count", "reach", "type", "uses", "volatile")

    def __init__(self, name: str, type: Type, depth: int) -> None:
        self.name = name
        self.type = type
        self.depth = self.reach = depth
        self.feeders: list[tuple[Local, bool]] = []  # Whose elements it may view, and whether from another call.
        self.range_count = 0  # The size that an array parameter was declared with.
        self.uses = 0
        self.volatile = False  # Assigned in the middle of an expression, so a read must take a copy.

    @property
    def on_heap(self) -> bool:
        return self.reach < self.depth

    def may_view(self, origin: Local, across_call: bool = False) -> None:
        self.feeders.append((origin, across_call))
        if self.reach == FOREVER or not across_call:
            origin.outlive(self.reach)

    def outlive(self, depth: int) -> None:
        waiting = [self]
        while waiting:
            local = waiting.pop()
            if depth < local.reach:
                local.reach = depth
                waiting += [feeder for feeder, across_call in local.feeders if depth == FOREVER or not across_call]


class Function:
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
        self.callee: Callee | None = None

    def __str__(self) -> str:
        parameters = ", ".join(f"{parameter.type} {parameter.name}".rstrip() for parameter in self.parameters)
        return f"{self.name}({parameters}) -> {self.result}"

    def has_signature_of(self, other: Function) -> bool:
        types = [[parameter.type for parameter in function.parameters] for function in (self, other)]
        return self.result is other.result and types[0] == types[1]


class Namespace:
    """The top level of the user's program, or of one bundled file."""

    def __init__(self, owner: str) -> None:
        self.owner = owner
        self.values: dict[str, Constant | Global] = {}
        self.types: dict[str, Type] = {}
        self.string_bytes = 0  # In all its constants and initialisers.
        # Until its first use, a bundled function is only a callable that declares it, given its name.
        self.functions: dict[str, Function | Callable[[str], Function]] = {}

    def value(self, name: str) -> Constant | Global | None:
        return self.values.get(name)

    def type(self, name: str) -> Type | None:
        return self.types.get(name)

    def function(self, name: str) -> Function | None:
        found = self.functions.get(name)
        if callable(found):
            found = self.functions[name] = found(name)
        return found
