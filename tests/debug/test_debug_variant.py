"""The debug variant means what an ordinary run means, wherever it is stopped and however often it goes back."""

import random

import pytest
from conformance import CASES
from debugged import Debugged

import cinbox
from cinbox.debug.timeline import Outcome

SAMPLE = [
    case
    for case in CASES
    if case.path.suffix in (".cin", ".chl") and not case.flags and case.suite != "host" and case.is_in_sample(20)
]


def is_compile_error(case):
    try:
        cinbox.load(case.path, folders=None, cache=False).check()
    except cinbox.CompileError:
        return True
    return False


@pytest.mark.parametrize("case", SAMPLE, ids=str)
def test_a_case_prints_the_same_when_it_is_stopped_and_replayed(case, tmp_path, monkeypatch):
    case.copy_to(tmp_path)
    monkeypatch.chdir(tmp_path)
    if case.status and is_compile_error(case):
        pytest.skip("it does not compile")
    debugged = Debugged(tmp_path / case.path.name, case.stdin, case.argv)
    timeline, chance, seen = debugged.timeline, random.Random(1), {}
    while timeline.seek(timeline.step + chance.randint(1, 1 + timeline.step // 10)) is Outcome.STEP:
        seen[timeline.step] = debugged.state()
    ending = timeline.outcome
    assert debugged.output == case.path.with_suffix(".out").read_bytes()
    assert (1 if ending is Outcome.FAILURE else timeline.status) == case.status
    if ending is Outcome.FAILURE:
        debugged.state()

    for step in chance.sample(sorted(seen), min(len(seen), 5)):
        assert timeline.seek(step) is Outcome.STEP
        assert debugged.state() == seen[step]
    if seen:
        assert timeline.run() is ending
    assert debugged.output == case.path.with_suffix(".out").read_bytes()
    debugged.machine.close()
