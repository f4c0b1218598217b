"""Typed statements and functions to IR.

A function first gets only its parameters, and its body is built when something reaches it. A struct is returned
through a hidden first parameter, and the length of a returned view through the second word of the result.

An instance of a generic is part of the program, even if the generic is the runtime's. When it is passed a function that
is known, it gets a copy that calls the function directly, and that the optimiser may inline it into.
"""

from __future__ import annotations

from ...abi.signatures import Signature
from ...base.source import RUNTIME, USER
from ...ir import model, ops
from ...ir import types as ir
from ...ir.builder import Builder
from ...ir.model import Block, Callee, Import, Module, Reg, integer
from ..unit import Unit
from . import typed
from .check import check_functions
from .lower_expressions import ExpressionLowerer
from .lower_memory import global_address
from .symbols import FOREVER, Function, Global, Local
from .types import FLOAT, INT, NUMBERS, STRING, VOID, Type, View, in_memory

_MOST_COPIES = 8  # Of one instance of a generic, for the known functions that it is passed.
LOWERER = "CIN's lowerer"  # In `Unit.shared`: the subclass of `Lowerer` that builds the bodies, if any.

Known = tuple[Function | None, ...]  # For each parameter, the function that it is known to be.


class Lowering:
    """Turns the functions of the program and library, or those of the runtime, into callees."""

    def __init__(self, unit: Unit, module: Module) -> None:
        self.unit = unit
        self.module = module
        self._copies: dict[Function, dict[Known, Callee]] = {}

    def callee(self, function: Function) -> Callee:
        """What a call of the function calls."""
        if function.home.owner == RUNTIME and not (function.home.is_generic or self.module.private):
            callee: Callee = self.unit.runtime_from_source().callee(function)
            return callee
        if not function.callee:
            function.callee = self._import(function) if function.is_extern else self._define(function)
        return function.callee

    def callee_in_program(self, function: Function) -> Callee:
        """The same for an instance of a generic, which is part of the program even if the runtime's code needs it."""
        return Lowering(self.unit, self.unit.module).callee(function)

    def specialised(self, function: Function, known: Known) -> Callee:
        """What a call of an instance of a generic calls, given the functions among its arguments."""
        if not any(known):
            return self.callee(function)
        copies = self._copies.setdefault(function, {})
        if known not in copies and len(copies) < _MOST_COPIES:
            copies[known] = self._define(function, known)
        return copies.get(known) or self.callee(function)

    def entry(self, main: Function) -> model.Function:
        """Calls `main` with default arguments, and returns its result as an exit status."""
        entry = model.Function("<main>", [], ir.I64, main.span)
        lowerer = Lowerer(self, entry, INT, USER)
        variables = [Local("", parameter.type, 0) for parameter in main.parameters]
        for variable in variables:
            variable.outlive(FOREVER)
        arguments: list[typed.Expression] = [typed.Read(main.span, each.type, each) for each in variables]
        result = Local("", main.result, 0) if in_memory(main.result) else None
        lowerer.statements([typed.Declare(main.span, variable, []) for variable in variables])
        status = lowerer.one(typed.Call(main.span, main.result, main, arguments, result))
        if main.result not in NUMBERS:
            status = integer(0)
        elif main.result is not INT:
            status = lowerer.b.call(ops.FLOAT_TRUNCATE if main.result is FLOAT else ops.BOOL_TO_INT, status)
        lowerer.b.ret(status)
        entry.runtime = True
        return entry

    def global_initialiser(self, variables: list[Global]) -> model.Function:
        """The function that makes the collections of the globals, before anything else runs."""
        function = model.Function("<globals>", [], ir.VOID, variables[0].span)

        def build() -> None:
            lowerer = ExpressionLowerer(self, Builder(function), USER)
            for variable in variables:
                assert variable.computed is not None
                lowerer.b.span = variable.span
                lowerer.fill_value(variable.type, global_address(self, variable), variable.computed)
            lowerer.b.ret()

        function.pending = build
        return function

    def _import(self, function: Function) -> Import:
        name = f"{'system' if function.home.owner == RUNTIME else 'extern'}#{function.name}"
        imported = self.unit.share(Import(name, host_signature(self.unit, *function_types(function))))
        imported.parameter_names = [parameter.name for parameter in function.parameters]
        imported.parameter_types = tuple(word for parameter in function.parameters for word in parameter.type.words)
        if in_memory(function.result):
            imported.parameter_types = (ir.REF, *imported.parameter_types)
        return imported

    def _define(self, function: Function, known: Known = ()) -> model.Function:
        parameters = [[Reg(word, local.name) for word in local.type.words] for local in function.parameters]
        hidden = [Reg(ir.REF, "result")] if in_memory(function.result) else []
        result = ir.VOID if hidden or function.result is VOID else function.result.words[0]
        if function.captures is not None:
            hidden.append(Reg(ir.REF, "closure"))
        target = model.Function(function.name, [*hidden, *(w for ws in parameters for w in ws)], result, function.span)
        target.runtime = self.module.private
        target.inline, target.cold = "inline" in function.modifiers, "cold" in function.modifiers
        if function.captures is None and not function.receiver and not function.home.is_generic:
            target.signature = _signature(function)

        def build() -> None:
            check_functions([function])
            self.unit.stop_if_failed()
            lowerer = self.unit.shared.get(LOWERER, Lowerer)(self, target, function.result, function.home.owner)
            lowerer.known_functions = {
                local: each for local, each in zip(function.parameters, known, strict=False) if each
            }
            if self.unit.coverage:
                self.unit.coverage.count_call(lowerer.b, function.span)
            if function.captures:
                from .lower_closures import open_closure

                open_closure(lowerer, function.captures, hidden[-1])
            for local, words in zip(function.parameters, parameters, strict=True):
                if local.is_boxed:
                    lowerer.box(local, [*words])
                else:
                    lowerer.storage[local] = [*words]
                    lowerer.note_if_changing(local)
            body = function.body
            if not function.home.is_generic:  # Nothing will lower it again.
                function.body = []
            lowerer.statements(body)
            lowerer.leave_function(None)

        target.pending = build
        return target


