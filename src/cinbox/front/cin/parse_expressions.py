"""The cursor over the tokens, and the grammar of expressions and types.

Binary operators are parsed by precedence climbing, so a long chain takes a loop and no recursion. Everything that does
nest goes through `descend`, which bounds how deep the later stages must recurse.

`f<T>(x)` is a call only if `f` is generic, which a later line or another file may decide. The parser guesses that it
is, and `guesses.py` has the declaration parsed again if the guess was wrong.
"""

from __future__ import annotations

import sys

from ...base.errors import Location
from ...base.source import MAX_NESTING, Span, join_spans, make_span, span_end, span_start
from ..unit import Problem, Unit
from . import habits, syntax
from .lexer import ASSIGNMENTS, FORMATTED, NAME, NEWLINE, NUMBER, PRECEDENCE, RESERVED, STRING, Token
from .syntax import Node

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import TypeVar

    T = TypeVar("T")

_PREFIXES = frozenset({"-", "!", "~", "++", "--"})
_SUFFIXES = frozenset({"[", ".", "(", "++", "--"})
_MOST_OPEN_ANGLES = 200  # Bounds the search for a type in `a < b < c < ...`.
INT_NAMES = frozenset({"int", "char", "short", "long"})
TYPE_WORDS = INT_NAMES | {"unsigned", "float", "bool", "string", "void"}


