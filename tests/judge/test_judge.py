import csv
import json
import os
import re
import signal
from concurrent.futures import CancelledError
from itertools import count
from pathlib import Path
from unittest.mock import Mock

import pytest
from judge_files import pairs, write

from cinbox import Error
from cinbox.cli.judge_reports import as_csv
from cinbox.judge import Report, Results, Rules, find_submissions, find_tests, judge, load_problem, workers

ROOT = Path(__file__).parents[2]
COURSE, GUIDE = ROOT / "examples/course", (ROOT / "docs/judge.md").read_text("utf-8")
RIGHT = "function main() { println(read_int() * 2) }"
SUBMISSIONS = {
    "AC.cin": RIGHT,
    "AC.cms": ".func main\n .stvarb 1, cms#int64\n call %1, input#read_int\n call %1, cms#int64#*, %1 2\n"
    " call %0, print_int64, %1\n ret\n.program\n .entry main\n",
    "CE-answer.cin": 'import "./../tests/1.out"\n' + RIGHT,
    "CE-copy.cin": 'import "./AC.cin"',
    "CE-empty.cin": "",
    "CE-include.asm": '#include "../tests/1.out"',
    "CE-noise.BIN": "\0\1\2",
    "MLE-data.cin": "int a[100000000]\nfunction main() { a[read_int()] = 1  println(a[2]) }",
    "MLE-heap.cin": "function main() { int[] a = new int[read_int() << 40]  println(a[0]) }",
    "MLE-stack.cin": "function f(int n) -> int { return f(n + 1) * 3 + f(n) }\nfunction main() { f(0) }",
    "OLE.cin": 'function main() { while (true) println("wrong") }',
    "RE-file.cin": 'function main() { print(file_read("tests/1.out")) }',
    "RE-status.cin": "function main() -> int { println(read_int() * 2)  return 3 }",
    "TLE.asm": "main:\n jmp main\n",
    "WA.cin": "function main() { println(read_int() + 2) }",
}


@pytest.fixture
def tests(tmp_path):
    files = {"1.in": "2", "1.out": "4", "2.IN": "\ufeff3\r\n", "2.ans": "\ufeff6\r\n", "10.in": "5", "10.out": "10"}
    write(tmp_path / "tests", files | {"._1.in": "", "notes.txt": ""})
    return find_tests(tmp_path / "tests")


def test_every_verdict(command, tmp_path, tests):
    write(tmp_path / "class", SUBMISSIONS | {"ann.pdf": ""})
    write(tmp_path, {"queue.py": "raise SystemExit", "codecs.py": "raise SystemExit"})
    limits = "--max-instructions 30000000 --max-output 1K --mem-size 16M --timeout 60 --jobs 1"
    done = command(
        "judge", "class", "--tests", "tests", "--json", *limits.split(), env=os.environ | {"PYTHONSAFEPATH": "1"}
    )
    assert (done.returncode, done.stderr.split()[-1]) == (0, os.path.join(b"class", b"ann.pdf"))
    reports = {each["submission"]: each for each in json.loads(done.stdout)}
    assert {name: each["verdict"] for name, each in reports.items()} == {
        name: re.match("[A-Z]+", name)[0] for name in SUBMISSIONS
    }
    assert "not found" in reports["CE-answer.cin"]["message"] and "not found" in reports["CE-copy.cin"]["message"]
    assert [test["name"] for test in reports["AC.cin"]["tests"]] == ["1", "2", "10"]
    assert reports["WA.cin"]["message"] == "line 1: got 5, expected 6"
    _, last = reports["WA.cin"]["tests"]
    assert all(last[key] for key in ("name", "verdict", "instructions", "resident_bytes"))
    assert last["seconds"] > 0 or os.name == "nt"  # Its clock moves in steps of 16 ms.
    assert (reports["WA.cin"]["student"], reports["WA.cin"]["score"], reports["WA.cin"]["max_score"]) == ("WA", 1, 3)


