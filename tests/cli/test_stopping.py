"""However a program is busy, it can be stopped, and what it printed is kept."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import needs
import pytest

BUSY = {
    "computing": "while (true) { }",
    "reading": "input_str()",
    "sleeping": "sleep_ms(600000)",
    "writing": 'while (true) println("more")',
    "joining": 'string s = "ab"\n for (int i = 0; i < 24; i++) s += s\n while (true) s = substr(s, 1, strlen(s)) + "c"',
}


@pytest.fixture
def start(tmp_path):
    @contextmanager
    def started(body, *flags, **streams):
        (tmp_path / "busy.cin").write_text(f'function main() -> int {{\nprintln("first")\n{body}\nreturn 0 }}')
        line = [sys.executable, "-m", "cinbox", "busy.cin", *flags]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        with subprocess.Popen(line, cwd=tmp_path, **{**pipes, **streams}) as process:
            try:
                yield process
            finally:
                process.kill()

    return started


@pytest.mark.parametrize("how", BUSY)
def test_the_time_limit(how, start):
    if how == "writing" and os.name == "nt":
        pytest.skip("Windows drops a write that is still waiting for its reader when the process ends")
    with start(BUSY[how], "--timeout", "0.2") as process:
        assert process.wait(60) == 1
        assert process.stdout.read().startswith(b"first\n") and b"time limit reached (0.2 s)" in process.stderr.read()


@needs.posix
@pytest.mark.parametrize("how", BUSY)
@pytest.mark.usefixtures("ctrl_c_works")
def test_ctrl_c(how, start):
    with start(BUSY[how], "--log-level", "INFO") as process:
        while b"Running" not in process.stderr.readline():
            assert process.poll() is None
        time.sleep(0.3)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
        assert process.stdout.read().startswith(b"first\n") and not process.stderr.read()


def test_a_huge_join_pays_for_its_bytes(start):
    with start('string s = "ab"\n while (true) s += s', "--max-instructions", "100000") as process:
        assert process.wait(60) == 1 and b"instruction limit reached (100000 steps)" in process.stderr.read()


def test_output_stops_at_its_limit(start):
    with start(BUSY["writing"], "--max-output", "8") as process:
        assert (process.stdout.read(), process.wait(60)) == (b"first\nmo", 1)


def test_a_closed_pipe_ends_it_quietly(start):
    with start(BUSY["writing"]) as process:
        process.stdout.close()
        assert (process.wait(60), process.stderr.read()) == (141, b"")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="no device is always full")
def test_a_full_disk(start):
    with open("/dev/full", "wb") as full, start("", stdout=full) as process:
        assert process.wait(60) == 1 and b"Cannot write the output: No space left" in process.stderr.read()


@needs.posix
def test_streams_that_do_not_block(start):
    (stdin, feed), (drain, stdout) = os.pipe(), os.pipe()
    os.set_blocking(stdin, False)
    os.set_blocking(stdout, False)
    with start("int n = input()\n while (n-- > 0) println(n)", stdin=stdin, stdout=stdout) as process:
        os.close(stdin)
        os.close(stdout)
        with open(drain, "rb") as output, open(feed, "wb", buffering=0) as keys:
            assert output.readline() == b"first\n"
            keys.write(b"100000\n")
            assert (len(output.readlines()), process.wait(60)) == (100000, 0)
