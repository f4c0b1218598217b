"""Lets checking go on after syntax errors, without reporting the errors that only follow from them.

The parser leaves out what it cannot read. A function that has lost a statement is still checked, for an editor's sake,
but errors are believed only inside the functions that are whole. A name in the lost text may have been declared there,
so it becomes *doubtful*: no error calls it unknown. A struct that has lost a field is *damaged*, and its uses are
dropped in silence.
"""

from __future__ import annotations

import re
from bisect import bisect_right

from ...base.source import Span, make_span, span_start
from . import syntax
from .parse import LOST
from .symbols import Namespace

_WORD = re.compile(r"\w+")
_FUNCTION = re.compile(r"\bfunction\s+(\w+)")
_UNINDENTED_LINE = re.compile(r"^\S.*", re.MULTILINE)


def confine_damage(program: Namespace, nodes: list[syntax.Node]) -> None:
    """Prepares `program` for declaring `nodes`, which are what is left after the errors so far."""
    unit, shared = program.unit, program.shared
    structs = [node for node in nodes if isinstance(node, syntax.Struct)]
    members = [*nodes, *(method for struct in structs for method in struct.methods)]
    functions = sorted(
        (span_start(node.span), span_start(node.body.closing))
        for node in members
        if isinstance(node, syntax.Function) and node.body
    )

    def function_around(offset: int) -> tuple[int, int] | None:
        position = bisect_right(functions, offset, key=lambda extent: extent[0]) - 1
        return functions[position] if position >= 0 and offset <= functions[position][1] else None

    lost: list[tuple[int, int]] = unit.shared.pop(LOST, [])
    faults = [span_start(problem.span) for problem in unit.problems]
    damaged = {function_around(offset) for offset in (*faults, *(end for extent in lost for end in extent))}
    for start, stop in lost:
        source = unit.sources.source_of(make_span(start, start))
        assert source and source.text is not None
        text = source.text[start - source.base : stop - source.base]
        shared.lost_functions.update(_FUNCTION.findall(text))
        if text.startswith("function"):
            text = " ".join(_UNINDENTED_LINE.findall(text))  # Its header, and the declarations that it has swallowed.
        elif function_around(start):
            text = " ".join(_UNINDENTED_LINE.findall(text.partition("\n")[2]))
        else:
            shared.has_lost_import |= text.startswith("import")
            holders = [each for each in structs if span_start(each.span) <= stop and start <= span_start(each.closing)]
            shared.damaged_types.update(each.name for each in holders)
        shared.doubtful.update(_WORD.findall(text))
    for problem in unit.problems:  # The lexer drops a line such as `#define N 8` by itself.
        if not function_around(span_start(problem.span)) and (place := unit.sources.locate(problem.span)):
            shared.doubtful.update(_WORD.findall(place.text) if place.text.lstrip().startswith("#") else ())

    def is_reliable(span: Span) -> bool:
        function = function_around(span_start(span))
        return function is not None and function not in damaged

    unit.is_reliable = is_reliable
