"""The digest of a long text, which needs no capability. guest/runtime/sha256.cin hashes short ones itself."""

from __future__ import annotations

import hashlib

from .session import Session


def put_sha256(session: Session, text: memoryview, digest: memoryview) -> None:
    """Fills `digest` with the 64 hexadecimal digits."""
    state = hashlib.sha256()
    for piece in session.pieces(text):
        state.update(piece)
    digest[:] = state.hexdigest().encode()
