"""While cinbox waits, other greenlets run, whether or not gevent has patched the process."""

import os
import socket
import sys
from contextlib import suppress

import gevent
from gevent import monkey

is_patched = sys.argv[1:] == ["patched"]
if is_patched:
    monkey.patch_all()
import cinbox  # noqa: E402

program = cinbox.compile("""
    function receive() -> int { return channel_receive_int("c") }
    function line() -> string { return input_str() }
    function nap() { sleep_ms(50) }
""")
channel = cinbox.Channel()
source, sink = os.pipe()
vm = cinbox.VM(program, channels={"c": channel}, stdin=os.fdopen(source, "rb"), allow=["sleep"], timeout=10)

gevent.spawn_later(0.01, channel.send, 4)
assert vm.call("receive") == 4
gevent.spawn_later(0.01, channel.send, 5)
assert channel.receive(timeout=10) == 5
gevent.spawn_later(0.01, os.write, sink, b"late\n")
assert vm.call("line") == "late"
other = gevent.spawn(int)
vm.call("nap")
assert other.dead

if is_patched:
    near, far = socket.socketpair()

    class Body:
        """Like a web server's, it hides its socket."""

        read = near.recv

    with suppress(cinbox.TimeLimitError):
        cinbox.VM(program, stdin=Body(), allow=["sleep"], channels={"c": channel}, timeout=0.02).call("line")
    gevent.spawn_later(0.01, far.sendall, b"mine")
    assert near.recv(4) == b"mine"
