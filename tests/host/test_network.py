"""Every peer here is a server that the test starts on loopback."""

import os
import socket
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import needs
import pytest

import cinbox
from cinbox.host import http, sockets

ALLOW = ["network", "files", "environment"]


class Handler(BaseHTTPRequestHandler):
    """`/STATUS/LOCATION` redirects, `/hops/N` does so N times, and anything else describes the request."""

    def answer(self):
        body = self.rfile.read(int(self.headers["Content-Length"] or 0)).decode()
        _, first, rest = f"{self.path}/".split("/", 2)
        if first == "silent":
            self.rfile.read()
            return
        if first == "early":
            self.wfile.write(b"HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\nHTTP/1.1 102 Processing\r\n\r\n")
        if first == "hops" and (left := int(rest[:-1])):
            first, rest = "302", f"hops/{left - 1}/"
        shown = [self.headers.get(name, "-") for name in ("Content-Type", "X-Note", "Authorization")]
        reply = " ".join([self.command, self.path, *shown, body]).encode()
        if first == "headers":
            reply = " ".join(sorted(self.headers)).lower().encode()
        if first == "large":
            reply = bytes(9 << 20)
        self.send_response(int(first) if first.isdigit() else 200)
        self.send_header("Location", rest[:-1] if rest.startswith("http:") else f"/{rest[:-1]}")
        self.send_header("Content-Length", str(len(reply) + (first == "short")))
        self.end_headers()
        self.wfile.write(reply)

    do_GET = do_POST = do_PUT = do_DELETE = answer

    def log_message(self, *arguments):
        pass


@contextmanager
def serving():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture(scope="module")
def web():
    with serving() as address:
        yield address


@pytest.fixture(autouse=True)
def listen_on_loopback_only(monkeypatch):
    monkeypatch.setattr(sockets, "EVERY_INTERFACE", {socket.AF_INET6: "::ffff:127.0.0.1", socket.AF_INET: "127.0.0.1"})


