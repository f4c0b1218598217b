"""Finds forms that do nothing but give a value, in a place that drops it. Such a form is always a mistake.

The commonest is `(if c a b)`: other Lisps choose between a and b, but here both belong to the first branch.

Most are plain from the form alone: a constant, a name, a list, a map, a closure or a call of a pure built-in. A call of
one of the program's own functions is judged only in `(if c (f a) b)`, and only once every function has been resolved.
In `(if c (return a) b)` it is b that is lost, as it can never run.
"""

from __future__ import annotations

from ..unit import Problem, Unit
from . import tree
from .builtins import BUILTINS
from .cases import Builtin
from .kinds import STRING
from .reader import Form, syntax_error
from .tree import Function, Node, Symbol

_PURE_NAMES = """
    + - * / mod rem iadd isub imul idiv inc ++ dec -- abs gcd min max floor sqrt pow numerator denominator
    = != < <= > >= not xor type is ->Integer ->Float ->List ->Symbol ->Number ->String string->number
    list size at sub find has keys values capacity split join replace upper lower trim ord chr
    round exp log log2 log10 sin cos tan asin acos atan atan2 hypot format chars
    regex-match regex-full-match regex-find regex-find-all regex-groups regex-all-groups regex-named regex-span
    regex-split regex-escape regex-error
"""
_PURE = frozenset(BUILTINS[name] for name in _PURE_NAMES.split())
# The private steps that pure forms, such as (->String a b) or a `for` loop, are made of.
_PURE_STEP_NAMES = "%add %begin %both %cpy %finish %floored/ %integer %next %sequence %text"
_PURE_STEPS = frozenset(BUILTINS[name] for name in _PURE_STEP_NAMES.split())
_HIGHER_ORDER = frozenset(BUILTINS[name] for name in ("foreach", "filter", "reduce"))  # As pure as their function.
_ENDING = (BUILTINS["error"], BUILTINS["exit"])

_ELSE_HINT = "a branch runs all of its forms and gives the last: write (if c a else b) or (? c a b)"


class DroppedValues:
    """Reports the dropped values of one program."""

    def __init__(self, unit: Unit) -> None:
        self._unit = unit
        self._reported_lines: set[tuple[str, int]] = set()
        self._suspects: list[tuple[Form, Node]] = []

    def check(self, form: Form, named: Symbol | None, may_lack_else: bool) -> None:
        """Reports `form`, whose value is dropped, if it does nothing else.

        `named` is what the form, or its head, names. `may_lack_else` says that it shares a branch of an `if`.
        """
        subject = _subject(form, named)
        if not subject:
            return
        place = self._unit.sources.locate(form.span)
        assert place
        if (place.file, place.line) in self._reported_lines:  # `println x y` is one mistake.
            return
        self._reported_lines.add((place.file, place.line))
        rest_of_line = place.text[place.column - 1 + len(form.name) :]
        self._unit.report(_dropped(form, subject, _hint(form, named, may_lack_else, rest_of_line)))

    def check_reached(self, first: Form, named: Symbol | None, second: Form) -> None:
        """Reports the second form of `(if c first second)` if the first, whose head names `named`, never goes on."""
        leaves = first.head == "return" or first.name in ("break", "continue") or named in _ENDING
        if leaves:
            self._unit.report(syntax_error(second.span, "this form is never reached", _ELSE_HINT))

    def suspect(self, call: Form, node: Node) -> None:
        """Notes the first form of `(if c call b)`, for `check_suspects`."""
        self._suspects.append((call, node))

    def check_suspects(self) -> None:
        """Reports each suspect that has no effect. Every function must have been resolved, and without an error."""
        for call, node in self._suspects:
            if not _may_have_effect(node):
                self._unit.report(_dropped(call, "the result of this call", _ELSE_HINT))
        self._suspects.clear()


def _dropped(form: Form, subject: str, hint: str) -> Problem:
    return syntax_error(form.span, f"{subject} is never used", hint)


def _subject(form: Form, named: Symbol | None) -> str | None:
    """What an error calls the form's value, or None if the form may be there for its effect."""
    if form.kinds:
        return "this constant"
    if form.name:
        return f"the value of {form.name}" if named else None
    if form.bracket != "(":
        return "this list" if form.bracket == "[" else "this map"
    if form.head == "function":
        return "this function"
    if form.head == "%self":  # The prelude calls a built-in with no arguments to raise its error.
        return None
    if named in _PURE or (form.head == "cpy" and len(form.items) == 2):
        return f"the result of {form.head}"
    return None


def _hint(form: Form, named: Symbol | None, may_lack_else: bool, rest_of_line: str) -> str:
    if form.name:
        call_hint = f"a call has its brackets around the name too: ({form.name} ...)"
        if rest_of_line.startswith("("):
            return call_hint
        if rest_of_line.split()[:1] == ["="]:
            return f"an assignment is written (let {form.name} value) or (set {form.name} value)"
        if isinstance(named, Function | Builtin):
            return f"{call_hint}; and {_ELSE_HINT}" if may_lack_else else call_hint
    if form.head in ("inc", "++", "dec", "--") and form.items[-1].name:
        variable = form.items[-1].name
        step_hint = f"{form.head} changes no variable: write (set {variable} ({form.head} {variable}))"
        return f"{step_hint}; and {_ELSE_HINT}" if may_lack_else else step_hint
    if may_lack_else:
        return _ELSE_HINT
    if form.head == "function":
        return "a function is defined with (defunc name [parameters] body)"
    if form.kinds == STRING:
        return "print it with println, or start a comment with ;"
    return "print it, store it with let or set, give it with return, or delete it"


def _may_have_effect(call: Node) -> bool:
    """Whether evaluating `call` may do more than give a value. A function that it mentions counts as called."""
    entered: set[Function] = set()
    pending = [call]
    while pending:
        node = pending.pop()
        if _is_effect(node, entered):
            return True
        if isinstance(node, tree.Closure) and isinstance(node.target, Function) and node.target not in entered:
            entered.add(node.target)
            pending.append(node.target.body)
        pending += node.children()
    return False


def is_pure(builtin: Builtin) -> bool:
    """Whether applying it only computes a value from its arguments."""
    is_literal = builtin.name in ("list", "map") and type(builtin) is Builtin  # Not the host's of that name.
    return builtin in _PURE or builtin in _PURE_STEPS or is_literal


def _is_effect(node: Node, entered: set[Function]) -> bool:
    """Judges the node without its children. The variables of the `entered` functions do not outlast the call."""
    match node:
        case tree.Assign(variable=variable):
            return variable.is_global or not (variable.role == "temporary" or variable.owner in entered)
        case tree.Apply(builtin=builtin, arguments=arguments) if builtin in _HIGHER_ORDER:
            return not isinstance(arguments[0], tree.Closure)
        case tree.Apply(builtin=builtin):
            return not is_pure(builtin)
        case tree.Closure(target=Builtin() as builtin):
            return builtin not in _PURE
        case tree.Call(head=head):
            return not isinstance(head, tree.Closure)
    return False
