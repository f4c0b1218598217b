"""Finds what each word is there for, by watching the front end's parser.

The tree leaves out brackets, commas and keywords, so the roles are noted as the parser's rules run. Each method here
notes something and calls the rule that it overrides; none decides what the grammar is.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TypeVar

from ...base.source import USER, Source, Span, span_start
from ...front.cin import syntax
from ...front.cin.lexer import END, NAME, Token
from ...front.cin.parse import MODIFIERS, Parser, parse_file
from ...front.cin.parse_expressions import ExpressionParser
from ...front.cin.syntax import Node
from ...front.unit import Unit
from .words import Role, Word

T = TypeVar("T")


def parse_with_roles(unit: Unit, source: Source, words: list[Word]) -> list[Node]:
    """The file's tree. Gives the words their roles, and anchors those that start a statement. Raises CompileError."""
    notes = _Notes({word.offset: word for word in words}, is_bundled=source.owner != USER)
    tree = parse_file(unit, source, lambda unit, tokens: _WatchedParser(unit, tokens, notes))
    unit.stop_if_failed()
    for guess in notes.guesses:
        if guess.name not in notes.generics:
            for angle in guess.angles:
                angle.role = Role.PLAIN
    return tree


@dataclass
class _Guess:
    """`name < a > (b)`, with those spaces. Only a generic of that name makes it a call, and not two comparisons."""

    name: str
    angles: list[Word]


@dataclass
class _Notes:
    words: dict[int, Word]  # By offset.
    is_bundled: bool
    guesses: list[_Guess] = field(default_factory=list)
    generics: set[str] = field(default_factory=set)  # The names that the file declares with type parameters.


class _WatchedParser(Parser):
    def __init__(self, unit: Unit, tokens: Iterator[Token], notes: _Notes) -> None:
        super().__init__(unit, tokens)
        self._notes = notes
        self._owners: list[Word] = []  # The first word of each construct that is open.
        self._angles: list[Word] = []
        self._is_guessing = False

    def over(self, tokens: Iterator[Token]) -> ExpressionParser:
        """A formatted string is one word, so its fields need no watching."""
        inner = Parser(self.unit, tokens)
        inner.depth = self.depth
        return inner

    def _word(self, span: Span) -> Word:
        """The second half of a `>>` is no word, and neither is a newline. They get one that nothing prints."""
        return self._notes.words.get(span_start(span)) or Word(END, "", 0, 0)

    def _owning(self, rule: Callable[[], Node]) -> Node:
        """Runs a rule whose inner lines are indented from the line of its first word."""
        self._owners.append(self._word(self.token.span))
        try:
            return rule()
        finally:
            self._owners.pop()

    def _indented(self, rule: Callable[[], Node]) -> Node:
        """As `_owning`, for a rule that is itself one level inside its owner."""
        if self._owners:
            word = self._word(self.token.span)
            word.anchor, word.depth = self._owners[-1], 1
        return self._owning(rule)

    def _sequence(self, item: Callable[[], Node], ends: tuple[str, ...]) -> list[Node]:
        def watched_item() -> Node:
            self._word(self.token.span).starts_item = True
            return self._indented(item)

        if "case" in ends:
            self._word(self.last_span).role = Role.LABEL_END
        return super()._sequence(watched_item, ends)

    def declaration(self) -> Node:
        self._start_declaration()
        return super().declaration()

    def _struct_member(self) -> Node:
        self._start_declaration()
        return super()._struct_member()

    def _start_declaration(self) -> None:
        self._word(self.token.span).starts_declaration = True
        while self._notes.is_bundled and self.token.kind == NAME and self.token.value in MODIFIERS:
            self.take()

    def _statement(self) -> Node:
        if self.token.kind == "{" or self._word(self.token.span).starts_item:
            return super()._statement()
        return self._indented(super()._statement)  # A body without braces.

    def anonymous_function(self) -> Node:
        return self._owning(super().anonymous_function)

    def _group(self) -> Node:
        self._word(self.token.span).role = Role.LABEL
        return super()._group()

    def _braced(self, item: Callable[[], Node]) -> list[Node]:
        self.skip_newlines()
        self._open_block(self.token, Role.BLOCK)
        return super()._braced(item)

    def _enum(self) -> Node:
        after_name = self.peek(2)
        self._open_block(after_name if after_name.kind == "{" else self.peek(3), Role.ENUM)
        return super()._enum()

    def _open_block(self, brace: Token, role: Role) -> None:
        word = self._word(brace.span)
        word.role, word.owner = role, self._owners[-1]

    def accept(self, kind: str) -> bool:
        if kind == self.token.kind and kind in ("else", "while"):
            word = self._word(self.token.span)
            word.role, word.anchor = Role.SEQUEL, self._owners[-1]
        return super().accept(kind)

    def listed(self, item: Callable[[], T], closing: str) -> list[T]:
        if closing == ")":
            self._word(self.token.span).role = Role.ARGUMENTS
        return super().listed(item, closing)

    def _assert(self) -> Node:
        self._word(self.peek().span).role = Role.ARGUMENTS
        return super()._assert()

    def _unary(self) -> Node:
        self._word(self.token.span).role = Role.PREFIX
        return super()._unary()

    def _cpu_statement(self) -> Node:
        if self.peek(2).kind == "-":
            self._word(self.peek(2).span).role = Role.PREFIX
        return super()._cpu_statement()

    def _type_parameters(self) -> list[str]:
        name, opening = self._word(self.last_span), self.token.span
        parameters = super()._type_parameters()
        if parameters:
            self._notes.generics.add(name.text)
            self._word(opening).role = self._word(self.last_span).role = Role.ANGLE
        return parameters

    def _starts_generic_call(self) -> bool:
        self.guessed_generic = set()
        is_generic = super()._starts_generic_call()
        if self.guessed_generic:
            name = self._word(self.token.span)
            self._is_guessing = span_start(self.peek().span) > name.offset + len(name.text)
        return is_generic

    def _type_arguments(self) -> tuple[syntax.TypeName, ...]:
        name, opening = self._word(self.last_span), self.token.span
        is_guessing, self._is_guessing = self._is_guessing, False
        first_angle = len(self._angles)
        arguments = super()._type_arguments()
        for angle in (self._word(opening), self._word(self.last_span)):
            angle.role = Role.ANGLE
            self._angles.append(angle)
        if is_guessing:
            self._notes.guesses.append(_Guess(name.text, self._angles[first_angle:]))
        return arguments
