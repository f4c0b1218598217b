"""Functions, blocks and instructions.

Every instruction is a call, to an intrinsic, a function or an import. Registers may be assigned many times,
and must be written before they are read. Failed checks do not split blocks: `fail#...` is an instruction.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from enum import Enum

from ..abi.layout import ANY_WORD, NO_REFERENCES, STRING_BYTES_OFFSET, STRING_HEADER, WORD
from ..abi.signatures import Signature, StructKind
from ..base.source import NO_SPAN, Span
from .types import BOOL, F64, I64, KIND_WORDS, REF, STR, VOID, Type

# What a call may do besides giving a result.
PURE, READS, WRITES, FAILS = 0, 1, 2, 4
ANYTHING = READS | WRITES | FAILS


class Operand:
    """What an instruction reads. Operands are compared by identity, even constants."""

    __slots__ = ("type",)
    type: Type


class Reg(Operand):
    """A register, local to one function."""

    __slots__ = ("name",)

    def __init__(self, type: Type, name: str = "") -> None:
        self.type = type
        self.name = name  # The variable that it holds, if any.


class Const(Operand):
    """A float for F64; otherwise a signed 64-bit integer, 0 or 1 for BOOL."""

    __slots__ = ("value",)

    def __init__(self, type: Type, value: int | float) -> None:
        self.type = type
        self.value = value


class Datum(Operand):
    """Static memory. As an operand it is its own address."""

    __slots__ = (
        "address",
        "content",
        "is_address_taken",
        "is_for_reports",
        "number_in_archive",
        "layout",
        "links",
        "name",
        "private",
        "size",
        "span",
        "writable",
    )

    def __init__(self, name: str, size: int, private: bool, writable: bool = True, type: Type = REF) -> None:
        self.type = type
        self.name = name
        self.size = size
        self.private = private  # The runtime's: outside the program's memory.
        self.writable = writable
        self.layout = NO_REFERENCES
        self.content: dict[int, bytes] = {}  # By offset; the rest is zero.
        self.links: dict[int, tuple[Datum | FunctionRef, int]] = {}  # Words that hold another's address, plus some.
        self.address = -1
        self.span = NO_SPAN  # Of its declaration.
        self.number_in_archive = -1  # See ir/archive.py.
        self.is_for_reports = False  # Only the report of a failure reads it.
        self.is_address_taken = False  # By the archive's code, which the optimiser cannot see.

    @property
    def is_archived(self) -> bool:
        """Whether it belongs to the precompiled code, and so has its address already."""
        return self.number_in_archive >= 0


class Slot(Operand):
    """Memory in the function's frame, not cleared. As an operand it is its own address."""

    __slots__ = ("name", "size", "traced")

    def __init__(self, name: str, size: int, traced: bool) -> None:
        self.type = REF
        self.name = name
        self.size = size
        self.traced = traced  # Whether it may hold references.


class FunctionRef(Operand):
    """The number by which `cms#call` finds a function. Never 0."""

    __slots__ = ("function",)

    def __init__(self, function: Function) -> None:
        self.type = I64
        self.function = function


def integer(value: int) -> Const:
    return Const(I64, value)


def zero(type: Type) -> Const:
    return Const(type, 0.0 if type is F64 else 0)


TRUE, FALSE = Const(BOOL, 1), Const(BOOL, 0)


class Access:
    """What alias analysis knows of a load or a store. Accesses of different kinds never overlap; "" may overlap any."""

    def __init__(self, kind: str = "", reads_back: Callee | None = None) -> None:
        self.kind = kind
        self.reads_back = reads_back  # The load that gives back what was stored, if that is a whole word.


