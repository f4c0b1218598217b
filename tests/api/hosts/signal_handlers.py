"""Every way in which a guest can fail is an exception, whatever has become of the engine's signal handlers."""

import faulthandler
import signal
import sys

import cinbox

LOCALS = range(300)
CIN = f"""
extern function back(int n) -> int
function divide(int n) -> int {{ return idiv(1, n) }}
function index(int n) -> int {{ int a[2]  return a[n + 2] }}
function spin(int n) {{ while (true) {{}} }}
function leave(int n) {{ exit(3) }}
function endless(int n) -> int {{ return endless(n + 1) * 3 + endless(n + 2) }}
function ping(int n) -> int {{ return pong(n + 1) * 3 + pong(n) }}
function pong(int n) -> int {{ return ping(n + 1) * 5 + ping(n) }}
function through_host(int n) -> int {{ return back(n) }}
function wide(int n) -> float {{
    {" ".join(f"float v{i} = rand()" for i in LOCALS)}
    return wide(n) + {" + ".join(f"v{i}" for i in LOCALS)}
}}
function main() {{ endless(0) }}
"""
CHILL = "(defunc apply-self [f] (+ 1 (f f))) (defunc closures [n] (apply-self apply-self))"
UNCHECKED = "int a[2]\nfunction wild(int n) { a[n + 400000000] = 1 }"


def vm_of(source, **settings):
    vm = cinbox.VM(cinbox.compile(source, **settings), host={"back": lambda n: vm.call("through_host", n)}, **LIMITS)
    return vm


LIMITS = {"timeout": 0.2, "mem_size": 1 << 19}
cin, chill, unchecked = vm_of(CIN), vm_of(CHILL, language="chill"), vm_of(UNCHECKED, bounds_check=False)
sys.setrecursionlimit(100_000)

SIGNALS = (signal.SIGILL, signal.SIGSEGV, signal.SIGFPE, signal.SIGBUS)
MEDDLINGS = (
    faulthandler.enable,
    lambda: [signal.signal(each, signal.SIG_DFL) for each in SIGNALS],
    lambda: signal.pthread_sigmask(signal.SIG_BLOCK, SIGNALS),
)
FAILURES = [
    (lambda: cin.call("divide", 0), "Division by zero"),
    (lambda: cin.call("index", 0), "bounds-check"),
    (lambda: cin.call("spin", 0), "time limit"),
    (lambda: cin.call("leave", 0), "status 3"),
    *((lambda name=name: cin.call(name, 0), "Stack overflow") for name in ("endless", "ping", "wide", "through_host")),
    (lambda: cin.program.run(host={"back": int}, mem_size=1 << 24), "Stack overflow"),
    (lambda: chill.call("closures", 0), "Stack overflow"),
    (lambda: unchecked.call("wild", 0), "out of bounds"),
]
for meddle in MEDDLINGS:
    meddle()
    for fail, phrase in FAILURES:
        try:
            fail()
        except cinbox.RunError as error:
            assert phrase in error.message and error.line, error
        else:
            raise AssertionError(phrase)
assert cin.call("divide", 1) == 1
