"""Finds the strings that a loop only appends to, so that lowering can build each in place.

A string never changes, so `text += piece` makes a new one. But if nothing else in a loop names the local `text`, nobody
sees the strings in between. The local then holds a longer string of the loop's own, of which a count says how much is
used, and the end of the loop cuts it to that.
"""

from __future__ import annotations

from . import typed
from .symbols import Local

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator


def as_append(statement: typed.Statement) -> tuple[Local, list[typed.Expression]] | None:
    """The local and the added pieces, if this is `text += ...` or `text = text + ...`."""
    match statement:
        case typed.Update(operand=None, combined=typed.Join(pieces=[first, *added])):
            local = typed.local_of(statement.target)
            starts_with_it = typed.local_of(first) is statement.old
        case typed.Assign(value=typed.Join(pieces=[first, *added])):
            local = typed.local_of(statement.target)
            starts_with_it = typed.local_of(first) is local
        case _:
            return None
    return (local, added) if local and added and starts_with_it else None


def only_appended(loop: typed.Loop) -> list[Local]:
    """The locals that statements of the loop append to, and that it names nowhere else."""
    appended: dict[Local, None] = {}
    named: set[Local | None] = set()
    waiting: list[tuple[typed.Statement, bool]] = [(loop, True)]
    while waiting:
        node, is_statement = waiting.pop()
        if is_statement and (append := as_append(node)):
            local, added = append
            appended[local] = None
            waiting += [(piece, False) for piece in added]
        elif isinstance(node, typed.Read):
            named.add(typed.local_of(node))
        else:
            waiting += _parts(node)
    return [local for local in appended if local not in named and not local.is_captured]


def _parts(node: typed.Statement) -> Iterator[tuple[typed.Statement, bool]]:
    """The nodes right below this one, each with whether it stands as a statement."""
    holds_statements = not isinstance(node, typed.Expression)
    waiting = [(getattr(node, field), False) for field in node.__slots__]
    while waiting:
        part, is_listed = waiting.pop()
        if isinstance(part, typed.Statement):
            yield part, is_listed and holds_statements
        elif isinstance(part, (list, tuple)):
            waiting += [(item, isinstance(part, list)) for item in part]
