"""The formatter and `cinbox fmt`. In formatted.txt each example is `=== title`, a program, `---` and its result."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from conformance import CASES

import cinbox
from cinbox.base.source import Source
from cinbox.editor.formatter import format_source
from cinbox.front.cin.lexer import COMMENT, every_token

EXAMPLES = dict(
    example.split("\n", 1) for example in Path(__file__).with_name("formatted.txt").read_text("utf-8").split("=== ")[1:]
)
MESSY, TIDY = b"function main( ){\nprintln( 1 );\n}", b"function main() {\n    println(1)\n}\n"
posix = pytest.mark.skipif(os.name != "posix", reason="needs modes and links")


@pytest.mark.parametrize("title", EXAMPLES)
def test_example(title):
    written, formatted = EXAMPLES[title].split("---\n")
    assert format_source(written) == formatted
    assert format_source(formatted) == formatted


@pytest.mark.parametrize(
    ("written", "formatted"),
    [
        ("", ""),
        (" \n;\n", ""),
        ("// only  ", "// only\n"),
        ("enum E {\nA\n}\n// last\n\n", "enum E {\n    A\n}\n\n// last\n"),
        ("\ufeffint a;\r\nint  b\n", "\ufeffint a\r\nint b\r\n"),
        ("int a\rint b\r", "int a\nint b\n"),
        ('string s="a\r\nb"\r\n', 'string s = "a\r\nb"\r\n'),
        ('int a\nstring s="a\r\r\nb"\n', 'int a\nstring s = "a\r\r\nb"\n'),
        ('string s="\udcff" //\udcfe', 'string s = "\udcff"  //\udcfe\n'),
        pytest.param(f'string s="{"x" * 9000}" ', f'string s = "{"x" * 9000}"\n', id="long string"),
        pytest.param("int a=1" + "+1" * 5000, "int a = 1" + " + 1" * 5000 + "\n", id="long sum"),
        pytest.param(f"int a={'(' * 990}1{')' * 990}", f"int a = {'(' * 990}1{')' * 990}\n", id="deep brackets"),
    ],
)
def test_edges(written, formatted):
    assert format_source(written) == formatted


def comments(text):
    return [token.value.split() for token in every_token(Source("", "", "user", 1, text)) if token.kind == COMMENT]


def test_every_case_keeps_its_tree_and_comments_and_is_stable():
    """`format_source` itself compares the trees."""
    for case in (case for case in CASES if case.path.suffix == ".cin"):
        text = case.path.read_bytes().decode("utf-8", "surrogateescape")
        try:
            formatted = format_source(text)
        except cinbox.CompileError as error:
            assert case.status == 1 and error.line, case
            continue
        assert comments(formatted) == comments(text), case
        assert format_source(formatted) == formatted, case


def test_a_result_with_another_tree_is_refused(monkeypatch):
    monkeypatch.setattr("cinbox.editor.formatter.print_words", lambda words: "int a = 1.0\n")
    with pytest.raises(cinbox.CompileError, match="without changing its meaning"):
        format_source("int a = 1")


def test_only_bundled_files_have_their_dialect():
    text = "export inline function f(){heap#g( )}"
    bundled = Path(cinbox.__file__).parent / "guest" / "runtime" / "new.cin"
    assert format_source(text, str(bundled)) == "export inline function f() { heap#g() }\n"
    with pytest.raises(cinbox.CompileError) as raised:
        format_source(text, "mine.cin")
    assert (raised.value.file, raised.value.line) == ("mine.cin", 1)


def test_it_needs_no_engine_or_threads():
    script = (
        "import sys; sys.modules.update(dict.fromkeys(['ctypes', 'wasmtime', 'threading']))\n"
        "from cinbox.editor.formatter import format_source; print(format_source('int  a'), end='')"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "int a\n"


def test_a_folder_is_checked_and_rewritten_around_its_errors(quick_command, tmp_path):
    broken = b"function main( {\n"
    files = {"a.cin": broken, "b.cin": TIDY, "deep/c.cin": MESSY, "d.chl": MESSY, ".hidden/e.cin": MESSY}
    for name, data in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(data)
    tidy_file = (tmp_path / "b.cin").stat().st_ino

    checked = quick_command("fmt", "--check", ".")
    assert (checked.returncode, checked.stdout.decode().split()) == (1, [os.path.join(".", "deep", "c.cin")])
    assert {name: (tmp_path / name).read_bytes() for name in files} == files

    done = quick_command("fmt", ".")
    assert done.returncode == 1 and b"a.cin:1:16: error" in done.stderr
    assert {name: (tmp_path / name).read_bytes() for name in files} == files | {"deep/c.cin": TIDY}
    assert (tmp_path / "b.cin").stat().st_ino == tidy_file
    assert quick_command("fmt", "--check", "deep", "b.cin").returncode == 0


@pytest.mark.parametrize(
    ("arguments", "stdin", "status", "stdout", "stderr"),
    [
        (["-"], MESSY, 0, TIDY, b""),
        (["-"], b"int 1", 1, b"", b"<stdin>:1:5: error"),
        (["-"], "int a".encode("utf-16"), 1, b"", b"UTF-16"),
        (["--check", "-"], TIDY, 0, b"", b""),
        (["--check", "-"], MESSY, 1, b"<stdin>\n", b""),
        (["missing.cin"], b"", 1, b"", b"Cannot read 'missing.cin'"),
        (["other.chl"], b"", 1, b"", b"Only CIN"),
        (["a.cin", "--chek"], b"", 2, b"", b"did you mean --check?"),
        ([], b"", 2, b"", b"FILE_OR_FOLDER"),
    ],
)
def test_command(command, arguments, stdin, status, stdout, stderr):
    done = command("fmt", *arguments, stdin=stdin)
    assert (done.returncode, done.stdout) == (status, stdout)
    assert stderr in done.stderr


@posix
def test_a_link_is_followed_and_the_mode_is_kept(quick_command, tmp_path):
    real, link = tmp_path / "real.cin", tmp_path / "link.cin"
    real.write_bytes(MESSY)
    real.chmod(0o750)
    link.symlink_to(real)
    assert quick_command("fmt", "link.cin").returncode == 0
    assert link.is_symlink() and real.read_bytes() == TIDY
    assert real.stat().st_mode & 0o777 == 0o750
    assert sorted(os.listdir(tmp_path)) == ["link.cin", "real.cin"]
