"""`cinbox lsp`, through its protocol. In a text, ‸ is the cursor. CINBOX_ALL_CASES=1 tries every prefix."""

import os
import random
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import manual_tables
import pytest
from lsp_client import AT_A_POSITION, CURSOR, Client, Refused

from cinbox.abi.compiled import LANGUAGES
from cinbox.editor import manual
from cinbox.front.cin import builtins

EXAMPLES = sorted(path for path in (Path(__file__).parents[2] / "examples").rglob("*") if path.suffix in LANGUAGES)
UNSAVED = "untitled:Untitled-1"
DECLARATIONS = """import "frac.cin"
// A place on the 地图.
struct Point {
    int x  // Across.
    int y
    function moved(int dx, int dy) -> Point { return {x + dx, y + dy} }
}
class Box<T> { T item; function get() -> T { return item } }
/** Adds two. */
function add_up(int a, int b) -> int { return a + b }
const int SIZE = 3
enum Colour { RED, GREEN }
"""
LOCALS = "    Point p; list<Point> ps; map<string, int> m; string s; Box<Point> box\n"


def in_main(statements):
    return f"{DECLARATIONS}function main() {{\n{LOCALS}    {statements}\n}}\nfunction later(int unseen) {{}}\n"


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return tmp_path_factory.mktemp("工作 space")


@pytest.fixture(scope="module")
def session(root):
    client = Client(root)
    yield client
    assert client.stop() == (0, "")


@pytest.fixture
def client(session):
    yield session
    for uri in [*session.texts]:
        session.close(uri)
    session.request("workspace/symbol", query="no such name")  # All that was published has now arrived.
    session.published.clear()


@pytest.fixture
def files(root, request):
    """Writes files in a new folder of the workspace, and returns their URIs."""

    def write(**texts):
        folder = root / request.node.name
        for name, text in texts.items():
            path = folder / f"{name.replace('__', '/')}.cin"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text.encode())
            yield path.as_uri()

    return write


def ask(client, method, marked, **params):
    return client.ask(method, UNSAVED, client.show(UNSAVED, marked), **params)


def labels(answer):
    return [item["label"] for item in answer["items"]]


@pytest.mark.parametrize(
    ("statements", "shown"),
    [
        ("print(add‸_up(1, 2))", "function add_up(int a, int b) -> int\n```\n\nAdds two."),
        ("Poi‸nt q", "struct Point\n```\n\nA place on the 地图."),
        ("p.x‸ = 1", "int Point.x\n```\n\nAcross."),
        ("var q‸ = ps[0].moved(1, 2)", "Point q"),
        ('print("😀词", f"{‸SIZE}")', "const int SIZE = 3"),
        ("ps.p‸op()", "function list<Point>.pop() -> Point\n```\n\nAdd and remove at the end"),
        ("sub‸str(s, 1, 2)", "substr(text s, int start, int n) -> string\n```\n\nThe `n` bytes"),
        ("file_r‸ead(s)", "Needs: files"),
        ("Fr‸ac f", "Programs may read and write both fields."),
        ("Colour c‸ = RED", "Colour c"),
        ("map<Colour, int[]> c‸[SIZE][2]", "map<Colour, int[]>[3][2] c"),
        ("print(GR‸EEN)", "const Colour GREEN = 1"),
        ("print(box.it‸em)", "T Box.item\n```\n\nHere `T` is `Point`."),
        ("print(unknown, p.‸y)", "int Point.y"),
        ("if (p.‸y > ", "int Point.y"),
        ("for (var each : unknown) print(‸SIZE)", "const int SIZE"),
    ],
)
def test_hover(client, statements, shown):
    assert shown in ask(client, "hover", in_main(statements))["contents"]["value"]


