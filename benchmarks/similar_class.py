"""Makes a class for the benchmark of `--similar`: honest solutions of one exercise, and disguised copies of some.

The exercise: read pairs of a name and a mark. Print the mean, the median, the best student, how many names there are,
how many have each grade, and the longest run of rising marks.

Every student begins with the same starter code. For each part, a student takes one of a few usual approaches, of which
the first are the most popular, and writes it with habits of their own. In a template, `$name` is a name, `«a¦b»` is a
choice, and `@habit(arguments)@` is an idiom.
"""

import random
import re
from collections.abc import Callable
from typing import NamedTuple

STARTER = """\
// Exercise 4: statistics of marks. Do not change this part.
list<string> names
list<int> marks

function read_class() {
    int count = read_int()
    for (int i = 0; i < count; i++) {
        names.push(read_word())
        marks.push(read_int())
    }
}
"""
NAMES = {
    "i": "i idx k pos n index",
    "j": "j m inner other jj",
    "sum": "sum total acc s running",
    "x": "x mark value v item cur",
    "xs": "sorted copy ordered tmp_list arr",
    "t": "t tmp temp saved hold",
    "best": "best top highest record winner",
    "seen": "seen known unique met people",
    "count": "count cnt num result answer",
    "flag": "flag found ok again is_new",
    "run": "run length streak current len",
    "mid": "mid half middle centre",
    "mean": "mean average get_mean calc_average avg",
    "median": "median get_median find_median middle_mark",
    "leader": "best_student find_best top_name who_won",
    "distinct": "distinct count_names different_names how_many",
    "grades": "grades histogram count_grades tally",
    "rising": "longest_run rising longest_streak max_rise",
}
SORTS = [
    "$xs.sort()",
    """@loop($i, 1, $xs.length)@
    @int@ $t = $xs[$i]
    «@int@ $j = $i - 1
    while ($j >= 0 && @less($t, $xs[$j])@) {
    $xs[$j + 1] = $xs[$j]
    «$j--¦$j -= 1¦$j = $j - 1»
    }
    $xs[$j + 1] = $t¦@int@ $j = $i
    while (@less(0, $j)@ && @less($t, $xs[$j - 1])@) {
    $xs[$j] = $xs[$j - 1]
    «$j--¦$j -= 1¦$j = $j - 1»
    }
    $xs[$j] = $t»
    @end($i)@""",
    """@loop($i, 0, $xs.length)@
    @loop($j, 0, «$xs.length - 1¦$xs.length - $i - 1¦$xs.length - 1 - $i»)@
    if (@less($xs[$j + 1], $xs[$j])@) {
    @swap($xs[$j], $xs[$j + 1])@
    }
    @end($j)@
    @end($i)@""",
    """@loop($i, 0, «$xs.length¦$xs.length - 1»)@
    @int@ $best = $i
    @loop($j, «$i + 1¦$i», $xs.length)@
    if (@less($xs[$j], $xs[$best])@) $best = $j
    @end($j)@
    @swap($xs[$i], $xs[$best])@
    @end($i)@""",
]
PARTS = {
    "mean": [
        """function $mean() -> float {
        «@int@ $sum = 0¦float $sum = 0¦float $sum = 0.0»
        «for (@int@ $x : marks) {
        @add($sum, $x)@
        }¦@loop($i, 0, @size@)@
        @add($sum, marks[$i])@
        @end($i)@»
        «return $sum / @size@¦float $count = $sum / @size@
        return $count¦if (@size@ == 0) return 0
        return $sum / @size@¦return to_float($sum) / @size@»
        }"""
    ],
    "median": [
        f"""function $median() -> float {{
        ««var¦list<int>» $xs = marks.copy()¦list<int> $xs
        for (@int@ $x : marks) $xs.push($x)¦var $xs = marks.slice(0, @size@)»
        {sort}
        @int@ $mid = «idiv($xs.length, 2)¦idiv(@size@, 2)¦$xs.length >> 1»
        «if ($xs.length % 2 «== 1¦!= 0») return $xs[$mid]
        return ($xs[$mid - 1] + $xs[$mid]) / «2¦2.0»¦if (@size@ % 2 == 0) {{
        return ($xs[$mid] + $xs[$mid - 1]) «/ 2¦* 0.5»
        }} else {{
        return $xs[$mid]
        }}¦return ($xs[$mid] + $xs[$xs.length - 1 - $mid]) / 2»
        }}"""
        for sort in SORTS
    ],
    "leader": [
        """function $leader() -> string {
        @int@ $best = 0
        @loop($i, «0¦1», @size@)@
        if (@less(marks[$best], marks[$i])@) {
        $best = $i
        }
        @end($i)@
        return names[$best]
        }""",
        """function $leader() -> string {
        «@int@ $best = -1
        string $count = ""¦string $count = names[0]
        @int@ $best = marks[0]»
        @loop($i, 0, @size@)@
        if (@less($best, marks[$i])@) {
        «$best = marks[$i]
        $count = names[$i]¦$count = names[$i]
        $best = marks[$i]»
        }
        @end($i)@
        return $count
        }""",
        """function $leader() -> string {
        @int@ $best = «0¦marks.first()»
        for (@int@ $x : marks) @raise($best, $x)@
        return names[marks.index_of($best)]
        }""",
    ],
    "distinct": [
        """function $distinct() -> int {
        «set<string> $seen
        for («var¦string» $x : names) $seen.add($x)¦map<string, int> $seen
        @loop($i, 0, @size@)@
        «$seen[names[$i]] = 1¦$seen[names[$i]]++»
        @end($i)@¦list<string> $seen
        for («var¦string» $x : names) {
        if («!$seen.contains($x)¦$seen.index_of($x) < 0») $seen.push($x)
        }»
        return $seen.length
        }""",
        """function $distinct() -> int {
        @int@ $count = 0
        @loop($i, 0, @size@)@
        «bool $flag = true
        @loop($j, 0, $i)@
        if («names[$i] == names[$j]¦strcmp(names[$j], names[$i]) == 0») $flag = false
        @end($j)@
        if («$flag¦$flag == true») @step($count)@¦if (names.index_of(names[$i]) == $i) @step($count)@»
        @end($i)@
        return $count
        }""",
    ],
    "grades": [
        """function $grades() -> list<int> {
        «list<int> $count = {0, 0, 0, 0}¦list<int> $count
        $count.resize(«4¦4, 0»)»
        «for (@int@ $x : marks) {¦for (@int@ $i = 0; @less($i, @size@)@; @step($i)@) {
        @int@ $x = marks[$i]»
        «if ($x >= 80) @step($count[0])@
        else if ($x >= 60«¦ && $x < 80») @step($count[1])@
        else if ($x >= 40) @step($count[2])@
        else @step($count[3])@¦if (@less($x, 40)@) @step($count[3])@
        else if (@less($x, 60)@) @step($count[2])@
        else if (@less($x, 80)@) @step($count[1])@
        else @step($count[0])@¦@int@ $j = $x > 79 ? 0 : $x > 59 ? 1 : $x > 39 ? 2 : 3
        @step($count[$j])@¦@int@ $j = 4 - idiv($x, 20)
        $j = max(0, min($j, 3))
        @step($count[$j])@»
        }
        return $count
        }"""
    ],
    "rising": [
        """function $rising() -> int {
        «@int@ $best = 1
        @int@ $run = 1¦int $run = 1, $best = 1»
        @loop($i, 1, @size@)@
        «if (@less(marks[$i - 1], marks[$i])@) {
        @step($run)@
        } else {
        $run = 1
        }¦$run = @less(marks[$i - 1], marks[$i])@ ? $run + 1 : 1¦if (marks[$i] <= marks[$i - 1]) $run = 0
        @step($run)@»
        @raise($best, $run)@
        @end($i)@
        return $best
        }""",
        """function $rising() -> int {
        @int@ $best = «0¦1»
        @loop($i, 0, @size@)@
        @int@ $j = $i + 1
        while (@less($j, @size@)@ && @less(marks[$j - 1], marks[$j])@) @step($j)@
        @raise($best, $j - $i)@
        @end($i)@
        return $best
        }""",
    ],
    "main": [
        """function main() {
        read_class()
        «println(f"mean {$mean():.2f}")
        println(f"median {$median():.1f}")¦float $sum = $mean()
        float $mid = $median()
        println(f"mean {$sum:.2f}")
        println(f"median {$mid:.1f}")»
        @say("best ", $leader())@
        @say("names ", $distinct())@
        «@say("grades ", $grades().join(" "))@¦print("grades")
        for (@int@ $x : $grades()) print(" ", $x)
        println()»
        @say("run ", $rising())@
        }"""
    ],
}
# For each habit, its forms. `{0}` is the first argument.
HABITS = {
    "int": ["int", "var"],
    "size": ["marks.length", "names.length"],
    "less": ["{0} < {1}", "{1} > {0}"],
    "step": ["{0}++", "{0} += 1", "{0} = {0} + 1", "++{0}"],
    "add": ["{0} += {1}", "{0} = {0} + {1}", "{0} = {1} + {0}"],
    "raise": ["if ({1} > {0}) {0} = {1}", "{0} = max({0}, {1})", "if ({0} < {1}) {0} = {1}", "{0} = max({1}, {0})"],
    "swap": ["int $t = {0}\n{0} = {1}\n{1} = $t", "var $t = {1}\n{1} = {0}\n{0} = $t"],
    "say": ["println({0}, {1})", "println({0} + {1})", "print({0})\nprintln({1})"],
}
DEAD_STATEMENTS = [
    "int $new = 0",
    "var $new = marks.length * 2 + 1",
    'if (false) println("debug")',
    'string $new = "checked"',
    "assert(marks.length >= 0)",
    "for (int $new = 0; $new < 0; $new++) {}",
]
DEAD_FUNCTIONS = [
    "function $new(int a, int b) -> int {\nwhile (b != 0) {\nint r = a % b\na = b\nb = r\n}\nreturn a\n}",
    'function $new() {\nfor (int q = 0; q < names.length; q++) {\nprintln(q, ": ", names[q], " ", marks[q])\n}\n}',
    "function $new(int a) -> bool {\nfor (int d = 2; d < a; d++) {\nif (a % d == 0) return false\n}\nreturn true\n}",
]
# Changes that keep a program's meaning.
REWRITES = [
    (r"(\$\w+)\+\+", r"\1 += 1"),
    (r"(\$\w+) \+= (\$\w+)$", r"\1 = \1 + \2"),
    (r"(?<=; )(\$\w+) < ([\w.$]+);", r"\2 > \1;"),
    (r"^( *(?:int|var) \$\w+ = \d+)\n( *(?:int|var) \$\w+ = \d+)$", r"\2\n\1"),
    (r"^ *int (\$\w+) = (\d+)$", r"int \1\n\1 = \2"),
    (r"^ *return (.+ .+)$", r"var outcome = \1\nreturn outcome"),
]


