"""Reads and checks a CIN program as far as it can be, however wrong or unfinished it is.

The compiler and the editor tools both start from `analyse`. The compiler wants only the checked functions, so the
syntax is freed as it is checked. An editor passes an `Index`, which keeps the tree and gathers symbols and uses.
"""

from __future__ import annotations

from ...base.errors import CompileError, CompileWarning
from ...base.source import USER, Source
from ..unit import Problem, Unit
from . import syntax
from .check import Checker, check_functions, constant_function
from .declarations import Declarer
from .lexer import Token, every_token
from .parse import GUESSES, parse_file
from .symbols import Function, GenericFunction, Global, Local, Namespace
from .types import VOID, Record
from .warner import finish_all

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .index import Index


class Analysis:
    """All that the front end knows of a program. `unit.sources` gives the file and line of any span in it."""

    def __init__(self, unit: Unit, source: Source) -> None:
        self.unit = unit
        self.source = source  # The main file.
        self.program = Namespace(unit, USER)
        self.functions: list[Function] = []  # The program's own, with its methods.
        self.globals: list[Global] = []

    @property
    def errors(self) -> list[CompileError]:
        return self.unit.errors()

    @property
    def warnings(self) -> list[CompileWarning]:
        locate = self.unit.sources.locate
        return [CompileWarning(message, locate(span), hint) for span, message, hint in self.unit.warnings()]

    @property
    def index(self) -> Index:
        """The tree, the symbols and their uses. Only an analysis that was given an index has them."""
        assert self.program.shared.index
        return self.program.shared.index

    def release(self) -> None:
        """Breaks the largest cycles, which frees most of the memory at once. The analysis is then of no use."""
        shared = self.program.shared
        for function in (*self.functions, *shared.whole_functions):
            function.body, function.source = [], None
        shared.waiting_warners.clear()
        if shared.index:
            vars(shared.index).clear()

    def tokens(self, source: Source | None = None) -> list[Token]:
        """Every token, comment and newline of a file, by default the main one. Only blanks lie between them."""
        return list(every_token(source or self.source))


def analyse(unit: Unit, source: Source, index: Index | None = None) -> Analysis:
    """Analyses a file and all that it imports. No text makes it raise: the errors are in the result."""
    analysis = Analysis(unit, source)
    program = analysis.program
    program.shared.index = index
    try:
        _declare(analysis, _read(unit, program, source))
        check_functions([*analysis.functions, *program.shared.unchecked])
        if isinstance(main := program.function("main"), GenericFunction):
            unit.problems.append(Problem(main.span, "main cannot be generic"))
        finish_all(program)
        if index:
            from .open_generics import check_open_generics

            check_open_generics(program, analysis.functions)
            _salvage_undeclared(analysis)
    except Problem as problem:
        unit.problems.append(problem)
    except CompileError as error:  # The unit has the errors of a compilation that has met a limit.
        if not unit.problems:
            unit.problems.append(Problem(source.span(0, 0), str(error)))
    if index:
        with unit.without_reports():
            index.finish(program, analysis.functions)
    return analysis


def _salvage_undeclared(analysis: Analysis) -> None:
    """Indexes the bodies of the functions and methods that an error in their signatures has left undeclared."""
    from .salvage import salvage_body

    program, declared = analysis.program, {function.span for function in analysis.functions}
    for node in (node for tree in analysis.index.trees.values() for node in tree):
        record = program.types.get(node.name) if isinstance(node, syntax.Struct) else None
        receiver = record if isinstance(record, Record) else None
        for each in node.methods if receiver and isinstance(node, syntax.Struct) else [node]:
            if isinstance(each, syntax.Function) and each.body and each.span not in declared:
                function = Function(
                    each.name, each.span, [Local("this", receiver, 0)] if receiver else [], VOID, program
                )
                function.receiver = receiver
                salvage_body(Checker(function), each)


def _read(unit: Unit, program: Namespace, source: Source) -> list[syntax.Node]:
    """The declarations of a file and of all that it imports."""
    index = program.index
    nodes = index.parse(source) if index else parse_file(unit, source)
    if any(isinstance(node, syntax.Import) for node in nodes):
        from .imports import expand_imports

        nodes = expand_imports(unit, program, source, nodes)
    if GUESSES in unit.shared:
        from .guesses import correct_guesses

        corrected = correct_guesses(unit, nodes)
        for tree in index.trees.values() if index else ():
            tree[:] = [corrected.get(node, node) for node in tree]
    if unit.problems:
        from .recovery import confine_damage

        confine_damage(program, nodes)
    if unit.coverage:
        from .coverage import list_code

        list_code(unit.coverage, nodes)
    return nodes


def _declare(analysis: Analysis, nodes: list[syntax.Node]) -> None:
    declarer = Declarer(analysis.unit, analysis.program, constant_function)
    for node in nodes:
        declarer.announce(node)
    for node in nodes:
        declarer.declare(node)
    declarer.finish()
    analysis.program.shared.finish()
    analysis.functions, analysis.globals = declarer.functions, declarer.own_globals()