@pytest.mark.parametrize(
    ("statements", "offered", "absent"),
    [
        ("p.‸", "x y moved", "p println"),
        ("p.‸\n    for (int i = 0; i < 3; i++) print(i)", "x y moved", "p"),
        ("ps[0].moved(1, 2).m‸", "x moved", "m"),
        ("if (1 < add_up(box.get().‸", "x y", "item"),
        ("while ((p).‸) {}", "x", "p"),
        ("box.‸", "item get", "x"),
        ("ps.‸", "length push sort join copy", "has keys"),
        ("m.‸", "length has keys", "push"),
        ('"词".‸', "length split", "push"),
        ('print(f"{p.‸}")', "x", "p"),
        ('print(f"a {p.‸', "x", "p"),
        ('print(f"{‸}")', "p SIZE", "x"),
        ("‸", "p box SIZE RED add_up later println Point Frac list while", "unseen a x this"),
        ("{ int inner }‸\n    int below", "p", "inner below"),
        ("for (int i = 0; i < ‸", "i p", ""),
        ("for (Point q : ps) q.‸", "x", "q"),
        ("for (Point q : ps) print(q)\n    ‸", "p", "q"),
        ("switch (p.x) { case RED: int k = ‸ }", "p GREEN", "x"),
        ("ps.sort(function(Point a, Point b) -> bool { return a.‸ })", "x", "a"),
        ("var q = new ‸", "Box list int", "p SIZE println while"),
        ("switch (p.x) { case ‸ }", "RED SIZE", "p println Point"),
        ("Point q = \n    q.‸", "x", "q"),
    ],
)
def test_completion(client, statements, offered, absent):
    found = set(labels(ask(client, "completion", in_main(statements))))
    assert found >= set(offered.split()) and not found & set(absent.split())


@pytest.mark.parametrize("statements", ["// p.‸", "/* ‸ */", 'print("p.‸")', 'print("p‸', "print(1.‸)", "int fre‸"])
def test_nothing_is_offered(client, statements):
    assert labels(ask(client, "completion", in_main(statements))) == []


@pytest.mark.parametrize(
    ("text", "offered"),
    [
        ("class C { int n; function f(int k) { ‸ } }", "n f k this"),
        ("function f<T>(list<T> items, T one) { items.‸ }", "push"),
        ("struct S<K> { map<K, int> seen; function f() { seen.‸ } }", "has"),
        ("struct P { int x }\nfunction f(Unknown u, P p) { p.‸ }", "x"),
        ("class C { int n; function f(int k) -> Unknown { ‸ } }", "n k this"),
        ("function f(int n) {\n" + "var g = 1 + function() { " * 30 + "‸" + "}" * 31, "n"),
        ("function f(int a, int, string c) {\n    int local\n    ‸\n}", "a c local"),
        ("function f<T>(map<T, int> seen) int {\n    seen.‸\n}", "has"),
        ('function f(string s {\n    print(f"{s.‸\n}', "split"),
        ("class C {\n    int n\n    function f(int k, j) -> { ‸ }\n}", "n k this"),
        ("function f<T>(T one) { ‸ }", "T one"),
        ("function f(int n) {\n    int m\n\n    ‸", "n m"),
        ('import "‸', "frac.cin"),
        ('import "fr‸"\nfunction main() { print("a") }', "frac.cin"),
    ],
)
def test_completion_elsewhere(client, text, offered):
    assert set(labels(ask(client, "completion", text))) >= set(offered.split())


def test_completion_follows_a_change_that_moves_and_breaks_other_bodies(client):
    client.show(UNSAVED, in_main("print(p)"))
    client.diagnostics(UNSAVED)
    moved = in_main("box.get().‸").replace("return a + b }", "return a +\n}\nfunction fresh() {}")
    assert labels(ask(client, "completion", moved)) == ["x", "y", "moved"]
    assert "fresh" in labels(ask(client, "completion", moved.replace("box.get().", "")))


def test_completion_of_files(client, files):
    main, _, _ = files(main="", near="", sub__far="")
    assert labels(client.ask("completion", main, client.show(main, 'import "./‸"'))) == ["./near.cin", "./sub/"]
    [item] = client.ask("completion", main, client.show(main, 'import "./sub/f‸"'))["items"]
    assert client.edited(client.texts[main], [item["textEdit"]]) == 'import "./sub/far.cin"'


@pytest.mark.parametrize(
    ("statements", "signature", "parameter"),
    [
        ("add_up(‸", "add_up(int a, int b) -> int", "int a"),
        ("add_up(max(1, 2), ‸)", "add_up(int a, int b) -> int", "int b"),
        ('add_up("a, b".length‸, 2)', "add_up(int a, int b) -> int", "int a"),
        ("add_up((new map<int, int>).length + (1‸", "add_up(int a, int b) -> int", "int a"),
        ("p.moved(1,\n        ‸", "moved(int dx, int dy) -> Point", "int dy"),
        ("ps.insert(0, {1, ‸})", "insert(i, v)", "v"),
        ("ps.resize(3, ‸)", "resize(n, v)", "v"),
        ('print(f"{pow(2, ‸)}")', "pow(float x, float y) -> float", "float y"),
        ("var f = function(string t) {}\n    f(‸", "f(string) -> void", "string"),
    ],
)
def test_signature_help(client, statements, signature, parameter):
    answer = ask(client, "signatureHelp", in_main(statements))
    form = answer["signatures"][answer["activeSignature"]]
    start, end = form["parameters"][answer["activeParameter"]]["label"]
    assert (form["label"], form["label"][start:end]) == (signature, parameter)


