import signal
import subprocess
import sys

import pytest

ENTRIES = """\
(let xs [2.5 "s" 1/3 :a {T 1 1 2}])
(defunc counter []
  (let n 0)
  (function [] (set n (inc n)) n))
(let next (counter)) (next)
(undefined)
(do (push xs next) (/ 1 0))
((at xs 5)) xs
(let m {}) (for i in 1 to 20 (set m (->String i) m))
(size (at m "17"))
(defunc f [x] (* 2 x)) (defunc g [x] (let count (size [(f x)])) (* count (f x)))
(defunc f [x] (* 3 x)) (let size (gets))
a line
(g 5) size
(exit 3)
"""


def test_definitions_and_values_outlive_errors(command):
    done = command("repl", stdin=ENTRIES.encode())
    shown = ["1", "2", "[2.5 s 1/3 :a {T 1 1 2} F(function)]", "20", "15", "a line\n"]
    assert done.stdout.decode() == "".join(f"=> {value}\n" for value in shown)
    assert b"<entry 4>:1:2: error: Undefined name" in done.stderr
    assert b"Division by zero" in done.stderr
    assert done.returncode == 3


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGINT")
@pytest.mark.usefixtures("ctrl_c_works")
def test_ctrl_c_stops_only_the_entry():
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-m", "cinbox", "repl"], **pipes) as repl:
        repl.stdin.write(b'(let l [7]) (println (* "x" 70000)) (loop (set l 0 8))\n')
        repl.stdin.flush()
        repl.stdout.readline()
        repl.stdout.read(70000)
        repl.send_signal(signal.SIGINT)
        output, errors = repl.communicate(b"(size l)\n", timeout=60)
    assert output.endswith(b"=> 1\n")
    assert b"Interrupted" in errors


LATER_ENTRIES = """\
(module M (defunc say [x] (println x)) (say 0))
(defunc store [v] (set x v)) (let x 1) (let call-it (function [f] (f x)))
(M.say 1)
(store 2.5) (call-it (function [v] [v Float call-it]))
(restrict x Integer)
(store "s")
(store 3) (call-it inc)
(defunc divide [n] (sort [1 2] (function [a b] (idiv n 0))))
(let y 1)
(divide 1)
"""


def test_later_entries_change_what_earlier_functions_do(command):
    done = command("repl", stdin=LATER_ENTRIES.encode())
    assert done.stdout.decode() == "0\n1\n=> [1]\n=> nil\n=> [2.5 Float F(function)]\n=> nil\n=> 4\n"
    assert b"<entry 2>:1:19: error: x must be Integer" in done.stderr
    assert b"<entry 8>:1:48: error: Division by zero" in done.stderr
