"""Prints a module as CMS that runs the same. It must not have been expanded or linked yet.

Only what the entry, the start functions and the exports reach is printed. Every register is static, and every datum but
a string literal is a `.block`. `.line` keeps the places that errors name. A function is first turned into rows; its
registers and labels are numbered afterwards, so only those that appear are declared.
"""

from __future__ import annotations

import math
import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, groupby
from typing import NamedTuple

from ..abi.layout import STRING_HEADER, WORD
from ..abi.signatures import (
    ArrayKind,
    CollectionKind,
    Kind,
    NamedKind,
    ObjectKind,
    OpaqueKind,
    RangeKind,
    Signature,
    StructKind,
    ViewKind,
)
from ..base.source import USER, Source, SourceMap, Span, encode, span_start
from . import ops
from .flow import reverse_postorder
from .graphs import Reach
from .intrinsics import INTRINSICS
from .model import Block, Const, Datum, Exit, Function, FunctionRef, Import, Instr, Module, Operand, Reg, Slot
from .spelling import FUNCTION_NUMBER, NAME_CHARACTER, NULL_STRING, SWITCH, quoted
from .types import F64, I64, REF, STR

_RESERVED = re.compile(r"cms#|Chill#|host#|extern#|print_(int64x?|string)$")
_BAD_START = re.compile(r"$|[#%]|[+-]?[0-9]")
_COMMENT_COLUMN = 56
_LONGEST_COMMENT = 100
_BYTES_PER_LINE = 32
_WORDS_PER_LINE = 8


def to_cms(module: Module, sources: SourceMap, is_runtime: Callable[[Function], bool]) -> Iterator[str]:
    """The lines of the program. A function of the runtime is not printed: it is an intrinsic of that name."""
    return _ModulePrinter(module, sources, is_runtime).lines()


def _statement(text: str, comment: str = "") -> str:
    comment = "".join(each if each.isprintable() else " " for each in comment.strip()[:_LONGEST_COMMENT])
    return f"    {text:{_COMMENT_COLUMN - 5}} ; {comment}" if comment else f"    {text}"


def _text(name: str) -> str:
    return quoted(encode(name))


def _signature(signature: Signature) -> str:
    definitions = [f"where {_kind(kind)}" for kind in signature.definitions]
    return " ".join([*map(_kind, signature.parameters), "->", _kind(signature.result), *definitions])


def _kind(kind: Kind) -> str:
    """In prefix order, so it needs no brackets."""
    match kind:
        case RangeKind():
            return f"range {kind.least} {kind.most}"
        case ViewKind():
            return f"view {_kind(kind.element)}"
        case ArrayKind():
            return f"array {kind.length} {_kind(kind.element)}"
        case OpaqueKind():
            return f"opaque {_text(kind.type_name)}"
        case NamedKind():
            return f"named {kind.number}"
        case ObjectKind():
            return f"object {_kind(kind.body)}"
        case CollectionKind():
            return " ".join([kind.noun, _text(kind.helpers), *map(_kind, kind.arguments)])
        case StructKind():
            fields = [f", {_text(field.name)} {field.offset} {_kind(field.kind)}" for field in kind.fields]
            return f"struct {_text(kind.type_name)} {kind.size} {len(fields)}{''.join(fields)}"
    return kind.name


def _float(value: float) -> str:
    if math.isfinite(value):
        return repr(value)
    sign = "-" if math.copysign(1, value) < 0 else ""
    return f"cms#float64#{sign}{abs(value)}"


class _Place(NamedTuple):
    """Where code came from. Both numbers are 0 if it has no place."""

    line: int
    file: int  # The number that `.source` gives it.
    text: str = ""  # Of the line.


