"""`cinbox dap` through its protocol, on the standard streams of a real process."""

import subprocess
import sys

import pytest
from dap_client import Client

SHAPES = """\
struct Point { int x; float y }
class Node { int value; Node next }
function twice(int n) -> int {
    int result = n * 2
    return result
}
"""
PROGRAM = """\
import "./shapes.cin"
int calls = 0
function main() -> int {
    Point point = {1, 2.5}
    Node head = new Node{1, new Node{2, null}}
    map<string, int> ages = {{"安", 3}}
    int total = 0
    for (int i = 0; i < 10; i++) {
        calls++
        total += twice(i)
    }

    println(total)
    return 3
}
"""


@pytest.fixture
def client():
    with Client() as client:
        yield client
        client.ask("disconnect")
    assert client.process.returncode == 0


@pytest.fixture
def write(tmp_path):
    def write(name, text):
        (tmp_path / name).write_text(text, "utf-8")
        return tmp_path / name

    write("shapes.cin", SHAPES)
    return write


def test_a_session_of_breakpoints_steps_and_values(client, write, tmp_path):
    path = write("main.cin", PROGRAM)
    assert client.capabilities["supportsStepBack"] and client.capabilities["supportsConditionalBreakpoints"]
    client.ask("launch", program=str(path))
    placed = client.set_breakpoints(path, (10, "i == 4 && head.next.value == 2"), 12, 99, (9, "i =="), (9, "j > 0"))
    assert [(each["verified"], each["line"]) for each in placed[:3]] == [(True, 10), (True, 13), (False, 99)]
    assert (
        "found the end of the expression" in placed[3]["message"]
        and placed[4]["message"] == "No variable j is in sight here"
    )

    stop = client.move("configurationDone")
    assert (stop["reason"], stop["threadId"], stop["hitBreakpointIds"]) == ("breakpoint", 1, [placed[0]["id"]])
    assert client.ask("threads")["threads"] == [{"id": 1, "name": "main"}]
    assert client.shown() == {
        "point": "Point{x: 1, y: 2.5}",
        "head": "Node{value: 1, next: Node{value: 2, next: null}}",
        "ages": '{"安": 3}',
        "total": "12",
        "i": "4",
    }
    assert client.shown(1) == {"calls": "5"}
    following = client.variables(client.scope()["head"]["variablesReference"])["next"]
    assert (following["type"], client.variables(following["variablesReference"])["value"]["value"]) == ("Node", "2")
    assert (client.watch('ages["安"]'), client.watch("nothing")) == ("3", "error: No variable nothing is in sight here")

    assert client.move("stepIn")["reason"] == "step"
    frames = [(each["name"], each["line"], each["source"]["path"]) for each in client.frames()]
    assert frames == [("twice", 4, str(tmp_path / "shapes.cin")), ("main", 10, str(path))]
    assert (client.shown(), client.watch("total", frame=1)) == ({"n": "4"}, "12")
    client.move("stepOut")
    assert client.place() == ("main", 10)
    client.move("next")
    assert (client.place(), client.watch("total")) == (("main", 8), "20")

    client.move("continue")
    client.move("next")
    assert (client.place(), client.output()) == (("main", 14), "90\n")
    client.move("stepBack")
    assert client.place() == ("main", 13)
    assert client.move("reverseContinue")["reason"] == "breakpoint"
    assert client.watch("total") == "12"
    client.move("continue")
    assert client.move("continue") == {"exitCode": 3}
    client.event("terminated")
    assert client.output() == "90\n"
    assert client.request("stackTrace", threadId=1)["message"] == "notStopped"


def test_an_error_stops_at_its_line_with_the_variables(client, write):
    path = write("main.chl", "(defunc pick [items n]\n  (let i (+ n 1))\n  (at items i))\n(println (pick [1 2] 1))\n")
    stop = client.start(path)
    assert (stop["reason"], stop["text"]) == ("exception", "Index out of range: the index is 2, and the size is 2")
    assert [(frame["name"], frame["line"]) for frame in client.frames()] == [("pick", 3), ("<top level>", 4)]
    assert client.shown() == {"items": "[1 2]", "n": "1", "i": "2"}
    assert client.ask("exceptionInfo", threadId=1)["description"] == stop["text"]
    assert "main.chl:3:3: error: Index out of range" in client.output("stderr")
    client.move("stepBack")
    client.move("stepBack")
    assert (client.place(), client.watch("i")) == (("pick", 2), "nil")
    assert client.move("continue")["reason"] == "exception"
    assert client.move("continue") == {"exitCode": 1}


