"""The pages, Gradescope's results and JUnit XML, from made-up results and by the command."""

import json
import re
from html.parser import HTMLParser
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest

from cinbox.base.errors import Error
from cinbox.judge import records
from cinbox.judge.records import Diagnostic, Excerpt, Excerpts, Outcome, Report, Results, SourceFile
from cinbox.judge.reports.diff import diff_listings
from cinbox.judge.reports.failures import commonest_failures
from cinbox.judge.reports.gradescope import as_gradescope
from cinbox.judge.reports.junit import as_junit
from cinbox.judge.reports.listing import Remark, source_listing
from cinbox.judge.reports.pages import write_pages

MARKUP = "<img src=x>\"'&]]></style>{{ 7 }}\x00\x1b\udcff\u202e\uffff"
SHOWN = "<img src=x>\"'&]]></style>{{ 7 }}\\x00\\x1b\\xff\\u202e\\uffff"
SOURCE = SourceFile("main.cin", "cin", "function main() {\n    assert(false)\n}\n")
TESTS = (records.Test("open", b"", b""), records.Test("closed", b"", b"", hidden=True), records.Test("last", b"", b""))


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("href", "src")]

    def handle_data(self, data):
        self.text += data


def report(student, verdict="AC", *outcomes, **fields):
    fields = {"files": (SOURCE,), "max_score": 3.0, "message": outcomes[-1].message if outcomes else ""} | fields
    return Report("main.cin", verdict, tests=outcomes, student=student, **fields)


def pages_of(folder, *reports):
    write_pages(str(folder), Results(TESTS, reports))
    return sorted(path.name for path in (folder / "students").iterdir())


def for_students(folder, one):
    """All that may reach the student."""
    (name,) = pages_of(folder, one)
    return (folder / "students" / name).read_bytes(), as_gradescope(one, TESTS), as_junit(Results(TESTS, (one,)))


def test_nothing_but_the_verdict_of_a_hidden_test_reaches_a_student(tmp_path):
    def failing(secret):
        text = Excerpt((f"secret {secret}",))
        details = {
            "error": Diagnostic("error", "main.cin", secret, 1, 1, f"secret {secret}"),
            "excerpts": Excerpts(text, text, text),
            "wall_seconds": secret,
        }
        hidden = Outcome("closed", "RE", f"secret {secret}", secret, secret, secret, hidden=True, **details)
        return report("ann", "RE", Outcome("open", "AC"), hidden)

    assert for_students(tmp_path, failing(1)) == for_students(tmp_path, failing(2))
    assert "secret 2" in Page(tmp_path / "index.html").text


@pytest.mark.parametrize("outcomes", [(), (Outcome("open", "JE", "the answer is 42"),)])
def test_the_words_of_a_failed_checker_stay_with_the_teacher(tmp_path, outcomes):
    for content in for_students(tmp_path, report("ann", "JE", *outcomes, message="the answer is 42")):
        assert b"the answer" not in content and b"no fault" in content


def test_a_students_page_stands_alone_and_does_not_depend_on_others(tmp_path):
    ann = report("ann", "WA", Outcome("open", "WA", "line 1"))
    pair = records.Pair("ann", "bob", 1.0, ())
    write_pages(str(tmp_path / "class"), Results(TESTS, (report("bob"), ann), (pair,)))
    page = tmp_path / "class/students/ann.html"
    assert page.read_bytes() == for_students(tmp_path / "alone", ann)[0]
    assert all(link.startswith("#") for link in Page(page).links) and "script" not in Page(page).tags


