"""Who gets a row, and which of their files is the program."""

import csv
import os
import tracemalloc
import zipfile

import pytest
from judge_files import ADD_ONE, write, zipped

from cinbox import Error
from cinbox.cli.judge_reports import as_csv
from cinbox.judge import Results, add_absent, find_submissions
from cinbox.judge.folders import content
from cinbox.judge.graders import unjudged
from cinbox.judge.records import Packed, Project
from cinbox.judge.scoring import equal_weights

A, B = ADD_ONE, ADD_ONE + " // Another."
MAIN, UTIL = 'import "./util.cin"\nfunction main() { println(next(1)) }', "function next(int n) -> int { return n }"
PROJECT = {"main.cin": MAIN, "util.cin": UTIL}
CLASS = {
    "ann": {"hw.cin": A},
    "bob": {"deep": {"er.cin": A}},
    "cho": PROJECT,
    "dev": {},
    "eve": {"a.cin": A, "b.cin": B},
}
ROWS = {"ann": "hw.cin", "bob": "deep/er.cin", "cho": "main.cin util.cin", "dev": "", "eve": "unclear"}
MOODLE = {
    "Ann Lee_11_assignsubmission_file": {"main.cin.txt": A},
    "Ann Lee_11_assignsubmission_onlinetext": {"onlinetext.html": ""},
    "José Ñu_12_assignsubmission_file_": {"work.zip": {"work": PROJECT, "__MACOSX": {"._main.cin": "?"}}},
    "Bo Li_13_assignsubmission_file": {"essay.pdf": ""},
    "Bo Li_14_assignsubmission_file_main.cin": MAIN,
    "Bo Li_14_assignsubmission_file_util.cin": UTIL,
}
MOODLE_ROWS = {"Ann Lee": "main.cin", "Bo Li (13)": "", "Bo Li (14)": "main.cin util.cin"}
MOODLE_ROWS["José Ñu"] = "work/main.cin work/util.cin"
CANVAS = {
    "leeann_101_9001_main-2.cin": MAIN,
    "leeann_101_9002_util-1.cin": UTIL,
    "libo_LATE_102_9003_hw_1_2_a.cin": A,
    "nujose_103_text.html": "",
    "LATE_anon_x7Yq2_9004_p.zip": PROJECT,
}
CANVAS_ROWS = {"anon_x7Yq2": "main.cin util.cin", "leeann": "main.cin util.cin", "libo": "hw_1_2_a.cin", "nujose": ""}
BLACKBOARD = {
    "Lab_1_a_lee_attempt_2026-03-01-10-00-00_old.cin": B,
    "Lab_1_a_lee_attempt_2026-03-02-10-00-00_new.cin": A,
    "Lab_1_bli_attempt_2026-03-01-11-00-00.txt": "Name: Bo Li (bli)\r\nAssignment: Lab_1\r\n",
}
CLONES = {"hw-1-ann-l": {".git": {"x.cin": B}, "a.cin": A}, "hw-1-bob": {".git": {}, "README.md": ""}}


def rows(submissions):
    assert len({each.student for each in submissions}) == len(submissions)
    return {
        each.student: "unclear" if "unclear" in each.problem else " ".join(each.project.files) for each in submissions
    }


