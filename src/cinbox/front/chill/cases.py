"""What the tables of built-ins are made of. Inference and lowering both read them, so they cannot disagree."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ...ir.model import Callee
from .kinds import Kinds, widened
from .values import Value

# Takes the `Contents` of infer.py and the kinds of the arguments; notes what is stored, and returns the result's kinds.
Rule = Callable[..., Kinds]
# Takes an `Emitter` and the arguments.
Emit = Callable[..., Value]


class Case:
    """How a built-in treats arguments of certain classes.

    `how` builds IR, or is a callee or its name (with a `#`), or names a function of the prelude.
    A callee takes and gives values in the registers that `parameters` and `result` call for.
    """

    __slots__ = ("how", "parameters", "result", "rule")

    def __init__(
        self, parameters: Sequence[Kinds], result: Kinds, how: Emit | Callee | str, rule: Rule | None = None
    ) -> None:
        self.parameters = parameters
        self.result = result
        self.how = how
        self.rule = rule

    @property
    def prelude(self) -> str:
        return self.how if isinstance(self.how, str) and "#" not in self.how else ""


def prelude(name: str, *parameters: Kinds) -> Case:
    return Case(parameters, 0, name)


class Builtin:
    """The first case that fits applies. `shape` says how calls.py turns a call into steps."""

    is_static = True

    def __init__(self, name: str, cases: Sequence[Case], shape: str = "", is_copied: bool = False) -> None:
        self.name = name
        self.cases = cases
        self.shape = shape
        self.is_copied = is_copied  # Each use gets its own copy of the prelude, and so its own types.
        self._matching: dict[tuple[Kinds, ...], list[Case]] = {}

    def matching(self, arguments: Sequence[Kinds]) -> list[Case]:
        key = tuple(map(widened, arguments))
        if key not in self._matching:
            found = []
            for case in self.cases:
                pairs = list(zip(key, case.parameters, strict=False))
                if len(key) == len(case.parameters) and all(given & wanted for given, wanted in pairs):
                    found.append(case)
                    if not any(given & ~wanted for given, wanted in pairs):
                        break
            self._matching[key] = found
        return self._matching[key]


def same(emitter: object, value: Value, *others: Value) -> Value:
    return value


def first(contents: object, kinds: Kinds, *others: Kinds) -> Kinds:
    return kinds


def passing(*parameters: Kinds) -> Case:
    """Yields its first argument."""
    return Case(parameters, parameters[0], same, first)
