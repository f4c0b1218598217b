"""Moving through programs and reading their values, without the protocol."""

import subprocess
import sys

import pytest
from debugged import Debugged

from cinbox.debug import checkpoints, journal, timeline
from cinbox.debug.expressions import ExpressionError
from cinbox.debug.stack import Frame
from cinbox.debug.timeline import Outcome


@pytest.fixture
def debug(tmp_path):
    """Runs a program to its line that ends in `// stop` or `; stop`, or else to its first step."""

    def start(text, condition="", **options):
        path = tmp_path / ("main.chl" if text.startswith("(") else "main.cin")
        path.write_text(text, "utf-8")
        debugged = Debugged(path, **options)
        lines = [number for number, line in enumerate(text.splitlines(), 1) if line.endswith(("// stop", "; stop"))]
        if lines:
            [breakpoint] = debugged.breakpoints.replace(debugged.path, [(lines[0], condition)])
            assert not breakpoint.problem
            assert debugged.resume() is Outcome.BREAKPOINT and not debugged.breakpoints.error
        else:
            debugged.step_in()
        return debugged

    return start


CONTROL_FLOW = """\
function less(int a, int b) -> bool {
    return a < b
}
function main() {
    list<int> xs = {2, 1}
    for (int x : xs) {
        if (x == 1) {
            continue
        } else if (x == 2) {
            less(x, x)
        }
    }
    int n = 0; int m = 0
    while (n < 2) n++
    do {
        n--
    } while (n > 0)
    xs.sort(less)
    println(xs)
}
"""
FORMS = """\
(defunc odd [n]
  (= (mod n 2) 1))
(let total 0)
(for i in 1 to 2
  (if (odd i)
    (set total 0.5)
  elsif (> i 1)
    (set total (+ total i))))
(println (filter odd [1 2]))
"""


@pytest.mark.parametrize(
    ("text", "move", "lines"),
    [
        (CONTROL_FLOW, "step_in", [5, 6, 7, 9, 10, 2, 6, 7, 8, 6, 13, 14, 14, 14, 15, 16, 17, 16, 17, 18, 2, 19]),
        (CONTROL_FLOW, "step_over", [5, 6, 7, 9, 10, 6, 7, 8, 6, 13, 14, 14, 14, 15, 16, 17, 16, 17, 18, 19]),
        (FORMS, "step_in", [3, 4, 5, 2, 6, 4, 5, 2, 7, 8, 4, 9, 2, 2]),
        (FORMS, "step_over", [3, 4, 5, 6, 4, 5, 7, 8, 4, 9]),
    ],
    ids=["cin-in", "cin-over", "chill-in", "chill-over"],
)
def test_the_lines_of_the_steps_forwards_and_back(debug, text, move, lines):
    debugged = debug(text)
    states = [debugged.state()]
    while getattr(debugged, move)() is not Outcome.END:
        states.append(debugged.state())
    assert [frames[0][1].line for frames, *_ in states] == lines
    for state in reversed(states):
        debugged.step_back()
        assert debugged.state() == state


def test_stepping_back_from_a_breakpoint_goes_over_calls_and_out_of_them(debug):
    debugged = debug(CONTROL_FLOW.replace("println(xs)", "println(xs) // stop"))
    debugged.step_back()
    assert (debugged.frame.place.line, debugged.shown()["xs"]) == (18, "[2, 1]")
    debugged.breakpoints.replace(debugged.path, [(2, "")])
    assert debugged.resume() is Outcome.BREAKPOINT
    assert [frame.function for frame in debugged.stack.frames()] == ["less", "main"]
    debugged.step_back()
    assert debugged.frame.place.line == 18
    assert debugged.reverse() is Outcome.BREAKPOINT and debugged.shown() == {"a": "2", "b": "2"}
    assert debugged.reverse() is Outcome.STEP and debugged.timeline.step == 1


def test_stepping_over_and_out_of_a_recursion_stays_in_its_frame(debug):
    text = (
        "function fib(int n) -> int {\n if (n < 2) return n\n int a = fib(n - 1) // stop\n return a + fib(n - 2)\n}\n"
    )
    debugged = debug(text + "function main() { println(fib(12)) }", "n == 9")
    debugged.breakpoints.replace(debugged.path, [])
    assert debugged.step_over() is Outcome.STEP and debugged.shown() == {"n": "9", "a": "21"}
    assert debugged.step_over() is Outcome.RETURN and debugged.shown() == {"n": "10"}
    assert debugged.step_out() is Outcome.RETURN and debugged.shown() == {"n": "11"}
    debugged.step_back()
    assert debugged.step_over() is Outcome.STEP and debugged.shown() == {"n": "10", "a": "34"}
    assert debugged.resume() is Outcome.END and debugged.output == b"144\n"


