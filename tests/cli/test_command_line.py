import re
from pathlib import Path

import pytest

import cinbox
from cinbox.abi.crom import read_crom
from cinbox.cli import main
from cinbox.cli.arguments import GROUPS

PROGRAMS = {
    "echo.cin": "function main() -> int { for (int i = 0; i < arg_count(); i++) println(arg(i))\n return 259 }",
    "fails.cin": 'int mark\nfunction main() -> int { mark = 0x6b72616d\n println("before")\n return 1 % arg_count() }',
    "wrong.cin": "function main() -> int { return nothing }",
}


@pytest.fixture(autouse=True)
def programs(tmp_path):
    for name, source in PROGRAMS.items():
        (tmp_path / name).write_text(source)


@pytest.mark.parametrize(
    ("words", "status", "output", "error"),
    [
        ("echo.cin a --seed=1 -5 -- --seed b", 3, "a -5 --seed b", ""),
        ("echo.cin --sed", 3, "--sed", "no option --sed"),
        ("echo.cin --sed --log-level error", 3, "--sed", ""),
        ("--mem-size 1 --mem-size 64M --optimize 9 --optimize=-1 echo.cin", 3, "", ""),
        ("--log-level INFO echo.cin", 3, "", "[INFO] Finished with status 3"),
        ("--debug --mem-size 100003 echo.cin", 3, "", "mem_size=100003 sp_init=0x18698 heap_base=0xc351"),
        ("--debug fails.cin", 1, "before", "Final state: SP="),
        ("--check fails.cin", 0, "", ""),
        ("--check wrong.cin", 1, "", "wrong.cin:1:33: error"),
        ("--log-level CRITICAL fails.cin", 1, "before", "Division by zero"),
        ("-V", 0, f"cinbox {cinbox.__version__}", ""),
        ("", 1, "", "No PROGRAM"),
        ("missing.cin", 1, "", "File 'missing.cin' not found"),
        ("--log-file echo.cin echo.cin", 1, "", "it is the program itself"),
        ("--log-file echo.cin/log echo.cin", 1, "", "Cannot write 'echo.cin/log'"),
        ("--sed 1 echo.cin", 2, "", "did you mean --seed?"),
        ("echo.cin --seed", 2, "", "--seed needs a value"),
        ("--mem-size lots echo.cin", 2, "", "--mem-size takes BYTES, not 'lots'"),
        ("--max-output -1 echo.cin", 2, "", "--max-output takes"),
        ("--timeout 0 echo.cin", 2, "", "--timeout takes"),
        ("--gc none echo.cin", 2, "", "one of mark-sweep, refcount, arena"),
        ("--save=yes echo.cin", 2, "", "--save takes no value"),
    ],
)
def test_command_line(words, status, output, error, command):
    done = command(*words.split())
    assert (done.returncode, done.stdout.decode().split()) == (status, output.split())
    assert error in done.stderr.decode() if error else not done.stderr


def test_every_option_is_in_the_help_and_the_manual(command):
    manual = (Path(__file__).parents[2] / "docs/command-line.md").read_text()
    names = {name for group in GROUPS.values() for option in group for name in option.names}
    for text in (command("--help").stdout.decode(), manual):
        assert names <= set(re.findall(r"--?[\w-]+", text))


@pytest.mark.parametrize("name", ["judge", "fmt", "repl", "dap"])
def test_each_command_has_its_own_help(name, command):
    assert command(name, "--help").stdout.decode().startswith(f"usage: cinbox {name}")


def test_the_log_file_has_everything(command, tmp_path):
    for _ in range(2):
        assert b"DEBUG" not in command("--log-file", "logs/日志.log", "fails.cin").stderr
    lines = (tmp_path / "logs/日志.log").read_text("utf-8").splitlines()
    assert {re.match(r"\[\d\d:\d\d:\d\d\] \[(\w+)\] ", line)[1] for line in lines} == {"DEBUG", "INFO", "ERROR"}
    assert sum("Division by zero" in line for line in lines) == 1


@pytest.mark.parametrize("flags", [[], ["--no-compress"]])
def test_memory_is_saved_after_an_error_too(flags, command, tmp_path):
    assert command("--save", "--mem-size", "1T", *flags, "fails.cin").returncode == 1
    saved = tmp_path / "fails.crom"
    assert saved.read_bytes()[:6] == b"CROM\4" + bytes([not flags]) and saved.stat().st_size < 10_000
    assert b"mark" in read_crom(str(saved), 1 << 40).read(0, 4096)


def test_stats(command):
    done = command("--stats", "--no-cache", "echo.cin", "word")
    assert done.stdout == b"word\n"
    for row in (r"parse +[\d.]+ ms", r"compile +[\d.]+ ms", r"run +[\d.]+ ms", r"heap +1 +4.0 KiB", "collections +0"):
        assert re.search(row, done.stderr.decode())


@pytest.mark.parametrize("debug", [False, True])
def test_an_internal_error_has_a_traceback_only_under_debug(debug, monkeypatch, capsys):
    monkeypatch.setattr(main, "_dispatch", lambda words: {}["bug"])
    assert main.run_command(["--debug"] * debug) == 1
    shown = capsys.readouterr().err
    assert "Internal error: KeyError" in shown and ("Traceback" in shown) == debug


@pytest.mark.parametrize("megabytes", [80, 1000, 4500])
def test_a_small_address_space_is_named(megabytes, command):
    resource = pytest.importorskip("resource")
    done = command(
        "--optimize", "2", "echo.cin", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (megabytes << 20,) * 2)
    )
    assert done.returncode == 1 and b"raise `ulimit -v`" in done.stderr and b"Traceback" not in done.stderr
