"""Shows a program's IR as some pass leaves it, for `--dump-after` and for the tests of the passes."""

from __future__ import annotations

from ..abi.compiled import Sources, Variant
from ..base.errors import Error
from ..ir.dump import dump
from ..ir.model import Function
from ..passes.optimiser import schedule
from .build import Build
from .hosted import translate
from .interpreter_settings import compiling
from .pipeline import PREPARATION, pipeline_for, run_passes


def pass_names(variant: Variant) -> list[str]:
    """The passes that can be shown for a variant, in their order."""
    scheduled = [each.name for each in vars(schedule).values() if isinstance(each, schedule.Pass)]
    parts = {
        "entry": [],  # No function has a body yet.
        "tape": [],
        "prepare": list(PREPARATION),
        "optimise": ["devirtualise", *scheduled, "optimise"],
    }
    return [_spelt(name) for stage in pipeline_for(variant) for name in parts.get(stage, [stage])]


def ir_after(sources: Sources, variant: Variant, pass_name: str) -> str:
    """The program's own functions after the pass last ran on each. The optimiser's passes run only on hot ones."""
    if _spelt(pass_name) not in pass_names(variant):
        raise Error(f"There is no pass {pass_name}", hint=f"they are {', '.join(pass_names(variant))}")
    texts: dict[Function, str] = {}

    def observe(function: Function, name: str) -> None:
        if _spelt(name) == _spelt(pass_name) and not function.runtime:
            texts[function] = dump(function)

    with compiling():
        run_passes(Build(translate(sources, variant), observe), pipeline_for(variant))
    return "\n".join(texts.values()) or f"; No function went through {pass_name}: only hot ones are optimised.\n"


def _spelt(name: str) -> str:
    return name.replace("_", "-")