class _Places:
    """Turns spans into lines of numbered files."""

    def __init__(self, sources: SourceMap) -> None:
        self._sources = sources.sources
        self._lines: dict[Source, tuple[list[str], list[int]]] = {}  # The lines, and the offset after each.
        self.numbers: dict[Source, int] = {}

    def find(self, span: Span) -> _Place:
        following = bisect_right(self._sources, span_start(span), key=lambda source: source.base)
        if not following:
            return _Place(0, 0)
        source = self._sources[following - 1]
        number = self.numbers.setdefault(source, len(self.numbers) + 1)
        offset = span_start(span) - source.base
        if source.text is None:
            return _Place(offset, number)
        if source not in self._lines:
            lines = source.text.split("\n")
            self._lines[source] = lines, list(accumulate(len(line) + 1 for line in lines))
        lines, ends = self._lines[source]
        index = bisect_right(ends, offset)
        return _Place(index + 1, number, lines[index])


class _ModulePrinter:
    def __init__(self, module: Module, sources: SourceMap, is_runtime: Callable[[Function], bool]) -> None:
        self.module = module
        self.places = _Places(sources)
        roots = [*module.start, *filter(None, [module.main]), *module.exports.values(), *module.helpers.values()]
        self.reach = Reach([*module.data, *roots], lambda function: not is_runtime(function))
        own = set(self.reach.functions)
        called = dict.fromkeys(instr.op for function in self.reach.functions for instr in function.instrs())
        self.externs = [each for each in called if isinstance(each, Import) and each.is_extern]
        self._taken = {*INTRINSICS, *(each.name for each in (*called, *self.reach.numbered) if each not in own)}
        self.names = {function: self._unused_name(function.name) for function in self.reach.functions}
        blocks = [datum for datum in self.reach.data if self._literal_text(datum) is None]
        reached = sum(datum.size for datum in blocks if datum.writable and not datum.private)
        if (unreached := sum(size for size, _ in module.globals) - reached) > 0:  # They count against the memory.
            blocks.append(Datum("unused globals", unreached, private=False))
        self.labels = {datum: f"#{number}" for number, datum in enumerate(blocks, 1)}

    def _unused_name(self, wanted: str) -> str:
        """A legal name like `wanted` that no other function has, nor any intrinsic."""
        legal = "".join(each if re.match(NAME_CHARACTER, each) and each.isprintable() else "_" for each in wanted)
        stem = "_" + legal if _RESERVED.match(legal) or _BAD_START.match(legal) else legal
        name, suffix = stem, len(self._taken) + len(stem)
        while name in self._taken:
            name = f"{stem}~{suffix}"
            suffix += 1
        self._taken.add(name)
        return name

    def _literal_text(self, datum: Datum) -> bytes | None:
        """The text of a datum that a string literal stands for; None for any other."""
        text = datum.content.get(STRING_HEADER)
        return text if text is not None and self.module.holds_string(text, datum) else None

    def constant(self, operand: Operand) -> str:
        """How CMS writes an operand that is neither a register nor a slot."""
        if isinstance(operand, Datum):
            return self.labels.get(operand) or quoted(self._literal_text(operand) or b"")
        if isinstance(operand, FunctionRef):
            return self.names.get(operand.function, operand.function.name)
        assert isinstance(operand, Const), operand
        if operand.type is STR:
            return NULL_STRING
        return _float(float(operand.value)) if operand.type is F64 else str(int(operand.value))

    def lines(self) -> Iterator[str]:
        module, names = self.module, self.names
        # These come first, because they number the sources that `.program` lists.
        functions = [list(_FunctionPrinter(self, function).lines()) for function in self.reach.functions]
        externs = list(self._externs())
        yield ".program"
        if module.main:
            yield _statement(f".entry {names[module.main]}")
        yield from (_statement(f".start {names[function]}") for function in module.start)
        yield _statement(f".frames {module.stack_layout}")
        if module.layout:
            yield _statement(".memory {}, {:#x}, {:#x}".format(*module.layout))
        for source, number in self.places.numbers.items():
            owner = "" if source.owner == USER else f", {source.owner}"
            yield _statement(f".source {number}, {_text(source.name)}{owner}")
        if externs:
            yield from ("", ".externs", *map(_statement, externs))
        yield from ("", ".exports")
        for name, function in (module.exports | module.helpers).items():
            alias = "" if name == names[function] else f", {_text(name)}"
            yield _statement(f".func {names[function]}{alias}")
        if self.labels:
            yield from ("", ".datas")
            placed = set(module.data)
            for datum in self.labels:
                yield from self._datum(datum, datum in placed)
        for lines in functions:
            yield from ("", *lines)

    def _externs(self) -> Iterator[str]:
        for imported in self.externs:
            yield f".func {_text(imported.name.removeprefix('extern#'))}, {_signature(imported.signature)}"
        for name, span in self.module.externs.items():
            place = self.places.find(span)
            yield f".require {_text(name)}, {place.line}, {place.file}"

    def _datum(self, datum: Datum, placed: bool) -> Iterator[str]:
        label = self.labels[datum]
        flags = {
            "constant": not datum.writable,
            "private": datum.private,
            "placed": placed,
            "string": datum.type is STR,
        }
        chosen = "".join(f", {flag}" for flag, holds in flags.items() if holds)
        yield _statement(f".block {label}, {datum.size}{chosen}", datum.name)
        if datum.layout:
            yield _statement(f".layout {label}, {datum.layout:#b}")
        yield from (_statement(f".put {label}, {offset}, {items}") for offset, items in _content(datum))
        for offset, (target, extra) in sorted(datum.links.items()):
            added = f", {extra}" if extra else ""
            yield _statement(f".link {label}, {offset}, {self.constant(target)}{added}")


