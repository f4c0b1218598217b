"""Looks closer at what `warner.py` and `paths.py` suspect, and tells the mistakes from the idioms."""

from __future__ import annotations

from ...base.source import Span, make_span, span_end, span_start
from ...ir.ops import OPERATORS
from ..unit import Hint
from . import syntax, typed
from .effects import has_effect
from .lexer import COMMENT, every_token
from .symbols import Local, Namespace
from .types import FLOAT, STRING

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .check_expressions import ExpressionChecker
    from .warner import Warner

_LONGEST_LINE = 200
_KEEP_FRACTIONS = [OPERATORS[FLOAT.words[0]][name] for name in ("+", "-", "*", "min", "max")]
_FLOAT_READERS = ("input#read_float", "parsing#float_of", "parsing#float_or")


def empty_body(warner: Warner, statement: syntax.Node, semicolon: syntax.Node, following: syntax.Node | None) -> None:
    """Warns of a body that is only `;`, unless that is on a line of its own or the loop's header does the work."""
    if warner.indent(semicolon) is not None:
        return
    has_intended_body = following and (
        isinstance(following, syntax.Block) or warner.is_indented_under(following, statement)
    )
    if has_intended_body or not (isinstance(statement, syntax.Loop) and _works_in_header(warner, statement)):
        warner.warn(semicolon.span, "This ';' is the whole body", "delete it, or write {} for a body that does nothing")


def _works_in_header(warner: Warner, loop: syntax.Loop) -> bool:
    if loop.condition is None or isinstance(loop.condition, syntax.Literal) or has_effect(warner, loop.condition):
        return True
    if isinstance(loop.start, syntax.Variables) and isinstance(loop.step, syntax.Step):
        return False  # It only counts, in a variable that ends with it.
    return loop.step is not None


def dropped_value(warner: Warner, node: syntax.Node, value: typed.Expression) -> None:
    """Warns of a statement that only computes a value."""
    hint = "use its value, as in x = ..., or delete it"
    if isinstance(node, syntax.Binary) and node.operator == "==":
        operator = make_span(span_end(node.left.span), span_start(node.right.span))
        hint = Hint("write = to assign", old="==", new="=", within=operator)
    elif isinstance(node, syntax.Name) and isinstance(value, typed.Closure):
        hint = f"write {node.name}(...) to call it"
    elif isinstance(node, syntax.MethodCall) and isinstance(value, typed.Apply) and value.arguments[0].type is STRING:
        hint = f"a string never changes, so use the result: s = s.{node.method.name}(...)"
    elif has_effect(warner, node):
        return
    elif isinstance(node, syntax.Binary) and node.operator in ("+", "-", "*", "/", "%"):
        hint = f"write {node.operator}= to change a variable"
    warner.warn(node.span, "This statement has no effect", hint)


def truncated_float(warner: Warner, node: syntax.Node, local: Local, value: typed.Expression) -> None:
    """Warns of float data that goes into a `var` which began as an int. Quotients and powers often stand for ints."""
    waiting = [value]
    while waiting:
        match part := waiting.pop():
            case typed.Apply() if part.callee in _KEEP_FRACTIONS:
                waiting += part.arguments
                is_data = False
            case typed.Apply():
                is_data = part.callee in map(warner.home.unit.require, _FLOAT_READERS)
            case typed.Literal():
                is_data = isinstance(part.value, float) and not part.value.is_integer()
            case _:
                is_data = isinstance(part, (typed.Read, typed.Element, typed.Member, typed.MapValue, typed.Call))
        if is_data:
            message = f"This float loses its fraction, because var made {local.name} an int"
            warner.warn(node.span, message, f"declare it as float {local.name}, or as int {local.name} to truncate")
            return


def percent_placeholder(warner: Warner, node: syntax.Node, literal: bytes) -> None:
    """Warns of C's `%d` and the like, but not of a percentage or of a word that follows one."""
    before, *pieces = literal.decode(errors="replace").replace("%%", "").split("%")
    for piece in pieces:
        rest = piece.lstrip("-+.0123456789").lstrip("l")
        starts_word = len(rest) >= 4 and rest[:4].isalpha()
        if rest[:1] in ("d", "f", "s") and not starts_word and not before[-1:].isdigit():
            placeholder = f"%{piece.removesuffix(rest)}{rest[0]}"
            hint = 'put the values in a formatted string: f"{count} items at {price:.2f}"'
            warner.warn(node.span, f"{placeholder} is printed as it stands: print fills in no placeholders", hint)
            return
        before = piece


def named_placeholder(warner: Warner, node: syntax.Node, checker: ExpressionChecker) -> None:
    """Warns of `{name}` in a string that lacks its `f`, unless the program fills such templates itself."""
    written = warner.written(node.span)
    for piece in written.replace("{{", "").split("{")[1:]:
        field, is_closed, _ = piece.partition("}")
        name = field.partition(":")[0].partition(".")[0].partition("[")[0]
        spec = field.partition(":")[2]
        is_field = is_closed and " " not in field and (":" not in field or any(map(str.isdigit, spec)))
        if is_field and (variable := checker.lookup(name)) and not _is_template(warner, field):
            if isinstance(variable, Local):
                variable.stores -= 1  # It was meant to be read, which needs no second warning.
            message = f"{{{field}}} stays as it is in a plain string"
            hint = Hint('write f before the quote: f"...". There, {{ and }} are braces', old='"', new='f"')
            warner.warn(node.span, message, hint)


def _is_template(warner: Warner, field: str) -> bool:
    if field not in warner.template_fields:
        names_it = f'"{{{field}}}"' in warner.text or '"{" +' in warner.text
        names_it |= f"?P<{field}>" in warner.text or f"?<{field}>" in warner.text  # A regular expression's group.
        warner.template_fields[field] = names_it and "replace" in warner.text
    return warner.template_fields[field]


def says_fall(home: Namespace, group: Span, following: Span) -> bool:
    """Whether a comment says `fall`, between the start of a group of a switch and the end of the next one's line."""
    source = home.shared.source_of(group)
    assert source.text
    start, stop = span_start(group) - source.base, span_start(following) - source.base
    line_end = source.text.find("\n", stop, stop + _LONGEST_LINE)
    tokens = every_token(source, start, max(stop, line_end))
    return any(token.kind == COMMENT and "fall" in token.value.lower() for token in tokens)
