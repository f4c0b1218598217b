"""Assembly text to `Code`.

The first pass reads the statements of all files in order: it defines symbols, lays out data, and notes each
instruction. The second works out the operands, which may name labels that come later. A file is included at most once.
"""

from __future__ import annotations

import re
from collections import ChainMap
from collections.abc import Iterator

from ...abi.registers import LANES, STACK_REGISTER, VECTORS, ZERO_REGISTER
from ...base.source import Source, Span
from ...ir.intrinsics.numbers import float_bits
from ...ir.types import unsigned, wrap64
from ..characters import unexpected_character
from ..unit import Problem, Unit, did_you_mean
from .bytecode import MOST_OPERANDS
from .code import MOST_INSTRUCTIONS, TOO_LONG, Code
from .expressions import CHARACTER, NAME, STRING, BadValue, code_point, evaluate, string_bytes
from .flow import direct_target
from .instructions import BY_NAME, Instruction, Opcode
from .operands import CONDITION, CONDITIONS, FLOAT, IMMEDIATE, LANE, MEMORY, NO_BASE, REGISTER, VECTOR, Operand

_QUOTED = rf'{STRING}|".*|{CHARACTER}'  # A string that is not closed takes the rest of the line.
_LINE = re.compile(r"\S[^\r\n]*")
_STATEMENT = re.compile(rf"""(?:[^;/#"']+|{_QUOTED}|'|/(?!/)|(?<=\S)\#|\#(?=\S))*+""")
_INCLUDE = re.compile(r"#include(?![\w.$])\s*", re.I)
_INCLUDED = re.compile(r'"([^"]+)"|<([^>]+)>|([^\s"<;]+)')
_LABEL = re.compile(r"""([^:"']*):\s*""")
_CONSTANT = re.compile(rf"({NAME})(?:\s*[,=]|\s)\s*(\S.*)")
_ITEM = re.compile(rf"""((?:[^,\["']+|\[[^\]]*\]?|{_QUOTED}|')*+)(?:,|$)""")
_FLOAT = re.compile(r"[+-]?[0-9]+\.[0-9]+(?:[eE][+-]?[0-9]+)?")
_IS_NAME = re.compile(NAME).fullmatch
_IS_STRING = re.compile(STRING).fullmatch
_IS_CHARACTER = re.compile(CHARACTER).fullmatch

_IS_DATA_SECTION = {"TEXT": False, "CODE": False, "DATA": True}
_WIDTHS = {"DB": 1, "BYTE": 1, "DW": 2, "WORD": 2, "DD": 4, "DWORD": 4, "DQ": 8, "QWORD": 8}
_ENDINGS = {"ASCII": b"", "ASCIZ": b"\0", "STRING": b"\0"}
_ALIASES = {"FP": 29, "LR": 30, "XZR": ZERO_REGISTER, "SP": STACK_REGISTER}
_RESERVED = {
    **{f"{letter}{number}": Operand(REGISTER, number) for letter in "XRW" for number in range(ZERO_REGISTER + 1)},
    **{name: Operand(REGISTER, number) for name, number in _ALIASES.items()},
    **{f"V{number}": Operand(VECTOR, number) for number in range(VECTORS)},
    **{f"V{number}.{lane}": Operand(LANE, number, lane) for number in range(VECTORS) for lane in range(LANES)},
    **{name: Operand(CONDITION, number) for number, name in enumerate(CONDITIONS)},
}
_ADVICE = {
    **{f"J{name}": f"write B.{name}" for name in ("GE", "LE", "NE")},
    "MOD": "a remainder is a - a / b * b",
    **dict.fromkeys([*_WIDTHS, *_ENDINGS], "data belongs after a .data line"),
}
_LONGEST_QUOTE = 80


def assemble(unit: Unit, source: Source) -> Code:
    """The code of a file and all that it includes. Raises a `CompileError` if any statement has an error."""
    return _Assembler(unit).run(source)


class _StatementError(Exception):
    """An error about a piece of the current statement. The message quotes the piece in place of `{}`."""

    def __init__(self, message: str, piece: str, hint: str | None = None) -> None:
        quoted = piece[:_LONGEST_QUOTE] + "..." if len(piece) > _LONGEST_QUOTE else piece
        self.message = message.replace("{}", quoted, 1)
        self.piece = piece
        self.hint = hint


class _Line:
    """A statement without its comment."""

    __slots__ = ("source", "start", "text")

    def __init__(self, source: Source, start: int, text: str) -> None:
        self.source = source
        self.start = start
        self.text = text

    def span(self, piece: str = "") -> Span:
        """The span of a piece of the statement, or of the whole."""
        offset = self.text.rfind(piece) if piece else -1
        start = self.start + max(offset, 0)
        return self.source.span(start, start + len(self.text if offset < 0 else piece))