@pytest.mark.parametrize(
    ("files", "pattern", "expected"),
    [
        ({"c": CLASS}, "c", ROWS),
        ({"c": CLASS}, "c/*", ROWS),
        ({"c.zip": CLASS}, "c.zip", ROWS),
        ({"c.zip": {"class": CLASS}}, "c.zip", ROWS),
        ({"c": CLASS}, "c/cho", {"cho": "main.cin util.cin"}),
        ({"c": {"cho": PROJECT}}, "c", {"cho": "main.cin util.cin"}),
        ({"c": {"ann.cin": A}}, "c", {"ann": "ann.cin"}),
        ({"ann.zip": {"main.cin": A}}, "ann.zip", {"ann": "main.cin"}),
        ({"c": {"ann.zip": PROJECT, "ann": PROJECT, "b.cin.txt": A}}, "c", {"ann": "main.cin util.cin", "b": "b.cin"}),
        ({"c": {"x.cin": A, "x.chl": "1"}}, "c", {"x.chl": "x.chl", "x.cin": "x.cin"}),
        ({"s1": {"a.cin": A, "b.cin": B}, "s2": {"c.cin": A, "d.cin": B}}, "*", {n: f"{n}.cin" for n in "abcd"}),
        ({"c": {"hw_1_2_a.cin": A, "b.cin": A, "c.cin": A}}, "c", {n: f"{n}.cin" for n in ("b", "c", "hw_1_2_a")}),
        ({"c": {"a": {"main.cin": MAIN, "Util.cin": UTIL}}}, "c", {"a": "main.cin util.cin"}),
        ({"c": {"a": {"main.cin": A, "old.cin": B, "lib.cin": "// function main"}}}, "c", {"a": "main.cin"}),
        ({"c": {"a": {"a.cin": A, "in_1_1_a.txt": "", "in_2_1_a.txt": ""}, "b": {}}}, "c", {"a": "a.cin", "b": ""}),
        ({"m.zip": MOODLE}, "m.zip", MOODLE_ROWS),
        ({"m": MOODLE}, "m/*", MOODLE_ROWS),
        ({"downloads": {"m.zip": MOODLE}}, "downloads", MOODLE_ROWS),
        ({"m.zip": {"Ann Lee_11_assignsubmission_file": {"a.cin": A, "b.cin": B}}}, "m.zip", {"Ann Lee": "unclear"}),
        ({"m.zip": {"Ann Lee_11_assignsubmission_file_a.cin": A}}, "m.zip", {"Ann Lee": "a.cin"}),
        ({"submissions.zip": CANVAS}, "*", CANVAS_ROWS),
        ({"c": {"a": {"main.cin": A, "main (1).cin": B}}}, "c", {"a": "unclear"}),
        ({"c": {"a": {"main.cin": A, "main (1).cin": A, "old.cin": B}}}, "c", {"a": "main.cin"}),
        ({"gradebook.zip": BLACKBOARD}, "*", {"a_lee": "new.cin", "bli": ""}),
        ({"hw-1-submissions": CLONES}, "*", {"ann-l": "a.cin", "bob": ""}),
        ({"hw-1-submissions": CLONES}, "*/*", {"ann-l": "a.cin", "bob": ""}),
        ({"g.zip": {"hw-1-submissions": CLONES}}, "*", {"ann-l": "a.cin", "bob": ""}),
        ({"clones": CLONES}, "*", {"ann-l": "a.cin", "bob": ""}),
    ],
    ids=lambda value: " ".join(value)[:20] if isinstance(value, dict) else value,
)
def test_each_student_has_one_row(tmp_path, files, pattern, expected):
    write(tmp_path, files)
    assert rows(find_submissions(sorted(tmp_path.glob(pattern)))) == expected


def test_no_file_is_skipped_without_a_note(tmp_path):
    write(tmp_path, {"c": {"ann": {"a.cin": A, "lib.cin": "", "a.pdf": "", "bad.zip": "?"}, "bob.docx": ""}})
    skipped = []
    (ann,) = find_submissions([tmp_path / "c"], skipped.append)
    assert skipped == [str(tmp_path / "c/bob.docx")]
    assert "Cannot unpack" in ann.notes[0] and ann.notes[1] == "Not used: lib.cin, a.pdf, bad.zip"


def test_options_settle_a_doubt(tmp_path):
    write(tmp_path, {"c": CLASS})
    assert rows(find_submissions([tmp_path / "c"], main="b.cin")) == ROWS | {"eve": "b.cin"}
    assert rows(find_submissions([tmp_path / "c/eve"], student="Eve")) == {"Eve": "unclear"}


def test_a_name_may_be_for_one_student(tmp_path):
    two = {"a.cin": A, "b.cin": B}
    copies = {"main.cin": A, "main (1).cin": B, "old/main.cin": B + "."}
    write(tmp_path, {"c": {"ann": two, "bob": two, "cho": copies}})
    found = find_submissions([tmp_path / "c"], main=["a.cin", "bob/b.cin", "main.cin"])
    assert rows(found) == {"ann": "a.cin", "bob": "b.cin", "cho": "main.cin"}


def test_the_program_is_the_one_that_the_driver_needs(tmp_path):
    driver = "extern function next(int n) -> int\nfunction main() { println(next(1)) }"
    students = {
        "ann": {"main.cin": A, "next.cin": UTIL},
        "bob": {"driver.cin": driver, "next.cin": UTIL},
        "cho": PROJECT | {"notes.cin": "function other() {}"},
    }
    write(tmp_path, {"c": students})
    found = find_submissions([tmp_path / "c"], drivers=[Project("d.cin", {"d.cin": driver.encode()})])
    assert rows(found) == {"ann": "next.cin", "bob": "next.cin", "cho": "main.cin util.cin"}