def test_text_stays_text_everywhere(tmp_path):
    text, diagnostic = Excerpt((MARKUP,)), Diagnostic("error", MARKUP, 1, 2, 3, MARKUP, MARKUP)
    outcome = Outcome(MARKUP, "WA", MARKUP, error=diagnostic, excerpts=Excerpts(text, Excerpt(("1",)), text, 1))
    files = (SourceFile(MARKUP, "cin", MARKUP),)
    one = Report(MARKUP, "WA", MARKUP, (outcome,), MARKUP, files=files, diagnostics=(diagnostic,), notes=(MARKUP,))
    passage = records.Passage(records.Lines(0, 1, 1), records.Lines(0, 1, 1))
    results = Results((records.Test(MARKUP, b"", b""),), (one,), (records.Pair(MARKUP, MARKUP, 1.0, (passage,)),))
    write_pages(str(tmp_path), results)
    pages = list(tmp_path.rglob("*.html"))
    assert len(pages) == 3
    for path in pages:
        page = Page(path)
        assert "img" not in page.tags and SHOWN in page.text and not re.search("[\0\x1b\u202e]", page.text)
        assert all((path.parent / unquote(link.partition("#")[0])).exists() for link in page.links)
    suite = ElementTree.fromstring(as_junit(results)).find("testsuite")
    assert suite.get("name") == SHOWN and SHOWN in suite.find("testcase/failure").text
    assert json.loads(as_gradescope(one, results.tests))["tests"][0]["name"] == SHOWN


def test_every_student_gets_a_name_that_any_system_allows(tmp_path):
    students = [
        "ann",
        "ANN",
        "ann-2",
        "é",
        "e\u0301",
        "李雷",
        "../../up",
        "a:b?",
        "CON",
        "nul.x",
        "...",
        "",
        "语" * 300,
    ]
    names = pages_of(tmp_path, *map(report, students))
    assert len({name.casefold() for name in names}) == len(students) == len(list(tmp_path.rglob("*.html"))) - 1
    assert {"ann.html", "ANN-2.html", "é-2.html", "李雷.html"} <= set(names)
    for name in names:
        assert len(name.encode()) < 120 and not re.search(r'^(con|nul)?\.|[<>:"/\\|?*]', name, re.IGNORECASE)


def test_only_our_own_pages_are_replaced_or_removed(tmp_path):
    pages_of(tmp_path, report("ann"), report("edited"), report("gone"))
    students = tmp_path / "students"
    theirs = {
        "ann - Copy.html": (students / "ann.html").read_bytes(),
        "edited.html": (students / "edited.html").read_bytes().replace(b"<main>", b"<main>Well done!"),
        "bob.html": b"mine",
    }
    for name, content in theirs.items():
        (students / name).write_bytes(content)
    names = pages_of(tmp_path, report("ann", "NS"), report("bob"))
    assert set(names) == {"ann.html", "bob-2.html", *theirs}
    assert {name: (students / name).read_bytes() for name in theirs} == theirs
    assert "No program submitted" in Page(students / "ann.html").text