class Callee:
    """What an instruction calls: an intrinsic, a function or an import. Callees are compared by identity."""

    __slots__ = ("effect", "name", "parameter_types", "result")

    # Only an intrinsic sets these. They are here so that a pass can ask them of any callee.
    primitive = ""  # What a back end selects instructions for.
    fault = ""  # The row of abi/faults.py that it stops with, if its first argument is true.
    cell = ""  # The register of the instance that it reads, or writes if it has an argument.
    width = 0  # The bytes that it loads, or stores if it has no result, at its first argument plus its second.
    access: Access | None = None  # Set for the loads and stores of memory that a program can change.

    def __init__(self, name: str, parameter_types: Sequence[Type], result: Type, effect: int) -> None:
        self.name = name
        self.parameter_types = tuple(parameter_types)
        self.result = result
        self.effect = effect

    def __repr__(self) -> str:
        return self.name


class Import(Callee):
    """A function of the host: `system#NAME`, `host#NAME` for a host builtin, or `extern#NAME`."""

    __slots__ = ("is_extern", "is_system", "parameter_names", "signature")

    def __init__(self, name: str, signature: Signature) -> None:
        super().__init__(name, *machine_signature(signature), ANYTHING)
        self.signature = signature
        self.parameter_names: Sequence[str] = ()  # If it is declared with any.
        self.is_system = name.startswith("system#")  # It serves the runtime, and never calls back.
        self.is_extern = name.startswith("extern#")  # The embedder serves it, and may call back.


def machine_signature(signature: Signature) -> tuple[list[Type], Type]:
    """A result of two words returns the other through `cms#second#set`."""
    words = [word for kind in signature.parameters for word in KIND_WORDS[kind.name]]
    if isinstance(signature.result, StructKind):
        return [REF, *words], VOID
    return words, (*KIND_WORDS[signature.result.name], VOID)[0]


class Inlined:
    """The call that an instruction's function was inlined at."""

    __slots__ = ("call", "function", "outer")

    def __init__(self, function: str, call: Span, outer: Inlined | None) -> None:
        self.function = function
        self.call = call
        self.outer = outer


class Instr:
    """A call to `op`. Its result goes to `dst`, if it has one and anything wants it."""

    __slots__ = ("args", "dst", "inlined", "op", "span")

    def __init__(
        self, op: Callee, dst: Reg | None, args: Sequence[Operand], span: Span, inlined: Inlined | None = None
    ) -> None:
        self.op = op
        self.dst = dst
        self.args = args
        self.span = span
        self.inlined = inlined


class Phi:
    """Only while the optimiser runs: the register takes the value for the block that control came from."""

    __slots__ = ("dst", "values")

    def __init__(self, dst: Reg, values: dict[Block, Operand]) -> None:
        self.dst = dst
        self.values = values


class Exit(Enum):
    """How a block ends."""

    JUMP = "jump"  # To the only target.
    BRANCH = "branch"  # To the first target if the value is true, else to the second.
    SWITCH = "switch"  # To the target that the value numbers, or else to the last.
    RETURN = "return"
    STOP = "stop"  # Not reached: the last instruction fails.


class Block:
    """Straight code: its phis, its instructions, and an exit that reads `value` and goes to one of `targets`."""

    __slots__ = ("cold", "exit", "few_trips", "finite", "inlined", "instrs", "phis", "span", "targets", "value")

    def __init__(self, cold: bool = False) -> None:
        self.phis: list[Phi] = []
        self.instrs: list[Instr] = []
        self.exit = Exit.STOP
        self.value: Operand | None = None
        self.targets: list[Block] = []
        self.cold = cold  # Seldom reached.
        self.few_trips = False  # Of a loop's header: the loop ends too soon to need a test of the limits.
        self.finite = False  # Of a loop's header: its counter is known to reach its bound.
        self.span = NO_SPAN  # Of a loop's header: where a limit that strikes in an empty loop is reported.
        self.inlined: Inlined | None = None  # The calls that `span` was inlined at.

    def end(self, exit: Exit, value: Operand | None = None, targets: Sequence[Block] = ()) -> None:
        """Sets how the block ends."""
        self.exit, self.value, self.targets = exit, value, list(targets)

    def steps(self) -> list[Phi | Instr]:
        """The phis, then the instructions."""
        return [*self.phis, *self.instrs]

    def target_if(self, holds: bool) -> Block:
        """Where its branch goes."""
        return self.targets[0 if holds else 1]

    def retarget(self, old: Block, new: Block) -> None:
        """Sends its edges to `old` to `new` instead. It changes no phi."""
        self.targets = [new if target is old else target for target in self.targets]


