"""The `environment` capability: the instance's variables, and facts about the machine."""

from __future__ import annotations

import os
import sys

from .session import Session, fails, with_slashes

_MOST_ADDED_BYTES = 1 << 24
_BYTES_PER_VARIABLE = 128  # What Python needs besides the text.
_GO_NAMES = {"x86_64": "amd64", "aarch64": "arm64", "i386": "386", "i686": "386", "armv7l": "arm", "armv8l": "arm"}


class _Growth:
    def __init__(self, session: Session) -> None:
        self.bytes = 0


def _first_set(session: Session, *names: bytes) -> bytes:
    return next(filter(None, map(session.environment.get, names)), b"")


def _key(name: bytes) -> bytes:
    """Windows ignores the case of a variable's name, and Python gives them all in capitals there."""
    return name.upper() if os.name == "nt" else name


def getenv(session: Session, name: bytes) -> bytes:
    return session.environment.get(_key(name), b"")


def setenv(session: Session, name: bytes, value: memoryview) -> int:
    name = _key(name)
    growth, old = session.part(_Growth), session.environment.get(name)
    more = len(value) + (len(name) + _BYTES_PER_VARIABLE if old is None else -len(old))
    if not name or b"=" in name or 0 in name or growth.bytes + more > _MOST_ADDED_BYTES:
        return -1
    text = b"".join(session.pieces(value))
    if 0 in text:
        return -1
    growth.bytes += more
    session.environment[name] = text
    return 0


def os_name(session: Session) -> bytes:
    if is_android(session):
        return b"android"
    return b"windows" if os.name == "nt" else sys.platform.encode()


def arch_name(session: Session) -> bytes:
    import platform

    machine = platform.machine().lower()
    return _GO_NAMES.get(machine, machine).encode()


def hostname(session: Session) -> bytes:
    import platform

    return os.fsencode(platform.node())


def username(session: Session) -> bytes:
    try:
        import pwd

        return os.fsencode(pwd.getpwuid(os.getuid()).pw_name)
    except (ImportError, KeyError):
        return _first_set(session, b"USER", b"USERNAME", b"LOGNAME")


def home_dir(session: Session) -> bytes:
    return with_slashes(_first_set(session, b"HOME", b"USERPROFILE"))


def cpu_count(session: Session) -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@fails(b'{"total_kb":0,"free_kb":0}', KeyError)
def mem_info(session: Session) -> bytes:
    import psutil

    memory = psutil.virtual_memory()
    return b'{"total_kb":%d,"free_kb":%d}' % (memory.total >> 10, memory.available >> 10)


def is_android(session: Session) -> int:
    return hasattr(sys, "getandroidapilevel")
