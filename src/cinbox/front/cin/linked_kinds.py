"""The signatures of functions whose values hold objects, collections or function values.

Such types may lead back to themselves, so a signature defines each once, and its kinds name them by number. The host
reads and fills a heap, whose order is the program's own, by calling instances of the generics in
`guest/runtime/collections/boundary.cin`.
"""

from __future__ import annotations

from collections.abc import Callable

from ...abi import signatures
from ...abi.signatures import (
    HELPER_PREFIX,
    ArrayKind,
    CollectionKind,
    Kind,
    NamedKind,
    ObjectKind,
    OpaqueKind,
    Signature,
    StructKind,
    ViewKind,
)
from ...ir import model
from ..unit import Unit
from .symbols import Function
from .types import Array, Class, Collection, FunctionType, Struct, Type, View

Lower = Callable[[Function], model.Callee]

# A listing can export only a function that has a signature.
_ANY_COLLECTION = OpaqueKind("collection")
_HELPER_SIGNATURES = {
    "read": Signature([_ANY_COLLECTION], _ANY_COLLECTION),
    "fill": Signature([_ANY_COLLECTION, ViewKind(OpaqueKind("item"))], signatures.VOID),
}


def linked_signature(unit: Unit, lower: Lower, parameters: list[Type], result: Type) -> Signature:
    """The full signature. `lower` adds the helpers that its collections need to the module."""
    describer = _Describer(unit, lower)
    *parameter_kinds, result_kind = map(describer.kind, [*parameters, result])
    definitions = [describer.definition(type) for type in describer.named]  # Each may name further types.
    return Signature(parameter_kinds, result_kind, definitions)


class _Describer:
    def __init__(self, unit: Unit, lower: Lower) -> None:
        self._unit = unit
        self._lower = lower
        self.named: list[Type] = []  # By number.
        self._names: dict[Type, NamedKind] = {}
        self._structs: dict[Struct, StructKind] = {}

    def kind(self, type: Type) -> Kind:
        if not type.is_linked:
            return type.kind
        if isinstance(type, Struct):
            return self._struct(type)
        if isinstance(type, Array):
            return ArrayKind(self.kind(type.element), type.length)
        if isinstance(type, View):
            return ViewKind(self._name(type.element) if type.may_hold_itself else self.kind(type.element))
        return self._name(type)

    def definition(self, type: Type) -> Kind:
        if isinstance(type, Class):
            return ObjectKind(self._struct(type.body))
        if isinstance(type, Collection):
            return CollectionKind(
                type.noun, self._helpers(type) if type.noun == "heap" else "", map(self.kind, type.arguments)
            )
        return type.kind if isinstance(type, FunctionType) else self.kind(type)

    def _name(self, type: Type) -> NamedKind:
        if type not in self._names:
            self._names[type] = NamedKind(len(self.named))
            self.named.append(type)
        return self._names[type]

    def _struct(self, struct: Struct) -> StructKind:
        if struct not in self._structs:
            fields = [signatures.Field(name, each.offset, self.kind(each.type)) for name, each in struct.fields.items()]
            self._structs[struct] = StructKind(struct.name, struct.size, fields)
        return self._structs[struct]

    def _helpers(self, type: Collection) -> str:
        """What the names of a heap's helpers start with."""
        from .collection_types import runtime_instance

        module = self._unit.module
        stems: dict[Collection, str] = self._unit.shared.setdefault("CIN's helpers for the host", {})
        if type not in stems:
            stem = stems[type] = f"{HELPER_PREFIX}{type.noun}{len(stems)}"
            for verb in ("fill", "read"):
                function = runtime_instance(type.home, type.span, "boundary", f"{verb}_{type.noun}", *type.arguments)
                helper = self._lower(function)
                assert isinstance(helper, model.Function)
                helper.signature = _HELPER_SIGNATURES[verb]
                module.helpers[f"{stem}#{verb}"] = helper
        return stems[type]
