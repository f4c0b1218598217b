"""What the table says about one intrinsic."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ..model import Callee, Operand
from ..types import Type

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Fold = Callable[..., Any]

# Takes a builder and the arguments, builds simpler intrinsics, and returns the result if there is one.
Expansion = Callable[..., Operand | None]


class Intrinsic(Callee):
    """`lowering` is an expansion, or a primitive that each back end selects instructions for.

    Primitives go by their WebAssembly names where one exists. `fold` computes the result from constant
    arguments, or returns None to leave the call for run time. The runtime calls an intrinsic by its `alias`.
    Names that start with `rt#` are the compiler's own, and never parse from a user's file.
    """

    __slots__ = ("alias", "doc", "fold", "lowering", "primitive")

    def __init__(
        self,
        name: str,
        parameter_types: Sequence[Type],
        result: Type,
        effect: int,
        lowering: str | Expansion,
        doc: str,
        fold: Fold | None = None,
        alias: str = "",
    ) -> None:
        super().__init__(name, parameter_types, result, effect)
        self.lowering = lowering
        self.primitive = lowering if isinstance(lowering, str) else ""
        self.doc = doc
        self.fold = fold
        self.alias = alias