def test_a_later_upload_to_canvas_replaces_an_earlier_one(tmp_path):
    files = {"a_1_98_main.cin": A, "a_1_99_util.cin": "", "a_1_100_main-1.cin": MAIN, "a_1_101_util-1.cin": UTIL}
    write(tmp_path, {"c": files | {"b_2_7_part-1.cin": A, "b_2_8_part-2.cin": B}})
    ann, bob = find_submissions([tmp_path / "c"])
    assert ann.project.files == {"main.cin": MAIN.encode(), "util.cin": UTIL.encode()}
    assert "A later upload replaces main.cin, util.cin" in ann.notes and "unclear" in bob.problem


def test_a_students_zip_costs_only_that_student(tmp_path, monkeypatch):
    monkeypatch.setattr("cinbox.judge.projects.MAX_SOURCE_BYTES", 1 << 20)
    nested = {"1.zip": {"2.zip": {"3.zip": {"4.zip": {"a.cin": A}}}}}
    outside = {"../../escaped.cin": B, "a.cin": A}
    write(tmp_path, {"c": {"big.zip": {"a.cin": " " * (2 << 20)}, "deep": nested, "outside.zip": outside}})
    big, deep, outside = find_submissions([tmp_path / "c"])
    assert "limit of 1 MiB" in big.problem and "limit of 3" in deep.problem
    assert outside.project.files == {"a.cin": A.encode()} and "escaped.cin" in outside.notes[0]


def test_a_zip_that_lies_about_a_size_is_not_believed(tmp_path):
    with zipfile.ZipFile(tmp_path / "ann.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.cin", " " * (1 << 20))
        archive.getinfo("a.cin").file_size = 10
    (ann,) = find_submissions([tmp_path / "ann.zip"], student="ann")
    assert "Cannot unpack" in ann.problem


@pytest.mark.skipif(os.name != "posix", reason="makes links")
def test_a_link_cannot_borrow_another_students_file(tmp_path):
    write(tmp_path, {"c": {"ann": {"a.cin": A}, "bob": {}}})
    (tmp_path / "c/bob/b.cin").symlink_to("../ann/a.cin")
    (tmp_path / "c/bob/loop").symlink_to(".")
    assert rows(find_submissions([tmp_path / "c"])) == {"ann": "a.cin", "bob": ""}


