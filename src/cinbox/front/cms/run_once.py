"""Long code that runs once goes straight from its lines to a tape, and is never IR.

The first line of each form is lowered as usual, which checks the form. The second makes it a shape. Any more are only
split into words and looked up.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable

from ...abi.layout import WORD
from ...base.source import span_start
from ...ir.builder import Builder
from ...ir.intrinsics.numbers import float_bits
from ...ir.tape import MOST_TAPES, SHORTEST_RUN, SHORTEST_TAPE, Constant, Tape
from .bodies import Body
from .files import File
from .functions import Definition
from .instructions import Instructions
from .registers import RESULT, Register
from .text import Mistake, Words, is_number, number, string
from .types import REF, Number, Type, Value
from .values import Emitter

_LABEL = re.compile(r"#(?<![^\s,]#)[^\W\d]\w*")
_NOT_CODE = re.compile(r"\n[ \t]*\..*|;.*")
_NEVER_TAPED = ("ret", "db_opreg")
_LITERALS_VARY = ("call", "callp", "mov", "load")  # Elsewhere a literal may be a size, which a shape must know.
_MOST_REMEMBERED_WORDS = 512
_LAST_HOME = 1 << 24
_FEW_NAMES = 4

# What a word adds to a record: its part of the form, a register's home or 0, and a constant alone in a tuple.
_Part = tuple[object, int, tuple[Constant] | None]
_NOT_TAPED = object()


def lower_bodies(files: list[File], starters: list[Definition], keeps_registers: bool) -> None:
    """Callers come first, because only a caller can tell that a function runs once."""
    waiting = dict.fromkeys(each for file in files for each in file.definitions if each.is_sound)
    others_are_long = any(each.line_count() >= SHORTEST_TAPE for each in waiting if each not in starters)
    mentions = _mentions(files, {each.name for each in (waiting if others_are_long else starters)})
    once = [each for each in starters if not mentions[each.name] and starters.count(each) == 1]
    for definition in once:
        if definition in waiting and len(definition.file.program.unit.module.positions) < MOST_TAPES:
            del waiting[definition]
            body = _OnceBody(definition)
            body.lower(keeps_registers)
            once += [callee for callee in body.called_outside_loops if mentions[callee.name] == 1]
    for definition in waiting:
        Body(definition).lower(keeps_registers)


def _mentions(files: list[File], names: set[str]) -> Counter[str]:
    found: Counter[str] = Counter()
    for file in files:
        for chunk in file.text.chunks(0, len(file.text.text)):
            if len(names) <= _FEW_NAMES and not any(name in chunk for name in names):
                continue
            code = _NOT_CODE.sub("", "\n" + chunk) if "." in chunk or ";" in chunk else chunk
            found.update(filter(names.__contains__, code.replace(",", " ").split()))
    return found


class _Parts(dict[str, _Part]):
    """What each word adds to a record. It remembers only the latest, for a program may have a register per line."""

    def __init__(self, body: Body) -> None:
        self.registers = body.registers
        self.module = body.unit.module
        self.last_home = 0
        # The latest run of registers that all have homes: its numbers as %N counts them, their type, and home - N.
        self._run: tuple[range, Type | None, int] = range(0), None, 0

    def __missing__(self, word: str) -> _Part:
        if len(self) > _MOST_REMEMBERED_WORDS:
            self.clear()
        numbers, type, to_home = self._run
        part: _Part
        if (
            word[0] == "%"
            and len(word) < 10
            and word[1:].isdigit()
            and word.isascii()
            and (at := int(word[1:])) in numbers
        ):
            part = type, at + to_home, None
        else:
            try:
                is_private = word[0] == "%" and word[1:2] not in "%sgt" and word != "%0"
                part = self._register(word) if is_private else self._other(word)
            except Mistake:
                part = _NOT_TAPED, 0, None
        if part[1] > self.last_home:
            self.last_home = part[1]
        self[word] = part
        return part

    def home(self, index: int) -> int:
        """%res and the dynamic registers take two words each."""
        return 2 * self.registers.dynamic_count + 2 + index if index > 0 else 1 - 2 * index

    def has_home(self, index: int) -> bool:
        return not (self.registers.in_frame(index) or self.registers.is_slot(index)) and self.home(index) <= _LAST_HOME

    def _register(self, word: str) -> _Part:
        registers = self.registers
        name, bracket, offset = word.partition("[")
        index = registers.index(name)
        type, home = registers.type(index), self.home(index)
        if not self.has_home(index):
            return _NOT_TAPED, 0, None
        if index > 0 and word[1:].isdigit() and type is not REF and not registers.addressed:
            first, last = registers.run_of(index)
            shift = int(word[1:]) - index
            self._run = range(first + shift, min(last, _LAST_HOME) + shift + 1), type, home - index - shift
        return (type, offset) if bracket else type, home, None

    def _other(self, word: str) -> _Part:
        if word[0] == '"':
            return bytes, 0, (self.module.string(string(word)),)
        if not is_number(word):
            return _NOT_TAPED if word[0] == "(" else word, 0, None
        value = number(word)
        if isinstance(value, float):
            return float, 0, (float_bits(value),)
        bits = (~value if value < 0 else value).bit_length()
        # Literals of one sign and one count of bytes fit the same types; only 0 and 1 fit a bool.
        fits = -1 - bits // 8 if value < 0 else 0 if bits < 2 else (bits + 7) // 8
        return (fits, 0, (value,)) if bits < 64 else (word, 0, None)


class _OnceBody(Body):
    def __init__(self, definition: Definition) -> None:
        super().__init__(definition)
        self.called_outside_loops: list[Definition] = []
        self._parts = _Parts(self)
        self._shapes: dict[object, int] = {}  # 0 for a form that has been seen once.
        self._tape: Tape | None = None
        self._loop_edges: list[int] = []  # Ascending offsets: a loop starts at each even one, and ends at the next.

    def read_statements(self) -> None:
        text, at = self.file.text, self.definition.body_start
        stretches = [(start, end, text.text.count("\n", start, end)) for start, end in self._straight_stretches()]
        long = [(start, end) for start, end, lines in stretches if lines >= SHORTEST_RUN]
        if sum(lines for _, _, lines in stretches if lines >= SHORTEST_RUN) >= SHORTEST_TAPE:
            self._tape = Tape(self.unit.module, self.definition.function)
            self._player = Instructions(self.definition, self._tape.b)
            for start, end in long:
                text.each(at, start, self.read)
                self._record(self._tape, start, end)
                at = end
        text.each(at, self.definition.section.end, self.read)

    def _straight_stretches(self) -> list[tuple[int, int]]:
        """The ranges of lines that name no label, and that no backward jump spans."""
        text, start, end = self.file.text.text, self.definition.body_start, self.definition.section.end
        defined: dict[str, int] = {}
        stretches, edges = [], self._loop_edges
        for label in _LABEL.finditer(text, start, end):
            if label.start() >= start:
                line = text.rfind("\n", 0, label.start()) + 1
                if ";" in (before := text[line : label.start()]) and '"' not in before:
                    continue
                stretches.append((start, line))
                start = text.find("\n", label.end(), end) + 1 or end
                if not before.replace(",", " ").strip():
                    defined[label[0]] = line
                    continue
            if (top := defined.get(label[0])) is not None:
                while stretches and stretches[-1][0] > top:
                    stretches.pop()
                while edges and edges[-1] > top:
                    top = min(top, edges[-2])
                    del edges[-2:]
                edges += (top, start)
        return [*stretches, (start, end)]

    def statement(self, words: Words) -> None:
        if self._tape:
            self._tape.end_run()
        self.called = None
        super().statement(words)
        if isinstance(self.called, Definition) and not bisect_right(self._loop_edges, self.file.text.offset) % 2:
            self.called_outside_loops.append(self.called)

    def _record(self, tape: Tape, start: int, end: int) -> None:
        text, part_of, shapes, base = self.file.text, self._parts.__getitem__, self._shapes, self.file.text.source.base
        for words in text.statements(start, end):
            form, homes, held = zip(*map(part_of, words))  # noqa: B905
            constants: Iterable[Constant] = ()
            if any(held):
                if words[0] in _LITERALS_VARY or len(words) == 2:
                    constants = [each[0] for each in held if each]
                else:
                    form += held
            if (shape := shapes.get(form)) is None:
                self._check(words, form)
                continue
            if not shape:
                shape = shapes[form] = self._shape(tape, words, bool(constants))
            if self.position.span is None:
                position = base + text.offset + text.line.find(words[0])
            else:
                position = span_start(self.position.span)
            tape.add(self.b, shape, position, filter(None, homes), constants)

    def _check(self, words: Words, form: tuple[object, ...]) -> None:
        try:
            self.read(words)
        except Mistake as mistake:
            self.file.text.report(mistake)
            return
        if _NOT_TAPED not in form and words[0][0] not in ".#" and words[0] not in _NEVER_TAPED:
            self._shapes[form] = 0

    def _shape(self, tape: Tape, words: Words, literals_vary: bool) -> int:
        """A hole is named by a word with a space in it, which no line can hold."""
        player, holed = self._player, list(words)
        tape.begin_shape()
        for at, word in enumerate(words):
            _, home, held = self._parts[word]
            if home:
                name, bracket, offset = word.partition("[")
                type = self.registers.type(self.registers.index(name))
                player.known_registers[f"% {at}"] = Register(type, tape.register_hole())
                holed[at] = f"% {at}{bracket}{offset}"
            elif held and literals_vary:
                value = player.value(word)
                hole = tape.constant_hole(value.word.type)
                holed[at] = f"0 {at}"
                player.known_values[holed[at]] = (
                    Number(value.number, hole, word) if isinstance(value, Number) else Value(value.type, hole)
                )
        player.statement(holed)
        return tape.end_shape()

    def finish(self, keeps_registers: bool) -> None:
        if tape := self._tape:
            tape.end_run()
            self._share_registers(tape)
            tape.finish(self._parts.last_home + 2)
        super().finish(keeps_registers)
        if tape:
            self.fill(tape.file, 0, tape.file.size)

    def _share_registers(self, tape: Tape) -> None:
        """Those that lowered code names too. A field that only looks like such a home costs a needless move."""
        named = {index: self.registers[index] for index in (RESULT, *self.definition.arguments, *self.registers.made)}
        shared = {
            self._parts.home(index): register
            for index, register in named.items()
            if self._parts.has_home(index) and self._parts.home(index) <= self._parts.last_home
        }
        for run in tape.runs:
            before, after = (
                Emitter(self.unit, Builder(self.definition.function, at)) for at in (run.before, run.after)
            )
            for home in dict.fromkeys(filter(shared.__contains__, memoryview(tape.fields)[run.start : run.end])):
                before.store(tape.file, shared[home].read(before), WORD * home)
                shared[home].write(after, after.load(shared[home].type, tape.file, WORD * home))
