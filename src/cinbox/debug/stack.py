"""The calls of a stopped program, and the variables that each has in sight."""

from __future__ import annotations

import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..abi.layout import WORD
from ..front.cin.types import Type
from ..ir.debug_info import FRAME_MARK, DebugInfo, Place, Site, Variable
from ..ir.intrinsics.numbers import float_bits
from ..ir.model import Const, Datum, Operand, Slot
from .chill_values import ChillReader
from .cin_values import CinReader
from .machine import Machine, control_word, read_word
from .values import Scalar, Value

_RECORD_START = struct.Struct("<qII")  # Its header and, if it is a frame, the site and the mark.
TOP_LEVEL = "<top level>"  # What Chill's front end calls the forms outside any function.


@dataclass(frozen=True)
class Frame:
    """One call of a function of the user's."""

    site: Site
    address: int  # In the engine's memory. A deeper call has a lower one.

    @property
    def function(self) -> str:
        return self.site.layout.name

    @property
    def place(self) -> Place | None:
        """Of the statement that is next, or of the call or the failure that the function has got to."""
        return self.site.place


class Stack:
    """Reads frames and variables from the memory as it is now."""

    def __init__(self, machine: Machine, info: DebugInfo) -> None:
        self._machine = machine
        self._info = info
        self._cin = CinReader(machine, info.cin_functions)
        self._chill = ChillReader(machine, info.chill_functions)

    def frames(self) -> Iterator[Frame]:
        """The user's calls, innermost first. Each is read when it is asked for, since there may be millions."""
        address, top = control_word(self._machine, "stack_pointer"), control_word(self._machine, "stack_top")
        sites = self._info.sites
        while address < top:
            size, site_number, mark = _RECORD_START.unpack(self._machine.read(address, _RECORD_START.size))
            if 0 <= mark - FRAME_MARK <= site_number < len(sites):
                site = sites[site_number]
                if site.layout.is_users:
                    yield Frame(site, address)
                address += site.layout.size
            else:  # A record of the runtime or the library, inside which the program has failed.
                address += WORD + abs(size)

    def started(self, frame: Frame) -> int:
        """The step at which the frame last started a statement, or 0. A statement that is next has not started."""
        layout = frame.site.layout
        return read_word(self._machine, frame.address + layout.offsets[layout.started])

    def locals(self, frame: Frame) -> dict[str, Value]:
        """The frame's variables, in the order of their declarations. Those of Chill's top level are the globals."""
        if frame.function == TOP_LEVEL:
            return self.globals()
        in_sight = {variable.name: variable for variable in frame.site.variables}
        return {name: self.value(variable, frame) for name, variable in in_sight.items()}

    def globals(self) -> dict[str, Value]:
        """The global variables of the user's files."""
        return {variable.name: self.value(variable, None) for variable in self._info.globals}

    def value(self, variable: Variable, frame: Frame | None) -> Value:
        """What a variable holds. `frame` is the call that has it in sight, and may be None for a global."""
        words = [self._operand(word, frame) for word in variable.words]
        if isinstance(variable.type, Type):
            if variable.is_in_memory:
                return self._cin.at(variable.type, words[0])
            return self._cin.of_words(variable.type, words)
        link = self.value(variable.link, frame) if variable.link else None
        if isinstance(link, Scalar) and link.plain is not None:
            for other in (*(frame.site.variables if frame else ()), *self._info.globals):
                if other.number == link.plain:
                    return self.value(other, frame)
        return self._chill.at(words[0])

    def _operand(self, operand: Operand, frame: Frame | None) -> int:
        if isinstance(operand, Datum):
            return operand.address
        if isinstance(operand, Const):
            return float_bits(operand.value) if isinstance(operand.value, float) else operand.value
        assert frame
        address = frame.address + frame.site.layout.offsets[operand]
        return address if isinstance(operand, Slot) else read_word(self._machine, address)


def find_variable(name: str, in_sight: Sequence[Variable], info: DebugInfo) -> Variable | None:
    """What a name means where these locals are in sight. A module's variable may be named without the module."""
    for variable in (*reversed(in_sight), *info.globals, *info.constants):
        if variable.name == name:
            return variable
    return next((variable for variable in info.globals if variable.name.endswith(f".{name}")), None)
