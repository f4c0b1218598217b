"""The tables of a compiled program: its exports, its imports, its files, and the sites where it can stop."""

from __future__ import annotations

import marshal

from ..base.record import Record
from .signatures import Signature

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from ..base.record import Plain

NO_CALLEE = -1
ANYWHERE_IN_FUNCTION = -1  # As an offset: the site that stands in for a place that has none.
MOST_TRAP_FRAMES = 20  # What a trap records of the call stack; wasmtime's C API cannot raise it.


class Export(Record):
    """A function that the host can call, by giving `number` to the module's entry."""

    __slots__ = ("number", "signature")

    def __init__(self, number: int, signature: Signature) -> None:
        self.number = number
        self.signature = signature

    def to_plain(self) -> Plain:
        return self.number, self.signature.to_plain()

    @classmethod
    def from_plain(cls, plain: Plain) -> Export:
        number, signature = plain
        return cls(number, Signature.from_plain(signature))


class Exports:
    """The exports by name. There may be thousands, so each is unpacked only when it is first looked up."""

    def __init__(self, exports: dict[str, Export]) -> None:
        self._unpacked = exports
        self._plain = {name: export.to_plain() for name, export in exports.items()}

    def __getitem__(self, name: str) -> Export:
        if name not in self._unpacked:
            self._unpacked[name] = Export.from_plain(self._plain[name])
        return self._unpacked[name]

    def __contains__(self, name: object) -> bool:
        return name in self._plain

    def __iter__(self) -> Iterator[str]:
        return iter(self._plain)

    def to_plain(self) -> dict[str, Plain]:
        return self._plain

    @classmethod
    def from_plain(cls, plain: dict[str, Plain]) -> Exports:
        exports = cls({})
        exports._plain = plain
        return exports


class HostImport(Record):
    """A function that the program asks the host for. Its name is `SPACE#MEMBER`."""

    __slots__ = ("name", "signature")

    def __init__(self, name: str, signature: Signature) -> None:
        self.name = name
        self.signature = signature

    def to_plain(self) -> Plain:
        return self.name, self.signature.to_plain()

    @classmethod
    def from_plain(cls, plain: Plain) -> HostImport:
        name, signature = plain
        return cls(name, Signature.from_plain(signature))


class SourceFile(Record):
    """A `Source` without its text, which is read again only to show an error."""

    __slots__ = ("base", "has_text", "name", "owner", "path")

    def __init__(self, name: str, path: str, owner: str, base: int, has_text: bool) -> None:
        self.name = name
        self.path = path
        self.owner = owner
        self.base = base
        self.has_text = has_text

    def to_plain(self) -> Plain:
        return self.name, self.path, self.owner, self.base, self.has_text


class SourceCall(Record):
    """A call in progress as the source has it: the function's name, and the span that it has reached."""

    __slots__ = ("function", "span")

    def __init__(self, function: str, span: int) -> None:
        self.function = function
        self.span = span

    def to_plain(self) -> Plain:
        return self.function, self.span


class Site(Record):
    """A place where code can stop: a check that may fail, or a call."""

    __slots__ = ("callee", "calls", "constants", "fault", "function")

    def __init__(
        self,
        calls: tuple[SourceCall, ...],
        function: int,
        callee: int = NO_CALLEE,
        fault: str = "",
        constants: tuple[int | None, ...] = (),
    ) -> None:
        self.calls = calls  # Innermost first. All but the last were inlined.
        self.function = function  # The index of the function that holds the code.
        self.callee = callee  # The index of the function that is called.
        self.fault = fault  # The name of a check's row in abi/faults.py.
        self.constants = constants  # A check's operands, with None for each that only the run can tell.

    def to_plain(self) -> Plain:
        calls = tuple([call.to_plain() for call in self.calls])
        return calls, self.function, self.callee, self.fault, self.constants

    @classmethod
    def from_plain(cls, plain: Plain) -> Site:
        calls, function, callee, fault, constants = plain
        return cls(tuple([SourceCall(*call) for call in calls]), function, callee, fault, constants)


class Stop:
    """Where a guest stopped: for each call, innermost first, its function's number and the offset in that function."""

    def __init__(self, out_of_stack: bool, frames: list[tuple[int, int]]) -> None:
        self.out_of_stack = out_of_stack
        self.frames = frames  # The shared runtime's function n has the number ~n.


def pack_sites(sites: dict[int, Site]) -> bytes:
    """One function's sites, by their offsets, in a form that a run without an error never has to read."""
    return marshal.dumps({offset: site.to_plain() for offset, site in sites.items()})


class Sites:
    """The sites of a program's functions, by the numbers that its engine gives them. Each is unpacked when used."""

    def __init__(self, packed: dict[int, bytes]) -> None:
        self._packed = packed
        self._unpacked: dict[int, dict[int, Plain]] = {}

    def at(self, function: int, offset: int) -> Site:
        if function not in self._unpacked:
            self._unpacked[function] = marshal.loads(self._packed[function])
        sites = self._unpacked[function]
        return Site.from_plain(sites.get(offset) or sites[ANYWHERE_IN_FUNCTION])

    def __iter__(self) -> Iterator[Site]:
        for packed in self._packed.values():
            yield from map(Site.from_plain, marshal.loads(packed).values())