class Function(Callee):
    """The first block is the entry, and nothing jumps to it."""

    __slots__ = (
        "blocks",
        "cold",
        "in_ssa",
        "inline",
        "last_flow",
        "parameters",
        "pending",
        "reenters",
        "runtime",
        "signature",
        "span",
    )

    def __init__(self, name: str, parameters: Sequence[Reg], result: Type, span: Span = NO_SPAN) -> None:
        super().__init__(name, [parameter.type for parameter in parameters], result, ANYTHING)
        self.parameters = list(parameters)
        self.span = span
        self.blocks: list[Block] = []
        self.pending: Callable[[], None] | None = None  # Builds the body, if anything ever reaches the function.
        self.signature: Signature | None = None  # For callers in Python and in other languages.
        self.runtime = False
        self.reenters = False  # It calls the embedder, who may call back.
        self.in_ssa = False  # Each register is written once, and phis join values.
        self.last_flow: object = None  # Kept by `Flow.of`.
        self.inline = False
        self.cold = False

    @property
    def is_of_runtime(self) -> bool:
        """Written in guest/runtime/, not made by the compiler."""
        return self.runtime and not self.name.startswith("<")

    def complete(self) -> None:
        """Builds the body now, if it is still pending."""
        build, self.pending = self.pending, None
        if build:
            build()

    def instrs(self) -> Iterator[Instr]:
        for block in self.blocks:
            yield from block.instrs

    def operands(self) -> Iterator[Operand]:
        """Every operand that the function reads, as often as it reads it."""
        for block in self.blocks:
            for phi in block.phis:
                yield from phi.values.values()
            for instr in block.instrs:
                yield from instr.args
            if block.value is not None:
                yield block.value

    def slots(self) -> list[Slot]:
        """The slots that it uses, in the order of their first use."""
        return list(dict.fromkeys(operand for operand in self.operands() if type(operand) is Slot))


def glue(name: str, parameter_types: Sequence[Type], result: Type = VOID) -> Function:
    """An empty function of the compiler's own, which counts as part of the runtime."""
    function = Function(name, [Reg(type) for type in parameter_types], result)
    function.runtime = True
    return function


class Module:
    """A program's own code and data. What it reaches from here is linked in."""

    def __init__(self, private: bool = False) -> None:
        self.private = private
        self.start: list[Function] = []  # Run in order when an instance is made.
        self.main: Function | None = None  # Takes nothing; an I64 result is the exit status.
        self.exports: dict[str, Function] = {}
        self.helpers: dict[str, Function] = {}  # What the host calls to read and fill collections.
        self.externs: dict[str, Span] = {}  # What the embedder must supply, reached or not.
        self.stack_layout = ANY_WORD
        self.layout: tuple[int, int, int] | None = None  # A `.bin`'s mem_size, sp_init and heap_base.
        self.data: list[Datum] = []  # Placed first and in this order, whether or not code reaches it.
        self.reached: list[Datum] = []  # All that code reached before it was optimised. Each keeps its place.
        self.globals: list[tuple[int, Span]] = []  # The size of each: it counts against the memory, reached or not.
        self.positions: list[Datum] = []  # The word of each tape that holds its source position.
        self.private_tape_bytes = 0
        self._strings: dict[bytes, Datum] = {}

    def string(self, text: bytes) -> Datum:
        """The constant string with these bytes. Equal strings share one datum."""
        if text not in self._strings:
            datum = self._strings[text] = Datum("", STRING_HEADER + len(text), self.private, False, STR)
            datum.content = {0: len(text).to_bytes(WORD, "little"), STRING_HEADER: text}
            datum.links = {STRING_BYTES_OFFSET: (datum, STRING_HEADER)}
        return self._strings[text]

    def holds_string(self, text: bytes, datum: Datum) -> bool:
        """Whether this datum is the one that `string` gives for these bytes."""
        return self._strings.get(text) is datum
