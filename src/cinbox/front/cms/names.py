"""The names that a file defines, exports and imports. Types, functions and constants are all looked up here.

An import copies nothing. The program keeps one index of who exports each name, so a large file costs no more for being
imported by many.
"""

from __future__ import annotations

from collections.abc import Iterator

from .routines import Routine
from .text import Literal
from .types import Type

Meaning = Type | Routine | Literal


class ExportIndex:
    """Which scopes export each name."""

    def __init__(self) -> None:
        self.exporters: dict[str, dict[Scope, None]] = {}
        self.contested: dict[str, None] = {}  # The names that have several exporters.


class Scope:
    """One kind of names, as one file sees them."""

    def __init__(self, index: ExportIndex) -> None:
        self.defined: dict[str, Meaning] = {}
        self.exported: dict[str, Meaning] = {}
        self._index = index
        self._imports: dict[Scope, int] = {}  # Each with its place in the order of importing.

    def export(self, name: str, meaning: Meaning) -> None:
        """Offers a meaning to importers under this name."""
        self.exported[name] = meaning
        exporters = self._index.exporters.setdefault(name, {})
        exporters[self] = None
        if len(exporters) > 1:
            self._index.contested[name] = None

    def add_import(self, other: Scope) -> None:
        """Makes the exports of another scope visible."""
        self._imports[other] = len(self._imports)

    def get(self, name: str) -> Meaning | None:
        """What the name means here, if anything."""
        if name in self.defined:
            return self.defined[name]
        if name in self._index.exporters and (providers := self._providers(name)):
            return providers[0].exported[name]
        return None

    def visible(self) -> list[str]:
        """Every name that means something here."""
        return [*self.defined, *(name for other in self._imports for name in other.exported)]

    def clashes(self) -> Iterator[tuple[str, Scope]]:
        """Each name that an import brings although it already has a meaning, with that import."""
        suspects = self.defined.keys() & self._index.exporters.keys()
        for other in self._imports:
            suspects |= other.exported.keys() & self._index.contested.keys()
        for name in sorted(suspects):
            providers = self._providers(name)
            later = providers if name in self.defined else providers[1:]
            yield from ((name, other) for other in later if other is not self)

    def _providers(self, name: str) -> list[Scope]:
        """The imports that export a name, in their order."""
        return sorted(self._index.exporters[name].keys() & self._imports.keys(), key=self._imports.__getitem__)
