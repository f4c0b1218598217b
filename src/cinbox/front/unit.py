"""One compilation, as every front end sees it: its files, its errors, and what it can call."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from ..abi.compiled import Sources
from ..abi.host_calls import ALL_CALLS
from ..abi.signatures import CHANNEL_CALLS, INT, PLAIN_KINDS, STRING, Signature
from ..base.errors import CompileError
from ..base.files import import_suffixes, read_import
from ..base.source import NO_SPAN, Source, SourceMap, Span, decode, span_start
from ..ir.archive import Member
from ..ir.builder import Builder
from ..ir.intrinsics import INTRINSICS
from ..ir.model import Callee, Function, FunctionRef, Import, Module, glue
from ..ir.types import VOID

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..ir.archive import Archive
    from ..ir.debug_info import DebugInfo
    from ..ir.state import State
    from .coverage import Coverage

MAX_ERRORS, MAX_WARNINGS = 20, 100
_MOST_SILENT_PROBLEMS = 500  # Each may have cost a search for a hint.
_LONGEST_HINTED_NAME, _MOST_COMPARED_NAMES = 100, 500
GUEST = os.path.join(os.path.dirname(os.path.dirname(os.path.abspath(__file__))), "guest")
# The generics of this folder of the runtime become part of a program, and so of its listing. So CMS may call all the
# folder's functions, as it may call exports.
OPEN_FOLDER = "collections#"


class Problem(Exception):
    """A compile error on its way to `Unit.report`. Without a message, it follows from one already reported."""

    def __init__(self, span: Span, message: str, hint: str | None = None) -> None:
        self.span = span
        self.message = message
        self.hint = hint


class Hint(str):
    """The text of a hint, with the change that it advises, which an editor can make.

    The change imports the library's `module`, or puts `new` in the place of the first `old` in the span `within`. That
    is by default the span of the error or the warning.
    """

    old: str
    new: str
    within: Span
    module: str

    def __new__(cls, text: str, old: str = "", new: str = "", within: Span = NO_SPAN, module: str = "") -> Hint:
        hint = super().__new__(cls, text)
        hint.old, hint.new, hint.within, hint.module = old, new, within, module
        return hint

    def reworded(self, text: str) -> Hint:
        """The same change, with another text."""
        return Hint(text, self.old, self.new, self.within, self.module)


def did_you_mean(name: str, names: Iterable[str]) -> str | None:
    """A hint with the one of `names` that is most like `name`, if it is a near miss. Case and `_` do not count."""
    from difflib import get_close_matches
    from heapq import nlargest

    if len(name) >= _LONGEST_HINTED_NAME:
        return None
    wanted, by_letters = _letters(name), {_letters(candidate): candidate for candidate in names}
    pairs = {wanted[start : start + 2] for start in range(len(wanted))}

    def likeness(candidate: str) -> int:
        """A rough measure, far quicker than difflib's."""
        return 2 * sum(map(candidate.__contains__, pairs)) - abs(len(candidate) - len(wanted))

    close = get_close_matches(wanted, nlargest(_MOST_COMPARED_NAMES, by_letters, key=likeness))
    meant = next((by_letters[each] for each in close if _is_near_miss(wanted, each)), None)
    return meant and Hint(f"did you mean {meant}?", old=name, new=meant)


def _letters(name: str) -> str:
    return name.lower().replace("_", "")


