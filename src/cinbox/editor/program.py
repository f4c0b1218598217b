"""One analysis of a text with all that it imports, and the way between its spans and places in texts."""

from __future__ import annotations

import os
from collections.abc import Mapping

from ..abi.compiled import Sources
from ..base.files import read_import
from ..base.source import Source, Span, make_span, span_end, span_start
from ..compiler.analysis import analyse_for_editor, check_for_editor
from ..front.cin.analysis import Analysis
from ..front.cin.index import Index, Symbol
from .text import Place, Text

_Import = tuple[str, bytes] | None  # The real path and the content, if there is such a file.


class Program:
    """The analysis of `main`. An import is read from `open_texts`, which are by their paths, or else from the disk.

    Its `index` lasts only as long as it does. Each keystroke makes a program, and Python's collector would take longer
    to free one than the analysis took.
    """

    _analysis: Analysis | None = None

    def __init__(
        self, main: Text, open_texts: Mapping[str, Text], packages: tuple[str, ...], sketch: str | None = None
    ) -> None:
        """A `sketch` is analysed in the place of the main text's content, and has the same offsets."""
        self.main = main
        folder = os.path.dirname(main.path) if main.path else None
        data = main.data if sketch is None else sketch.encode()
        sources = Sources(os.path.basename(main.path or main.name), main.language, data, folder)
        sources.packages = packages
        sources.imported = self._imports = _Imports(open_texts)
        if main.language == "cin":
            analysis = analyse_for_editor(sources)
            self.unit, self.index = analysis.unit, analysis.index
            self._analysis = analysis
            for problem in (*self.unit.problems, *self.index.unknown.values()):
                problem.__traceback__ = problem.__context__ = None  # Their frames lead back to this program.
        else:
            self.unit = check_for_editor(sources)
            self.index = Index(self.unit)  # It stays empty.
        first, *others = self.unit.sources.sources
        self._texts = {source: open_texts[source.path] for source in others if source.path in open_texts}
        self._texts[first] = main

    def __del__(self) -> None:
        if self._analysis:
            self._analysis.release()

    def is_current(self, main: Text, open_texts: Mapping[str, Text]) -> bool:
        """Whether analysing again would give the same, with places in the same texts."""
        if main is not self.main:
            return False
        for source in self.unit.sources.sources[1:]:
            if source.path in open_texts and self._texts.get(source) is not open_texts[source.path]:
                return False
        now = _Imports(open_texts)
        return all(now[path] == found for path, found in self._imports.items())

    def text_of(self, source: Source) -> Text:
        if source not in self._texts:
            self._texts[source] = Text(source.path, source.path, source.text or "")
        return self._texts[source]

    def source_of(self, text: Text) -> Source | None:
        """The program's file that a text is a version of, if it has that file."""
        sources = self.unit.sources.sources
        if text is self.main:
            return sources[0]
        return next((source for source in sources if text.path and source.path == text.path), None)

    def base_of(self, text: Text) -> int:
        """What turns an offset in one of the program's texts into an offset of the compilation."""
        source = self.source_of(text)
        assert source
        return source.base

    def place(self, span: Span) -> Place:
        """Where a span lies. NO_SPAN is at the start of the main text."""
        source = self.unit.sources.source_of(span)
        if not source:
            return Place(self.main, 0, 0)
        text = self.text_of(source)
        size = len(text.content)
        return Place(text, min(span_start(span) - source.base, size), min(span_end(span) - source.base, size))

    def symbol_at(self, name: Place) -> Symbol | None:
        """The symbol that the name at this place uses or declares. The place may be in a file of another program."""
        source = self.source_of(name.text)
        if not source or name.start == name.end:
            return None
        return self.index.symbol_named(make_span(source.base + name.start, source.base + name.end))


class _Imports(dict[str, _Import]):
    """Stands for `Sources.imported`. It has an answer for every path, so the compiler never reads a file itself."""

    def __init__(self, open_texts: Mapping[str, Text]) -> None:
        self._open_texts = open_texts

    def __contains__(self, path: object) -> bool:
        return True

    def __missing__(self, path: str) -> _Import:
        real = "" if "\0" in path else os.path.realpath(path)
        text = self._open_texts.get(real)
        self[path] = (real, text.data) if text else read_import(path, confine_to=None, is_assembly=False)
        return self[path]
