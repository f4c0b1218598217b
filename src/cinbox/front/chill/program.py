"""Runs the stages of the front end over one program: its loaded files are resolved, and then inferred together."""

from __future__ import annotations

from ...abi import signatures
from ...base.source import NO_SPAN
from ..unit import Unit
from . import tree
from .declarations import Declarer
from .files import Loader, Step
from .foreign import ChannelFunction, HostFunction
from .infer import Inference
from .library import Library
from .lower import LazyLowering
from .reader import Form
from .resolve import Resolver, resolve_waiting
from .tree import Function, Node, Scope
from .variables import Context

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_FORMS_PER_PART = 500  # The time to compile one function grows faster than its length.


class Program:
    """Load the main file into `file` with `loader`, and then call `resolve` and `infer`."""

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
        self.functions: list[Function] = []  # Those of the top level, in every file and module.
        self._inference = Inference(self.library)

    def resolve(self, steps: list[Step]) -> list[Function]:
        """Returns the functions that run these steps of the top level, in order. It raises the first compile error."""
        context = self.context
        declarers = [step for _, step in steps if isinstance(step, Declarer)]
        parts: list[Function] = []
        body = tree.Sequence(NO_SPAN, [])
        for scope, step in sorted(steps, key=lambda pair: isinstance(pair[1], Form)):  # All scopes start first.
            if not parts or len(body.nodes) >= _FORMS_PER_PART:
                body = tree.Sequence(NO_SPAN, [])
                parts.append(_top_level_part(step.span if isinstance(step, Form) else NO_SPAN, body))
            resolver = Resolver(context, parts[-1], scope)
            if isinstance(step, Declarer):
                body.nodes += resolver.start_statics(step, [])
            else:
                resolver.note_statement(body, len(body.nodes), step)
                body.nodes.append(self.statement(resolver, step))
            resolve_waiting(context)
            for variable in context.newly_assigned:
                variable.is_assigned = True
            context.newly_assigned.clear()

        for declarer in declarers:  # A function that nothing names may still have errors.
            self.functions += declarer.functions
            context.waiting += declarer.functions
        resolve_waiting(context)
        self.unit.stop_if_failed()
        context.dropped.check_suspects()
        self.unit.stop_if_failed()

        parts = [part for part in parts if part.body.children()]
        for part in parts:
            assert isinstance(part.body, tree.Sequence)
            part.body.nodes.append(tree.nil(NO_SPAN))
        return parts

    def statement(self, resolver: Resolver, form: Form) -> Node:
        """Resolves a form of the top level."""
        return resolver.statement(form)

    def exports(self) -> dict[str, Function]:
        """The top-level functions of the main file, and as `Module.name` those of its modules."""
        scopes = {"": self.file, **{f"{name}.": module for name, module in self.file.modules.items()}}
        named = {prefix + name: each for prefix, scope in scopes.items() for name, each in scope.names.items()}
        return {name: each for name, each in named.items() if isinstance(each, Function)}

    def infer(
        self, parts: list[Function], exports: list[Function], relax: Callable[[Inference], None] | None = None
    ) -> LazyLowering:
        """Infers all that the top level, `main` and the exports reach. The host may pass an export any values.

        `relax` may widen the findings before any code counts on them.
        """
        entry = self._entry()
        self._mark_used_results(exports)
        self._inference.run([*parts, entry, *exports])
        if relax:
            relax(self._inference)
        lowering = LazyLowering(self._inference)
        self.unit.module.main = lowering.function(entry)
        return lowering

    def _mark_used_results(self, exports: list[Function]) -> None:
        """The result of an export is used, and so is that of a tail call in a function whose own result is."""
        for function in exports:
            function.is_result_used = True
        functions = [each for each in (*self.functions, *self.context.values) if isinstance(each, Function)]
        used = [function for function in functions if function.is_result_used]
        for function in used:
            for callee in function.tail_calls:
                if not callee.is_result_used:
                    callee.is_result_used = True
                    used.append(callee)

    def _entry(self) -> Function:
        """Calls `main`. Only an integer result matters, so `main` does not count as having its result used."""
        entry, main = Function("<main>", NO_SPAN), self.file.names.get("main")
        if isinstance(main, Function) and not main.parameters:
            resolver = Resolver(self.context, entry, self.file)
            entry.body = resolver.apply(NO_SPAN, "%status", resolver.call(NO_SPAN, main, [], False))
        return entry


def _top_level_part(span: int, body: tree.Sequence) -> Function:
    part = Function("<top level>", span)
    part.is_top_level = True
    part.body = body
    return part
