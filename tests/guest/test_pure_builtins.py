"""The path, hashing and Base64 builtins against Python's own, on seeded inputs, from CIN, assembly and CMS."""

import base64
import hashlib
import itertools
import posixpath
import random
import textwrap
from pathlib import Path

import pytest

import cinbox
from cinbox.abi.host_calls import HOST_CALLS

STRLEN, STRCPY, MALLOC, PRINT = 16, 18, 20, 24  # SYS numbers.


def clean(path):
    return posixpath.normpath(path).replace(b"//", b"/")


def decode(text):
    digits = text.strip().translate(None, b"\r\n")
    try:
        is_padded = len(digits) % 4 == 0 and not digits.endswith(b"===")
        return base64.b64decode(digits, validate=True) if is_padded else b""
    except ValueError:
        return b""


def paths(rng):
    parts = [b"/", b"/", b"/", b".", b"..", b"..", b"a", b"bc", b"\\", b"\xff"]
    return [b"".join(rng.choices(parts, k=rng.randrange(longest))) for longest in [3, 8, 30] * 150]


def texts(rng):
    """Every length around SHA-256's padding, and around where the host takes over."""
    return [bytes(rng.choices(range(1, 256), k=length)) for length in [*range(330), 5000]]


def encodings(rng):
    parts = [b"", b"QU", b"R", b"=", b"==", b" ", b"\n"]
    found = list(map(b"".join, itertools.product(parts, repeat=4)))
    for text in texts(rng)[:100]:
        coded = base64.b64encode(text)
        for extra in (b"", b"\r\n", b"\x0b", b"=", b"-", b"\xc2\xa0"):
            at = rng.choice([0, len(coded), rng.randint(0, len(coded))])
            found.append(coded[:at] + extra + coded[at:])
    return found


# Each builtin's oracle, and what makes the values of each of its parameters.
BUILTINS = {
    "path_join": (lambda a, b: clean(b"/".join(filter(None, (a, b)))) if a or b else b"", [paths, paths]),
    "path_basename": (lambda path: posixpath.basename(path.rstrip(b"/")) or path[:1] or b".", [paths]),
    "path_dirname": (lambda path: clean(posixpath.dirname(path)), [paths]),
    "sha256": (lambda text: hashlib.sha256(text).hexdigest().encode(), [texts]),
    "base64_encode": (base64.b64encode, [texts]),
    "base64_decode": (decode, [encodings]),
}


def rows_of(name):
    """Pairs of arguments and result."""
    oracle, makers = BUILTINS[name]
    rng = random.Random(name)
    return [(row, oracle(*row)) for row in zip(*(make(rng) for make in makers), strict=True)]


@pytest.mark.parametrize("name", BUILTINS)
def test_cin(name):
    arguments = ", ".join(["codec_hex_decode(input_str())"] * len(BUILTINS[name][1]))
    loop = f"for (int n = input(); n > 0; n--) println(codec_hex_encode({name}({arguments})))"
    program = cinbox.compile(f'import "codec.cin"\nfunction main() {{ {loop} }}', cache=False, lazy=True)
    rows = rows_of(name)
    lines = [str(len(rows)), *(argument.hex() for row, _ in rows for argument in row)]
    printed = program.run(stdin="\n".join(lines).encode()).stdout.decode().splitlines()
    for (row, expected), line in zip(rows, printed, strict=True):
        assert bytes.fromhex(line) == expected, row


@pytest.mark.parametrize("name", BUILTINS)
@pytest.mark.parametrize("offset", [None, 0, 5])
def test_assembly(name, offset):
    """With an offset, the last argument lies that far into the free heap, where the result goes."""
    rows = [(row, expected) for row, expected in rows_of(name) if 0 not in expected]
    last = len(BUILTINS[name][1]) - 1
    data = b"".join(argument + b"\0" for row, _ in rows for argument in row)
    last_argument = "mov x11, x10"
    if offset is not None:
        last_argument = f"mov x0, 0\n sys {MALLOC}\n add x0, {offset}\n mov x11, x0\n mov x1, x10\n sys {STRCPY}"
    source = f"""
        main:   mov x10, rows
                mov x9, {len(rows)}
        again:  mov x12, x10
                {"call skip" if last else ""}
                {last_argument}
                call skip
                mov x0, x12
                mov x{last}, x11
                sys {HOST_CALLS[name].number}
                sys {PRINT}
                mov x0, mark
                sys {PRINT}
                dec x9
                cbnz x9, again
                halt
        skip:   mov x0, x10
                sys {STRLEN}
                add x10, x0
                inc x10
                ret
        .data
        mark:   asciz "<end>"
        rows:   db {", ".join(map(str, data))}
    """
    program = cinbox.compile(source, language="asm", cache=False, lazy=True)
    printed = program.run(mem_size=1 << 20).stdout.split(b"<end>")[:-1]
    for (row, expected), result in zip(rows, printed, strict=True):
        assert result == expected, row


def test_cms_calls_them_as_host_builtins():
    listing = """
        .func main
            .stvarb 1, cms#string
            call %1, host#path_join, "a/b" "../c"
            call %1, host#base64_encode, %1
            call %0, Chill#Core#print, %1
            ret
    """
    program = cinbox.compile(textwrap.dedent(listing), language="cms", cache=False)
    assert program.run().stdout == base64.b64encode(b"a/c")


def test_a_stored_listing_of_assembly_runs():
    """Version 0.1.0 wrote it from the assembly beside it, and it calls these builtins as `held#NAME`."""
    folder = Path(__file__).parents[1] / "samples/listings"
    printed = [
        cinbox.compile((folder / f"pure_builtins.{language}").read_text(), language=language, cache=False).run().stdout
        for language in ("cms", "asm")
    ]
    assert printed == [b"a/b/d" + b"c" + b"a/b" + hashlib.sha256(b"a/b//c").hexdigest().encode()] * 2


def test_zero_bytes_are_kept(run_main):
    statements = """string z = base64_decode("YQBi")
        print(path_join(z, "./" + z), " ", path_basename(z), " ", base64_encode(z), " ", sha256(z))"""
    assert run_main(statements) == "a\0b/a\0b a\0b YQBi " + hashlib.sha256(b"a\0b").hexdigest()