def test_only_the_real_build_fails_on_time_or_memory(tmp_path, tests):
    long = "function main() { int n = read_int(), x = 0  while (n == 3 && x < 30000000) x++  println(n * 2) }"
    wasteful = "int[] a\nfunction main() { for (int i = 0; i < 999; i++) a = new int[999]  println(read_int() * 2) }"
    deep = "function f(int n) -> int { return n ? f(n - 1) % 7 : 2 }\nfunction main() { print(read_int() * f(150000)) }"
    write(
        tmp_path / "class",
        {"a.cin": long, "b.cin": wasteful, "c.cin": deep, "d.cin": "function main() { for (;;) {} }"},
    )
    submissions = find_submissions([tmp_path / "class"])
    reports = judge(submissions[:3], tests, Rules(timeout=60, mem_size=1 << 26), jobs=1)
    assert [test.verdict for report in reports for test in report.tests] == ["AC"] * 9
    assert reports[1].tests[0].resident_bytes < 2 << 20
    (endless,) = judge(submissions[3:], tests, Rules(timeout=0.1, fail_fast=True))
    assert (endless.message, len(endless.tests)) == ("d.cin:1:19: time limit reached (0.1 s of processor time)", 1)


@pytest.mark.parametrize(("line", "table"), re.findall(r"\$ cinbox (judge .*?)\n(.*?)```", GUIDE, re.S), ids=count())
def test_the_guides_tables_are_the_examples(quick_command, line, table):
    def words(table):
        return re.sub(r"[\d.]+ (ms|KiB|MiB)", "", table).split()

    assert words(quick_command(*line.split(), "-j", 1, cwd=COURSE).stdout.decode()) == words(table)


@pytest.mark.parametrize(
    "name", ["sums/tests/judge.toml", "factors/check.cin", "leap/driver.cin", "guess/interact.cin"]
)
def test_the_guides_files_are_the_examples(name):
    assert (COURSE / name).read_text() in GUIDE


@pytest.mark.skipif(os.name != "posix", reason="needs odd file names")
def test_students_text_stays_text(command, tmp_path, tests):
    name = "=1+1;[red]\x1b[2J\né\udcff.cin"
    write(tmp_path / "class", {name: 'function main() { println("[/b]\\x1b[2J") }', "b.cin": "function main() { }"})
    table = command("judge", "class", "--tests", "tests", "--csv", "grades.csv").stdout.decode()
    assert "\x1b" not in table and "=1+1;[red]\\x1b[2J\\né" in table and "got [/b]\\x1b[2J" in table
    with open(tmp_path / "grades.csv", encoding="utf-8-sig", newline="") as file:
        assert [row["submission"][:5] for row in csv.DictReader(file)] == ["'=1+1", "b.cin"]
    printed = command("judge", "class", "--tests", "tests", "--json").stdout
    assert b"\x1b" not in printed and json.loads(printed)[0]["submission"] == name.replace("\udcff", "\\xff")


