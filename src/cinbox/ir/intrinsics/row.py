"""What the table says about one intrinsic."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ..model import Access, Callee
from ..types import Type

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Fold = Callable[..., Any]

EXPANDED = ""  # In the place of a primitive: ir/expansions.py builds the intrinsic from simpler ones.


class Intrinsic(Callee):
    """An operation that the compiler itself implements. `Callee` describes the fields that passes ask about.

    Primitives go by their WebAssembly names where one exists. `fold` computes the result from constant
    arguments, or returns None to leave the call for run time. The runtime calls an intrinsic by its `alias`.
    Names that start with `rt#` are the compiler's own, and never parse from a user's file.
    """

    __slots__ = ("access", "alias", "cell", "doc", "fault", "fold", "primitive", "width")

    def __init__(
        self,
        name: str,
        parameter_types: Sequence[Type],
        result: Type,
        effect: int,
        primitive: str,
        doc: str,
        fold: Fold | None = None,
        alias: str = "",
        *,
        fault: str = "",
        cell: str = "",
        width: int = 0,
    ) -> None:
        super().__init__(name, parameter_types, result, effect)
        self.primitive = primitive
        self.doc = doc
        self.fold = fold
        self.alias = alias
        self.fault = fault
        self.cell = cell
        self.width = width
        self.access: Access | None = None
