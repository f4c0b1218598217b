"""Datetimes with a time zone, and named tuples, cross the quick way, with the results of the careful one."""

from collections import namedtuple
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone

import pytest

import cinbox
from cinbox.machine.transfer.packer import Packer

NOON = datetime(2027, 1, 2, 12, tzinfo=UTC)
IN_DELHI = datetime(2027, 1, 2, 12, 0, 0, 120, timezone(timedelta(hours=5, minutes=30)))
Event = namedtuple("Event", "counts at")
Backwards = namedtuple("Backwards", "spare at counts")


@dataclass
class Log:
    events: list
    seen: dict


class Stamp(datetime):
    pass


CIN = """
struct Event { string at; list<int> counts }
struct Log { list<Event> events; map<string, string> seen }
extern function pause()
extern function latest() -> Event
function echo(Log log) -> string { return f"{log}" }
function first(Event event) -> string { return event.at }
function ask() -> string { return latest().at }
function bump(Log log) { pause()  log.events[0].counts[0]++  log.events[1].at = "never" }
"""


@pytest.fixture(scope="module")
def program():
    return cinbox.compile(CIN)


def vm_of(program):
    return cinbox.VM(program, host={"pause": lambda: None, "latest": lambda: Event([1], IN_DELHI)})


def forbid_the_careful_way(monkeypatch):
    monkeypatch.setattr(Packer, "pack", lambda *_: pytest.fail("the value crossed the careful way"))


def test_typed_values_cross_quickly_from_the_first_call(program, monkeypatch):
    vm = vm_of(program)
    texts = [{"at": NOON.isoformat(), "counts": [1]}, {"at": IN_DELHI.isoformat(), "counts": [2]}]
    expected = vm.call("echo", {"events": texts, "seen": {"a": NOON.isoformat()}})
    forbid_the_careful_way(monkeypatch)
    for events in (
        [{"at": NOON, "counts": [1]}, {"at": IN_DELHI, "counts": [2]}],
        (Event([1], NOON), Backwards(0, IN_DELHI, [2])),
        [Event([1], Stamp(2027, 1, 2, 12, tzinfo=UTC)), texts[1]],
    ):
        assert vm.call("echo", Log(events, {"a": NOON})) == expected


def test_a_host_functions_result_crosses_quickly_the_second_time(program, monkeypatch):
    vm = vm_of(program)
    assert vm.call("ask") == IN_DELHI.isoformat()
    forbid_the_careful_way(monkeypatch)
    assert vm.call("ask") == IN_DELHI.isoformat()


def test_dynamic_values_cross_quickly_whatever_their_keys(monkeypatch):
    vm = cinbox.VM(cinbox.compile("(defunc echo [x] x)", language="chill"))
    forbid_the_careful_way(monkeypatch)
    for start in (0, 1000):
        rows = {f"id{number}": [number, {"at": IN_DELHI}] for number in range(start, start + 300)}
        assert vm.call("echo", rows) == {key: [row[0], {"at": IN_DELHI.isoformat()}] for key, row in rows.items()}
    assert vm.call("echo", Event(1, NOON)) == [1, NOON.isoformat()]


def test_writes_reach_the_callers_own_containers(program):
    vm = vm_of(program)
    for _ in range(2):
        counts, second = [1], {"at": NOON, "counts": [5]}
        log = Log([Event(counts, NOON), second], {"a": NOON})
        vm.call("bump", log)
        assert log == Log([Event([2], NOON), {"at": "never", "counts": [5]}], {"a": NOON})
        assert log.events[0].counts is counts and log.events[1] is second


def test_other_values_on_a_route_keep_their_errors(program):
    vm = vm_of(program)
    vm.call("first", Event([], NOON))
    assert vm.call("first", namedtuple("Bare", "counts")([])) == ""
    with pytest.raises(TypeError, match=r'argument 1\["at"\]: expected str, not list'):
        vm.call("first", Event([], [NOON]))
    with pytest.raises(TypeError, match="expected a dict or an object for Event, not tuple"):
        vm.call("first", (NOON, []))


def test_a_value_that_unfolds_without_end_meets_the_time_limit():
    vm = cinbox.VM(cinbox.compile("(defunc count [x] (size x))", language="chill"), cpu_timeout=0.1)
    vm.call("count", [[[[NOON]]]])
    with pytest.raises(cinbox.TimeLimitError):
        vm.call("count", [[[[NOON] * 1000] * 1000] * 1000] * 1000)