def test_an_endless_loop_can_be_paused_and_given_a_breakpoint(client, write):
    path = write("main.cin", "function main() {\n    int n = 0\n    while (true) {\n        n++\n    }\n}\n")
    assert client.start(path, stopOnEntry=True)["reason"] == "entry"
    client.ask("continue", threadId=1)
    assert client.move("pause")["reason"] == "pause"
    paused_at = int(client.watch("n"))
    client.ask("continue", threadId=1)
    client.set_breakpoints(path, (4, "n % 1000 == 7"))
    assert client.event("stopped")["reason"] == "breakpoint"
    assert int(client.watch("n")) % 1000 == 7 and int(client.watch("n")) >= paused_at
    client.set_breakpoints(path)
    client.ask("continue", threadId=1)  # The client disconnects while it runs.


@pytest.mark.parametrize("without_debugging", [False, True])
def test_launch_gives_the_program_its_arguments_input_and_folder(client, write, tmp_path, without_debugging):
    write("data.txt", "file")
    write("main.cin", 'function main() { println(arg(0), input_str(), file_read("data.txt")) }')
    launch = {"args": ["é "], "stdin": "line \n", "cwd": str(tmp_path), "noDebug": without_debugging}
    assert client.start("main.cin", **launch) == {"exitCode": 0}
    assert client.output() == "é line file\n"


def test_wrong_requests_are_refused_and_the_session_goes_on(client, write, tmp_path):
    wrong = write("wrong.cin", "function main() {\n    println(totl)\n}\n")
    refused = [
        ("launch", {"program": str(wrong)}, f"{wrong}:2:13: "),
        ("launch", {"program": str(tmp_path / "absent.cin")}, "not found"),
        ("launch", {"program": str(tmp_path / "shapes.cin")}, "no main function"),
        ("launch", {"program": str(write("other.asm", "HALT"))}, "Only CIN and Chill"),
        ("launch", {}, "needs program"),
        ("launch", {"program": str(wrong), "args": [1]}, "list of strings"),
        ("launch", {"program": str(wrong), "cwd": str(wrong)}, "must be a folder"),
        ("setBreakpoints", {"source": {"path": "a"}, "breakpoints": [{"line": "1"}]}, "must be an integer"),
        ("setBreakpoints", {"source": {"path": "\ud800"}}, "path must be valid Unicode"),
        ("launch", {"program": str(wrong), "args": ["\ud800"]}, "args must be valid Unicode"),
        ("next", {"threadId": 1}, "notStopped"),
        ("disassemble", {}, "no request disassemble"),
    ]
    for command, arguments, phrase in refused:
        response = client.request(command, **arguments)
        assert not response["success"] and phrase in response["message"]
    assert "println(totl)" in client.output("stderr")

    path = write("main.cin", "function main() {\n    int[] many = new int[20000]\n    many[150] = 7\n    return\n}\n")
    [pending] = client.set_breakpoints(path, 4)
    assert (pending["verified"], pending["reason"]) == (False, "pending")
    client.ask("configurationDone")
    client.ask("launch", program=str(path))
    placed = client.event("breakpoint")["breakpoint"]
    assert (placed["id"], placed["verified"]) == (pending["id"], True)
    client.event("stopped")
    many = client.scope()["many"]
    page = client.variables(many["variablesReference"], filter="indexed", start=149, count=2)
    assert many["indexedVariables"] == 20000 and {name: each["value"] for name, each in page.items()} == {
        "[149]": "0",
        "[150]": "7",
    }
    assert not client.request("variables", variablesReference=999)["success"]
    assert not client.request("scopes", frameId=999)["success"]


def test_lines_from_zero_and_uris(write):
    path = write("main.cin", PROGRAM)
    with Client(linesStartAt1=False, columnsStartAt1=False, pathFormat="uri") as client:
        client.ask("launch", program=str(path))
        client.set_breakpoints(path.as_uri(), 6)
        client.move("configurationDone")
        [frame] = client.frames()
        assert (frame["line"], frame["column"], frame["source"]["path"]) == (6, 4, path.as_uri())
        assert "total" not in client.shown()


def test_a_broken_message_ends_the_session_with_an_error():
    done = subprocess.run([sys.executable, "-m", "cinbox", "dap"], input=b"hello\r\n\r\n", capture_output=True)
    assert (done.returncode, done.stdout) == (1, b"")
    assert b"no valid Content-Length" in done.stderr and b"Traceback" not in done.stderr


def test_a_malformed_uri_is_refused():
    with Client(pathFormat="uri") as client:
        assert "URI of a file" in client.request("setBreakpoints", source={"path": "file://["})["message"]
