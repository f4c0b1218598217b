"""Reads an ELF object file: its stack maps, and on x86-64 its code, linked so that it runs at any address."""

from __future__ import annotations

import struct
from collections.abc import Iterator

from ..abi.layout import WORD, round_up

_SYMBOL_TABLE, _RELOCATIONS = 2, 4
_ALLOCATED, _WRITABLE = 2, 1
_PC32, _PLT32 = 2, 4
_THROUGH_TABLE = (9, 41, 42)  # The forms of GOTPCREL.
_JUMP_THROUGH_NEXT_WORD = b"\xff\x25\x02\x00\x00\x00\xcc\xcc"
_STACK_MAPS = ".llvm_stackmaps"
_CONSTANTS_BEFORE_SITES = 3


class _Section:
    def __init__(self, file: bytes, header: int) -> None:
        fields = struct.unpack_from("<IIQQQQIIQ", file, header)
        self.name_at, self.type, self.flags, _, start, size, self.link, self.applies_to, self.alignment = fields
        self.content = file[start : start + size]

    def string(self, offset: int) -> str:
        return self.content[offset : self.content.index(0, offset)].decode()


class ObjectFile:
    """A relocatable, little-endian, 64-bit file, as LLVM writes it."""

    def __init__(self, file: bytes) -> None:
        table, _, _, _, _, size, count, names = struct.unpack_from("<QIHHHHHH", file, 40)
        self._sections = [_Section(file, table + number * size) for number in range(count)]
        self._numbers = {self._sections[names].string(each.name_at): n for n, each in enumerate(self._sections)}
        symbols = next(section for section in self._sections if section.type == _SYMBOL_TABLE)
        self._symbols = [
            (self._sections[symbols.link].string(name), section, value)
            for name, _, _, section, value, _ in struct.iter_unpack("<IBBHQQ", symbols.content)
        ]

    def offset_of(self, function: str) -> int:
        """Where a function starts in its section."""
        return next(int(value) for name, _, value in self._symbols if name == function)

    def _relocations(self, number: int) -> Iterator[tuple[int, int, int, int]]:
        """The offset, type, symbol and addend of each."""
        for section in self._sections:
            if section.type == _RELOCATIONS and section.applies_to == number:
                yield from struct.iter_unpack("<QIIq", section.content)

    def link(self) -> tuple[bytes, dict[str, int]]:
        """The code with its constants behind it, and where the address of each C function that it calls is due."""
        image, starts = bytearray(), {}
        wanted = [n for n, each in enumerate(self._sections) if each.flags & _ALLOCATED]
        for number in dict.fromkeys([self._numbers[".text"], *wanted]):
            section = self._sections[number]
            if number != self._numbers.get(_STACK_MAPS):
                assert not section.flags & _WRITABLE
                starts[number] = round_up(len(image), section.alignment or 1)
                image += bytes(starts[number] - len(image)) + section.content
        imports = {}
        for name, section_number, _ in self._symbols:
            if name and not section_number:
                image += bytes(-len(image) % WORD) + _JUMP_THROUGH_NEXT_WORD + bytes(WORD)
                imports[name] = len(image) - WORD
        for number, start in starts.items():
            for offset, type, symbol, addend in self._relocations(number):
                name, home, value = self._symbols[symbol]
                if type in _THROUGH_TABLE:
                    target = imports[name]
                else:
                    assert type in (_PC32, _PLT32), type
                    target = starts[home] + value if home else imports[name] - len(_JUMP_THROUGH_NEXT_WORD)
                struct.pack_into("<i", image, start + offset, target + addend - start - offset)
        return bytes(image), imports

    def stack_maps(self) -> tuple[dict[int, tuple[int, ...]], list[int]]:
        """The sites at each return address, innermost first, and the sizes of the frames that are known."""
        if (number := self._numbers.get(_STACK_MAPS)) is None:
            return {}, []
        content = self._sections[number].content
        starts = {at: self._symbols[symbol][2] + addend for at, _, symbol, addend in self._relocations(number)}
        functions, constants = struct.unpack_from("<II", content, 4)
        first_record = at = 16 + 24 * functions + WORD * constants
        sites, sizes = {}, []
        for header in range(16, first_record - WORD * constants, 24):
            frame_bytes, records = struct.unpack_from("<qQ", content, header + WORD)
            sizes.append(frame_bytes)
            for _ in range(records):
                offset, count = struct.unpack_from("<8xI2xH", content, at)
                values = [value for (value,) in struct.iter_unpack("<8xi", content[at + 16 : at + 16 + 12 * count])]
                sites[starts[header] + offset] = tuple(reversed(values[_CONSTANTS_BEFORE_SITES:]))
                at = round_up(at + 16 + 12 * count, WORD)
                at = round_up(at + 4 + 4 * struct.unpack_from("<2xH", content, at)[0], WORD)
        return sites, sizes
