"""The playground's Python, asked as the page asks it. playground/test/ drives the real page."""

import pytest
from conformance import CASES
from stand_in_worker import Page

from cinbox.browser.highlighting import languages

LIST = """class Node { int value; Node next }
function main() {
    var head = new Node{1, new Node{2, new Node{3, null}}}
    head.next = head.next.next
    head.value = 7
    println(head.value)
}
"""
CALLS = """function twice(int n) -> int {
    int result = 2 * n
    return result
}
function main() {
    for (int i = 0; i < 3; i++) {
        int n = twice(i)
        println(n)
    }
}
"""


@pytest.fixture
def page(tmp_path):
    return Page(tmp_path)


def record(page, source, **request):
    assert page.ask("record", source=source, **request)["isRecorded"]
    last = page.ask("seek", position=1)["lastPosition"]
    return [page.ask("seek", position=position) for position in range(1, min(last, 60) + 1)]


def stands_alone(case):
    text = case.path.read_text("utf-8", "replace").lower()
    return case.suite in ("cin", "chill") and not case.flags and "import" not in text


@pytest.mark.parametrize("case", [case for case in CASES if case.is_in_sample(32) and stands_alone(case)], ids=str)
def test_a_case_prints_the_same(page, case):
    request = {"name": case.path.name, "input": case.stdin.decode(), "isLastInput": True, "args": case.argv}
    ending = page.ask("run", source=case.path.read_bytes().decode(), **request)
    assert (page.output, ending.get("status", 1)) == (case.path.with_suffix(".out").read_bytes(), case.status)


def test_an_error_has_its_line_and_call_stack(page):
    source = "function at(int[] xs) -> int {\n    return xs[5]\n}\nfunction main() {\n    at(new int[2])\n}"
    [problem] = page.ask("run", source=source)["problems"]
    assert "bounds-check" in problem["message"]
    assert [(call["function"], call["line"]) for call in problem["stack"]] == [("at", 2), ("main", 5)]


def test_a_program_imports_the_other_files(page):
    source = 'import "./more.cin"\nfunction main() { println(more()) }'
    files = {"more.cin": "function more() -> int { return 7 }"}
    assert page.ask("diagnostics", source=source, files=files) == []
    assert (page.ask("run", source=source, files=files)["kind"], page.output) == ("exit", b"7\n")
    assert page.ask("run", source=source)["kind"] == "invalid"


def test_no_capability_is_granted(page):
    ending = page.ask("run", source='function main() { file_read("x") }', options={"allow": ["files"]})
    assert "capability disabled" in ending["problems"][0]["message"]


def test_a_run_that_wants_input_is_repeated_exactly(page):
    source = 'function main() {\n var a = f"{rand()} {time_ns()}"\n println(a)\n println(read_int())\n println(a) }'
    assert page.ask("run", source=source)["kind"] == "input"
    first = page.output
    assert page.ask("resume", input="12\n") == {"kind": "exit", "status": 0}
    assert page.output == first + b"12\n" + first


def test_stop_ends_an_endless_loop_and_keeps_its_output(page):
    page.is_cancelled = True
    assert page.ask("run", source="function main() { println(1)\n while (true) {} }")["kind"] == "stopped"
    assert page.output == b"1\n"


def test_a_recursion_may_be_deeper_than_the_stack(page):
    source = "function sum(int n) -> int { return n == 0 ? 0 : n + sum(n - 1) }\n"
    source += 'function main() { println("start")\n println(sum(50000)) }'
    assert page.ask("run", source=source) == {"kind": "exit", "status": 0}
    assert page.output == b"start\n1250025000\n"


def test_a_recursion_in_cms_may_be_deeper_than_the_stack(page):
    [case] = [case for case in CASES if str(case) == "cms/recursion_and_exit_status.cms"]
    assert page.ask("run", name="main.cms", source=case.path.read_text("utf-8"))["status"] == case.status


def test_an_endless_recursion_overflows(page):
    source = "function f(int n) -> int { return f(n + 1) + 1 }\nfunction main() { f(0) }"
    [problem] = page.ask("run", source=source, options={"mem_size": 1 << 20})["problems"]
    assert problem["message"].startswith("Stack overflow")


