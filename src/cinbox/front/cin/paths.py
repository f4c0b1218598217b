"""Follows the paths through checked functions, to warn of a missing result, dead code, and a group that falls through.

A point is reached NEVER, HARDLY or MAYBE. Only the first gives a warning of dead code, and only the last the other two.
HARDLY lies between for what a careful author may or may not guard against: the code after a switch that names a whole
enum, after a call of a function that always exits, or in the branch that a constant condition rules out.
"""

from __future__ import annotations

from ...base.source import Span
from . import typed
from .symbols import Function
from .types import VOID

NEVER, HARDLY, MAYBE = range(3)
_EXIT = ("exit", "process#exit")  # The builtin, precompiled and from source.
_MOST_ROUNDS = 4  # Each finds the functions that exit by calling those of the round before.


def warn_of_paths(functions: list[Function]) -> None:
    """Gives the warnings for these functions, which must have been checked without an error."""
    exiting: set[Function] = set()
    for _ in range(_MOST_ROUNDS):
        every_walk = (_Walk(function, exiting) for function in functions)
        walks = [walk for walk in every_walk if walk.is_suspect or not walk.returns]
        found = {walk.function for walk in walks if not walk.returns and walk.function.name != "main"}
        if found == exiting:
            break
        exiting = found
    for walk in walks:
        walk.warn()


def _constant(condition: typed.Expression) -> bool | None:
    """The value of a condition, if it is always the same."""
    if isinstance(condition, typed.Logical) and condition.is_and:  # As in `assert(false && "why")`.
        return False if _constant(condition.operands[0]) is False else None
    return bool(condition.value) if isinstance(condition, typed.Literal) else None


class _Walk:
    """What one function's paths show. The methods take how a statement is reached, and return that for the next."""

    def __init__(self, function: Function, exiting: set[Function]) -> None:
        self.function = function
        self.returns = False
        self._exiting = exiting
        self._jumps = {"break": NEVER, "continue": NEVER}  # How the likeliest of each kind is reached.
        self._dead: list[Span] = []
        self._falls: list[tuple[Span, Span]] = []  # A group and the next.
        reaches_end = self._statements(function.body, MAYBE) == MAYBE
        self.returns |= reaches_end
        self._lacks_result = reaches_end and function.result is not VOID and function.name != "main"
        self.is_suspect = bool(self._lacks_result or self._dead or self._falls)

    def warn(self) -> None:
        function, warn = self.function, self.function.home.unit.warn
        if self._lacks_result:
            message = f"{function.name} can reach its end without returning a value"
            warn(function.span, message, "end every path with return and a value, or with assert(false)")
        for span in self._dead:
            warn(span, "This code is never reached", "delete it, or move it before the statement that leaves")
        for group, following in self._falls:
            from .mistakes import says_fall

            if not says_fall(function.home, group, following):
                warn(group, "This group falls into the next one", "end it with break, or with // falls through")

    def _statements(self, statements: list[typed.Statement], reach: int) -> int:
        previous = None
        for statement in statements:
            if reach == NEVER:
                if previous and not _is_precaution(statement, previous):
                    self._dead.append(statement.span)
                break
            reach, previous = self._statement(statement, reach), statement
        return reach

    def _statement(self, statement: typed.Statement, reach: int) -> int:
        if isinstance(statement, typed.Expression):
            if isinstance(statement, typed.Call) and statement.function in self._exiting:
                return HARDLY
            return NEVER if isinstance(statement, typed.Apply) and statement.callee.name in _EXIT else reach
        match statement:
            case typed.If():
                return self._if(statement, reach)
            case typed.Leave(keyword="return"):
                self.returns = True
                return NEVER
            case typed.Leave():
                self._jumps[statement.keyword] = max(self._jumps[statement.keyword], reach)
                return NEVER
            case typed.Loop():
                return self._loop(statement, reach)
            case typed.Switch():
                return self._switch(statement, reach)
            case typed.Assert() if _constant(statement.condition) is False:
                return NEVER
        return reach

    def _if(self, statement: typed.If, reach: int) -> int:
        after = NEVER
        for condition, body in statement.arms:
            holds = _constant(condition)
            after = max(after, self._statements(body, HARDLY if holds is False else reach))
            if holds:
                reach = HARDLY
        return max(after, self._statements(statement.otherwise, reach))

    def _loop(self, loop: typed.Loop, reach: int) -> int:
        outer, self._jumps = self._jumps, {"break": NEVER, "continue": NEVER}
        at_end = self._statements(loop.body, reach)
        jumps, self._jumps = self._jumps, outer
        if _constant(loop.condition):
            return jumps["break"]
        return reach if loop.tests_first else max(at_end, *jumps.values())

    def _switch(self, switch: typed.Switch, reach: int) -> int:
        outer_break, self._jumps["break"] = self._jumps["break"], NEVER
        written = switch.group_spans
        at_end = NEVER
        for position, group in enumerate(switch.groups):
            only_breaks = bool(group) and isinstance(group[0], typed.Leave) and group[0].keyword == "break"
            is_empty_last = not group and position == len(written) - 1
            if at_end == MAYBE and switch.groups[position - 1] and not only_breaks and not is_empty_last:
                self._falls.append((written[position - 1], written[position]))
            at_end = self._statements(group, reach)
        after = max(at_end, self._jumps["break"])
        self._jumps["break"] = outer_break
        if switch.default == len(switch.groups):
            return max(after, HARDLY if switch.covers_enum else reach)
        return after


def _is_precaution(dead: typed.Statement, previous: typed.Statement) -> bool:
    """Whether dead code is only what other compilers ask for: a `break` after a `return`, a `return` after `exit`."""
    if isinstance(dead, typed.Leave):
        return dead.keyword == "break" or not isinstance(previous, typed.Leave)
    return isinstance(dead, typed.Assert) and _constant(dead.condition) is False