CIN_VALUES = """\
enum Colour { RED, GREEN }
const string GREETING = "hi"
struct Pair { int first; bool second }
int grid[2][2] = {{1, 2}, {3, 4}}
function named() {}
class Ring {
    int size
    Ring next
    function look(Pair pair, float[] view) {
        const int LIMIT = 4
        int shared = 1, hidden = 1
        function() bump = function() { shared++ }
        function() other = named
        bump()
        set<int> seen = {1, 2, 3}
        seen.remove(2)
        map<string, list<int>> lists
        lists["a\\n"].push(5)
        string text = "", unset, empty = "", odd = "a\\xff\\\\"
        { int gone = 0 }
        for (int i = 0; i < 3; i++) {
            int hidden = 2
            text += "ab" // stop
        }
    }
}
function main() {
    Ring ring = new Ring{7, null}
    ring.next = ring
    ring.look({1, true}, {0.5, 2.0})
}
"""
CIN_WATCHES = {
    "pair": "Pair{first: 1, second: true}",
    "view": "[0.5, 2]",
    "grid": "[[1, 2], [3, 4]]",
    "this": "Ring{size: 7, next: Ring{size: 7, next: Ring{size: 7, next: Ring{...}}}}",
    "size + this.next.next.size": "14",
    "next == this && next != null": "true",
    "shared": "2",
    "hidden": "2",
    "other": "function named",
    "seen": "{1, 3}",
    "seen.has(3) && !seen.has(2)": "true",
    "lists": '{"a\\n": [5]}',
    'lists["a\\n"][0] * -LIMIT % 3': "-2",
    "text + GREETING": '"ababhi"',
    "grid[GREEN][i - 2] / 2": "1.5",
    "view.length > 1 ? strlen(text) : 0": "4",
    "INT_MAX + 1 == INT_MIN": "true",
    "max(abs(-LIMIT), 2.5) + min(i, 9) + idiv(-7, 2)": "3",
    'lists["a\\n"].last() + lists["a\\n"].first()': "10",
    'view.contains(2) && text.contains("ba")': "true",
    "unset": "null",
    'unset == null && !unset && unset == "" && unset + "a" == "a"': "true",
    "empty != null && empty && empty == unset": "true",
    "unset == 0 && empty != 0 && view != 0": "true",
    "odd": r'"a\xff\\"',
    "gone": "No variable gone is in sight here",
    "view[2]": "Index out of range: the index is 2, and the length is 2",
    'lists["b"]': 'Key not found: "b"',
    "pair.third": "Pair has no field third",
    "1 % 0": "Division by zero",
    "text * 2": "Cannot apply * to string and int",
    "i = 3": "The debugger evaluates",
    "bump()": "The debugger evaluates",
    "i i": "Expected the end of the expression",
    "": "Unexpected token",
}
CHILL_VALUES = """\
(module M (let inner 5))
(let top {:a [1 2.0] "k" 1/3 :gone 0})
(remove top :gone)
(defunc outer [unread]
  (let changing 1)
  (let fixed :name)
  (let target 10)
  (ref alias target)
  (set alias 11)
  (defunc inner [x]
    (set changing (+ changing x))
    (println fixed alias) ; stop
    (let later Integer))
  (inner 2))
(outer outer)
"""
CHILL_WATCHES = {
    "top": '{:a [1 2.0] "k" 1/3}',
    "(at (at top :a) 1)": "2.0",
    '(+ (at top "k") (/ x 3))': "1",
    "(and (= changing 3) (< 1 x 3) (not (has top :gone)))": "T",
    "(= fixed :name)": "T",
    "alias": "11",
    "later": "nil",
    "M.inner": "5",
    "(mod -1 (size top))": "1",
    "(* 4611686018427387904 x)": "Integer overflow",
    "(push top 1)": "The debugger evaluates",
    "(at top": "Syntax error",
}


@pytest.mark.parametrize(
    ("text", "condition", "watches"),
    [(CIN_VALUES, "i == 2", CIN_WATCHES), (CHILL_VALUES, "(= x 2)", CHILL_WATCHES)],
    ids=["cin", "chill"],
)
def test_watches(debug, text, condition, watches):
    debugged = debug(text, condition, collect_always=True)
    for expression, expected in watches.items():
        try:
            assert debugged.evaluate(expression, debugged.frame).text == expected
        except ExpressionError as error:
            assert error.message.startswith(expected), expression


