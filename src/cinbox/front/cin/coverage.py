"""Lists the functions and statements of a CIN program for `--coverage`.

It reads the syntax trees, since a generic that nothing uses is never checked. The checker notes which typed node each
statement starts with, and the lowering counts it there.
"""

from __future__ import annotations

from ..coverage import Coverage
from . import syntax
from .syntax import Node


def list_code(coverage: Coverage, declarations: list[Node]) -> None:
    """Lists all that the declarations hold, anonymous functions too."""
    waiting: list[object] = [*declarations]
    for part in waiting:
        if isinstance(part, list | tuple):
            waiting += part
        elif isinstance(part, Node):
            waiting += [getattr(part, field) for field in part.__slots__]
            if isinstance(part, syntax.Struct):
                for method in part.methods:
                    coverage.list_function(method.span, f"{part.name}.{method.name}")
            elif isinstance(part, syntax.Function) and part.body:
                coverage.list_function(part.span, part.name or "function")
            for inner in _steps(part):
                if inner and _has_code(inner):
                    coverage.list_statement(inner.span)


def _steps(node: Node) -> list[Node | None]:
    """The statements and conditions that lie directly in a node."""
    match node:
        case syntax.Block() | syntax.Group():
            return [*node.statements]
        case syntax.If():
            return [*(part for arm in node.arms for part in arm), node.otherwise]
        case syntax.Loop():
            return [node.start, node.condition, node.step, node.body]
        case syntax.RangeFor():
            return [node.variable, node.body]
    return []


def _has_code(node: Node) -> bool:
    is_constant = isinstance(node, syntax.Variables) and node.keyword == "const"
    return not (is_constant or isinstance(node, syntax.Block))
