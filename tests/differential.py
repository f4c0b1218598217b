"""Runs random CIN and Chill programs at every level and on every collector, and reports those that differ.

It compares output, errors and call stacks, and under the same collector also the memory that holds the globals.

python tests/differential.py [COUNT [FIRST_SEED [KIND ...]]]
"""

import sys
from collections.abc import Callable
from typing import NamedTuple

import random_chill
import random_kernels
import random_objects
import random_programs

import cinbox
from cinbox.passes.optimiser import heat

BUNDLE = 5  # Programs to a file, which share the cost of compiling the runtime.
DATA_BYTES = 2 << 20  # More than the globals of a bundle take.
MAX_OUTPUT = 1 << 20
TOO_BIG = ("too big",)  # Out of output or of heap, as the text of a tangle of objects may be.
SETTINGS = [
    (0, {"gc": "arena"}),
    (1, {"gc": "refcount", "collect_always": True}),
    (2, {"gc": "mark-sweep", "collect_always": True}),
    (2, {"gc": "arena", "interruptible": False}),
    (3, {"gc": "mark-sweep", "trusted": True, "interruptible": False}),
]


class Kind(NamedTuple):
    language: str
    bundle: Callable  # From seeds to the source of their programs.
    compares_memory: bool = True


KINDS = {
    "arrays": Kind("cin", random_programs.bundle),
    "kernels": Kind("cin", random_kernels.bundle),
    # A closure holds the number of its function, and each level numbers them in its own order.
    "objects": Kind("cin", random_objects.bundle, compares_memory=False),
    "chill": Kind("chill", random_chill.bundle),
}


class Outcome(NamedTuple):
    stdout: bytes
    error: tuple | None
    data: bytes | None  # Only under the arena: other collectors give objects other addresses.

    def agrees_with(self, expected):
        return (self.stdout, self.error) == (expected.stdout, expected.error) and self.data in (None, expected.data)


def outcome(program, number, options, with_memory):
    text = str(number)
    with cinbox.Process(program, args=[text], stdin=text.encode(), max_output=MAX_OUTPUT, **options) as process:
        error = None
        try:
            process.run()
        except (cinbox.OutputLimitError, cinbox.HeapExhaustedError):
            error = TOO_BIG
        except cinbox.RunError as raised:
            error = str(raised), [(frame.function, str(frame.location)) for frame in raised.stack]
        data = process.memory.read_block(0, DATA_BYTES) if with_memory and options["gc"] == "arena" else None
        return Outcome(process.stdout, error, data)


def disagreements(first_seed, kind):
    """Of one bundle: each seed and level that differs from level 0, and how many programs ended in an error."""
    seeds = range(first_seed, first_seed + BUNDLE)
    language, bundle, with_memory = KINDS[kind]
    source = bundle(seeds)
    programs = {level: cinbox.compile(source, language=language, optimize=level, cache=False) for level in range(4)}
    found, errors = [], 0
    for number, seed in enumerate(seeds):
        outcomes = [(level, outcome(programs[level], number, options, with_memory)) for level, options in SETTINGS]
        (_, expected), *others = outcomes
        errors += expected.error is not None
        if expected.error is TOO_BIG:
            continue  # How far it gets depends on the collector.
        found += [(seed, level) for level, result in others if not result.agrees_with(expected)]
    return found, errors


def main(count=1000, first_seed=0, kinds=()):
    failed = errors = 0
    for seed in range(first_seed, first_seed + count, BUNDLE):
        for kind in kinds or KINDS:
            found, stopped = disagreements(seed, kind)
            failed, errors = failed + len(found), errors + stopped
            for each in found:
                print("{} seed {} differs at level {}".format(kind, *each), flush=True)
    print(f"{count} programs of each kind, {errors} of which end in a run-time error; {failed} disagreements")
    return bool(failed)


if __name__ == "__main__":
    heat.FEW_RUNS = 1  # The loops of these programs are short, and must be optimised all the same.
    sys.exit(main(*map(int, sys.argv[1:3]), kinds=sys.argv[3:]))
