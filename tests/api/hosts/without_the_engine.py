"""Checking and translating need no wasmtime, ctypes or threads, as in a browser."""

import sys
import tempfile
from pathlib import Path

sys.modules.update(dict.fromkeys(["wasmtime", "ctypes", "_ctypes", "threading", "_thread", "llvmlite"]))

import cinbox  # noqa: E402

EXAMPLES = Path(__file__).parents[3] / "examples"


def error_of(work):
    try:
        work()
    except cinbox.Error as error:
        return str(error)


for name in ("calculator.cin", "calculator.cms", "change.chl", "primes.asm") * 2:  # The second time, from the cache.
    program = cinbox.load(EXAMPLES / name)
    program.check()
    assert ".func" in program.to_cms()
    assert program.to_wasm().startswith(b"\0asm")

with tempfile.TemporaryDirectory() as folder:
    Path(folder, "part.cin").write_text("function half(int n) -> int { return n >> 1 }")
    program = cinbox.compile('import "./part.cin"\nextern function f()\nfunction g() { f() }', folders=[folder])
assert "g" in program.functions
assert ": Undefined label: f" in error_of(program.check)
assert error_of(lambda: cinbox.compile("\nint x = y")).startswith("<source>:2:")
assert "Nesting is too deep" in error_of(lambda: cinbox.compile("int x = " + "(" * 5000))
assert "needs threads" in error_of(lambda: cinbox.compile("int z", compile_timeout=1, cache=False))
