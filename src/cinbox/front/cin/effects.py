"""Finds the statement that is really the rest of the line before it.

    int net = gross
        - tax

A newline ends an expression, so the second line would be a statement that computes a number and drops it.
"""

from __future__ import annotations

from ...abi.host_calls import HOST_CALLS
from ...base.source import span_start
from ..unit import Problem
from . import builtins, syntax
from .symbols import Namespace

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .warner import Warner

_BUILTINS_WITH_EFFECTS = {
    *"print println input read_all read_word read_int read_float at_eof".split(),
    *"parse_int parse_float exit rand srand".split(),
    *HOST_CALLS,
}


def refuse_if_idle(warner: Warner, statement: syntax.Node) -> None:
    """Raises if a statement, which has been checked, starts with `-`, `!` or `~` and has no effect."""
    first = statement
    while isinstance(first, (syntax.Binary, syntax.Conditional)):
        first = first.left if isinstance(first, syntax.Binary) else first.condition
    if not isinstance(first, syntax.Unary) or span_start(first.span) != span_start(statement.span):
        return
    if warner.first_character(first) != "(" and not has_effect(warner, statement):
        hint = "to continue an expression, break the line after the operator and not before it"
        raise Problem(statement.span, f"This statement starts with '{first.operator}' and has no effect", hint)


def has_effect(warner: Warner, expression: syntax.Node) -> bool:
    """Whether evaluating an expression may change something. Any call of the program's own code may."""
    waiting = [expression]
    while waiting:
        match node := waiting.pop():
            case syntax.MethodCall() if node.span in warner.reading_calls:
                waiting += (node.owner, *node.arguments)
            case syntax.Call():
                if not _is_pure_builtin(warner.home, node.function.name):
                    return True
                waiting += node.arguments
            case syntax.Unary():
                waiting.append(node.operand)
            case syntax.Binary():
                waiting += (node.left, node.right)
            case syntax.Conditional():
                waiting += (node.condition, node.if_true, node.if_false)
            case syntax.Index():
                waiting += (node.array, node.index)
            case syntax.Member():
                waiting.append(node.owner)
            case syntax.Braces():
                waiting += node.items
            case syntax.Name() | syntax.Literal():
                pass
            case _:
                return True
    return False


def _is_pure_builtin(home: Namespace, name: str) -> bool:
    if home.function(name) or name in _BUILTINS_WITH_EFFECTS or name.startswith("channel_"):
        return False
    return name in builtins.names()
