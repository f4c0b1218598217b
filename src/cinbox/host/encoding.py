"""Hashing and encoding, which need no capability."""

from __future__ import annotations

import binascii
import hashlib

from .session import CHUNK_BYTES, Session, fails


def sha256(session: Session, text: bytes) -> bytes:
    digest = hashlib.sha256(text[:CHUNK_BYTES])
    for start in range(CHUNK_BYTES, len(text), CHUNK_BYTES):
        digest.update(text[start : start + CHUNK_BYTES])
        session.limits.check_time()
    return digest.hexdigest().encode()


def base64_encode(session: Session, text: bytes) -> bytes:
    return binascii.b2a_base64(text, newline=False)


@fails(b"")
def base64_decode(session: Session, text: bytes) -> bytes:
    digits = text.strip().translate(None, b"\r\n")
    is_padded = len(digits) % 4 == 0 and not digits.endswith(b"===")
    return binascii.a2b_base64(digits, strict_mode=True) if is_padded else b""