def test_an_anonymous_function_shows_what_it_has_captured(debug):
    text = """struct Tally {
        int base
        function counter(int by, int unused) -> function(int) -> int {
            int count = 10, times = 5
            return function(int times) -> int {
                var inner = function() -> int {
                    return count += base + by * times // stop
                }
                return inner()
            }
        }
    }
    function main() { Tally tally = {1}; var next = tally.counter(2, 0); next(3); next(3) }"""
    debugged = debug(text, "count > 10 && base == 1", collect_always=True)
    assert debugged.shown() == {"this": "Tally{base: 1}", "by": "2", "count": "17", "times": "3"}


def test_an_object_has_one_address_and_outlives_its_last_use(debug):
    text = "class Box { int n }\nfunction main() {\n Box a = new Box{1}, b = a, c = new Box{2}\n"
    debugged = debug(text + " for (int i = 0; i < 50; i++) new Box{9}\n return // stop\n}", collect_always=True)
    a, b, c = debugged.stack.locals(debugged.frame).values()
    assert a.address == b.address != c.address and (a.text, c.text) == ("Box{n: 1}", "Box{n: 2}")


@pytest.mark.parametrize(
    ("statement", "message"),
    [("total += 10 % (5 - i)", "Division by zero"), ("if (i == 5) total += xs.pop()", "The list is empty")],
)
def test_a_failure_keeps_the_variables_that_were_in_registers(debug, statement, message):
    loop = f" for (int i = 0; i < 9; i++) {{\n  last = i * 2\n  {statement}\n }}\n"
    debugged = debug("function main() {\n list<int> xs\n int total = 0, last = 0\n" + loop + "}")
    assert debugged.resume() is Outcome.FAILURE and debugged.timeline.failure.message == message
    assert (debugged.frame.place.line, debugged.shown()["i"], debugged.shown()["last"]) == (6, "5", "10")
    assert debugged.timeline.seek(debugged.timeline.step) is Outcome.STEP
    assert (debugged.frame.place.line, debugged.shown()["i"]) == (6, "5")


def test_a_failure_before_the_first_step_has_no_past(debug):
    debugged = debug("list<int> many[100000]\nfunction main() { println(many[0]) }", mem_size=1 << 21)
    assert debugged.timeline.outcome is Outcome.FAILURE and not [*debugged.stack.frames()]
    assert debugged.step_back() is debugged.reverse() is Outcome.FAILURE


def test_an_endless_recursion_stops_with_its_frames(debug):
    debugged = debug(
        "function down(int n) -> int {\n return down(n + 1) + 1\n}\nfunction main() { down(0) }", mem_size=1 << 22
    )
    assert debugged.resume() is Outcome.FAILURE and "Stack overflow" in debugged.timeline.failure.message
    depth = int(debugged.shown()["n"])
    debugged.step_back()
    debugged.step_back()
    assert depth > 1000 and debugged.shown() == {"n": str(depth - 1)}


