"""Random well-typed CIN programs that end, made to find where the optimiser, a back end or a collector goes wrong."""

import random

EDGES = "0 1 -1 2 3 7 8 63 64 255 1000 -1000 4294967296 9007199254740993 9223372036854775807 (1<<63)".split()
FLOATS = "0.0 0.5 -1.5 2.0 3.25 1e9 1e300 1e-300 9223372036854775808.0".split()
LENGTH = 24

PRELUDE = """
struct Point { int x; float y; string name; int[] row; int few[3]; bool seen }
struct Pair { int x; int z }
function flat(int[] all, int[] other, int n) -> int {
    for (int i = 0; i < n; i++) all[i] += other[i]
    return all.length
}
"""


class Scope:
    def __init__(self, outer=None):
        kinds = "int float bool string ints floats grid point pair counter".split()
        self.names = {kind: list(outer.names[kind]) if outer else [] for kind in kinds}
        self.loops = outer.loops if outer else 0


class Generator:
    """Every name ends in `tag`, so that several programs can share a file."""

    def __init__(self, seed, tag):
        self.random = random.Random(seed)
        self.tag = tag
        self.count = 0
        self.functions = []
        self.risk = self.random.choice([0, 0.02, 0.08, 0.2])  # Of an index or divisor that may fail.

    def pick(self, *choices):
        choice = self.random.choice(choices)
        return choice() if callable(choice) else choice

    def fresh(self, scope=None, kind=None):
        self.count += 1
        name = f"v{self.count}_{self.tag}"
        if scope:
            scope.names[kind].append(name)
        return name

    def name(self, scope, kind):
        return self.random.choice(scope.names[kind][-4:])

    def risky(self):
        return self.random.random() < self.risk

    def index(self, scope):
        if self.risky():
            return self.integer(scope, 1)
        if scope.names["counter"] and self.random.random() < 0.8:
            i = scope.names["counter"][-1] if self.random.random() < 0.7 else self.name(scope, "counter")
            return self.pick(
                i, i, i, f"{i} + 1", f"{i} + 2", f"{LENGTH - 1} - {i}", f"{i} / 2", f"({i} + 7) % {LENGTH}"
            )
        return self.pick(str(self.random.randrange(LENGTH)), lambda: f"({self.integer(scope, 0)} & 15)")

    def ints(self, scope):
        return self.pick(*[self.name(scope, "ints")] * 3, lambda: f"{self.name(scope, 'grid')}[{self.index(scope)}]")

    def int_place(self, scope):
        return self.pick(
            lambda: self.name(scope, "int"),
            lambda: self.name(scope, "int"),
            lambda: f"{self.ints(scope)}[{self.index(scope)}]",
            lambda: f"{self.ints(scope)}[{self.index(scope)}]",
            lambda: f"{self.name(scope, 'pair')}.{self.pick('x', 'z')}",
            lambda: f"{self.name(scope, 'point')}.{self.pick('x', 'few[1]', 'few[2]')}",
        )

    def float_place(self, scope):
        return self.pick(
            lambda: self.name(scope, "float"),
            lambda: f"{self.name(scope, 'floats')}[{self.index(scope)}]",
            lambda: f"{self.name(scope, 'point')}.y",
        )

    def divisor(self, scope):
        if self.risky():
            return self.integer(scope, 1)
        return self.pick("2", "3", "8", "10", "-1", "-7", "1000003", lambda: f"({self.integer(scope, 0)} | 1)")

    def integer(self, scope, depth):
        if depth <= 0:
            counter = self.name(scope, "counter" if scope.names["counter"] else "int")
            return self.pick(self.pick(*EDGES), self.pick(*EDGES[:7]), counter, lambda: self.name(scope, "int"))

        def inner():
            return self.pick(lambda: self.integer(scope, depth - 1), lambda: self.int_place(scope))

        return self.pick(
            *[lambda: f"({inner()} {self.pick(*'+ + - * & | ^ << >>'.split())} {inner()})"] * 4,
            lambda: self.int_place(scope),
            lambda: f"({inner()} % {self.divisor(scope)})",
            lambda: f"idiv({inner()}, {self.divisor(scope)})",
            lambda: f"to_int({inner()} / {self.divisor(scope)})",
            lambda: f"{self.pick('min', 'max')}({inner()}, {inner()})",
            lambda: f"{self.pick('abs', '-', '~')}({inner()})",
            lambda: f"({self.boolean(scope, depth - 1)} ? {inner()} : {inner()})",
            lambda: f"({self.boolean(scope, depth - 1)} + 0)",
            lambda: f"to_int({self.real(scope, depth - 1)})",
            lambda: f"(flags_{self.tag}[{self.index(scope)}] + marks_{self.tag}[{self.index(scope)}][3])",
            lambda: f'({self.name(scope, "string")} + "{"abc" * 8}")[{self.index(scope)}]',
            lambda: f"strlen({self.string(scope, depth - 1)})",
            lambda: self.pick(f"{self.int_place(scope)}++", f"({self.int_place(scope)} = {inner()})", inner()),
            lambda: self.call(scope) if self.functions else inner(),
        )

    def real(self, scope, depth):
        if depth <= 0:
            return self.pick(self.pick(*FLOATS), lambda: self.float_place(scope), lambda: self.float_place(scope))
        a, b = self.real(scope, depth - 1), self.real(scope, depth - 1)
        return self.pick(
            *[f"({a} {operator} {b})" for operator in "+-*"],
            f"({a} / {b if self.risky() else 3})",
            f"{self.pick('min', 'max')}({a}, {b})",
            f"{self.pick('abs', 'sqrt', 'floor', '-')}({a})",
            lambda: f"to_float({self.integer(scope, depth - 1)})",
        )

    def boolean(self, scope, depth):
        def compare(make):
            return f"({make(scope, depth)} {self.pick(*'< <= > >= == !='.split())} {make(scope, 0)})"

        if depth > 0 and self.random.random() < 0.3:
            return f"({self.boolean(scope, depth - 1)} {self.pick('&&', '||')} !{self.boolean(scope, depth - 1)})"
        makers = [self.integer] * 5 + [self.real, self.string]
        return self.pick(*[lambda: compare(self.random.choice(makers))] * 5, lambda: self.name(scope, "bool"))

    def string(self, scope, depth):
        if depth <= 0:
            return self.pick(
                '"ab"', '""', lambda: self.name(scope, "string"), lambda: f"{self.name(scope, 'point')}.name"
            )
        text = self.string(scope, depth - 1)
        return self.pick(
            lambda: f"({text} + {self.integer(scope, depth - 1)})",
            lambda: f"({text} + {self.string(scope, depth - 1)})",
            lambda: f"({self.real(scope, 0)} + {text})",
            lambda: f"substr({text}, {self.integer(scope, 0)}, {self.pick('3', '300')})",
            f"upper({text})",
            lambda: f"bool_to_str({self.boolean(scope, 0)})",
            lambda: f"({self.boolean(scope, 0)} ? {text} : {self.string(scope, 0)})",
        )

    def call(self, scope, depths="012"):
        arguments = [self.integer(scope, 0), self.ints(scope), self.ints(scope), self.name(scope, "point")]
        return f"{self.pick(*self.functions)}({self.pick(*depths)}, {', '.join(arguments)})"

    def loop(self, outer, depth):
        scope = Scope(outer)
        scope.loops += 1
        i = self.fresh(scope, "counter")
        most = LENGTH + 1 if self.risky() else LENGTH - 3 if scope.loops < 3 else 3
        bound = self.pick(str(most), f"min({most}, {self.name(outer, 'int')} & 31)", f"min({most}, n_{self.tag})")
        start = self.pick("0", "0", "1", lambda: f"({self.name(outer, 'int')} & 3)")
        step = self.pick(f"{i}++", f"{i}++", f"{i}++", f"{i} += 3", f"{i} += step_{self.tag}")
        head = self.pick(
            *[f"int {i} = {start}; {i} {self.pick('<', '<=')} {bound}; {step}"] * 2,
            f"int {i} = {bound}; {i} {self.pick('>', '>=')} {start}; {i}--",
        )
        body = self.kernel(scope) if self.random.random() < 0.4 else self.block(scope, depth - 1)
        if self.random.random() < 0.2:  # A second index that moves with the counter.
            k, array = self.fresh(), self.name(outer, "ints")
            return f"int {k} = {self.pick('0', '1')}; for ({head}) {{\n{array}[{k}] += {i}; {k}++;\n{body}\n}}"
        return f"for ({head}) {{\n{body}\n}}"

    def kernel(self, scope):
        """The kind of loop that is hoisted and vectorised."""
        i, kind = scope.names["counter"][-1], self.pick("ints", "ints", "floats")
        scalar = self.name(scope, kind[:-1])

        def element():
            array = self.ints(Scope(scope)) if kind == "ints" else self.name(scope, kind)
            return f"{array}[{self.pick(i, i, f'{i} + 1', f'{i} + 2')}]"

        lines = (
            lambda: f"{element()} = {self.pick(scalar, '0', element)}",
            lambda: f"{element()} {self.pick('+=', '-=', '*=')} {element()} {self.pick(*'+-*')} {scalar}",
            lambda: f"{element()} = {self.pick('min', 'max')}({element()}, {element()} + {scalar})",
            lambda: f"{scalar} += {element()}",
            lambda: f"flags_{self.tag}[{i}] = true",
            lambda: f"{self.name(scope, 'int')} += {element()} < {element()}",
        )
        return "\n".join(self.pick(*lines) for _ in range(self.pick(1, 1, 2)))

    def declaration(self, scope):
        written, kind, value = self.pick(
            lambda: ("int", "int", self.integer(scope, 2)),
            lambda: ("float", "float", self.real(scope, 1)),
            lambda: ("bool", "bool", self.boolean(scope, 1)),
            lambda: ("string", "string", self.string(scope, 2)),
            lambda: ("int[]", "ints", self.pick(self.ints(scope), f"new int[{LENGTH}]")),
            lambda: ("Point", "point", self.name(scope, "point")),
            lambda: ("Pair", "pair", f"{{{self.integer(scope, 1)}, {self.integer(scope, 1)}}}"),
        )
        return f"{written} {self.fresh(scope, kind)} = {value}"

    def statement(self, scope, depth):
        simple = [
            *[lambda: f"{self.int_place(scope)} {self.pick(*'= += -= *= ^= |='.split())} {self.integer(scope, 2)}"] * 4,
            lambda: f"{self.float_place(scope)} {self.pick('=', '+=', '*=')} {self.real(scope, 1)}",
            lambda: f"{self.name(scope, 'string')} = substr({self.string(scope, 2)}, 0, 400)",
            lambda: f"{self.name(scope, 'point')}.name = substr({self.string(scope, 1)}, 0, 40)",
            lambda: f"{self.name(scope, 'point')} = {self.name(scope, 'point')}",
            lambda: f"{self.name(scope, 'pair')} = {self.name(scope, 'pair')}",
            lambda: f"rows_{self.tag}[{self.index(scope)}] = {self.ints(scope)}",
            lambda: f"flat(table_{self.tag}, table_{self.tag}[{self.pick('0', '1')}], {LENGTH})",
            lambda: f"println({self.integer(scope, 2)})" if scope.loops < 2 else ";",
            lambda: f"flags_{self.tag}[{self.index(scope)}] = {self.pick('true', 'false', self.boolean(scope, 0))}",
            lambda: f"marks_{self.tag}[{self.index(scope)}][3] = {self.pick('1', '1', '0', '2')}",
            *[lambda: self.declaration(scope)] * 2,
        ]
        if scope.loops:
            simple.append(lambda: f"if ({self.boolean(scope, 1)}) {self.pick('break', 'continue')}")

        def inner():
            return self.block(Scope(scope), depth - 1)

        compound = [
            *[lambda: self.loop(scope, depth)] * 5,
            lambda: f"if ({self.boolean(scope, 1)}) {{\n{inner()}\n}}",
            lambda: f"if ({self.boolean(scope, 1)}) {{\n{inner()}\n}} else {{\n{inner()}\n}}",
            lambda: (
                f"switch ({self.integer(scope, 1)} & 7) {{ case 0, 2: {{\n{inner()}\n}} case 3..4, 6: break; "
                f"default: {{\n{inner()}\n}} }}"
            ),
        ]
        return self.pick(*simple, *(compound * depth)) + ";"

    def block(self, scope, depth):
        return "\n".join(self.statement(scope, depth) for _ in range(self.random.randint(1, 3)))

    def function(self, outer):
        scope, name = Scope(outer), self.fresh()
        scope.loops = 0
        parameters = [f"{written} {self.fresh(scope, kind)}" for written, kind in PARAMETERS]
        callable_ones, self.functions = self.functions, []  # No nested calls, so the work stays small.
        body = self.block(scope, self.pick(0, 0, 1))
        again = f"{name}(depth - 1, {', '.join(parameter.split()[1] for parameter in parameters)})"
        result = self.pick(self.integer(scope, 1), f"{again} + {self.integer(scope, 1)}", f"{again} - {again}")
        self.functions = [*callable_ones, name]
        head = f"function {name}(int depth, {', '.join(parameters)}) -> int"
        return f"{head} {{\nif (depth <= 0) return 1\n{body}\nreturn {result}\n}}"

    def failing_recursion(self):
        """Declares `fail_TAG(depth)`, where a failure that the optimiser can foresee follows a call at once."""
        name = f"fail_{self.tag}"
        failure = self.pick("depth % zero", "idiv(1, zero)", f"table_{self.tag}[zero - 1][0]")
        lines = [
            "if (depth < 1) return 1",
            f"int zero = 0, below = {name}(depth - {self.pick('1', '2')})",
            f"return below + {self.pick(failure, f'{name}({failure})')}",
        ]
        return "\n".join([f"function {name}(int depth) -> int {{", *lines, "}"])

    def program(self):
        """Declares `run_TAG()`."""
        tag, scope = self.tag, Scope()
        lines = [f"int n_{tag}, step_{tag}, table_{tag}[{LENGTH}][{LENGTH}]", f"int[] rows_{tag}[{LENGTH}]"]
        lines.append(f"bool flags_{tag}[9000]; int marks_{tag}[3000][7]")
        scope.names["grid"] += [f"table_{tag}", f"rows_{tag}"]
        for written, kind, rest in GLOBALS:
            lines.append(f"{written} {self.fresh(scope, kind)}{rest}")
        lines += [self.function(scope) for _ in range(self.random.randint(0, 2))]
        ints, floats = scope.names["ints"][0], scope.names["floats"][0]
        body = [
            f"n_{tag} = arg_count() * {self.pick(5, 11, 40)}; step_{tag} = arg_count() * 2",
            f"for (int i = 0; i < {LENGTH}; i++) {{ {ints}[i] = i * 37 % 11 - 3; {floats}[i] = i / 4; "
            f"table_{tag}[i][i] = i; table_{tag}[0][i] = -i }}",
            f"int {self.fresh(scope, 'ints')}[{LENGTH}] = {{3, 1, 4}}",
            f"float[] {self.fresh(scope, 'floats')} = {floats}",
            *(self.statement(scope, 2) for _ in range(self.random.randint(3, 6))),
            *(f"println({self.call(scope, depths='2')})" for _ in self.functions),
        ]
        shown = [*scope.names["int"], *scope.names["float"], *scope.names["string"], *scope.names["bool"]]
        shown += [f"{name}.{field}" for name in scope.names["point"] for field in ("x", "y", "name", "few[1]")]
        shown += [f"{name}.{field}" for name in scope.names["pair"] for field in ("x", "z")]
        body += [f'show("" + {value})' for value in shown]
        body += [f"show_ints({name})" for name in (*scope.names["ints"], f"table_{tag}", f"rows_{tag}[1]")]
        body += [f"show_floats({name})" for name in scope.names["floats"]]
        if self.random.random() < 0.15:
            lines.append(self.failing_recursion())
            body.append(f"println(fail_{tag}({self.pick('3', '6')}))")
        return "\n".join([*lines, f"function run_{tag}() {{", *body, "}"])


