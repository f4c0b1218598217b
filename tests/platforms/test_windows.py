"""What only Windows has: commit charges, a console of text, drives, and a shell that expands no wildcards."""

import json
import mmap
import os
import subprocess
import sys
from pathlib import Path

import needs
import psutil
import pytest

import cinbox

pytestmark = needs.windows

MIB = 1 << 20
JUDGE_EXAMPLE = Path(__file__).parents[2] / "examples/judge"
SOURCE = """
extern function look() -> int
int[] kept
function fill(int count) -> int { kept = new int[count]; for (int i = 0; i < count; i++) kept[i] = i; return kept[7] }
function main() { look() }
"""


def committed_bytes():
    """Of the whole process, by VirtualQuery."""
    from cinbox.base.windows import committed

    highest_address = 0x7FFF_FFFE_0000
    return sum(end - start for start, end in committed(mmap.ALLOCATIONGRANULARITY, highest_address))


@pytest.fixture(scope="module")
def program():
    return cinbox.compile(SOURCE)


def test_a_thousand_vms_commit_what_they_use(program):
    before = committed_bytes()
    machines = [cinbox.VM(program, host={"look": int}) for _ in range(1000)]
    assert [vm.call("fill", 100) for vm in machines] == [7] * 1000
    assert committed_bytes() - before < 1000 * MIB