@pytest.fixture
def port():
    """A port that nothing listens on."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@pytest.mark.parametrize(
    ("call", "printed"),
    [
        ('""', "|-1"),
        ('http_get("http://@/é b?q=%41#part")', "GET /%C3%A9%20b?q=%41 - - - |200"),
        ('http_get("http://@/404")', "GET /404 - - - |404"),
        ('http_get("http://user:pass@@/")', "GET / - - Basic dXNlcjpwYXNz |200"),
        ('http_post("http://@/", "é")', "POST / text/plain; charset=utf-8 - - é|200"),
        ('http_post("http://@/303/a", "b")', "GET /a - - - |200"),
        ('http_post("http://@/307/a", "b")', "POST /a text/plain; charset=utf-8 - - b|200"),
        (
            'http_req("PUT", "http://@/", "x-note: 1\\r\\n X-Note : 2:3 \\nHost: h\\n: v\\nodd", "b")',
            "PUT / - 2:3 - b|200",
        ),
        ('http_req("", "http://@/", "", "")', "GET / - - - |200"),
        ('http_req("A B", "http://@/", "", "")', "|-1"),
        ('http_get("http://@/hops/9")', "GET /hops/0 - - - |200"),
        ('http_get("http://@/hops/10")', "|-1"),
        ('http_get("http://@/short")', "|-1"),
        ('http_get("http://@/early")', "GET /early - - - |200"),
        ('strlen(http_get("http://@/large"))', f"{9 << 20}|200"),
        ('http_post("http://@/302/a", "b")', "GET /a - - - |200"),
        ('http_req("PUT", "http://@/301/302/a", "Content-Type: t", "b")', "PUT /a t - - b|200"),
        ('http_req("DELETE", "http://@/302/a", "", "")', "DELETE /a - - - |200"),
        ('http_req("PUT", "http://@/303/a", "", "b")', "GET /a - - - |200"),
        ('http_get("https://@/")', "|-1"),
        ('http_get("http://@/") + http_get("file://" + path_abs("kept"))', "GET / - - - |-1"),
        ('download("http://@/a", "kept") + file_read("kept")', "0GET /a - - - |-1"),
        ('download("http://@/404", "kept") + file_read("kept")', "-1old|-1"),
        ('download("http://@/short", "kept") + file_read("kept") + dir_list(".")', "-1oldkept|-1"),
    ],
)
def test_http(call, printed, web, run_main):
    Path("kept").write_text("old")
    assert run_main(f'print({call.replace("@/", f"{web}/")}, "|", http_code())', allow=ALLOW) == printed


def test_bodies_are_bounded(web, run_main, monkeypatch):
    monkeypatch.setattr(http, "MOST_DOWNLOAD_BYTES", 3)
    statements = f'print(download("http://{web}/", "f"), file_exists("f"))'
    assert run_main(statements, allow=ALLOW) == "-10"
    with pytest.raises(cinbox.HeapExhaustedError):
        run_main(f'http_get("http://{web}/large")', allow=ALLOW, mem_size=1 << 20)


def test_credentials_stay_with_their_origin(web, run_main):
    credentials = {"authorization", "proxy-authorization", "cookie", "x-api-key"}
    lines = "".join(f"{name}: 1\\n" for name in [*credentials, "x-note"])

    def received(origin):
        call = f'http_req("GET", "http://{web}/307/http://{origin}/headers", "{lines}", "")'
        return set(run_main(f"print({call})", allow=ALLOW).split())

    with serving() as other:
        assert received(web) - received(other) == credentials


def test_a_host_is_not_cut_at_a_zero_byte(web, run_main):
    port = web.partition(":")[2]
    statements = f"""string host = "127.0.0.1" + base64_decode("AHg=")
        print(dns_lookup(host), tcp_dial(host, {port}), http_get("http://" + host + ":{port}/"), http_code())"""
    assert run_main(statements, allow=ALLOW) == "-1-1"


@needs.posix
def test_sockets_leave_the_host_some_descriptors(run_main, monkeypatch):
    sysconf = os.sysconf
    monkeypatch.setattr(os, "sysconf", lambda name: 200 if name == "SC_OPEN_MAX" else sysconf(name))
    assert 0 < int(run_main("int n = 0; while (udp_open(0) > 0) n++; print(n)", allow=ALLOW)) < 200 - 64


def test_a_silent_server_fails_the_request_or_meets_the_time_limit(web, run_main, monkeypatch):
    statements = f'print(http_get("http://{web}/silent"), http_code())'
    with pytest.raises(cinbox.TimeLimitError):
        run_main(statements, allow=ALLOW, timeout=0.05)
    monkeypatch.setattr(http, "SECONDS", 0.05)
    assert run_main(statements, allow=ALLOW) == "-1"


def test_the_proxy_comes_from_the_instance(web, run_main, monkeypatch):
    monkeypatch.setattr(http, "is_this_machine", lambda host: False)
    monkeypatch.delenv("no_proxy", raising=False)
    monkeypatch.delenv("NO_PROXY", raising=False)
    statements = f"""setenv("http_proxy", "http://{web}"); println(http_get("http://{web}/a"))
        setenv("NO_PROXY", "127.0.0.1"); print(http_get("http://{web}/a"))"""
    assert run_main(statements, allow=ALLOW) == f"GET http://{web}/a - - - \nGET /a - - - "


def test_tcp(run_main, port):
    statements = f"""int buf[2]
        int listener = tcp_listen({port}), client = tcp_dial("127.0.0.1", {port}), server = tcp_accept(listener)
        println(listener, client, server, " ", tcp_listen({port}), tcp_accept(client), udp_close(client))
        println(tcp_send(client, "abcdefghi", 9), tcp_recv(server, buf, 0), tcp_recv(server, buf, 16), " ", buf[1])
        println(tcp_send(client, buf, -1), tcp_recv(server, buf, 1 << 23), tcp_send(listener, buf, 1))
        println(tcp_send(client, 0, 0), tcp_close(client), tcp_recv(server, buf, 1), tcp_close(client))
        println(tcp_close(listener), tcp_listen(0), tcp_dial("", {port}), tcp_dial("127.0.0.1", 65536), udp_open(0))"""
    assert run_main(statements, allow=ALLOW).splitlines() == ["123 -1-1-1", "909 105", "-1-1-1", "000-1", "0-1-1-14"]


def test_udp(run_main, port):
    statements = f"""int buf[1], from[4], u = udp_open({port})
        print(udp_sendto(u, "127.0.0.1", {port}, "abc", 3), udp_recvfrom(u, buf, 2, from), " ")
        print(udp_sendto(u, "127.0.0.1", {port}, "ab", 2), udp_recvfrom(u, buf, 2, from), " ", buf[0], " ")
        print(udp_sendto(u, "127.0.0.1", {port}, 0, 0), udp_recvfrom(u, buf, 8, 0), tcp_close(u), udp_close(u), " ")
        for (int word : from) println(word)"""
    *figures, words = run_main(statements, allow=ALLOW).split(" ")
    assert figures == ["3-1", "22", str(0x6261), "00-10"]
    assert b"".join(int(word).to_bytes(8, "little") for word in words.split()).rstrip(b"\0") == b"127.0.0.1:%d" % port


def test_a_count_larger_than_its_buffer_is_an_error(run_main, port):
    with pytest.raises(cinbox.RunError, match="needs 9 bytes, and the buffer holds 8"):
        run_main(f'int buf[1]; udp_sendto(udp_open(0), "127.0.0.1", {port}, buf, 9)', allow=ALLOW)


@pytest.mark.parametrize(
    "wait", ["tcp_accept(1)", 'tcp_recv(tcp_dial("127.0.0.1", port), buf, 1)', "udp_recvfrom(udp_open(0), buf, 1, 0)"]
)
def test_a_wait_ends_at_the_time_limit_and_the_sockets_close(wait, run_main, port):
    with pytest.raises(cinbox.TimeLimitError):
        run_main(f"int buf[1], port = {port}; tcp_listen(port); {wait}", allow=ALLOW, timeout=0.05)
    socket.create_server(("127.0.0.1", port)).close()


def test_dns(run_main, monkeypatch):
    def resolver(host, *arguments, **named):
        if host != b"both":
            raise socket.gaierror
        return [(socket.AF_INET6, 0, 0, "", ("::1", 0)), (socket.AF_INET, 0, 0, "", ("127.0.0.1", 0))]

    monkeypatch.setattr(socket, "getaddrinfo", resolver)
    calls = ', "|", '.join(f'dns_lookup("{host}")' for host in ("both", "none", "", "0:0::0:1", "::ffff:127.0.0.2"))
    assert run_main(f"print({calls})", allow=ALLOW) == "127.0.0.1|||::1|127.0.0.2"
