"""Hashing and encoding, which need no capability."""

from __future__ import annotations

import binascii
import hashlib
from collections.abc import Iterator

from .session import Session, fails

_PIECE_BYTES = 3 << 14  # Base64 takes three bytes at a time, so only the last piece is padded.


def _take_whole(session: Session, text: memoryview) -> bool:
    """Pays for a text that is one piece, and tells whether it is. A loop over pieces would slow short calls."""
    if len(text) > _PIECE_BYTES:
        return False
    session.limits.charge(len(text) >> 3)
    return True


def sha256(session: Session, text: memoryview) -> bytes:
    if _take_whole(session, text):
        return hashlib.sha256(text).hexdigest().encode()
    digest = hashlib.sha256()
    for piece in session.pieces(text):
        digest.update(piece)
    return digest.hexdigest().encode()


def base64_encode(session: Session, text: memoryview) -> bytes:
    if _take_whole(session, text):
        return binascii.b2a_base64(text, newline=False)
    return session.gather(binascii.b2a_base64(piece, newline=False) for piece in session.pieces(text, _PIECE_BYTES))


@fails(b"")
def base64_decode(session: Session, text: memoryview) -> bytes:
    if _take_whole(session, text):
        return _decode_groups(bytes(text).strip().translate(None, b"\r\n"))
    return session.gather(_decoded(session, text))


def _decode_groups(digits: bytes) -> bytes:
    if len(digits) % 4 or digits.endswith(b"==="):
        raise ValueError("wrong padding")
    return binascii.a2b_base64(digits, strict_mode=True)


def _decoded(session: Session, text: memoryview) -> Iterator[bytes]:
    left_over, has_ended = b"", False
    for piece in _stripped(session.pieces(text, _PIECE_BYTES)):
        digits = left_over + piece.translate(None, b"\r\n")
        whole = len(digits) - len(digits) % 4
        groups, left_over = digits[:whole], digits[whole:]
        if groups:
            if has_ended:
                raise ValueError("digits after the padding")
            has_ended = groups.endswith(b"=")
            yield _decode_groups(groups)
    if left_over:
        raise ValueError("missing padding")


def _stripped(pieces: Iterator[bytes]) -> Iterator[bytes]:
    """The text without the blanks at either end. Blanks between two pieces shrink to one, or none for line ends."""
    has_begun, gap = False, b""
    for piece in pieces:
        if not has_begun:
            piece = piece.lstrip()
        if content := piece.rstrip():
            yield gap + content
            has_begun, gap = True, b""
        if piece[len(content) :].strip(b"\r\n"):
            gap = b" "
