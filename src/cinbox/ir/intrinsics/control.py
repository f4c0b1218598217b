"""Moves, choices, failures, indirect calls, and the engine's own registers."""

from __future__ import annotations

from ...abi.faults import FAULTS, operand_styles
from ..model import ANYTHING, FAILS, PURE, READS, WRITES
from ..types import BOOL, F64, I64, REF, STR, VOID
from .row import EXPANDED, Intrinsic

# These two take their types from their operands.
MOVE = Intrinsic("rt#mov", (), VOID, PURE, "move", "The `mov` instruction.")
CALL = Intrinsic("cms#call", (), VOID, ANYTHING, "call_indirect", "Calls a function by number with the other values.")


def _failure(name: str) -> Intrinsic:
    styles = operand_styles(FAULTS[name].message)
    operands = [STR if styles[number] == "s" else I64 for number in sorted(styles)]
    doc = f"If the first value is true, stops with `{FAULTS[name].message}`."
    return Intrinsic(f"fail#{name}", (BOOL, *operands), VOID, FAILS, "fail", doc, alias=f"fail_{name}", fault=name)


ROWS = [
    MOVE,
    CALL,
    *(
        Intrinsic(f"{type.name}#select", (BOOL, type, type), type, PURE, "select", "The second or the third value.")
        for type in (I64, F64, BOOL, STR, REF)
    ),
    *map(_failure, FAULTS),
    Intrinsic(
        "cms#second#set",
        (I64,),
        VOID,
        WRITES,
        "cell.set",
        "Sets a second result before `ret`.",
        alias="set_second",
        cell="second",
    ),
    Intrinsic(
        "cms#second#get", (), I64, READS, "cell.get", "The second result of a call.", alias="second", cell="second"
    ),
    Intrinsic("rt#fuel#set", (I64,), VOID, WRITES, "cell.set", "Sets the steps left.", cell="fuel"),
    Intrinsic("rt#fuel#get", (), I64, READS, "cell.get", "The steps left.", cell="fuel"),
    Intrinsic("rt#zero#get", (), I64, READS, "cell.get", "Always 0, which the engine does not know.", cell="zero"),
    Intrinsic("rt#steps", (I64,), VOID, WRITES, "nop", "This many instructions of the source start here."),
    Intrinsic("rt#allocates", (I64,), VOID, WRITES, "nop", "For the profile: this many bytes are allocated here."),
    Intrinsic("rt#collects", (), VOID, ANYTHING, "nop", "Callers must keep their references.", alias="needs_roots"),
    Intrinsic("rt#keep", (REF,), VOID, WRITES, "nop", "Keeps an object alive up to here.", alias="keep"),
    Intrinsic("cms#ref#keep", (REF,), VOID, WRITES, EXPANDED, "Keeps an object alive up to here."),
    Intrinsic("rt#host", (), VOID, ANYTHING, "host", "Gives the host control; the control words say what for."),
]
