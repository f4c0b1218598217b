"""WASI modules and executables."""

import os
import shutil
import subprocess
import sys

import needs
import pytest
import wasmtime

import cinbox
from cinbox.machine.native import MISSING

needs_node = pytest.mark.skipif(not shutil.which("node"), reason="node is not installed")

SOURCE = """\
int table[3]
string greeting = "hello, "
function depth(int n) -> int { return n == 0 ? 0 : depth(n - 1) + 1 }
function forever(int n) -> int { return forever(n + 1) }
function main() -> int {
    greeting += arg(1)
    println(greeting, " ", arg_count(), " ", floor(2.5) + sqrt(2.0))
    switch (atoi(arg(0))) {
        case 1: return table[arg_count() + 1]
        case 2: return table[-arg_count()]
        case 3: println(read_int() + read_int()); break
        case 4: assert(false, "bad \\x1b[2J" + greeting)
        case 5: return (new int[1 << 40]).length
        case 6: exit(258)
        case 7: sleep_ms(2); println(rand(), " ", time() > 1700000000); break
        case 8: string s = ""; for (int i = 0; i < 300000; i++) s = int_to_str(i) + "x"; println(s); break
        case 9: println(depth(1000000)); break
        case 10: return forever(0)
        case 11: return atoi(arg(1))
        case 12: chatter(0); break
        case 13: println(depth(3000)); println(depth(3000)); return table[arg_count() + 1]
        case 14: println((new int[atoi(arg(1))]).length); break
        case 15: println(sha256("ab".repeat(500)), base64_decode(base64_encode(path_join("a", "b")))); break
    }
    return 3
}
function chatter(int n) { println(n); chatter(n + 1) }
"""
RUNS = [(n, b"20 22") for n in range(9)] + [(3, b"20 x"), (3, b""), (13, b""), (15, b"")]
NODE = """
const wasi = new (require("node:wasi").WASI)({version: "preview1", args: process.argv.slice(1)});
const module = new WebAssembly.Module(require("node:fs").readFileSync(process.argv[1]));
process.exitCode = wasi.start(new WebAssembly.Instance(module, wasi.getImportObject()));
"""


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("standalone")
    (folder / "p.cin").write_text(SOURCE)
    for action in [["--emit", "wasm"]] if MISSING else [["--emit", "wasm"], ["--build-exe"]]:
        subprocess.run([sys.executable, "-m", "cinbox", "--seed", "5", *action, "p.cin"], cwd=folder, check=True)
    return folder


def hosted(arguments, stdin):
    try:
        result = cinbox.compile(SOURCE, name="p.cin").run(args=arguments, stdin=stdin, seed=5, allow="sleep")
        return result.exit_code, result.stdout, b""
    except cinbox.RunError as error:
        message = error.message.replace("\x1b", "\\x1b")
        return 1, error.stdout, f"p.cin:{error.line}: error: {message}\n".encode()


def process(line, stdin=b""):
    done = subprocess.run(line, input=stdin, capture_output=True, timeout=60)
    return done.returncode, done.stdout, done.stderr


def instantiate(module, folder, arguments=(), stdin=b"", most_memory=-1, **externs):
    store, settings = wasmtime.Store(), wasmtime.WasiConfig()
    store.set_limits(memory_size=most_memory)
    (folder / "in").write_bytes(stdin)
    settings.argv = ["p", *arguments]
    settings.stdin_file, settings.stdout_file, settings.stderr_file = folder / "in", folder / "out", folder / "err"
    store.set_wasi(settings)
    linker, module = wasmtime.Linker(store.engine), wasmtime.Module(store.engine, module)
    linker.define_wasi()
    for imported in module.imports:
        if imported.module == "env":
            linker.define_func("env", imported.name, imported.type, externs[imported.name])
    return store, linker.instantiate(store, module).exports(store)


def on_wasmtime(built, arguments, stdin, most_memory=-1):
    store, exports = instantiate((built / "p.wasm").read_bytes(), built, arguments, stdin, most_memory)
    with pytest.raises(wasmtime.ExitTrap) as exited:
        exports["_start"](store)
    return exited.value.code, (built / "out").read_bytes(), (built / "err").read_bytes()


def on_node(built, arguments, stdin):
    return process(["node", "--no-warnings", "-e", f"{{{NODE}}}", built / "p.wasm", *arguments], stdin)


def as_executable(built, arguments, stdin):
    return process([built / "p", *arguments], stdin)


@pytest.mark.parametrize(
    "run", [on_wasmtime, pytest.param(on_node, marks=needs_node), pytest.param(as_executable, marks=needs.executables)]
)
def test_it_runs_as_under_cinbox(built, run):
    for number, stdin in RUNS:
        arguments = [str(number), "wörld" * (9000 if number == 0 else 1)]
        found, expected = run(built, arguments, stdin), hosted(arguments, stdin)
        if number == 5:  # The figures differ.
            found, expected = ((status, out, err.partition(b"free")[0]) for status, out, err in (found, expected))
        assert found == expected


@pytest.mark.parametrize("run", [on_wasmtime, pytest.param(on_node, marks=needs_node)])
def test_a_failure_has_a_status_that_engines_accept(built, run):
    statuses = {0: 0, 125: 125, 126: 125, 255: 125, -1: 125, 256: 125, 258: 2}
    assert {given: run(built, ["11", str(given)], b"")[0] for given in statuses} == statuses


