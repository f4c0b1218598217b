"""The `.datas` sections.

They are read twice: first every datum is defined, and then blocks are filled, so a `.link` may name a later one.
`.block` and the directives that fill one are for compilers that lay out their own objects.
"""

from __future__ import annotations

import struct

from ...abi.layout import MAX_LAYOUT_WORDS, RAW_WORDS, WORD
from ...base.source import Span
from ...ir import types as ir
from ...ir.model import Datum, FunctionRef
from .files import File, is_data_label, label_number, unrecognized_command
from .functions import numbered_function
from .text import Mistake, Words, byte_list, count, expect, illegal, shown, string
from .values import check_fits

_FORMS = {
    ".string": ".string label text",
    ".array": ".array label byte...",
    ".data": ".data label number [size]",
    ".space": ".space label size",
    ".block": ".block label size [flag...]",
    ".layout": ".layout label bits",
    ".put": ".put label offset item...",
    ".link": ".link label offset target [extra]",
}
_FILLERS = (".layout", ".put", ".link")
_FLAGS = ("constant", "private", "placed", "string")
_LONGEST_NUMBER = 1 << 16  # In bytes.
_MOST_PRIVATE_BYTES = 1 << 17  # They share the space below ORIGIN with the runtime's data.


def read_data(file: File) -> None:
    """Defines the data of a file in `file.data`. Its functions must have their names."""
    reader = _Reader(file)
    for read in (reader.define, reader.fill):
        for section in file.sections[".datas"]:
            file.text.each(section.start, section.end, read)
    for block, pieces in reader.pieces.items():
        end = 0
        for offset, size, span in sorted(pieces):
            if offset < end or offset + size > block.size:
                file.text.report(illegal("this lies outside its block, or over another part of it"), span)
            end = offset + size


class _Reader:
    def __init__(self, file: File) -> None:
        self.file = file
        self.pieces: dict[Datum, list[tuple[int, int, Span]]] = {}  # The offset and size of each `.put` and `.link`.

    def define(self, words: Words) -> None:
        directive, file = words[0], self.file
        if directive in _FILLERS:
            return
        if directive not in _FORMS:
            raise unrecognized_command(directive, _FORMS, ".datas holds .string, .array, .data and .space")
        expect(words, _FORMS[directive])
        if (label := label_number(words[1])) in file.data:
            raise Mistake(f"duplicate data label: {words[1]}", words[1])
        datum = file.data[label] = Datum("", 0, private=False, writable=directive in (".space", ".block"))
        if datum.writable:
            datum.size = count(str(self._integer(words[2], 64)))
            if directive == ".space":
                datum.layout = RAW_WORDS
            else:
                self._block(datum, words[3:])
            if not datum.private:
                file.program.unit.module.globals.append((datum.size, file.text.span()))
            return
        content = self._constant_bytes(words)
        file.text_lengths[datum] = len(content)
        datum.size = len(content) + 1 if directive == ".string" else len(content)
        datum.content[0] = content.rstrip(b"\0")  # The rest of a datum is zeros anyway.

    def _constant_bytes(self, words: Words) -> bytes:
        if words[0] == ".array":
            return b"".join(self._bytes_or_number(word, 1) for word in words[2:])
        value = self.file.literal(words[2])
        if words[0] == ".string":
            return value if isinstance(value, bytes) else string(words[2])
        if isinstance(value, float):
            expect(words, ".data label float")
            return struct.pack("<d", value)
        if words[3:]:
            return self._number_bytes(words[2], count(words[3], 1, _LONGEST_NUMBER))
        number = self._integer(words[2], 8 * _LONGEST_NUMBER)
        return self._number_bytes(words[2], WORD if number < 0 else max(1, (number.bit_length() + 7) // 8))

    def _integer(self, word: str, bits: int) -> int:
        value = self.file.literal(word)
        if not isinstance(value, int):
            raise illegal(f"expected an integer, not {shown(word)}", word)
        check_fits(value, bits, f"{bits} bits", word)
        return value

    def _number_bytes(self, word: str, size: int) -> bytes:
        return (self._integer(word, 8 * size) % (1 << (8 * size))).to_bytes(size, "little")

    def _block(self, datum: Datum, flags: Words) -> None:
        program = self.file.program
        self.file.blocks.add(datum)
        for flag in flags:
            if flag not in _FLAGS:
                raise illegal(f"a block's flags are {', '.join(_FLAGS)}", flag)
        datum.writable = "constant" not in flags
        datum.type = ir.STR if "string" in flags else ir.REF
        if "placed" in flags:
            program.unit.module.data.append(datum)
        elif "private" in flags:
            datum.private = True
            program.private_bytes += datum.size + 8 * WORD
            if program.private_bytes > _MOST_PRIVATE_BYTES:
                raise Mistake(f"Number too large: private blocks hold {_MOST_PRIVATE_BYTES} bytes in all")

    def fill(self, words: Words) -> None:
        if words[0] not in _FILLERS:
            return
        expect(words, _FORMS[words[0]])
        block = self.file.find_datum(words[1])
        if block not in self.file.blocks:
            raise illegal(f"{words[0]} is for a .block", words[1])
        if words[0] == ".layout":
            block.layout = count(words[2], 0, (2 << MAX_LAYOUT_WORDS) - 1)
            return
        offset, size = count(words[2]), WORD
        if words[0] == ".put":
            block.content[offset] = b"".join(map(self._item, words[3:]))
            size = len(block.content[offset])
        else:
            block.links[offset] = (self._target(words[3]), self._integer(words[4], 62) if words[4:] else 0)
        self.pieces.setdefault(block, []).append((offset, size, self.file.text.span()))

    def _item(self, word: str) -> bytes:
        return string(word) if word[0] == '"' else self._bytes_or_number(word, WORD)

    def _bytes_or_number(self, word: str, size: int) -> bytes:
        return byte_list(word) if word.startswith("0:") else self._number_bytes(word, size)

    def _target(self, word: str) -> Datum | FunctionRef:
        if word[0] == '"':
            return self.file.program.unit.module.string(string(word))
        return self.file.find_datum(word) if is_data_label(word) else numbered_function(self.file, word)
