import os
import subprocess
import sys

import needs
import pytest

import cinbox
from cinbox.cli.render import render


def rendered(source, **options):
    with pytest.raises(cinbox.Error) as raised:
        cinbox.compile(source, name="a.cin", cache=False).run(**options)
    return "".join(map(render, getattr(raised.value, "errors", [raised.value])))


def test_several_errors_with_marks_under_tabs_and_wide_characters():
    assert (
        rendered('function main() {\n\tint total\n\tprint("世界" + totl)\n\ttotal = "a"\n}').splitlines()[:7]
        == """\
a.cin:3:15: error: Undefined variable: totl
    3 |     print("世界" + totl)
      |                    ^^^^
  help: did you mean total?
a.cin:4:10: error: Type mismatch: expected int, found string
    4 |     total = "a"
      |             ^^^""".splitlines()
    )


def test_a_run_time_error_has_its_values_and_a_folded_stack():
    source = """function down(int[] a, int n) -> int {
    if (n == 0) return a[7]
    return down(a, n - 1) * n
}
function main() { int a[3]; down(a, input()) }"""
    wanted = """\
a.cin:2:24: error: Runtime abort: bounds-check: index >= length (3): the index is 7
    2 |     if (n == 0) return a[7]
      |                        ^^^^
  call stack, innermost first:
    down at a.cin:2
    down at a.cin:3
    ... that call repeated 4 more times
    main at a.cin:5
"""
    assert rendered(source, stdin=b"5") == wanted


def test_endless_mutual_recursion_is_a_few_lines():
    source = "function a() { b(); print(1) }\nfunction b() { a(); print(2) }\nfunction main() { a() }"
    lines = rendered(source, mem_size=1 << 20).splitlines()
    assert "Stack overflow" in lines[0] and lines[-1] == "    main at a.cin:3" and len(lines) < 16
    assert any("those 2 calls repeated at least" in line for line in lines)


def test_a_long_line_is_cut_around_the_span():
    _, line, marks, *_ = rendered(f"function main() {{ print({'1 + ' * 500}oops{' + 1' * 500}) }}").splitlines()
    assert len(line) < 180 and line[marks.index("^") : len(marks)] == "oops"


def test_the_program_cannot_drive_the_terminal():
    text = rendered('function main() { assert(false, "\\x1b[2J\\r") } // \x1b]0;\u202e')
    assert text.replace("\n", "").isprintable() and "\\x1b[2J" in text


@needs.posix
@pytest.mark.parametrize(
    ("on_terminal", "no_color", "coloured"), [(True, "", True), (True, "1", False), (False, "", False)]
)
def test_colour_only_on_a_terminal(on_terminal, no_color, coloured, tmp_path):
    (tmp_path / "a.cin").write_text("@")
    reader, writer = os.openpty() if on_terminal else os.pipe()
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": no_color}
    subprocess.run([sys.executable, "-m", "cinbox", tmp_path / "a.cin"], stderr=writer, env=environment)
    text = os.read(reader, 4096)
    os.close(reader)
    os.close(writer)
    assert b"Unexpected character" in text and (b"\x1b[" in text) == coloured
