"""The counters of `--coverage`, which a front end finds as `unit.coverage`.

Code that nothing reaches is never lowered, and must still be reported. So a front end first *lists* each statement and
function of its tree, which gives it a counter. When it lowers one, it *counts* it: it appends code that adds 1 there.
A statement that is lowered several times, as in the instances of a generic, has one counter for all the copies.
"""

from __future__ import annotations

from ..abi.layout import WORD
from ..abi.measures import MOST_PRIVATE_BYTES, Row, Table
from ..base.lines import UserLines
from ..base.source import SourceMap, Span
from ..ir.builder import Builder
from ..ir.control import add_to_word
from ..ir.model import Datum, Operand, integer

_ONCE = integer(1)


class Coverage:
    """Whatever is not in the user's own files is ignored, both when it is listed and when it is counted."""

    def __init__(self, sources: SourceMap) -> None:
        self._lines = UserLines(sources)
        self._counters = Datum("coverage", 0, private=True)
        self._rows: list[Row] = []
        self._statements: dict[Span, int] = {}  # The number of each one's row.
        self._functions: dict[Span, int] = {}
        self._starting: dict[object, list[Span]] = {}

    def list_statement(self, span: Span) -> None:
        """Gives a statement or a condition a counter, unless it has one."""
        self._list(self._statements, span, "")

    def list_function(self, span: Span, name: str) -> None:
        """Gives a function a counter of its calls, unless it has one."""
        self._list(self._functions, span, name)

    def _list(self, numbers: dict[Span, int], span: Span, function: str) -> None:
        if span not in numbers and (place := self._lines.line_of(span)):
            source, line = place
            numbers[span] = len(self._rows)
            self._rows.append(Row(source.base, line, function))
            self._counters.size += WORD
            self._counters.private = self._counters.size <= MOST_PRIVATE_BYTES

    def note_start(self, node: object, span: Span) -> None:
        """Notes that the code of a listed statement starts with this node of a later tree."""
        self._starting.setdefault(node, []).append(span)

    def count_node(self, b: Builder, node: object) -> None:
        """Counts the statements that start with this node, if any do."""
        for span in self._starting.get(node, ()):
            self.count_statement(b, span)

    def count_statement(self, b: Builder, span: Span, times: Operand = _ONCE) -> None:
        """Counts the statement that was listed with this span."""
        self._count(b, self._statements.get(span), times)

    def count_call(self, b: Builder, span: Span) -> None:
        """Counts a call of the function that was listed with this span."""
        self._count(b, self._functions.get(span), _ONCE)

    def _count(self, b: Builder, number: int | None, times: Operand) -> None:
        if number is not None:
            add_to_word(b, self._counters, integer(number * WORD), times)

    def table(self) -> Table:
        """What each counter is about, once the data has been placed."""
        return Table(self._counters.address, self._rows)
