"""Peak resident memory of cached runs, over that of hello world."""

from pathlib import Path

from whole_process import heading, measure, row

FOLDER = Path(__file__).parent / "memory"
GREEDY = {
    "recursion": "Endless recursion",
    "frames": "Endless recursion with local arrays",
    "objects": "Live objects without end",
    "text": "A string that doubles",
    "all": "Data, heap, then endless recursion",
}


def peak(*words, status=0):
    return measure("cinbox", "--sandbox", *words, runs=1, status=status).peak_mib


hello = peak(FOLDER / "hello.cin")
heading("Program", "`--mem-size`", "MiB over hello world", "Goal")
row("Hello world", "1T", peak("--mem-size", "1T", FOLDER / "hello.cin") - hello, "2")
row("Making and dropping 20 million strings", "1G", peak(FOLDER / "short_strings.cin", 20_000_000) - hello, "8")
for mib in (64, 1024):
    for way, title in GREEDY.items():
        used = peak("--mem-size", f"{mib}M", FOLDER / "greedy.cin", way, status=1)
        row(title, f"{mib}M", used - hello, 1.5 * mib + 8)
