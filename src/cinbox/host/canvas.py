"""The `canvas` capability. Shapes are clipped before they are drawn, and a row takes memory once it is drawn on."""

from __future__ import annotations

import codecs
import os
import struct
import sys
import zlib
from collections.abc import Iterator
from contextlib import suppress
from math import isqrt

from ..base.errors import RunError
from .files import save, temp_dir
from .font import ADVANCE, dots
from .session import Session, fails, too_large

_LONGEST_SIDE = 100_000
_MOST_PIXELS = 1 << 28
_STEPS_PER_RUN = 128
_ROWS_PER_BAND = 256
_BYTES_PER_ROW = 160  # What Python needs besides the pixels.
_VIEWERS = {"darwin": b"open", "win32": b"explorer"}


class _Picture:
    def __init__(self, session: Session) -> None:
        self.start(0, 0)

    def start(self, width: int, height: int) -> None:
        self.width, self.height = width, height
        self.pen = bytes(3)
        self.white = b"\xff" * 3 * width
        self.rows: dict[int, bytearray] = {}

    def paint(self, session: Session, left: int, right: int, top: int, bottom: int) -> None:
        """The right and bottom edges are not included."""
        if left < 0 or top < 0 or right > self.width or bottom > self.height:
            left, right, top, bottom = max(left, 0), min(right, self.width), max(top, 0), min(bottom, self.height)
        if left >= right or top >= bottom:
            session.spend(_STEPS_PER_RUN)
            return
        while bottom - top > _ROWS_PER_BAND:  # The limits are tested after each band.
            self.paint(session, left, right, top, top + _ROWS_PER_BAND)
            top += _ROWS_PER_BAND
        run = self.pen * (right - left)
        for y in range(top, bottom):
            if y not in self.rows:
                self._add_row(session, y)
            self.rows[y][3 * left : 3 * right] = run
        session.spend((bottom - top) * (_STEPS_PER_RUN + (len(run) >> 3)))

    def _add_row(self, session: Session, y: int) -> None:
        if (len(self.rows) + 1) * (len(self.white) + _BYTES_PER_ROW) > session.allowance:
            raise too_large("canvas", session.allowance)
        self.rows[y] = bytearray(self.white)
        session.work(len(self.white))


def canvas(session: Session, width: int, height: int) -> None:
    width, height = max(1, width), max(1, height)
    if max(width, height) > _LONGEST_SIDE:
        raise RunError(f"Canvas too large: {width} x {height} has a side of more than {_LONGEST_SIDE} pixels")
    if width * height > _MOST_PIXELS:
        raise RunError(f"Canvas too large: {width} x {height} is more than {_MOST_PIXELS} pixels")
    session.part(_Picture).start(width, height)
    session.work(3 * width)


def set_color(session: Session, rgb: int) -> None:
    session.part(_Picture).pen = (rgb & 0xFFFFFF).to_bytes(3)


def fill_rect(session: Session, x: int, y: int, width: int, height: int) -> None:
    session.part(_Picture).paint(session, x, x + width, y, y + height)


def fill_circle(session: Session, x: int, y: int, radius: int) -> None:
    picture = session.part(_Picture)
    for row in range(max(y - radius, 0), min(y + radius + 1, picture.height)):
        reach = isqrt(radius**2 - (row - y) ** 2)
        picture.paint(session, x - reach, x + reach + 1, row, row + 1)


def draw_line(session: Session, x0: int, y0: int, x1: int, y1: int) -> None:
    picture = session.part(_Picture)
    is_steep = abs(y1 - y0) > abs(x1 - x0)
    start, end, side, rise = (y0, y1, x0, x1 - x0) if is_steep else (x0, x1, y0, y1 - y0)
    steps, edge = abs(end - start) or 1, picture.height if is_steep else picture.width
    for along in range(max(min(start, end), 0), min(max(start, end) + 1, edge)):
        risen = (2 * abs((along - start) * rise) + steps - 1) // (2 * steps)  # The nearest; a half rounds down.
        across = side + (risen if rise > 0 else -risen)
        x, y = (across, along) if is_steep else (along, across)
        picture.paint(session, x, x + 1, y, y + 1)


def draw_text(session: Session, x: int, y: int, text: memoryview) -> None:
    picture = session.part(_Picture)
    capitals = (piece.upper() for piece in session.pieces(text))
    for characters in codecs.iterdecode(capitals, "utf-8", "surrogateescape"):
        for place in range(max(0, -x // ADVANCE), min(len(characters), (picture.width - x) // ADVANCE + 1)):
            for column, row in dots(characters[place]):
                left = x + place * ADVANCE + column
                picture.paint(session, left, left + 1, y + row, y + row + 1)
        x += len(characters) * ADVANCE


def _png(session: Session, picture: _Picture) -> Iterator[bytes]:
    def chunk(kind: bytes, data: bytes) -> bytes:
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    yield b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", struct.pack(">IIBBBBB", picture.width, picture.height, 8, 2, 0, 0, 0))
    compressor = zlib.compressobj()
    for y in range(picture.height):
        session.work(8 * (_STEPS_PER_RUN + len(picture.white)))
        if data := compressor.compress(b"\0" + picture.rows.get(y, picture.white)):
            yield chunk(b"IDAT", data)
    yield chunk(b"IDAT", compressor.flush()) + chunk(b"IEND", b"")


@fails(-1)
def save_png(session: Session, path: bytes) -> int:
    picture = session.part(_Picture)
    if not picture.width:
        return -1
    save(session, path, _png(session, picture))
    return 0


def show_canvas(session: Session) -> int:
    import subprocess
    import threading

    from .processes import start

    path = session.locate(os.path.join(temp_dir(session), b"cinbox-canvas-%s.png" % os.urandom(8).hex().encode()))
    if save_png(session, path):
        return -1
    with suppress(OSError):
        viewer = start(session, [_VIEWERS.get(sys.platform, b"xdg-open"), path], subprocess.DEVNULL, own_group=True)
        threading.Thread(target=viewer.wait, daemon=True).start()  # Leaves no zombie.
    return 0
