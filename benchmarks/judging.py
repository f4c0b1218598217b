"""The report's tables of judging: `cinbox judge` with one worker and an empty cache.

The first is beside Code CIN, which needs a process for each test, so only a sample is run and the time is scaled up.
The second is for coursework with strings and collections, which Code CIN lacks.
"""

import random
from collections import Counter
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

# Sixty lines. Each student has other names and constants, so that no two compile to the same code.
COURSEWORK = """\
struct Entry {{
    string word
    int count
}}

function clean_{n}(string word) -> string {{
    string letters = ""
    for (int i = 0; i < word.length; i++) {{
        if (word[i] >= 'a' && word[i] <= 'z') {{
            letters += substr(word, i, 1)
        }}
    }}
    return letters
}}

function count_words(list<string> words) -> map<string, int> {{
    var counts = new map<string, int>()
    for (string word : words) {{
        counts[word] += 1
    }}
    return counts
}}

function comes_first(Entry a, Entry b) -> bool {{
    if (a.count != b.count) {{
        return a.count + {n} > b.count + {n}
    }}
    return a.word < b.word
}}

function ranking(map<string, int> counts) -> list<Entry> {{
    var entries = new list<Entry>()
    for (string word, int count : counts) {{
        entries.push({{word, count}})
    }}
    entries.sort(comes_first)
    return entries
}}

function main() -> int {{
    var words = new list<string>()
    var lengths = new set<int>()
    for (string line : read_all().lines()) {{
        for (string raw : line.split(" ")) {{
            string word = clean_{n}(lower(raw))
            if (word != "") {{
                words.push(word)
                lengths.add(word.length + {n})
            }}
        }}
    }}
    list<Entry> entries = ranking(count_words(words))
    println(f"{{words.length}} words, {{entries.length}} different, {{lengths.length}} lengths")
    for (int i = 0; i < min(5, entries.length); i++) {{
        Entry entry = entries[i]
        println(f"{{i + 1}}. {{entry.word}} {{entry.count}}")
    }}
    // Submission {n}.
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


def write_course(folder: Path, submissions: int) -> None:
    (folder / "course").mkdir()
    (folder / "texts").mkdir()
    for n in range(submissions):
        (folder / f"course/{n}.cin").write_text(COURSEWORK.format(n=n))
    chance = random.Random(1)
    vocabulary = ["".join(chance.choices("abcdefgh", k=chance.randint(1, 8))) for _ in range(100)]
    for n in range(TESTS):
        words = chance.choices(vocabulary, k=50 * n + 5)
        ranking = sorted(Counter(words).items(), key=lambda entry: (-entry[1], entry[0]))
        lines = [f"{len(words)} words, {len(ranking)} different, {len(set(map(len, words)))} lengths"]
        lines += [f"{place}. {word} {count}" for place, (word, count) in enumerate(ranking[:5], 1)]
        (folder / f"texts/{n}.in").write_text(", ".join(words).title() + ".\n")
        (folder / f"texts/{n}.out").write_text("\n".join(lines) + "\n")


def coursework(settings: Settings) -> str:
    folder, submissions = settings.scratch, 4 if settings.small else 100
    write_course(folder, submissions)
    figures = run([CINBOX, "judge", folder / "course", "--tests", folder / "texts", "--jobs", 1])
    if not figures.tail.endswith(f"\n{submissions} AC\n".encode()):
        raise Failure(f"The judge's report ends {figures.tail!r}")
    heading = f"{submissions} submissions of {len(COURSEWORK.splitlines())} lines, {TESTS} tests"
    return table(
        [heading, "Seconds", "Processor seconds"], [["`cinbox judge`", figures.seconds, figures.processor_seconds]]
    )