def test_a_replay_repeats_no_effect_and_gets_the_same_answers(debug, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = """function main() {
        string line = input_str()
        int chance = rand(), now = time_ms()
        file_append("log", "x")
        string log = file_read("log")
        println(line)
        return // stop
    }"""
    debugged = debug(text, stdin=b"one\ntwo\n")
    first = debugged.state()
    (tmp_path / "log").write_text("changed")
    debugged.timeline.seek(1)
    assert debugged.timeline.journal.output_size == 0
    assert debugged.resume() is Outcome.BREAKPOINT and debugged.state() == first
    assert (debugged.output, (tmp_path / "log").read_text()) == (b"one\n", "changed")


HOT_CIN = """\
class Tally { int count }
function main() {
    Tally tally = new Tally{0}
    string name = "y"
    for (int i = 0; i < 3000000; i++) {
        if (i == 2000000) name = "x"
        tally.count += 2 // stop
    }
    println(tally.count)
}
"""
HOT_CHILL = "(let count 0)\n(for i in 0 to 2999999\n  (set count (+ count 2))) ; stop\n(println count)\n"


@pytest.mark.parametrize(
    ("text", "condition", "i"),
    [
        (HOT_CIN, 'i % 1500000 == 1400000 && name == "x"', 2900000),
        (HOT_CIN, 'name == "x" && i <= 2000000', 2000000),
        (HOT_CIN, "i < -1 || tally.count - i == 2500000", 2500000),
        (HOT_CHILL, "(and (> count 0) (= (mod i 2800000) 0))", 2800000),
    ],
    ids=["remainder", "string", "field", "chill"],
)
def test_a_condition_in_a_hot_loop_is_compiled_in(debug, monkeypatch, text, condition, i):
    asked = []
    monkeypatch.setattr(timeline, "_MOST_NEEDLESS_STOPS", 10)
    monkeypatch.setattr("cinbox.debug.breakpoints.Frame", lambda *given: asked.append(1) or Frame(*given))
    debugged = debug(text, condition)
    assert debugged.shown()["i"] == str(i) and len(asked) < 200
    debugged.timeline.seek(5)
    assert debugged.resume() is Outcome.BREAKPOINT and debugged.shown()["i"] == str(i)
    assert debugged.resume() is Outcome.END and debugged.output == b"6000000\n"


def test_checkpoints_are_thinned_and_every_step_stays_in_reach(debug, monkeypatch):
    monkeypatch.setattr(timeline, "_CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(timeline, "_RUNNING_PER_COPYING", 0)
    monkeypatch.setattr(timeline, "_LONGEST_SLICE", 2000)
    monkeypatch.setattr(checkpoints, "_BYTES_ALLOWED", 1 << 21)
    text = "function main() {\n list<string> kept\n for (int i = 0; i < 50000; i++) {\n"
    debugged = debug(text + '  if (i % 1000 == 0) kept.clear()\n  kept.push(f"{i} " + i)\n }\n}')
    states = {}
    for step in range(10, 150000, 15000):
        debugged.timeline.seek(step)
        states[step] = debugged.state()
    assert debugged.timeline.checkpoints.size < 1 << 23
    for step in reversed(states):
        debugged.timeline.seek(step)
        assert debugged.state() == states[step]


def test_a_program_that_keeps_reading_forgets_its_distant_past(debug, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(timeline, "_CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(timeline, "_RUNNING_PER_COPYING", 0)
    monkeypatch.setattr(timeline, "_LONGEST_SLICE", 64)
    monkeypatch.setattr(journal, "_MOST_BYTES", 1 << 19)
    text = """function main() {
        int total = 0
        for (int i = 0; i < 1000; i++) {
            file_append("log", "xxxx")
            total += strlen(file_read("log"))
        }
        return // stop
    }"""
    debugged = debug(text)
    last = debugged.state()
    assert debugged.timeline.journal.size <= 1 << 19
    assert debugged.reverse() is Outcome.STEP and debugged.timeline.step == debugged.timeline.first_step > 1
    assert debugged.step_back() is Outcome.STEP and debugged.timeline.step == debugged.timeline.first_step
    assert debugged.resume() is Outcome.BREAKPOINT and debugged.state() == last
    assert (tmp_path / "log").stat().st_size == 4000


def test_a_variable_whose_declaration_a_switch_has_passed_has_its_default(debug):
    text = """function main() {
        for (int i = 0; i < 2; i++) {
            switch (i) {
                case 0:
                    int n = 7
                    break
                default:
                    println(i) // stop
            }
        }
    }"""
    assert debug(text).shown() == {"i": "1", "n": "0"}


def test_a_function_with_many_variables(debug):
    lines = [f' int v{n} = v{n - 1} + 1; string s{n} = "s" + v{n}' for n in range(1, 40)]
    loop = " for (int i = 0; i < 3; i++) {\n  v1 += v2 // stop\n }\n println(v1, s39)\n}\nfunction main() { many(0) }"
    debugged = debug("\n".join(["function many(int v0) {", *lines, loop]), "i == 2", collect_always=True)
    assert [debugged.shown()[name] for name in ("v0", "v1", "v39", "s7")] == ["0", "5", "39", '"s7"']
    assert debugged.resume() is Outcome.END and debugged.output == b"7s39\n"


def test_the_debugger_needs_no_engine_threads_or_ctypes():
    blocked = "import sys; sys.modules.update(dict.fromkeys(['ctypes', 'threading', 'cinbox.machine', 'cinbox.dap']))"
    subprocess.run([sys.executable, "-c", blocked + "; import cinbox.debug.debugger"], check=True)


def test_each_file_has_its_own_language(debug, tmp_path):
    (tmp_path / "Square.cin").write_text("function square(int x) -> int {\n return x * x\n}")
    (tmp_path / "Side.chl").write_text("(defunc side []\n (let n 3)\n n)")
    debugged = debug("(import Square)\n(import Side)\n(println (square (side)))")
    for line in (2, 3, 2):
        debugged.step_in()
        assert debugged.frame.place.line == line
    inner, outer = debugged.stack.frames()
    assert (debugged.evaluate("x + 1", inner).text, debugged.evaluate("(+ 1 2)", outer).text) == ("4", "3")
