"""A Chill program to IR: load its files, resolve their forms, infer their kinds, and lower what is reached."""

from __future__ import annotations

from contextlib import suppress

from ...abi import signatures
from ...abi.compiled import SESSION
from ...base.source import NO_SPAN, Source
from ...ir import model
from ..unit import Unit
from . import kinds as k
from . import tree
from .dispatch import Dispatcher, new_function
from .files import Loader, Step
from .foreign import ChannelFunction, HostFunction
from .infer import Inference
from .library import Library
from .lower import Lowering
from .reader import Form
from .resolve import Resolver, resolve_waiting
from .scopes import Declarer, Scope
from .tree import Function, Node
from .values import Unreachable, registers
from .variables import Context

_FORMS_PER_PART = 500


def translate(unit: Unit, source: Source, is_main: bool) -> dict[str, model.Function]:
    if unit.program.language == SESSION:
        from .session import translate_session

        return translate_session(unit, source)
    program = Program(unit)
    program.loader.load(source, program.file)
    parts = program.resolve(program.loader.steps)
    exports = program.exports()
    lowering = program.infer(parts, list(exports.values()) if unit.is_callable else [])
    unit.module.start += [lowering.function(part) for part in parts]
    return {name: _exported(lowering, function) for name, function in exports.items() if unit.is_callable}


class Program:
    def __init__(self, unit: Unit) -> None:
        self.unit = unit
        self.context = Context(unit)
        self.library = Library(self.context)
        builtins = Scope(None)
        builtins.names = {name: each for name, each in self.library.everything.names.items() if name[0] != "%"}
        builtins.names |= {each.name: each for each in map(ChannelFunction, signatures.CHANNEL_CALLS)}
        builtins.names |= {name: HostFunction(name) for name in unit.program.host_names}
        self.loader = Loader(unit, builtins)
        self.file = Scope(builtins)
        self._functions: list[Function] = []

    def resolve(self, steps: list[Step]) -> list[Function]:
        """Returns the functions that run the top level. A long one is cut up, or its compile time would grow faster."""
        context = self.context
        parts: list[Function] = []
        nodes: list[Node] = []
        for scope, step in sorted(steps, key=lambda step: isinstance(step[1], Form)):
            if not parts or len(nodes) >= _FORMS_PER_PART:
                nodes = []
                parts.append(Function("<top level>", step.span if isinstance(step, Form) else NO_SPAN))
                parts[-1].is_top_level, parts[-1].body = True, tree.Sequence(NO_SPAN, nodes)
            resolver = Resolver(context, parts[-1], scope)
            nodes += (
                resolver.start_statics(step, []) if isinstance(step, Declarer) else [self.statement(resolver, step)]
            )
            resolve_waiting(context)
            for variable in context.settling:
                variable.is_settled = True
            context.settling.clear()
        for part in parts:
            assert isinstance(part.body, tree.Sequence)
            part.body.nodes.append(tree.nil(NO_SPAN))
        scopes = [step.scope for _, step in steps if isinstance(step, Declarer)]
        functions = [each for scope in scopes for each in scope.names.values() if isinstance(each, Function)]
        self._functions += functions
        context.waiting += functions
        resolve_waiting(context)
        self.unit.stop_if_failed()
        context.dropped.check_suspects()
        self.unit.stop_if_failed()
        return [part for part in parts if isinstance(part.body, tree.Sequence) and part.body.nodes[1:]]

    def statement(self, resolver: Resolver, form: Form) -> Node:
        return resolver.statement(form)

    def exports(self) -> dict[str, Function]:
        scopes = {"": self.file, **{f"{name}.": module for name, module in self.file.modules.items()}}
        named = {prefix + name: each for prefix, scope in scopes.items() for name, each in scope.names.items()}
        return {name: each for name, each in named.items() if isinstance(each, Function)}

    def infer(self, parts: list[Function], exports: list[Function]) -> Lowering:
        entry = self._entry()
        for function in exports:
            function.is_result_used = True
        used = [
            function
            for function in (*self._functions, *self.context.values)
            if isinstance(function, Function) and function.is_result_used
        ]
        for function in used:
            for callee in function.tail_calls:
                used += [] if callee.is_result_used else [callee]
                callee.is_result_used = True
        inference = Inference(self.library)
        for function in (*parts, entry, *exports):
            inference.enter(function, [k.FROM_HOST] * len(function.parameters))
        inference.finish()
        lowering = Lowering(inference)
        self.unit.module.main = lowering.function(entry)
        return lowering

    def _entry(self) -> Function:
        """Calls `main`. Only an integer result matters, so `main` does not count as having its result used."""
        entry, main = Function("<main>", NO_SPAN), self.file.names.get("main")
        if isinstance(main, Function) and not main.parameters:
            resolver = Resolver(self.context, entry, self.file)
            entry.body = resolver.apply(NO_SPAN, "%status", resolver.call(NO_SPAN, main, [], False))
        return entry


def _exported(lowering: Lowering, function: Function) -> model.Function:
    arguments = [registers(k.FROM_HOST) for _ in function.parameters]
    wrapper = new_function(function.name, arguments, k.ANY)
    wrapper.signature = signatures.dynamic_signature(len(arguments))

    def build() -> None:
        e = Dispatcher(lowering, wrapper)
        with suppress(Unreachable):
            e.ret(e.convert(e.call_function(function, None, arguments), k.ANY))

    wrapper.pending = build
    return wrapper
