"""A seeded mutation fuzzer: `python tests/fuzzing.py [TARGET ...] [--seconds N]`.

A target is a corpus and a function of bytes. The function may return, or raise a `cinbox.Error` that names its file
(and its line, in source text). Anything else is a finding, and so is too much time or memory.
"""

import argparse
import faulthandler
import functools
import io
import os
import random
import re
import resource
import signal
import sys
import tempfile
import time
import traceback
import zlib
from collections.abc import Callable
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import random_objects

import cinbox
from cinbox.abi.crom import read_crom
from cinbox.abi.faults import FAULTS
from cinbox.abi.wire import Unmetered, decode_frame, encode_frame, read_frames

TESTS = Path(__file__).parent
SECONDS_PER_INPUT = 10  # Of processor time.
MOST_BYTES = 2 << 30
PIECE = re.compile(rb"\w+|\s+|.", re.S)
WORD = re.compile(rb"\w+")
AWKWARD = [
    *rb"0 1 -1 64 65536 2147483648 9223372036854775807 18446744073709551616 1e999 0x ( ) [ ] { } \ /* // ; # '".split(),
    *[b'"', b"\0", b"\xff", b"\xff" * 8, b"\n", b"\r", b"\t", "（".encode(), "é".encode()],
]
CIN_FORMS = [  # Each may stand where a name or a type stood.
    *b"null this var new class struct function void T int float bool string length main println".split(),
    *b"list<int> list<T> list<void> map<string,int> set<float> heap<bool> list<list<int>> int[] new(T)".split(),
    *b'{} {{}} {1,2} {null} f"{this}" f"{1:{2}}" f"{{" f"{null:>5}" "".chars() function() function(){}'.split(),
    *[b"new list<int>", b"new heap<int>(null)", b"function(int) -> T", b"function(int x) -> int { return x }"],
]


class Target(NamedTuple):
    corpus: list
    run: Callable
    pieces: list = AWKWARD  # What a mutation may put in.
    is_packed: bool = False  # Whether it is MessagePack.


def files(*patterns):
    """A corpus: the small files under tests/ that match."""
    paths = sorted(path for pattern in patterns for path in TESTS.glob(pattern))
    return [path.read_bytes() for path in paths if path.stat().st_size < 20_000]


def run_as(language):
    def run(data):
        program = cinbox.compile(data, language=language, cache=False, lazy=True)
        try:
            program.run(mem_size=1 << 22, max_instructions=200_000, max_output=100_000)
        except cinbox.CompileError as error:
            assert all(each.line for each in error.errors), f"no line: {error}"

    return run


def read_image(data):
    """With its checksum put right, or no mutation would get past it."""
    with tempfile.NamedTemporaryFile() as file:
        file.write(data[:10] + zlib.crc32(data[16:]).to_bytes(4, "little") + data[14:] if len(data) > 16 else data)
        file.flush()
        read_crom(file.name, 1 << 30)


def run_binary(data):
    """The container's checksum is put right too."""
    if data.startswith(b"CINBOX"):
        data = data[:8] + zlib.crc32(data[12:]).to_bytes(4, "little") + data[12:]
    program = cinbox.compile(data, language="bin", cache=False, lazy=True)
    program.run(mem_size=1 << 22, max_instructions=200_000, max_output=100_000)


def read_channel(data):
    for frame in read_frames(io.BytesIO(data).read, "pipe"):
        framed(decode_frame(frame, Unmetered()))


def framed(value):
    return encode_frame(value, Unmetered()).with_length()


@functools.cache
def sample_program(name):
    return cinbox.load(TESTS / "saved" / name)


def load_state(name):
    """The checksum is put right. Data that is accepted must then be safe to run on, and to save."""

    def run(data):
        with cinbox.VM(sample_program(name), mem_size=1 << 22, max_instructions=200_000) as vm:
            vm.load(data[:12] + zlib.crc32(data[16:]).to_bytes(4, "little") + data[16:])
            vm.load(vm.save())
            try:
                vm.call("report")
            except cinbox.RunError as error:
                assert FAULTS["wild"].message not in error.message

    return run


def with_bytes_changed(chance, data):
    """Most other changes to MessagePack leave it malformed, and so never reach the values."""
    changed = bytearray(data)
    for _ in range(chance.choice([1, 1, 2, 3])):
        at = chance.randrange(len(data))
        changed[at] = chance.choice([chance.randrange(256), chance.randrange(16), data[at] ^ 1, chance.choice(data)])
    return bytes(changed)


