"""Runs every example in the manual, and compares what it prints with the `output` block that follows it directly.

An example is written to `example.cin` (or `.cms`, ...). It takes the comments of a case (see conformance.py), and
if it states an `exit:` status, its `output` includes standard error. Fragments are tagged `text`.
"""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from conformance import Case

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
SUFFIXES = {"cin": ".cin", "cms": ".cms", "chill": ".chl", "asm": ".asm", "python": ".py"}
FENCE = re.compile(r"^```([\w -]*)\n(.*?)^```\n(?:\s*^```output\n(.*?)^```\n)?", re.M | re.S)


def examples():
    for page in PAGES:
        text = page.read_text("utf-8")
        for block in FENCE.finditer(text):
            if block[1] in SUFFIXES:
                line = text.count("\n", 0, block.start()) + 1
                yield pytest.param(*block.groups(), id=f"{page.name}:{line}")


@pytest.mark.parametrize(("language", "source", "output"), list(examples()))
def test_example(language, source, output, quick_command, tmp_path):
    path = tmp_path / f"example{SUFFIXES[language]}"
    path.write_text(source, "utf-8")
    case = Case(path)
    if language == "python":
        for package in re.findall(r"^import (polars|pyarrow)", source, re.M):  # They have no wheel for some Pythons.
            pytest.importorskip(package)
        done = subprocess.run([sys.executable, path], cwd=tmp_path, capture_output=True, timeout=120)
    else:
        done = case.run(quick_command)
    assert done.returncode == case.status, done.stderr.decode()
    if output is not None:
        printed = done.stdout + (done.stderr if case.status else b"")
        assert printed.decode().splitlines() == output.splitlines()


STAGES = (ROOT / "docs/stages.md").read_text("utf-8")


@pytest.mark.parametrize(("words", "listing"), re.findall(r"^```ir (.*)\n([^`]*)```", STAGES, re.M))
def test_a_stage_is_shown_as_the_compiler_leaves_it(words, listing, tmp_path):
    program = tmp_path / "total.cin"
    program.write_text(FENCE.search(STAGES)[2], "utf-8")
    command = [sys.executable, "-m", "cinbox", "--dump-after", *words.split(), program]
    assert listing in subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_each_link_leads_to_a_page_and_a_heading():
    broken = []
    for page in PAGES:
        prose = FENCE.sub("", page.read_text("utf-8"))
        for name, anchor in re.findall(r"\]\((?!\w+:)([^#)\s]*)#?([^)\s]*)\)", re.sub("`[^`\n]*`", "", prose)):
            target = page.parent / name if name else page
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M) if anchor and target.exists() else []
            anchors = [re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings]
            if not target.exists() or (anchor and anchor not in anchors):
                broken.append(f"{page.name}: {name}#{anchor}")
    assert broken == []
