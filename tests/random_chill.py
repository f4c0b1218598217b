"""Random Chill programs that end. Their variables change kind, so the optimiser sees choices of every type."""

import random

LITERALS = ["0", "1", "-7", "2.5", "3/4", "T", "F", '""', '"ab"', "nil", ":key", "[1 2]"]


class Generator:
    """Every function's name ends in `tag`, so that several programs can share a file."""

    def __init__(self, seed, tag):
        self.random = random.Random(seed)
        self.tag = tag
        self.functions = []
        self.risk = self.random.choice([0, 0.03, 0.15])  # Of an operation on a value of any kind.

    def pick(self, *choices):
        choice = self.random.choice(choices)
        return choice() if callable(choice) else choice

    def number(self, depth):
        if self.random.random() < self.risk:
            return self.value(depth - 1)
        if depth <= 0:
            return self.pick("n", "i", "i", "k", "2", "-3", "0.5")
        left, right = self.number(depth - 1), self.number(depth - 1)
        return self.pick(
            f"({self.pick('+', '-', 'min', 'max')} {left} {right})",
            f"({self.pick('/', 'mod')} {left} {self.pick('3', '7', '7', 'k')})",
            lambda: f"(? {self.condition(depth - 1)} {left} {right})",
            lambda: f"(size (->String {self.value(depth - 1)}))",
        )

    def condition(self, depth):
        return self.pick(
            lambda: f"({self.pick('<', '>=', '=')} {self.number(depth)} {self.number(0)})",
            lambda: f"(= {self.value(depth)} {self.value(0)})",
            lambda: f"(is {self.value(0)} {self.pick('Integer', 'String', 'Boolean')})",
        )

    def value(self, depth):
        if depth <= 0:
            return self.pick("a", "a", "b", "x", self.pick(*LITERALS))
        return self.pick(
            lambda: self.value(0),
            lambda: self.number(depth),
            lambda: self.condition(depth - 1),
            lambda: f"(->String {self.value(depth - 1)})",
            lambda: f"(? {self.condition(depth - 1)} {self.value(depth - 1)} {self.value(depth - 1)})",
            lambda: f"(at [{self.value(0)} {self.value(0)}] {self.pick('0', '1', '(mod n 2)')})",
        )

    def statement(self, depth):
        simple = [
            *[lambda: f"(set x {self.value(self.pick(1, 1, 2))})"] * 3,
            lambda: f"(set k (mod (floor {self.number(2)}) 100))",
            lambda: f"(print {self.value(1)})",
        ]
        counter = "i" if depth == 1 else "j"  # A loop that reset an outer one's counter would never end.
        compound = [
            *[lambda: f"(for {counter} in 1 to {self.pick('3', 'n', '(+ n 2)')}\n{self.body(depth - 1)})"] * 3,
            lambda: f"(if {self.condition(1)}\n{self.body(depth - 1)}\nelse {self.body(depth - 1)})",
        ]
        return self.pick(*simple, *(compound * depth))

    def body(self, depth):
        return "\n".join(self.statement(depth) for _ in range(self.random.randint(1, 2)))

    def function(self):
        name = f"f{len(self.functions)}-{self.tag}"
        self.functions.append(name)
        callee = self.pick(*self.functions)
        again = self.pick("", f"(if (> n 0) (set x ({callee} (- n 1) {self.value(0)} b)))")
        return f'(defunc {name} [n a b]\n(let x "") (let i 1) (let k 5)\n{self.body(2)}\n{again}\n{self.body(1)}\nx)'

    def program(self):
        """Declares `run-TAG`. Its arguments are of a few kinds, so that inference leaves some variables mixed."""
        functions = [self.function() for _ in range(self.random.randint(1, 3))]
        kinds = self.random.sample(LITERALS, self.random.randint(1, 3))
        calls = [f"(println ({name} 2 {kind} {self.pick(*kinds)}))" for name in self.functions for kind in kinds]
        return "\n".join([*functions, f"(defunc run-{self.tag} []", *calls, ")"])


def bundle(seeds):
    """One file of several programs; a line of input says which to run."""
    programs = [Generator(seed, tag).program() for tag, seed in enumerate(seeds)]
    cases = [f"(if (= chosen {tag}) (run-{tag}))" for tag in range(len(programs))]
    return "\n".join([*programs, "(let chosen (->Number (gets)))", *cases])
