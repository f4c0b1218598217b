import pickle
from pathlib import Path

import pytest
from test_docs import ROOT, examples

import cinbox

LINES = Path(__file__).with_name("cin_warnings.txt").read_text("utf-8").splitlines()
PROGRAMS = [*ROOT.glob("examples/**/*.cin"), *ROOT.glob("benchmarks/**/*.cin")]
DOES_NOT_COMPILE = "eve.cin"  # A submission in the judge's example.
MISTAKE = "function main() {\n    int x = 1\n    if (x = 5) println(x)\n}"


@pytest.mark.parametrize("row", [line for line in LINES if line and not line.startswith("//")])
def test_warning(row):
    program, _, phrase = row.replace("⏎", "\n").partition(" ==> ")
    source = f"function main(int n, string s) {program}" if program.startswith("{") else program
    warnings = [str(warning) for warning in cinbox.compile(source, cache=False).warnings]
    assert [phrase in warning for warning in warnings] == ([True] if phrase else []), warnings


@pytest.mark.parametrize(
    "path", [path for path in PROGRAMS if path.name != DOES_NOT_COMPILE], ids=lambda path: path.name
)
def test_the_projects_programs_have_none(path):
    imports = path.parent / "imports"
    if imports.is_dir():  # A service compiles it as text, with this folder.
        program = cinbox.compile(path.read_text("utf-8"), folders=[imports], cache=False)
    else:
        program = cinbox.load(path, folders=None, cache=False)
    assert [str(warning) for warning in program.warnings] == []


def test_the_manuals_programs_have_none_unless_they_say_so():
    found = []
    for language, source, _ in (example.values for example in examples()):
        if language == "cin" and "// exit: 1" not in source and "// stderr: warning" not in source:
            found += map(str, cinbox.compile(source, cache=False).warnings)
    assert found == []


def test_they_outlast_the_cache_and_a_pickle(tmp_path):
    (tmp_path / "part.cin").write_text("\nfunction f() -> int { }")
    (tmp_path / "main.cin").write_text(f'{MISTAKE}\nimport "./part.cin"')
    first = cinbox.load(tmp_path / "main.cin")
    ran = cinbox.load(tmp_path / "main.cin", lazy=True)
    ran.run()
    for program in (first, ran, cinbox.load(tmp_path / "main.cin"), pickle.loads(pickle.dumps(first))):
        places = [(Path(each.file).name, each.line, each.column) for each in program.warnings]
        assert places == [("main.cin", 3, 9), ("part.cin", 2, 10)]


def test_a_generic_warns_once():
    source = "function f<T>(T x) { int spare = 1 }\nfunction main() { f(1); f(true) }"
    assert len(cinbox.compile(source, cache=False).warnings) == 1


@pytest.mark.parametrize(
    ("flags", "ending"),
    [
        ("", "for (int i = 0; i < 9000000; i++) x += i % 3; exit(x * 0)"),
        *((flags, "") for flags in ("", "--optimize 1", "--check", "--compile", "--emit cms", "--emit wasm")),
    ],
)
def test_the_command_shows_each_once(quick_command, tmp_path, flags, ending):
    """A short program ends in the trial, and a long one outlasts it. The second run is cached."""
    (tmp_path / "a.cin").write_text(MISTAKE.replace("\n}", f"\n    {ending}\n}}"))
    for _ in range(2):
        done = quick_command(*flags.split(), "a.cin")
        assert (done.returncode, done.stderr.count(b"a.cin:3:9: warning: ")) == (0, 1)
    silent = quick_command(*flags.split(), "--no-warnings", "a.cin")
    assert (silent.stdout, silent.stderr) == (done.stdout, b"")
