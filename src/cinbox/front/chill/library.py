"""The functions that a program does not write itself.

The prelude holds the built-ins that call back, such as `filter`. Each use gets a copy, so that inference specialises it
to its function. The others are adapters: they let a built-in be called as a value, and let `disp` spread a list.
"""

from __future__ import annotations

import os
from functools import cached_property

from ...base.source import NO_SPAN, RUNTIME, decode
from ..unit import GUEST, Unit
from . import kinds as k
from . import tree
from .builtins import BUILTINS
from .cases import Builtin
from .reader import read
from .resolve import Resolver, resolve_waiting
from .tree import Apply, Function, Node, Scope, Symbol
from .variables import Context

_PRELUDE = "runtime/chill/prelude.chl"
_SPREADERS = ("fold", "chain", "print", "println", "text", "list", "call", "foreach")
_SPREAD = -1  # In place of a count of arguments.


class _PreludeFile:
    """The prelude's text, and where each of its definitions starts."""

    def __init__(self, unit: Unit) -> None:
        path = os.path.join(GUEST, _PRELUDE)
        with open(path, "rb") as file:
            text = decode(file.read(), _PRELUDE)
        self.source = unit.sources.add(_PRELUDE, path, text, RUNTIME)
        self.offsets: dict[str, int] = {}
        offset = 0
        for line in text.splitlines(keepends=True):
            if line.startswith("(defunc "):
                self.offsets[line.split()[1]] = offset
            offset += len(line)


class _PreludeCopy(Scope):
    """One copy of the prelude. A function is read when something first names it."""

    def __init__(self, builtins: Scope, file: _PreludeFile, label: str) -> None:
        super().__init__(builtins)
        self.file = file
        self.label = label

    def own(self, name: str) -> Symbol | None:
        if name not in self.names and name in self.file.offsets:
            form = next(read(self.file.source, self.file.offsets[name]))
            function = self.names[name] = _bundled(name, form.span)
            function.source = (form, self)
        return self.names.get(name)


def _bundled(name: str, span: int = NO_SPAN) -> Function:
    function = Function(f"chill#{name}", span)
    function.is_result_used = True
    return function


class Library:
    """Makes each such function when it is first needed. `everything` is the scope of all built-ins, private too."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.everything = Scope(None)
        self.everything.names = {**BUILTINS, **k.NAMED}
        self._copies: dict[object, _PreludeCopy] = {}
        self._callees: dict[tuple[Function | Builtin, int], Function] = {}

    @cached_property
    def _file(self) -> _PreludeFile:
        return _PreludeFile(self.context.unit)

    def prelude(self, name: str, node: Apply) -> Function:
        """The copy of a function of the prelude that serves this place."""
        return self._prelude(name, (node.label, node.site), node.label)

    def _prelude(self, name: str, copy: object, label: str, itself: Builtin | None = None) -> Function:
        """`copy` tells the copies apart. In this one, errors name `label`, and %self is `itself`."""
        if copy not in self._copies:
            self._copies[copy] = _PreludeCopy(self.everything, self._file, label)
            self._copies[copy].names = {"%self": itself} if itself else {}
        function = self._copies[copy].own(name)
        assert isinstance(function, Function), name
        self.context.waiting.append(function)
        resolve_waiting(self.context)
        return function

    def callee(self, target: Function | Builtin, count: int, spreads: bool) -> Function | None:
        """What runs when a value is called with `count` arguments, or None if it takes another number.

        A function for a call that spreads takes the list, after the closure if there is one.
        """
        if isinstance(target, Function) and not spreads:
            return target if len(target.parameters) == count else None
        key = (target, _SPREAD if spreads else count)
        if key not in self._callees:
            self._callees[key] = self._spreading(target) if spreads else self._taking(target, count)
        return self._callees[key]

    def _taking(self, target: Function | Builtin, count: int) -> Function:
        """The function that passes its `count` parameters to a built-in."""
        resolver = Resolver(self.context, _bundled(target.name), self.everything)
        resolver.function.body = resolver.call(NO_SPAN, target, [resolver.parameter() for _ in range(count)], True)
        return resolver.function

    def _spreading(self, target: Function | Builtin) -> Function:
        """The function that calls the target with the elements of a list."""
        if isinstance(target, Builtin) and target.shape in _SPREADERS:
            return self._prelude(f"spread-{target.shape}", target, target.name, target)
        resolver = Resolver(self.context, _bundled(f"spread-{target.name}"), self.everything)
        head = resolver.parameter() if isinstance(target, Function) else target
        items = resolver.parameter()
        size = resolver.apply(NO_SPAN, "size", items)
        if isinstance(target, Function):
            counts = [len(target.parameters)]
            name, count = tree.text(NO_SPAN, target.name), tree.integer(NO_SPAN, counts[0])
            otherwise = resolver.apply(NO_SPAN, "%wrong-arguments", name, count, size)
        else:
            counts = [1, 2, 3] if target.shape else sorted({len(case.parameters) for case in target.cases})
            otherwise = resolver.wrong_count(NO_SPAN, target.name, size)
        arms: list[tuple[Node, Node]] = []
        for number in counts:
            arguments = [resolver.apply(NO_SPAN, "at", items, tree.integer(NO_SPAN, index)) for index in range(number)]
            test = resolver.apply(NO_SPAN, "=", size, tree.integer(NO_SPAN, number))
            arms.append((test, resolver.call(NO_SPAN, head, arguments, True)))
        resolver.function.body = tree.If(NO_SPAN, arms, otherwise)
        return resolver.function
