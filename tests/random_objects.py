"""Random well-typed CIN programs of collections, classes, closures and generics, which end.

A program draws a few nested types, and then asks for values and statements by type. A scope lists the places that code
may use. A guard such as `if (xs.length > 2)` adds `xs[2]` to the scope of its body, so most programs run to their end.
Whatever might go on for ever, such as a loop over a growing list or a closure that calls others, spends `fuel`.
"""

import random
from typing import NamedTuple

from random_programs import one_of


class Type(NamedTuple):
    name: str
    arguments: tuple = ()

    def __str__(self):
        if self.name == "function":
            return "function({}) -> {}".format(*self.arguments)
        return f"{self.name}<{', '.join(map(str, self.arguments))}>" if self.arguments else self.name


class Place(NamedTuple):
    text: str
    type: Type


INT, FLOAT, BOOL, STRING, KEY, RECORD, NODE = map(Type, "int float bool string Key Record Node".split())
KEYS = [INT, INT, STRING, STRING, KEY, BOOL, NODE]
ORDERED = [INT, INT, FLOAT, STRING, KEY]
CLASSES = ("Node", "Box")
COLLECTIONS = ("list", "map", "set", "heap")
LITERALS = {
    INT: "0 1 2 3 5 8 -1 -7 1000 4294967296 INT_MAX INT_MIN".split(),
    FLOAT: "0.0 0.5 -1.5 2.675 1e9 1e-7 PI".split(),
    BOOL: ["true", "false"],
    STRING: ['""', '"a"', '"ab"', '"b a,c"', '"é\\n中"'],
}
SPECS = {INT: ["5", "<4", "+,", "08x", "b", ".2f"], FLOAT: [".2f", "12.3e", "g", ".1%"], STRING: [">6", "*^7", ".2"]}

PRELUDE = """
int fuel = 400
struct Key { int number; string word }
struct Record {
    int count; string name; list<int> marks; Node owner
    function note(int mark) -> int { marks.push(mark); name = f"n{count}"; return ++count }
}
class Node {
    int key; Node next; string label; list<Node> children
    function depth(int most) -> int { return next && most > 0 ? 1 + next.depth(most - 1) : key }
    function counter() -> function(int) -> int { return function(int by) -> int { return key += by } }
}
struct Both<A, B> { A first; B second }
class Box<T> {
    T held; int swaps
    function swap(T fresh) -> T { T old = held; held = fresh; this.swaps++; return old }
}
function same<T>(T value) -> T { return value }
function weight<T>(T value) -> int { return f"{value}".length }
function constant<T>(T value) -> function(int) -> T { T kept = value; return function(int n) -> T { return kept } }
function call<A, B>(function(A) -> B f, A argument) -> B { return f ? f(argument) : default_of<B>() }
function default_of<T>() -> T { T value; return value }
function by_text<T>(string prefix) -> function(T, T) -> bool {
    return function(T a, T b) -> bool { return f"{prefix}{a}" > f"{prefix}{b}" }
}
function twice(int n) -> int { return 2 * n }
"""


def fields_of(type):
    """The names and types of the fields of a struct or class, in order. Other types have none."""
    match type.name:
        case "Key":
            return {"number": INT, "word": STRING}
        case "Record":
            return {"count": INT, "name": STRING, "marks": Type("list", (INT,)), "owner": NODE}
        case "Node":
            return {"key": INT, "next": NODE, "label": STRING, "children": Type("list", (NODE,))}
        case "Both":
            return dict(zip(("first", "second"), type.arguments, strict=True))
        case "Box":
            return {"held": type.arguments[0], "swaps": INT}
    return {}


def with_fields(place):
    """A place, and those inside it that need no guard."""
    places = [place]
    if place.type.name not in CLASSES:
        for name, type in fields_of(place.type).items():
            places += with_fields(Place(f"{place.text}.{name}", type))
    return places


