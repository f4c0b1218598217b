"""The token cursor, and the grammar of expressions and types."""

from __future__ import annotations

from collections.abc import Iterator

from ...base.source import MAX_NESTING, Span, join_spans
from ..unit import Problem, Unit
from . import syntax
from .lexer import ASSIGNMENTS, NAME, NEWLINE, NUMBER, PRECEDENCE, RESERVED, STRING, Token
from .syntax import Node

INT_NAMES = frozenset({"int", "char", "short", "long"})
TYPE_WORDS = INT_NAMES | {"unsigned", "float", "bool", "string", "void"}


class ExpressionParser:
    def __init__(self, unit: Unit, tokens: Iterator[Token]) -> None:
        self.unit = unit
        self._tokens = tokens
        self._ahead: list[Token] = []
        self.token = next(tokens)
        self.last_span = self.token.span
        self.depth = 0

    def take(self) -> Token:
        token = self.token
        self.token = self._ahead.pop(0) if self._ahead else next(self._tokens)
        self.last_span = token.span
        return token

    def peek(self, distance: int = 1) -> Token:
        while len(self._ahead) < distance:
            self._ahead.append(next(self._tokens))
        return self._ahead[distance - 1]

    def accept(self, kind: str) -> bool:
        return self.token.kind == kind and bool(self.take())

    def expect(self, kind: str) -> Token:
        if self.token.kind != kind:
            raise self.expected(kind if " " in kind else f"'{kind}'")
        return self.take()

    def expected(self, what: str, hint: str | None = None) -> Problem:
        return self.refuse(f"Expected {what}, found {self.token}", hint)

    def refuse(self, message: str, hint: str | None = None) -> Problem:
        return Problem(self.token.span, message if self.token.kind else "", hint)

    def since(self, start: Span) -> Span:
        return join_spans(start, self.last_span)

    def skip_newlines(self) -> None:
        while self.token.kind == NEWLINE:
            self.take()

    def descend(self) -> None:
        self.depth += 1
        if self.depth > MAX_NESTING:
            self.unit.report(Problem(self.token.span, f"Nesting is too deep: the limit is {MAX_NESTING} levels"))
            self.unit.stop_if_failed()

    def name(self) -> syntax.Name:
        token = self.expect(NAME)
        return syntax.Name(token.span, token.value)

    def field_name(self) -> syntax.Name:
        token = self.take() if self.token.kind in RESERVED else self.expect(NAME)
        return syntax.Name(token.span, token.value)

    def base_type(self) -> syntax.TypeName:
        start = self.token.span
        if self.accept("unsigned"):
            if self.token.kind == NAME and self.token.value in INT_NAMES:
                self.take()
            return syntax.TypeName(self.since(start), "int", 0)
        if self.token.kind != NAME:
            raise self.expected("a type")
        name = self.take().value
        if name == "long" and self.token.value in INT_NAMES and self.peek().kind == NAME:
            raise self.expected("a name", "int is already 64 bits wide: write int")
        return syntax.TypeName(start, "int" if name in INT_NAMES else name, 0)

    def type(self) -> syntax.TypeName:
        type = self.base_type()
        while self.token.kind == "[" and self.peek().kind == "]" and type.views < MAX_NESTING:
            self.take()
            self.take()
            type.views += 1
        return type

    def expression(self) -> Node:
        self.descend()
        left = self._binary(1)
        if self.token.kind == "?":
            self.take()
            if_true = self.expression()
            self.expect(":")
            left = syntax.Conditional(left.span, left, if_true, self.expression())
            left.span = self.since(left.span)
        elif self.token.kind in ASSIGNMENTS:
            operator = self.take().kind[:-1]
            value = self.expression()
            left = syntax.Assignment(self.since(left.span), operator, left, value)
        self.depth -= 1
        return left

    def _binary(self, loosest: int) -> Node:
        left = self._unary()
        while (level := PRECEDENCE.get(self.token.kind, 0)) >= loosest:
            operator = self.take().kind
            right = self._binary(level + 1)
            left = syntax.Binary(self.since(left.span), operator, left, right)
        return left

    def _unary(self) -> Node:
        if self.token.kind not in ("-", "!", "~", "++", "--"):
            return self._postfix()
        token = self.take()
        self.descend()
        operand = self._unary()
        self.depth -= 1
        if len(token.kind) == 2:
            return syntax.Step(self.since(token.span), token.kind[0], operand, False)
        return syntax.Unary(self.since(token.span), token.kind, operand)

    def _postfix(self) -> Node:
        node = self.primary()
        depth = self.depth
        while (kind := self.token.kind) in ("[", ".", "++", "--"):
            self.take()
            self.descend()
            if kind == "[":
                index = self.expression()
                self.expect("]")
                node = syntax.Index(self.since(node.span), node, index)
            elif kind == ".":
                field = self.field_name()
                node = syntax.Member(self.since(node.span), node, field)
            else:
                node = syntax.Step(self.since(node.span), kind[0], node, True)
        self.depth = depth
        return node

    def primary(self) -> Node:
        token = self.token
        if token.kind == NAME:
            if token.value == "new" and self._starts_new():
                return self._new()
            name = self.name()
            return self._call(name) if self.token.kind == "(" else name
        if token.kind in (NUMBER, STRING):
            return syntax.Literal(self.take().span, token.value)
        if token.kind in ("true", "false"):
            return syntax.Literal(self.take().span, token.kind == "true")
        if token.kind == "(":
            return self._parenthesised()
        raise self.refuse(f"Unexpected token: expected a value, found {token}", _NOT_IN_CIN.get(token.kind))

    def _parenthesised(self) -> Node:
        start = self.take().span
        word = self.token.value
        if word in _CASTS and self.peek().kind == ")" and self.peek(2).kind in (NAME, NUMBER, "("):
            raise self.refuse(f"Unexpected token: ({word}) is a cast", f"CIN has no casts: write {_CASTS[word]}(x)")
        inner = self.expression()
        self.expect(")")
        if not isinstance(inner, syntax.Name):
            inner.span = self.since(start)
        return inner

    def _call(self, function: syntax.Name) -> Node:
        self.take()
        arguments = []
        while self.token.kind != ")":
            arguments.append(self.expression())
            if not self.accept(","):
                break
        self.expect(")")
        return syntax.Call(self.since(function.span), function, arguments)

    def _starts_new(self) -> bool:
        return self.peek().kind == "unsigned" or (self.peek().kind == NAME and self.peek(2).kind == "[")

    def _new(self) -> Node:
        start = self.take().span
        element = self.base_type()
        sizes: list[Node] = []
        while not sizes or (self.token.kind == "[" and len(sizes) < MAX_NESTING):
            self.expect("[")
            sizes.append(self.expression())
            self.expect("]")
        return syntax.New(self.since(start), element, sizes)


_CASTS = {"int": "to_int", "long": "to_int", "char": "to_int", "float": "to_float", "double": "to_float"}
_NOT_IN_CIN = {
    "&": "CIN has no pointers; structs and arrays are passed by reference",
    "*": "CIN has no pointers; to continue a line, end it with the operator",
    "+": "to continue a line, end it with the operator",
    "{": "braces give values only in a declaration",
    "function": "functions do not nest: is a '}' missing above?",
}
