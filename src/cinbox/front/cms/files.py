"""The files of a program: the outline of each, and the names that it sees.

A file's outline is its sections, its types and constants, and what it imports and exports. Reading it needs no other
file, so imports may form cycles. Functions and data are declared later, once every file has its names.
"""

from __future__ import annotations

import os
import re
from functools import partial

from ...abi.dynamic import VALUE_BYTES, VALUES_LAYOUT
from ...abi.layout import is_sound_layout
from ...base.source import LIBRARY, RUNTIME, USER, Source, Span
from ...ir.intrinsics import INTRINSICS
from ...ir.model import Datum, Import
from ...ir.spelling import SPECIAL_FLOATS
from ..unit import Unit, did_you_mean
from . import intrinsics, types
from .names import ExportIndex, Scope
from .registers import MODES, Register
from .routines import Routine, of_callee, of_channel, of_host
from .text import (
    Literal,
    Mistake,
    Section,
    Text,
    Words,
    count,
    expect,
    illegal,
    is_number,
    name_of,
    number,
    shown,
    string,
    string_text,
)
from .types import ANY, Record, Type

_SECTIONS = {
    ".program": ".program",
    ".mode": ".mode mode",
    ".datas": ".datas",
    ".type": ".type name",
    ".func": ".func name",
    ".module": ".module name",
    ".imports": ".imports",
    ".exports": ".exports",
    ".externs": ".externs",
}
_BUILT_IN_IMPORTS = ("Chill", "cms")
_LONGEST_MODULE_NAME = 1000


def unrecognized_command(word: str, known: list[str] | dict[str, str], where: str) -> Mistake:
    """The error for a directive that is not `known`. `where` is the hint if none is spelled like it."""
    hint = did_you_mean(word, [each for each in known if each != word]) or where
    return Mistake(f"Unrecognized command: {shown(word)}", word, hint)


def mode_of(words: Words) -> str:
    """The mode that a `.mode` statement names."""
    expect(words, ".mode mode")
    if words[1] not in MODES:
        raise illegal(f"{shown(words[1])} is not a mode", words[1], f"the modes are {', '.join(MODES)}")
    return words[1]


class Program:
    """What all the CMS files of one compilation share."""

    def __init__(self, unit: Unit) -> None:
        self.unit = unit
        self.files: dict[Source, File] = {}
        self.uses_data_stack = False
        self.private_bytes = 0  # Of all private blocks.
        self.exported_types = ExportIndex()
        self.exported_values = ExportIndex()
        self._shared_registers: dict[str, Register] = {}
        self._routines: dict[str, Routine | None] = {name: of_host(name) for name in unit.program.host_names}

    def shared_register(self, name: str) -> Register:
        """A register such as `%g1`, which all files share."""
        if name not in self._shared_registers:
            datum = Datum(name, VALUE_BYTES, private=False)
            datum.layout = VALUES_LAYOUT
            self._shared_registers[name] = Register(ANY, datum)
        return self._shared_registers[name]

    def is_reserved(self, name: str) -> bool:
        """Whether a program may not define this name.

        The IR's and the runtime's names are free: a program that has never heard of one may use it for its own.
        """
        return name in intrinsics.rows() or name in self.unit.program.host_names

    def intrinsic(self, name: str) -> Routine | None:
        """The function of that name that needs no definition: of CMS, the IR, the runtime or the host."""
        if name not in self._routines:
            if row := intrinsics.rows().get(name):
                self._routines[name] = row.routine()
            elif name in ("channel#send", "channel#receive"):
                self._routines[name] = of_channel(name, self.unit.require(name))
            else:
                callee = None if name.startswith("rt#") else self.unit.callee(name)
                self._routines[name] = of_callee(name, callee) if callee else None
        return self._routines[name]


class Mention:
    """A name in a directive, to be looked up once all names are known."""

    def __init__(self, name: str, span: Span, alias: str = "") -> None:
        self.name = name
        self.span = span
        self.alias = alias or name


