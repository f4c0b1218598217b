"""Works out which calls change a map's value, since `m[k].method()` adds a missing key only if they do.

Each `m[k]`, `xs[i]`, parameter and local has a `Change`. A store makes certain the changes of all that its place is a
part of. A value that is shared with a parameter or another local changes if that one does. `Change.happens` follows
those links once every function is checked. A call of a function value counts as no change.
"""

from __future__ import annotations

from . import typed
from .symbols import Change, Local
from .typed import Expression
from .types import Collection, Record, Sequence, in_memory


def note_store(target: Expression) -> None:
    """Notes an assignment. One to a variable that is only a reference or a number changes nothing that is shared."""
    if not isinstance(target, typed.Read) or in_memory(target.type):
        note_change(target)


def note_change(place: Expression) -> None:
    """Notes that a value is changed, and so all that it is a part of. Thus `m[k].items.push(v)` adds a missing key."""
    for change in _changes(place, is_direct=True):
        change.is_certain = True


def note_receiver(receiver: Expression, this: Local) -> None:
    """Notes that a method, whose first parameter is `this`, is called on a value."""
    for change in _changes(receiver, is_direct=True):
        change.sharers.append(this.change)


def note_binding(value: Expression, local: Local | None) -> None:
    """Notes that a value is given to a local, if there is one. A struct is then copied, and the rest is shared."""
    if local and not in_memory(local.type):
        note_sharing(value, local)


def note_sharing(value: Expression, sharer: Local) -> None:
    """Notes that a value is passed as a parameter, or that a local refers to it. Neither adds a key."""
    if isinstance(value.type, (Record, Collection, Sequence)):
        for change in _changes(value, is_direct=False):
            change.sharers.append(sharer.change)


def _changes(place: Expression, is_direct: bool) -> list[Change]:
    """The change of the local that a place is a part of, and if `is_direct` that of each entry on the way to it."""
    changes = []
    part: Expression | None = place
    while part:
        if isinstance(part, (typed.MapValue, typed.Elements)) and is_direct:
            changes.append(part.change)
        elif local := typed.local_of(part):
            changes.append(local.change)
        part = _holder(part)
    return changes


def _holder(place: Expression) -> Expression | None:
    """What a field or an element is a part of, or what leads to it."""
    match place:
        case typed.Member():
            return place.struct
        case typed.Element():
            return place.array
        case typed.Dereference():
            return place.reference
        case typed.Elements():
            return place.collection
        case typed.MapValue():
            return place.table
    return None
