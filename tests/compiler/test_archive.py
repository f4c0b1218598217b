"""The precompiled runtime and library: a program behaves the same however it gets them."""

import itertools
import threading

import pytest

import cinbox
from cinbox.abi.compiled import Sources, Variant
from cinbox.api import executables, shared_runtime
from cinbox.compiler import archives

SOURCE = """
import "sort.cin"
import "str.cin"
string kept
function work(int n) -> string {
    int values[3] = {3, n, 1}
    sort_quick_all(values, 3)
    for (int i = 0; i < 20000; i++) kept = "n" + values[1] + 0.5
    return kept
}
function last() -> string { return kept }
function past_the_end(int n) { int values[3]  sort_quick_all(values, n) }
function too_large(int n) -> int { return (new int[n]).length }
"""


@pytest.fixture
def new_program(monkeypatch):
    """Its argument says whether the program imports the shared runtime, or has a copy."""

    def make(shares):
        monkeypatch.setattr(shared_runtime.SharedRuntime, "is_worth_loading", lambda *_: shares)
        program = cinbox.compile(SOURCE, cache=False)
        assert bool(cinbox.VM(program)._instance.executable.compiled.shared_imports) == shares
        return program

    return make


def behaviour(program):
    vm = cinbox.VM(program)
    seen = [vm.call("work", 2), vm.instructions]
    for name in ("past_the_end", "too_large"):
        with pytest.raises(cinbox.RunError) as raised:
            vm.call(name, 1 << 40)
        seen += [str(raised.value), [(frame.function, str(frame.location)) for frame in raised.value.stack]]
    return seen


def test_both_ways_of_linking_give_the_same_results_steps_and_errors(new_program):
    shared = behaviour(new_program(shares=True))
    assert shared == behaviour(new_program(shares=False))
    result, _, _, library_stack, _, runtime_stack = shared
    assert result == "n20.5" and library_stack[0][1].startswith("lib/")
    assert [function for function, _ in runtime_stack] == ["too_large"]


def test_a_program_with_many_instances_gets_its_own_copy_and_keeps_its_snapshots(new_program, monkeypatch):
    monkeypatch.setattr(executables, "_INSTANCES_BEFORE_OWN_COPY", 3)
    program = new_program(shares=True)
    early = cinbox.VM(program)
    early.call("work", 2)
    late = cinbox.VM(program)
    assert not late._instance.executable.compiled.shared_imports
    late.restore(early.snapshot())
    assert (late.call("last"), late.call("work", 9), early.call("work", 0)) == ("n20.5", "n30.5", "n10.5")


def test_the_command_shares_the_runtime_from_the_second_miss_on(command, tmp_path, monkeypatch):
    monkeypatch.setenv("CINBOX_CACHE_DIR", str(tmp_path / "cache"))
    largest = []
    for number, _ in itertools.product(range(3), range(2)):
        (tmp_path / "a.cin").write_text(f'function main() {{ println("n" + ({number}.5 + arg_count())) }}')
        assert command("a.cin").stdout == f"n{number}.5\n".encode()
        largest.append(max(path.stat().st_size for path in (tmp_path / "cache").glob("*/*")))
    assert largest[1] < 200_000 < largest[2] == largest[5]


def test_a_checkout_rebuilds_a_stale_archive(monkeypatch, tmp_path):
    content = bytes(archives._of_checkout(counted=True)._content)
    built = []
    monkeypatch.setattr("cinbox.compiler.archiver.build_archive", lambda counted, stamp: built.append(stamp) or content)
    monkeypatch.setattr(archives, "write_atomically", lambda *_: None)
    archives._of_checkout(counted=True)
    monkeypatch.setattr(archives, "_stamp_of_compiler", lambda: "edited")
    archives._of_checkout(counted=True)
    assert built == ["edited"]


def test_building_an_archive_does_not_count_against_compile_timeout(monkeypatch):
    archive, threads = archives.archive_for(Sources("a", "cin", b"", None), Variant(counted=True)), []
    monkeypatch.setattr(archives, "_opened", {})
    monkeypatch.setattr(archives, "_open", lambda *_: threads.append(threading.get_ident()) or archive)
    cinbox.compile(SOURCE, cache=False, compile_timeout=60)
    assert threads == [threading.get_ident()]  # What has a limit runs on another thread.


@pytest.mark.parametrize("shares", [True, False])
def test_a_precompiled_function_can_be_called_by_number(monkeypatch, shares):
    source = """.func main
    .stvarb %1 %2, cms#int64
    .stvarb %3, cms#string
    call %1, cms#function#number, string#concat
    call %3, cms#call, %1 "a" "b"
    call %1, cms#function#number, string#compare
    call %2, cms#call, %1 %3 "b"
    call %0, print_int64, %2
"""
    monkeypatch.setattr(shared_runtime.SharedRuntime, "is_worth_loading", lambda *_: shares)
    assert cinbox.compile(source, language="cms", cache=False).run().stdout == b"-1\n"


def test_a_limit_that_strikes_in_the_collector_names_only_the_program():
    program = cinbox.compile("string[] kept\nfunction work() { while (true) kept = new string[1000] }")
    shown = set()
    for steps in range(10_000, 200_000, 10_000):
        with pytest.raises(cinbox.InstructionLimitError) as raised:
            cinbox.VM(program, max_instructions=steps, collect_always=True).call("work")
        shown |= {(frame.function, frame.location.line) for frame in raised.value.stack if frame.location}
    assert shown == {("work", 2)}
