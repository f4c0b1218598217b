"""The report's table of `VM.save` and `VM.load`, beside `pickle` on the same values in Python."""

import pickle
import sys
import threading
import time
from collections.abc import Callable

from timing import Settings, table

import cinbox

CIN = """
class Link { int value; Link next }
list<int> numbers
map<int, int> squares
Link head
function make_list(int count) { for (int i = 0; i < count; i++) numbers.push(i) }
function make_map(int count) { for (int i = 0; i < count; i++) squares[i * 7] = i }
function make_chain(int count) {
    for (int i = 0; i < count; i++) { Link link = new Link; link.value = i; link.next = head; head = link }
}
"""
CHILL = """
(let numbers []) (let squares {}) (let head nil)
(defunc make_list [count] (for i in 1 to count (push numbers i)))
(defunc make_map [count] (for i in 1 to count (set squares (* i 7) i)))
(defunc make_chain [count] (for i in 1 to count (set head {:value i :next head})))
"""


class Link:
    def __init__(self, value: int, following: "Link | None") -> None:
        self.value, self.next = value, following


def chain(count: int) -> Link | None:
    head = None
    for value in range(count):
        head = Link(value, head)
    return head


# The name, the function that makes it in a guest, the count, and what makes it in Python.
STATES = [
    ("A list of {:,} ints", "make_list", 1_000_000, lambda count: list(range(count))),
    ("A map of {:,} ints", "make_map", 1_000_000, lambda count: {key * 7: key for key in range(count)}),
    ("A linked list of {:,} nodes", "make_chain", 200_000, chain),
]


def milliseconds(work: Callable[[], object], runs: int) -> float:
    """The least processor time of some runs."""
    times = []
    for _ in range(runs):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return 1000 * min(times)


def figures(save: Callable[[], bytes], load: Callable[[bytes], object], runs: int) -> list[str]:
    data = save()
    times = milliseconds(save, runs), milliseconds(lambda: load(data), runs)
    return [*(f"{each:.0f}" for each in times), f"{len(data) / 1e6:.1f}"]


def pickled(value: object, runs: int) -> list[str]:
    """`pickle` recurses for each node of a linked list, so it gets a deep stack. It may still refuse."""
    found = ["RecursionError", "", ""]

    def measure() -> None:
        try:
            found[:] = figures(lambda: pickle.dumps(value), pickle.loads, runs)
        except RecursionError:
            return

    limit, size = sys.getrecursionlimit(), threading.stack_size(1 << 29)
    sys.setrecursionlimit(10_000_000)
    thread = threading.Thread(target=measure)
    thread.start()
    thread.join()
    sys.setrecursionlimit(limit)
    threading.stack_size(size)
    return found


def saved_state(settings: Settings) -> str:
    programs = {"CIN": cinbox.compile(CIN), "Chill": cinbox.compile(CHILL, language="chill")}
    rows = []
    for name, function, full_count, in_python in STATES:
        count = 100 if settings.small else full_count
        for language, program in programs.items():
            vm, other = cinbox.VM(program), cinbox.VM(program)
            vm.call(function, count)
            rows.append([name.format(count), language, *figures(vm.save, other.load, settings.runs)])
        rows.append([name.format(count), "pickle", *pickled(in_python(count), settings.runs)])
    return table(["State", "By", "Save, ms", "Load, ms", "Size, MB"], rows)
