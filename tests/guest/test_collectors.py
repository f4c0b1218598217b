"""Programs that allocate far more than their memory holds. They are too long to run with `collect_always`."""

from pathlib import Path

import pytest

import cinbox
from cinbox.api.process import Process

FOLDER = Path(__file__).parent / "collectors"
FREEING = ["mark-sweep", "refcount"]
PROGRAMS = {  # The memory, the most of it that may be resident at the end, and the output.
    "cycles": (1 << 20, 3 << 17, "15000000 n42"),
    "deep_list": (1 << 26, 1 << 25, f"{8 * sum(range(400000))}"),
    "fragmentation": (1 << 26, 1 << 25, "0"),
    "garbage_leaves_room_for_the_stack": (1 << 20, 1 << 20, f"{sum(i + i % 8000 for i in range(0, 200000, 100))}"),
    "huge_sparse_arrays": (1 << 40, 1 << 23, "0 465 round 30"),
    "large_structs": (1 << 21, 3 << 18, "99999 name99999 other99999 other99957"),
    "pages_go_back": (1 << 30, 1 << 24, "1 999999"),
    "tiny_memory": (1 << 14, 1 << 14, "abcdefghij9 71"),
    "wide_tree": (48 << 20, 24 << 20, "1677800 168890"),
}


@pytest.mark.parametrize("gc", FREEING)
@pytest.mark.parametrize("name", PROGRAMS)
def test_garbage_is_reclaimed(name, gc):
    mem_size, most_resident, output = PROGRAMS[name]
    with Process(cinbox.load(FOLDER / f"{name}.cin", lazy=True), gc=gc, mem_size=mem_size) as process:
        assert process.run().stdout.decode() == output + "\n"
        assert process.memory.resident_bytes <= most_resident


@pytest.mark.parametrize("gc", FREEING)
@pytest.mark.parametrize(("steps", "options"), [(300000, {"mem_size": 1 << 21}), (3000, {"collect_always": True})])
def test_a_random_graph_survives(gc, steps, options):
    program = cinbox.load(FOLDER / "random_graph.cin", lazy=True)
    with Process(program, args=[str(steps)], gc=gc, **options) as process:
        assert process.run().stdout == program.run(args=[str(steps)], gc="arena").stdout
        assert process.usage().collections > 50


def test_the_arena_never_frees():
    with pytest.raises(cinbox.HeapExhaustedError):
        cinbox.load(FOLDER / "cycles.cin").run(gc="arena", mem_size=1 << 20)


@pytest.mark.parametrize("gc", [*FREEING, "arena"])
def test_a_stop_at_any_point_leaves_the_heap_whole(gc):
    program = cinbox.load(FOLDER / "interrupted.cin")
    for steps in range(2000, 30000, 9311):
        with cinbox.VM(program, gc=gc, mem_size=1 << (28 if gc == "arena" else 17), max_instructions=steps) as vm:
            for round in range(300):
                with pytest.raises(cinbox.InstructionLimitError):
                    vm.call("churn")
                assert vm.call("is_whole", round)


@pytest.mark.parametrize("gc", FREEING)
def test_tangled_lists_survive(gc):
    program = cinbox.load(FOLDER / "tangled_lists.chl", lazy=True)
    assert program.run(gc=gc, seed=1, mem_size=1 << 18).stdout == program.run(gc="arena", seed=1).stdout


def test_a_stop_that_waits_for_one_collection_comes_before_the_next():
    program = cinbox.compile("""
        class Node { Node next }
        Node[] kept
        function churn() {
            for (Node chain; true; chain = new Node{chain}) {
                Node[] all = new Node[500000]
                all.fill(chain)
                kept = all
            }
        }
        function length() -> int { return kept.length }
    """)
    for steps in range(20_000_000, 100_000_000, 17_000_001):
        with cinbox.VM(program, collect_always=True, max_instructions=steps, mem_size=1 << 26) as vm:
            with pytest.raises(cinbox.InstructionLimitError):
                vm.call("churn")
            assert vm.call("length") == 500000