def _lines(source: Source) -> Iterator[_Line]:
    for line in _LINE.finditer(source.text or ""):
        if (not line[0].startswith("#") or _INCLUDE.match(line[0])) and (statement := _STATEMENT.match(line[0])):
            yield _Line(source, line.start(), statement[0].rstrip())


def _items(text: str) -> list[str]:
    """What commas separate, outside brackets and quotes. A last comma is allowed."""
    items = [item.strip() for item in _ITEM.findall(text)[:-1]]  # The last match is the empty one at the end.
    if "" in items:
        raise _StatementError("Empty operand", text)
    return items


class _Assembler:
    def __init__(self, unit: Unit) -> None:
        self._unit = unit
        self._data_labels: dict[str, int] = {}
        self._code_labels: dict[str, int] = {}
        self._constants: dict[str, int] = {}
        self._symbols = ChainMap(self._data_labels, self._code_labels, self._constants)
        self._in_data = False
        self._data = bytearray()
        self._written: list[tuple[Opcode, list[str], _Line]] = []  # Instructions, with their operands still as text.
        self._included: set[Source] = set()
        self._reading: list[Iterator[_Line]] = []  # The files that are open, the innermost last.
        self._labels_read: list[int] = []  # The code labels that expressions have used since it was last cleared.

    def run(self, source: Source) -> Code:
        self._insert(source)
        while self._reading:
            if not (line := next(self._reading[-1], None)):
                self._reading.pop()
                continue
            try:
                self._statement(line)
            except _StatementError as error:
                self._report(line, error)
        code = Code([], self._code_labels.get("main", 0))
        code.mentioned.update(self._labels_read)
        for opcode, texts, line in self._written:
            self._labels_read.clear()
            try:
                code.instructions.append(instruction := self._instruction(opcode, texts, line))
            except _StatementError as error:
                self._report(line, error)
            else:
                if self._labels_read and direct_target(instruction) is None:
                    code.mentioned.update(self._labels_read)
        self._unit.stop_if_failed()
        code.memory, code.data_end = [(0, bytes(self._data))], len(self._data)
        code.names = {index: name for name, index in reversed(self._code_labels.items())}
        return code

    def _report(self, line: _Line, error: _StatementError) -> None:
        span, hint = line.span(error.piece), error.hint
        if stray := re.search(r"[^\s -~]", re.sub(_QUOTED, "", error.piece)):
            explained = unexpected_character(stray[0], span)
            hint = f"{explained.message}: {explained.hint}"
        self._unit.report(Problem(span, error.message, hint))

    def _insert(self, source: Source) -> None:
        if source not in self._included:
            self._included.add(source)
            self._reading.append(_lines(source))

    def _statement(self, line: _Line) -> None:
        if include := _INCLUDE.match(line.text):
            return self._include(line.source, line.text[include.end() :])
        if (section := line.text.removeprefix(".").upper()) in _IS_DATA_SECTION:
            self._in_data = _IS_DATA_SECTION[section]
            return
        if label := _LABEL.match(line.text):
            self._label(label[1].rstrip())
            line.start, line.text = line.start + label.end(), line.text[label.end() :]
        if line.text:
            word = line.text.split(None, 1)[0]
            rest = line.text.lstrip().removeprefix(word).lstrip()
            if word.upper() in (".EQU", ".SET"):
                self._constant(rest)
            elif self._in_data:
                self._directive(word, rest)
            else:
                self._note_instruction(word, rest, line)

    def _include(self, importer: Source, text: str) -> None:
        if not (named := _INCLUDED.match(text)):
            raise _StatementError("#include format error", text, 'write #include "file"')
        name = named[1] or named[2] or named[3]
        if not (source := self._unit.open_import(importer, name.replace("\\", "/"))):
            raise _StatementError("Include file '{}' not found", name, self._unit.import_rule)
        self._insert(source)

    def _label(self, name: str) -> None:
        if not _IS_NAME(name):
            raise _StatementError(
                "Invalid label: {}", name, "a name has letters, digits, _, . and $, and no digit first"
            )
        if self._unit.program.strict and name in self._symbols:
            raise _StatementError("Duplicate label: {}", name)
        if self._in_data:
            self._data_labels[name] = len(self._data)
        else:
            self._code_labels[name] = len(self._written)

    def _constant(self, text: str) -> None:
        if not (parts := _CONSTANT.fullmatch(text)) or parts[2] in ",=":
            raise _StatementError(".equ format error", text, "write .equ NAME, expression")
        name = parts[1]
        if self._unit.program.strict and (name in self._code_labels or name in self._data_labels):
            raise _StatementError("Duplicate label: {}", name)
        value = self._value(parts[2], "Bad .equ expression: {}")
        self._constants[name] = value if value == unsigned(value) else wrap64(value)

    def _directive(self, word: str, rest: str) -> None:
        name = word.removeprefix(".").upper()
        if name not in _WIDTHS and name not in _ENDINGS:
            hint = "code belongs after a .text line" if name in BY_NAME else did_you_mean(name, [*_WIDTHS, *_ENDINGS])
            raise _StatementError(f"Unknown data directive: {name[:_LONGEST_QUOTE]}", word, hint)
        for item in _items(rest):
            try:
                self._data += self._datum(name, item)
            except BadValue as bad:
                raise _StatementError("Invalid data value: {}", item, bad.cause) from None

    def _datum(self, directive: str, item: str) -> bytes:
        if _IS_STRING(item) and directive in _ENDINGS:
            return string_bytes(item) + _ENDINGS[directive]
        if _IS_STRING(item):
            values = [*string_bytes(item), 0]
        elif directive in _ENDINGS or item.startswith('"'):
            raise BadValue("a string stands between double quotes")
        else:
            values = [code_point(item) if _IS_CHARACTER(item) else self._value(item, "Invalid data value: {}")]
        return b"".join(unsigned(value).to_bytes(8, "little")[: _WIDTHS[directive]] for value in values)

    def _note_instruction(self, word: str, rest: str, line: _Line) -> None:
        name, dot, suffix = word.upper().partition(".")
        opcode = BY_NAME.get(name) if word.isascii() else None
        if not opcode or (dot and (opcode.mnemonic != "B" or suffix not in CONDITIONS)):
            known = [*(f"B.{each}" for each in CONDITIONS), *BY_NAME]
            hint = _ADVICE.get(word.removeprefix(".").upper()) or did_you_mean(word, known)
            raise _StatementError("Unknown instruction: {}", word, hint)
        texts = _items(rest)
        if dot and len(texts) != 1:
            raise _StatementError(f"Argument count mismatch for B: expected 1, got {len(texts)}", rest)
        if opcode.mnemonic == "SYS" and len(texts) > 1 and self._unit.program.strict:
            raise _StatementError(opcode.miscount(len(texts)), rest)
        if len(self._written) == MOST_INSTRUCTIONS:
            raise Problem(line.span(), TOO_LONG)
        self._written.append((opcode, [suffix, *texts] if dot else texts, line))

    def _instruction(self, opcode: Opcode, texts: list[str], line: _Line) -> Instruction:
        operands = tuple([_RESERVED.get(text.upper()) or self._operand(text) for text in texts])
        if objection := opcode.objection_to(operands):
            raise _StatementError(objection.message, "" if objection.position is None else texts[objection.position])
        return Instruction(opcode, operands[:MOST_OPERANDS], line.span())

    def _operand(self, text: str) -> Operand:
        if text.startswith("["):
            return self._memory(text)
        if _FLOAT.fullmatch(text):
            return Operand(FLOAT, float_bits(float(text)))
        if text.startswith("="):
            return Operand(IMMEDIATE, wrap64(self._value(text[1:].lstrip(), "Undefined symbol: {}")))
        if text.startswith("#"):
            message = "Bad immediate: {}"
        elif _IS_NAME(text):
            message = "Undefined label: {}"
        else:
            message = "Cannot parse operand: {}"
        return Operand(IMMEDIATE, wrap64(self._value(text, message)))

    def _memory(self, text: str) -> Operand:
        parts = [part.strip() for part in text[1:-1].rstrip().removesuffix(",").split(",")]
        if not text.endswith("]") or (len(parts) > 2 and self._unit.program.strict):
            raise _StatementError("Malformed memory operand: {}", text, "write [base] or [base, offset]")
        if parts == [""]:
            raise _StatementError("Empty memory operand", text)
        base, offset = NO_BASE, 0
        if (register := _RESERVED.get(parts[0].upper())) and register.kind == REGISTER:
            base = register.value
        else:
            offset = self._value(parts[0], "Bad memory base: {}")
        if len(parts) > 1:
            if (register := _RESERVED.get(parts[1].upper())) and register.kind == REGISTER:
                raise _StatementError(
                    "Bad memory offset: {}", parts[1], "an offset is a constant: add the registers first"
                )
            offset += self._value(parts[1], "Bad memory offset: {}")
        return Operand(MEMORY, base, wrap64(offset))

    def _value(self, text: str, message: str) -> int:
        """The value of an expression. If it has none, `message` is the error."""
        try:
            return evaluate(text[1:].lstrip() if text.startswith(("#", "=")) else text, self._symbol)
        except BadValue as bad:
            hint = bad.undefined and did_you_mean(bad.undefined, self._symbols)
            if bad.undefined and not hint and self._reading:
                hint = f"{bad.undefined} must be defined before this line"
            raise _StatementError(message, text, hint or (None if bad.undefined == text else bad.cause)) from None

    def _symbol(self, name: str) -> int | None:
        if name in self._code_labels and name not in self._data_labels:
            self._labels_read.append(self._code_labels[name])
        return self._symbols.get(name)