@pytest.mark.parametrize("delimiter", ",;")
def test_no_cell_is_a_formula(delimiter):
    report = Report("a.cin", "WA", 'x;=1+1;y; -1;"@a;＋1', student="=b", notes=("c;+1",))
    lines = as_csv(Results((), (report,))).decode().splitlines()
    cells = [cell for row in csv.reader(lines, delimiter=delimiter) for cell in row]
    assert not [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@＋"))]


@pytest.mark.parametrize(
    ("files", "words", "status", "phrase"),
    [
        ({"3.in": ""}, "a.cin --tests tests", 1, "3.in has no 3.out"),
        ({"3.ans": ""}, "a.cin --tests tests", 1, "3.ans has no 3.in"),
        ({"1.ans": "5"}, "a.cin --tests tests", 1, "differ"),
        ({"1.out": "4".encode("utf-16")}, "a.cin --tests tests", 1, "UTF-16"),
        ({}, "a.cin --tests nowhere", 1, "nowhere"),
        ({}, "a.cin --tests empty", 1, "No tests"),
        ({}, "b.cin --tests tests", 1, "not found"),
        ({}, "tests --tests tests", 1, "No submissions"),
        ({}, "a.cin --tests tests --csv a.cin", 1, "it is a submission"),
        ({}, "a.cin", 2, "--tests FOLDER"),
        ({}, "a.cin --tests tests --jobs 0", 2, "--jobs"),
        ({}, "a.cin --tests tests --jsno", 2, "did you mean --json"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_mistakes_are_refused_before_anything_runs(quick_command, tmp_path, tests, files, words, status, phrase):
    write(tmp_path / "tests", files)
    write(tmp_path, {"a.cin": RIGHT})
    write(tmp_path / "empty", {})
    done = quick_command("judge", *words.split())
    assert (done.returncode, done.stdout) == (status, b"") and phrase in done.stderr.decode()


def test_files_of_one_name_are_told_apart(tmp_path):
    for student in ("ann", "bob"):
        write(tmp_path / student, {"main.cin": "", f"{student}.cin": ""})
    names = [each.name for each in find_submissions(sorted(tmp_path.glob("*/*.cin")))]
    assert names == ["ann.cin", str(tmp_path / "ann/main.cin"), "bob.cin", str(tmp_path / "bob/main.cin")]


@pytest.mark.skipif(os.name != "posix", reason="sends signals")
@pytest.mark.parametrize(
    ("answer", "signal_name", "verdicts"),
    [(2, "SIGKILL", []), (2, "SIGSTOP", []), (4, "SIGKILL", ["AC", "RE", "AC"]), (4, "SIGSTOP", ["AC", "TLE", "AC"])],
)
def test_a_worker_that_dies_or_hangs_costs_one_verdict(tmp_path, tests, monkeypatch, answer, signal_name, verdicts):
    """The worker is struck while its second answer (compiled) or its fourth (test 2) is due."""

    def strike_then_wait(worker, seconds, *request):
        asked.append(worker)
        if len(asked) == answer:
            worker._process.send_signal(getattr(signal, signal_name))
            seconds = 0.2 if signal_name == "SIGSTOP" else seconds
        return wait(worker, seconds, *request)

    asked, wait = [], workers.WorkerProcess.call
    monkeypatch.setattr(workers.WorkerProcess, "call", strike_then_wait)
    stalls = "function main() { int n = read_int()  while (n == 3) {}  println(n * 2) }"
    write(tmp_path / "class", {"a.cin": stalls, "b.cin": RIGHT})
    rules = Rules(timeout=60, all_tests=True, optimize=0, cache=False)
    struck, other = judge(find_submissions([tmp_path / "class"]), tests, rules, jobs=1)
    assert [test.verdict for test in struck.tests] == verdicts
    assert (struck.verdict, other.verdict) == ((verdicts or [0, "CE"])[1], "AC")
    assert not any(worker.is_alive for worker in asked)


def test_on_a_dask_cluster_that_has_none_of_the_files(tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    twice = "function twice(int n) -> int { return n * 2 }"
    project = {"main.cin": 'import "./twice.cin"', "twice.cin": twice}
    write(tmp_path / "files", {"class": {"a": project, "b.cin": twice.replace("* 2", "+ 2"), "c.cin": "?", "d": {}}})
    checker = "function check(string input, string answer, string output) -> float { return same(answer, output) }"
    files = pairs(a=(2, 4), b=(3, 6)) | {
        "judge.toml": "checker = 'check.cin'\ndriver = 'driver.cin'\ntests.b.points = 10",
        "check.cin": 'import "./same.cin"\n' + checker,
        "same.cin": "function same(string a, string b) -> float { return a == b ? 1.0 : 0.5 }",
        "driver.cin": "function main() { println(twice(read_int())) }",
    }
    write(tmp_path / "files", {"tests": files})
    submissions, problem = find_submissions([tmp_path / "files/class"]), load_problem(tmp_path / "files/tests")
    submit = distributed.Client.get_executor

    def remove_files_first(*arguments, **options):
        (tmp_path / "files").rename(tmp_path / "gone")
        return submit(*arguments, **options)

    monkeypatch.setattr(distributed.Client, "get_executor", remove_files_first)
    settings = {"n_workers": 1, "threads_per_worker": 2, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(**settings, local_directory=tmp_path) as cluster:
        reports = judge(submissions, problem.tests, problem.rules, problem.scoring, dask=cluster.scheduler_address)
        with monkeypatch.context() as scheduler, pytest.raises(Error, match="scheduler needs cinbox"):
            scheduler.delattr("cinbox.judge.graders.unjudged")  # The scheduler runs in this process.
            judge(submissions, problem.tests, dask=cluster.scheduler_address)
        monkeypatch.setattr(distributed.Client, "get_executor", submit)
        with monkeypatch.context() as client, pytest.raises(Error, match="Lost the Dask scheduler"):
            client.setattr("cinbox.judge.batch.content", lambda file: b"")
            client.setattr("cinbox.judge.batch.wait", Mock(side_effect=CancelledError))  # As a closed client's futures.
            judge(submissions[-1:], problem.tests, dask=cluster.scheduler_address)
    assert [(each.verdict, each.score) for each in reports] == [("AC", 11), ("WA", 6), ("CE", 0), ("NS", 0)]
