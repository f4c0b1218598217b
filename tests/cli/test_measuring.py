"""`--coverage` and `--profile`. A line of a covered program ends in `#N`, its count, unless it has no code."""

import os
import re
import signal
import subprocess
import sys

import pytest

COVERED = {
    "statements.cin": """\
const int N = 4
function unused(int x) -> int {  //#0
    return x                     //#0
}
function never<T>(T x) {         //#0
    println(x)                   //#0
}
function twice<T>(T x) -> T {    //#2
    return x + x                 //#2
}
class Counter {
    int n
    function add() { n++ }       //#3
}
function main() {                //#1
    const int LAST = 3
    var counter = new Counter    //#1
    for (int i = 0; i < N; i++) {  //#5
        if (i == 0) {            //#4
            continue             //#1
        } else if (i > LAST) {   //#3
            break                //#0
        } else {
            counter.add()        //#3
        }
    }
    do {                         //#1
        counter.n--              //#3
    } while (counter.n > 0)      //#3
    list<int> items = {twice(1), 3}  //#1
    items.sort(function(int a, int b) -> bool {  //#1
        return a < b             //#1
    })
    for (var item : items) {     //#2
        switch (item) {          //#2
            case 2:
                break            //#1
            case 9:
                println(twice("a"))  //#0
        }
    }
    twice("b")                   //#1
    return                       //#1
    println("dead")              //#0
}
""",
    "forms.chl": """\
(defunc unused [x]         ;#0
  (println x))             ;#0
(defunc sign [x]           ;#3
  (if (and (< x 2) T)      ;#3
    -1                     ;#1
   elsif (= x 9)           ;#2
    0                      ;#0
   else
    1))                    ;#2
(let sum 0)                ;#1
(for i in 1 to 3           ;#1
  (set sum (+ sum 0.5))    ;#3
  (println (sign i) sum))  ;#3
""",
    "jumps.cms": """\
.mode static
.func main                           ;#1
    .stvarb %1, cms#bool
    call %1, cms#int64#<, 1 2        ;#1
    jumpif %1, #done                 ;#1
    call %1, cms#int64#<, 2 1        ;#0
#done
    ret                              ;#1
""",
    "loop.asm": """\
main:   mov x1, 3       ;#1
again:  dec x1          ;#3
        cbnz x1, again  ;#3
        jmp done        ;#1
        out x1          ;#0
done:   halt            ;#1
""",
}


def records(path):
    """For each file's name, the count of each line and the calls of each function."""
    found = {}
    for record in path.read_text("utf-8").split("end_of_record\n")[:-1]:
        lines = {int(line): int(count) for line, count in re.findall(r"^DA:(\d+),(\d+)$", record, re.M)}
        calls = {name: int(count) for count, name in re.findall(r"^FNDA:(\d+),(.*)$", record, re.M)}
        assert f"LF:{len(lines)}\nLH:{sum(map(bool, lines.values()))}\n" in record
        assert f"FNF:{len(calls)}\nFNH:{sum(map(bool, calls.values()))}\n" in record
        file = re.search("^SF:(.*)$", record, re.M)[1]
        assert os.path.isabs(file)
        found[os.path.basename(file)] = lines, calls
    return found


@pytest.mark.usefixtures("short_loops_are_optimised")
@pytest.mark.parametrize("level", [0, 2])
@pytest.mark.parametrize("name", COVERED)
def test_each_line_is_counted(name, level, quick_command, tmp_path):
    (tmp_path / name).write_text(COVERED[name])
    marked = enumerate(COVERED[name].splitlines(), 1)
    expected = {number: int(mark[1]) for number, line in marked if (mark := re.search(r"#(\d+)$", line))}
    for _ in ("compiled", "cached"):
        done = quick_command("--coverage", "out.info", "--optimize", level, name)
        assert done.returncode == 0, done.stderr
        assert records(tmp_path / "out.info")[name][0] == expected


def test_functions_and_imports_are_covered_but_not_the_library(quick_command, tmp_path):
    (tmp_path / "part.cin").write_text("struct P {\n    function get() -> int { return 1 }\n}\nfunction spare() { }\n")
    main = 'import "./part.cin"\nimport "math.cin"\nfunction main() {\nP p\n'
    (tmp_path / "main.cin").write_text(main + "var f = function() { p.get() }\nvar g = function() { }\nf(); f()\n}")
    assert quick_command("--coverage=out.info", "main.cin").returncode == 0
    assert {name: calls for name, (_, calls) in records(tmp_path / "out.info").items()} == {
        "main.cin": {"main": 1, "function": 2, "function (2)": 0},
        "part.cin": {"P.get": 2, "spare": 0},
    }


