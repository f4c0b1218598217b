"""Feeds long code that runs once to the recorder of tapes (`ir/tape.py`) line by line, so that it is never IR.

As IR, 400,000 calls would take over 100 MB. So a function's long stretches without labels are set aside while the rest
is lowered. Then its loops are known: a stretch inside one is lowered too, and any other is recorded.

Lines that differ only in their registers' numbers and their literals' values have one *form*. The first line of a form
is lowered as usual, which checks it. The second is lowered with holes, as a shape. Any more are only looked up.
The engine's time grows faster than the number of shapes, so the more there are, the more lines a form needs to get one.
"""

from __future__ import annotations

import copy
import re
from collections import Counter
from collections.abc import Iterable, Iterator

from ...abi.layout import WORD
from ...base.source import span_start
from ...ir.builder import Builder
from ...ir.control import store_bits
from ...ir.intrinsics.numbers import float_bits
from ...ir.model import Block, Reg, integer
from ...ir.once import blocks_in_loops, called_once
from ...ir.tape import SHORTEST_RUN, SHORTEST_TAPE, Constant, Shape, Tape, is_worth_a_tape
from .bodies import Body
from .files import File
from .functions import Definition, Position
from .instructions import Instructions
from .registers import RESULT, Register
from .text import Mistake, Words, is_number, number, string
from .types import POINTER, REF, Number, Type, Value

_LABEL = re.compile(r"#(?<![^\s,]#)[^\W\d]")
_NOT_CODE = re.compile(r"\n[ \t]*\..*|;.*")
_NEVER_TAPED = ("ret", "db_opreg")
_LITERALS_VARY = ("call", "callp", "mov", "load")  # Elsewhere a literal may be a size, which a shape must know.
_MOST_REMEMBERED_WORDS = 512
_MOST_HOMES = 1 << 24
_FEW_NAMES = 4

# What a word adds to a record: its part of the form, a register's home or 0, and a constant alone in a tuple or None.
# It is a bare tuple because `zip` takes a whole line's apart at once, and making a named one doubles a line's cost.
_Part = tuple[object, int, tuple[Constant] | None]
_NOT_TAPED = object()  # In a form: its lines are always lowered.
_SHAPES_PER_FURTHER_LINE = 32


def lower_bodies(
    files: list[File], definitions: list[Definition], starters: list[Definition], keeps_registers: bool
) -> None:
    """Lowers each definition, and streams those that run once when each of `starters` is called once."""
    waiting = {each.function: each for each in definitions}
    roots = [each.function for each in starters]
    others = set(definitions).difference(starters)
    candidates = definitions if any(each.line_count() >= SHORTEST_TAPE for each in others) else starters
    mentions = _count_mentions(files, {each.name for each in candidates})
    uses = Counter({each.function: mentions[each.name] for each in candidates})
    uses.update(roots)
    for function in called_once(roots, uses):
        if function in waiting:
            _StreamedBody(waiting.pop(function)).lower(keeps_registers)
    for definition in waiting.values():
        Body(definition).lower(keeps_registers)


def _count_mentions(files: list[File], names: set[str]) -> Counter[str]:
    """How often instructions mention each name."""
    found: Counter[str] = Counter()
    for file in files:
        for chunk in file.text.chunks(0, len(file.text.text)):
            if len(names) <= _FEW_NAMES and not any(name in chunk for name in names):
                continue
            code = _NOT_CODE.sub("", "\n" + chunk) if "." in chunk or ";" in chunk else chunk
            found.update(filter(names.__contains__, code.replace(",", " ").split()))
    return found


