"""The escape analysis: which local arrays and structs may outlive their scope, and so must live on the heap.

As the checker goes, it notes here each place where a view of a local is stored or passed. That makes a graph of locals,
with an edge from each holder to what it may view. A local's `reach` is the outermost scope of any holder that leads to
it. A view that is stored in memory or returned reaches FOREVER.

An edge from a parameter to a caller's local carries only FOREVER, since scopes are counted within one call. A call
of a function value lends to the parameters of its type's prototype, which lend in turn to those of every function that
is ever made a value of that type. What an anonymous function captures reaches FOREVER.
"""

from __future__ import annotations

from . import typed
from .symbols import FOREVER, Function, Local
from .typed import Expression
from .types import Sequence, Struct, View, in_memory


def origins(value: Expression) -> list[Local]:
    """The locals whose elements a value may refer to. What is read from memory has escaped already."""
    if not isinstance(value.type, (Sequence, Struct)):
        return []
    match value:
        case typed.Read(variable=Local() as local):
            return [local]
        case typed.Element() if in_memory(value.type):
            return origins(value.array)
        case typed.Member() if in_memory(value.type):
            return origins(value.struct)
        case typed.Recast():
            return origins(value.array)
        case typed.Choice():
            return origins(value.if_true) + origins(value.if_false)
        case typed.Assign():
            return origins(value.target)
        case typed.Call(result=Local() as result) | typed.ValueCall(result=Local() as result):
            return [result]
        case typed.Compound():
            return [value.temporary]
    return []


def escape(value: Expression) -> None:
    """Notes that what a value refers to may be used after the call has ended."""
    for origin in origins(value):
        origin.outlive(FOREVER)


def bind(holder: Local | None, value: Expression) -> Expression:
    """Notes that a value is stored in a local, or else somewhere that may last. Returns the value."""
    if isinstance(value.type, View):
        if holder is None:
            escape(value)
        else:
            holder.viewed += origins(value)
    return value


def lend(parameter: Local, argument: Expression) -> bool:
    """Notes that a value is passed to a function. Returns whether it may refer to a local of the caller."""
    lent = origins(argument)
    parameter.borrowed += lent
    if parameter.reach == FOREVER:
        escape(argument)
    return bool(lent)


def stand_behind(prototype: Function, function: Function) -> None:
    """Notes that a call through a value of the prototype's type may reach this function."""
    for general, parameter in zip(prototype.parameters, function.parameters, strict=True):
        parameter.borrowed.append(general)
        if parameter.reach == FOREVER:
            general.outlive(FOREVER)


def propagate_reach(variables: list[Local]) -> None:
    """Follows the edges between the variables of a function, once all of it is checked.

    The outermost holders go first, so no reach is lowered twice, and the work follows the number of edges.
    """
    holders = [variable for variable in variables if variable.viewed]
    for holder in sorted(holders, key=lambda variable: variable.reach):
        for origin in holder.viewed:
            origin.outlive(holder.reach)
