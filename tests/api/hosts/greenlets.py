"""Host functions may switch greenlets, in any order, whether or not gevent has patched the process."""

import sys

import gevent
from gevent import monkey

if sys.argv[1:] == ["before"]:
    monkey.patch_all()
import cinbox

program = cinbox.compile("""
    extern function fetch(int n) -> int
    int calls
    function rule(int n) -> int { return idiv(n * n, fetch(n)) }
    function count(int n) -> int { int seen = calls  fetch(n)  calls = seen + 1  return calls }
    function twice(int n) -> int { return 2 * n }
    function endless(int n) -> int { return endless(n + 1) * 3 + endless(n + 2) }
    function spin(int n) { fetch(n)  while (true) {} }
    function main() { print(fetch(read_int())) }
""")
if sys.argv[1:] == ["after"]:
    monkey.patch_all()


def pause(n):
    gevent.sleep(n % 7 / 1000)
    return n


def error_of(call, *arguments):
    try:
        call(*arguments)
    except (cinbox.Error, gevent.Timeout) as error:
        return type(error)


def request(n):
    def fetch(n):
        assert gevent.getcurrent() is caller
        pause(n)
        assert error_of(vm.call, "endless", 0) is cinbox.StackOverflowError
        return pause(vm.call("twice", n)) // 2

    caller, vm = gevent.getcurrent(), cinbox.VM(program, host={"fetch": fetch})
    assert vm.call("rule", n) == n
    assert error_of(vm.call, "rule", 0) is cinbox.RunError
    assert program.run(stdin=str(n), host={"fetch": pause}).stdout == str(n).encode()
    assert error_of(cinbox.VM(program, host={"fetch": pause}, timeout=0.01).call, "spin", n) is cinbox.TimeLimitError
    with gevent.Timeout(0.01):
        assert error_of(cinbox.VM(program, host={"fetch": gevent.sleep}).call, "rule", 60) is gevent.Timeout


gevent.joinall([gevent.spawn(request, n) for n in range(12, 0, -1)], raise_error=True)

shared = cinbox.VM(program, host={"fetch": pause})
turns = gevent.joinall([gevent.spawn(shared.call, "count", n) for n in range(10)], raise_error=True)
assert sorted(turn.value for turn in turns) == list(range(1, 11))

stopped = gevent.spawn(error_of, shared.call, "count", 6)
gevent.sleep(0)
shared.close()
assert stopped.get() is cinbox.RunError