@pytest.mark.parametrize("name", ["index.html", "students"])
def test_a_file_in_the_way_is_refused(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(Error, match=name):
        pages_of(tmp_path, report("ann"))
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def marks(listing):
    """The lines, with ! before each marked one, and brackets around what has a style."""
    return [
        ("!" if line.style else "") + "".join(f"[{text}]" if style else text for text, style in line.pieces if text)
        for line in listing.lines
    ]


@pytest.mark.parametrize(
    ("expected", "actual", "line", "left", "right"),
    [
        ("sum 54", "sum 78", 1, ["!sum [54]"], ["!sum [78]"]),
        ("a", "a \t", 1, ["!a"], ["!a[·][→]"]),
        ("a b", "a\xa0b\u200b", 1, ["!a[·]b"], ["!a[\\xa0]b[\\u200b]"]),
        ("a\nb", "a\n\nb", 2, ["a", "b"], ["a", "!", "b"]),
        ("0.5\n1", "0.50001\n2", 2, ["0.5", "![1]"], ["0.50001", "![2]"]),
    ],
)
def test_a_diff(expected, actual, line, left, right):
    outputs = (Excerpt(tuple(text.split("\n"))) for text in (expected, actual))
    _, *listings = diff_listings(Excerpts(Excerpt(()), *outputs, line))
    assert list(map(marks, listings)) == [left, right]


def test_a_line_that_only_left_the_excerpt_is_no_difference():
    expected, actual = Excerpt(("a", "b", "c"), has_more=True), Excerpt(("debug", "a", "b"), has_more=True)
    _, *listings = diff_listings(Excerpts(Excerpt(()), expected, actual, 1))
    assert list(map(marks, listings)) == [["a", "b", "c"], ["!debug", "a", "b"]]


def test_a_remark_is_at_its_place():
    remark = Remark(Diagnostic("warning", "main.cin", 2, 12, 5, "Always false"))
    lines = source_listing(SOURCE, [remark, Remark(remark.diagnostic._replace(file="driver.cin"))]).lines
    assert [list(line.remarks) for line in lines] == [[], [remark], []]
    assert [text for text, style in lines[1].pieces if "squiggle" in style] == ["false"]


def test_the_commonest_failures():
    def undefined(name):
        return report(name, "CE", diagnostics=(Diagnostic("error", name, 1, 1, 1, f"Undefined variable: {name}"),))

    wrong = [report(name, "WA", Outcome("open", "WA", got)) for name, got in zip("abc", "121", strict=True)]
    assert commonest_failures([undefined("x"), report("ok"), *wrong, undefined("y")]) == [
        ("WA", "open", ["a", "b", "c"], "1", 2),
        ("CE", "", ["x", "y"], "Undefined variable: x", 1),
    ]


@pytest.mark.parametrize(
    ("verdict", "ran", "cases"),
    [
        ("AC", "AC AC AC", ["", "", ""]),
        ("TLE", "AC TLE", ["", "failure", "skipped"]),
        ("JE", "JE AC AC", ["error", "", ""]),
        ("CE", "", ["error"] * 3),
        ("NS", "", ["error"] * 3),
    ],
)
def test_every_test_is_in_junit_and_gradescope(verdict, ran, cases):
    pairs = zip(TESTS, ran.split(), strict=False)
    outcomes = [Outcome(test.name, each, hidden=test.hidden, score=float(each == "AC")) for test, each in pairs]
    one = report("ann", verdict, *outcomes, score=cases.count(""))
    root = ElementTree.fromstring(as_junit(Results(TESTS, (one,))))
    assert ["".join(child.tag for child in case) for case in root.iter("testcase")] == cases
    totals = [int(root[0].get(name)) for name in ("tests", "failures", "errors", "skipped")]
    assert totals == [3, *map(cases.count, ("failure", "error", "skipped"))]
    results = json.loads(as_gradescope(one, TESTS))
    assert results["score"] == cases.count("") and results["stdout_visibility"] == "hidden"
    expected = [("failed", 0, 1) if case else ("passed", 1, 1) for case in cases]
    assert [(test["status"], test["score"], test["max_score"]) for test in results["tests"]] == expected


def test_the_command(command, tmp_path):
    (tmp_path / "tests").mkdir()
    (tmp_path / "tests/1.in").write_text("2")
    (tmp_path / "tests/1.out").write_text("4")
    for name in ("ann", "bob"):
        (tmp_path / f"{name}.cin").write_text("function main() { println(read_int() + 1) }")
    options = "--tests tests --report out/pages --gradescope results.json --junit junit.xml".split()
    refused = command("judge", "ann.cin", "bob.cin", *options)
    assert refused.returncode == 1 and b"one student" in refused.stderr and not (tmp_path / "out").exists()
    assert command("judge", "ann.cin", *options).returncode == 0
    assert "got 3, expected 4" in Page(tmp_path / "out/pages/students/ann.html").text
    assert json.loads((tmp_path / "results.json").read_text())["score"] == 0
    assert ElementTree.parse(tmp_path / "junit.xml").getroot().get("failures") == "1"
