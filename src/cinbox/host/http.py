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
from .session import CHUNK_BYTES, Session, fails

SECONDS = 15
MOST_BODY_BYTES = 8 << 20
MOST_DOWNLOAD_BYTES = 256 << 20
_MOST_REQUESTS = 10
_PRIVATE_HEADERS = ("authorization", "cookie")  # A redirect to another site does not take these along.


class _Latest:
    def __init__(self, session: Session) -> None:
        self.status = -1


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
            return connection  # type: ignore[no-any-return]

        req.unredirected_hdrs.pop("Content-type", None)  # The default that urllib gives a body.
        return super().do_open(connect, req, **options)

    def _connect(self, *arguments: Any) -> socket.socket:
        connected = socket.create_connection(*arguments)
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

    def send(self, method: str, url: str, headers: dict[str, str], body: bytes) -> http.client.HTTPResponse:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ValueError(url)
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

    def body(self, response: http.client.HTTPResponse, most: int) -> Iterator[bytes]:
        while most and (
            chunk := self._session.wait_for(partial(response.read, min(most, CHUNK_BYTES)), self._give_up_at)
        ):
            self._session.work(len(chunk))
            most -= len(chunk)
            yield chunk
        if most and response.length:
            raise http.client.IncompleteRead(b"")


def proxies(environment: dict[bytes, bytes], url: str) -> dict[str, str]:
    def setting(name: str) -> str:
        key = f"{name}_proxy".encode()
        return os.fsdecode(environment.get(key) or environment.get(key.upper(), b""))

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


@contextmanager
def _fetch(
    session: Session, method: str, url: bytes, headers: dict[str, str], body: bytes, most: int
) -> Iterator[tuple[int, Iterator[bytes]]]:
    """The status and body at the end of any redirects."""
    exchange, address = _Exchange(session), _escaped(url)
    try:
        for _ in range(_MOST_REQUESTS):
            response = exchange.send(method, address, headers, body)
            target = response.headers["Location"]
            if response.status not in (301, 302, 303, 307, 308) or not target:
                yield response.status, exchange.body(response, most)
                return
            response.close()
            if response.status < 307:
                method, body = "HEAD" if method == "HEAD" else "GET", b""
                headers = {name: value for name, value in headers.items() if name != "content-type"}
            origin, address = urlsplit(address)[:2], urljoin(address, _escaped(target.encode("latin-1")))
            if urlsplit(address)[:2] != origin:
                headers = {name: value for name, value in headers.items() if name not in _PRIVATE_HEADERS}
        raise ValueError("too many redirects")
    finally:
        exchange.end()


@fails(b"", http.client.HTTPException)
def http_req(session: Session, method: bytes, url: bytes, header_lines: bytes, body: bytes) -> bytes:
    latest = session.part(_Latest)
    latest.status = -1
    if not re.fullmatch(rb"[\w!#$%&'*+.^`|~-]*", method) or len(url) + len(header_lines) > CHUNK_BYTES:
        return b""
    headers = {}
    for line in header_lines.split(b"\n"):
        name, colon, value = (part.strip().decode("latin-1") for part in line.partition(b":"))
        if colon and name.lower() not in ("", "host", "content-length", "transfer-encoding"):
            headers[name.lower()] = value
    with _fetch(session, method.decode() or "GET", url, headers, body, MOST_BODY_BYTES) as (latest.status, chunks):
        return b"".join(chunks)


def http_get(session: Session, url: bytes) -> bytes:
    return http_req(session, b"GET", url, b"", b"")


def http_post(session: Session, url: bytes, body: bytes) -> bytes:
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

    if len(url) > CHUNK_BYTES:
        return -1
    with _fetch(session, "GET", url, {}, b"", MOST_DOWNLOAD_BYTES + 1) as (status, chunks):
        if not 200 <= status < 300:
            return -1
        save(session, path, within_limit(chunks))
    return 0
