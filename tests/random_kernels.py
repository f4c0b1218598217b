"""Random loop nests over arrays, in the shapes that the loop passes look for. Some run just out of bounds."""

import random

PRELUDE = """
int grid[24][24]
function digest(int[] cells) -> int {
    int hash = 0
    for (int i = 0; i < cells.length; i++) hash = hash * 31 + cells[i]
    return hash
}
"""


class Kernel:
    """Writes one function. Its counters are `i`, `j` and, in a loop of a few trips, `k`."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick = self.random.choice

    def index(self, counters):
        return self.pick(["{}", "{}", "{} - 1", "{} + 1", "{} + {}", "n - {}", "2 * {}"]).format(
            self.pick([counters[-1], *counters]), self.pick(counters)
        )

    def element(self, counters):
        shapes = [
            "a[{0}]",
            "b[{0}]",
            "b[{0}]",
            "a[({1}) * n + {0}]",
            "grid[{1}][{0}]",
            "rows[{1}][{0}]",
            "rows[{0}][{1}]",
        ]
        return self.pick(shapes).format(self.index(counters), self.index(counters[:1]))

    def value(self, counters):
        shape = self.pick(["{0}", "{0} + {1}", "{0} * 3 - {2}", "({0} > {1} ? {0} : {2})", "({0} ^ sum) & 255"])
        return shape.format(self.element(counters), self.element(counters), self.pick(counters))

    def recurrence(self, counters):
        row = self.pick(["a", "b", "grid[i]", "rows[i]"])
        target, earlier = f"{row}[j]", f"{row}[j {self.pick(['- 1', '- 1', '+ 1', '- 2'])}]"
        first, second = f"{target} = {earlier} + {self.value(counters)}", f"{target} = {earlier} ^ j"
        test = f"if ({self.element(counters)} % 3 == 0)"
        return self.pick([first, f"{test} {{ {first} }} else {{ {second} }}", f"{test} {{ {first} }}"])

    def statement(self, counters):
        kind = self.random.randrange(11 if len(counters) < 3 else 5)
        if kind == 0:
            return f"sum += {self.value(counters)}"
        if kind == 1:
            return f"mean = mean * 0.5 + {self.element(counters)} % 100"
        if kind == 2:
            return f"{self.element(counters)} = {self.value(counters)}"
        if kind == 3:
            return f"if ({self.element(counters)} % 3 == 0) {{ {self.statement(counters)} }}"
        if kind == 4:
            return f"if ({self.element(counters)} % 17 == 5) break"
        if kind == 5:
            return f"{self.pick(['a', 'b', 'rows[i]'])}[j] += {self.element('i')} * {self.pick(['b', 'rows[1]'])}[j]"
        if kind == 6:
            return f"sum += rows[j][i]\nrows[i][j] = sum\nrows[j][i] = {self.element(counters)}"
        if kind <= 8:
            return self.recurrence(counters)
        head = self.pick(["k = 1; k < 4; k++", "k = 3; k >= 1; k--", "k = 1; k <= 6; k += 2", "k = 1; k < 2; k++"])
        return f"for (int {head}) {{\n{self.body([*counters, 'k'])}\n}}"

    def body(self, counters):
        return "\n".join(self.statement(counters) for _ in range(self.pick([1, 1, 2, 3])))

    def nest(self):
        start, test, step = self.pick(
            [("2", "j < n", "j++"), ("1", "j <= n", "j++"), ("n", "j > 1", "j--"), ("i", "j < n", "j += 2")]
        )
        if self.random.random() < 0.3:
            test += f" && {self.element('ij')} % 11 != 3"
        inner = f"int j = {start}\nfor (; {test}; {step}) {{\n{self.body('ij')}\n}}\nsum += j"
        return f"for (int i = 1; i < n; i++) {{\n{inner}\n}}"

    def functions(self, number):
        n, length = self.random.randrange(2, 13), self.pick([12, 25, 400, 400, 400, 400])
        return f"""
function kernel{number}(int[] a, int[] b, int[][] rows, int n) {{
int sum = 0
float mean = 0.0
{self.nest()}
{self.nest()}
println(sum)
println(mean)
}}
function run{number}(int zero) {{
    int[] a = new int[{length}]
    int[] b = {self.pick(["a", "new int[400]", "new int[400]"])}
    int[] rows[26]
    for (int i = 0; i < a.length; i++) a[i] = b[i] = i * i % 23
    for (int round = zero; round < 2; round++) kernel{number}(a, b, rows, {n} + zero)
    println(digest(a) + digest(b) + digest(grid) + digest(rows[2]))
}}
"""


def bundle(seeds):
    """One source with a kernel for each seed. Its argument says which to run."""
    functions = "".join(Kernel(seed).functions(number) for number, seed in enumerate(seeds))
    calls = "".join(f"if (number == {number}) run{number}(arg_count() - 1)\n" for number in range(len(seeds)))
    return f"{PRELUDE}{functions}function main() {{\nint number = atoi(arg(0))\n{calls}}}\n"
