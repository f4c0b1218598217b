"""`@node` declares a tree node as `@dataclass(slots=True, eq=False)` would, without its 15 ms on every compilation."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from dataclasses import dataclass as node
else:

    def node(declared):
        own = tuple(declared.__annotations__)
        fields = (*getattr(declared, "_fields", ()), *own)
        members = {"__slots__": own, "__module__": declared.__module__, "__doc__": declared.__doc__, "_fields": fields}
        stores = "; ".join(f"self.{field} = {field}" for field in fields)
        exec(f"def __init__(self, {', '.join(fields)}): {stores}", {}, members)
        return type(declared.__name__, declared.__bases__, members)


__all__ = ["node"]
