"""The expressions of watches and conditions: parsed by their language's front end, and reduced to one small tree.

They only read. So they have names, literals, fields, elements and operators, but no assignment and no call of the
program's functions, which would change the run that is being looked at.
"""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction

from ..abi.compiled import Sources
from ..base.errors import CompileError, Error
from ..base.source import encode
from ..compiler.interpreter_settings import compiling
from ..front.chill import kinds, reader
from ..front.cin import lexer, syntax
from ..front.cin.parse import Parser
from ..front.unit import Problem, Unit
from ..ir.types import wrap64
from .values import Plain, Symbol


class ExpressionError(Error):
    """An expression that is malformed, or that has no value where the program is."""


@dataclass(frozen=True)
class Name:
    name: str


@dataclass(frozen=True)
class Literal:
    value: Plain


@dataclass(frozen=True)
class Field:
    owner: Expression
    name: str


@dataclass(frozen=True)
class Operation:
    """`operator` is spelled as in CIN, or is one of the words below."""

    operator: str
    operands: tuple[Expression, ...]


Expression = Name | Literal | Field | Operation

# Chill's built-ins, and CIN's functions and methods, with their operators and their numbers of operands.
_CHILL = {"at": ("at", 2), "size": ("size", 1), "has": ("has", 2), "not": ("!", 1), "rem": ("%", 2), "mod": ("mod", 2)}
_CIN = {"strlen": ("size", 1), "contains": ("contains", 2), "has": ("has", 2), "idiv": ("idiv", 2)}
_CIN |= {"first": ("first", 1), "last": ("last", 1), "top": ("first", 1)}
_BOTH = {"abs": ("abs", 1), "min": ("min", 2), "max": ("max", 2)}
_CHILL |= _BOTH
_CIN |= _BOTH
_CHILL_CHAINS = {"and": "&&", "or": "||", "+": "+", "-": "-", "*": "*", "/": "/"}
_CHILL_COMPARISONS = {"=": "==", "!=": "!=", "<": "<", "<=": "<=", ">": ">", ">=": ">="}
_ONLY_READS = (
    "The debugger evaluates names, fields, elements, operators and a few builtins, but no assignment or other call"
)
_END = "the end of the expression"
_MOST_LEVELS = 100


def parse(text: str, language: str) -> Expression:
    """The expression in a text, in "cin" or "chill". Raises an ExpressionError."""
    unit = Unit(Sources("<expression>", language, encode(text), None))
    source = unit.sources.add(unit.program.name, "", text.strip())
    try:
        with compiling():
            if language == "chill":
                forms = list(reader.read(source))
                if len(forms) != 1:
                    raise ExpressionError("Expected one form, such as (= i 5)")
                return _of_form(forms[0], 0)
            parser = Parser(unit, lexer.tokens(unit, source))
            node = parser.expression()
            if parser.token.kind != lexer.END:
                raise parser.expected(_END)
            unit.stop_if_failed()
            return _of_node(node, 0)
    except (Problem, CompileError) as problem:
        message = unit.problems[0].message if unit.problems else problem.message
        raise ExpressionError(message.replace(lexer.END, _END)) from None


def names_in(expression: Expression) -> set[str]:
    """The variables and constants that an expression reads."""
    if isinstance(expression, Operation):
        return set().union(*map(names_in, expression.operands))
    if isinstance(expression, Field):
        return names_in(expression.owner)
    return {expression.name} if isinstance(expression, Name) else set()


def _check_depth(depth: int) -> None:
    if depth > _MOST_LEVELS:
        raise ExpressionError(f"The expression nests too deeply: the limit is {_MOST_LEVELS} levels")


def _of_node(node: syntax.Node, depth: int) -> Expression:
    def operation(operator: str, *operands: syntax.Node) -> Operation:
        return Operation(operator, tuple(_of_node(operand, depth + 1) for operand in operands))

    def call(name: str, arguments: list[syntax.Node]) -> Operation:
        if name not in _CIN or _CIN[name][1] != len(arguments):
            raise ExpressionError(_ONLY_READS)
        return operation(_CIN[name][0], *arguments)

    _check_depth(depth)
    match node:
        case syntax.Literal():
            return Literal(wrap64(node.value) if type(node.value) is int else node.value)
        case syntax.Name():
            return Literal(None) if node.name == "null" else Name(node.name)
        case syntax.Member():
            return Field(_of_node(node.owner, depth + 1), node.field.name)
        case syntax.Index():
            return operation("at", node.array, node.index)
        case syntax.Unary():
            return operation(node.operator, node.operand)
        case syntax.Binary():
            return operation(node.operator, node.left, node.right)
        case syntax.Conditional():
            return operation("?", node.condition, node.if_true, node.if_false)
        case syntax.Call():
            return call(node.function.name, node.arguments)
        case syntax.MethodCall():
            return call(node.method.name, [node.owner, *node.arguments])
    raise ExpressionError(_ONLY_READS)


def _of_form(form: reader.Form, depth: int) -> Expression:
    _check_depth(depth + len(form.items))
    if form.kinds:
        return Literal(_constant(form))
    if form.name:
        return Name(form.name)
    if form.bracket != "(" or not form.items:
        raise ExpressionError(_ONLY_READS)
    head, operands = form.head, tuple(_of_form(item, depth + len(form.items)) for item in form.items[1:])
    if head in _CHILL and _CHILL[head][1] == len(operands):
        return Operation(_CHILL[head][0], operands)
    if head in _CHILL_COMPARISONS and len(operands) > 1:
        pairs = zip(operands, operands[1:], strict=False)
        return _chain("&&", tuple(Operation(_CHILL_COMPARISONS[head], pair) for pair in pairs))
    if (head, len(operands)) in (("-", 1), ("?", 3)):
        return Operation(head, operands)
    if head in _CHILL_CHAINS and len(operands) > 1:
        return _chain(_CHILL_CHAINS[head], operands)
    raise ExpressionError(_ONLY_READS)


def _chain(operator: str, operands: tuple[Expression, ...]) -> Expression:
    chain, *others = operands
    for operand in others:
        chain = Operation(operator, (chain, operand))
    return chain


def _constant(form: reader.Form) -> Plain:
    value = form.value
    if form.kinds & (kinds.NIL | kinds.BOOLEAN):
        return None if form.kinds == kinds.NIL else form.kinds == kinds.TRUE
    if isinstance(value, tuple):
        return Fraction(*value)
    return Symbol(value) if isinstance(value, bytes) and form.kinds == kinds.SYMBOL else value
