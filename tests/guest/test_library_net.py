"""`net.cin`, against peers that each test starts on loopback."""

import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

import cinbox
from cinbox.host import sockets

LOOPBACK = "127.0.0.1"


@pytest.fixture(autouse=True)
def stay_on_loopback(monkeypatch):
    monkeypatch.setattr(sockets, "EVERY_INTERFACE", {socket.AF_INET6: f"::ffff:{LOOPBACK}", socket.AF_INET: LOOPBACK})
    monkeypatch.setenv("no_proxy", "*")


def run(statements, port):
    source = f"""import "net.cin"
        const string HOST = "{LOOPBACK}"
        const int PORT = {port}
        function main() {{ int buf[8]; {statements} }}"""
    program = cinbox.compile(source, optimize=0, cache=False, lazy=True)
    return program.run(allow=["network"], timeout=30).stdout.decode()


def converse(statements, request_end, reply):
    """What the program prints, and what it sent to a server that replies once the request ends so."""

    def serve():
        request = b""
        with listener.accept()[0] as connection:
            while not request.endswith(request_end) and (more := connection.recv(4096)):
                request += more
            connection.sendall(reply)
        return request

    with socket.create_server((LOOPBACK, 0)) as listener, ThreadPoolExecutor(1) as pool:
        listener.settimeout(30)
        served = pool.submit(serve)
        return run(statements, listener.getsockname()[1]), served.result()


def test_a_line_leaves_the_bytes_after_it():
    statements = """int fd = tcp_dial(HOST, PORT)
        print(tcp_send_str(fd, "é"), tcp_send_line(fd, "go"), "|", tcp_recv_line(fd, buf, 64), "|")
        print(tcp_recv_line(fd, buf, 64), "|", tcp_recv_line(fd, buf, 4), "|", tcp_recv_bytes(fd, buf, 1), buf[0] & 255)
        print("|", tcp_recv_str(fd, buf, 4), "|", tcp_recv_line(fd, buf, 64), "|", tcp_recv_line(fd, buf, 64), "|")
        print(tcp_recv_line(99, buf, 64), tcp_recv_line(fd, buf, -1), tcp_recv_bytes(fd, buf, 8))"""
    printed, sent = converse(statements, b"\n", b"a long first line\r\n\nabcdeb\0cdrest\r")
    assert (printed, sent) == ("23|a long first line||abcd|1101|b\0cd|rest\r||0", "égo\n".encode())


def test_a_count_beyond_the_buffer_is_an_error():
    with pytest.raises(cinbox.RunError, match="buffer"):
        converse("tcp_recv_line(tcp_dial(HOST, PORT), buf, 65)", b"", b"short\n")


def test_roundtrip():
    statements = 'print(tcp_roundtrip(HOST, PORT, "ping"), "|", tcp_roundtrip("", PORT, "ping"))'
    assert converse(statements, b"\n", b"pong\r\nmore") == ("pong|", b"ping\n")
    assert converse(statements, b"\n", b"x" * 8191 + b"\r\n")[0] == "x" * 8191 + "|"


def test_a_line_may_arrive_in_parts():
    statements = """int fd = tcp_dial(HOST, PORT), large[2048]
        print(tcp_send_line(fd, ""), strlen(tcp_recv_line(fd, large, 16384)), tcp_recv_line(fd, buf, 64))"""
    assert converse(statements, b"\n", b"x" * 9000 + b"\nnext\n")[0] == "19000next"


@pytest.mark.parametrize(
    ("call", "request_end", "status", "printed"),
    [
        ('http_get_headers(url, "X-Note: 1")', b"\r\n\r\n", b"200", "0body1"),
        ('http_post_headers(url, "sent", "X-Note: 1")', b"sent", b"404", "0body0"),
    ],
)
def test_http(call, request_end, status, printed):
    statements = f'string url = "http://" + HOST + ":" + PORT + "/"; print(http_ok(), {call}, http_ok())'
    output, request = converse(statements, request_end, b"HTTP/1.1 %s X\r\nContent-Length: 4\r\n\r\nbody" % status)
    assert output == printed
    assert request.startswith(call.split("_")[1].upper().encode())
    assert b"x-note: 1" in request.lower() and b"content-type" not in request.lower()


def test_a_program_serves_itself():
    with socket.create_server((LOOPBACK, 0)) as probe:
        port = probe.getsockname()[1]
    statements = """int listener = tcp_server(PORT), client = tcp_dial(HOST, PORT), served = tcp_server_accept(listener)
        print(tcp_send_line(client, "tcp"), tcp_recv_line(served, buf, 64))
        int udp = udp_bind(PORT), sender[8]
        assert(udp > 0)
        print(udp_send_str(udp, HOST, PORT, "udp"), udp_recv_str(udp, buf, 64))
        print(udp_send_str(udp, HOST, PORT, "a"), udp_recv_bytes(udp, buf, 64, 0))
        print(udp_send_str(udp, HOST, PORT, "ab"), udp_recv_bytes(udp, buf, 64, sender), " ", sender[0] & 255, " ")
        print(dns_resolve(HOST), " ", dns_ok(HOST), dns_ok(""))"""
    assert run(statements, port) == "4tcp3udp1122 49 127.0.0.1 10"
