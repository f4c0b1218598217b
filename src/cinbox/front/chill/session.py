"""A REPL session to IR. Its main file names the entries so far, one to a line.

All the entries are inferred as one program, which accounts for every value that the session holds. Only the last is
run. Functions and globals are numbered in the order of the entries, so the values that earlier builds made stay valid.

Inference only ever widens, so a build takes over the program of the build before, and adds one entry to it. It starts
again from the first entry only after a compile error, and where the new entry may change what earlier ones mean.
"""

from __future__ import annotations

import os

from ...abi import signatures
from ...abi.compiled import ENTRY, GLOBALS
from ...abi.dynamic import VALUE_BYTES, VALUES_LAYOUT
from ...base.source import Source, decode
from ...ir import model, ops
from ...ir.builder import Builder
from ...ir.types import REF, VOID
from ..unit import Unit
from . import tree
from .declarations import DEFINERS
from .dispatch import Lowering
from .dropped import DroppedValues
from .files import Step
from .program import Program
from .reader import Form, tokens
from .resolve import Resolver
from .tree import Function, Node, Variable

_SILENT = (*DEFINERS, "let", "define", "dim", "ref", "restrict", "loop", "while", "for", "p")

# These forms change how the functions of earlier entries use a variable, or bring in other files.
_RETROACTIVE = frozenset(("ref", "restrict", "dim", "import"))


class _Session(Program):
    """The program of all the entries so far."""

    def __init__(self, unit: Unit) -> None:
        super().__init__(unit)
        self.entry_names: list[str] = []
        self.globals: list[Variable] = []
        self._files: list[tuple[Source, str | None]] = []  # With their texts, which a build drops as it ends.

    def resume(self, unit: Unit, names: list[str]) -> bool:
        """Moves to the unit of the next build, whose entries are `names`. Returns False if that must start again."""
        if names[:-1] != self.entry_names or self.loader.has_foreign_files or _is_retroactive(unit, names[-1]):
            return False
        for source, text in self._files[len(unit.sources.sources) :]:
            source.text = text
            if unit.sources.add(source.name, source.path, text, source.owner).base != source.base:
                return False  # The listing has outgrown its room, so the spans would be wrong.
        self.unit = self.context.unit = self.loader.unit = unit
        self.context.dropped = DroppedValues(unit)
        return True

    def add_entries(self, listing: Source, names: list[str]) -> tuple[Lowering, list[Function]]:
        """Loads, resolves and infers more entries. Returns the functions that run the last, and their lowering."""
        first = len(self.entry_names)
        loaded = [self._load(listing, name) for name in names]
        parts: list[list[Function]] = []
        for number, steps in enumerate(loaded, first):
            self.context.since = number
            parts.append(self.resolve(steps))
        for function in self.functions:
            function.is_result_used = True  # A later entry may use it.
        lowering = self.infer([part for entry in parts for part in entry], [])
        self._files = [(source, source.text) for source in self.unit.sources.sources]
        return lowering, parts[-1]

    def _load(self, listing: Source, name: str) -> list[Step]:
        loader, source = self.loader, self.unit.open_import(listing, name)
        assert source
        loader.since = len(self.entry_names)
        loader.steps, loader.declarers = [], []
        loader.load(source, self.file, hoists=False)
        self.entry_names.append(name)
        for declarer in loader.declarers:
            for variable in declarer.variables:
                variable.is_shared = True
                self.globals.append(variable)
        return loader.steps

    def statement(self, resolver: Resolver, form: Form) -> Node:
        node = self._shown(resolver, form)
        self.context.newly_assigned.clear()  # The session goes on even if an assignment fails.
        return node

    def _shown(self, resolver: Resolver, form: Form) -> Node:
        """Resolves a form so that it prints its value, unless it is one that has none worth showing."""
        is_assignment = form.head in ("set", "cpy") and len(form.items) == 3
        if resolver.scope is not self.file or form.head in _SILENT or is_assignment:
            return resolver.statement(form)
        steps: list[Node] = []
        value = resolver.temporary(resolver.apply(form.span, "%text", resolver.form(form)), steps)
        pieces = [tree.text(form.span, "=> "), value, tree.text(form.span, "\n")]
        return tree.Sequence(form.span, steps + resolver.writes(form.span, pieces))


def _is_retroactive(unit: Unit, name: str) -> bool:
    """Whether the entry may hold one of those forms. It is not opened yet, because the earlier files come first."""
    found = unit.program.imported[os.path.join(unit.program.folder or "", name)]
    assert found
    _, data = found
    return not _RETROACTIVE.isdisjoint(tokens(decode(data, name)))


def translate_session(unit: Unit, listing: Source) -> dict[str, model.Function]:
    """Returns two exports: ENTRY runs the last entry, and GLOBALS gives the memory that holds all the globals."""
    unit.calls_embedder = True  # The host makes an object for the values that it carries over.
    names = (listing.text or "").splitlines()
    session = unit.program.kept.pop(_Session, None)  # If this build fails, it leaves none.
    if not (isinstance(session, _Session) and session.resume(unit, names)):
        session = _Session(unit)
    lowering, parts = session.add_entries(listing, names[len(session.entry_names) :])
    unit.program.kept[_Session] = session

    table = model.Datum("globals", VALUE_BYTES * (len(session.globals) + 1), private=False)
    table.layout = VALUES_LAYOUT
    lowering.homes = {variable: (table, VALUE_BYTES * number) for number, variable in enumerate(session.globals)}
    return {ENTRY: _entry_function([lowering.function(part) for part in parts]), GLOBALS: _globals_function(table)}


def _entry_function(parts: list[model.Function]) -> model.Function:
    function = model.Function(ENTRY, [], VOID)
    function.signature = signatures.NO_VALUES
    b = Builder(function)
    for part in parts:
        b.call(part)
    b.ret()
    return function


def _globals_function(table: model.Datum) -> model.Function:
    function = model.Function(GLOBALS, [], REF)
    function.signature = signatures.Signature((), signatures.BUFFER)
    b = Builder(function)
    b.call(ops.SET_SECOND, model.integer(table.size))
    b.ret(table)
    return function