CHANNEL_VALUES = [None, 2**40, 1.5, "text", Fraction(1, 3), [True, [False]], {"key": [1, 2], 3: {}}]
TARGETS = {
    "channel": Target([framed(each) * 2 for each in [*CHANNEL_VALUES, CHANNEL_VALUES]], read_channel),
    "crom": Target(files("samples/images/*.crom"), read_image),
    "cin": Target(files("cases/cin/**/*.cin", "../examples/*.cin"), run_as("cin"), AWKWARD + CIN_FORMS),
    "objects": Target([random_objects.bundle([seed]).encode() for seed in range(100)], run_as("cin"), CIN_FORMS),
    "asm": Target(files("cases/asm/*.asm", "cases/asm/*.pl", "cases/memory/*.asm"), run_as("asm")),
    "bin": Target(files("samples/images/*.bin"), run_binary),
    "cms": Target(files("cases/cms/*.cms"), run_as("cms")),
    "chill": Target(files("cases/chill/*.chl"), run_as("chill")),
    "cin-state": Target(files("saved/sample.cin.state"), load_state("sample.cin"), is_packed=True),
    "chill-state": Target(files("saved/sample.chl.state"), load_state("sample.chl"), is_packed=True),
}


def with_a_line_moved(chance, data):
    """A statement in another scope, or in another order, often still compiles, and so reaches the later stages."""
    lines = data.split(b"\n")
    at = chance.randrange(len(lines))
    line = lines[at]
    if chance.random() < 0.5:
        del lines[at]
    lines.insert(max(0, at + chance.randint(-8, 8)), line)
    return b"\n".join(lines)


def mutate(chance, target):
    """Mostly whole words change, so that an input gets past the first stage."""
    original = chance.choice(target.corpus)
    if target.is_packed and chance.random() < 0.9:
        return with_bytes_changed(chance, original)
    if chance.random() < 0.25:
        return with_a_line_moved(chance, original)
    pieces = PIECE.findall(original) or [b""]
    for _ in range(chance.choice([1, 1, 1, 2, 4])):
        donor = PIECE.findall(chance.choice(target.corpus)) or [b""]
        at, start, count = chance.randrange(len(pieces)), chance.randrange(len(donor)), chance.choice([1, 1, 2, 5, 20])
        match chance.randrange(10):
            case 0:
                pieces[at : at + count] = [b""]
            case 1:
                pieces[at:at] = donor[start : start + count]
            case 2:
                pieces[at:at] = pieces[at : at + count] * chance.choice([1, 2, 50, 1500])
            case 3:
                pieces[at] = chance.choice(target.pieces)
            case 4:
                pieces[at] = chance.randbytes(len(pieces[at]))
            case 5:
                pieces[at:] = chance.choice([[b""], donor[start:]])
            case _:
                words = [place for place, piece in enumerate(pieces) if WORD.fullmatch(piece)] or [at]
                is_foreign = chance.random() < 0.25
                word = chance.choice(target.pieces) if is_foreign else pieces[chance.choice(words)]
                pieces[chance.choice(words)] = word
    return b"".join(pieces)[:200_000]


def too_slow(number, frame):
    raise AssertionError(f"more than {SECONDS_PER_INPUT} s")


def fault_of(function, data):
    signal.setitimer(signal.ITIMER_PROF, SECONDS_PER_INPUT)
    faulthandler.dump_traceback_later(10 * SECONDS_PER_INPUT, exit=True)  # No signal stops native code.
    try:
        function(data)
    except Exception as error:
        if not (isinstance(error, cinbox.Error) and error.file):
            return error
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        faulthandler.cancel_dump_traceback_later()
    return None


def fuzz(name, seed, seconds, most_inputs, folder):
    """Saves the first input of each kind of finding, and returns how many kinds there were."""
    target = TARGETS[name]
    chance, deadline, kinds, inputs = random.Random(seed), time.monotonic() + seconds, set(), 0
    while inputs != most_inputs and time.monotonic() < deadline:
        inputs += 1
        data = mutate(chance, target)
        (folder / "latest").write_bytes(data)  # In case the process dies.
        if error := fault_of(target.run, data):
            place = traceback.extract_tb(error.__traceback__)[-1]
            if (kind := (type(error), place.filename, place.lineno)) not in kinds:
                kinds.add(kind)
                print(f"FINDING {(folder / 'latest').replace(folder / f'{name}-{seed}-{inputs}')}")
                traceback.print_exception(error, limit=-4, file=sys.stdout)
    print(f"{name}: {inputs} inputs, {len(kinds)} kinds of finding", flush=True)
    return len(kinds)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", default=TARGETS, help=f"of {', '.join(TARGETS)}; all by default")
    parser.add_argument("--seconds", type=float, default=60, help="for each target")
    parser.add_argument("--inputs", type=int, help="stop each target after this many")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    parser.add_argument("--folder", type=Path, help="for the findings")
    given = parser.parse_args()
    folder = given.folder or Path(tempfile.mkdtemp(prefix="cinbox-fuzz-"))
    print(f"seed {given.seed}, findings go to {folder}", flush=True)
    os.environ["CINBOX_VERIFY_IR"] = "1"
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_BYTES, MOST_BYTES))
    signal.signal(signal.SIGPROF, too_slow)
    faulthandler.enable()
    return min(1, sum(fuzz(name, given.seed, given.seconds, given.inputs, folder) for name in given.targets))


if __name__ == "__main__":
    sys.exit(main())
