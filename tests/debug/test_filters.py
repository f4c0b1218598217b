"""A condition that is compiled into the program stops it exactly where the debugger's own evaluation does."""

import pytest
from debugged import Debugged

from cinbox.debug import timeline
from cinbox.debug.timeline import Outcome

CIN = """\
struct Point { int x; float y }
class Node { int key; Node next; string name }
int grid[3][4]
function look(int[] a, list<Point> points, Node head, list<string> words) {
    string text = ""
    map<int, int> seen = {{7, 1}}
    int[] none[1]
    for (int i = 0; i < 40; i++) {
        bool odd = i % 2 == 1
        Node node = i == 31 ? null : head
        text += i == 20 ? "#" : "."
        grid[1][2] = i * i
    }
}
function main() {
    int a[38]
    a[25] = 3
    list<Point> points; points.resize(40); points[17] = {1, 0.75}
    list<string> words; words.resize(40); words[12] = "a long 中文 word"; words[13] = "a long 文中 word"
    look(a, points, new Node{1, new Node{33, null, "x"}}, words)
}
"""
CHILL = """\
(let data [0 0 0 0 0 0 0 0 0 0 0.5 0 7 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 "x" nil 3/2 0 9223372036854775807])
(defunc look [rows]
  (let shared 0)
  (let bump (function [] (set shared (+ shared 1))))
  (for i in 0 to 39
    (let odd (= (mod i 2) 1))
    (bump)))
(look [data {0 5}])
"""
PROGRAMS = {"main.cin": (CIN, 12), "main.chl": (CHILL, 7)}
CONDITIONS = {
    "main.cin": [
        "a[i] > 0",
        "i < a.length && a[i] != 0 || i == 39 && a[-i * 1000000000] < 0",
        "!(i >= a.length || a[a[i] + 22] == 0)",
        "points[i].y * 2 > 1 || abs(points[i].x - i) == 30",
        "abs(0.5 - points[i].y) < 0.3",
        "node.next.key == i",
        'node != null && node.next.name == "x" && odd && i / 8 > 4.5',
        "i == 3 && node.next.next.key || !node.key",
        'words[i] == "a long 中文 word" || words[i].length == 0 && i == 5',
        "words[i] == null && i > 10 && i < 15",
        "text[i] == '#' || strlen(text) == 30",
        "grid[1][i >> 4] == 35 * 35",
        "100 % (i - 9) == 22",
        "seen.has(i) && i < 9",
        "i == 30 && none[0][0] == 1",
    ],
    "main.chl": [
        "(> (at data i) 0)",
        "(= (at (at rows 0) i) 7)",
        '(= (at data i) "x")',
        "(and (< i (size data)) (= (at data i) nil))",
        "(and odd (= (* shared 2) 50))",
        "(> (+ (at data i) 1) 1.25)",
        "(and (= i 30) (= (at (at rows 1) 0) 5))",
    ],
}


def stops(path, line, condition):
    """The value of i and the condition's error at each stop, and how often the debugger was asked."""
    debugged = Debugged(path)
    breakpoints, asked, found = debugged.breakpoints, [], []
    [breakpoint] = breakpoints.replace(debugged.path, [(line, condition)])
    assert not breakpoint.problem
    stops_at = breakpoints.stops_at
    breakpoints.stops_at = lambda *place: asked.append(place) or stops_at(*place)
    while (outcome := debugged.resume()) is Outcome.BREAKPOINT:
        found.append((debugged.shown()["i"], breakpoints.error))
    assert outcome is Outcome.END
    return found, len(asked)


@pytest.mark.parametrize(("name", "condition"), [(name, each) for name in CONDITIONS for each in CONDITIONS[name]])
def test_a_filter_saves_questions_and_misses_no_stop(tmp_path, monkeypatch, name, condition):
    text, line = PROGRAMS[name]
    path = tmp_path / name
    path.write_text(text, "utf-8")
    expected, _ = stops(path, line, condition)
    monkeypatch.setattr(timeline, "_MOST_NEEDLESS_STOPS", 1)
    found, asked = stops(path, line, condition)
    assert expected and found == expected
    assert asked < 20