def _content(datum: Datum) -> Iterator[tuple[int, str]]:
    """Words in rows, text as strings, and the rest as bytes."""
    row: list[str] = []
    start = 0
    for offset, piece in sorted(datum.content.items()):
        if row and (len(piece) != WORD or offset != start + WORD * len(row) or len(row) == _WORDS_PER_LINE):
            yield start, " ".join(row)
            row = []
        if len(piece) == WORD:
            start = start if row else offset
            row.append(str(int.from_bytes(piece, "little", signed=True)))
            continue
        for at in range(0, len(piece), _BYTES_PER_LINE):
            part = piece[at : at + _BYTES_PER_LINE]
            if any(part):
                is_text = len(text := quoted(part)) < 2 * len(part)
                yield offset + at, text if is_text else "0:" + part.hex(":")
    if row:
        yield start, " ".join(row)


class _Row(NamedTuple):
    """A statement whose registers and labels have no names yet. One without a `form` starts the block in `operands`."""

    form: str  # With `{}` for each operand.
    operands: Sequence[Operand | Block | str] = ()
    comment: str = ""


class _FunctionPrinter:
    def __init__(self, printer: _ModulePrinter, function: Function) -> None:
        self.printer = printer
        self.function = function
        self.rows: list[_Row] = []
        self.line = self.file = 0  # What the latest `.line` said.
        self.spelled: dict[Operand | Block, str] = {}

    def lines(self) -> Iterator[str]:
        function, name = self.function, self.printer.names[self.function]
        self._locate(function.span, always=True)
        position = self.rows.pop()
        blocks = reverse_postorder(function)
        for block, following in zip(blocks, [*blocks[1:], None], strict=True):
            if block.span:
                self._locate(block.span)
            self._add("", block)
            for instr in block.instrs:
                self._instruction(instr)
            self._exit(block, following)

        yield f".func {name}"
        if name != function.name:
            yield _statement(f".name {_text(function.name)}")
        yield _statement(position.form, position.comment)
        if function.signature and not function.is_of_runtime:
            yield _statement(f".signature {_signature(function.signature)}")
        if function.inline:
            yield _statement(".inline")
        if function.cold:
            yield _statement(".cold")
        yield from self._declarations()
        yield from self._body(blocks)

    def _declarations(self) -> Iterator[str]:
        function = self.function
        mentioned = (each for row in self.rows for each in row.operands if isinstance(each, Reg | Slot))
        parameters = set(function.parameters)
        others = [each for each in dict.fromkeys(mentioned) if each not in parameters]
        named = [each for each in others if each.name or isinstance(each, Slot)]
        scratch = sorted(
            (each for each in others if isinstance(each, Reg) and not each.name), key=lambda r: r.type.name
        )
        self.spelled = {each: f"%{n}" for n, each in enumerate([*function.parameters, *named, *scratch], 1)}
        for each in function.parameters:
            yield _statement(f".arg {self.spelled[each]}, {each.type}", each.name)
        for local in named:
            if isinstance(local, Slot):
                traced = ", traced" if local.traced else ""
                yield _statement(f".slot {self.spelled[local]}, {local.size}{traced}", local.name)
            else:
                yield _statement(f".stvarb {self.spelled[local]}, {local.type}", local.name)
        for type, members in groupby(scratch, lambda reg: reg.type):
            group = [self.spelled[each] for each in members]
            yield _statement(f".stvarb {len(group)}, {type}", " to ".join(dict.fromkeys([group[0], group[-1]])))
        yield _statement(f".res {function.result}")

    def _body(self, blocks: list[Block]) -> Iterator[str]:
        targets = {each for row in self.rows if row.form for each in row.operands}
        labelled = [
            block
            for previous, block in zip(blocks, blocks[1:], strict=False)
            if block in targets or block.cold or previous.cold
        ]
        self.spelled |= {block: f"#L{number}" for number, block in enumerate(labelled, 1)}
        for form, operands, comment in self.rows:
            if form:
                yield _statement(form.format(*map(self._spell, operands)), comment)
            elif isinstance(block := operands[0], Block) and block in self.spelled:
                yield f"{self.spelled[block]}, cold" if block.cold else self.spelled[block]

    def _add(self, form: str, *operands: Operand | Block | str, comment: str = "") -> None:
        self.rows.append(_Row(form, operands, comment))

    def _spell(self, operand: Operand | Block | str) -> str:
        if isinstance(operand, str):
            return operand
        return self.spelled[operand] if isinstance(operand, Reg | Slot | Block) else self.printer.constant(operand)

    def _locate(self, span: Span, always: bool = False) -> None:
        """Adds a `.line` if the place has changed."""
        line, file, text = self.printer.places.find(span)
        if always or (line, file) != (self.line, self.file):
            self._add(f".line {line}" if file in (0, self.file) else f".line {line}, {file}", comment=text)
            self.line, self.file = line, file

    def _value(self, operand: Operand, is_typed: bool = True) -> Operand:
        """What no literal can write goes through a register. `is_typed` if the place gives a literal its type."""
        held = Reg(operand.type)
        if isinstance(operand, FunctionRef):
            self._add(f"call {{}}, {FUNCTION_NUMBER}, {{}}", held, operand)
        elif isinstance(operand, Const) and operand.type is STR and operand.value:
            self._add("call {}, {}, {}", held, ops.REF_TO_STRING.name, Const(REF, operand.value))
        elif isinstance(operand, Const) and not is_typed and operand.type not in (I64, F64, STR):
            self._add("mov {}, {}", held, operand)
        else:
            return operand
        return held

    def _instruction(self, instr: Instr) -> None:
        self._locate(instr.span)
        op, dst = instr.op, instr.dst
        args = [self._value(arg, is_typed=op is not ops.CALL) for arg in instr.args]
        comment = dst.name if dst else ""
        if op is ops.MOVE:
            assert dst
            self._add("mov {}, {}", dst, *args, comment=comment)
        else:
            name = self.printer.names.get(op, op.name) if isinstance(op, Function) else op.name
            form = "call {}, {}," + " {}" * len(args) if args else "call {}, {}"
            self._add(form, dst or "%0", name, *args, comment=comment)

    def _exit(self, block: Block, following: Block | None) -> None:
        value, targets = block.value and self._value(block.value), block.targets
        if block.exit is Exit.SWITCH and value:
            self._add(f"call %0, {SWITCH}, {{}}" + " {}" * len(targets), value, *targets)
        elif not targets:
            if value:
                self._add("mov %res, {}", value)
            self._add("ret", comment="not reached" if block.exit is Exit.STOP else "")
        else:
            target = targets[-1]
            if isinstance(value, Const):
                target = block.target_if(bool(value.value))
            elif value and targets[0] is following:
                self._add("jumpnot {}, {}", value, targets[1])
                target = targets[0]
            elif value:
                self._add("jumpif {}, {}", value, targets[0])
            if target is not following:
                self._add("jump {}", target)