def _between_labels(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """The ranges of whole lines that neither define a label nor jump to one."""
    at = start
    while label := _LABEL.search(text, at, end):
        line_start = text.rfind("\n", 0, label.start()) + 1
        at = text.find("\n", label.end(), end) + 1 or end
        before = text[line_start : label.start()]
        is_in_comment = ";" in before and '"' not in before
        if not is_in_comment:
            yield start, line_start
            start = at
    yield start, end


class _Parts(dict[str, _Part]):
    """What each word adds to a record. It remembers only the latest, for a program may have a register per line."""

    def __init__(self, body: Body) -> None:
        self._registers = body.registers
        self._module = body.unit.module
        # The file grows with the text, not with the count of registers that it declares.
        self._most_homes = min(_MOST_HOMES, body.definition.section.end - body.definition.body_start)
        self.last_home = 0  # Of all words so far.
        # A shortcut for `%N` in the latest run of static registers of one type: home = N + `_run_shift`.
        self._run_numbers = range(0)
        self._run_type: Type | None = None
        self._run_shift = 0

    def __missing__(self, word: str) -> _Part:
        if len(self) > _MOST_REMEMBERED_WORDS:
            self.clear()
        part: _Part
        digits = word[1:]
        is_numbered = word[0] == "%" and len(word) < 10 and digits.isdigit() and word.isascii()
        if is_numbered and (numbered := int(digits)) in self._run_numbers:
            home = numbered + self._run_shift
            part = self._run_type, home, None
        else:
            is_private_register = word[0] == "%" and digits[:1] not in "%sgt" and word != "%0"
            try:
                part = self._register_part(word) if is_private_register else self._other_part(word)
            except Mistake:
                part = _NOT_TAPED, 0, None
            _, home, _ = part
        if home > self.last_home:
            self.last_home = home
        self[word] = part
        return part

    def home(self, index: int) -> int:
        """Where a register lies in the file. %res and the dynamic registers come first, and take two words each."""
        if index > 0:
            return 2 * self._registers.dynamic_count + 2 + index
        return 1 - 2 * index

    def has_home(self, index: int) -> bool:
        registers = self._registers
        return not registers.in_frame(index) and not registers.is_slot(index) and self.home(index) <= self._most_homes

    def _register_part(self, word: str) -> _Part:
        registers = self._registers
        name, bracket, offset = word.partition("[")
        index = registers.index(name)
        type, home = registers.type(index), self.home(index)
        if not self.has_home(index):
            return _NOT_TAPED, 0, None
        if index == RESULT:  # A form of its own, for lowering notes each type that is written to it.
            return word, home, None
        if index > 0 and word[1:].isdigit() and type is not REF and not registers.addressed:
            first, last = registers.run_of(index)
            last = min(last, index + self._most_homes - home)
            numbered = int(word[1:])
            self._run_numbers = range(numbered + first - index, numbered + last - index + 1)
            self._run_type, self._run_shift = type, home - numbered
        return ((type, offset) if bracket else type), home, None

    def _other_part(self, word: str) -> _Part:
        if word[0] == '"':
            return bytes, 0, (self._module.string(string(word)),)
        if word[0] == "(":
            return _NOT_TAPED, 0, None
        if not is_number(word):
            return word, 0, None
        value = number(word)
        if isinstance(value, float):
            return float, 0, (float_bits(value),)
        bits = (~value if value < 0 else value).bit_length()
        if bits >= 64:
            return word, 0, None
        # Literals of one sign and one count of bytes fit the same types; only 0 and 1 fit a bool.
        if value < 0:
            size_class = -1 - bits // 8
        elif value <= 1:
            size_class = 0
        else:
            size_class = (bits + 7) // 8
        return size_class, 0, (value,)


class _Stretch:
    """Lines that are set aside. Their code goes between `first` and `following`."""

    def __init__(self, start: int, end: int, position: Position, first: Block, following: Block) -> None:
        self.start = start
        self.end = end
        self.position = position  # What `.line` has said before them.
        self.first = first
        self.following = following


class _StreamedBody(Body):
    """The body of a function that is called once."""

    def __init__(self, definition: Definition) -> None:
        super().__init__(definition)
        self._parts = _Parts(self)
        self._shapes: dict[object, int] = {}  # By form.
        self._lowered_lines: Counter[object] = Counter()  # By form, of those that could have a shape.
        self._tape: Tape | None = None
        # It lowers the lines that become shapes. There is one, so that they share their scratch memory.
        self._shaper = Instructions(definition, Builder(self.b.function, Block()), self.register_dump)

    def read_statements(self) -> None:
        stretches = self._set_stretches_aside()
        last_block, last_span = self.b.block, self.b.span
        in_loops = blocks_in_loops(self.b.function) if stretches else set()
        length = sum(self._line_count(each.start, each.end) for each in stretches if each.first not in in_loops)
        if is_worth_a_tape(self.unit.module, length):
            self._tape = Tape(self.unit.module, self.b.function)
        for stretch in stretches:
            self.b.block, self.position = stretch.first, stretch.position
            if self._tape and stretch.first not in in_loops:
                self._record(self._tape, stretch)
            else:
                self.file.text.each(stretch.start, stretch.end, self.read)
            self.b.jump(stretch.following)
        self.b.block, self.b.span = last_block, last_span

    def _line_count(self, start: int, end: int) -> int:
        return self.file.text.text.count("\n", start, end)

    def _set_stretches_aside(self) -> list[_Stretch]:
        """Lowers all of the other lines."""
        b, text = self.b, self.file.text
        at, body_end = self.definition.body_start, self.definition.section.end
        ranges = _between_labels(text.text, at, body_end) if self.definition.line_count() >= SHORTEST_TAPE else ()
        stretches = []
        for start, end in ranges:
            if self._line_count(start, end) >= SHORTEST_RUN:
                text.each(at, start, self.read)
                first, following = b.new_block(b.block.cold), b.new_block(b.block.cold)
                b.continue_in(first)
                b.continue_in(following)
                stretches.append(_Stretch(start, end, copy.copy(self.position), first, following))
                if text.text.find(".line", start, end) >= 0:
                    text.each(start, end, self.read_position)
                at = end
        text.each(at, body_end, self.read)
        return stretches

    def _record(self, tape: Tape, stretch: _Stretch) -> None:
        text, part_of, shapes = self.file.text, self._parts.__getitem__, self._shapes
        base = text.source.base
        for words in text.statements(stretch.start, stretch.end):
            form, homes, literals = zip(*map(part_of, words))  # noqa: B905
            constants: Iterable[Constant] = ()
            if any(literals):
                if words[0] in _LITERALS_VARY or len(words) == 2:
                    constants = [literal[0] for literal in literals if literal]
                else:
                    form += literals
            shape = shapes.get(form)
            if shape is None:
                if self._lowered_lines[form] <= len(shapes) // _SHAPES_PER_FURTHER_LINE:
                    self._lower_line(tape, words, form)
                    continue
                shape = shapes[form] = tape.add_shape(self._shape_of(words, literals_vary=bool(constants)))
            if self.position.span is None:
                position = base + text.offset + text.line.find(words[0])
            else:
                position = span_start(self.position.span)
            tape.add(self.b, shape, position, filter(None, homes), constants)
        tape.end_run()

    def _lower_line(self, tape: Tape, words: Words, form: tuple[object, ...]) -> None:
        is_instruction = words[0][0] not in ".#"
        if is_instruction:
            tape.end_run()
        try:
            self.read(words)
        except Mistake as mistake:
            self.file.text.report(mistake)
            return
        if is_instruction and words[0] not in _NEVER_TAPED and _NOT_TAPED not in form:
            self._lowered_lines[form] += 1

    def _shape_of(self, words: Words, literals_vary: bool) -> Shape:
        """A hole is named by a word with a space in it, which no line can hold."""
        shape, shaper, with_holes = Shape(), self._shaper, list(words)
        shaper.b.block = shape.block
        for at, word in enumerate(words):
            _, home, literal = self._parts[word]
            if home:
                name, bracket, offset = word.partition("[")
                type = self.registers.type(self.registers.index(name))
                shaper.known_registers[f"% {at}"] = Register(type, None, shape.register_hole(*type.words))
                with_holes[at] = f"% {at}{bracket}{offset}"
            elif literal and literals_vary:
                value = shaper.value(word)
                hole = shape.constant_hole(value.word.type)
                with_holes[at] = f"0 {at}"
                if isinstance(value, Number):
                    shaper.known_values[with_holes[at]] = Number(value.number, hole, word)
                else:
                    shaper.known_values[with_holes[at]] = Value(value.type, hole)
        shaper.statement(with_holes)
        return shape

    def finish(self, keeps_registers: bool) -> None:
        if self._tape:
            self._share_registers(self._tape)
            self._tape.finish(self._parts.last_home + 2)
        super().finish(keeps_registers)
        if self._tape:
            self._clear_file(self._tape)

    def _share_registers(self, tape: Tape) -> None:
        """Those that lowered code names too. A field that only looks like such a home costs a needless move."""
        parts, shared = self._parts, {}
        for index in (RESULT, *self.definition.arguments, *self.registers.used):
            if parts.has_home(index) and parts.home(index) <= parts.last_home:
                shared[parts.home(index)] = self.registers[index]
        for run in tape.runs:
            for first in dict.fromkeys(filter(shared.__contains__, tape.fields_of(run))):
                for home, word in enumerate(shared[first].words, first):
                    assert isinstance(word, Reg)
                    run.inputs[home] = run.outputs[home] = word

    def _clear_file(self, tape: Tape) -> None:
        """Gives each register its first value. That is zeros, except that a null pointer is the reference ORIGIN."""
        self.fill(tape.file, 0, tape.file.size)
        for type, first, last in self.registers.runs():
            start = WORD * self._parts.home(first)
            size = min(WORD * (last - first + 1), tape.file.size - start)
            if type is not POINTER or size <= 0:
                continue
            store_bits(self.b, tape.file, start, self.zeros(POINTER).word)
            pointers, filled = self.offset_by(tape.file, start), WORD
            while filled < size:  # Each copy doubles the part that is filled.
                self.copy(self.offset_by(pointers, filled), pointers, integer(min(filled, size - filled)))
                filled *= 2