def test_no_signature_after_the_call(client):
    assert ask(client, "signatureHelp", in_main("add_up(1, 2)‸")) is None


def test_every_builtin_has_the_manuals_text(client):
    assert manual.FILE.read_text("utf-8") == manual_tables.current_file(), "run tests/editor/manual_tables.py"
    assert set(builtins.names()) <= manual_tables.entries().keys()
    for owner in ("list<int>", "map<int, int>", "set<int>", "heap<int>", "string", "int[]"):
        items = ask(client, "completion", f"function f({owner} x) {{ x.‸ }}")["items"]
        assert items and all("documentation" in item for item in items)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("function main() { printn(1) }", "function main() { println(1) }"),
        ("struct Point { int across }\nfunction f(Point p) { p.acros = 1 }", "p.across = 1"),
        ("function f<T>(T value) { print(valeu) }", "print(value)"),
        ("function f(int a) { if ((a) = 1) print(a) }", "if ((a) == 1)"),
        ("function f(int a) { a == 1 }", "{ a = 1 }"),
        ('function f(int a) { print("{a}") }', 'print(f"{a}")'),
        ("function f() { print(1，2) }", "print(1,2)"),
        ("function f() { print(“你好”) }", 'print("你好")'),
        ("function f(list<int> xs) { xs.append(1) }", "xs.push(1)"),
        ('import "fracc.cin"', 'import "frac.cin"'),
        ("// About.\r\n\r\n// f.\r\nfunction f(Frac a) {}", '// About.\r\n\r\nimport "frac.cin"\r\n\r\n// f.'),
        ('import "bigint.cin"\nfunction f(Frac a) {}', 'import "frac.cin"\nimport "bigint.cin"\n'),
    ],
)
def test_quick_fix(client, before, after):
    client.show(UNSAVED, before)
    [action] = client.quick_fixes(UNSAVED)
    fixed = client.edited(before, action["edit"]["changes"][UNSAVED])
    client.show(UNSAVED, fixed)
    assert after in fixed and client.diagnostics(UNSAVED) == []


@pytest.mark.parametrize(
    "text",
    [
        'function f(int ‸@) { print("@@", f"{@:>{@}} {f"{@}"}") /* @@ */; { int old; print(old) } }',
        "struct A { int ‸@; function f() { print(@, this.@) } }\nstruct B { int old }\nfunction g(A a) { a.@++ }",
        "class ‸@ { @ next }\nfunction f(list<@> all) -> @ { return new @{} }",
        "const int ‸@ = 2\nint a[@]\nenum E { X = @ }\nfunction f() { switch (1) { case @: break } }",
        "extern int @\nint ‸@\nfunction f() { @++ }",
        "function ‸@() {}\nfunction unused<T>(T a) { var b = a.x; if (a > b) @() }",
        "function f<T>(T a) { var ‸@ = a.x; print(@) }",
        "struct S<‸@> { @ a; function f(list<@> b) {} }\nfunction g<old>(old a) {}",
        "function f(int ‸@) {\n    print(unknown, @)\n    print(@ +\n}",
    ],
)
def test_rename(client, text):
    """Each @ is the name, and @@ is the same word where it must stay."""
    text = text.replace("@@", "old")
    edits = ask(client, "rename", text.replace("@", "old"), newName="新")["changes"][UNSAVED]
    assert client.edited(client.texts[UNSAVED], edits) == text.replace("@", "新").replace(CURSOR, "")


@pytest.mark.parametrize(
    ("text", "new", "reason"),
    [
        ("int ‸a", "while", "keyword"),
        ("int ‸a", "int", "keyword"),
        ("int ‸a", "two words", "not a name"),
        ("int ‸a, b", "b", "already declared"),
        ("function f(int ‸a) { int b }", "b", "already declared"),
        ("struct S { int ‸a; function b() {} }", "b", "already declared"),
        ("int g\nfunction f(int ‸a) { print(g) }", "g", "something else"),
        ("int ‸g\nfunction f(int a) { print(g) }", "a", "something else"),
        ("struct S { int n; function f(int ‸a) { n = 1 } }", "n", "something else"),
        ("struct S { function ‸f(int a) {}; function g() { exit(1) } }", "exit", "something else"),
        ("function ‸f() {}", "println", "builtin"),
        ("function ‸main() {}", "start", "main"),
        ("function f() { ‸print(1) }", "say", "built in"),
        ('import "frac.cin"\n‸Frac f', "Ratio", "library"),
        ('import "frac.cin"\nstruct ‸S {}', "Frac", "already declared"),
        ("extern function ‸f()", "g", "extern"),
        ("struct S { int ‸x }\nfunction f() { unknown.x = 1 }", "y", "An error hides"),
        ("struct A { int x }\nstruct B { int ‸x }\nfunction x<T>(T t) { t.x++ }\nfunction f(A a, B b) { x(a); x(b) }",
         "y", "would cause an error"),
    ],
)  # fmt: skip
def test_rename_is_refused(client, text, new, reason):
    with pytest.raises(Refused, match=reason):
        ask(client, "rename", text, newName=new)


