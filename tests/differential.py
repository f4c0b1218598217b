"""Runs random CIN and Chill programs at every level and on every collector, and reports those that differ.

It compares output, errors and call stacks, and under the same collector also the memory that holds the globals.

python tests/differential.py [COUNT [FIRST_SEED]]
"""

import sys
from typing import NamedTuple

import random_chill
import random_programs

import cinbox
from cinbox.passes.optimiser import heat

BUNDLE = 5  # Programs to a file, which share the cost of compiling the runtime.
LANGUAGES = {"cin": random_programs.bundle, "chill": random_chill.bundle}
DATA_BYTES = 2 << 20  # More than the globals of a bundle take.
SETTINGS = [
    (0, {"gc": "arena"}),
    (1, {"gc": "refcount", "collect_always": True}),
    (2, {"gc": "mark-sweep", "collect_always": True}),
    (2, {"gc": "arena", "interruptible": False}),
    (3, {"gc": "mark-sweep", "trusted": True, "interruptible": False}),
]


class Outcome(NamedTuple):
    stdout: bytes
    error: tuple | None
    data: bytes | None  # Only under the arena: other collectors give objects other addresses.

    def agrees_with(self, expected):
        return (self.stdout, self.error) == (expected.stdout, expected.error) and self.data in (None, expected.data)


def outcome(program, number, options):
    with cinbox.Process(program, args=[str(number)], stdin=str(number).encode(), **options) as process:
        error = None
        try:
            process.run()
        except cinbox.RunError as raised:
            error = str(raised), [(frame.function, str(frame.location)) for frame in raised.stack]
        data = process.memory.read_block(0, DATA_BYTES) if options["gc"] == "arena" else None
        return Outcome(process.stdout, error, data)


def disagreements(first_seed, language):
    """Of one bundle: each seed and level that differs from level 0, and how many programs ended in an error."""
    seeds = range(first_seed, first_seed + BUNDLE)
    source = LANGUAGES[language](seeds)
    programs = {level: cinbox.compile(source, language=language, optimize=level, cache=False) for level in range(4)}
    found, errors = [], 0
    for number, seed in enumerate(seeds):
        (_, expected), *others = [(level, outcome(programs[level], number, options)) for level, options in SETTINGS]
        errors += expected.error is not None
        found += [(seed, level) for level, result in others if not result.agrees_with(expected)]
    return found, errors


def main(count=1000, first_seed=0):
    failed = errors = 0
    for seed in range(first_seed, first_seed + count, BUNDLE):
        for language in LANGUAGES:
            found, stopped = disagreements(seed, language)
            failed, errors = failed + len(found), errors + stopped
            for each in found:
                print("{} seed {} differs at level {}".format(language, *each), flush=True)
    print(f"{count} programs in each language, {errors} of which end in a run-time error; {failed} disagreements")
    return bool(failed)


if __name__ == "__main__":
    heat.FEW_RUNS = 1  # The loops of these programs are short, and must be optimised all the same.
    sys.exit(main(*map(int, sys.argv[1:])))
