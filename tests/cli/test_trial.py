"""The command's trial at level 0 never shows: whatever it does not finish is done once, by the real run."""

import os
import subprocess
import sys

import pytest

LONG = "int x = 1\nfor (int i = 0; i < 30000000; i++) x = x * 3 % 7\n"


@pytest.mark.parametrize(
    ("statements", "stdin", "stdout", "status"),
    [
        ('println("a", read_int() + 1)  exit(3)', b"4", b"a5\n", 3),
        (f'println("once", read_int())\n{LONG}println(x, read_int())', b"4 5", b"once4\n15\n", 0),
        ("int sum = 0\nwhile (!at_eof()) sum += read_int()\nprintln(sum)", b"1 " * 2_000_000, b"2000000\n", 0),
        ('println("once")  println(idiv(1, arg_count()))', b"", b"once\n", 1),
        ('for (int i = 0; i < 40000; i++) print("' + "x" * 50 + '")', b"", b"x" * 2_000_000, 0),
        (f'file_append("log", "once")\n{LONG}print(file_read("log"))', b"", b"once", 0),
    ],
    ids=["short", "long", "much input", "error", "much output", "files"],
)
def test_the_result_is_that_of_one_run(command, tmp_path, statements, stdin, stdout, status):
    (tmp_path / "a.cin").write_text(f"function main() {{\n{statements}\n}}")
    for _ in range(2):  # The second time, one build or the other is cached.
        (tmp_path / "log").write_text("")
        done = command("a.cin", stdin=stdin)
        assert (done.stdout, done.returncode) == (stdout, status)


def test_a_short_program_is_never_optimised(tmp_path):
    (tmp_path / "a.cin").write_text("function main() { for (int i = 0; i <= arg_count(); i++) print(i) }")
    line = [sys.executable, "-X", "importtime", "-m", "cinbox", "--no-cache", tmp_path / "a.cin"]
    subprocess.run(line, capture_output=True)  # A checkout may have to build its archive, with the optimiser.
    done = subprocess.run(line, capture_output=True)
    assert done.stdout == b"0" and b"cinbox.passes.optimise\n" not in done.stderr


@pytest.mark.skipif(os.name != "posix", reason="polls a pipe")
def test_a_prompt_comes_before_its_answer_is_awaited(tmp_path):
    (tmp_path / "a.cin").write_text('function main() { println("number?")  println(read_int() * 2) }')
    line = [sys.executable, "-m", "cinbox", tmp_path / "a.cin"]
    with subprocess.Popen(line, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        assert child.stdout.readline() == b"number?\n"
        assert child.communicate(b"21\n")[0] == b"42\n"


@pytest.mark.skipif(os.name != "posix", reason="closes a descriptor")
def test_a_closed_input_is_an_empty_one(tmp_path):
    (tmp_path / "a.cin").write_text('function main() { println("<" + input_str() + ">") }')
    line = [sys.executable, "-m", "cinbox", tmp_path / "a.cin"]
    done = subprocess.run(line, capture_output=True, preexec_fn=lambda: os.close(0))
    assert (done.stdout, done.returncode) == (b"<>\n", 0)
