"""The `network` capability: names, TCP and UDP. A socket waits a slice at a time, so that limits hold."""

from __future__ import annotations

import ipaddress
import os
import socket
from collections.abc import Callable
from functools import partial
from time import monotonic
from typing import TypeVar

from .session import Session, fails, first_bytes

T = TypeVar("T")

EVERY_INTERFACE = {socket.AF_INET6: "::", socket.AF_INET: "0.0.0.0"}
_CONNECT_SECONDS = 10
_MOST_SENT = 8 << 20
_MOST_RECEIVED = 4 << 20
_MOST_OPEN = 1024
_SPARE_DESCRIPTORS = 64  # Guests leave the process this many for its own files.
_LONGEST_HOST = 1024
_PEEK_BYTES = 4096
_CONNECTION, _LISTENER, _DATAGRAMS = "connection", "listener", "datagrams"


class _Handles:
    def __init__(self, session: Session) -> None:
        self._open: dict[int, tuple[str, socket.socket]] = {}
        self._last = 0
        session.on_close.append(self._close_all)

    def add(self, kind: str, opened: socket.socket) -> int:
        if len(self._open) >= _MOST_OPEN or _is_among_the_last(opened):
            opened.close()
            return -1
        if kind == _CONNECTION:
            opened.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._last += 1
        self._open[self._last] = (kind, opened)
        return self._last

    def get(self, handle: int, *kinds: str) -> socket.socket:
        _require(handle in self._open and self._open[handle][0] in kinds)
        return self._open[handle][1]

    def close(self, handle: int, *kinds: str) -> int:
        self.get(handle, *kinds).close()
        del self._open[handle]
        return 0

    def _close_all(self) -> None:
        while self._open:
            self._open.popitem()[1][1].close()


def _is_among_the_last(opened: socket.socket) -> bool:
    """Whether the process is about to run out of descriptors. The system hands out the lowest that is free."""
    return os.name == "posix" and 0 < os.sysconf("SC_OPEN_MAX") <= opened.fileno() + _SPARE_DESCRIPTORS


def check_host(host: str) -> None:
    """Refuses a name that the resolver would cut at a zero byte, or take quadratic time to encode."""
    _require(0 < len(host) <= _LONGEST_HOST and "\0" not in host)


def _require(is_valid: bool) -> None:
    if not is_valid:
        raise ValueError("a bad handle, host, port or count")


def _when_ready(session: Session, waiting: socket.socket, attempt: Callable[[], T]) -> T:
    session.limits.check_time()
    seconds = 0.0  # Asking for a slice may let other greenlets run, which a ready socket need not wait for.
    while True:
        waiting.settimeout(seconds)
        try:
            return attempt()
        except (BlockingIOError, TimeoutError) as error:
            if isinstance(error, TimeoutError) and error.errno:  # The system gave up on the connection.
                raise
        seconds = session.limits.wait_slice()


def _canonical(address: str) -> str:
    parsed = ipaddress.ip_address(address)
    mapped = parsed.ipv4_mapped if isinstance(parsed, ipaddress.IPv6Address) else None
    return str(mapped or parsed)


def _resolve(session: Session, host: bytes) -> str:
    check_host(host.decode())
    try:
        return _canonical(host.decode())
    except ValueError:
        found = session.wait_for(lambda: socket.getaddrinfo(host, None, type=socket.SOCK_STREAM))
        return _canonical(str(min(found, key=lambda each: each[0] != socket.AF_INET)[4][0]))


def _bind(kind: socket.SocketKind, port: int) -> socket.socket:
    family = socket.AF_INET6 if socket.has_dualstack_ipv6() else socket.AF_INET
    bound = socket.socket(family, kind)
    try:
        if family == socket.AF_INET6:
            bound.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 0)
        if kind == socket.SOCK_DGRAM:
            bound.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
        elif os.name == "posix":
            bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        bound.bind((EVERY_INTERFACE[family], port))
        if kind == socket.SOCK_STREAM:
            bound.listen()
    except OSError:
        bound.close()
        raise
    return bound


@fails(b"")
def dns_lookup(session: Session, host: bytes) -> bytes:
    return _resolve(session, host).encode()


