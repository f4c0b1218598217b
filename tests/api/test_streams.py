"""Standard streams and channels on pipes and sockets whose peer is slow or has stalled."""

import io
import os
import socket
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import pytest

import cinbox

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs poll")

PROGRAM = cinbox.compile("""
    function count(int n) { for (int i = 0; i < n; i++) println(i) }
    function line() -> string { return input_str() }
    function ended() -> bool { return at_eof() }
""")
LAYERS = [("b", 0), ("b", -1), ("", -1)]  # Raw, buffered and text.


@pytest.fixture(params=["pipe", "non-blocking pipe", "socket", "non-blocking socket"])
def connect(request):
    """Gives a file with that mode, and an unbuffered, blocking one for its other end."""

    def connect(mode, buffering=-1):
        is_blocking, is_read = "non-blocking" not in request.param, "r" in mode
        other_mode = "wb" if is_read else "rb"
        if "pipe" in request.param:
            source, sink = os.pipe()
            near, far = (source, sink) if is_read else (sink, source)
            os.set_blocking(near, is_blocking)
            return files.enter_context(open(near, mode, buffering)), files.enter_context(open(far, other_mode, 0))
        near, far = socket.socketpair()
        with near, far:
            near.setblocking(is_blocking)
            return files.enter_context(near.makefile(mode, buffering)), files.enter_context(far.makefile(other_mode, 0))

    with ExitStack() as files:
        yield connect


def counted(n):
    return "".join(f"{i}\n" for i in range(n)).encode()


@pytest.mark.parametrize(("kind", "buffering"), LAYERS)
def test_the_timeout_holds_while_output_is_stalled(connect, kind, buffering):
    stdout, peer = connect("w" + kind, buffering)
    with pytest.raises(cinbox.TimeLimitError):
        cinbox.VM(PROGRAM, stdout=stdout, timeout=0.05).call("count", 10**9)
    stdout.close()
    assert counted(200_000).startswith(peer.read())


@pytest.mark.parametrize(("kind", "buffering"), LAYERS)
def test_all_output_reaches_a_reader(connect, kind, buffering):
    stdout, peer = connect("w" + kind, buffering)
    with ThreadPoolExecutor() as pool, stdout:
        received = pool.submit(peer.read)
        cinbox.VM(PROGRAM, stdout=stdout).call("count", 100_000)
    assert received.result() == counted(100_000)


def test_a_failed_write_is_not_repeated():
    class Flaky(io.BytesIO):
        def write(self, data):
            is_first = self.tell() == 0
            super().write(data)
            if is_first:
                raise OSError("half written")

    stdout = Flaky()
    with pytest.raises(OSError, match="half written"):
        cinbox.VM(PROGRAM, stdout=stdout).call("count", 100_000)
    assert counted(100_000).startswith(stdout.getvalue())


@pytest.mark.parametrize(("kind", "buffering"), LAYERS)
def test_a_read_that_times_out_leaves_the_file_to_the_host(connect, kind, buffering):
    stdin, peer = connect("r" + kind, buffering)
    vm = cinbox.VM(PROGRAM, stdin=stdin, timeout=0.05)
    with pytest.raises(cinbox.TimeLimitError):
        vm.call("ended")
    peer.write("mine\nyours é\n".encode())
    assert stdin.readline() in ("mine\n", b"mine\n")
    assert vm.call("line") == "yours é"  # It may lie in the file's buffer, where `poll` does not see it.
    peer.close()
    assert vm.call("ended")


def test_a_character_may_arrive_in_halves(connect):
    stdin, peer = connect("r")
    peer.write(b"a\xc3")
    threading.Timer(0.03, peer.write, [b"\xa9\n"]).start()
    assert cinbox.VM(PROGRAM, stdin=stdin).call("line") == "aé"


def test_a_sockets_own_timeout_holds():
    near, far = socket.socketpair()
    near.settimeout(0.02)
    with near, far, near.makefile("rb") as stdin, pytest.raises(TimeoutError):
        cinbox.VM(PROGRAM, stdin=stdin).call("line")


def test_the_timeout_holds_on_a_file_that_hides_its_socket():
    near, far = socket.socketpair()
    with near, far:
        both = near.makefile("rwb")
        vm = cinbox.VM(PROGRAM, stdin=both, timeout=0.1)
        with pytest.raises(cinbox.TimeLimitError):
            vm.call("line")
        far.sendall(b"late\n")
        assert vm.call("line") == "late"
        with pytest.raises(cinbox.TimeLimitError):
            cinbox.VM(PROGRAM, stdout=both, timeout=0.1).call("count", 10**9)
        far.close()
        with suppress(BrokenPipeError):  # Newer Pythons report what is left in its buffer.
            both.close()


@pytest.mark.parametrize("mode", ["w+", "w+b"])
@pytest.mark.parametrize("make", [tempfile.NamedTemporaryFile, tempfile.SpooledTemporaryFile])
def test_temporary_files_take_output(make, mode):
    with make(mode=mode) as stdout:
        cinbox.VM(PROGRAM, stdout=stdout).call("count", 2)
        stdout.seek(0)
        assert stdout.read() in ("0\n1\n", b"0\n1\n")


def test_closing_a_stalled_channel_raises_and_loses_nothing(connect):
    file, peer = connect("wb")
    outgoing = cinbox.Channel.to_stream(file)
    outgoing.send("x" * 1_000_000)
    with pytest.raises(TimeoutError, match="still unsent"):
        outgoing.close(timeout=0.01)
    assert list(cinbox.Channel.from_stream(peer)) == ["x" * 1_000_000]
    outgoing.close()


def test_a_closed_channel_leaves_its_file_to_the_host(connect):
    file, peer = connect("rb")
    incoming = cinbox.Channel.from_stream(file)
    with pytest.raises(TimeoutError):
        incoming.receive(timeout=0.05)
    incoming.close()
    peer.write(b"mine\n")
    assert file.readline() == b"mine\n"
