"""The report's table of judging: `cinbox judge` with one worker and an empty cache, beside Code CIN.

Code CIN needs a process for each test, so only a sample is run, and the time is scaled up.
"""

import random
from pathlib import Path

from timing import CINBOX, CODECIN_FLAGS, Failure, Settings, run, table

TESTS = 10
SAMPLE = 20  # Code CIN runs one test in this many.

# Only builtins that Code CIN has too.
SUBMISSION = """
int numbers[1000]

function sort_{n}(int count) {{
    for (int i = 1; i < count; i++) {{
        int value = numbers[i]
        int j = i - 1
        while (j >= 0 && numbers[j] > value) {{
            numbers[j + 1] = numbers[j]
            j--
        }}
        numbers[j + 1] = value
    }}
}}

function main() -> int {{
    int count = input()
    for (int i = 0; i < count; i++) {{ numbers[i] = input() + {n} }}
    sort_{n}(count)
    int sum = 0
    for (int i = 0; i < count; i++) {{ sum += numbers[i] - {n} }}
    println("median " + int_to_str(numbers[idiv(count, 2)] - {n}))
    println(sum)
    return 0
}}
"""


def write_class(folder: Path, submissions: int) -> None:
    (folder / "class").mkdir()
    (folder / "tests").mkdir()
    for n in range(submissions):
        (folder / f"class/{n}.cin").write_text(SUBMISSION.format(n=n))
    chance = random.Random(1)
    for n in range(TESTS):
        numbers = [chance.randrange(10**6) for _ in range(20 * n + 1)]
        (folder / f"tests/{n}.in").write_text("".join(f"{each}\n" for each in [len(numbers), *numbers]))
        (folder / f"tests/{n}.out").write_text(f"median {sorted(numbers)[len(numbers) // 2]}\n{sum(numbers)}\n")


def judging(settings: Settings) -> str:
    folder, submissions = settings.scratch, 4 if settings.small else 100
    write_class(folder, submissions)
    ours = run([CINBOX, "judge", folder / "class", "--tests", folder / "tests", "--jobs", 1])
    if not ours.tail.endswith(f"{submissions} AC\n".encode()):
        raise Failure(f"The judge's report ends {ours.tail!r}")

    theirs = 0.0
    for n in range(0, submissions, SAMPLE // TESTS):
        test = folder / f"tests/{n * TESTS // submissions}"
        command = [settings.codecin, *CODECIN_FLAGS, "--sandbox", folder / f"class/{n}.cin"]
        figures = run(command, stdin=test.with_suffix(".in"), with_peak=False)
        if figures.tail != test.with_suffix(".out").read_bytes():
            raise Failure(f"Code CIN's output ends {figures.tail!r}")
        theirs += SAMPLE * figures.seconds

    rows = [["`cinbox judge`", ours.seconds, 1.0], ["Code CIN", theirs, theirs / ours.seconds]]
    return table([f"{submissions} submissions, {TESTS} tests", "Seconds", "Times cinbox's"], rows)