@pytest.mark.parametrize(
    ("files", "roster", "absent"),
    [
        (MOODLE, "\ufeffFirst name;Last name\r\nAnn;Lee\r\nJose;Nu\r\n;\r\nBo;Li\r\nZoë;Wu\r\n", ["Zoë Wu"]),
        (MOODLE, "Identifier,Full name\nParticipant 15,Bo Li\nParticipant 13,Bo Li\nParticipant 14,Bo Li", ["Bo Li"]),
        (MOODLE, "sep=;\nWeek 3\n\nStudent;Group\nLee, Ann;1\nWu, Zoë;2\n", ["Zoë Wu"]),
        (CANVAS, 'Student,ID\n    Points Possible,\n"Lee, Ann",101\n"Li, Bo",7\n"Wu, Zoë",104\n', ["Wu, Zoë"]),
        (BLACKBOARD, "Last Name\tFirst Name\tUsername\nLee\tAnn\ta_lee\nLi\tBo\tbli\nWu\tZoë\tzwu\n", ["zwu"]),
        (CLASS, "zoe\nann\nBOB \nzoe\n", ["zoe"]),
        (CLASS, "email\nann@example.org\nzoe@example.org\n", ["zoe"]),
        ({"vanderbergmary_1_2_a.cin": A, "libo_3_4_a.cin": A}, "name\nMary van der Berg\nBo Li\nZoë Wu", ["Zoë Wu"]),
        ({"伟 王_1_assignsubmission_file_a.cin": A}, "name\n王伟\n李芳", ["李芳"]),
        (CANVAS, 'Student,ID\n"Lee, Ann",101\n"Student, Test",999\n', []),
        (CLASS, "ann,1\nzoe,2\n", ["zoe"]),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_roster_adds_those_who_are_absent(tmp_path, files, roster, absent):
    write(tmp_path, {"c.zip": zipped(files), "roster.csv": roster})
    present = find_submissions([tmp_path / "c.zip"])
    assert [each.student for each in add_absent(present, tmp_path / "roster.csv")[len(present) :]] == absent


@pytest.mark.parametrize(
    ("roster", "phrase"),
    [
        ("name\nZoë".encode("cp1252"), "roster.csv:2: This file is not saved as UTF-8"),
        ("name\nZoë".encode("utf-16"), "UTF-16"),
        ("Wer,Wo\nann,hier", "No column is known"),
        ("\n", "empty"),
    ],
)
def test_a_roster_that_cannot_be_read_says_why(tmp_path, roster, phrase):
    write(tmp_path, {"roster.csv": roster})
    with pytest.raises(Error, match=phrase):
        add_absent([], tmp_path / "roster.csv")


def test_a_member_that_understates_its_size_is_not_unpacked(tmp_path):
    with zipfile.ZipFile(tmp_path / "ann.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("main.cin", bytes(16 << 20))
        archive.getinfo("main.cin").file_size = 100
    tracemalloc.start()
    try:
        (ann,) = find_submissions([tmp_path / "ann.zip"], student="ann")
        with pytest.raises(Error, match="Cannot unpack"):
            content(Packed(str(tmp_path / "ann.zip"), "main.cin"))
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert "Cannot unpack" in ann.problem
    assert peak < 4 << 20


def test_the_folders_that_names_imply_count_towards_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr("cinbox.judge.folders._MOST_NODES", 10)
    write(tmp_path, {"class.zip": {"a/" * 20 + "main.cin": A}})
    with pytest.raises(Error, match="limit of 10 files and folders"):
        find_submissions([tmp_path / "class.zip"])


@pytest.mark.skipif(os.name != "posix", reason="links need a privilege")
def test_a_student_cannot_have_a_link_followed_by_posing_as_a_download(tmp_path):
    write(tmp_path, {"secret.in": "42", "class": {"ann": {"a.cin": A}, "bob": {"x_2_2_y.txt": ""}}})
    (tmp_path / "class/bob/bob_1_1_main.cin").symlink_to(tmp_path / "secret.in")
    found = {each.student: each.project.main for each in find_submissions([tmp_path / "class"])}
    assert found == {"ann": "a.cin", "bob": ""}


def test_the_files_of_a_template_are_named_once(tmp_path):
    template = {".github": {"ci.yml": ""}, "README.md": "", "main.cin": A}
    write(tmp_path, {"hw-submissions": {"hw-ann": template, "hw-bob": template | {"todo.txt": ""}}})
    skipped = []
    submissions = find_submissions([tmp_path / "hw-submissions"], skipped.append)
    assert [each.notes for each in submissions] == [(), ("Not used: todo.txt",)]
    assert skipped == [".github, README.md (which most students have)"]


def test_the_csv_file_has_the_ids_that_are_certain(tmp_path):
    students = ["Bo Li_21", "Bo Li_22", "José_2", "Nobody_23"]
    write(tmp_path, {"c": {f"{each}_assignsubmission_file_a.cin": A for each in students}})
    write(tmp_path, {"roster.csv": "Name,ID,E-mail\nJose,01,j@x.org\nEve,2,=e@x.org\nBo Li,3,\nBo Li,4,"})
    submissions = add_absent(find_submissions([tmp_path / "c"]), tmp_path / "roster.csv")
    reports = tuple(unjudged(each, "NS", "", equal_weights([])) for each in submissions)
    rows = csv.DictReader(as_csv(Results((), reports)).decode("utf-8-sig").splitlines())
    assert {row["student"]: (row["ID"], row["E-mail"], "unclear" in row["notes"]) for row in rows} == {
        "Bo Li (21)": ("", "", True),
        "Bo Li (22)": ("", "", True),
        "José": ("01", "j@x.org", False),
        "Nobody": ("", "", False),
        "Eve": ("2", "'=e@x.org", False),
    }


def test_names_with_one_numbered_prefix_are_not_from_canvas(tmp_path):
    write(tmp_path, {"cs1_2026_1_ann.cin": A, "cs1_2026_1_bob.cin": B})
    assert [each.student for each in find_submissions([tmp_path])] == ["cs1_2026_1_ann", "cs1_2026_1_bob"]
