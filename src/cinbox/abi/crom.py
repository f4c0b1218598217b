"""Memory images, interchangeable with Code CIN's: version 4 is read and written, version 3 only read."""

from __future__ import annotations

import io
import struct
import zlib
from collections.abc import Callable, Iterable

from ..base.errors import Error, Location
from .faults import out_of_bounds
from .pages import ZERO_PAGE, Pages, Segment
from .segments import PIECE_BYTES, BadImage, encode_segments, read_segments

_MAGIC = b"CROM"
_VERSION_4 = struct.Struct("<4sBBII2x")  # Magic, version, flags, records, checksum.
_VERSION_3 = struct.Struct("<4sBIBI2x")  # Magic, version, image size, flags, checksum.
_COMPRESSED = 1
_VERSION_3_SLACK = 4 << 20


def encode_crom(pages: Iterable[Segment], compress: bool = True) -> list[bytes]:
    """The file, in pieces. Pages of zeros are left out."""
    compressor = zlib.compressobj(6)
    records = encode_segments(page for page in pages if not ZERO_PAGE.startswith(page[1]))
    payload = [compressor.compress(record) if compress else record for record in records]
    count, checksum = len(payload), 0
    if compress:
        payload.append(compressor.flush())
    for piece in payload:
        checksum = zlib.crc32(piece, checksum)
    return [_VERSION_4.pack(_MAGIC, 4, compress, count, checksum), *payload]


def read_crom(path: str, mem_size: int) -> Pages:
    try:
        with open(path, "rb") as file:
            return decode_crom(file, mem_size)
    except FileNotFoundError:
        raise Error(f"File '{path}' not found") from None
    except OSError as error:
        raise Error(f"Cannot read '{path}': {error.strerror}") from None
    except BadImage as error:
        error.location = Location(path)
        raise


def decode_crom(file: io.BufferedIOBase, mem_size: int) -> Pages:
    header = file.read(_VERSION_4.size)
    if len(header) < 8:
        raise BadImage(".crom file too short")
    if not header.startswith(_MAGIC):
        raise BadImage("Not a .crom file")
    if (version := header[4]) not in (3, 4):
        raise BadImage(f"Unsupported .crom version: {version}")
    if len(header) < _VERSION_4.size:
        raise BadImage(".crom header incomplete")
    if version == 4:
        _, _, flags, count, checksum = _VERSION_4.unpack(header)
    else:
        _, _, count, flags, checksum = _VERSION_3.unpack(header)
    payload = file.read()
    if zlib.crc32(payload) != checksum:
        raise BadImage(".crom checksum mismatch (file corrupted?)")
    read = _Inflater(payload).read if flags & _COMPRESSED else io.BytesIO(payload).read
    pages = (read_segments if version == 4 else _read_flat_image)(read, count, mem_size)
    read(1)  # A stream that ends here has its own checksum tested.
    return pages


def _read_flat_image(read: Callable[[int], bytes], image_size: int, mem_size: int) -> Pages:
    pages, length, wanted = Pages(), 0, min(image_size, mem_size)
    while piece := read(PIECE_BYTES):
        pages.write(length, piece[: max(0, wanted - length)], commit_zeros=False)
        length += len(piece)
        if length > wanted + _VERSION_3_SLACK:
            if image_size <= mem_size:
                raise BadImage(".crom payload larger than declared")
            length = image_size
            break
    if (length := min(length, image_size)) > mem_size:
        raise BadImage(out_of_bounds(0, mem_size, length))
    return pages


class _Inflater:
    """Inflates no more than is asked for."""

    def __init__(self, stream: bytes) -> None:
        self._stream = io.BytesIO(stream)
        self._zlib = zlib.decompressobj()

    def read(self, count: int) -> bytes:
        data = b""
        while len(data) < count and not self._zlib.eof:
            given = self._zlib.unconsumed_tail or self._stream.read(1 << 14)
            try:
                piece = self._zlib.decompress(given, count - len(data))
            except zlib.error as error:
                raise BadImage(f"Failed to decompress .crom: {error}") from None
            if not (piece or given or self._zlib.eof):
                raise BadImage("Failed to decompress .crom: the stream is cut short")
            data += piece
        return data
