"""The boundary of a C library: a wrapper for each function that the host calls, and a stub for each of its callbacks.

abi/c_library.py has the design. The code that is built here only moves values between slots and registers. It calls
guest/runtime/system/library.cin for everything else, and guest/runtime/messages/ for the values that pass as messages.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from ..abi import signatures
from ..abi import transfer as t
from ..abi.c_interface import Form, Interface, Prototype, Value
from ..abi.c_library import FIRST_ARGUMENT_SLOT, RESULT_SLOT
from ..abi.compiled import MAIN
from ..abi.layout import WORD
from ..abi.shapes import Shape, Shapes, pack_shapes, reached_from
from ..abi.signatures import Kind, RangeKind, Signature, StructKind
from ..base.errors import RunError
from ..base.source import Span, encode
from ..front.unit import Problem
from ..ir import ops
from ..ir.builder import Builder
from ..ir.control import load_word, read_word, store_bits, to_bits
from ..ir.graphs import Reach
from ..ir.model import Const, Datum, Function, Import, Operand, Reg, Slot, glue, integer
from ..ir.types import KIND_WORDS, REF, VOID, wrap64
from ..passes.reports import Reports
from ..passes.written import may_write_through
from .c_types import form_of, record_lines, type_name
from .exports import program_exports
from .translation import Translation
from .unhosted import Unhosted

_HEAP_HELPERS = {"fill_heap": "fill", "read_heap": "read"}  # The imports of messages/trees.cin.
_CHANNEL_VALUE = "The channel's value"


class _Passed(NamedTuple):
    """A parameter or a result, with what an error calls it."""

    kind: Kind
    shape: Shape
    subject: str

    @property
    def form(self) -> Form:
        return form_of(self.shape)


def _passed(name: str, signature: Signature) -> tuple[list[_Passed], _Passed | None]:
    """A function's parameters, and its result if it has one. Raises RunError if one of its types cannot pass."""
    shapes = Shapes(signature)
    parameters = [
        _Passed(kind, slot.shape, f"{name}() argument {position}")
        for kind, (position, slot) in zip(signature.parameters, shapes.arguments.fields.items(), strict=True)
    ]
    result = _Passed(signature.result, shapes.result, f"the result of {name}()")
    for each in (*parameters, result):
        if any(isinstance(part.number, RangeKind) for part in reached_from(each.shape)[1:]):
            raise RunError("A message cannot hold one of CMS's narrow integers")
    return parameters, None if signature.result is signatures.VOID else result


def _split(registers: Sequence[Reg], parameters: list[_Passed]) -> list[list[Reg]]:
    """The words of each parameter. They are the last of the registers, after any hidden one."""
    counts = [len(KIND_WORDS[each.kind.name]) for each in parameters]
    rest = iter(registers[len(registers) - sum(counts) :])
    return [[next(rest) for _ in range(count)] for count in counts]


def _return(b: Builder, words: Sequence[Operand]) -> None:
    if len(words) == 2:
        b.call(ops.SET_SECOND, words[1])
    b.ret(*words[:1])


