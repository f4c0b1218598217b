"""The services of `editor/` for the page's one text. Offsets count UTF-16 units from its start, as JavaScript's do."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from ..editor.completion import complete
from ..editor.diagnostics import Diagnostic, diagnostics
from ..editor.formatting import format_text
from ..editor.hover import hover
from ..editor.text import Edit, Place, Text, width
from ..editor.workspace import Workspace

Json = dict[str, Any]


class Services:
    """Each method takes a request that has the `name` and the `source` of the text."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._workspace = Workspace()

    def diagnostics(self, request: Json) -> list[Json]:
        """The errors and warnings."""
        return [_diagnostic(found) for found in diagnostics(self._workspace, self._text(request))]

    def hover(self, request: Json) -> Json | None:
        """What the name at `offset` stands for."""
        text = self._text(request)
        found = hover(self._workspace, text, _offset(text, request["offset"]))
        if not found:
            return None
        return _range(found.place) | {"declaration": found.declaration, "documentation": found.documentation}

    def complete(self, request: Json) -> Json:
        """What may be typed at `offset`."""
        text = self._text(request)
        found = complete(self._workspace, text, _offset(text, request["offset"]))
        return _range(found.place) | {"items": [item._asdict() for item in found.items]}

    def format(self, request: Json) -> list[Json]:
        """The edits that put the text in the one style."""
        return [_edit(edit) for edit in format_text(self._text(request))]

    def _text(self, request: Json) -> Text:
        workspace, name, source = self._workspace, str(self._folder / request["name"]), request["source"]
        if name not in workspace.texts:
            for other in [*workspace.texts]:
                workspace.close(other)
            return workspace.open(name, source)
        return workspace.texts[name] if workspace.texts[name].given == source else workspace.change(name, source)


def _offset(text: Text, units: int) -> int:
    before = text.content.encode("utf-16-le", "surrogatepass")[: 2 * units]
    return len(before.decode("utf-16-le", "surrogatepass"))


def _range(place: Place) -> Json:
    start = width(place.text.content[: place.start], "utf-16")
    return {"from": start, "to": start + width(place.content, "utf-16")}


def _edit(edit: Edit) -> Json:
    place, new = edit
    return _range(place) | {"insert": new}


def _diagnostic(found: Diagnostic) -> Json:
    fix = found.fix and {"title": found.fix.title, "edit": _edit(found.fix.edit)}
    return _range(found.place) | {"severity": found.severity, "message": found.message, "hint": found.hint, "fix": fix}
