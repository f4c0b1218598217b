import io
import struct
import zlib
from pathlib import Path

import pytest

from cinbox import Error
from cinbox.abi.crom import decode_crom, encode_crom, read_crom

SAMPLES = Path(__file__).parents[1] / "samples/images"


def version_4(payload, count=1, compressed=False):
    return struct.pack("<4sBBII2x", b"CROM", 4, compressed, count, zlib.crc32(payload)) + payload


def version_3(payload, size, compressed=False):
    return struct.pack("<4sBIBI2x", b"CROM", 3, size, compressed, zlib.crc32(payload)) + payload


def record(address, data, length=None):
    return struct.pack("<QQ", address, len(data) if length is None else length) + data


@pytest.mark.parametrize(("name", "runs"), [("run1_plain", 1), ("run2_zlib", 2), ("run40_v3", 40)])
def test_images_of_code_cin(name, runs):
    assert read_crom(str(SAMPLES / f"{name}.crom"), 1 << 30).read(0x2000, 2) == bytes([runs, 0])


@pytest.mark.parametrize("compress", [False, True])
def test_what_is_written_reads_back(compress):
    pages = [(0, b"a" * 4096), (4096, bytes(4096)), (8192, b"end")]
    image = b"".join(encode_crom(pages, compress))
    assert decode_crom(io.BytesIO(image), 8195).segments(8195) == [pages[0], pages[2]]


def test_a_later_record_overwrites_and_the_rest_is_ignored():
    table = record(4090, b"0123456789") + record(4094, b"\0\0\0x") + record(5000, b"") + b"junk"
    assert decode_crom(io.BytesIO(version_4(table, 3)), 5000).read(4090, 10) == b"0123\0\0\0x89"


def test_version_3_loads_no_more_than_it_declares_or_has():
    assert decode_crom(io.BytesIO(version_3(b"abcdef", 4)), 256).read(0, 6) == b"abcd\0\0"
    assert decode_crom(io.BytesIO(version_3(b"abc", 1 << 31)), 256).read(0, 4) == b"abc\0"


BAD = {
    ".crom file too short": b"CROM\4",
    "Not a .crom file": b"PK" * 20,
    "Unsupported .crom version: 5": b"CROM\5" + bytes(20),
    ".crom header incomplete": b"CROM\4" + bytes(8),
    ".crom checksum mismatch (file corrupted?)": (SAMPLES / "bad_checksum.crom").read_bytes(),
    "Failed to decompress .crom: Error": version_4(b"not zlib", compressed=True),
    "Failed to decompress .crom: the stream": version_4(zlib.compress(record(0, b"a"))[:-2], compressed=True),
    "Segment table incomplete": version_4(record(0, b"abc"), count=0xFFFFFFFF),
    "Segment table larger": version_4(zlib.compress(bytes(5 << 20)), count=0xFFFFFFFF, compressed=True),
    ".crom payload larger than declared": version_3(zlib.compress(bytes(5 << 20)), 16, compressed=True),
    "Address 0x0 out of bounds (memory size 0x1000, access width 4097)": version_3(bytes(5000), 4097),
    f"Address 0x8 out of bounds (memory size 0x1000, access width {2**64 - 1})": version_4(record(8, b"", 2**64 - 1)),
}


@pytest.mark.parametrize("message", BAD)
def test_a_bad_image_is_refused(message, tmp_path):
    path = tmp_path / "bad.crom"
    path.write_bytes(BAD[message])
    with pytest.raises(Error) as raised:
        read_crom(str(path), 4096)
    assert raised.value.message.startswith(message) and raised.value.file == str(path)