class Solution(NamedTuple):
    """A program whose names are still those of the templates."""

    functions: list[str]
    names: dict[str, str]


def popular(chance: random.Random, choices: list[str]) -> str:
    """One of the choices. The first is twice as likely as the second, and three times as likely as the third."""
    return chance.choices(choices, [1 / rank for rank in range(1, len(choices) + 1)])[0]


def honest(chance: random.Random) -> Solution:
    habits = {name: popular(chance, forms) for name, forms in HABITS.items()}
    if chance.random() < 0.8:
        habits |= {"loop": "for (@int@ {0} = {1}; @less({0}, {2})@; @step({0})@) {{", "end": "}}"}
    else:
        habits |= {"loop": "@int@ {0} = {1}\nwhile (@less({0}, {2})@) {{", "end": "@step({0})@\n}}"}

    def idiom(match: re.Match[str]) -> str:
        arguments = (match[2] or "").split(", ")
        return habits[match[1]].format(*arguments)

    functions = []
    for approaches in PARTS.values():
        text = popular(chance, approaches)
        while "«" in text:  # The innermost choice first.
            text = re.sub("«([^«»]*)»", lambda match: popular(chance, match[1].split("¦")), text)
        while "@" in text:
            text = re.sub(r"@(\w+)(?:\(([^@]*)\))?@", idiom, text)
        functions.append(text)
    return Solution(functions, {key: popular(chance, words.split()) for key, words in NAMES.items()})


