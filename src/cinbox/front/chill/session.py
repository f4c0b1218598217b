"""A REPL session to IR. Its main file names the entries so far, one to a line.

All of them are inferred as one program, which accounts for every value that the session holds, and only the last is
run. Functions and globals are numbered in the order of the entries, so the values that earlier builds made stay valid.
"""

from __future__ import annotations

from ...abi import signatures
from ...abi.compiled import ENTRY, GLOBALS
from ...abi.dynamic import VALUE_BYTES, VALUES_LAYOUT
from ...base.source import Source
from ...ir import model, ops
from ...ir.builder import Builder
from ...ir.types import REF, VOID
from ..unit import Unit
from . import tree
from .declarations import DEFINERS
from .program import Program
from .reader import Form
from .resolve import Resolver
from .tree import Function, Node

_SILENT = (*DEFINERS, "let", "define", "dim", "ref", "restrict", "loop", "while", "for", "p")


class _Session(Program):
    def statement(self, resolver: Resolver, form: Form) -> Node:
        node = self._shown(resolver, form)
        self.context.newly_assigned.clear()  # The session goes on even if an assignment fails.
        return node

    def _shown(self, resolver: Resolver, form: Form) -> Node:
        is_assignment = form.head in ("set", "cpy") and len(form.items) == 3
        if resolver.scope is not self.file or form.head in _SILENT or is_assignment:
            return resolver.statement(form)
        steps: list[Node] = []
        value = resolver.temporary(resolver.apply(form.span, "%text", resolver.form(form)), steps)
        pieces = [tree.text(form.span, "=> "), value, tree.text(form.span, "\n")]
        return tree.Sequence(form.span, steps + resolver.writes(form.span, pieces))


def translate_session(unit: Unit, listing: Source) -> dict[str, model.Function]:
    session = _Session(unit)
    unit.calls_embedder = True  # The host makes an object for the values that it carries over.
    loader, entries = session.loader, []
    for loader.since, name in enumerate((listing.text or "").splitlines()):
        source, loader.steps = unit.open_import(listing, name), []
        assert source
        loader.load(source, session.file, hoists=False)
        entries.append(loader.steps)
    variables = [variable for declarer in loader.declarers for variable in declarer.variables]
    for variable in variables:
        variable.is_shared = True
    parts: list[list[Function]] = []
    for session.context.since, steps in enumerate(entries):
        parts.append(session.resolve(steps))
    lowering = session.infer([part for entry in parts for part in entry], [])
    table = model.Datum("globals", VALUE_BYTES * (len(variables) + 1), private=False)
    table.layout = VALUES_LAYOUT
    lowering.homes = {variable: (table, VALUE_BYTES * number) for number, variable in enumerate(variables)}

    entry, place = model.Function(ENTRY, [], VOID), model.Function(GLOBALS, [], REF)
    entry.signature = signatures.NO_VALUES
    place.signature = signatures.Signature((), signatures.BUFFER)
    b = Builder(entry)
    for part in parts[-1]:
        b.call(lowering.function(part))
    b.ret()
    b = Builder(place)
    b.call(ops.SET_SECOND, model.integer(table.size))
    b.ret(table)
    return {ENTRY: entry, GLOBALS: place}
