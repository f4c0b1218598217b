"""The grammar of declarations and statements, by recursive descent with a method for each rule.

A rule that fails raises `Problem`. The nearest list of statements reports it and goes on with the next line, so one run
finds many errors. Where a `}` is missing, the open blocks end at the next function. Where a `{` is missing, the file is
read again with its indentation as a guide.
Words such as `const` and `enum` are not reserved, and are told from names by what follows them.
"""

from __future__ import annotations

from ...base.errors import CompileError, Location
from ...base.source import Source, Span, span_start
from ..unit import Problem, Unit
from . import habits, syntax
from .lexer import END, NAME, NEWLINE, NUMBER, PRECEDENCE, RESERVED, STRING, Token, every_token, tokens
from .parse_expressions import TYPE_WORDS, ExpressionParser
from .syntax import Node

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

MODIFIERS = ("export", "inline", "cold")  # These may come before a declaration of a bundled file.
_MOST_PAIRS_COMPARED = 200
_OTHER_KEYWORDS = {"const", "enum", "extern", "import", "assert"}
_CPU_OPERATORS = {"set": "", "add": "+", "subtract": "-", "multiply": "*", "divide": "/"}
_CPU_STEPS = {"increment": "+", "decrement": "-"}
_AFTER_AN_OPERAND = {*PRECEDENCE, "?", ".", "(", "++", "--"}

# Keys of `unit.shared`.
GUESSES = "CIN's guesses"  # For a declaration, its first and last token, and the names that were taken for generics.
LOST = "CIN's lost text"  # The offsets at which each part starts and stops that an error has left out or cut short.


def parse_file(
    unit: Unit, source: Source, make_parser: Callable[[Unit, Iterator[Token]], Parser] | None = None
) -> list[Node]:
    """The declarations of a file, without those that have errors, which are reported to `unit`."""
    problems, lost = unit.problems, unit.shared.setdefault(LOST, [])
    earlier_problems, earlier_lost = len(problems), len(lost)

    def parse(one_line_strings: bool, lacks_brace: bool) -> list[Node]:
        del problems[earlier_problems:], lost[earlier_lost:]
        parser = (make_parser or Parser)(unit, tokens(unit, source, one_line_strings=one_line_strings))
        parser.lacks_brace = lacks_brace
        return parser.program()

    nodes: list[Node] = []
    try:
        nodes = parse(one_line_strings=False, lacks_brace=False)
    except CompileError:  # There are too many errors, but they may all have one cause.
        if not _lacks_opening_brace(source):
            raise
    if len(problems) == earlier_problems:
        return nodes
    # A string may hold newlines, so one missing quote has turned all the later strings inside out.
    lacks_quote = any(problem.message == habits.UNTERMINATED_STRING for problem in problems[earlier_problems:])
    if lacks_quote:
        return parse(one_line_strings=True, lacks_brace=False)
    return parse(one_line_strings=False, lacks_brace=True) if _lacks_opening_brace(source) else nodes


def _lacks_opening_brace(source: Source) -> bool:
    text = source.text or ""
    if text.count("{") == text.count("}"):  # The commonest case needs no scan.
        return False
    kinds = [token.kind for token in every_token(source)]
    return kinds.count("{") < kinds.count("}")


