"""Lists every function of the runtime and of the library, for the archive."""

from __future__ import annotations

import os
from collections.abc import Iterator

from ...base.source import LIBRARY
from ...ir import model
from ...ir.archive import member_key
from ..unit import GUEST
from .bundled import Bundle, BundledFile
from .lower import Lowering
from .symbols import FOREVER, GenericFunction
from .translate import Runtime

# Each of these folders holds alternatives, of which a program gets one file under this name.
_ALTERNATIVES = {"collectors": "collector", "messages": "messages", "system": "system"}
_NOT_FOR_PROGRAMS = "saved"  # Only the program that moves state has the code in this folder.


class BundledFunction:
    def __init__(self, file: BundledFile, name: str, function: model.Function) -> None:
        self._declared = file.own_function(name)
        self.function = function
        self.key = member_key(file.source.name, name)
        self.is_exported = name in file.exported_functions

    def escaping_parameters(self) -> list[int]:
        """The positions of the views that outlive a call. It is known once the function has been lowered."""
        return [position for position, each in enumerate(self._declared.parameters) if each.reach == FOREVER]


def bundled_functions(runtime: Runtime) -> list[BundledFunction]:
    """The runtime's come first, and so do its files' spans. No body is built yet."""
    unit = runtime.bundle.unit
    library = Bundle(unit, LIBRARY, {})
    return [
        *_functions(runtime.bundle, runtime.lowering, "runtime"),
        *_functions(library, Lowering(unit, unit.module), "lib"),
    ]


def _functions(bundle: Bundle, lowering: Lowering, folder: str) -> Iterator[BundledFunction]:
    for stem in _stems(os.path.join(GUEST, folder)):
        file = bundle.file(stem)
        assert file, stem
        for name in list(file.functions):
            function = file.own_function(name)
            if isinstance(function, GenericFunction):  # Each program compiles its own instances.
                continue
            callee = lowering.callee(function)
            if isinstance(callee, model.Function):
                yield BundledFunction(file, name, callee)


def _stems(folder: str) -> Iterator[str]:
    for name in sorted(os.listdir(folder)):
        if name.endswith(".cin"):
            yield name.removesuffix(".cin")
        elif name in _ALTERNATIVES:
            yield _ALTERNATIVES[name]
        elif name != _NOT_FOR_PROGRAMS and os.path.isdir(inner := os.path.join(folder, name)):
            yield from (f"{name}/{stem}" for stem in _stems(inner))