PARAMETERS = [("int", "int"), ("int[]", "ints"), ("int[]", "ints"), ("Point", "point")]
GLOBALS = [
    ("int", "int", " = 5"),
    ("int", "int", " = -9"),
    ("float", "float", " = 1.5"),
    ("bool", "bool", " = true"),
    ("string", "string", ' = "seed"'),
    ("int", "ints", f"[{LENGTH}]"),
    ("float", "floats", f"[{LENGTH}]"),
    ("float", "floats", f"[{LENGTH}] = {{2, 0.25, 7}}"),
    ("Point", "point", ' = {1, 2, "p"}'),
    ("Pair", "pair", ""),
]
SHOW = """
function show(string text) { println(text) }
function show_ints(int[] all) { for (int i = 0; i < all.length; i++) if (all[i] != 0) print(i, ":", all[i], " ") }
function show_floats(float[] all) { for (int i = 0; i < all.length; i++) print(all[i], " ") }
"""


def one_of(programs):
    """The programs, and a `main` that calls the `run_TAG()` that its argument names."""
    cases = "\n".join(f"case {tag}: run_{tag}(); break" for tag in range(len(programs)))
    return "\n".join([*programs, f"function main() {{ switch (atoi(arg(0))) {{\n{cases}\n}} }}"])


def bundle(seeds):
    """One file of several programs; its argument says which to run."""
    return "\n".join([PRELUDE, SHOW, one_of([Generator(seed, tag).program() for tag, seed in enumerate(seeds)])])
