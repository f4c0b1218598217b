"""Stepping through a CIN or Chill program, forwards and backwards, and reading its values.

It knows no protocol and no engine, and needs neither threads nor ctypes. It is given a `Machine`, which runs a module
and has a memory. The debug variant keeps all of a program's state in that memory (passes/debug_frames.py).

| File | Job |
|---|---|
| `debugger.py` | What a user does: continue, step in, over, out and back. Start here. |
| `timeline.py` | Runs to a step, in the future or in the past. |
| `checkpoints.py`, `journal.py` | The copies of memory and the record of host calls that make the past reachable. |
| `breakpoints.py`, `filters.py` | Breakpoints, and the part of their conditions that is compiled into the program. |
| `stack.py` | Frames and their variables. |
| `values.py`, `cin_values.py`, `chill_values.py` | Values, with their parts and addresses. |
| `expressions.py`, `evaluation.py` | Watches and conditions. |
"""
