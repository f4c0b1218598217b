import hashlib
import os
import select
import signal
import subprocess
import sys
import threading
from pathlib import Path

import needs
import pytest

import cinbox
from cinbox.base.files import write_atomically
from cinbox.host.files import is_protected

ALLOW = ["files", "environment", "processes", "sleep"]


@pytest.mark.parametrize(
    ("statements", "printed"),
    [
        ('print(file_exists(""), is_dir(""), file_size(""), mkdir(""), chdir(""), dir_remove(""))', "00-1-1-10"),
        ('print(file_write("", "x"), file_delete(""), dir_list(""), file_move("", "a"))', "-1-1-1"),
        ('mkdir("a/b"); mkdir("c"); print(file_move("a", "c"), file_move("a", "d"), is_dir("d/b"))', "-101"),
        ('mkdir("a"); file_write("f", "x"); print(file_copy("a", "f"), file_read("f"), file_copy("f", "a"))', "-1x-1"),
        ('print(mkdir("a/../b/./c/"), is_dir("b/c"), dir_remove("b/./"), dir_remove("b/"), is_dir("b"))', "01-100"),
        ('mkdir("a/b"); print(dir_remove("a/b/.."), dir_remove("a/b/..//"), is_dir("a/b"))', "-1-11"),
        ('mkdir("a/b"); chdir("a/b"); print(dir_remove(".."), dir_remove("."), is_dir("../b"))', "-1-11"),
        ('string z = base64_decode("YQBi"); print(file_write(z, ""), mkdir(z), exec(z), dir_list("."))', "-1-1-1"),
        ('string z = base64_decode("YQBi"); print(setenv(z, ""), setenv("a", z), getenv("a"))', "-1-1"),
        ('setenv("HOME", ""); setenv("USERPROFILE", "u"); print(home_dir(), sleep_ms(-5))', "u0"),
        ('print(base64_decode(" Q\\r\\nR==\\t"), base64_decode("QQ"), base64_decode("QUFB===="))', "A"),
        ('print(base64_decode("QQ==QQ=="), base64_decode("Q Q="), base64_decode("QQBC"))', "A\0B"),
    ],
)
def test_edge(statements, printed, run_main):
    assert run_main(statements, allow=ALLOW) == printed


@needs.posix
@pytest.mark.parametrize(
    ("statements", "printed"),
    [
        (
            'mkdir("a/b"); exec("ln -s a l"); print(dir_list("."), is_dir("l"), dir_remove("l/"), is_dir("a/b"))',
            "a/\nl101",
        ),
        ('mkdir("a"); exec("ln -s a l"); print(file_delete("l"), is_dir("a"))', "01"),
        ('exec("ln -s none l"); print(file_exists("l"), dir_remove("l"), dir_list("."))', "00"),
        ('file_write("f", "x"); exec("ln f g"); print(file_copy("f", "g"), file_read("f"))', "0x"),
        ('file_write("\\xFF", "\\xFE"); print(dir_list("."), file_read("\\xFF"))', "\udcff\udcfe"),
        ('mkdir("a"); chdir("a"); dir_remove("../a"); print("[", cwd(), "]", exec("true"))', "[]-1"),
        ('setenv("V", "\\xFF"); print(exec_output("printf %s $V"), exec("kill -9 $$"))', "\udcff-1"),
        ('print(strlen(exec_output("head -c 300000 /dev/zero; touch done")), file_exists("done"))', "3000001"),
        ('mkdir("a/b/c"); mkdir("k/l"); exec("ln -s ../../k a/b/m"); print(dir_remove("a"), dir_list("k"))', "0l/"),
        ('print(path_join("//a", ".."), path_dirname("//a/b"), path_abs("//a//"))', "//a/a"),
    ],
)
def test_edge_of_posix(statements, printed, run_main):
    assert run_main(statements, allow=ALLOW) == printed


@needs.posix
def test_modes_of_new_files_and_folders(run_main):
    usual = os.umask(0)
    try:
        run_main('mkdir("a/b"); file_write("f", ""); file_append("g", ""); file_copy("f", "h")', allow=ALLOW)
    finally:
        os.umask(usual)
    assert [os.stat(name).st_mode & 0o777 for name in ("a", "a/b", "f", "g", "h")] == [0o755] * 2 + [0o644] * 3


@needs.posix
@pytest.mark.parametrize("mode", [0o600, 0o640, 0o666, 0o755])
@pytest.mark.parametrize(
    "call",
    [
        'file_write("old", "x"); file_move("old", "result")',
        'file_copy("old", "result")',
        'file_write("new", "x"); file_copy("new", "old"); file_move("old", "result")',
        'canvas(1, 1); save_png("old"); file_move("old", "result")',
    ],
)
def test_a_replaced_or_copied_file_keeps_its_mode(call, mode, run_main):
    Path("old").touch()
    os.chmod("old", mode)
    run_main(call, allow=["files", "canvas"])
    assert os.stat("result").st_mode & 0o777 == mode


@needs.posix
def test_a_scratch_file_is_private_and_a_program_becomes_executable(tmp_path):
    def modes_meanwhile():
        yield b" ".join(b"%o" % (path.stat().st_mode & 0o777) for path in sorted(tmp_path.iterdir()))

    path = tmp_path / "a"
    path.touch()
    path.chmod(0o640)
    write_atomically(str(path), modes_meanwhile(), 0o777)
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("600 640", 0o750)


