"""Coverage as an LCOV tracefile, in the format of geninfo(1)."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from ..api.measures import FileCoverage

_LINE_ENDS = str.maketrans("\r\n", "??")  # A path may hold them, and the format has no escapes.


def as_lcov(files: list[FileCoverage]) -> str:
    """A record for each file, with its functions and lines."""
    return "".join(f"{line.translate(_LINE_ENDS)}\n" for file in files for line in _record(file))


def _record(coverage: FileCoverage) -> Iterator[str]:
    yield "TN:"
    yield f"SF:{coverage.file.path or coverage.file.name}"
    functions = sorted(coverage.functions, key=lambda pair: pair[0].line)
    names = _unique([row.function for row, _ in functions])
    yield from (f"FN:{row.line},{name}" for name, (row, _) in zip(names, functions, strict=True))
    yield from (f"FNDA:{calls},{name}" for name, (_, calls) in zip(names, functions, strict=True))
    yield f"FNF:{len(functions)}"
    yield f"FNH:{sum(calls > 0 for _, calls in functions)}"
    yield from (f"DA:{line},{count}" for line, count in sorted(coverage.lines.items()))
    yield f"LF:{len(coverage.lines)}"
    yield f"LH:{sum(count > 0 for count in coverage.lines.values())}"
    yield "end_of_record"


def _unique(names: list[str]) -> list[str]:
    """LCOV knows a function by its name, so the second `function` of a file becomes `function (2)`."""
    seen: Counter[str] = Counter()
    unique = []
    for name in names:
        seen[name] += 1
        unique.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return unique
