"""The protocol's URIs, positions and results, to and from those of `editor/`."""

from __future__ import annotations

import os
from collections.abc import Iterable
from urllib.parse import quote

from lsprotocol import types
from pygls.uris import from_fs_path, to_fs_path

from ..editor.completion import Completions
from ..editor.diagnostics import Diagnostic
from ..editor.hover import Hover
from ..editor.outline import Item
from ..editor.signature_help import Form, SignatureHelp
from ..editor.text import Edit, Place, Position, width

_SEVERITIES = {"error": types.DiagnosticSeverity.Error, "warning": types.DiagnosticSeverity.Warning}
_COMPLETION_KINDS = {
    "local": types.CompletionItemKind.Variable,
    "parameter": types.CompletionItemKind.Variable,
    "global": types.CompletionItemKind.Variable,
    "constant": types.CompletionItemKind.Constant,
    "function": types.CompletionItemKind.Function,
    "method": types.CompletionItemKind.Method,
    "field": types.CompletionItemKind.Field,
    "type": types.CompletionItemKind.Class,
    "keyword": types.CompletionItemKind.Keyword,
    "module": types.CompletionItemKind.Module,
    "folder": types.CompletionItemKind.Folder,
}
_SYMBOL_KINDS = {
    "function": types.SymbolKind.Function,
    "method": types.SymbolKind.Method,
    "struct": types.SymbolKind.Struct,
    "class": types.SymbolKind.Class,
    "enum": types.SymbolKind.Enum,
    "member": types.SymbolKind.EnumMember,
    "field": types.SymbolKind.Field,
    "constant": types.SymbolKind.Constant,
    "global": types.SymbolKind.Variable,
}


def name_of(uri: str) -> str:
    """What the workspace calls a document: the path of a file, or else the URI itself."""
    path = to_fs_path(uri)
    if not path or "\0" in path:
        return uri
    drive, rest = os.path.splitdrive(path)
    return drive.upper() + rest if drive.endswith(":") else path  # As a real path on Windows has it.


def position_of(position: types.Position) -> Position:
    return Position(position.line, position.character)


def _markdown(text: str) -> types.MarkupContent | None:
    return types.MarkupContent(types.MarkupKind.Markdown, text) if text else None


class Converter:
    """Makes the protocol's results for one client."""

    def __init__(self) -> None:
        self.encoding = "utf-16"  # What a column counts.
        self.takes_label_offsets = False
        self.uris: dict[str, str] = {}  # Of the open texts, by name, as the client spells them.
        self.folders: dict[str, str] = {}  # The same, of the workspace's folders.

    def uri(self, name: str) -> str:
        """A closed file's name is its real path, but the client may have reached its folder through a link."""
        if name in self.uris:
            return self.uris[name]
        open_files = {each: uri for each, uri in self.uris.items() if os.path.isabs(each)}
        around_them = {os.path.dirname(each): uri.rpartition("/")[0] for each, uri in open_files.items()}
        for folder, folder_uri in (*self.folders.items(), *around_them.items()):
            real = os.path.join(os.path.realpath(folder), "")
            if name.startswith(real):
                below = name.removeprefix(real).replace(os.sep, "/")
                return f"{folder_uri.removesuffix('/')}/{quote(os.fsencode(below))}"
        return from_fs_path(name) or name

    def range(self, place: Place) -> types.Range:
        start, end = (place.text.position(offset, self.encoding) for offset in (place.start, place.end))
        return types.Range(types.Position(*start), types.Position(*end))

    def location(self, place: Place) -> types.Location:
        return types.Location(self.uri(place.text.name), self.range(place))

    def edit(self, edit: Edit) -> types.TextEdit:
        return types.TextEdit(self.range(edit.place), edit.new)

    def workspace_edit(self, edits: Iterable[Edit]) -> types.WorkspaceEdit:
        changes: dict[str, list[types.TextEdit]] = {}
        for edit in edits:
            changes.setdefault(edit.place.text.name, []).append(self.edit(edit))
        return types.WorkspaceEdit(changes={self.uri(name): each for name, each in changes.items()})

    def diagnostic(self, found: Diagnostic) -> types.Diagnostic:
        message = f"{found.message} ({found.hint})" if found.hint else found.message
        result = types.Diagnostic(self.range(found.place), message, _SEVERITIES[found.severity], source="cinbox")
        if found.cause:
            result.related_information = [types.DiagnosticRelatedInformation(self.location(found.cause), "The error")]
        return result

    def hover(self, hover: Hover) -> types.Hover:
        text = f"```cin\n{hover.declaration}\n```\n\n{hover.documentation}".rstrip()
        return types.Hover(types.MarkupContent(types.MarkupKind.Markdown, text), self.range(hover.place))

    def completions(self, found: Completions) -> types.CompletionList:
        items = []
        for rank, each in enumerate(found.items):
            item = types.CompletionItem(each.label, kind=_COMPLETION_KINDS[each.kind], sort_text=f"{rank:05}")
            item.detail, item.documentation = each.detail or None, _markdown(each.documentation)
            if each.kind in ("module", "folder"):  # By itself a client would replace only the last word of a path.
                item.text_edit = self.edit(Edit(found.place, each.label))
            items.append(item)
        return types.CompletionList(is_incomplete=False, items=items)

    def signature_help(self, found: SignatureHelp) -> types.SignatureHelp:
        return types.SignatureHelp([*map(self._signature, found.forms)], found.form, found.parameter)

    def _signature(self, form: Form) -> types.SignatureInformation:
        """A parameter is best given by its offsets in the label, since its text may occur there twice."""
        parameters = []
        start = width(f"{form.signature.name}(", self.encoding)
        for parameter in form.signature.parameters:
            offsets = (start, start + width(parameter, self.encoding))
            parameters.append(types.ParameterInformation(offsets if self.takes_label_offsets else parameter))
            start += width(f"{parameter}, ", self.encoding)
        return types.SignatureInformation(str(form.signature), _markdown(form.documentation), parameters)

    def document_symbol(self, item: Item) -> types.DocumentSymbol:
        whole, name = self.range(item.whole), self.range(item.name)
        symbol = types.DocumentSymbol(item.name.content, _SYMBOL_KINDS[item.kind], whole, name, item.detail or None)
        symbol.children = [*map(self.document_symbol, item.members)]
        return symbol

    def workspace_symbol(self, item: Item) -> types.SymbolInformation:
        return types.SymbolInformation(self.location(item.name), item.name.content, _SYMBOL_KINDS[item.kind])