class CBoundary(Unhosted):
    """The boundary of one C library. Its `interface` is complete once every function has been redirected."""

    def __init__(self, translation: Translation) -> None:
        super().__init__(translation, "A C library", ("library", "standalone"))
        self.interface = Interface()
        self._counts_conversions = translation.can_forge_references()  # Such a program could make one endless.
        self._heap_types = list(dict.fromkeys(name.rpartition("#")[0] for name in self._unit.module.helpers))
        self._shapes: dict[bytes, Datum] = {}
        self._stubs: dict[Import, Function] = {}
        self._callback_numbers: dict[tuple[str, Signature | None], int] = {}
        self._system("call_host").reenters = True
        self._declare_externs()

        exports = program_exports(self._unit.module, translation.variant)
        functions = {name: function for name, function in exports.items() if not name.startswith("<")}
        if MAIN in exports and self._unit.program.language != "chill":  # Chill has one even with no `main` to call.
            functions.setdefault("main", exports[MAIN])
        self.called_often = list(filter(None, map(self._wrapper, functions, functions.values())))
        self._report = self._system("report")
        self.roots = [self._entry_function(), self._report]

    def _prepare_reports(self, reach: Reach) -> Reports:
        return Reports(self._unit.sources.sources, self._report, None)

    def _trees(self, name: str) -> Function:
        return self._translation.runtime_function(f"messages#trees#{name}")

    def _text(self, text: str) -> Datum:
        return self._unit.module.string(encode(text))

    # Calls from the host.

    def _entry_function(self) -> Function:
        """Initialises the globals, or calls the wrapper that the control word `export_number` names."""
        opening = glue("<open>", [])
        b = Builder(opening)
        b.call(self._start)
        b.call(self._system("end_call"))
        b.ret()

        entry, functions = glue("<entry>", []), [opening, *self.called_often]
        b = Builder(entry)
        blocks, too_deep = [b.new_block() for _ in functions], b.new_block(cold=True)
        b.switch(read_word(b, "export_number"), blocks, too_deep)
        for block, function in zip(blocks, functions, strict=True):
            b.block = block
            b.call(function)
            b.ret()
        b.block = too_deep
        b.call(self._system("refuse_nesting"))
        b.ret()
        return entry

    def _wrapper(self, name: str, function: Function) -> Function | None:
        """Adds the function to the interface, and returns the code of its calls; or None if it cannot be called."""
        assert function.signature
        try:
            parameters, result = _passed(name, function.signature)
        except RunError:
            self.interface.left_out.append(name)
            return None
        values = [
            self._value(words[0].name, each, each.form.is_array and may_write_through(function, words[0]))
            for each, words in zip(parameters, _split(function.parameters, parameters), strict=True)
        ]
        self.interface.functions.append(Prototype(name, values, result and self._value("", result)))

        wrapper = glue(f"<export {name}>", [])
        b = Builder(wrapper)
        b.call(self._system("begin_call"))
        b.span = function.span
        arguments: list[Operand] = []
        written: list[list[Operand]] = []
        slot = FIRST_ARGUMENT_SLOT
        with self._converting(b, parameters):
            for each, value in zip(parameters, values, strict=True):
                words = self._take(b, each, slot)
                arguments += words
                if value.is_written:
                    written.append([integer(slot), *words])
                slot += each.form.incoming_slots
        earlier_result = b.call(self._system("set_last_result"), Const(REF, 0))
        returned = self._call(b, function, arguments, result)
        if result:
            with self._converting(b, [result]):
                returned = self._prepared(b, result, returned)
        b.call(self._system("end_call"))
        for words in written:
            b.call(self._system("put_back"), *words)
            b.call(ops.KEEP, earlier_result)  # The host may have passed that as the array.
        if result and (given := self._give(b, result.form, returned, RESULT_SLOT)):
            b.call(self._system("set_last_result"), given)
        b.ret()
        return wrapper

    def _call(self, b: Builder, function: Function, arguments: list[Operand], result: _Passed | None) -> list[Operand]:
        """Calls a function of the program, and returns the words of its result."""
        if result and isinstance(result.kind, StructKind):
            room = b.call(self._trees("new_struct"), self._packed(result.shape))
            b.call(function, room, *arguments)
            return [room]
        first = b.call(function, *arguments)
        return [first, b.call(ops.GET_SECOND)] if result and len(KIND_WORDS[result.kind.name]) == 2 else [first]

    def _value(self, name: str, passed: _Passed, is_written: bool = False) -> Value:
        self.interface.records |= dict.fromkeys(record_lines(passed.shape))
        return Value(name, passed.form, type_name(passed.shape), is_written)

    # Callbacks.

    def _declare_externs(self) -> None:
        """Gives the host a callback for each extern that is declared, so that its code need not know which are used."""
        for imported in sorted(self._unit.shared_imports(), key=lambda each: each.name):
            if imported.is_extern and not imported.name.startswith("extern#channel#"):
                try:
                    self._stubs[imported] = self._extern_stub(imported)
                except RunError:
                    continue  # It is an error only where the program calls it.

    def _replacement(self, imported: Import, span: Span) -> Function | Import:
        name = imported.name.removeprefix("system#")
        if name == "spill":
            return self._trees(name)
        if name in _HEAP_HELPERS and imported not in self._stubs:
            self._stubs[imported] = self._heap_dispatcher(imported, _HEAP_HELPERS[name])
        return self._stubs.get(imported) or super()._replacement(imported, span)

    def _extern(self, imported: Import, span: Span) -> Function | Import:
        name = imported.name.removeprefix("extern#")
        is_channel = name.startswith("channel#")
        try:
            stub = self._stubs[imported] = self._channel_stub(imported) if is_channel else self._extern_stub(imported)
        except RunError:
            subject = "this use of a channel" if is_channel else f"{name}()"
            hint = "a function value cannot pass, nor can a map or a set whose keys are objects"
            self._unit.report(Problem(span, f"A type of {subject} cannot pass between C and a program", hint))
            return imported
        return stub

    def _extern_stub(self, imported: Import) -> Function:
        name = imported.name.removeprefix("extern#")
        parameters, result = _passed(name, imported.signature)
        stub = glue(imported.name, imported.parameter_types, imported.result)
        arguments = _split(stub.parameters, parameters)
        takes_any = name in self._unit.program.host_names
        if takes_any:  # Calls may differ in the number of their arguments, so all of those are one message.
            parameters = [_Passed(signatures.DYNAMIC, Shapes(imported.signature).arguments, f"{name}() arguments")]
            arguments = [stub.parameters]
        key = (name, None if takes_any else imported.signature)
        if key not in self._callback_numbers:
            self._callback_numbers[key] = len(self.interface.callbacks)
            names = imported.parameter_names or [""] * len(parameters)
            values = [self._value(own, each, each.form.is_array) for own, each in zip(names, parameters, strict=True)]
            if takes_any:
                values = [Value("arguments", Form.MESSAGE, "any[]")]
            self.interface.callbacks.append(Prototype(name, values, result and self._value("", result)))

        b = Builder(stub)
        prepared = [self._prepared(b, each, words) for each, words in zip(parameters, arguments, strict=True)]
        given, slot = [], 0
        for each, words in zip(parameters, prepared, strict=True):
            given.append(self._give(b, each.form, words, slot))
            slot += each.form.outgoing_slots
        b.call(self._system("call_extern"), integer(self._callback_numbers[key]), self._text(name))
        returned: list[Operand] = []
        if result:
            with self._converting(b, [result]):
                returned = self._as_result(b, result, self._take(b, result, RESULT_SLOT))
        for each_given in filter(None, given):  # The result may be a pointer into one of them.
            b.call(ops.KEEP, each_given)
        _return(b, returned)
        return stub

    def _channel_stub(self, imported: Import) -> Function:
        """On a channel every value is a message, whatever its type."""
        verb = imported.name.split("#")[2]
        parameters, result = _passed("channel_send", imported.signature)
        stub = glue(imported.name, imported.parameter_types, imported.result)
        b, arguments = Builder(stub), _split(stub.parameters, parameters)
        returned: list[Operand] = []
        match verb, [each.kind.name for each in parameters], result:
            case "send", ["string", _], None:
                message = self._written(b, parameters[1], arguments[1])
                b.call(self._system("send"), *arguments[0], message)
            case "receive", ["string"], _Passed() as received:
                message = b.call(self._system("receive_message"), *arguments[0])
                with self._uncounted(b):
                    words = self._read(b, received._replace(subject=_CHANNEL_VALUE), message)
                returned = self._as_result(b, received, words)
            case "fill", ["named", "string"], None if parameters[0].shape.kind >= t.SHAPE_LIST:
                message = b.call(self._system("receive_message"), *arguments[1])
                shape, subject = self._packed(parameters[0].shape), self._text(_CHANNEL_VALUE)
                with self._uncounted(b):
                    b.call(self._trees("refill"), shape, message, subject, *arguments[0])
            case "wait", ["string"], _Passed(kind=signatures.BOOL):
                returned = [b.call(self._system("wait_for_message"), *arguments[0])]
            case "close", ["string"], None:
                b.call(self._system("close_channel"), *arguments[0])
            case _:
                raise RunError("No call on a channel has this signature")  # A CMS file may declare any.
        _return(b, returned)
        return stub

    def _as_result(self, b: Builder, result: _Passed, words: list[Operand]) -> list[Operand]:
        """The words that a stub returns. A struct goes through its hidden first argument instead."""
        if not isinstance(result.kind, StructKind):
            return words
        b.call(self._trees("copy_struct"), self._packed(result.shape), b.function.parameters[0], *words)
        return []

    def _heap_dispatcher(self, imported: Import, verb: str) -> Function:
        """Calls the program's helper for the type of heap that the first argument numbers."""
        dispatcher = glue(f"<{verb} heap>", imported.parameter_types, imported.result)
        b = Builder(dispatcher)
        number, *arguments = dispatcher.parameters
        blocks, unknown = [b.new_block() for _ in self._heap_types], b.new_block(cold=True)
        b.switch(number, blocks, unknown)
        for block, stem in zip(blocks, self._heap_types, strict=True):
            b.block = block
            result = b.call(self._unit.module.helpers[f"{stem}#{verb}"], *arguments)
            b.ret(None if imported.result is VOID else to_bits(b, result))
        b.block = unknown
        b.fail("wild")
        return dispatcher

    # Values.

    @contextmanager
    def _uncounted(self, b: Builder) -> Iterator[None]:
        """What is built inside takes no steps, as converting takes none under Python.

        It is not for a callback's arguments. The program chooses how large and how many those are, and a library has
        no time limit to stop it.
        """
        if not self._counts_conversions:
            b.call(self._system("pause_counting"))
        yield
        if not self._counts_conversions:
            b.call(self._system("resume_counting"))

    @contextmanager
    def _converting(self, b: Builder, values: list[_Passed]) -> Iterator[None]:
        """The same, unless all these values are numbers."""
        if all(each.shape.number for each in values):
            yield
        else:
            with self._uncounted(b):
                yield

    def _take(self, b: Builder, passed: _Passed, slot: int) -> list[Operand]:
        """The words of the value that the host has put in this slot."""
        form, at = passed.form, integer(slot)
        if form.is_array:
            numbers = b.call(self._system("taken_numbers"), at, self._text(passed.subject))
            return [numbers, b.call(self._system("taken_word"), integer(slot + 1))]
        if form in (Form.STRING, Form.MESSAGE):
            text = b.call(self._system("taken_text"), at, self._text(passed.subject))
            return [text] if form is Form.STRING else self._read(b, passed, text)
        word = b.call(self._system("taken_word"), at)
        if form is Form.FLOAT:
            return [b.call(ops.BITS_TO_FLOAT, word)]
        if form is Form.BOOL:
            return [b.call(ops.INT_NE, word, integer(0))]
        if isinstance(kind := passed.kind, RangeKind):
            offset, width = b.call(ops.INT_SUB, word, integer(kind.least)), integer(wrap64(kind.most - kind.least))
            with b.when(b.call(ops.UINT_GT, offset, width), cold=True):
                b.call(self._system("refuse_range"), self._text(passed.subject))
        return [word]

    def _prepared(self, b: Builder, passed: _Passed, words: Sequence[Operand]) -> list[Operand]:
        """What `_give` takes for a value. Making it may run the program, so it comes before any slot is filled."""
        if passed.form is Form.STRING:
            return [b.call(self._system("c_string"), *words)]
        return [self._written(b, passed, words)] if passed.form is Form.MESSAGE else list(words)

    def _give(self, b: Builder, form: Form, words: Sequence[Operand], slot: int) -> Operand | None:
        """Fills the slot for the host. Returns the object that it points into, if any."""
        first, at = words[0], integer(slot)
        if form is Form.MESSAGE:
            b.call(self._system("give_message"), at, first)
            return b.call(ops.STRING_TO_REF, first)
        if form is Form.STRING or form.is_array:
            b.call(self._system("give_numbers" if form.is_array else "give_c_string"), at, *words)
            return first
        if form in (Form.FLOAT, Form.BOOL):
            first = b.call(ops.FLOAT_TO_BITS if form is Form.FLOAT else ops.BOOL_TO_INT, first)
        b.call(self._system("give_word"), at, first)
        return None

    def _read(self, b: Builder, passed: _Passed, message: Operand) -> list[Operand]:
        place = b.call(self._trees("read_tree"), self._packed(passed.shape), message, self._text(passed.subject))
        types = KIND_WORDS[passed.kind.name]
        return [load_word(b, type, place, integer(position * WORD)) for position, type in enumerate(types)]

    def _written(self, b: Builder, passed: _Passed, words: Sequence[Operand]) -> Operand:
        place = Slot("value", WORD * max(len(words), 1), traced=True)
        for position, word in enumerate(words):
            store_bits(b, place, position * WORD, word)
        return b.call(self._trees("write_tree"), self._packed(passed.shape), place, self._text(passed.subject))

    def _packed(self, shape: Shape) -> Datum:
        """The shape as the guest walks it."""
        for part in reached_from(shape):
            if part.kind == t.SHAPE_HEAP and part.helpers in self._heap_types:
                part.length = self._heap_types.index(part.helpers)
        content, _ = pack_shapes(shape)
        if content not in self._shapes:
            datum = self._shapes[content] = Datum("shapes", len(content), private=False, writable=False)
            datum.content = {0: content}
        return self._shapes[content]