class Generator:
    """Every name ends in `tag`, so that several programs can share a file. A scope is a list of places."""

    def __init__(self, seed, tag):
        self.random = random.Random(seed)
        self.tag = tag
        self.count = 0
        self.risk = self.random.choice([0, 0, 0.03, 0.1])  # Of leaving a guard out.
        self.types = [self.compound_type(2) for _ in range(4)]

    def pick(self, *choices):
        choice = self.random.choice(choices)
        return choice() if callable(choice) else choice

    def fresh(self):
        self.count += 1
        return f"v{self.count}_{self.tag}"

    def guard(self, condition):
        return "true" if self.random.random() < self.risk else condition

    def compound_type(self, depth):
        def inner():
            simple = self.pick(*KEYS, FLOAT, RECORD)
            return self.compound_type(depth - 1) if depth > 1 and self.random.random() < 0.5 else simple

        return self.pick(
            *[lambda: Type("list", (inner(),))] * 4,
            *[lambda: Type("map", (self.pick(*KEYS), inner()))] * 3,
            lambda: Type("set", (self.pick(*KEYS),)),
            *[lambda: Type("heap", (self.pick(*ORDERED),))] * 2,
            lambda: Type("Both", (inner(), inner())),
            lambda: Type("Box", (inner(),)),
            lambda: Type("function", (INT, inner())),
            NODE,
        )

    def place(self, scope):
        """The newest places are the likeliest."""
        return self.pick(*scope, *scope[-4:] * 3)

    def value(self, scope, type, depth):
        """An expression for where the type is known, so it may be braces or null."""
        if self.random.random() < 0.25:
            if type.name in CLASSES or type.name == "function":
                return "null" if self.random.random() < 0.3 else self.expression(scope, type, depth)
            if type not in LITERALS:
                return self.braces(scope, type, depth)
        return self.expression(scope, type, depth)

    def braces(self, scope, type, depth):
        def items(types):
            return "{" + ", ".join(self.value(scope, each, depth - 1) for each in types) + "}"

        count = self.random.randint(0, 4) if depth >= 0 else 0
        if type.name == "map":
            return "{" + ", ".join(items(type.arguments) for _ in range(count)) + "}"
        if type.name in COLLECTIONS:
            return items(type.arguments * count)
        return items(list(fields_of(type).values())[:count])

    def expression(self, scope, type, depth):
        """An expression that has exactly this type wherever it stands."""
        choices = [place.text for place in scope if place.type == type][-4:]
        choices.append(lambda: self.new_value(scope, type, depth))
        if depth > 0:

            def inner():
                return self.expression(scope, type, depth - 1)

            choices += [
                lambda: self.pick(lambda: f"same({inner()})", lambda: f"same<{type}>({self.value(scope, type, 0)})"),
                lambda: f"({self.expression(scope, BOOL, depth - 1)} ? {inner()} : {inner()})",
                *[lambda: self.computed(scope, type, depth - 1)] * 3,
            ]
            for place in scope[-12:]:
                choices += self.results_of(scope, place, type, depth - 1)
        return self.pick(*choices)

    def new_value(self, scope, type, depth):
        if type in LITERALS:
            return self.pick(*LITERALS[type])
        if type.name in CLASSES:
            return f"new {type}{self.braces(scope, type, depth)}"
        if type.name == "function":
            return self.closure(scope, type.arguments[:1], type.arguments[1], depth)
        if type.name == "heap" and self.random.random() < 0.5:
            return f"new {type}({self.order(scope, type.arguments[0], depth)})"
        return f"same<{type}>({self.braces(scope, type, depth)})"

    def results_of(self, scope, place, type, depth):
        """Ways to get a value of `type` from a place, which do not fail."""
        text, (name, arguments) = place

        def value(of):
            return self.value(scope, of, depth)

        ways = []
        if place.type == type and name in COLLECTIONS:
            ways.append(f"{text}.copy()")
        if place.type == type and name == "list":
            ways.append(f"{text}.slice({text}.length / 2, {text}.length)")
        if name == "map" and arguments[1] == type:
            ways.append(lambda: f"{text}.get({value(arguments[0])}, {value(type)})")
        if name == "function" and arguments[1] == type:
            ways.append(lambda: f"call({text}, {self.expression(scope, INT, depth)})")
        if type.name == "list" and name in ("map", "set") and type.arguments[0] in arguments:
            method = "items" if name == "set" else "keys" if type.arguments[0] == arguments[0] else "values"
            ways.append(f"{text}.{method}()")
        if type == INT and name in COLLECTIONS:
            ways.append(f"{text}.length")
        if type == INT and name == "list" and arguments[0] in ORDERED:
            ways.append(lambda: f"{text}.{self.pick('index_of', 'lower_bound')}({value(arguments[0])})")
        if type == INT and name == "Record":
            ways.append(lambda: f"{text}.note({value(INT)})")
        if type == BOOL and name in ("map", "set"):
            ways.append(lambda: f"{text}.{self.pick('has', 'has', 'remove')}({value(arguments[0])})")
        return ways

    def computed(self, scope, type, depth):
        def of(type):
            return self.expression(scope, type, depth)

        def compared(types, operators):
            type = self.pick(*types)
            return f"({of(type)} {self.pick(*operators.split())} {of(type)})"

        if type == INT:
            return self.pick(
                *[lambda: f"({of(INT)} {self.pick(*'++-*^')} {of(INT)})"] * 3,
                lambda: f"weight({of(self.pick(*self.types))})",
                lambda: f"gcd({of(INT)} & 255, 12)",
                lambda: f"parse_int({of(STRING)}, {of(INT)})",
            )
        if type == FLOAT:
            return self.pick(lambda: f"({of(INT)} / 4)", lambda: f"hypot({of(FLOAT)}, {of(INT)})")
        if type == BOOL:
            return self.pick(
                lambda: compared(ORDERED, "< <= > >="),
                lambda: compared([NODE, RECORD, *(each for each in self.types if "heap" not in str(each))], "== !="),
                lambda: f"{of(STRING)}.{self.pick('contains', 'starts_with', 'ends_with')}({of(STRING)})",
            )
        if type == STRING:
            return self.pick(
                *[lambda: f"substr({self.formatted(scope, depth)}, 0, 30)"] * 2,
                lambda: f'substr({of(STRING)}.replace("a", {of(STRING)}).repeat(2), 1, 20)',
                lambda: f'substr({of(STRING)}.{self.pick("chars", "split", "lines")}().join("-"), 0, 20)',
            )
        if type == Type("function", (INT, INT)):
            return self.pick("twice", lambda: f"new Node{{{of(INT)}}}.counter()")
        if type.name == "function":
            return f"constant({of(type.arguments[1])})"
        return self.new_value(scope, type, depth)

    def formatted(self, scope, depth):
        def with_spec():
            type = self.pick(*SPECS)
            return f"{{{self.expression(scope, type, depth)}:{self.pick(*SPECS[type])}}}"

        fields = [self.pick(with_spec, f"{{{self.place(scope).text}}}", "{{") for _ in range(self.pick(1, 2, 3))]
        return f'f"{" ".join(fields)}"'

    def closure(self, scope, parameter_types, result, depth):
        parameters = [Place(self.fresh(), type) for type in parameter_types]
        inner = scope + [place for parameter in parameters for place in with_fields(parameter)]
        head = f"function({', '.join(f'{type} {name}' for name, type in parameters)}) -> {result}"
        if depth <= 0:
            return f"{head} {{ return {self.value(inner, result, -1)} }}"
        body = self.statement(inner, 0)
        return f"{head} {{ if (fuel-- < 0) return; {body} return {self.value(inner, result, depth - 1)} }}"

    def order(self, scope, type, depth):
        """A `less`, which may contradict itself or change what is being sorted."""
        test = self.pick("a > b", "a < b") if type in ORDERED else "weight(a) < weight(b)"
        sound = f"function({type} a, {type} b) -> bool {{ return {test} }}"
        capturing = f"by_text<{type}>({self.expression(scope, STRING, 0)})"
        return self.pick(sound, capturing, capturing, lambda: self.closure(scope, (type, type), BOOL, depth))

    def change(self, scope, place):
        """A statement that changes what the place holds."""
        text, (name, arguments) = place

        def value(of):
            return self.value(scope, of, self.pick(0, 1, 1))

        def if_filled(*statements):
            return f"if ({self.guard(f'{text}.length > 0')}) {self.pick(*statements)}"

        ways = [lambda: f"{text} = {value(place.type)}"]
        if name in ("int", "float"):
            ways += [lambda: f"{text} += {value(place.type)}", f"{text}++"]
        if name == "list":
            element = arguments[0]
            ways += [
                *[lambda: f"{text}.{self.pick('push', 'push', 'push_front')}({value(element)})"] * 5,
                lambda: f"{text}.insert({text}.length / 2, {self.value(scope, element, 0)})",
                lambda: f"{text}.resize({self.pick('0', '3', '9')}{self.pick('', f', {value(element)}')})",
                lambda: f"{text}.sort({self.order(scope, element, 1)})",
                lambda: f"{text}.{self.pick('reverse()', 'clear()', f'fill({value(element)})')}",
                lambda: f"{text}.{'sort' if element in ORDERED else 'reverse'}()",
                lambda: if_filled(*(f"println({text}.{each})" for each in ("pop()", "pop_front()", "remove_at(0)"))),
            ]
        if name == "map":
            ways += [lambda: f"{text}[{value(arguments[0])}] = {value(arguments[1])}"] * 4
            if arguments[1].name in ("int", "float"):
                ways += [lambda: f"{text}[{value(arguments[0])}] += {value(INT)}"] * 2
            if arguments[1].name == "list":
                ways += [lambda: f"{text}[{value(arguments[0])}].push({value(arguments[1].arguments[0])})"] * 2
        if name == "set":
            ways += [lambda: f"{text}.add({value(arguments[0])})"] * 4
        if name in ("map", "set"):
            ways += [lambda: f"{text}.remove({value(arguments[0])})"] * 2
        if name == "heap":
            ways += [lambda: f"{text}.push({value(arguments[0])})"] * 6
            ways += [lambda: f"{text} = new {place.type}({self.order(scope, arguments[0], 1)})"] * 2
            ways.append(lambda: if_filled(f"println({text}.pop())", f"println({text}.top())"))
        if name == "Box":
            ways.append(lambda: f"if ({self.guard(text)}) println({text}.swap({value(arguments[0])}))")
        if name == "Node":
            ways.append(f"if ({self.guard(text)}) println({text}.depth(5))")
        if name == "function":
            ways.append(lambda: f"if ({self.guard(f'{text} != null')}) println({text}({value(INT)}))")
        return self.pick(*ways)

    def guarded(self, scope, place, depth):
        """A block that may use what is inside the place."""
        text, (name, arguments) = place
        if name == "list":
            index = self.pick(0, 0, 1, 2)
            condition, inside = f"{text}.length > {index}", [Place(f"{text}[{index}]", arguments[0])]
        elif name == "map" and arguments[0] in LITERALS:
            key = self.pick(*LITERALS[arguments[0]][:3])
            condition, inside = f"{text}.has({key})", [Place(f"{text}[{key}]", arguments[1])]
        elif name in CLASSES:
            condition = f"{text} != null"
            inside = [Place(f"{text}.{field}", type) for field, type in fields_of(place.type).items()]
        else:
            condition, inside = self.expression(scope, BOOL, 2), []
        places = [each for place in inside for each in with_fields(place)]
        return f"if ({self.guard(condition)}) {self.block(scope + places, depth - 1)}"

    def loop(self, scope, place, depth):
        """A loop over the place, if it is a collection. Its body may change that."""
        text, (name, arguments) = place
        if name not in ("list", "map", "set"):
            counter, most = self.fresh(), self.pick(3, 12, 40)
            head, variables = f"var {counter} = 0; {counter} < {most}; {counter}++", [Place(self.fresh(), INT)]
            start = f"int {variables[0].text} = {counter}"
        else:
            variables = [Place(self.fresh(), type) for type in arguments]
            typed = ", ".join(f"{type} {variable}" for variable, type in variables)
            inferred = "var " + ", ".join(variable.text for variable in variables)
            subject = text if name == "list" else self.pick(text, f"{text}.copy()")
            head, start = f"{self.pick(typed, inferred)} : {subject}", ""
        inner = scope + [each for variable in variables for each in with_fields(variable)]
        change = self.pick("", lambda: self.change(inner, place), lambda: self.change(inner, self.place(scope)))
        return f"for ({head}) {{\nif (fuel-- < 0) break; {start}\n{change};\n{self.block(inner, depth - 1)}\n}}"

    def declaration(self, scope):
        name, type = self.fresh(), self.pick(*self.types, *self.types, *KEYS, RECORD, Type("function", (INT, INT)))
        written = self.pick(
            lambda: f"{type} {name} = {self.value(scope, type, 2)}",
            lambda: f"var {name} = {self.expression(scope, type, 2)}",
            f"{type} {name}",
        )
        scope += with_fields(Place(name, type))
        return written

    def statement(self, scope, depth):
        simple = [
            *[lambda: self.change(scope, self.place(scope))] * 6,
            lambda: self.declaration(scope),
            lambda: f"println({self.formatted(scope, 0)})",
        ]
        holders = [place for place in scope if place.type.name in (*COLLECTIONS, *CLASSES)] or scope
        compound = [
            lambda: self.loop(scope, self.place(holders), depth),
            lambda: self.loop(scope, self.place(scope), depth),
            lambda: self.guarded(scope, self.place(holders), depth),
        ]
        return self.pick(*simple, *(compound * depth)) + ";"

    def block(self, outer, depth):
        scope = list(outer)
        return "{\n" + "\n".join(self.statement(scope, depth) for _ in range(self.random.randint(1, 3))) + "\n}"

    def program(self):
        """Declares `run_TAG()`, which ends by printing all of its variables."""
        shared = [Place(self.fresh(), type) for type in (INT, *self.types[:2])]
        own = [Place(self.fresh(), type) for type in (STRING, *self.types)]
        scope = [each for place in shared for each in with_fields(place)]
        body = []
        for place in own:
            body.append(f"{place.type} {place.text} = {self.value(scope, place.type, 2)};")
            scope += with_fields(place)
        body += [self.statement(scope, 2) for _ in range(self.random.randint(5, 9))]
        body += [f"println({place.text})" for place in scope if "." not in place.text]
        lines = [f"{type} {name};" for name, type in shared]
        return "\n".join([*lines, f"function run_{self.tag}() {{", *body, "}"])


def bundle(seeds):
    """One file of several programs; its argument says which to run."""
    return "\n".join([PRELUDE, one_of([Generator(seed, tag).program() for tag, seed in enumerate(seeds)])])
