"""Paths as text. Nothing here looks at the disk, and a backslash is an ordinary byte."""

from __future__ import annotations

import posixpath

from .session import Session

_STEPS_PER_SEGMENT = 16


def _clean(session: Session, path: bytes) -> bytes:
    session.limits.charge(path.count(b"/") * _STEPS_PER_SEGMENT)
    cleaned = posixpath.normpath(path)
    return cleaned[1:] if cleaned.startswith(b"//") else cleaned  # POSIX lets two leading slashes stand.


def path_join(session: Session, first: bytes, second: bytes) -> bytes:
    return _clean(session, b"/".join(filter(None, (first, second)))) if first or second else b""


def path_basename(session: Session, path: bytes) -> bytes:
    return path.rstrip(b"/").rpartition(b"/")[2] or (b"/" if path else b".")


def path_dirname(session: Session, path: bytes) -> bytes:
    return _clean(session, path[: path.rfind(b"/") + 1])


def path_abs(session: Session, path: bytes) -> bytes:
    if path.startswith(b"/"):
        return _clean(session, path)
    return session.folder and path_join(session, session.folder, path)
