"""What takes the place of Python in a program that runs without it: the entry, the imports, and failures.

A host builtin becomes the function of the same name in guest/runtime/system/standalone.cin, or else a compile error.
The only imports that remain are the platform's, from WASI or the C library, and a WASI module's externs.
"""

from __future__ import annotations

from ..abi.host_calls import HOST_CALLS
from ..base.source import USER, Span
from ..front.unit import Problem
from ..ir import ops
from ..ir.builder import Builder
from ..ir.control import read_word, write_word
from ..ir.graphs import Reach
from ..ir.model import Function, Import, glue, integer
from ..ir.types import BOOL, VOID
from ..passes.deep_output import write_output_when_deep
from ..passes.reports import Reports
from .translation import Translation

WASI, LIBC = "wasi", "libc"

_PLATFORM_CALLS = ("system#wasi_", "system#c_")
_PRODUCTS = {WASI: "A WASI module", LIBC: "An executable"}
_RESERVED = ("memory", "_start", "_initialize")
_HELPERS = {
    "cinbox.string": "held_string",
    "cinbox.array": "held_array",
    "cinbox.release": "release_held",
    "cinbox.second": "second_result",
    "cinbox.set_second": "set_second_result",
}


def _suits_any_host(function: Function) -> bool:
    """A host cannot make an object, a collection or a function value, nor keep one from the collector."""
    signature = function.signature
    return signature is not None and all(kind.name in ("struct", "array") for kind in signature.definitions)


class Unhosted:
    """The boundary of one standalone program. `exports` are what the outside calls, and `roots` all that must stay."""

    def __init__(self, translation: Translation, platform: str) -> None:
        self._translation = translation
        self._unit = translation.unit
        self._platform = platform
        self._callers: dict[Function, Span] = {}  # The user's line that first led to each function.
        self._extern_stubs: dict[Import, Function] = {}
        module = self._unit.module
        self._start = self._start_function()
        self.exports = {"_start" if module.main else "_initialize": self._entry_function()}
        self.called_often: list[Function] = []
        if platform == WASI:
            functions = {name: each for name, each in module.exports.items() if _suits_any_host(each)}
            self.exports |= {name: self._exported(each) for name, each in functions.items() if name not in _RESERVED}
            self.called_often += functions.values()
            self.exports |= {name: self._standalone_function(member) for name, member in _HELPERS.items()}
        self._report = translation.runtime_function("system#report#report")
        self._finish = self._standalone_function("finish")
        self.roots = [*self.exports.values(), self._report, self._finish]
        if platform == WASI:
            self.roots.append(self._standalone_function("write_pending"))

    def _standalone_function(self, name: str) -> Function:
        return self._translation.runtime_function(f"system#standalone#{name}")

    def _start_function(self) -> Function:
        """Initialises the globals, once, whichever export is called first."""
        start = glue("<start>", [])
        b = Builder(start)
        with b.when(b.call(ops.BOOL_NOT, read_word(b, "started", BOOL)), cold=True):
            write_word(b, "started", integer(1))
            for function in (self._standalone_function("begin"), *self._unit.module.start):
                b.call(function)
        b.ret()
        return start

    def _entry_function(self) -> Function:
        entry, main = glue("<entry>", []), self._unit.module.main
        b = Builder(entry)
        b.call(self._start)
        if main:
            status = b.call(main)
            b.call(self._standalone_function("finish"), integer(0) if main.result is VOID else status)
        else:
            b.call(self._standalone_function("flush_output"))
        b.ret()
        return entry

    def _exported(self, function: Function) -> Function:
        wrapper = glue(f"<export {function.name}>", function.parameter_types, function.result)
        b = Builder(wrapper)
        b.call(self._start)
        result = b.call(function, *wrapper.parameters)
        b.call(self._standalone_function("flush_output"))  # It leaves a second result as it is.
        b.ret(None if function.result is VOID else result)
        return wrapper

    def redirect(self, function: Function) -> None:
        """Gives each import its function in the runtime, and refuses those that only Python serves."""
        if function.reenters:
            return
        for instr in function.instrs():
            if isinstance(instr.op, Function | Import):
                source = self._unit.sources.source_of(instr.span)
                span = instr.span if source and source.owner == USER else self._callers.get(function, instr.span)
                if isinstance(instr.op, Function):
                    self._callers.setdefault(instr.op, span)
                elif not instr.op.name.startswith(_PLATFORM_CALLS):
                    instr.op = self._replacement(instr.op, span)

    def _replacement(self, imported: Import, span: Span) -> Function | Import:
        _, _, name = imported.name.partition("#")
        product = _PRODUCTS[self._platform]
        if imported.is_extern:
            if self._platform == WASI:
                return self._extern_stubs.get(imported) or self._extern_stub(imported)
            needed = "channels" if name.startswith("channel#") else f"{name}()"
            problem = Problem(span, f"{product} has no host to supply {needed}", "a module from --emit wasm has one")
        elif served := self._translation.find_in_runtime(f"system#standalone#{name}", exported_only=False):
            return served
        else:
            needs = HOST_CALLS[name].needs if name in HOST_CALLS else []
            reason = f"it lacks the capability '{needs[0]}'" if needs else "only the Python host provides it"
            problem = Problem(span, f"{product} cannot call {name}(): {reason}", "run the program with cinbox instead")
        self._unit.report(problem)
        return imported

    def _extern_stub(self, imported: Import) -> Function:
        stub = glue(imported.name, imported.parameter_types, imported.result)
        self._extern_stubs[imported] = stub
        stub.reenters = True
        b = Builder(stub)
        b.call(self._standalone_function("flush_output"))
        result = b.call(imported, *stub.parameters)
        b.ret(None if imported.result is VOID else result)
        return stub

    def add_reports(self, reach: Reach) -> None:
        """Makes each failure report itself, and adds the messages to `reach`. No later pass may add a failure."""
        self._unit.stop_if_failed()
        if self._platform == WASI:
            write_output_when_deep(reach.functions, self._standalone_function("write_pending"))
        Reports(self._unit.sources.sources, self._report, self._finish).add_to(reach.functions)
        reach.data = list(dict.fromkeys([*reach.data, *Reach(reach.functions).data]))