@fails(-1)
def tcp_dial(session: Session, host: bytes, port: int) -> int:
    check_host(host.decode())
    _require(0 < port < 1 << 16)
    address, give_up_at = (host.decode(), port), monotonic() + _CONNECT_SECONDS
    connection = session.wait_for(lambda: socket.create_connection(address, _CONNECT_SECONDS), give_up_at)
    return session.part(_Handles).add(_CONNECTION, connection)


@fails(-1)
def tcp_listen(session: Session, port: int) -> int:
    _require(0 < port < 1 << 16)
    return session.part(_Handles).add(_LISTENER, _bind(socket.SOCK_STREAM, port))


@fails(-1)
def tcp_accept(session: Session, handle: int) -> int:
    listener = session.part(_Handles).get(handle, _LISTENER)
    return session.part(_Handles).add(_CONNECTION, _when_ready(session, listener, listener.accept)[0])


@fails(-1)
def tcp_send(session: Session, handle: int, buffer: memoryview, count: int) -> int:
    connection = session.part(_Handles).get(handle, _CONNECTION)
    _require(0 <= count <= _MOST_SENT)
    data, sent = first_bytes(buffer, count), 0
    session.work(count)
    try:
        while sent < count:
            sent += _when_ready(session, connection, partial(connection.send, data[sent:]))
    except OSError:
        return sent or -1
    return sent


@fails(-1)
def tcp_recv(session: Session, handle: int, buffer: memoryview, most: int) -> int:
    connection = session.part(_Handles).get(handle, _CONNECTION)
    _require(0 <= most <= _MOST_RECEIVED)
    room = first_bytes(buffer, most)
    count = _when_ready(session, connection, partial(connection.recv_into, room)) if most else 0
    session.limits.charge(count >> 3)
    return count


@fails(-1)
def tcp_recv_through_newline(session: Session, handle: int, buffer: memoryview, most: int) -> int:
    """As `tcp_recv`, but it waits for a newline, `most` bytes or the peer's close, and takes nothing after that."""
    connection = session.part(_Handles).get(handle, _CONNECTION)
    _require(0 <= most <= _MOST_RECEIVED)
    room, count = first_bytes(buffer, most), 0
    while count < most:
        peek = partial(connection.recv, min(most - count, _PEEK_BYTES), socket.MSG_PEEK)
        waiting = _when_ready(session, connection, peek)
        if not waiting:
            break
        session.work(len(waiting))
        wanted = waiting.find(b"\n") + 1 or len(waiting)
        count += _when_ready(session, connection, partial(connection.recv_into, room[count : count + wanted]))
        if room[count - 1] == ord("\n"):
            break
    return count


@fails(-1)
def tcp_close(session: Session, handle: int) -> int:
    return session.part(_Handles).close(handle, _CONNECTION, _LISTENER)


@fails(-1)
def udp_open(session: Session, port: int) -> int:
    _require(0 <= port < 1 << 16)
    return session.part(_Handles).add(_DATAGRAMS, _bind(socket.SOCK_DGRAM, port))


@fails(-1)
def udp_sendto(session: Session, handle: int, host: bytes, port: int, buffer: memoryview, count: int) -> int:
    sender = session.part(_Handles).get(handle, _DATAGRAMS)
    _require(0 < port < 1 << 16 and 0 <= count <= _MOST_SENT)
    data, address = first_bytes(buffer, count), _resolve(session, host)
    if sender.family == socket.AF_INET6 and ":" not in address:
        address = f"::ffff:{address}"
    session.work(count)
    return _when_ready(session, sender, lambda: sender.sendto(data, (address, port)))


@fails(-1)
def udp_recvfrom(session: Session, handle: int, buffer: memoryview, most: int, source: memoryview) -> int:
    receiver = session.part(_Handles).get(handle, _DATAGRAMS)
    _require(0 <= most <= _MOST_RECEIVED)
    room = first_bytes(buffer, most)
    datagram, (host, port, *_) = _when_ready(session, receiver, partial(receiver.recvfrom, 1 << 16))
    session.work(len(datagram))
    _require(len(datagram) <= most)
    room[: len(datagram)] = datagram
    if source:
        host = _canonical(host)
        text = (f"[{host}]:{port}\0" if ":" in host else f"{host}:{port}\0").encode()
        first_bytes(source, len(text))[:] = text
    return len(datagram)


@fails(-1)
def udp_close(session: Session, handle: int) -> int:
    return session.part(_Handles).close(handle, _DATAGRAMS)
