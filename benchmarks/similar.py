"""The report's table of `--similar`: how long a class takes, and whether its disguised copies come first.

No starter code is named, so what everybody has must be discounted by itself. `python benchmarks/similar.py FOLDER`
writes a class and its test there, for trying the command.
"""

import sys
import time
from pathlib import Path

from similar_class import make_class
from timing import Settings, table

from cinbox.judge.records import Pair, SourceFile
from cinbox.judge.similarity import find_similar

COPIES = 10
# The shares of statements that get dead code before them, and that are rewritten where they can be.
DISGUISES = {
    "Names, order, layout, strings, dead functions": (0, 0),
    "Also dead code before 30% of the statements": (0.3, 0),
    "Also half of the idioms rewritten": (0.3, 0.5),
}


def is_copy(pair: Pair) -> bool:
    return pair.first.partition("-")[2] == pair.second.partition("-")[2]


def similar(settings: Settings) -> str:
    students, classes = (20, 1) if settings.small else (500, 5)
    rows = []
    for title, shares in DISGUISES.items():
        slowest, found, best_honest = 0.0, 0, 0.0
        for seed in range(100, 100 + classes):
            sources = make_class(students, COPIES, seed, *shares)
            work = {name: [SourceFile(name, "cin", text)] for name, text in sources.items()}
            start = time.process_time()
            pairs = find_similar(work)
            slowest = max(slowest, time.process_time() - start)
            found += sum(map(is_copy, pairs[:COPIES]))
            best_honest = max([best_honest, *(pair.similarity for pair in pairs if not is_copy(pair))])
        rows.append([title, slowest, f"{found} of {COPIES * classes}", f"{best_honest:.0%}"])
    return table(["Disguise", "Most seconds", "Copies in the first ten", "Highest honest pair"], rows)


def write_class(folder: Path) -> None:
    (folder / "class").mkdir(parents=True)
    for name, text in make_class(500, COPIES, seed=100).items():
        (folder / f"class/{name}.cin").write_text(text)
    (folder / "tests").mkdir()
    (folder / "tests/1.in").write_text("4\nann 71\nbo 48\nchen 93\nann 95\n")
    (folder / "tests/1.out").write_text("mean 76.75\nmedian 82.0\nbest ann\nnames 3\ngrades 2 1 1 0\nrun 3\n")


if __name__ == "__main__":
    write_class(Path(sys.argv[1]))