class Parser(ExpressionParser):
    """Parses whole declarations. The tokens must come from `lexer.tokens`."""

    def __init__(self, unit: Unit, tokens: Iterator[Token]) -> None:
        super().__init__(unit, tokens)
        self.has_failed = False
        self.lacks_brace = False  # The file has more `}` than `{`.
        self._has_met_elif = False  # `elif (x) { }` parses as a call and a block, so only a later `else` fails.
        self._is_unclosed = False  # A brace is missing, so every block that is open ends here.
        self._has_met_inner_function = False  # That error explains a brace that is missing later.
        self._open_braces: list[Span] = []
        self._brace_pairs: list[tuple[Span, Span]] = []  # Those closed so far in this declaration.

    def program(self) -> list[Node]:
        """Every declaration up to the end of the file."""
        return self._sequence(self._noting_guesses, (END,))

    def _noting_guesses(self) -> Node:
        start = self.token.span
        self.guessed_generic = set()
        node = self.declaration()
        if self._is_unclosed:
            self._note_lost(start)
        if self.guessed_generic:
            self.unit.shared.setdefault(GUESSES, {})[node] = (start, self.last_span, self.guessed_generic)
        return node

    def _sequence(self, item: Callable[[], Node], ends: tuple[str, ...]) -> list[Node]:
        """Items up to a token of one of the kinds `ends`. One that has an error is reported and left out."""
        items: list[Node] = []
        depth = self.depth
        while True:
            if ends == (END,):
                self._is_unclosed = False
            while self.token.kind in (NEWLINE, ";"):
                self.take()
            if self.lacks_brace and self._skips_unopened_brace():
                continue
            if self.token.kind in ends or self.token.kind == END or self._is_unclosed:
                return items
            start = self.token.span
            try:
                items.append(item())
            except Problem as problem:
                if not self._is_unclosed:
                    self.unit.report(problem)
                self.depth, self.has_failed = depth, True
                self._skip_statement(ends)
                self._note_lost(start)
                if item == self._statement:
                    items += self.in_place_of_statement(start)

    def in_place_of_statement(self, start: Span) -> list[Node]:
        """What the tree holds for a statement with an error, which has just been skipped. An editor keeps its parts."""
        return []

    def _skips_unopened_brace(self) -> bool:
        """Reports and takes a `}` that comes next, if it is indented too far to close the open block."""
        if self.token.kind != "}" or not self._open_braces:
            return False
        closing, opening = self.locate(self.token.span), self.locate(self._open_braces[-1])
        if closing.text[: closing.column - 1].strip() or _indent(closing) <= _indent(opening):
            return False
        hint = "by its indentation, the line that starts its block lacks a '{'"
        self.unit.report(Problem(self.take().span, "This '}' closes no block", hint))
        self.has_failed = True
        self.accept("else")
        return True

    def _note_lost(self, start: Span) -> None:
        self.unit.shared.setdefault(LOST, []).append((span_start(start), span_start(self.token.span)))

    def _starts_outer_function(self) -> bool:
        """Whether a named function comes next that starts its line, and so belongs to the top level."""
        if not self._starts_function():
            return False
        source = self.unit.sources.source_of(self.token.span)
        assert source and source.text
        return source.text[span_start(self.token.span) - source.base - 1] == "\n"

    def _skip_statement(self, ends: tuple[str, ...]) -> None:
        """Recovers from an error by skipping to the end of its statement, with any braces that this opens."""
        self._has_met_inner_function |= self._starts_function() and ends != (END,)
        braces, self.open_lists = self.open_lists, 0
        while self.token.kind != END and (braces > 0 or self.token.kind not in (NEWLINE, *ends)):
            if self._starts_outer_function():
                self._is_unclosed = True
                return
            kind = self.take().kind
            if kind == "{":
                braces += 1
            elif kind == "}":
                braces -= 1
            if self.token.kind == NEWLINE and self.peek().kind in ("{", "else"):
                self.take()
        self._is_unclosed |= self.token.kind == END

    def declaration(self) -> Node:
        """One function, struct, class, enum, import or list of variables."""
        token = self.token
        self._brace_pairs.clear()
        self._has_met_inner_function = False
        if token.kind == "function" and not self._starts_variables():
            return self._with_body(self.header())
        if token.kind == "struct" or self._starts_class():
            return self._struct()
        if token.kind == NAME and token.value == "enum":
            return self._enum()
        if token.kind == NAME and token.value == "import":
            self.take()
            path = self.expect(STRING)
            return syntax.Import(path.span, path.value.decode("utf-8", "surrogateescape"))
        if token.kind == NAME and token.value == "extern" and self.peek().kind == "function":
            self.take()
            return self.header()
        if self._starts_variables() or token.value == "extern":
            return self._variables()
        hint = habits.OPENERS.get(token.value, "statements belong inside a function, such as main")
        raise self.expected("a declaration", hint)

    def _starts_function(self) -> bool:
        """Whether a function with a name comes next, and not a function's type or an anonymous one."""
        return self.token.kind == "function" and self.peek().kind != "("

    def _starts_class(self) -> bool:
        if self.token.value != "class" or self.peek().kind != NAME:
            return False
        following = self.peek(2)
        if following.kind == NEWLINE:
            return self.peek(3).kind == "{"
        return following.value in ("{", "<", ":", "extends")

    def header(self) -> syntax.Function:
        """A function from its keyword up to its body."""
        self.take()
        name = self.name()
        type_parameters = self._type_parameters()
        if self.token.kind != "(":
            raise self.expected("'('", "a function is written function NAME(int x) -> int { ... }")
        return self._signature(name, type_parameters)

    def _signature(self, name: syntax.Name, type_parameters: list[str]) -> syntax.Function:
        parameters = self.listed(self._parameter, ")")
        result = self.type() if self.accept("->") else None
        return syntax.Function(name.span, name.name, type_parameters, parameters, result)

    def _with_body(self, function: syntax.Function) -> syntax.Function:
        if self.token.kind in (":", NAME) and not function.result:
            raise self.expected("'->' or '{'", "the result's type follows '->'")
        function.body = self.block()
        return function

    def anonymous_function(self) -> Node:
        start = self.take().span
        function = self._signature(syntax.Name(start, ""), [])
        open_lists, self.open_lists = self.open_lists, 0  # Recovery from an error in the body stays in the body.
        try:
            self._with_body(function)
        finally:
            self.open_lists = open_lists
        function.span = self.since(start)
        return function

    def _type_parameters(self) -> list[str]:
        names: list[str] = []
        if not self.accept("<"):
            return names
        while not names or self.accept(","):
            if self.token.value in TYPE_WORDS or self.token.value in names:
                raise self.expected("a new name for a type", "type parameters are written <T> or <K, V>")
            names.append(self.name().name)
        self.expect(">")
        return names

    def _parameter(self) -> syntax.Declarator:
        if self.token.kind == NAME and self.peek().kind in (",", ")", ":"):
            is_void = self.take().value == "void"
            raise self.expected(NAME, "leave the parentheses empty" if is_void else "a parameter is written int x")
        return self._declarator(self.type())

    def _struct(self) -> Node:
        struct = self._struct_header()
        if self.token.value in (":", "extends"):
            raise self.expected("'{'", "CIN has no inheritance: hold the other type in a field")
        if self.token.kind == NAME:
            raise self.expected("'{'", f"a variable is declared without 'struct': {struct.name} {self.token.value}")
        members = self._braced(self._struct_member)
        struct.closing = self._closing()
        return _with_members(struct, members)

    def struct_up_to_methods(self) -> Node:
        """A struct or class of a bundled file, whose tokens end before its first method."""
        struct = self._struct_header()
        self.expect("{")
        return _with_members(struct, self._sequence(self._struct_member, (END,)))

    def _struct_header(self) -> syntax.Struct:
        is_class = self.take().value == "class"
        name = self.name()
        return syntax.Struct(name.span, name.name, is_class, self._type_parameters())

    def _struct_member(self) -> Node:
        if self._starts_function():
            return self._with_body(self.header())
        if self.token.kind == NAME and self.peek().kind == "(":
            hint = "a method starts with 'function'. There are no constructors: new T{...} fills the fields in order"
            raise self.expected("a field or a method", hint)
        field = self._declarator(self.type(), is_field=True)
        if self.token.kind == "(":
            raise self.expected("the end of the field", f"a method is written function {field.name}(...) {{ ... }}")
        if self.token.kind in (",", "="):
            raise self.expected("the end of the field", "each field has its own type and no value: int x; int y")
        return field

    def _enum(self) -> Node:
        self.take()
        if self.token.kind in RESERVED or self.token.value in TYPE_WORDS | _OTHER_KEYWORDS:
            raise self.refuse(f"Invalid enum name: {self.token.value} is a keyword")
        name = self.name()
        self.skip_newlines()
        opening = self.expect("{").span
        self.open_lists += 1
        self.skip_newlines()
        members = []
        while self.token.kind != "}":
            member = self.name()
            value = self.expression() if self.accept("=") else None
            members.append((member, value))
            self.skip_newlines()
            if not self.accept(","):
                break
        self.close("}", opening, in_list=True)
        self.open_lists -= 1
        if not members:
            raise Problem(name.span, f"Empty enum: {name.name}")
        return syntax.Enum(name.span, name.name, members, self.last_span)

    def _starts_variables(self) -> bool:
        token = self.token
        if token.kind == "function":
            return self.peek().kind == "(" and self.peek(self.type_length()).kind == NAME
        if token.kind != NAME:
            return token.kind == "unsigned"
        following = self.peek().kind
        if token.value == "new" and following == NAME and self.peek(2).kind in ("{", "<", "."):
            return False  # Otherwise it may be a struct that is called `new`.
        if following == "<":
            if self.peek(2).value in ("int", "float", "bool") and self.peek(3).kind == "[":
                return True  # Even with a size in it, which is an error that the type's rule explains.
            length = self.type_length()
            if not length or self.peek(length).kind != NAME:
                return False
            return self.peek(2).value in TYPE_WORDS or self.peek(length + 1).kind not in _AFTER_AN_OPERAND
        if token.value in TYPE_WORDS or token.value == "const":
            return following != "("
        return following == NAME or (following == "[" and self.peek(2).kind == "]")

    def _variables(self, in_for: bool = False) -> syntax.Variables:
        start = self.token.span
        keyword = self.take().value if self.token.value in ("const", "extern") else ""
        type = self.type()
        if type.name in habits.OPENERS and (self.token.kind == "struct" or self.peek().kind == NAME):
            raise Problem(type.span, f"Expected a type, found '{type.name}'", habits.OPENERS[type.name])
        declarators: list[syntax.Declarator] = []
        while not declarators or self.accept(","):
            if in_for and declarators and self._starts_second_variable():
                type = self.type()
            declarator = self._declarator(type)
            if self.token.kind == "(":
                result = "" if type.name in ("void", *habits.FUNCTION_WORDS) else f" -> {type.name}"
                written = f"function {declarator.name}(...){result}"
                raise self.expected("'=' or the end of the line", f"a function is written {written} {{ ... }}")
            if keyword == "const" and self.token.kind != "=":
                raise self.expected("'=' and the constant's value")
            if keyword != "extern" and self.accept("="):
                declarator.value = self.expression()
            declarators.append(declarator)
        return syntax.Variables(start, declarators, keyword)

    def _starts_second_variable(self) -> bool:
        """Whether the `V v :` of `for (K k, V v : map)` comes next."""
        length = self.type_length()
        return length > 0 and self.peek(length).kind == NAME and self.peek(length + 1).kind == ":"

    def _declarator(self, type: syntax.TypeName, is_field: bool = False) -> syntax.Declarator:
        if self.token.kind in ("*", "&", "["):
            hint = "the size follows the name: int a[10]" if self.token.kind == "[" else habits.POINTERS
            raise self.expected(NAME, hint)
        name = self.field_name() if is_field else self.name()
        dimensions: list[Node | None] = []
        while self.accept("["):
            dimensions.append(None if self.token.kind == "]" else self.expression())
            self.expect("]")
        return syntax.Declarator(name.span, type, name.name, dimensions, None)

    def _braced(self, item: Callable[[], Node]) -> list[Node]:
        self._open_braces.append(self._opening_brace())
        items = self._sequence(item, ("}",))
        if self.token.kind == END and not self._is_unclosed:
            self._is_unclosed = self.has_failed = True
            if not self._has_met_inner_function:
                self.unit.report(self.expected("'}'", self._unclosed_brace()))
        opening = self._open_braces.pop()
        if not self._is_unclosed:
            self._brace_pairs.append((opening, self.take().span))
        return items

    def _opening_brace(self) -> Span:
        """Takes a `{`. If it seems to be the one that the file lacks, reading goes on as if it were there."""
        header, line_end = self.last_span, self.token
        self.skip_newlines()
        if self.lacks_brace and self.token.kind != "{" and self.locate(header).line < self.locate(self.token.span).line:
            place = line_end.span if line_end.kind == NEWLINE else header
            self.unit.report(Problem(place, f"Expected '{{', found {NEWLINE}"))
            self.has_failed = True
            return header
        return self.expect("{").span

    def _closing(self) -> Span:
        """The `}` that `_braced` has just taken, or else the token at which it gave up."""
        return self.token.span if self._is_unclosed else self.last_span

    def _unclosed_brace(self) -> str:
        """The first brace whose partner is indented less is likelier to lack its own than the one left open."""
        for pair in self._brace_pairs[:_MOST_PAIRS_COMPARED]:
            opening, closing = map(self.locate, pair)
            if closing.text.lstrip().startswith("}") and _indent(closing) < _indent(opening):
                return f"by its indentation, the '{{' of line {opening.line} lacks its '}}'"
        return f"the '{{' of line {self.locate(self._open_braces[-1]).line} is still open"

    def block(self) -> syntax.Block:
        """Statements in braces."""
        return syntax.Block(self.token.span, self._braced(self._statement), self._closing())

    def _body(self) -> Node:
        self.skip_newlines()
        return self._statement()

    def _statement(self) -> Node:
        self.descend()
        rule = _COMPOUND_STATEMENTS.get(self.token.kind)
        if rule:
            statement = rule(self)
        else:
            statement = self._simple_statement()
            self.accept(";")
        self.depth -= 1
        return statement

    def _simple_statement(self) -> Node:
        token = self.token
        if token.kind == NAME:
            if (token.value in _CPU_OPERATORS or token.value in _CPU_STEPS) and self.peek().kind == NAME:
                return self._cpu_statement()
            self._has_met_elif |= token.value == "elif"
            if token.value == "assert":
                return self._assert()
            if token.value in ("enum", "extern") and self.peek().kind in (NAME, "function"):
                raise self.refuse(f"Unexpected token {token}", f"an {token.value} is declared at the top level")
        elif token.kind == ";":
            return syntax.Block(token.span, [], token.span)
        elif token.kind in ("break", "continue", "return"):
            self.take()
            has_value = token.kind == "return" and self.token.kind not in (NEWLINE, ";", "}")
            return syntax.Leave(token.span, token.kind, self.expression() if has_value else None)
        elif token.kind == "else" and self._has_met_elif:
            raise self.refuse("Unexpected token 'else'", "CIN has no elif: write else if")
        elif token.kind == "do":
            return self._do()
        elif self._starts_function():
            raise self.refuse("Unexpected token 'function': functions do not nest", self._nesting_hint())
        return self._variables() if self._starts_variables() else self.expression()

    def _nesting_hint(self) -> str:
        """A function in a function is meant to be there if it is indented, and otherwise follows a missing brace."""
        if self._open_braces and _indent(self.locate(self.token.span)) > _indent(self.locate(self._open_braces[0])):
            return "move it to the top level, or hold an anonymous one: var f = function(int x) -> int { ... }"
        return self._unclosed_brace()

    def _cpu_statement(self) -> Node:
        """A statement in the style of assembly, such as `add x 1` or `increment x`."""
        word = self.take()
        target = self.name()
        if word.value in _CPU_STEPS:
            return syntax.Step(self.since(word.span), _CPU_STEPS[word.value], target, postfix=True)
        sign = self.token.span
        negated = self.accept("-")
        if self.token.kind not in (NAME, NUMBER, STRING, "true", "false"):
            raise self.expected("a literal or a name")
        value = self.name() if self.token.kind == NAME else self.primary()
        if negated:
            value = syntax.Unary(self.since(sign), "-", value)
        return syntax.Assignment(self.since(word.span), _CPU_OPERATORS[word.value], target, value)

    def _assert(self) -> Node:
        start = self.take().span
        self.expect("(")
        condition = self.expression()
        message = self.expression() if self.accept(",") else None
        self.expect(")")
        return syntax.Assert(self.since(start), condition, message)

    def _condition(self) -> Node:
        opening = self.expect("(").span
        condition = self.expression()
        self.close(")", opening)
        return condition

    def _if(self) -> Node:
        statement = syntax.If(self.token.span, [], None)
        while self.accept("if"):
            statement.arms.append((self._condition(), self._body()))
            if self.token.kind == NEWLINE and self.peek().kind == "else":
                self.take()
            if not self.accept("else"):
                return statement
            self.skip_newlines()
        statement.otherwise = self._statement()
        return statement

    def _while(self) -> Node:
        return syntax.Loop(self.take().span, None, self._condition(), None, self._body(), tests_first=True)

    def _do(self) -> Node:
        start = self.take().span
        body = self._body()
        self.skip_newlines()
        if not self.accept("while"):
            raise self.expected("'while' after do body")
        return syntax.Loop(start, None, self._condition(), None, body, tests_first=False)

    def _for(self) -> Node:
        span = self.take().span
        self.expect("(")
        start: Node | None = None
        if self._starts_variables():
            start = self._variables(in_for=True)
            variable, *others = start.declarators
            if self.token.kind == ":" and len(others) <= 1 and not any(each.value for each in start.declarators):
                self.take()
                array = self.expression()
                self.expect(")")
                return syntax.RangeFor(span, variable, others[0] if others else None, array, self._body())
        elif self.token.kind != ";":
            start = self.expression()
        self.expect(";", "write for (int i = 0; i < n; i++) or for (int x : array)")
        condition = None if self.token.kind == ";" else self.expression()
        self.expect(";")
        step = None if self.token.kind == ")" else self.expression()
        if self.token.kind == ",":
            raise self.expected("')'", "CIN has no comma operator: move the other step into the body")
        self.expect(")")
        return syntax.Loop(span, start, condition, step, self._body(), tests_first=True)

    def _switch(self) -> Node:
        span = self.take().span
        subject = self._condition()
        items = self._braced(self._group)
        if not items and not self.has_failed:
            raise Problem(span, "Empty switch")
        groups = [item for item in items if isinstance(item, syntax.Group)]
        return syntax.Switch(span, subject, groups, self._closing())

    def _group(self) -> Node:
        """One `case` or `default`, and the statements up to the next."""
        if self.token.kind not in ("case", "default"):
            raise self.refuse("Statement before first case")
        keyword = self.take()
        labels: list[tuple[Node, Node]] = []
        while keyword.kind == "case" and (not labels or self.accept(",")):
            low = self.expression()
            labels.append((low, self.expression() if self.accept("..") else low))
        self.expect(":")
        return syntax.Group(keyword.span, labels, self._sequence(self._statement, ("case", "default", "}")))


def _with_members(struct: syntax.Struct, members: list[Node]) -> syntax.Struct:
    struct.fields = [each for each in members if isinstance(each, syntax.Declarator)]
    struct.methods = [each for each in members if isinstance(each, syntax.Function)]
    return struct


def _indent(place: Location) -> int:
    line = place.text.expandtabs(4)
    return len(line) - len(line.lstrip())


_COMPOUND_STATEMENTS: dict[str, Callable[[Parser], Node]] = {
    "{": Parser.block,
    "if": Parser._if,
    "while": Parser._while,
    "for": Parser._for,
    "switch": Parser._switch,
}