@needs.posix
def test_the_root_is_protected_under_any_name(tmp_path):
    """Only the check is called, never a removal."""
    (tmp_path / "link").symlink_to("/")
    link = bytes(tmp_path / "link")
    assert all(map(is_protected, [b"/", b"///", b"/.", b"/tmp/../", link + b"/"]))
    assert not any(map(is_protected, [link, bytes(tmp_path), bytes(tmp_path / "..a")]))


def test_zero_bytes_are_kept(run_main):
    content = b"PNG\0" + bytes(range(256)) * 5000
    Path("a").write_bytes(content)
    statements = """file_write("a", base64_decode(base64_encode(file_read("a"))))
        print(sha256(file_read("a")), input_str(), read_word())"""
    assert run_main(statements, allow=ALLOW, stdin=b"a\0b\nc\0d") == hashlib.sha256(content).hexdigest() + "a\0bc\0d"
    assert Path("a").read_bytes() == content


@pytest.mark.parametrize("number", [102, 131])
def test_assembly_refuses_a_result_with_a_zero_byte(number):
    source = f'.data\ndigits: ASCIZ "YQBi"\n.text\nmov x0, digits\nsys {number}'
    with pytest.raises(cinbox.RunError, match="has a zero byte"):
        cinbox.compile(source, language="asm", cache=False).run(stdin=b"a\0b\n")


@needs.posix
def test_a_name_is_never_listed_as_two(run_main):
    Path("a\nb").touch()
    with pytest.raises(cinbox.RunError, match="as one line"):
        run_main('dir_list(".")', allow=ALLOW)


def test_the_embedder_keeps_its_folder_and_environment(run_main, tmp_path):
    run_main('mkdir("a"); chdir("a"); setenv("CINBOX_TEST_VARIABLE", "1")', allow=ALLOW)
    assert Path.cwd() == tmp_path and "CINBOX_TEST_VARIABLE" not in os.environ
    assert run_main('print(cwd(), getenv("CINBOX_TEST_VARIABLE"))', allow=ALLOW) == tmp_path.as_posix()


@needs.posix
@pytest.mark.parametrize(
    "call",
    [
        "sleep_ms(600000)",
        'file_read("pipe")',
        'file_write("pipe", "x")',
        'file_copy("pipe", "copy")',
        'exec("sleep 600")',
        'exec_output("sleep 600")',
        'exec_output("exec >&-; sleep 600")',
    ],
)
def test_a_wait_ends_at_the_time_limit(call, run_main):
    os.mkfifo("pipe")
    with pytest.raises(cinbox.TimeLimitError) as stopped:
        run_main(call, allow=ALLOW, timeout=0.05)
    assert stopped.value.line == 2


@needs.posix
def test_the_time_limit_kills_the_children_of_a_command(run_main):
    os.mkfifo("pipe")
    reader = os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)
    with pytest.raises(cinbox.TimeLimitError):
        run_main('exec("sleep 600 > pipe & wait")', allow=ALLOW, timeout=0.3)
    os.set_blocking(reader, True)
    assert os.read(reader, 1) == b""  # The end comes when the only writer has gone.
    os.close(reader)


@needs.posix
def test_a_pipe_is_read_to_its_end(run_main):
    os.mkfifo("pipe")
    threading.Thread(target=Path("pipe").resolve().write_bytes, args=[b"x" * 200_000], daemon=True).start()
    assert run_main('print(strlen(file_read("pipe")))', allow=ALLOW, timeout=20) == "200000"


@pytest.mark.parametrize("call", [pytest.param('exec_output("yes")', marks=needs.posix), 'file_read("large")'])
def test_a_result_larger_than_the_heap_exhausts_it(call, run_main):
    Path("large").write_bytes(b"x" * (3 << 20))
    with pytest.raises(cinbox.HeapExhaustedError, match="string operation"):
        run_main(call, allow=ALLOW, mem_size=1 << 20)


def test_the_environment_cannot_grow_without_end(run_main):
    statements = 'string s = "x"; for (int i = 0; i < 20; i++) s += s\nint n = 0; while (setenv("V" + n, s) == 0) n++'
    assert run_main(f"{statements}\nprint(n)", allow=ALLOW) == "15"


def test_host_work_is_charged(run_main):
    with pytest.raises(cinbox.InstructionLimitError):
        run_main(
            "string s = input_str(); for (int i = 0; i < 900; i++) sha256(s)",
            stdin=b"x" * 30_000,
            max_instructions=10**6,
        )


@needs.posix
@pytest.mark.parametrize("flags", [[], ["--timeout", "600"]])
@pytest.mark.usefixtures("ctrl_c_works")
def test_ctrl_c_ends_a_command(flags, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "a.cin").write_text('function main() { exec("exec sleep 600 > pipe") }')
    line = [sys.executable, "-m", "cinbox", "a.cin", *flags]
    with subprocess.Popen(line, cwd=tmp_path) as process:
        with open(tmp_path / "pipe") as pipe:  # It opens when the command starts, and ends with it.
            process.send_signal(signal.SIGINT)
            assert select.select([pipe], [], [], 30)[0]
        assert process.wait() == 130
