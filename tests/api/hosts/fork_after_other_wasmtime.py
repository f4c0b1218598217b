"""The threads that wasmtime's own classes start are gone in a forked child, where cinbox must not wait for them."""

import os
import signal

import wasmtime

wasmtime.Module(wasmtime.Engine(), "(module (func) (func) (func))")
if not os.fork():
    signal.alarm(60)
    import cinbox

    functions = "".join(f"function f{n}(int x) -> int {{ return idiv({n}, x) + idiv(x, x - 1) }}\n" for n in range(600))
    os._exit(cinbox.VM(cinbox.compile(functions, cache=False)).call("f14", 2))
assert os.waitstatus_to_exitcode(os.wait()[1]) == 9