@pytest.mark.parametrize("mebibytes", [5, 64, 1100])
def test_a_module_fits_the_memory_that_the_engine_allows(built, mebibytes):
    def run(*arguments):
        return on_wasmtime(built, list(map(str, arguments)), b"", most_memory=mebibytes << 20)

    assert run(8) == hosted(["8"], b"")
    assert run(14, (mebibytes << 20) // 64)[0] == 3
    status, _, errors = run(14, (mebibytes << 20) // 8)
    assert status == 1 and b"error: Heap exhausted" in errors


@needs_node
@pytest.mark.parametrize("mebibytes", [16, 100, 1024])
def test_node_survives_many_writes(tmp_path, mebibytes):
    program = cinbox.compile("function main() { for (int i = 0; i < 500; i++) { print(1); sleep_ms(0) } }")
    (tmp_path / "p.wasm").write_bytes(program.to_wasm(mem_size=mebibytes << 20))
    assert on_node(tmp_path, [], b"") == (0, b"1" * 500, b"")


@pytest.mark.parametrize("number", ["10", "12"])
def test_output_is_kept_when_the_engine_runs_out_of_stack(built, number):
    store, exports = instantiate((built / "p.wasm").read_bytes(), built, [number])
    with pytest.raises(wasmtime.Trap, match="call stack exhausted"):
        exports["_start"](store)
    greeting, *lines = (built / "out").read_text().splitlines()
    assert greeting.startswith("hello")
    assert lines == list(map(str, range(len(lines)))) and (len(lines) > 3000) == (number == "12")


@needs.executables
def test_an_executable_recurses_deeply_and_then_stops_cleanly(built):
    assert process([built / "p", "9"])[1].endswith(b"1000000\n")
    status, output, errors = process([built / "p", "10"])
    assert (status, errors) == (1, b"p.cin:4: error: Stack overflow (collides with heap)\n")
    assert output.startswith(b"hello")


@needs.executables
@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_an_executable_reports_a_full_disk(built):
    with open("/dev/full", "wb") as full:
        done = subprocess.run([built / "p"], stdout=full, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (1, b"error: Cannot write the output\n")


@pytest.mark.parametrize("gc", ["mark-sweep", "refcount"])
def test_a_module_exports_functions_and_imports_externs(tmp_path, gc):
    source = """
        extern function rate(int n) -> float
        string unit = "c" + "m"
        function price(int n, bool twice) -> float { return n * rate(n) * (twice ? 2 : 1) }
        function label(string a, string b) -> string { print("."); return a + b + unit }
        function squares(int n) -> int[] { int[] a = new int[n]; for (int i = 0; i < n; i++) a[i] = i * i; return a }
        function memory() {}
    """
    module = cinbox.compile(source).to_wasm(gc=gc, collect_always=True, mem_size=1 << 20)
    store, exports = instantiate(module, tmp_path, rate=lambda n: n / 4)

    def word(address):
        return int.from_bytes(exports["memory"].read(store, address, address + 8), "little")

    def string(text):
        reference = exports["cinbox.string"](store, len(text))
        exports["memory"].write(store, text, word(reference + 8))
        return reference

    assert exports["price"](store, 2, 1) == 2.0
    label = exports["label"](store, string(b"4"), string(b"2 "))
    assert exports["memory"].read(store, word(label + 8), word(label + 8) + word(label)) == b"42 cm"
    assert (tmp_path / "out").read_bytes() == b"."
    exports["cinbox.release"](store)
    squares = exports["squares"](store, 4)
    assert [word(squares + 8 * i) for i in range(exports["cinbox.second"](store))] == [0, 1, 4, 9]
    assert "_initialize" in exports and "_start" not in exports


REFUSALS = [
    ('function main() {\n  exec("ls")\n}', ["--emit", "wasm"], 1, "p.cin:2:3: error: A WASI module cannot call exec()"),
    ('function main() {\n  file_read("a")\n}', ["--build-exe"], 1, "lacks the capability 'files'"),
    ('function main() {\n  channel_send("a", 1)\n}', ["--build-exe"], 1, "p.cin:2:3: error: An executable has no host"),
    ("extern function f()\nfunction main() { f() }", ["--build-exe"], 1, "Undefined label: f"),
    ("function f() {}", ["--build-exe"], 1, "has no main function"),
    ("function main() {}", ["--emit", "wasm", "--mem-size", "4G"], 1, "32-bit addresses"),
    ("int a[999]\nfunction main() { print(a[1]) }", ["--emit", "wasm", "--mem-size", "1K"], 1, "a larger --mem-size"),
    ("function main() {}", ["--emit", "wasm", "--timeout", "1"], 2, "--timeout cannot go with --emit wasm"),
    ("function main() {}", ["--emit", "wasm", "-o", "p.cin"], 1, "it is the program itself"),
    ("function main() {}", ["--build-lib", "--max-instrucions", "9"], 2, "did you mean --max-instructions?"),
    ("function main() {}", ["--emit", "wasm", "q.cin"], 2, "takes one program, and nothing such as 'q.cin'"),
    ("function main() {}", ["--build-lib", "-o", "libmy-rules.so"], 2, "try libmy_rules.so"),
]


@pytest.mark.parametrize(("source", "flags", "status", "phrase"), REFUSALS)
def test_refusals_write_nothing(command, tmp_path, source, flags, status, phrase):
    if MISSING and "--build-exe" in flags:
        pytest.skip(f"needs {MISSING}")
    (tmp_path / "p.cin").write_text(source)
    done = command("p.cin", *flags)
    assert done.returncode == status and phrase in done.stderr.decode()
    assert os.listdir(tmp_path) == ["p.cin"]


@needs.executables
@pytest.mark.parametrize(("linker", "phrase"), [("no-such-cc", "Cannot run 'no-such-cc'"), ("false", "could not link")])
def test_without_a_working_linker(monkeypatch, linker, phrase):
    monkeypatch.setenv("CC", linker)
    with pytest.raises(cinbox.Error, match=phrase):
        cinbox.compile("function main() {}").to_executable()
