"""The `network` capability: HTTP, through `urllib` with only its `http` and `https` handlers."""

from __future__ import annotations

import http.client
import ipaddress
import os
import re
import socket
import string
import urllib.request
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from time import monotonic
from typing import Any
from urllib.parse import quote, unquote_to_bytes, urljoin, urlsplit

from .files import save
from .session import Session, fails
from .sockets import check_host

SECONDS = 15
MOST_DOWNLOAD_BYTES = 256 << 20
_MOST_REQUESTS = 10
_MOST_HEADERS = 1000
_READ_BYTES = 1 << 18
_LONGEST_PROXY_SETTING = 1 << 16
_NO_BODY = memoryview(b"")

# A redirect to another origin leaves behind each header with one of these in its name, such as X-Api-Key.
_CREDENTIAL = re.compile("auth|cookie|credential|jwt|key|passw|secret|session|signature|token")


class _Latest:
    def __init__(self, session: Session) -> None:
        self.status = -1


class _FinalResponse(http.client.HTTPResponse):
    """Skips every interim (1xx) response. `http.client` skips only 100."""

    def begin(self) -> None:
        super().begin()
        while self.status < 200:
            self.headers = None  # type: ignore[assignment]  # Or `begin` would take its work for done.
            super().begin()


class _Exchange(urllib.request.HTTPHandler, urllib.request.HTTPSHandler):
    """One request and its redirects. It knows its sockets, so that it can end a wait that it has left behind."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._give_up_at = monotonic() + SECONDS
        self._sockets: list[socket.socket] = []
        self._is_over = False

    def do_open(self, http_class: Any, req: urllib.request.Request, **options: Any) -> http.client.HTTPResponse:
        def connect(*arguments: Any, **named: Any) -> http.client.HTTPConnection:
            connection: Any = http_class(*arguments, **named)
            connection._create_connection = self._connect
            connection.response_class = _FinalResponse
            return connection  # type: ignore[no-any-return]

        req.unredirected_hdrs.pop("Content-type", None)  # The default that urllib gives a body.
        return super().do_open(connect, req, **options)

    def _connect(self, address: tuple[str, int], *arguments: Any) -> socket.socket:
        host, port = address
        check_host(host)
        if not 0 < port < 1 << 16:  # The resolver would keep its low 16 bits.
            raise ValueError(f"no such port: {port}")
        connected = socket.create_connection(address, *arguments)
        if self._is_over:
            connected.close()
            raise TimeoutError
        self._sockets.append(connected.dup())
        return connected

    def end(self) -> None:
        self._is_over = True
        for each in self._sockets:
            with each, suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
        # Or the last 128 URLs would be kept, however long they are.
        urlsplit.cache_clear()  # type: ignore[attr-defined]

    def send(self, method: str, url: str, headers: dict[str, str], body: memoryview) -> http.client.HTTPResponse:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ValueError(url)
        check_host(parts.hostname)
        self._session.work(len(body))
        credentials, _, host = parts.netloc.rpartition("@")
        if credentials:
            pair = unquote_to_bytes(credentials if ":" in credentials else f"{credentials}:")
            headers = {"authorization": f"Basic {b64encode(pair).decode()}", **headers}
        request = urllib.request.Request(parts._replace(netloc=host).geturl(), body or None, headers, method=method)
        opener = urllib.request.OpenerDirector()
        opener.addheaders = [("User-agent", "cinbox")]
        opener.add_handler(urllib.request.ProxyHandler(proxies(self._session.environment, url)))
        opener.add_handler(self)
        response = self._session.wait_for(partial(opener.open, request, timeout=SECONDS), self._give_up_at)
        if not isinstance(response, http.client.HTTPResponse):  # The proxy is of a kind that urllib lacks.
            raise ValueError(url)
        return response

    def body(self, response: http.client.HTTPResponse) -> Iterator[bytes]:
        """All of the body, or an exception."""
        buffer = memoryview(bytearray(_READ_BYTES))  # `read` has no bound when a chunk claims a negative size.
        while count := self._session.wait_for(partial(response.readinto, buffer), self._give_up_at):
            self._session.work(count)
            yield bytes(buffer[:count])
        if response.length:
            raise http.client.IncompleteRead(b"")


def proxies(environment: dict[bytes, bytes], url: str) -> dict[str, str]:
    def setting(name: str) -> str:
        key = f"{name}_proxy".encode()
        value = environment.get(key) or environment.get(key.upper(), b"")
        if len(value) > _LONGEST_PROXY_SETTING:
            raise ValueError(f"{name}_proxy is too long")
        return os.fsdecode(value)

    parts = urlsplit(url)
    bypass = urllib.request.proxy_bypass_environment  # type: ignore[attr-defined]
    is_direct = is_this_machine(parts.hostname or "") or bypass(parts.netloc.rpartition("@")[2], {"no": setting("no")})
    return {} if is_direct or not setting(parts.scheme) else {parts.scheme: setting(parts.scheme)}


def is_this_machine(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _escaped(url: bytes) -> str:
    return quote(url, safe=string.punctuation)


def _becomes_get(method: str, status: int) -> bool:
    """Whether a redirect asks for a GET in place of the same request again (RFC 9110, section 15.4)."""
    if status == 303:
        return method != "HEAD"
    return status in (301, 302) and method == "POST"


@contextmanager
def _fetch(
    session: Session, method: str, url: bytes, headers: dict[str, str], body: memoryview
) -> Iterator[tuple[int, Iterator[bytes]]]:
    """The status and body at the end of any redirects."""
    exchange, address = _Exchange(session), _escaped(url)
    try:
        for _ in range(_MOST_REQUESTS):
            response = exchange.send(method, address, headers, body)
            target = response.headers["Location"]
            if response.status not in (301, 302, 303, 307, 308) or not target:
                yield response.status, exchange.body(response)
                return
            response.close()
            if _becomes_get(method, response.status):
                method, body = "GET", _NO_BODY
                headers = {name: value for name, value in headers.items() if not name.startswith("content-")}
            previous, address = address, urljoin(address, _escaped(target.encode("latin-1")))
            if _origin(address) != _origin(previous):
                headers = {name: value for name, value in headers.items() if not _CREDENTIAL.search(name)}
        raise ValueError("too many redirects")
    finally:
        exchange.end()


def _origin(url: str) -> tuple[str, str]:
    parts = urlsplit(url)
    return parts.scheme, parts.netloc


def _headers(lines: bytes) -> dict[str, str]:
    """The headers that a program may set, by their names in lower case."""
    if lines.count(b"\n") > _MOST_HEADERS:
        raise ValueError("too many headers")
    headers = {}
    for line in lines.split(b"\n"):
        name, colon, value = (part.strip().decode("latin-1") for part in line.partition(b":"))
        if colon and name.lower() not in ("", "host", "content-length", "transfer-encoding"):
            headers[name.lower()] = value
    return headers


@fails(b"", http.client.HTTPException)
def http_req(session: Session, method: bytes, url: bytes, header_lines: bytes, body: memoryview) -> bytes:
    latest = session.part(_Latest)
    latest.status = -1
    if not re.fullmatch(rb"[\w!#$%&'*+.^`|~-]*", method):
        return b""
    with _fetch(session, method.decode() or "GET", url, _headers(header_lines), body) as (status, chunks):
        answer = session.gather(chunks)
    latest.status = status  # Only now, because a body that breaks off is a failure.
    return answer


def http_get(session: Session, url: bytes) -> bytes:
    return http_req(session, b"GET", url, b"", _NO_BODY)


def http_post(session: Session, url: bytes, body: memoryview) -> bytes:
    return http_req(session, b"POST", url, b"Content-Type: text/plain; charset=utf-8", body)


def http_code(session: Session) -> int:
    return session.part(_Latest).status


@fails(-1, http.client.HTTPException)
def download(session: Session, url: bytes, path: bytes) -> int:
    def within_limit(chunks: Iterator[bytes]) -> Iterator[bytes]:
        size = 0
        for chunk in chunks:
            if (size := size + len(chunk)) > MOST_DOWNLOAD_BYTES:
                raise ValueError("too large")
            yield chunk

    with _fetch(session, "GET", url, {}, _NO_BODY) as (status, chunks):
        if not 200 <= status < 300:
            return -1
        save(session, path, within_limit(chunks))
    return 0