def test_files_that_are_not_open(client, files):
    texts = {
        "lib__shapes": "function area() -> int { return 1 }",
        "lib__sibling": "function twice() -> int { return 2 * area() }",
        "direct": '\ufeffimport "./lib/shapes.cin"\r\nimport "./lib/sibling.cin"\r\nfunction f() { /* 😀 */ area() }',
        "indirect": 'import "./direct.cin"\nfunction main() { int taken = area(); print(f"{area()}", taken) }',
        "unrelated": "function area() {}",
    }
    shapes, sibling, direct, indirect, _ = files(**texts)
    position = client.show(shapes, "\nfunction ‸area() -> int { return 1 }")
    found = [(each["uri"], each["range"]["start"]["character"]) for each in client.ask("references", shapes, position)]
    assert found == [(direct, 24), (indirect, 30), (indirect, 47), (shapes, 9), (sibling, 37)]
    changes = client.ask("rename", shapes, position)["changes"]
    assert changes.keys() == {shapes, sibling, direct, indirect}
    assert client.edited(texts["indirect"], changes[indirect]) == texts["indirect"].replace("area", "renamed")
    with pytest.raises(Refused, match="already declared"):
        client.ask("rename", shapes, position, newName="twice")

    target = client.ask("definition", sibling, client.show(sibling, texts["lib__sibling"].replace("area", "‸area")))
    assert (target["uri"], target["range"]["start"]) == (shapes, position)
    assert client.diagnostics(sibling) == []


def test_a_function_that_chill_calls_keeps_its_name(client, files, root, request):
    [shapes] = files(shapes="")
    (root / request.node.name / "user.chl").write_text("(import shapes)\n(println (area))")
    with pytest.raises(Refused, match="user.chl:2"):
        client.ask("rename", shapes, client.show(shapes, "function ‸area() -> int { return 1 }"))


def test_definition_in_the_library(client):
    for text in ('import "frac.cin"\n‸Frac f', 'import "fr‸ac.cin"'):
        assert ask(client, "definition", text)["uri"].endswith("/lib/frac.cin")


def test_an_importer_follows_an_unsaved_change(client, files):
    main, part = files(main="", part="function f() {}")
    client.show(main, '\nimport "./part.cin"\nfunction main() { f() }')
    assert client.diagnostics(main) == []
    client.show(part, "function f() { int[] a = 1.5 }")
    while not client.diagnostics(main):
        client.receive()
    [error] = client.diagnostics(main)
    assert error["message"].startswith("part.cin:1: Type mismatch") and error["range"]["start"]["line"] == 1
    client.close(part)
    while client.diagnostics(main):
        client.receive()


@pytest.mark.parametrize("encoding", ["utf-8", None])
def test_columns(client, encoding):
    editor = Client(encoding=encoding) if encoding else client
    text = '\ufefffunction f(int 数) { print("😀", 无) // \f\u2028\r\nprint("😀😀", 数‸)\r\n}'
    position = editor.show(UNSAVED, text)
    [error] = editor.diagnostics(UNSAVED)
    assert editor.covered(editor.texts[UNSAVED], error["range"]) == "无"
    editor.notify("textDocument/didChange", **editor.prepare_change(UNSAVED, position, position, "据"))
    assert [editor.covered(editor.texts[UNSAVED], each["range"]) for each in editor.diagnostics(UNSAVED)] == [
        "无",
        "数据",
    ]
    if encoding:
        assert editor.stop() == (0, "")


@pytest.mark.parametrize(
    ("language", "text", "wrong"),
    [
        ("chill", "(define a 1)\n(println missing)", "missing"),
        ("cms", ".program\n    .func main\n    bogus 1", None),
        ("ucpu", "MOV X0, 1\nBOGUS X0", "BOGUS"),
    ],
)
def test_diagnostics_of_the_other_languages(client, language, text, wrong):
    client.show(UNSAVED, text, language)
    covered = [client.covered(text, each["range"]) for each in client.diagnostics(UNSAVED)]
    assert covered and (not wrong or wrong in covered[-1])


