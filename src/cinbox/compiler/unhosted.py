"""What takes the place of Python in a program that runs without it: the entry, the imports, and failures.

A host builtin becomes the function of the same name in guest/runtime/system/standalone.cin, or else a compile error.
The only imports that remain are the platform's, from WASI or the C library, and a WASI module's externs.
`Unhosted` is what all such programs share. `Standalone` adds the rest for a WASI module or an executable, and
c_boundary.py for a C library.
"""

from __future__ import annotations

from abc import ABC, abstractmethod

from ..abi.host_calls import HOST_CALLS
from ..base.source import USER, Span
from ..front.unit import Problem
from ..ir import ops
from ..ir.builder import Builder
from ..ir.control import read_word, write_word
from ..ir.graphs import Reach
from ..ir.model import Function, Import, glue, integer
from ..ir.types import BOOL, STR, VOID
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


class Unhosted(ABC):
    """The boundary of one program without Python. `roots` are all the functions that must stay, the entry first.

    `servers` are the files of guest/runtime/system/ whose functions serve imports. The first that has a name wins.
    """

    def __init__(self, translation: Translation, product: str, servers: tuple[str, ...]) -> None:
        self._translation = translation
        self._unit = translation.unit
        self._product = product
        self._servers = servers
        self._callers: dict[Function, Span] = {}  # The user's line that first led to each function.
        self._start = self._start_function()
        self.roots: list[Function] = []
        self.called_often: list[Function] = []

    def _served(self, name: str) -> Function | None:
        found = (
            self._translation.find_in_runtime(f"system#{file}#{name}", exported_only=False) for file in self._servers
        )
        return next(filter(None, found), None)

    def _system(self, name: str) -> Function:
        function = self._served(name)
        assert function, name
        return function

    def _start_function(self) -> Function:
        """Initialises the globals, once, whichever export is called first."""
        start = glue("<start>", [])
        b = Builder(start)
        with b.when(b.call(ops.BOOL_NOT, read_word(b, "started", BOOL)), cold=True):
            write_word(b, "started", integer(1))
            for function in (self._system("begin"), *self._unit.module.start):
                b.call(function)
        b.ret()
        return start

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
        if imported.is_extern:
            return self._extern(imported, span)
        _, _, name = imported.name.partition("#")
        if served := self._served(name):
            return served
        needs = HOST_CALLS[name].needs if name in HOST_CALLS else []
        reason = f"it lacks the capability '{needs[0]}'" if needs else "only the Python host provides it"
        hint = "run the program with cinbox instead"
        self._unit.report(Problem(span, f"{self._product} cannot call {name}(): {reason}", hint))
        return imported

    @abstractmethod
    def _extern(self, imported: Import, span: Span) -> Function | Import:
        """What serves an extern or a call on a channel. If nothing can, it reports that at `span`."""

    @abstractmethod
    def _prepare_reports(self, reach: Reach) -> Reports:
        """Makes any last change to the functions, and returns what is to rewrite their failures."""

    def add_reports(self, reach: Reach) -> None:
        """Makes each failure report itself, and adds the messages to `reach`. No later pass may add a failure."""
        self._unit.stop_if_failed()
        self._prepare_reports(reach).add_to(reach.functions)
        known = set(reach.data)
        for datum in Reach(reach.functions).data:
            if datum not in known:
                datum.is_for_reports = datum.type is STR  # The table of files is read before a report begins.
                reach.data.append(datum)


class Standalone(Unhosted):
    """The boundary of a WASI module or an executable. `exports` are what the outside calls."""

    def __init__(self, translation: Translation, platform: str) -> None:
        super().__init__(translation, _PRODUCTS[platform], ("standalone",))
        self._platform = platform
        self._extern_stubs: dict[Import, Function] = {}
        module = self._unit.module
        self.exports = {"_start" if module.main else "_initialize": self._entry_function()}
        if platform == WASI:
            functions = {name: each for name, each in module.exports.items() if _suits_any_host(each)}
            self.exports |= {name: self._exported(each) for name, each in functions.items() if name not in _RESERVED}
            self.called_often += functions.values()
            self.exports |= {name: self._system(member) for name, member in _HELPERS.items()}
        self._report = translation.runtime_function("system#report#report")
        self._finish = self._system("finish")
        self.roots = [*self.exports.values(), self._report, self._finish]
        if platform == WASI:
            self.roots.append(self._system("write_pending"))

    def _entry_function(self) -> Function:
        entry, main = glue("<entry>", []), self._unit.module.main
        b = Builder(entry)
        b.call(self._start)
        if main:
            status = b.call(main)
            b.call(self._system("finish"), integer(0) if main.result is VOID else status)
        else:
            b.call(self._system("flush_output"))
        b.ret()
        return entry

    def _exported(self, function: Function) -> Function:
        wrapper = glue(f"<export {function.name}>", function.parameter_types, function.result)
        b = Builder(wrapper)
        b.call(self._start)
        result = b.call(function, *wrapper.parameters)
        b.call(self._system("flush_output"))  # It leaves a second result as it is.
        b.ret(None if function.result is VOID else result)
        return wrapper

    def _extern(self, imported: Import, span: Span) -> Function | Import:
        if self._platform == WASI:
            return self._extern_stubs.get(imported) or self._extern_stub(imported)
        name = imported.name.removeprefix("extern#")
        needed = "channels" if name.startswith("channel#") else f"{name}()"
        hint = "a module from --emit wasm has one, and so has a library from --build-lib"
        self._unit.report(Problem(span, f"{self._product} has no host to supply {needed}", hint))
        return imported

    def _extern_stub(self, imported: Import) -> Function:
        stub = glue(imported.name, imported.parameter_types, imported.result)
        self._extern_stubs[imported] = stub
        stub.reenters = True
        b = Builder(stub)
        b.call(self._system("flush_output"))
        result = b.call(imported, *stub.parameters)
        b.ret(None if imported.result is VOID else result)
        return stub

    def _prepare_reports(self, reach: Reach) -> Reports:
        if self._platform == WASI:
            write_output_when_deep(reach.functions, self._system("write_pending"))
        return Reports(self._unit.sources.sources, self._report, self._finish)
