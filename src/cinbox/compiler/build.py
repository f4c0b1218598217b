"""The state of one compilation, from the front end's IR to a linked program. The passes of pipeline.py work on it."""

from __future__ import annotations

import os
from collections.abc import Callable

from ..abi.compiled import Compiled
from ..ir.archive import Needs
from ..ir.graphs import Reach
from ..ir.linked import Linked
from ..ir.model import Datum, Function
from ..passes.boundary import HostCalls
from .translation import Translation

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..passes.count_plan import Costs
    from ..passes.profile import Profile
    from ..passes.stack_depth import DepthPlan
    from .unhosted import Unhosted

Observer = Callable[[Function, str], None]  # Is shown each function after each pass, with the pass's name.


class Build:
    """A translation on its way through the passes, with what each pass leaves for the later ones."""

    def __init__(self, translation: Translation, observer: Observer | None = None) -> None:
        self.translation = translation
        self.variant = translation.variant
        self.module = translation.unit.module
        self.archive = translation.unit.archive
        self.state = translation.unit.state
        self.collector_data: dict[str, Datum] = {}  # The collector's globals, if a load may need them.
        self.compiled = Compiled()
        self.observers = [observer] if observer else []
        if os.environ.get("CINBOX_VERIFY_IR"):
            from ..ir.verify import verify

            self.observers.append(verify)

        # The boundary, which the first pass makes.
        self.host_calls = HostCalls(translation.runtime_function, self.archive.import_count if self.archive else 0)
        self.unhosted: Unhosted | None = None  # Takes the place of the host calls in a program without Python.
        self.exports: dict[str, Function] = {}
        self.entries: list[Function] = []  # What the outside calls. They take no parameter of the compiler's own.
        self.called_often: list[Function] = []

        self.reach = Reach([])  # The functions and data that are being compiled, the entries first.
        self.needs = Needs()  # All that the program takes from the archive, once its data is placed.

        # What passes have found out. An archive keeps it for its members' callers.
        self.collecting: set[object] = set()
        self.constant_numbers: dict[Function, int] = {}  # In the place of `reach.numbered`, once every call is direct.
        self.costs: Costs | None = None
        self.depth_plan: DepthPlan | None = None
        self.profile: Profile | None = None

    def after_pass(self, function: Function, name: str) -> None:
        """Shows the function to the observers, after the pass of this name has run on it."""
        for observer in self.observers:
            observer(function, name)

    def retrace(self, *also: Function | Datum) -> None:
        """Finds again what is reached, after a pass has removed or added calls."""
        self.reach = Reach([*self.entries, *also, *self.module.data, *(self.state.kept if self.state else ())])

    def linked(self) -> Linked:
        """The program for a back end, once all the passes have run."""
        return Linked(self.reach.functions, self.reach.numbered, self.variant.wide, self.translation.unit.sources)
