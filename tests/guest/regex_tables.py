"""Run this file to rewrite the Unicode tables of regular expressions.

The characters are those of this Python's `unicodedata`. Their scripts need `pip install unicodedataplus`.
"""

import sys
import textwrap
import unicodedata
from collections import defaultdict
from pathlib import Path

import unicodedataplus

from cinbox.front.unit import GUEST

PAIRS = 0
TEMPLATE = """\
// Unicode {version}'s general categories, scripts and letter cases. tests/guest/regex_tables.py writes this file.

// An entry is `[NAME]` and then its ranges, each as `GAP+EXTENT,`. A range starts GAP after the last code point of the
// one before it, or after 0, and ends EXTENT further on. Line ends mean nothing.
const string CATEGORIES = "
{categories}"

const string SCRIPTS = "
{scripts}"

// The cases of a letter form a ring, of at most this many.
const int MOST_CASES = {most_cases}

// In the place of a distance: the run is pairs of neighbours, and each is the other's next case.
const int PAIRS = {pairs}

// Each code point from `first` to `last` has its next case `distance` further on.
struct CaseRun {{
    int first
    int last
    int distance
}}

CaseRun CASE_RUNS[{run_count}] = {{
{runs}
}}
"""


def table(characters, property_of):
    ranges = defaultdict(list)
    for character in characters:
        own, code = ranges[property_of(character)], ord(character)
        if own and own[-1][1] == code - 1:
            own[-1][1] = code
        else:
            own.append([code, code])
    words = []
    for name in sorted(ranges):
        words.append(f"[{name}]")
        previous = 0
        for first, last in ranges[name]:
            words.append(f"{first - previous}+{last - first},")
            previous = last
    return textwrap.fill(" ".join(words), 136).replace(" ", "")


def case_rings(characters):
    by_folding = defaultdict(list)
    for character in characters:
        by_folding[character.casefold()].append(ord(character))
    return [ring for ring in by_folding.values() if len(ring) > 1]


def case_runs(rings):
    steps = []
    for ring in rings:
        if ring == [ring[0], ring[0] + 1]:
            steps.append((*ring, PAIRS))
        else:
            steps += [(code, code, after - code) for code, after in zip(ring, ring[1:] + ring[:1], strict=True)]
    runs = []
    for first, last, distance in sorted(steps):
        if runs and runs[-1][1:] == [first - 1, distance]:
            runs[-1][1] = last
        else:
            runs.append([first, last, distance])
    return runs


def source():
    assigned = [each for each in map(chr, range(sys.maxunicode + 1)) if unicodedata.category(each) != "Cn"]
    with_script = [each for each in assigned if unicodedataplus.script(each) != "Unknown"]
    rings = case_rings(assigned)
    runs = [f"{{0x{first:X},0x{last:X},{distance}}}," for first, last, distance in case_runs(rings)]
    rows = [
        " ".join(runs[start : start + 4]).replace(",", ", ").replace(",  ", ", ") for start in range(0, len(runs), 4)
    ]
    return TEMPLATE.format(
        version=unicodedata.unidata_version.partition(".")[0],
        categories=table(assigned, unicodedata.category),
        scripts=table(with_script, unicodedataplus.script),
        most_cases=max(map(len, rings)),
        pairs=PAIRS,
        run_count=len(runs),
        runs="\n".join(f"    {row.rstrip()}" for row in rows),
    )


if __name__ == "__main__":
    Path(GUEST, "runtime/regex/unicode_tables.cin").write_text(source(), "utf-8")
