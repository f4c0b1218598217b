"""Functions outside Chill, as built-ins: the embedder's, its channels, and those of CIN and CMS files.

Each signature becomes a case, so the arguments are checked as those of any built-in are.
"""

from __future__ import annotations

from ...abi import dynamic, signatures
from ...ir import ops
from ...ir.model import Callee, Function, Import, Operand, integer
from ...ir.types import VOID
from . import kinds as k
from .cases import Builtin, Case
from .kinds import Kinds
from .numbers import as_float
from .values import NIL, Emitter, Value

_MOST_HOST_ARGUMENTS = 16
_PLAIN = k.NIL | k.BOOLEAN | k.INTEGER | k.FLOAT | k.STRING
_OF_KIND = {"int": k.INTEGER, "float": k.FLOAT, "bool": k.BOOLEAN, "string": k.STRING, "void": k.NIL}


def _calling(callee: Callee, parameters: list[Kinds], result: Kinds) -> Case:
    """The case that calls a foreign function. A float parameter takes any number."""

    def emit(e: Emitter, *values: Value) -> Value:
        words: list[Operand] = []
        for value, kinds in zip(values, parameters, strict=True):
            if kinds == k.FLOAT:
                words.append(as_float(e, value))
            else:
                words += e.convert(value, kinds).words
        returned = e.call(callee, words, result)
        if callee.result is VOID:
            return NIL
        return _from_cms(e, returned) if result == _PLAIN else returned

    return Case([k.NUMBER if kinds == k.FLOAT else kinds for kinds in parameters], result, emit)


def _from_cms(e: Emitter, value: Value) -> Value:
    """A dynamic result of CMS as a Chill value. Its narrow integers become plain ones."""
    b, tag = e.b, e.tag_bits(value)
    width = b.call(ops.INT_SUB, tag, integer(dynamic.INT8))
    is_integer = b.call(ops.UINT_LE, width, integer(dynamic.UINT64 - dynamic.INT8))
    value = e.choose(is_integer, Value(k.INTEGER, value.words[1]), value)
    fits = e.any_of([e.test(Value(k.ANY, *value.words), each) for each in k.classes(_PLAIN)])
    e.fail_unless(fits, "chill_restricted", e.string("A result from CMS"), e.string("a number or a string"), tag)
    return value


def _importing(name: str, signature: signatures.Signature) -> Case:
    parameters = [_OF_KIND.get(kind.name, k.ANY) for kind in signature.parameters]
    return _calling(Import(f"extern#{name}", signature), parameters, _OF_KIND.get(signature.result.name, k.FROM_HOST))


class HostFunction(Builtin):
    """A function of the embedder. It takes any values, and has a case for each number of them."""

    def __init__(self, name: str) -> None:
        counts = range(_MOST_HOST_ARGUMENTS + 1)
        super().__init__(name, [_importing(name, signatures.dynamic_signature(count)) for count in counts])


class ChannelFunction(Builtin):
    """One of the calls on a channel."""

    def __init__(self, name: str) -> None:
        super().__init__(name.replace("#", "-"), [_importing(name, signatures.CHANNEL_CALLS[name])])


def of_export(name: str, function: Function) -> Builtin | None:
    """A function of a CIN or CMS file, or None unless it takes and gives only numbers, Booleans and strings."""
    if not function.signature:
        return None
    kinds = [_PLAIN if kind is signatures.DYNAMIC else _OF_KIND.get(kind.name, 0) for kind in function.signature.kinds]
    return Builtin(name, [_calling(function, kinds[:-1], kinds[-1])]) if all(kinds) else None