class File:
    """One CMS file, and all that has been read of it so far."""

    def __init__(self, program: Program, source: Source, is_root: bool) -> None:
        self.program = program
        self.text = Text(program.unit, source)
        self.is_root = is_root  # Not imported by other CMS.
        self.sections: dict[str, list[Section]] = {kind: [] for kind in _SECTIONS}
        self.mode = MODES[0]
        self.entry: Mention | None = None
        self.start: list[Mention] = []
        self.frames: int | None = None
        self.layout: tuple[int, int, int] | None = None
        self.origins: dict[int, Source] = {}  # The files that `.line` speaks of.
        self.imports: dict[Source, Span] = {}
        self._wanted_exports: list[tuple[str, Mention]] = []  # Each with its directive.
        self.types = Scope(program.exported_types)
        self.values = Scope(program.exported_values)  # Functions and constants.
        self.externs: dict[str, dict[int, Import]] = {}  # By name, then by the count of words that each takes.
        self.data: dict[str, Datum] = {}
        self.text_lengths: dict[Datum, int] = {}  # Of each constant datum, as `cms#string` reads it.
        self.blocks: set[Datum] = set()  # The data whose label is a reference, not a pointer.

    def read_outline(self) -> None:
        """Reads all that needs no name from elsewhere."""
        text = self.text
        for section in text.sections():
            if section.words:
                text.header(section, partial(self._open, section))
            else:
                self._refuse_members(section, "a file starts with a section header, such as .func main, in column 0")
        members = {".program": self._program, ".imports": self._import, ".exports": self._export}
        for kind, read in members.items():
            for section in self.sections[kind]:
                text.each(section.start, section.end, read)

    def _refuse_members(self, section: Section, hint: str) -> None:
        for words in self.text.statements(section.start, section.end):
            self.text.report(Mistake(f"Unrecognized command: {shown(words[0])}", words[0], hint))
            break

    def _open(self, section: Section, header: Words) -> None:
        kind, *names = header
        if kind not in _SECTIONS:
            raise unrecognized_command(kind, _SECTIONS, "only section headers and labels start in column 0")
        expect(header, _SECTIONS[kind])
        if kind == ".program" and (self.sections[kind] or not self.is_root):
            problem = "is a duplicate" if self.is_root else "belongs in the main file"
            raise Mistake(f"Unrecognized command: this .program {problem}", kind)
        if kind == ".mode":
            self.mode = mode_of(header)
            self._refuse_members(section, ".mode in column 0 ends the section before it")
        elif names:
            name = name_of(names[0])
            if kind == ".type":
                self._type(name, section)
            elif kind == ".module":
                self.text.each(section.start, section.end, lambda words: self._constant(name, words))
        self.sections[kind].append(section)

    def _program(self, words: Words) -> None:
        match words[0]:
            case ".mode":
                self.mode = mode_of(words)
            case ".entry" if self.entry:
                raise illegal("a duplicate .entry")
            case ".entry":
                self.entry = self._mention(words, ".entry name")
            case ".start":
                self.start.append(self._mention(words, ".start name"))
            case ".frames":
                expect(words, ".frames layout")
                self.frames = count(words[1], 1, 2)
            case ".memory":
                expect(words, ".memory size stack heap")
                layout = count(words[1]), count(words[2]), count(words[3])
                if not is_sound_layout(*layout):
                    raise illegal("the heap and the stack do not fit this memory")
                self.layout = layout
            case ".source":
                expect(words, ".source number name [owner]")
                owner = words[3] if words[3:] else USER
                if owner not in (USER, LIBRARY, RUNTIME):
                    raise illegal(f"the owner is {USER}, {LIBRARY} or {RUNTIME}", owner)
                index, name = count(words[1], 1, 4096), string_text(words[2])
                if index in self.origins:
                    raise Mistake(f"duplicate source: {index}", words[1])
                self.origins[index] = self.program.unit.sources.add(name, "", None, owner)
            case other:
                raise unrecognized_command(other, [".entry", ".mode"], ".program holds .entry and .mode")

    def _mention(self, words: Words, form: str) -> Mention:
        expect(words, form)
        return Mention(name_of(words[1]), self.text.span(words[1]), string_text(words[2]) if words[2:] else "")

    def _import(self, words: Words) -> None:
        if words[0] != ".import":
            raise unrecognized_command(words[0], [".import"], ".imports holds .import lines")
        expect(words, ".import name")
        if not re.fullmatch(r"[\w-]+", name := words[1]):
            raise illegal(f"cannot import {shown(name)}", name, "a module's name has letters, digits, _ and - only")
        if name not in _BUILT_IN_IMPORTS:
            source = self.program.unit.open_import(self.text.source, f"{name}.cms")
            if not source:
                beside = os.path.basename(self.text.source.name)
                raise Mistake(f"Unknown import: {name}", name, f"there is no {name}.cms to read beside {beside}")
            self.imports.setdefault(source, self.text.span(name))

    def _export(self, words: Words) -> None:
        forms = {".func": ".func name [alias]", ".type": ".type name", ".module": ".module name"}
        if words[0] not in forms:
            raise unrecognized_command(words[0], forms, ".exports holds .func, .type and .module lines")
        self._wanted_exports.append((words[0], self._mention(words, forms[words[0]])))

    def _type(self, name: str, section: Section) -> None:
        if name in self.types.defined or name in types.NAMED:
            raise Mistake(f"duplicate type: {name}", section.words[1])
        record = self.types.defined[name] = Record(name, 1)
        span = self.text.span()
        has_members = has_size = False

        def read(words: Words) -> None:
            nonlocal has_members, has_size
            has_members = True
            if words[0] != ".size":
                raise unrecognized_command(words[0], [".size"], ".type holds one .size")
            if has_size:
                raise illegal("a duplicate .size")
            has_size = True
            expect(words, ".size bytes")
            record.size = count(words[1], 1)

        self.text.each(section.start, section.end, read)
        if not has_members:
            self.text.report(illegal(f"the type {name} has no .size"), span)

    def _constant(self, module: str, words: Words) -> None:
        if words[0] != ".data":
            raise unrecognized_command(words[0], [".data"], ".module holds .data lines")
        expect(words, ".data name literal")
        name = f"{module}#{name_of(words[1])}"
        if words[2][0] != '"' and not is_number(words[2]):
            raise illegal(f"expected a literal, not {shown(words[2])}", words[2])
        self.define(name, string(words[2]) if words[2][0] == '"' else number(words[2]), words[1])

    def define(self, name: str, value: Routine | Literal, word: str) -> None:
        """Adds a function or a constant. An error points at `word`."""
        what = "function" if isinstance(value, Routine) else "constant"
        if name in self.values.defined:
            raise Mistake(f"duplicate {what}: {name}", word)
        if self.program.is_reserved(name):
            raise Mistake(f"duplicate {what}: {name}", word, "it is an intrinsic, or a function of the host")
        self.values.defined[name] = value

    def select_exports(self) -> None:
        """Exports what `.exports` lists. Call it once the file's own names are all defined."""
        members = self._members_of_exported_modules()
        for directive, mention in self._wanted_exports:
            name = mention.name
            if directive == ".module" and name in members:
                for scope, member in members[name]:
                    scope.export(member, scope.defined[member])
                members[name] = []  # In case it is listed again.
            elif directive == ".type" and name in self.types.defined:
                self.types.export(name, self.types.defined[name])
            elif directive == ".func" and isinstance(self.values.defined.get(name), Routine):
                self.values.export(mention.alias, self.values.defined[name])
            else:
                what = "function" if directive == ".func" else directive.removeprefix(".")
                own = [*self.types.defined, *self.values.defined]
                hint = did_you_mean(name, own) or "a file exports only what it defines"
                self.text.report(Mistake(f"Unknown {what}: {name}", hint=hint), mention.span)

    def _members_of_exported_modules(self) -> dict[str, list[tuple[Scope, str]]]:
        """A module's members are all that is named `MODULE#...`. It exists if it has any, or a section."""
        members: dict[str, list[tuple[Scope, str]]] = {section.words[1]: [] for section in self.sections[".module"]}
        wanted = {mention.name for directive, mention in self._wanted_exports if directive == ".module"}
        if wanted:
            for scope in (self.types, self.values):
                for name in scope.defined:
                    prefixes = (name[: sign.start()] for sign in re.finditer("#", name[:_LONGEST_MODULE_NAME]))
                    for module in wanted.intersection(prefixes):
                        members.setdefault(module, []).append((scope, name))
        return members

    def add_imports(self) -> None:
        """Makes the exports of the imported files visible. Call it once every file has selected its own."""
        source_of: dict[Scope, Source] = {}
        for source in self.imports:
            other = self.program.files[source]
            self.types.add_import(other.types)
            self.values.add_import(other.values)
            source_of[other.types] = source_of[other.values] = source
        for scope in (self.types, self.values):
            for name, exporter in scope.clashes():
                source = source_of[exporter]
                self.text.report(Mistake(f"duplicate name: {source.name} exports {name} too"), self.imports[source])

    def find_type(self, word: str) -> Type:
        """The type that a word names."""
        found = self.types.get(word) or types.NAMED.get(word) or self.types.get(name_of(word))
        if isinstance(found, Type):
            return found
        raise Mistake(f"Unknown type: {shown(word)}", word, self._advice(word, [*self.types.visible(), *types.NAMED]))

    def literal(self, word: str) -> Literal | None:
        """The value of a literal or of a constant; None for any other word."""
        if word[0] == '"':
            return string(word)
        if is_number(word):
            return number(word)
        found = self.values.get(word[1:] if word[:2] in ("##", "%%") else word)
        if found is None:
            return SPECIAL_FLOATS.get(word)
        return found if isinstance(found, Literal) else None

    def find_routine(self, word: str, what: str = "function") -> Routine:
        """The function that a word names. An error says that it is an unknown `what`."""
        name = word
        found = None if word[0] in "#%" else self.values.get(word)
        if found is None:
            name = name_of(word)
            found = self.values.get(name)
        if found is None:
            found = self.program.intrinsic(name)
        if isinstance(found, Routine):
            return found
        if found is not None:
            raise Mistake(f"Type mismatch: {name} is a constant, not a function", word)
        known = [*self.values.visible(), *intrinsics.rows(), *self.program.unit.program.host_names]
        known += [each for each in INTRINSICS if not each.startswith("rt#")]
        raise Mistake(f"Unknown {what}: {shown(name)}", word, self._advice(name, known))

    def _advice(self, name: str, known: list[str]) -> str | None:
        for source in self.imports:
            other = self.program.files[source]
            if other.values.get(name) is not None or other.types.get(name) is not None:
                return f"{source.name} does not export it"
        return did_you_mean(name, known)

    def find_datum(self, word: str) -> Datum:
        """The datum that a label such as `#1` names."""
        if label_number(word) not in self.data:
            raise Mistake(f"Unrecognized data index: {shown(word)}", word)
        return self.data[label_number(word)]


def is_data_label(word: str) -> bool:
    """Whether a word starts like `#1`."""
    return word[0] == "#" and "0" <= word[1:2] <= "9"


def label_number(word: str) -> str:
    """The digits of a data label, without leading zeros."""
    if not (is_data_label(word) and word.isascii() and word[1:].isdigit()):
        raise illegal(f"expected a data label such as #1, not {shown(word)}", word)
    return word[1:].lstrip("0")
