"""Runs random programs at every level and on every collector, and reports those whose output or error differs.

python tests/differential.py [COUNT [FIRST_SEED]]
"""

import sys

from random_programs import bundle

import cinbox

BUNDLE = 5  # Programs to a file, which share the cost of compiling the runtime.
SETTINGS = [
    (0, {"gc": "arena"}),
    (1, {"gc": "refcount", "collect_always": True}),
    (2, {"gc": "mark-sweep", "collect_always": True}),
    (3, {"gc": "mark-sweep", "trusted": True, "interruptible": False}),
]


def outcome(program, number, options):
    try:
        return program.run(args=[str(number)], **options).stdout, None
    except cinbox.RunError as error:
        return error.stdout, (str(error), [(frame.function, str(frame.location)) for frame in error.stack])


def disagreements(first_seed, settings=SETTINGS):
    """Of one bundle: each seed and level that differs from level 0, and how many programs ended in an error."""
    seeds = range(first_seed, first_seed + BUNDLE)
    source = bundle(seeds)
    programs = [(level, cinbox.compile(source, optimize=level, cache=False), options) for level, options in settings]
    found, errors = [], 0
    for number, seed in enumerate(seeds):
        expected, *others = [(level, outcome(program, number, options)) for level, program, options in programs]
        errors += expected[1][1] is not None
        found += [(seed, level) for level, result in others if result != expected[1]]
    return found, errors


def main(count=1000, first_seed=0):
    failed = errors = 0
    for seed in range(first_seed, first_seed + count, BUNDLE):
        found, stopped = disagreements(seed)
        failed, errors = failed + len(found), errors + stopped
        for each in found:
            print("seed {} differs at level {}".format(*each), flush=True)
    print(f"{count} programs, {errors} of which end in a run-time error; {failed} disagreements")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
