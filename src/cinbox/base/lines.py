"""The lines of many spans. `Source.locate` counts the lines from the top, which suits only a few."""

from __future__ import annotations

from bisect import bisect_right
from itertools import accumulate

from .source import USER, Source, SourceMap, Span, span_start


class UserLines:
    """Finds the line of a span in the user's own files."""

    def __init__(self, sources: SourceMap) -> None:
        self._sources = sources
        self._starts: dict[Source, list[int]] = {}

    def line_of(self, span: Span) -> tuple[Source, int] | None:
        """The file and the number of the line. None for a bundled file, or one without text."""
        source = self._sources.source_of(span)
        if not source or source.owner != USER or source.text is None:
            return None
        if source not in self._starts:
            lengths = (len(line) + 1 for line in source.text.split("\n"))
            self._starts[source] = list(accumulate(lengths, initial=source.base))
        return source, bisect_right(self._starts[source], span_start(span))