@pytest.mark.parametrize("mem_size", [1 << 30, 1 << 36])
def test_memory_is_committed_when_touched_and_given_back(program, mem_size):
    with cinbox.VM(program, host={"look": int}, mem_size=mem_size) as vm:
        empty, before = vm.snapshot(), committed_bytes()
        vm.call("fill", 8 * MIB)
        assert 64 * MIB <= committed_bytes() - before < 80 * MIB
        vm.memory.write_block(mem_size // 4, b"far")
        assert vm.memory.read_block(mem_size // 4 - 1, 4) == b"\0far"
        vm.restore(empty)
        assert committed_bytes() - before < 16 * MIB


@pytest.mark.skipif(needs.IS_WINE, reason="Wine marks all of any stack as committed")
def test_a_deep_stack_is_only_reserved(program):
    before, seen = committed_bytes(), []
    program.run(host={"look": lambda: seen.append(committed_bytes()) or 0})
    assert seen[0] - before < 64 * MIB


def test_the_system_can_use_an_untouched_array(program, tmp_path):
    (tmp_path / "data").write_bytes(b"\1" * MIB)
    with cinbox.VM(program, host={"look": int}) as vm, open(tmp_path / "data", "rb", buffering=0) as file:
        assert file.readinto(vm.array("int", MIB // 8)) == MIB


@pytest.fixture
def at_a_console(tmp_path, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")

    def run(source, awaited="", typed=""):
        (tmp_path / "程序.cin").write_text(source, "utf-8")
        line = [sys.executable, Path(__file__).with_name("at_a_console.py"), awaited, typed, "程序.cin"]
        done = subprocess.run(line, cwd=tmp_path, capture_output=True, creationflags=subprocess.CREATE_NO_WINDOW)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return run


def test_chinese_is_typed_and_shown(at_a_console):
    source = """function main() {
        print("名字?")
        string name = input_str()
        print(substr(name, 0, 1))
        println(substr(name, 1, 5), strlen(name))
        assert(false, "再见")
    }"""
    status, screen = at_a_console(source, awaited="?", typed="世界\r")
    assert status == 1
    assert screen.startswith("名字?世界 世界6 程序.cin:6:") and "再见" in screen


@pytest.mark.parametrize("endless", ["while (true) {}", "input_str()", "sleep_ms(1000000)"])
def test_ctrl_c_ends_the_command(at_a_console, endless):
    status, screen = at_a_console(f'function main() {{ println("ready"); {endless} }}', awaited="ready", typed="^C")
    assert status == 130 and "Traceback" not in screen


def test_a_pipe_gets_utf8(command, tmp_path):
    (tmp_path / "程序.cin").write_text('function main() { println(arg(0)); assert(false, "再见") }', "utf-8")
    done = command(tmp_path / "程序.cin", "你好*")
    assert done.stdout.decode() == "你好*\n"
    assert "程序.cin" in done.stderr.decode() and "再见" in done.stderr.decode()


def test_judge_expands_wildcards(command):
    done = command("judge", JUDGE_EXAMPLE / "submissions" / "?[!x]b.cin", "--tests", JUDGE_EXAMPLE / "tests")
    assert done.returncode != 0 and b"[!x]" in done.stderr
    done = command("judge", JUDGE_EXAMPLE / "submissions" / "*b.cin", "--tests", JUDGE_EXAMPLE / "tests")
    assert b"bob.cin" in done.stdout and b"1 WA" in done.stdout and b"ann.cin" not in done.stdout


def test_fmt_expands_wildcards(quick_command, tmp_path):
    (tmp_path / "[1]").mkdir()
    for name in ("a.cin", "b.cin"):
        (tmp_path / "[1]" / name).write_text("int   x")
    assert quick_command("fmt", "--check", r"[1]\*.cin").stdout == b"[1]\\a.cin\n[1]\\b.cin\n"


PATHS = {
    r'path_join("C:\\work\\", "..\\a.txt")': "C:/a.txt",
    r'path_join("C:/", "../a")': "C:/a",
    r'path_join("C:", "a")': "C:/a",
    r'path_join("\\\\server\\share", "a")': "//server/share/a",
    r'path_dirname("C:\\a")': "C:/",
    r'path_dirname("C:/a/b")': "C:/a",
    r'path_basename("C:\\a\\b.txt\\")': "b.txt",
    r'path_abs("D:\\a\\..\\b")': "D:/b",
    r'path_abs("//server/share/a")': "//server/share/a",
}


def test_paths_have_drives_and_backslashes(run_main, tmp_path):
    statements = [f"println({call})" for call in [*PATHS, "cwd()", 'path_abs("a")']]
    printed = run_main("\n".join(statements), allow=["files"]).splitlines()
    assert printed == [*PATHS.values(), tmp_path.as_posix(), (tmp_path / "a").as_posix()]


def test_removal_refuses_a_drive_and_takes_a_final_backslash(run_main, tmp_path):
    from cinbox.host.files import is_protected

    assert all(map(is_protected, [b"C:", b"C:\\", b"D:/", b"C:\\a\\..\\", b"\\\\server\\share\\"]))
    (tmp_path / "a" / "b").mkdir(parents=True)
    assert run_main(r'print(dir_remove("a\\"))', allow=["files"]) == "0"
    assert os.listdir(tmp_path) == []


def test_commands_run_in_cmd_and_variables_ignore_case(run_main):
    statements = 'setenv("Name", "x"); print(exec("exit 3"), getenv("NAME"), exec_output("echo %name%"))'
    assert run_main(statements, allow=["processes", "environment"]) == "3xx\r\n"


def test_the_time_limit_kills_the_children_of_a_command(run_main, tmp_path):
    (tmp_path / "wait.py").write_text("import os, time; open(f'{os.getpid()}.pid', 'w').close(); time.sleep(100)")
    statements = f"exec({json.dumps(subprocess.list2cmdline([sys.executable, 'wait.py']))})"
    with pytest.raises(cinbox.TimeLimitError):
        run_main(statements, allow=["processes"], timeout=4)
    children = [psutil.Process(int(path.stem)) for path in tmp_path.glob("*.pid") if psutil.pid_exists(int(path.stem))]
    assert not psutil.wait_procs(children, timeout=20)[1]


def test_level_3_falls_back_with_a_note(command, tmp_path):
    (tmp_path / "a.cin").write_text("function main() { print(1) }")
    done = command("--optimize", "3", "a.cin")
    assert done.stdout == b"1" and b"level 3 runs on wasmtime" in done.stderr
