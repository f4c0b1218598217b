"""The runtime and the library, compiled ahead of time: what a static library is to a C compiler.

Each *member* is one function: its relocatable WebAssembly, a summary of what callers must know, and, if it is small,
its optimised IR for inlining. The runtime's data has fixed addresses, so only calls need relocating. The file is

    the length of the index, the index, and then each member's and each datum's record, all as `marshal` writes them.

A program needs a few of the thousand members, so a record is read only when it is first asked for. What has been read
is shared by all compilations of the process, and never changes. compiler/archiver.py writes the file.
"""

from __future__ import annotations

import marshal

from ..abi.signatures import Signature
from ..abi.tables import HostImport, SourceFile
from .model import Datum, Function, Reg
from .types import NAMED_TYPES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from mmap import mmap
    from typing import Any

    from ..base.record import Plain

INDEX_LENGTH_BYTES = 4
FIRST_SPAN_OFFSET = 1 << 40  # The archive's files lie above all of a program's.
FIRST_SITE_FUNCTION = 1 << 24  # Likewise its functions, as sites number them.


def member_key(file_name: str, name: str) -> str:
    """How the index names a function or a global of a bundled file."""
    return f"{file_name}:{name}"


class Summary:
    """What the passes learnt about a function, and need to know to compile its callers."""

    def __init__(self) -> None:
        self.escaping_parameters: list[int] = []  # The positions of the views that outlive the call.
        self.written: list[Plain] = []  # The regions of memory that it may change; see `Member.written_regions`.
        self.inline_size = 0  # The size of its IR, or 0 if it is never inlined.
        self.collects = False  # A collection may happen during the call.
        self.fixed_steps: int | None = None  # What its callers pay, if it does not count for itself.
        self.tests_on_entry = False
        self.untested_at_return = 0
        self.takes_depth = False  # It has the parameter that passes/stack_depth.py adds.
        self.unchecked_stack_bytes = 0


class Member(Function):
    """A precompiled function. It has blocks, in SSA form, only after `complete`, and only for copying."""

    __slots__ = ("_archive", "_record", "is_exported", "number", "summary")

    def __init__(self, archive: Archive, number: int, record: dict[str, Any]) -> None:
        parameters = [Reg(NAMED_TYPES[name]) for name in record["parameters"]]
        super().__init__(record["name"], parameters, NAMED_TYPES[record["result"]], record["span"])
        self._archive = archive
        self._record = record
        self.number = number
        self.is_exported: bool = record["is_exported"]
        self.runtime, self.inline, self.cold = record["runtime"], record["inline"], record["cold"]
        self.signature = record["signature"] and Signature.from_plain(record["signature"])
        self.summary = Summary()
        vars(self.summary).update(record["summary"])

    def complete(self) -> None:
        if not self.blocks and self.summary.inline_size:
            from .packing import unpack_blocks

            self.blocks = unpack_blocks(marshal.loads(self._record["blocks"]), self.parameters, self._archive)

    def written_regions(self) -> list[tuple[object, str]]:
        """Regions as passes/optimiser/aliasing.py has them. In the record, a datum is a list of its number."""
        written = self.summary.written
        return [(self._archive.datum(root[0]) if type(root) is list else root, kind) for root, kind in written]

    @property
    def code(self) -> Plain:
        """Its relocatable code, as wasm/bodies.py packs it."""
        code: Plain = self._record["code"]
        return code

    @property
    def needs(self) -> Needs:
        """All that it leads to, itself included."""
        return Needs(*self._record["needs"])


class Needs:
    """The numbers of some members, and of the data and the host's functions that they use."""

    def __init__(self, members: Iterable[int] = (), data: Iterable[int] = (), imports: Iterable[int] = ()) -> None:
        self.members = set(members)
        self.data = set(data)
        self.imports = set(imports)

    def add(self, other: Needs) -> None:
        self.members |= other.members
        self.data |= other.data
        self.imports |= other.imports

    def to_plain(self) -> Plain:
        return sorted(self.members), sorted(self.data), sorted(self.imports)


class Archive:
    """One file's content. The members of the runtime come first, and those of the library after them."""

    def __init__(self, content: bytes | mmap, guest_folder: str) -> None:
        self._content = content
        self._guest_folder = guest_folder
        self._start = INDEX_LENGTH_BYTES + int.from_bytes(content[:INDEX_LENGTH_BYTES], "little")
        self._index = index = marshal.loads(content[INDEX_LENGTH_BYTES : self._start])
        self.stamp: object = index["stamp"]  # Of the sources that it was made from.
        self.runtime_members: int = index["runtime_members"]
        self.import_count: int = index["import_count"]
        self.data_start: int = index["data_start"]
        self.data_end: int = index["data_end"]
        self.code_sizes: list[int] = index["code_sizes"]  # Of each member, in bytes.
        self._members: dict[int, Member] = {}
        self._data: dict[int, Datum] = {}

    def find_member(self, file_name: str, name: str) -> Member | None:
        number = self._index["members"].get(member_key(file_name, name))
        return None if number is None else self.member(number)

    def find_datum(self, file_name: str, name: str) -> Datum | None:
        number = self._index["globals"].get(member_key(file_name, name))
        return None if number is None else self.datum(number)

    def globals_in(self, folder: str) -> dict[str, Datum]:
        """The globals of the files in a folder of guest/, by `member_key`."""
        return {key: self.datum(number) for key, number in self._index["globals"].items() if key.startswith(folder)}

    def member(self, number: int) -> Member:
        if number not in self._members:  # Threads may race, and must all get the same object.
            self._members.setdefault(number, Member(self, number, self._record(number)))
        return self._members[number]

    def datum(self, number: int) -> Datum:
        """Its content includes the addresses that it holds. What they point to is among the `needs` of its users."""
        if number not in self._data:
            record = self._record(len(self.code_sizes) + number)
            datum = Datum(record["name"], record["size"], True, record["writable"], NAMED_TYPES[record["type"]])
            datum.address, datum.layout, datum.content = record["address"], record["layout"], record["content"]
            datum.is_address_taken, datum.number_in_archive = record["is_address_taken"], number
            self._data.setdefault(number, datum)
        return self._data[number]

    def data_behind(self, datum: Datum) -> list[int]:
        """The numbers of a datum of this archive, and of all that it points to."""
        behind: list[int] = self._record(len(self.code_sizes) + datum.number_in_archive)["behind"]
        return behind

    def host_import(self, number: int) -> HostImport:
        return HostImport.from_plain(marshal.loads(self._index["imports"][number]))

    def files(self, with_library: bool) -> list[SourceFile]:
        """The files that its spans lie in. One stands for all of the runtime's, which no call stack shows."""
        runtime, *library = self._index["files"]
        files = [runtime, *library] if with_library else [runtime]
        return [SourceFile(name, f"{self._guest_folder}/{name}", *rest) for name, *rest in files]

    def _record(self, position: int) -> dict[str, Any]:
        start, end = self._index["offsets"][position : position + 2]
        record: dict[str, Any] = marshal.loads(self._content[self._start + start : self._start + end])
        return record
