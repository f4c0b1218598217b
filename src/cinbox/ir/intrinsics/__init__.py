"""The intrinsic table, a file per family. Typing, folding, both back ends and the reference all read it."""

from . import checked, control, memory, numbers, raw, vectors
from .control import CALL as CALL
from .control import MOVE as MOVE
from .row import Intrinsic as Intrinsic

INTRINSICS: dict[str, Intrinsic] = {
    row.name: row for family in (numbers, memory, control, checked, raw, vectors) for row in family.ROWS
}
