"""Which tests are found, with which rules, and what they are worth. Nothing is run."""

import pytest
from judge_files import pairs, write

from cinbox import Error
from cinbox.judge import Outcome, load_problem
from cinbox.judge.folders import content
from cinbox.judge.limits import cgroup_quota
from cinbox.judge.records import Comparison
from cinbox.judge.scoring import Scorer, equal_weights, max_score

TWO = pairs(a=(1, 2), b=(2, 3))
GROUPS = {"sample": pairs(a=(1, 2)), "secret": {"one": TWO, "two": TWO}}
CURRENT = "problem_format_version: 2025-09\ntype: scoring\n"


def load(tmp_path, files, **options):
    write(tmp_path, files)
    return load_problem([tmp_path / name for name in files], **options)


def package(problem, **settings):
    """Each setting is for a folder, whose name has _ for /."""
    file = "test_group.yaml" if "2025" in problem else "testdata.yaml"
    folders = {name.replace("_", "/").replace("root", "."): text for name, text in settings.items()}
    return {"problem.yaml": problem, "data": GROUPS} | {f"data/{name}/{file}": text for name, text in folders.items()}


@pytest.mark.parametrize(
    ("files", "names"),
    [
        (
            {"t": {"10.in": "i", "10.out": "o", "2.IN": "i", "2.ans": "o", "a/b/1.in": "i", "a/b/1.out": "o"}},
            "2 10 a/b/1",
        ),
        ({"t": {"big/1.in": "i", "big/1.out": "o", "sample/1.in": "i", "sample/1.out": "o"}}, "sample/1 big/1"),
        ({"t": {"01": "i", "01.a": "o", "Makefile": ""}}, "01"),
        ({"t": {"input/input0.txt": "i", "output/output0.txt": "o"}}, "0"),
        ({"t": {"in/a.txt": "i", "out/a.txt": "o", "in/1": "i", "out/1": "o"}}, "1 a"),
        ({"t": {"input_1.txt": "i", "expected_1.txt": "o", "instructions.txt": ""}}, "1"),
        ({"t": {"x/input.txt": "i", "x/output.txt": "o", "y_in.txt": "i", "y_out.txt": "o"}}, "y x/test"),
        ({"t": {"1.in.txt": "i", "1.out.txt": "o", "sum.in.1a": "i", "sum.out.1a": "o", "output.txt": ""}}, "1 sum.1a"),
        ({"t": {"input/1.in": "i", "input/1.out": "o"}}, "input/1"),
        ({"t.zip": {"tests": {"a": {"1.in": "i", "1.out": "o"}}}}, "a/1"),
        ({"a": {"1.in": "i", "1.out": "o"}, "b.zip": {"1.in": "i", "1.out": "o"}}, "a/1 b/1"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_namings(tmp_path, files, names):
    tests = load(tmp_path, files).tests
    assert [test.name for test in tests] == names.split()
    assert {(content(test.input), content(test.expected)) for test in tests} == {(b"i", b"o")}


WEIGHTS = """
[groups]
sample = {points = 0}
"secret/one" = {points = 30, all_or_nothing = true}
"secret/two" = {points = 70}
[tests]
"secret/two/b" = {points = 6}
"""
SUBTASKS = {
    "root": "on_reject: continue\ngrader_flags: ignore_sample",
    "secret": "grader_flags: first_error accept_if_any_accepted",
    "secret_one": "on_reject: break\naccept_score: 30\ngrader_flags: min",
    "secret_two": "on_reject: break\naccept_score: 70\ngrader_flags: min",
}
DRAFT = {"secret_one": "scoring: {score: 30, aggregation: min}", "secret_two": "scoring: {score: 35, aggregation: sum}"}
SUMMED = {"secret_one": "max_score: 30", "secret_two": "max_score: 70\nscore_aggregation: sum"}
DEPENDENT = {
    "secret_one": "max_score: 30\nrequire_pass: sample",
    "secret_two": "max_score: 70\nrequire_pass: secret/one",
}


@pytest.mark.parametrize(
    ("files", "highest", "scores"),
    [
        (GROUPS, 5, {"secret/one/a": 4}),
        (GROUPS | {"judge.toml": WEIGHTS}, 100, {"sample/a": 100, "secret/one/b": 70, "secret/two/a": 90}),
        (package(""), 1, {"sample/a": 0, "secret/two/b": 0}),
        (package("type: scoring"), 5, {"secret/two/b": 0}),
        (package("type: scoring", root="on_reject: continue\ngrader_flags: always_accept"), 5, {"secret/one/a": 4}),
        (package("type: scoring", root="grader_flags: always_accept"), 5, {"secret/one/a": 3, "secret/one/b": 4}),
        (package("type: scoring", **SUBTASKS), 100, {"sample/a": 100, "secret/one/b": 70, "secret/two/a": 30}),
        (package(CURRENT, **DRAFT), 100, {"sample/a": 100, "secret/one/b": 70, "secret/two/a": 65}),
        (package(CURRENT), 100, {"sample/a": 100, "secret/one/a": 75}),
        (package(CURRENT, **SUMMED), 100, {"secret/one/a": 70, "secret/two/a": 65}),
        (package(CURRENT, **DEPENDENT), 100, {"sample/a": 0, "secret/one/b": 0, "secret/two/a": 30}),
    ],
    ids=lambda value: "",
)
@pytest.mark.parametrize("runs_all", [False, True])
def test_scores(tmp_path, files, highest, scores, runs_all):
    """`scores` has the score of a submission that fails only that test."""
    problem = load(tmp_path, {"t": files})
    root, points = problem.scoring or equal_weights(problem.tests), {test.name: test.points for test in problem.tests}
    assert max_score(root) == highest == pytest.approx(sum(test.max_score for test in problem.tests))
    for failing, expected in {"": highest, **scores}.items():

        def run(name, failing=failing):
            return Outcome(name, "WA") if name == failing else Outcome(name, "AC", score=points[name])

        score, outcomes = Scorer(run, None, runs_all).score(root)
        assert score == expected == pytest.approx(sum(each.score for each in outcomes))
        assert len(outcomes) == 5 or not runs_all


def test_a_package_brings_its_limits_flags_and_secrets(tmp_path):
    problem = "limits: {memory: 64, output: 2, code: 1}\nvalidator_flags: float_absolute_tolerance 1e-6"
    files = package(problem, secret_two="output_validator_flags: case_sensitive") | {".timelimit": "1.5\n"}
    tests, rules, *_ = load(
        tmp_path, {"p.kpp": {"p": {name.replace("/./", "/"): each for name, each in files.items()}}}
    )
    assert (rules.timeout, rules.mem_size, rules.max_output, rules.max_source) == (1.5, 64 << 20, 2 << 20, 1024)
    assert [test.hidden for test in tests] == [False, True, True, True, True]
    assert [tests[0].comparison, tests[-1].comparison] == [Comparison("tokens", each, 1e-6) for each in (True, False)]


def test_an_option_overrides_the_settings_and_those_a_package(tmp_path):
    files = package("limits: {time_limit: 3, memory: 64, output: 1}") | {"judge.toml": 'timeout = 4\nmem_size = "8M"'}
    rules = load(tmp_path, {"p": files}, timeout=5).rules
    assert (rules.timeout, rules.mem_size, rules.max_output) == (5, 8 << 20, 1 << 20)


def test_settings_hide_and_show(tmp_path):
    settings = "\ufeff[groups.sample]\r\nhidden = true\r\n[groups.'secret/one']\r\nhidden = false\r\n"
    tests = load(tmp_path, {"t": GROUPS | {"judge.toml": settings}}).tests
    assert [test.name for test in tests if not test.hidden] == ["secret/one/a", "secret/one/b"]


@pytest.mark.parametrize(
    ("files", "phrase"),
    [
        ({"01": "", "01.a": "", "02": ""}, "02 has no"),
        ({"g/1.in": ""}, "g/1.in has no 1.out"),
        ({"1.in": "1\n".encode("utf-16-le"), "1.out": ""}, "UTF-16"),
        (TWO | {"judge.toml": "timout = 1"}, "Unknown setting: timout .did you mean timeout"),
        (TWO | {"judge.toml": "trust_validators = true"}, "Unknown setting"),
        (TWO | {"judge.toml": "timeout = 'soon'"}, "timeout must be a number"),
        (TWO | {"judge.toml": "timeout ="}, "judge.toml: Invalid value"),
        (GROUPS | {"judge.toml": "groups.secrets.hidden = true"}, "Unknown group: secrets"),
        (TWO | {"judge.toml": "checker = 'c.cin'", "c.cin": "function main() {}"}, "no function check"),
        (TWO | {"judge.toml": "checker = 'c.cin'", "c.cin": "?"}, "c.cin:1"),
        (TWO | {"check.cpp": ""}, "--trust-validators"),
        (package("validation: custom") | {"output_validators/v.py": ""}, "v.py: .* host code.*--trust-validators"),
        (package("validation: custom"), "needs an output validator"),
        ({"a": package(""), "b": package("")}, "no problem package, but it holds some"),
        (package("a: [\nb"), "problem.yaml:2: This is not valid YAML"),
        (package("limits: 3"), "limits must hold keys"),
        (package("validator_flags: float_tolerance"), "float_tolerance must be a number"),
        (package("type: submit-answer"), "takes answers"),
        (package(CURRENT, secret_one="require_pass: secret/two"), "no earlier group"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_mistake_is_refused(tmp_path, files, phrase):
    with pytest.raises(Error, match=phrase):
        load(tmp_path, {"t": files})


def test_a_zip_of_tests_has_a_limit(tmp_path, monkeypatch):
    monkeypatch.setattr("cinbox.judge.problems.MOST_UNPACKED_BYTES", 1000)
    with pytest.raises(Error, match="more than the limit"):
        load(tmp_path, {"t.zip": pairs(a=("0" * 1000, 1))})


@pytest.mark.parametrize(
    ("groups", "files", "quota"),
    [
        ("0::/a/b", {"a/cpu.max": "150000 100000", "a/b/cpu.max": "max 100000"}, 1.5),
        ("2:memory:/\n1:cpu,cpuacct:/x", {"cpu/cpu.cfs_quota_us": "200000", "cpu/cpu.cfs_period_us": "100000"}, 2),
        ("1:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, float("inf")),
    ],
)
def test_a_containers_quota(tmp_path, groups, files, quota):
    write(tmp_path, {"proc/self/cgroup": groups, "sys/fs/cgroup": files})
    assert cgroup_quota(tmp_path) == quota


@pytest.mark.parametrize("names", [["secret"], ["hidden.zip"], ["a/secret", "b/secret"]])
def test_the_folder_that_is_named_hides_its_tests_too(tmp_path, names):
    assert {test.hidden for test in load(tmp_path, dict.fromkeys(names, TWO)).tests} == {True}