class ExpressionParser:
    """`token` is the next token, which no rule has taken yet. A rule that does not match raises `Problem`."""

    def __init__(self, unit: Unit, tokens: Iterator[Token]) -> None:
        self.unit = unit
        self._tokens = tokens
        self._ahead: list[Token] = []
        self.token = next(tokens)
        self.last_span = self.token.span  # Of the token last taken.
        self.depth = 0
        self.open_lists = 0  # The braces of enums and values, which recovery from an error must get out of.
        self.guessed_generic: set[str] = set()
        self.not_generic: set[str] = set()  # Names after which `<` is known to compare.

    def over(self, tokens: Iterator[Token]) -> ExpressionParser:
        """A parser of other tokens, which are nested at this point."""
        inner = type(self)(self.unit, tokens)
        inner.depth = self.depth
        inner.guessed_generic, inner.not_generic = self.guessed_generic, self.not_generic
        return inner

    def take(self) -> Token:
        """Returns the next token, and moves past it."""
        token = self.token
        self.token = self._ahead.pop(0) if self._ahead else next(self._tokens)
        self.last_span = token.span
        return token

    def peek(self, distance: int = 1) -> Token:
        """A token after the next one, or at the distance 0 the next one itself."""
        while len(self._ahead) < distance:
            self._ahead.append(next(self._tokens))
        return self._ahead[distance - 1] if distance else self.token

    def accept(self, kind: str) -> bool:
        """Takes the next token if it is of this kind, and says whether it was."""
        if self.token.kind != kind:
            return False
        self.take()
        return True

    def expect(self, kind: str, hint: str | None = None) -> Token:
        """Takes the next token, which must be of this kind."""
        if self.token.kind != kind:
            raise self.expected(kind if kind in (NAME, STRING) else f"'{kind}'", hint)
        return self.take()

    def locate(self, span: Span) -> Location:
        """The file, line and column of a span."""
        place = self.unit.sources.locate(span)
        assert place
        return place

    def close(self, kind: str, opening: Span, in_list: bool = False) -> None:
        """Takes the bracket that closes the one at `opening`."""
        if self.token.kind != kind:
            opened, here = self.locate(opening), self.locate(self.token.span)
            problem = self.expected(f"',' or '{kind}'" if in_list else f"'{kind}'")
            if not problem.hint and opened.line != here.line:
                problem.hint = f"the '{opened.text[opened.column - 1]}' of line {opened.line} is still open"
            raise problem
        self.take()

    def expected(self, what: str, hint: str | None = None) -> Problem:
        """The error to raise when the next token is not `what`."""
        return self.refuse(f"Expected {what}, found {self.token}", hint)

    def refuse(self, message: str, hint: str | None = None) -> Problem:
        """An error at the next token. It has no message if the lexer has reported that token already."""
        from .foreign_syntax import habit_hint

        habit = habit_hint(self.locate(self.token.span))
        hint = self._runaway_string() or habit or hint or habits.TOKENS.get(self.token.value)
        return Problem(self.token.span, message if self.token.kind else "", hint)

    def _runaway_string(self) -> str | None:
        """A string may hold newlines, so a missing quote shows only at the next one."""
        source = self.unit.sources.source_of(self.last_span)
        assert source and source.text is not None
        last = source.text[span_start(self.last_span) - source.base : span_end(self.last_span) - source.base]
        if last.startswith('"') and "\n" in last:
            return f"is the closing quote missing from the string of line {source.locate(self.last_span).line}?"
        return None

    def since(self, start: Span) -> Span:
        """The span from `start` to the last token taken."""
        return join_spans(start, self.last_span)

    def skip_newlines(self) -> None:
        while self.token.kind == NEWLINE:
            self.take()

    def descend(self) -> None:
        """Counts a level of nesting, and ends the compilation past the limit. The caller lowers `depth` again."""
        self.depth += 1
        if self.depth > MAX_NESTING:
            self.unit.report(Problem(self.token.span, f"Nesting is too deep: the limit is {MAX_NESTING} levels"))
            self.unit.stop_if_failed()

    def name(self) -> syntax.Name:
        if self.token.kind in RESERVED:
            raise self.expected(NAME, f"{self.token.value} is a reserved word")
        token = self.expect(NAME)
        return syntax.Name(token.span, token.value)

    def field_name(self) -> syntax.Name:
        """A reserved word may name a field."""
        token = self.take() if self.token.kind in RESERVED else self.expect(NAME)
        return syntax.Name(token.span, token.value)

    def base_type(self) -> syntax.TypeName:
        """A type without its `[]`. All of C's integer types are `int`."""
        start = self.token.span
        if self.accept("unsigned") and self.token.value not in INT_NAMES:
            return syntax.TypeName(start, "int", 0)
        if self.token.kind == "function" and self.peek().kind == "(":
            return self._function_type()
        if self.token.kind != NAME:
            raise self.expected("a type", "a struct's type is its name alone" if self.token.kind == "struct" else None)
        name = self.take().value
        if name in INT_NAMES and self.token.value in INT_NAMES and self.peek().kind == NAME:
            raise self.expected("a name", "int is already 64 bits wide: write int")
        if self.token.kind == "<":
            arguments = self._type_arguments()
            return syntax.TypeName(self.since(start), name, 0, arguments)
        type = syntax.TypeName(start, "int" if name in INT_NAMES else name, 0)
        type.is_char = name == "char" and self.last_span == start  # An `unsigned char` is a byte.
        return type

    def _function_type(self) -> syntax.TypeName:
        start = self.take().span
        self.descend()
        parameters = self.listed(self._parameter_type, ")")
        result = self.type() if self.accept("->") else syntax.TypeName(start, "void", 0)
        self.depth -= 1
        return syntax.TypeName(self.since(start), "function", 0, (*parameters, result))

    def _parameter_type(self) -> syntax.TypeName:
        type = self.type()
        if self.token.kind == NAME:
            raise self.expected("',' or ')'", "a function's type names no parameters: function(int, int) -> bool")
        return type

    def _type_arguments(self) -> tuple[syntax.TypeName, ...]:
        self.take()
        self.descend()
        arguments = [self.type()]
        while self.accept(","):
            arguments.append(self.type())
        self.depth -= 1
        token = self.token
        if token.kind == ">>":  # It closes two lists. This one takes its first half.
            start = span_start(token.span)
            self.last_span = make_span(start, start + 1)
            self.token = Token(">", ">", make_span(start + 1, start + 2))
        elif not self.accept(">"):
            hint = "a type argument cannot be a fixed array: use a view, T[]" if token.kind == "[" else None
            raise self.expected("',' or '>'", hint)
        return tuple(arguments)

    def type_length(self) -> int:
        """How many tokens a type that starts here would have; 0 if none can start here. It takes nothing."""
        length = angles = parentheses = 0
        needs_type = True
        while angles < _MOST_OPEN_ANGLES:
            kind = self.peek(length).kind
            length += 1
            if needs_type:
                following = self.peek(length)
                if kind == NAME and following.kind == "<":
                    angles += 1
                    length += 1
                elif kind == "function" and following.kind == "(":
                    parentheses += 1
                    length += 1
                    needs_type = self.peek(length).kind != ")"
                elif kind == NAME or kind == "unsigned":
                    needs_type = kind == "unsigned" and following.value in INT_NAMES
                else:
                    return 0
            elif kind == "[" and self.peek(length).kind == "]":
                length += 1
            elif kind == "," and (angles or parentheses):
                needs_type = True
            elif kind == ")" and parentheses:
                parentheses -= 1
                if self.peek(length).kind == "->":
                    needs_type = True
                    length += 1
            elif kind in (">", ">>") and angles >= len(kind):
                angles -= len(kind)
            else:
                return 0 if angles or parentheses else length - 1
        return 0

    def _starts_generic_call(self) -> bool:
        """Whether `name<types>(` comes next."""
        name = self.token.value
        if self.peek().kind != "<" or name in self.not_generic or self.peek(self.type_length()).kind != "(":
            return False
        if self.peek(2).value not in ("int", "float", "bool", "string", "function"):
            self.guessed_generic.add(name)
        return True

    def type(self) -> syntax.TypeName:
        """A type with any `[]` after it."""
        type = self.base_type()
        while self.token.kind == "[" and self.peek().kind == "]":
            self.take()
            self.take()
            type.views += 1
        return type

    def expression(self) -> Node:
        """A whole expression, which may be a conditional or an assignment."""
        self.descend()
        left = self._operand()
        if self.token.kind in PRECEDENCE:
            left = self._binary(left, 1)
        if self.token.kind == "?":
            self.take()
            if_true = self.expression()
            self.expect(":")
            if_false = self.expression()
            left = syntax.Conditional(self.since(left.span), left, if_true, if_false)
        elif self.token.kind in ASSIGNMENTS:
            operator = self.take().kind[:-1]
            value = self.expression()
            left = syntax.Assignment(self.since(left.span), operator, left, value)
        self.depth -= 1
        return left

    def _binary(self, left: Node, loosest: int) -> Node:
        """Extends `left` by the operators whose precedence is at least `loosest`."""
        while (level := PRECEDENCE.get(self.token.kind, 0)) >= loosest:
            operator = self.take().kind
            if self.token.kind == NEWLINE:  # The lexer leaves those after `>` and `>>`.
                self.skip_newlines()
            right = self._operand()
            if PRECEDENCE.get(self.token.kind, 0) > level:
                right = self._binary(right, level + 1)
            left = syntax.Binary(join_spans(left.span, self.last_span), operator, left, right)
        return left

    def _operand(self) -> Node:
        if self.token.kind in _PREFIXES:
            return self._unary()
        node = self.primary()
        return self._postfix(node) if self.token.kind in _SUFFIXES else node

    def _unary(self) -> Node:
        token = self.take()
        self.descend()
        operand = self._operand()
        self.depth -= 1
        if token.kind in ("++", "--"):
            return syntax.Step(self.since(token.span), token.kind[0], operand, postfix=False)
        return syntax.Unary(self.since(token.span), token.kind, operand)

    def _postfix(self, node: Node) -> Node:
        depth = self.depth
        while (kind := self.token.kind) in _SUFFIXES:
            self.descend()
            if kind == "(":
                if isinstance(node, (syntax.Literal, syntax.Step, syntax.New)):
                    break  # Another statement starts here.
                arguments = self.listed(self.expression, ")")
                node = syntax.ValueCall(self.since(node.span), node, arguments)
                continue
            opening = self.take().span
            if kind == "[":
                index = self.expression()
                self.close("]", opening)
                node = syntax.Index(self.since(node.span), node, index)
            elif kind == ".":
                node = self._member(node)
            else:
                node = syntax.Step(self.since(node.span), kind[0], node, postfix=True)
        self.depth = depth
        return node

    def _member(self, owner: Node) -> Node:
        is_generic = self._starts_generic_call()
        name = self.field_name()
        type_arguments = self._type_arguments() if is_generic else ()
        if self.token.kind != "(":
            return syntax.Member(self.since(owner.span), owner, name)
        arguments = self.listed(self.expression, ")")
        return syntax.MethodCall(self.since(owner.span), owner, name, arguments, type_arguments)

    def primary(self) -> Node:
        """A name, a call, a literal, a `new`, braces, an anonymous function or an expression in parentheses."""
        token = self.token
        if token.kind == NAME:
            if token.value == "new" and self._starts_new():
                return self._new()
            is_generic = self._starts_generic_call()
            name = syntax.Name(self.take().span, sys.intern(token.value))
            return self._call(name) if is_generic or self.token.kind == "(" else name
        if token.kind in (NUMBER, STRING):
            return syntax.Literal(self.take().span, token.value)
        if token.kind in ("true", "false"):
            return syntax.Literal(self.take().span, token.kind == "true")
        if token.kind == "(":
            return self._parenthesised()
        if token.kind == FORMATTED:
            from . import parse_interpolation

            return parse_interpolation.parse(self)
        if token.kind == "{":
            return self._braces()
        if token.kind == "function" and self.peek().kind == "(":
            return self.anonymous_function()
        hint = habits.IN_PLACE_OF_A_VALUE.get(token.kind)
        raise self.refuse(f"Unexpected token: expected a value, found {token}", hint)

    def anonymous_function(self) -> Node:
        """Its body holds statements, so the rule is in `parse.py`."""
        raise NotImplementedError

    def _braces(self) -> syntax.Braces:
        start = self.token.span
        self.open_lists += 1
        items = self.listed(self.expression, "}")
        self.open_lists -= 1
        return syntax.Braces(self.since(start), items)

    def _parenthesised(self) -> Node:
        start = self.take().span
        word = self.token.value
        if word in habits.CASTS and self.peek().kind == ")" and self.peek(2).kind in (NAME, NUMBER, "("):
            raise self.refuse(f"Unexpected token: ({word}) is a cast", habits.CASTS[word])
        inner = self.expression()
        self.close(")", start)
        if not isinstance(inner, syntax.Name):
            inner.span = self.since(start)
        return inner

    def _call(self, function: syntax.Name) -> Node:
        type_arguments = self._type_arguments() if self.token.kind == "<" else ()
        arguments = self.listed(self.expression, ")")
        return syntax.Call(self.since(function.span), function, arguments, type_arguments)

    def listed(self, item: Callable[[], T], closing: str) -> list[T]:
        """From an opening bracket to `closing`. A comma may follow the last item."""
        opening = self.take().span
        items = []
        self.skip_newlines()  # The lexer cannot tell every value's braces from a block's.
        while self.token.kind != closing:
            items.append(item())
            self.skip_newlines()
            if not self.accept(","):
                break
        self.close(closing, opening, in_list=True)
        return items

    def _starts_new(self) -> bool:
        return self.peek().kind in (NAME, "unsigned") or (self.peek().kind == "function" and self.peek(2).kind == "(")

    def _new(self) -> Node:
        start = self.take().span
        element = self.base_type()
        if self.token.kind != "[":
            arguments = self.listed(self.expression, ")") if self.token.kind == "(" else []
            braces = self._braces() if self.token.kind == "{" else None
            return syntax.NewObject(self.since(start), element, braces, arguments)
        sizes: list[Node] = []
        while self.accept("["):
            sizes.append(self.expression())
            self.expect("]")
        return syntax.New(self.since(start), element, sizes)