def disguised(chance: random.Random, original: Solution, dead_share: float) -> Solution:
    """With other names and strings, the functions shuffled, and dead code before `dead_share` of the statements."""
    functions = []
    for function in [*original.functions, *chance.sample(DEAD_FUNCTIONS, 2)]:
        head, *lines = function.replace('"best "', '"best" + " "').replace('"run ', '"\\x72un ').split("\n")
        body = []
        for line in lines:
            if not line.strip().startswith(("else", "}")) and chance.random() < dead_share:
                body.append(chance.choice(DEAD_STATEMENTS))
            body.append(line)
        text = "\n".join(line.replace("$new", f"z{chance.randrange(10**9)}") for line in [head, *body])
        functions.append(text)
    chance.shuffle(functions)
    return Solution(functions, {key: f"{chance.choice(['my', 'the', 'a'])}_{n}" for n, key in enumerate(NAMES)})


def rewritten(chance: random.Random, original: Solution, share: float) -> Solution:
    """With `share` of the statements that REWRITES matches put another way."""

    def sometimes(replacement: str) -> Callable[[re.Match[str]], str]:
        return lambda match: match.expand(replacement) if chance.random() < share else match[0]

    functions = original.functions
    for pattern, replacement in REWRITES:
        functions = [re.sub(pattern, sometimes(replacement), text, flags=re.MULTILINE) for text in functions]
    return original._replace(functions=functions)