@pytest.mark.skipif(os.name == "nt", reason="No name holds a line feed there")
def test_a_line_feed_in_a_path_starts_no_line_of_the_tracefile(quick_command, tmp_path):
    (tmp_path / "a\nDA:9,9.cin").write_text("function main() { }")
    assert quick_command("--coverage", "out.info", "a\nDA:9,9.cin").returncode == 0
    assert records(tmp_path / "out.info") == {"a?DA:9,9.cin": ({1: 1}, {"main": 1})}


def test_a_long_program_has_more_counters_than_fit_beside_the_runtime(quick_command, tmp_path):
    (tmp_path / "long.cin").write_text(
        "function unused() {\nwhile (true) {\n" + "break\n" * 50_000 + "}}\nfunction main() { }"
    )
    assert quick_command("--coverage", "out.info", "long.cin").returncode == 0
    lines, calls = records(tmp_path / "out.info")["long.cin"]
    assert (len(lines), calls) == (50_003, {"unused": 0, "main": 1})


ENDING = """\
function main() {{
    var a = new int[100 + arg_count()]
    println(a.length)
    {}
    println("late")
}}
"""


def check_reports(stderr, tmp_path):
    assert re.search(r"800 B in +1  main.cin:2  var a = new int", stderr.decode())
    lines, _ = records(tmp_path / "out.info")["main.cin"]
    assert (lines[3], lines[5]) == (1, 0) and lines[4] > 0


@pytest.mark.parametrize(
    ("statement", "flags", "status", "error"),
    [
        ("exit(7)", [], 7, b""),
        ("a[a.length] = 1", ["--optimize", 3], 1, b"main.cin:4:"),
        ("while (true) { }", ["--max-instructions", 100_000, "--gc", "arena"], 1, b"instruction limit"),
    ],
)
def test_both_report_however_the_run_ends(statement, flags, status, error, quick_command, tmp_path):
    (tmp_path / "main.cin").write_text(ENDING.format(statement))
    done = quick_command("--profile", "--coverage", "out.info", *flags, "main.cin")
    assert (done.returncode, done.stdout) == (status, b"100\n") and error in done.stderr
    check_reports(done.stderr, tmp_path)


@pytest.mark.skipif(os.name != "posix", reason="sends SIGINT")
@pytest.mark.usefixtures("ctrl_c_works")
def test_both_report_after_ctrl_c(tmp_path):
    (tmp_path / "main.cin").write_text(ENDING.format("while (true) println(1)"))
    line = [sys.executable, "-m", "cinbox", "--profile", "--coverage", "out.info", "main.cin"]
    with subprocess.Popen(line, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        _, stderr = process.communicate(timeout=60)
    assert process.returncode == 130
    check_reports(stderr, tmp_path)


# Each never ends. Nearly all of its time is in the runtime, on behalf of the line 4, which also calls back.
PROFILED = {
    "main.cin": """\
function key(string s) -> int { return 1 }
function busy(list<string> words) {
    words.push("x")
    while (true) words[0] = upper("ab".repeat(20000 * key(words[0])))
}
function main() { busy(new list<string>) }
""",
    "main.chl": """\
(defunc key [] 1)
(defunc busy [items]
  (loop
    (set items (sort (cpy items))) (key)))
(let items [])
(for i in 1 to 5000 (push items (- i)))
(busy items)
""",
}


@pytest.mark.parametrize("name", PROFILED)
def test_the_runtime_counts_for_the_line_that_called_it(name, quick_command, tmp_path):
    (tmp_path / name).write_text(PROFILED[name])
    done = quick_command("--profile", "--max-instructions", 300_000_000, name)
    functions, lines, allocations = (part.split("\n")[1] for part in done.stderr.decode().strip().split("\n\n")[:3])
    assert functions.split()[-2:] == [f"{name}:2", "busy"]
    assert f"{name}:4" in lines and f"{name}:4" in allocations


@pytest.mark.parametrize("path", ["other.cin", "missing/out.info", "."])
def test_a_bad_destination_is_refused_before_the_run(path, quick_command, tmp_path):
    for name in ("main.cin", "other.cin"):
        (tmp_path / name).write_text("function main() { println(1) }")
    done = quick_command("--coverage", path, "main.cin")
    assert (done.returncode, done.stdout) == (1, b"") and b"Cannot write" in done.stderr
    assert (tmp_path / "other.cin").read_text() == "function main() { println(1) }"
