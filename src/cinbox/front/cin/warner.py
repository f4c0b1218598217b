"""Finds valid code that is probably a mistake, as the checker goes through a function of the user's.

The checker shows each construct to a `Warner`, with its names resolved and its types known, so no tree is walked a
second time. The tests here are only the cheap first ones. What they suspect goes to `mistakes.py`, which a program
without warnings seldom imports. `paths.py` has the warnings about the flow of control.

A warning on right code is worse than a missed mistake, so every doubt is settled by silence.
"""

from __future__ import annotations

from ...base.source import Span, make_span, span_end, span_start
from ..unit import Hint
from . import syntax, typed
from .paths import warn_of_paths
from .symbols import Constant, Function, Local, Namespace
from .types import BOOL, FLOAT, INT, STRING, VOID, Collection, Sequence, Struct, Type, View, in_memory

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .check_expressions import ExpressionChecker
    from .typed import Expression

_ORDERINGS = ("<", ">", "<=", ">=")
_EQUALITIES = ("==", "!=")
_WITH_A_BODY = (syntax.If, syntax.Loop, syntax.RangeFor)
_LONGEST_INDENT = 200


class Warner:
    """The warnings of one function, and of the anonymous functions in it. Call `finish` when it is checked."""

    def __init__(self, function: Function) -> None:
        self.home = function.home
        self.warn = function.home.unit.warn
        self.source = function.home.shared.source_of(function.span)
        self.text = self.source.text or ""
        self.functions: list[Function] = []
        self.has_failed = False  # An error has dropped a statement, so nothing is known of uses and paths.
        self.of_earlier_groups: set[Local] = set()
        self.template_fields: dict[str, bool] = {}  # Whether the program itself replaces each `{field}`.
        self.reading_calls: set[Span] = set()  # Calls of the methods of strings and collections that change nothing.
        self._loop_variables: dict[Local, int] = {}  # Those of range-fors, each with the depth of its loop.
        self._last_changes: dict[Local, tuple[Span, int]] = {}  # Of those: the place, and the uses up to there.
        self._inferred_ints: set[Local] = set()  # Declared like `var total = 0`.
        self._to_be_read: list[Local] = []
        self._without_value: set[Local] = set()
        self._measured: list[tuple[Local, Span]] = []  # Default views, in loops that may yet give them a value.
        self._passed: list[tuple[Local, Span, Local]] = []  # Default views, each with its parameter.

    def written(self, span: Span) -> str:
        """The source text of a span."""
        return self.text[span_start(span) - self.source.base : span_end(span) - self.source.base]

    def first_character(self, node: syntax.Node) -> str:
        return self.text[span_start(node.span) - self.source.base]

    def indent(self, node: syntax.Node) -> str | None:
        """The blanks before a node, if it is the first of its line."""
        start = span_start(node.span) - self.source.base
        newline = self.text.rfind("\n", max(start - _LONGEST_INDENT, 0), start)
        if newline < 0 or self.text[newline + 1 : start].strip():
            return None
        return self.text[newline + 1 : start]

    # Statements.

    def layout(self, statements: list[syntax.Node]) -> None:
        """Looks at the bodies without braces in a list of statements."""
        for position, statement in enumerate(statements, 1):
            if isinstance(statement, _WITH_A_BODY):
                self._bodies(statement, statements[position] if position < len(statements) else None)

    def _bodies(self, statement: syntax.If | syntax.Loop | syntax.RangeFor, following: syntax.Node | None) -> None:
        if isinstance(statement, syntax.If):
            body = statement.otherwise or statement.arms[-1][1]
        elif isinstance(statement, syntax.RangeFor) or statement.tests_first:
            body = statement.body
        else:
            return
        if isinstance(body, syntax.Block):
            if not body.statements and self.first_character(body) == ";":
                from .mistakes import empty_body

                empty_body(self, statement, body, following)
        elif following and self._seems_part_of(following, body, statement):
            message = "This line is indented like a part of the body above, but it is not one"
            self.warn(following.span, message, "put braces around the lines of the body, or indent this one less")

    def _seems_part_of(self, node: syntax.Node, body: syntax.Node, header: syntax.Node) -> bool:
        """One space is no stray if the body has just the same."""
        inner, outer = self.indent(node), self.indent(header)
        is_level_with_body = outer is not None and inner == self.indent(body) == outer + " "
        return is_level_with_body or self.is_indented_under(node, header)

    def is_indented_under(self, node: syntax.Node, header: syntax.Node) -> bool:
        """Whether both start their lines, and the node is further in by more than a stray space."""
        inner, outer = self.indent(node), self.indent(header)
        if inner is None or outer is None:
            return False
        return inner.startswith(outer) and inner.removeprefix(outer) not in ("", " ")

    def condition(self, node: syntax.Node) -> None:
        """Looks at the condition of a statement."""
        if isinstance(node, syntax.Assignment) and not node.operator and not _is_bracketed(node, node.target):
            hint = "write == to compare. To assign and test the value, put the assignment in brackets of its own"
            operator = make_span(span_end(node.target.span), span_start(node.value.span))
            self.warn(node.span, "This condition is an assignment", Hint(hint, old="=", new="==", within=operator))

    def dropped(self, node: syntax.Node, value: Expression, loop_depth: int) -> None:
        """Looks at an expression that is a whole statement. Raises if it is the rest of the line before it."""
        if isinstance(node, (syntax.Unary, syntax.Binary, syntax.Conditional)):
            from .effects import refuse_if_idle

            refuse_if_idle(self, node)
        if isinstance(value, (typed.Assign, typed.Update)):
            self._changed(node, value.target, loop_depth)
        acts = isinstance(value, (typed.Assign, typed.Update, typed.Call, typed.ValueCall))
        if value.type is not VOID and (not acts or node.span in self.reading_calls):
            from .mistakes import dropped_value

            dropped_value(self, node, value)

    def _changed(self, node: syntax.Node, target: Expression, loop_depth: int) -> None:
        """Notes a change to the variable of a range-for. In an inner loop, an earlier line may yet read it."""
        while isinstance(target, typed.Member):
            target = target.struct
        local = typed.local_of(target)
        if local and self._loop_variables.get(local) == loop_depth:
            self._last_changes[local] = (node.span, local.uses)

    def returned(self, function: Function, node: syntax.Leave, value: Expression | None) -> None:
        """Looks at a `return`, whose value is not yet converted."""
        if function.name == "main":
            return
        if not value and function.result is not VOID:
            message = f"This return gives no value, but {function.name} returns {function.result}"
            self.warn(node.span, message, "write the value after return, on the same line")
        elif value and value.type is not VOID and function.result is VOID:
            message = f"This value is dropped, because {function.name} has no result"
            self.warn(value.span, message, f"write -> {value.type} after the function's parameters")

    def switch(self, node: syntax.Switch, switch: typed.Switch, checker: ExpressionChecker) -> None:
        """Notes what `paths.py` needs to know of a switch."""
        switch.group_spans = [group.span for group in node.groups]
        first = next((group.labels[0][0] for group in node.groups if group.labels), None)
        member = checker.lookup(first.name) if isinstance(first, syntax.Name) else None
        if isinstance(member, Constant) and member.enum_values:
            named = {low for low, _, _ in switch.labels}
            ranges = [range(low, high + 1) for low, high, _ in switch.labels if low < high]
            is_named = (value in named or any(value in each for each in ranges) for value in member.enum_values)
            switch.covers_enum = all(is_named)

    # Variables.

    def hides(self, function: Function, new: Local, old: object, in_same_block: bool) -> None:
        """Looks at a local that takes the name of another."""
        if not isinstance(old, Local) or not old.name or new.name.startswith("_"):
            return
        hint = f"to change {new.name}, leave the type out; otherwise choose another name"
        if old in function.parameters:
            self.warn(new.span, f"This local hides the parameter {new.name}", hint)
        elif in_same_block and old not in self.of_earlier_groups:
            self.warn(new.span, f"{new.name} is declared twice in this block", hint)

    def declared(self, node: syntax.Declarator, local: Local) -> None:
        """Notes a local that is not the variable of a loop."""
        if not local.name.startswith("_"):
            self._to_be_read.append(local)
        # The default of a struct or a collection is of use, and so is that of a type parameter, which has no literal.
        has_useful_default = in_memory(local.type) or isinstance(local.type, Collection)
        is_type_parameter = self.home.is_generic and self.home.type(node.type.name) is local.type
        if node.value is None and not has_useful_default and not is_type_parameter:
            self._without_value.add(local)
        if node.type.name == "var" and local.type is INT and isinstance(node.value, syntax.Literal):
            self._inferred_ints.add(local)

    def loop_variable(self, local: Local, loop_depth: int) -> None:
        """Notes a variable of a range-for, which is a copy of an item."""
        self._loop_variables[local] = loop_depth

    def exempt(self, statements: list[typed.Statement]) -> None:
        """The variables that these statements have just declared are a loop's, and need not be read."""
        for statement in reversed(statements):
            if isinstance(statement, typed.Declare) and self._to_be_read[-1:] == [statement.variable]:
                self._to_be_read.pop()

    def assigned(self, target: Expression) -> None:
        """Notes an assignment, once its right side is checked."""
        self._without_value.discard(typed.local_of(target))

    def stored(self, node: syntax.Assignment, target: Expression, value: Expression) -> None:
        """Looks at an assignment, plain or compound, whose value is not yet converted."""
        local = typed.local_of(target)
        if not local:
            return
        if not node.operator and typed.local_of(value) is local:
            hint = f"if a field has that name too, write this.{local.name} = {local.name}"
            self.warn(node.span, f"This assigns {local.name} to itself", hint)
        elif value.type is FLOAT and local in self._inferred_ints and node.operator in ("", "+", "-"):
            from .mistakes import truncated_float

            truncated_float(self, node, local, value)

    def _default_view(self, value: Expression) -> Local | None:
        """The local that a value names, if that is a view that no earlier line has given a value."""
        local = typed.local_of(value) if isinstance(value.type, View) else None
        return local if local and local in self._without_value else None

    def tested(self, value: Expression) -> None:
        """Looks at a value that is a condition, or is compared with null."""
        if local := self._default_view(value):
            self._warn_of_default_view(local, value.span, "is never null")
        elif isinstance(value.type, View) and (local := typed.local_of(value)):
            local.is_tested_for_null = True

    def measured(self, value: Expression, may_repeat: bool) -> None:
        """Looks at an array whose length is taken."""
        if local := self._default_view(value):
            if may_repeat:
                self._measured.append((local, value.span))
            else:
                self._warn_of_default_view(local, value.span, "is not empty")

    def passed(self, value: Expression, parameter: Local) -> None:
        """Looks at an argument."""
        if local := self._default_view(value):
            self._passed.append((local, value.span, parameter))

    def _warn_of_default_view(self, local: Local, span: Span, claim: str) -> None:
        assert isinstance(local.type, View)
        hint = f"write {local.type} {local.name} = null for none, or use a list<{local.type.element}>, which grows"
        self.warn(span, f"{local.name} {claim}: a view that is declared without a value has 64 elements", hint)

    def finish(self) -> None:
        """Gives the warnings that depend on all the uses of a variable, and leaves the rest for `finish_all`."""
        if self.has_failed:
            return
        self.home.shared.whole_functions += self.functions
        if self._passed:
            self.home.shared.waiting_warners.append(self)
        for local in self._to_be_read:
            if local.uses == local.stores:
                hint = f"use it or delete it. If that is meant, name it _{local.name}"
                self.warn(local.span, f"The local {local.name} is never read", hint)
            elif local in self._without_value and not local.is_assigned and not isinstance(local.type, View):
                hint = f"write {local.type} {local.name} = ..., or assign to it before it is read"
                self.warn(local.span, f"The local {local.name} is read, but never given a value", hint)
        for local, (span, uses) in self._last_changes.items():
            if local.uses == uses and not local.is_captured:
                hint = "change the item itself, through its index or its key"
                self.warn(span, f"This change is lost: the loop's variable {local.name} is a copy", hint)
        for local, span in self._measured:
            if not local.is_assigned:
                self._warn_of_default_view(local, span, "is not empty")

    def finish_calls(self) -> None:
        """Gives the warnings that depend on what a callee does."""
        for local, span, parameter in self._passed:
            if local.is_assigned and parameter.is_tested_for_null:  # As in `root = insert(root, key)`.
                self._warn_of_default_view(local, span, "is never null")

    # Expressions.

    def binary(self, node: syntax.Binary, left: Expression, right: Expression) -> None:
        """Looks at an operator and its operands."""
        operator = node.operator
        if left.type is INT is right.type:
            return
        if operator == "+" and STRING in (left.type, right.type):
            self.as_text(node.left, left)
            self.as_text(node.right, right)
        elif operator in ("&&", "||"):
            self.tested(left)
            self.tested(right)
        elif operator in _EQUALITIES and isinstance(left.type, View) and isinstance(right, typed.Zero):
            self.tested(left)
        elif operator in _EQUALITIES and isinstance(right.type, View) and isinstance(left, typed.Zero):
            self.tested(right)
        elif isinstance(inner := node.left, syntax.Binary) and not _is_bracketed(inner, inner.left):
            chains_orderings = operator in _ORDERINGS and inner.operator in _ORDERINGS
            chains_equalities = operator in _EQUALITIES and inner.operator in _EQUALITIES and right.type is not BOOL
            if chains_orderings or chains_equalities:
                hint = f"write a {inner.operator} b && b {operator} c"
                self.warn(node.span, "Comparisons do not chain: the second one compares true or false", hint)

    def repeated(self, span: Span, owner: Type) -> None:
        """Looks at the value that `resize` or `fill` assigns to many elements of a list or an array."""
        if isinstance(owner, (Collection, Sequence)) and isinstance(element := owner.element, Collection):
            hint = f"a new element has an empty {element.noun} of its own: leave this out, and fill each in a loop"
            self.warn(span, f"All these elements will share one {element.noun}", hint)

    def as_text(self, node: syntax.Node, value: Expression) -> None:
        """Looks at a value whose text is printed or joined."""
        if value.type is INT and self._is_character(node, value):
            hint = "write chr(c) for the character, or to_int(c) for its number"
            if isinstance(node, syntax.Literal):
                hint = "write it in double quotes, or as to_int(c) for its number"
            self.warn(node.span, "This character becomes its number in the text", hint)

    def _is_character(self, node: syntax.Node, value: Expression) -> bool:
        if isinstance(node, syntax.Binary):  # `'a' + i` is one, and `c - '0'` is a number.
            return node.operator == "+" and self._is_quoted(node.left) != self._is_quoted(node.right)
        if not isinstance(node, (syntax.Name, syntax.Index, syntax.Member)):
            return self._is_quoted(node)
        if isinstance(value, typed.Element) and value.array.type is STRING:
            return True
        return bool(self.home.shared.characters) and _declared_at(value) in self.home.shared.characters

    def _is_quoted(self, node: syntax.Node) -> bool:
        return isinstance(node, syntax.Literal) and self.first_character(node) == "'"

    def printed(self, nodes: list[syntax.Node], values: list[Expression]) -> None:
        """Looks at the arguments of `print` or `println`."""
        for node, value in zip(nodes, values, strict=True):
            if not (isinstance(node, syntax.Literal) and isinstance(node.value, bytes)):
                self.as_text(node, value)
            elif b"%" in node.value and node is not nodes[-1]:
                from .mistakes import percent_placeholder

                percent_placeholder(self, node, node.value)

    def string(self, node: syntax.Literal, value: bytes, checker: ExpressionChecker) -> None:
        """Looks at a string literal."""
        if b"{" in value and b"}" in value and self.first_character(node) == '"':
            from .mistakes import named_placeholder

            named_placeholder(self, node, checker)


def finish_all(program: Namespace) -> None:
    """Gives the warnings that need every function to be checked."""
    shared = program.shared
    while shared.waiting_warners:
        shared.waiting_warners.pop().finish_calls()
    warn_of_paths(shared.whole_functions)


def _is_bracketed(node: syntax.Node, first_operand: syntax.Node) -> bool:
    """The span of an expression takes in the brackets around it."""
    return span_start(node.span) < span_start(first_operand.span)


def _declared_at(place: Expression) -> Span | None:
    """The declaration of the variable or field that a place is, or is an element of."""
    while isinstance(place, typed.Element):
        place = place.array
    if isinstance(place, typed.Member) and isinstance(struct := place.struct.type, Struct):
        return next((field.span for field in struct.fields.values() if field.offset == place.offset), None)
    return place.variable.span if isinstance(place, typed.Read) else None