def written(chance: random.Random, solution: Solution) -> str:
    """The source, in a layout and with comments of its own."""
    indent, ending = chance.choice(["    ", "  ", "\t"]), chance.choice(["", "", ";"])
    brace_alone = chance.random() < 0.2
    text = re.sub(r"\$(\w+)", lambda match: solution.names[match[1]], "\n\n".join(solution.functions))
    lines, depth = [], 0
    for line in map(str.strip, text.split("\n")):
        depth -= line.startswith("}")
        margin = indent * depth
        depth += line.endswith("{")
        if line and chance.random() < 0.08:
            lines.append(f"{margin}// {chance.choice(['next step', 'TODO: tidy up', 'see the slides', 'works now'])}")
        if line.endswith(" {") and brace_alone:
            lines += [margin + line[:-2], margin + "{"]
        else:
            lines.append(margin + line + (ending if line and line[-1] not in "{}" else ""))
    return STARTER + "\n" + "\n".join(lines) + "\n"


def make_class(
    students: int, copies: int, seed: int, dead_share: float = 0.15, rewritten_share: float = 0
) -> dict[str, str]:
    """Sources by student. `copy-N` is a disguise of `student-N`. One honest program in 25, and one copy, is broken."""
    chance = random.Random(seed)
    solutions = {f"student-{n}": honest(chance) for n in range(students)}
    for n in range(copies):
        solutions[f"copy-{n}"] = disguised(
            chance, rewritten(chance, solutions[f"student-{n}"], rewritten_share), dead_share
        )
    sources = {name: written(chance, solution) for name, solution in solutions.items()}
    for name in ["copy-0", *(f"student-{n}" for n in range(24, students, 25))]:
        lost = chance.choice([match.start() for match in re.finditer(r'[)}"]', sources[name])])
        sources[name] = sources[name][:lost] + sources[name][lost + 1 :]
    return sources