def test_changes_and_garbage_are_marked(page):
    _, made, unlinked, changed, _ = record(page, LIST)
    assert [each["isNew"] for each in made["objects"]] == [True] * 3
    assert [each["cells"][0]["text"] for each in unlinked["objects"] if each.get("isGarbage")] == ["2"]
    marked = [cell["text"] for each in changed["objects"] for cell in each["cells"] if cell["isChanged"]]
    assert marked == ["7"]


def test_an_object_that_only_a_statement_holds_is_not_garbage(page):
    source = """class Tree { Tree left; Tree right }
        function grow(int depth) -> Tree {
            if (depth == 0) return null
            var tree = new Tree{grow(depth - 1), grow(depth - 1)}
            return tree
        }
        Tree kept
        function main() { kept = grow(3) }"""
    assert not [each for step in record(page, source) for each in step["objects"] if each.get("isGarbage")]


def test_a_large_collection_folds(page):
    last = record(page, "int[] xs\nfunction main() { xs = new int[1000] }")[-1]
    [folded] = last["objects"]
    [unfolded] = page.ask("seek", position=last["position"], unfolded={folded["id"]: 50})["objects"]
    assert (folded["length"], len(folded["cells"]), len(unfolded["cells"])) == (1000, 16, 66)


def test_moves_and_breakpoints(page):
    record(page, CALLS)
    page.ask("seek", position=1)
    moves = [("forward", [2]), ("out", []), ("forward", [7]), ("over", []), ("backward", [3]), ("forward", [])]
    steps = [page.ask("move", how=how, breakpoints=lines) for how, lines in moves]
    assert [step["line"] for step in steps] == [2, 8, 7, 8, 3, 0]
    assert [step["output"] for step in steps] == ["", "", "0\n", "0\n", "0\n", "0\n2\n4\n"]


def test_an_endless_loop_is_recorded_so_far(page):
    assert page.ask("record", source="function main() { int i\n while (true) i++ }")["ending"] == {"kind": "cut"}
    assert page.ask("seek", position=5_000_000)["position"] == 5_000_000


def test_the_stack_nears_its_guard(page):
    source = "function f(int n) -> int {\n return f(n + 1) + 1 }\nfunction main() { f(0) }"
    assert page.ask("record", source=source, options={"mem_size": 1 << 16})["ending"]["kind"] == "error"
    free = []
    for position in (1, 100, 10_000):
        regions = {each["kind"]: each for each in page.ask("seek", position=position)["memory"]["regions"]}
        free.append(regions["free"]["end"] - regions["free"]["start"])
    assert free[0] > free[1] > 100 > free[2]
    assert regions["heap"]["start"] == 1 << 15


def test_the_memory_of_assembly_is_as_its_run_left_it(page):
    page.ask("run", name="main.asm", source="main: push 7\n push 8\n mov x0, 64\n sys 20\n sd x0, [0x5000]\n halt\n")
    regions = {each["kind"]: each for each in page.ask("memory")["regions"]}
    assert [regions[kind]["end"] - regions[kind]["start"] for kind in ("stack", "heap")] == [16, 64]
    assert (regions["stack"]["pagesInUse"], regions["unused"]["pages"]) == (1, [{"start": 0x5000, "end": 0x6000}])


def test_chill_can_be_stepped_through(page):
    last = record(page, "(let xs [1 [2]])\n(println xs)\n", name="main.chl")[-1]
    assert ([each["length"] for each in last["objects"]], last["output"]) == ([2, 1], "[1 [2]]\n")


def test_the_code_is_tied_to_lines(page):
    blocks = page.ask("code", source=CALLS)["blocks"]
    assert [block["line"] for block in blocks if "cms#int64#*" in block["text"]] == [2]


def test_the_services_count_in_utf_16(page):
    source = 'function main() { print("🙂"); printn(1) }'
    start = source.index("printn") + 1
    [found] = page.ask("diagnostics", source=source)
    assert (found["from"], found["fix"]["edit"]["insert"]) == (start, "println")
    source = source.replace("printn", "println")
    assert page.ask("hover", source=source, offset=start)["from"] == start
    assert "println" in [item["label"] for item in page.ask("complete", source=source, offset=start + 2)["items"]]
    assert page.ask("format", source=source)


def test_highlighting_has_the_words_of_the_front_ends():
    cin, *_ = languages()
    words = {(rule["token"], word) for rule in cin["rules"] for word in rule.get("words", ())}
    assert {("keyword", "while"), ("type", "list"), ("builtin", "println")} <= words