def function_types(function: Function) -> tuple[list[Type], Type]:
    """The types of its parameters, and of its result."""
    return [parameter.type for parameter in function.parameters], function.result


def host_signature(unit: Unit, parameters: list[Type], result: Type) -> Signature:
    """A signature that says all that the host needs to convert its values."""
    if any(type.is_linked for type in (*parameters, result)):
        from .linked_kinds import linked_signature

        return linked_signature(unit, Lowering(unit, unit.module).callee, parameters, result)
    return Signature([type.kind for type in parameters], result.kind)


def _signature(function: Function) -> Signature:
    return Signature([parameter.type.kind for parameter in function.parameters], function.result.kind)


class Lowerer(ExpressionLowerer):
    """Builds the body of one function."""

    def __init__(self, lowering: Lowering, target: model.Function, result: Type, owner: str) -> None:
        super().__init__(lowering, Builder(target), owner)
        self.result = result
        self._exits: dict[str, list[Block]] = {"break": [], "continue": []}  # Where each goes; the innermost is last.
        self._used_bytes: dict[Local, Reg] = {}  # Of each string that a loop is building in place.
        self._changing_strings: set[Local] = set()  # The locals so far that might be such a one.

    def statements(self, nodes: list[typed.Statement]) -> None:
        """Appends the code of each statement."""
        for node in nodes:
            self.b.span = node.span
            if self.unit.coverage:
                self.unit.coverage.count_node(self.b, node)
            match node:
                case typed.Expression() if self._used_bytes:
                    self._append_or_evaluate(node)
                case typed.Expression():
                    self.words(node)
                case typed.Declare():
                    self._declare(node.variable, node.items)
                case typed.If():
                    self._if(node)
                case typed.Leave(keyword="return"):
                    self.leave_function(node.value)
                case typed.Leave():
                    self.b.jump(self._exits[node.keyword][-1])
                case typed.Loop() if self._changing_strings:
                    self._loop_that_may_append(node)
                case typed.Loop():
                    self._loop(node)
                case typed.Switch():
                    self._switch(node)
                case typed.Assert():
                    self._assert(node)

    def _declare(self, local: Local, items: typed.Items) -> None:
        if in_memory(local.type):
            self.build(local, items)
            return
        if items:
            [(_, value)] = items
            words = self.words(value)
            if function := self.known_function(value):
                self.known_functions[local] = function
        else:
            words = self.default(local.type)
        if local.is_boxed:
            self.box(local, words)
            return
        if local not in self.storage:
            self.storage[local] = [Reg(word, local.name or "_") for word in local.type.words]
        self.set_registers(self.storage[local], words)
        self.note_if_changing(local)

    def note_if_changing(self, local: Local) -> None:
        """Notes a local in registers that a later loop may append to."""
        if local.type is STRING and local.is_assigned:
            self._changing_strings.add(local)

    def leave_function(self, value: typed.Expression | None) -> None:
        """Returns the value, or else the default of the function's result type."""
        b, type = self.b, self.result
        if in_memory(type):
            if value is None:
                default = Local("", type, 0)
                self._declare(default, [])
                value = typed.Read(b.span, type, default)
            self.store(type, (b.function.parameters[0], integer(0)), self.words(value))
            b.ret()
            return
        words = self.words(value) if value else self.default(type)
        if isinstance(type, View):
            b.call(ops.SET_SECOND, words[1])
        b.ret(*words[:1])

    def _test(self, condition: typed.Expression, holds: Block, fails: Block) -> None:
        """The condition of an `if` or a loop, which may have a line of its own."""
        if self.unit.coverage:
            self.unit.coverage.count_node(self.b, condition)
        self.branch(condition, holds, fails)

    def _if(self, node: typed.If) -> None:
        b = self.b
        after = b.new_block()
        for condition, body in node.arms:
            inside, following = b.new_block(), b.new_block()
            self._test(condition, inside, following)
            b.block = inside
            self.statements(body)
            b.jump(after)
            b.block = following
        self.statements(node.otherwise)
        b.continue_in(after)

    def _loop(self, node: typed.Loop) -> None:
        """The test stands before the loop and again at its end, so a trip takes one branch."""
        b = self.b
        body, step, after = b.new_block(), b.new_block(), b.new_block()
        if node.tests_first:
            self._test(node.condition, body, after)
        else:
            b.jump(body)
        b.block = body
        self._exits["break"].append(after)
        self._exits["continue"].append(step)
        self.statements(node.body)
        self._exits["break"].pop()
        self._exits["continue"].pop()
        b.continue_in(step)
        self.statements(node.step)
        self._test(node.condition, body, after)
        body.span = node.span
        b.block = after

    def _loop_that_may_append(self, node: typed.Loop) -> None:
        from .appends import only_appended

        b = self.b
        candidates = self._changing_strings.difference(self._used_bytes)
        built = [local for local in only_appended(node) if local in candidates]
        for local in built:
            self._used_bytes[local] = Reg(ir.I64, "used")
            b.call_into(self._used_bytes[local], ops.STRING_SIZE, *self.storage[local])
        self._loop(node)
        b.span = node.span
        for local in built:
            finished = self.runtime("string#used_part", *self.storage[local], self._used_bytes.pop(local))
            self.set_registers(self.storage[local], [finished])

    def _append_or_evaluate(self, node: typed.Expression) -> None:
        from .appends import as_append

        append = as_append(node)
        if append and append[0] in self._used_bytes:
            local, pieces = append
            self.append_in_place(node.span, self.storage[local], self._used_bytes[local], pieces)
        else:
            self.words(node)

    def _switch(self, node: typed.Switch) -> None:
        from ..switches import build_switch

        b = self.b
        subject = self.one(node.subject)
        starts = [b.new_block() for _ in range(len(node.groups) + 1)]
        cases = [(low, high, starts[group]) for low, high, group in node.labels]
        build_switch(b, subject, cases, starts[node.default])
        self._exits["break"].append(starts[-1])
        for start, group in zip(starts, node.groups, strict=False):
            b.continue_in(start)
            self.statements(group)
        self._exits["break"].pop()
        b.continue_in(starts[-1])

    def _assert(self, node: typed.Assert) -> None:
        b = self.b
        holds, fails = b.new_block(), b.new_block(cold=True)
        self.branch(node.condition, holds, fails)
        b.block = fails
        message = self.words(node.message) if node.message else []
        b.span = node.span
        b.fail("assert_message" if message else "assert", *message)
        b.block = holds
