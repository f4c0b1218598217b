"""What the tables of built-ins are made of. Inference and lowering both read them, so they cannot disagree.

A built-in is a list of cases, each for arguments of certain classes. `+` has one for two integers, one for two floats,
and so on. Inference joins the results of the cases that the arguments may fit. Lowering builds the likeliest of those
in place, and leaves the rest to the built-in's general form: one function of the runtime that takes any values.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ...ir.model import Callee
from .kinds import ANY, Kinds, widened
from .reader import Constant
from .values import Emitter, Value

Field = tuple[Kinds, Constant]  # A key or an index that is written as a literal.


class Contents:
    """What the lists and maps of a program may hold. Inference implements it for the rules of the built-ins."""

    def items(self, containers: Kinds) -> Kinds:
        """The elements of these lists, and the values of these maps."""
        raise NotImplementedError

    def element(self, containers: Kinds) -> Kinds:
        """Those of them that may be under the key or the index that is the built-in's second argument."""
        raise NotImplementedError

    def keys(self, maps: Kinds) -> Kinds:
        """The keys of these maps."""
        raise NotImplementedError

    def store(self, containers: Kinds, values: Kinds, keys: Kinds = 0) -> None:
        """Notes that these lists or maps may change size and hold these values anywhere, and the maps these keys."""
        raise NotImplementedError

    def store_element(self, containers: Kinds, values: Kinds, keys: Kinds) -> None:
        """Notes a store under the key or the index that is the built-in's second argument."""
        raise NotImplementedError

    def literal(self, whole: Kinds, arguments: Sequence[Kinds]) -> Kinds:
        """The kind of the list of the built-in's arguments, or of the map of its literal keys and their values."""
        raise NotImplementedError

    def new(self, whole: Kinds, values: Kinds, keys: Kinds = 0) -> Kinds:
        """The kind of the list or the map that the built-in in hand makes. `whole` is LIST or MAP."""
        raise NotImplementedError


# Takes `Contents` and the kinds of the arguments; notes what is stored, and returns the result's kinds.
Rule = Callable[..., Kinds]
# Takes an `Emitter` and the arguments; builds IR, and returns the result.
Emit = Callable[..., Value]


class Case:
    """How a built-in treats arguments of certain classes. It yields `result`, or what `rule` says if there is one.

    `how` builds IR, or is an intrinsic, or names a function of the runtime. Those two take and give values in the
    registers that `parameters` and `result` call for. Without `how`, the case is a call to the function `prelude`,
    or else is left to the general form.
    """

    __slots__ = ("how", "parameters", "prelude", "result", "rule")

    def __init__(
        self,
        parameters: Sequence[Kinds],
        result: Kinds,
        how: Emit | Callee | str | None = None,
        rule: Rule | None = None,
        prelude: str = "",
    ) -> None:
        self.parameters = parameters
        self.result = result
        self.how = how
        self.rule = rule
        self.prelude = prelude

    def covers(self, arguments: Sequence[Kinds]) -> bool:
        """Whether all arguments of these kinds fit."""
        return not any(given & ~wanted for given, wanted in zip(arguments, self.parameters, strict=True))

    def accepted(self, arguments: Sequence[Kinds]) -> list[Kinds]:
        """The part of each argument's kinds that fits."""
        return [given & wanted for given, wanted in zip(arguments, self.parameters, strict=True)]


class General:
    """A built-in's general form for `count` arguments. It takes any values, and fails if no case fits them.

    In code that runs often, up to `fast_paths` cases are tried in place first.
    """

    def __init__(self, count: int, emit: Emit, fast_paths: int = 2) -> None:
        self.count = count
        self.emit = emit
        self.fast_paths = fast_paths


def in_runtime(count: int, name: str, result: Kinds = ANY) -> General:
    """A general form in the runtime. It takes the label for its errors, and then dynamic values."""

    def emit(e: Emitter, *values: Value) -> Value:
        return e.call_general(name, [e.string(e.label)], values, result)

    return General(count, emit)


class Builtin:
    """A built-in function. The first case that fits applies. `shape` says how calls.py turns a call into steps."""

    is_static = True

    def __init__(self, name: str, cases: Sequence[Case], shape: str = "", general: Sequence[General] = ()) -> None:
        self.name = name
        self.cases = cases
        self.shape = shape
        self.general = {form.count: form for form in general}
        self._matching: dict[tuple[Kinds, ...], list[Case]] = {}

    def matching(self, arguments: Sequence[Kinds]) -> list[Case]:
        """The cases that may apply to arguments of these kinds, in order."""
        classes = tuple(map(widened, arguments))
        if classes not in self._matching:
            found: list[Case] = []
            for case in self.cases:
                if len(case.parameters) != len(classes):
                    continue
                accepted = case.accepted(classes)
                if all(accepted) and not any(earlier.covers(accepted) for earlier in found):
                    found.append(case)
            self._matching[classes] = found
        return self._matching[classes]


def prelude(name: str, *parameters: Kinds) -> Case:
    """The case that calls a function of the prelude. Each use gets its own copy of that, and so its own kinds."""
    return Case(parameters, 0, prelude=name)


def first(contents: Contents, kinds: Kinds, *others: Kinds) -> Kinds:
    """The rule of a case that yields its first argument."""
    return kinds


def passing(*parameters: Kinds) -> Case:
    """The case that only yields its first argument."""
    return Case(parameters, parameters[0], lambda e, value, *others: value, first)