def test_a_generic_without_an_instance_gets_warnings_only_for_unknown_names(client):
    client.show(UNSAVED, "function f<T>(T a, T b) -> T {\n    print(a.size, a + b)\n    return nothing\n}")
    assert [(each["severity"], each["range"]["start"]["line"]) for each in client.diagnostics(UNSAVED)] == [(2, 2)]


@pytest.mark.parametrize("use", ["", "function main() { P p; f(p) }"])
def test_a_right_generic_gets_no_warning(client, use):
    generic = "function f<T>(T a) { var n = a.size(); for (var x : a.xs) print(x, n); switch (a.k) { case 1: break } }"
    client.show(UNSAVED, f"struct P {{ int k; int xs[2]; function size() -> int {{ return 2 }} }}\n{generic}\n{use}")
    assert client.diagnostics(UNSAVED) == []


def test_symbols(client):
    client.show(UNSAVED, in_main("if ("))
    symbols = client.ask("documentSymbol", UNSAVED)
    assert [each["name"] for each in symbols] == "Point Box add_up SIZE Colour main later".split()
    assert [each["name"] for each in symbols[0]["children"]] == ["x", "y", "moved"]
    assert client.covered(client.texts[UNSAVED], symbols[4]["range"]) == "enum Colour { RED, GREEN }"
    assert [each["name"] for each in client.request("workspace/symbol", query="MOVE")] == ["moved"]


def test_formatting(client):
    options = {"tabSize": 8, "insertSpaces": False}
    client.show(UNSAVED, text := "\ufefffunction f( ){\r\nprint( 1 )\r\n}")
    formatted = client.edited(text, client.ask("formatting", UNSAVED, options=options))
    assert formatted == "\ufefffunction f() {\r\n    print(1)\r\n}\r\n"
    client.show(UNSAVED, "function f( {")
    assert client.ask("formatting", UNSAVED, options=options) == []


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.name)
def test_every_request_is_answered_on_a_prefix(client, example):
    text, uri = example.read_text("utf-8"), example.as_uri()
    chance = random.Random(1)
    lengths = range(len(text)) if os.environ.get("CINBOX_ALL_CASES") else chance.sample(range(len(text)), 5)
    for length in lengths:
        end = client.show(uri, text[:length])
        for position in (end, client.position_after(text[: chance.randint(0, length)])):
            for method in AT_A_POSITION:
                with suppress(Refused):
                    client.ask(method, uri, position)
        client.ask("documentSymbol", uri)
        client.ask("formatting", uri, options={"tabSize": 4, "insertSpaces": True})
        client.quick_fixes(uri)
        assert all(each["range"]["end"]["line"] <= end["line"] for each in client.diagnostics(uri))


def test_the_services_need_no_protocol_and_no_engine():
    absent = "import sys; sys.modules.update(dict.fromkeys(('pygls', 'ctypes', 'threading', 'wasmtime')))\n"
    services = "completion, diagnostics, formatting, hover, navigation, outline, rename, signature_help, workspace"
    script = f"""
from cinbox.editor import {services}
editor = workspace.Workspace()
print(diagnostics.diagnostics(editor, editor.open("a", "int a = b"))[0].severity)
from cinbox.cli.main import run_command
print(run_command(["lsp"]))"""
    done = subprocess.run([sys.executable, "-c", absent + script], capture_output=True, text=True)
    assert done.stdout.split() == ["error", "1"] and "cinbox[editor]" in done.stderr, done.stderr


def test_an_enum_shows_in_a_signature_and_a_field(client):
    text = "enum Suit { CLUBS }\nstruct Card { Suit suit }\nfunction next(Suit s) -> Suit { return s }\n"
    assert "next(Suit s) -> Suit" in ask(client, "hover", text + "function f() { ne‸xt(CLUBS) }")["contents"]["value"]
    assert "Suit Card.suit" in ask(client, "hover", text + "function f(Card c) { c.su‸it++ }")["contents"]["value"]


def test_an_editor_that_goes_away_leaves_no_traceback():
    client = Client()
    client.process.stdout.close()
    client.show(UNSAVED, "function main() {}")
    client.send({"id": 1, "method": "workspace/symbol", "params": {"query": ""}})
    client.process.stdin.close()
    client.process.wait(timeout=60)
    with client.log:
        client.log.seek(0)
        assert b"Traceback" not in client.log.read()
