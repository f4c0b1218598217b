"""Bounds the work of inference by the size of the program.

Work is counted in nodes visited, so the outcome is the same on every machine. Each function has an allowance that
follows its size, and then draws on a reserve that all share. When both are spent, the function is inferred with less
precision, and starts on a new allowance:

    FLOW_SENSITIVE      A variable has its own kinds at each place, and a loop is repeated until they are stable.
    FLOW_INSENSITIVE    A variable has the same kinds everywhere in the function.
    UNTYPED             Each variable, element and result may be anything, so one pass is enough.

Each level's kinds include those of the level before, so nothing that was found has to be taken back.
"""

from __future__ import annotations

from .tree import Function, walk

FLOW_SENSITIVE, FLOW_INSENSITIVE, UNTYPED = range(3)

_FIRST_ALLOWANCE = 500  # Most functions need no more, and so are never measured.
_ALLOWANCE_PER_NODE = 8
_RESERVE, _RESERVE_PER_NODE = 20_000, 4
_DRAW = 500


class OverBudget(Exception):
    """The pass in hand is abandoned, because its function now has less precision."""


class Budget:
    """The reserve of one program."""

    def __init__(self) -> None:
        self.reserve = _RESERVE

    def refill(self) -> None:
        """Restores the reserve, for the next entry of a REPL session."""
        self.reserve = max(self.reserve, _RESERVE)


class Account:
    """The work that is left to one function, and the precision that it has come down to."""

    def __init__(self, budget: Budget, function: Function) -> None:
        self.precision = FLOW_SENSITIVE
        self._budget = budget
        self._function = function
        self._balance = _FIRST_ALLOWANCE
        self._size = 0

    def spend(self, work: int) -> None:
        """Charges for work. It may lower the precision, and then raises OverBudget."""
        self._balance -= work
        while self._balance < 0 and self.precision != UNTYPED:
            self._top_up()

    def _top_up(self) -> None:
        if not self._size:
            self._size = sum(1 for _ in walk(self._function.body))
            self._balance += _ALLOWANCE_PER_NODE * self._size
            self._budget.reserve += _RESERVE_PER_NODE * self._size
        elif self._budget.reserve > 0:
            self._budget.reserve -= _DRAW
            self._balance += _DRAW
        else:
            self.precision += 1
            self._balance = _FIRST_ALLOWANCE + _ALLOWANCE_PER_NODE * self._size
            raise OverBudget
