"""What the manual says of the builtins.

The manual's tables are the one source. `tests/editor/manual_tables.py` gathers their rows in `manual.json`, which ships
in the package, and a test keeps that file up to date.
"""

from __future__ import annotations

import json
import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ..front.cin.index import Signature, Symbol
from ..front.cin.types import Collection, Sequence, Type

FILE = Path(__file__).with_name("manual.json")


class Entry(NamedTuple):
    """One way to use a builtin. Only a function or a method has a signature."""

    signature: Signature | None
    text: str


def entries(symbol: Symbol) -> list[Entry]:
    """The manual's rows for a built-in function, member, constant or type, with the types of its owner filled in."""
    owner = symbol.entity if isinstance(symbol.entity, Type) else None
    rows = next((rows for key in _keys(symbol, owner) if (rows := _rows().get(key))), [])
    arguments = _type_arguments(owner)
    found = []
    for row in rows:
        signature = symbol.signature
        if "parameters" in row:  # A row may leave out the parameters or the result, which the compiler knows.
            result = row.get("result") or (signature.result if signature else "")
            result = re.sub(r"\b[TKV]\b", lambda letter: arguments.get(letter[0], letter[0]), result)
            signature = Signature(symbol.name, tuple(row["parameters"]), result)
        found.append(Entry(signature, row["text"]))
    return found


def _keys(symbol: Symbol, owner: Type | None) -> list[str]:
    if isinstance(owner, Collection):
        tables = [owner.noun, "collection", "array"]
    elif isinstance(owner, Sequence):
        tables = ["array", "collection"]
    else:
        return [f"{owner}.{symbol.name}" if owner else symbol.name]
    return [f"{table}.{symbol.name}" for table in tables]


def _type_arguments(owner: Type | None) -> dict[str, str]:
    if isinstance(owner, Collection):
        return dict(zip("KV" if owner.noun == "map" else "T", map(str, owner.arguments), strict=True))
    return {"T": str(owner.element)} if isinstance(owner, Sequence) else {}


@cache
def _rows() -> dict[str, list[dict[str, str]]]:
    rows: dict[str, list[dict[str, str]]] = json.loads(FILE.read_text("utf-8"))
    return rows