def _is_near_miss(written: str, meant: str) -> bool:
    """Whether a slip or two explain the difference. In a short word, another letter makes another word: sort, sqrt."""
    from difflib import SequenceMatcher

    shared = sum(block.size for block in SequenceMatcher(None, written, meant).get_matching_blocks())
    differing = len(written) + len(meant) - 2 * shared
    if sorted(written) == sorted(meant):  # Letters that changed places.
        return differing <= 2
    return differing <= min(shared // 2, 3)


class Unit:
    """A front end is a function `translate(unit, source, is_main)` that adds to `module` and returns its exports."""

    # The compiler supplies these three, which keeps the languages apart.
    runtime_export: Callable[[str], Function | None]
    runtime_from_source: Callable[[], Any]  # The `Runtime` of CIN's front end.
    translate_import: Callable[[Source], dict[str, Function]]

    def __init__(self, program: Sources) -> None:
        self.program = program
        self.sources = SourceMap()
        self.module = Module()
        self.archive: Archive | None = None  # The precompiled runtime and library, unless they come from source.
        self.uses_archived_library = False
        self.may_tape = False  # Only a host can find the source line of an error on a tape.
        self.debug: DebugInfo | None = None  # Set for the debug variant, whose statements start with points.
        self.state: State | None = None  # If set, a front end describes its globals there, for `VM.save`.
        self.shared: dict[str, Any] = {}  # What a front end keeps between the files that it is given.
        self.calls_embedder = False  # With values that are not plain. It must be known before linking starts.
        self.counts_steps = False  # Whether a front end may say with `rt#steps` what its code costs.
        self.coverage: Coverage | None = None  # If set, a front end lists and counts its statements there.
        self.is_callable = False  # Whether the embedder may call the exports, with any arguments.
        self.shows_exports = False  # Whether anything outside sees their signatures: that, a listing or a module.
        self.unmetered: tuple[str, ...] = ()  # Files of the runtime whose work is bounded, and takes no steps.
        self.opened: dict[tuple[Source, str], Source] = {}  # What each importer got for each name.
        self.not_imported: set[str] = set()  # Functions of other languages' files whose types cannot be passed.
        self.max_errors = MAX_ERRORS  # At this many, `report` ends the compilation.
        self.is_reliable: Callable[[Span], bool] | None = None  # After a syntax error: where others are still believed.
        self.problems: list[Problem] = []
        self._silent_problems = 0
        self._warnings: dict[Span, tuple[str, str]] = {}
        self._files: dict[str, Source] = {}
        self._imports: dict[str, Import] = {}
        self._adapters: dict[Member, Function] = {}

    def open_main(self) -> Source:
        name, folder = self.program.name, self.program.folder
        path = os.path.realpath(os.path.join(folder, os.path.basename(name))) if folder is not None else ""
        text = None if self.program.language == "bin" else decode(self.program.data, name)
        self._files[path] = self.sources.add(name, path, text)
        return self._files[path]

    def open_import(self, importer: Source, relative: str) -> Source | None:
        """A file named from the importer's folder, or absolutely. One file is always the same Source."""
        folder = self.program.folder if importer is self.sources.sources[0] else os.path.dirname(importer.path)
        if folder is None and not os.path.isabs(relative):
            return None
        path = os.path.join(folder or "", relative)
        if path not in self.program.imported:
            self.program.imported[path] = read_import(path, self.program.confine_to, self.program.is_ucpu)
        if not (found := self.program.imported[path]):
            return None
        real, data = found
        if real not in self._files:
            name = os.path.normpath(os.path.join(os.path.dirname(importer.name), relative))
            self._files[real] = self.sources.add(name, real, decode(data, name))
        self.opened[importer, relative] = self._files[real]
        return self._files[real]

    @property
    def import_rule(self) -> str | None:
        """The hint for a file that `open_import` did not give, if the sandbox may be the reason."""
        if self.program.confine_to is None:
            return None
        suffixes = ", ".join(import_suffixes(self.program.is_ucpu))
        return f"a sandboxed program reads only from its own folders, and only {suffixes} files"

    def why_not_imported(self, name: str) -> str | None:
        """The hint for an unknown name, if a file in another language has such a function."""
        if name not in self.not_imported:
            return None
        return f"{name} is not imported, because only numbers, Booleans and strings pass between languages"

    def callee(self, name: Callee | str) -> Callee | None:
        """An intrinsic, a host builtin (`host#NAME`), a channel call or an export of the runtime (`FILE#NAME`).

        `held#NAME` is a host builtin that gives only the length of its string, and holds the bytes for `take_string`.
        """
        if isinstance(name, Callee):
            return name
        if name in INTRINSICS:
            return INTRINSICS[name]
        if name.startswith("host#") and (call := ALL_CALLS.get(name.removeprefix("host#"))):
            if "#" in call.home:
                return self.runtime_export(call.home)
            return self.share(Import(name, call.signature))
        if name in CHANNEL_CALLS:
            return self.share(Import(f"extern#{name}", CHANNEL_CALLS[name]))
        if name.startswith("held#") and (call := ALL_CALLS.get(name.removeprefix("held#"))):
            if "#" in call.home:
                return self.runtime_export(f"ucpu#held#{call.name}")
            is_held = call.signature.result is STRING
            return self.share(Import(name, Signature(call.signature.parameters, INT))) if is_held else None
        return self.runtime_export(name)

    def number_of(self, function: Function) -> FunctionRef:
        """The function's number for `cms#call`.

        Passes give all such functions one calling convention. A precompiled one's is fixed, so it gets an adapter.
        """
        if not isinstance(function, Member):
            return FunctionRef(function)
        if function not in self._adapters:
            adapter = self._adapters[function] = glue(f"<{function.name}>", function.parameter_types, function.result)
            b = Builder(adapter)
            result = b.call(function, *adapter.parameters)
            b.ret(None if function.result is VOID else result)
        return FunctionRef(self._adapters[function])

    def is_metered(self, function: Function) -> bool:
        source = self.sources.source_of(function.span) if self.unmetered and function.runtime else None
        return not (source and source.name in self.unmetered)

    def require(self, name: Callee | str) -> Callee:
        callee = self.callee(name)
        assert callee, name
        return callee

    def share(self, imported: Import) -> Import:
        is_plain = set(imported.signature.kinds) <= PLAIN_KINDS and not imported.name.startswith("extern#channel#")
        self.calls_embedder |= imported.is_extern and not is_plain
        return self._imports.setdefault(imported.name, imported)

    def shared_imports(self) -> list[Import]:
        """The imports that `share` has been given so far."""
        return list(self._imports.values())

    @property
    def needs_host_objects(self) -> bool:
        """Whether a host function may have to make objects. It may, if its signature is not known yet."""
        return self.calls_embedder or any(f"extern#{name}" not in self._imports for name in self.module.externs)

    def report(self, problem: Problem) -> None:
        if problem.message and (not self.is_reliable or self.is_reliable(problem.span)):
            self.problems.append(problem)
        else:
            self._silent_problems += 1
        if len(self.problems) >= self.max_errors or self._silent_problems >= _MOST_SILENT_PROBLEMS:
            self.stop_if_failed()

    def warn(self, span: Span, message: str, hint: str) -> None:
        """Notes a likely mistake. A place gets one warning, however many instances of a generic it is checked for."""
        if len(self._warnings) < MAX_WARNINGS and (not self.is_reliable or self.is_reliable(span)):
            self._warnings.setdefault(span, (message, hint))

    def warnings(self) -> list[tuple[Span, str, str]]:
        """The span, message and hint of each warning, in the order of the text."""
        return [(span, message, str(hint)) for span, (message, hint) in sorted(self._warnings.items())]

    def warning_problems(self) -> list[Problem]:
        """The same as problems, whose hints keep their changes."""
        return [Problem(span, *self._warnings[span]) for span in sorted(self._warnings)]

    @contextmanager
    def without_reports(self) -> Iterator[None]:
        """Drops the errors and warnings of the work inside. One that would end the compilation ends only that work."""
        kept = self.problems, self._warnings, self._silent_problems, self.max_errors
        self.problems, self._warnings, self._silent_problems, self.max_errors = [], {}, 0, _MOST_SILENT_PROBLEMS
        try:
            yield
        except CompileError:
            pass
        finally:
            self.problems, self._warnings, self._silent_problems, self.max_errors = kept

    def distinct_problems(self) -> list[Problem]:
        """The problems so far, each once, in the order of the text."""
        unique = {(span_start(problem.span), problem.message): problem for problem in self.problems}
        return [unique[key] for key in sorted(unique, key=lambda key: key[0])]

    def errors(self) -> list[CompileError]:
        """The same as errors, with their files and lines."""
        problems = self.distinct_problems()
        return [CompileError(each.message, self.sources.locate(each.span), each.hint) for each in problems]

    def stop_if_failed(self) -> None:
        if self.problems:
            errors = self.errors()
            errors[0].others = tuple(errors[1:])
            raise errors[0] from None
