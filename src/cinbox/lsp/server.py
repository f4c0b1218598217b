"""The language server: a handler for each message, which calls one service of `editor/`.

Requests are answered in order, on one thread. Diagnostics wait until the messages that have already arrived are read,
so a burst of changes is analysed once, and the completion that follows a keystroke goes first.
"""

from __future__ import annotations

import asyncio
import logging
import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from operator import attrgetter
from typing import BinaryIO, cast

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer
from pygls.protocol import LanguageServerProtocol, lsp_method
from pygls.protocol.json_rpc import RPCMessage

from .. import __version__
from ..abi.compiled import LANGUAGES
from ..editor import navigation, outline, rename
from ..editor.completion import complete
from ..editor.diagnostics import diagnostics
from ..editor.formatting import format_text
from ..editor.hover import hover
from ..editor.signature_help import signature_help
from ..editor.text import Text
from ..editor.workspace import Workspace
from .collector import IdleCollector
from .conversions import Converter, name_of, position_of
from .input import WatchedInput

_QUIET_SECONDS = 0.003  # Long enough to read a message that is already on its way.
_MOST_POSTPONEMENTS = 20  # So a client that never pauses still gets diagnostics.
# By a client's name for a language, for a document whose name has no suffix that we know.
_LANGUAGES = {"cin": "cin", "chill": "chill", "cms": "cms", "ucpu": "asm", "asm": "asm"}
_LABEL_OFFSET_SUPPORT = attrgetter(
    "text_document.signature_help.signature_information.parameter_information.label_offset_support"
)
_SAMPLE = """function first<T>(list<T> items) -> T { items.sort(); return items[0] }
function wrong() { printn(1) }
function main() { list<int> xs = {1}; println(f"{first(xs):2}", xs); if (xs[0] > """

_AtPosition = (
    types.HoverParams
    | types.CompletionParams
    | types.SignatureHelpParams
    | types.DefinitionParams
    | types.ReferenceParams
    | types.DocumentHighlightParams
    | types.PrepareRenameParams
    | types.RenameParams
)


class _Protocol(LanguageServerProtocol):
    _server: Server

    def handle_message(self, message: RPCMessage) -> None:
        super().handle_message(message)
        self._server.collector.after_work()

    @lsp_method(types.TEXT_DOCUMENT_DID_CHANGE)
    def lsp_text_document__did_change(self, params: types.DidChangeTextDocumentParams) -> None:
        """Replaces pygls's own, which also ends lines at a form feed or U+2028, and so misplaces changes."""
        self._server.change(params)


class Server(LanguageServer):
    """The state of one session."""

    def __init__(self) -> None:
        super().__init__("cinbox", __version__, protocol_cls=_Protocol)
        self.editor = Workspace(packages=filter(None, os.environ.get("CIN_PATH", "").split(os.pathsep)))
        self.convert = Converter()
        self.collector = IdleCollector()
        self.input = WatchedInput(sys.stdin.buffer)
        self.versions: dict[str, int] = {}  # Of the open texts, by name.
        self.is_shut_down = False
        self._published: dict[str, types.PublishDiagnosticsParams] = {}
        self._timer: asyncio.TimerHandle | None = None

    def text(self, document: types.TextDocumentIdentifier) -> Text:
        """A document that is open or on the disk. Any other is empty."""
        name = name_of(document.uri)
        text = self.editor.texts.get(name)
        if not text and os.path.isabs(name):
            text = self.editor.file(os.path.realpath(name))
        return text or Text(name, None, "")

    def at(self, params: _AtPosition) -> tuple[Workspace, Text, int]:
        """The arguments of a service, for a request about a position."""
        text = self.text(params.text_document)
        return self.editor, text, text.offset(position_of(params.position), self.convert.encoding)

    def set_folders(self, uris: Iterable[str]) -> None:
        self.convert.folders = {name: uri for uri in uris if os.path.isabs(name := name_of(uri))}
        self.editor.folders = [*self.convert.folders]
        self.editor.files_changed()

    def change(self, params: types.DidChangeTextDocumentParams) -> None:
        name = name_of(params.text_document.uri)
        if name not in self.editor.texts:
            return
        for change in params.content_changes:
            given = change.text
            if isinstance(change, types.TextDocumentContentChangePartial):
                start, end = position_of(change.range.start), position_of(change.range.end)
                given = self.editor.texts[name].replaced(start, end, change.text, self.convert.encoding)
            self.editor.change(name, given)
        self.versions[name] = params.text_document.version
        self.publish_soon(name)

    def publish_soon(self, changed: str | None = None) -> None:
        """Has the diagnostics of the `changed` text published, and then any others that differ."""
        if changed:
            self._published.pop(changed, None)
        if self._timer:
            self._timer.cancel()
        self._timer = asyncio.get_running_loop().call_later(_QUIET_SECONDS, self._publish_if_quiet, 0)

    def _publish_if_quiet(self, postponements: int) -> None:
        remaining = _QUIET_SECONDS - self.input.quiet_seconds
        if remaining > 0 and postponements < _MOST_POSTPONEMENTS:
            self._timer = asyncio.get_running_loop().call_later(remaining, self._publish_if_quiet, postponements + 1)
        else:
            self._publish()

    def _publish(self) -> None:
        for name in sorted(self.editor.texts, key=lambda name: name in self._published):
            found = [*map(self.convert.diagnostic, diagnostics(self.editor, self.editor.texts[name]))]
            params = types.PublishDiagnosticsParams(self.convert.uri(name), found, self.versions[name])
            if params != self._published.get(name):
                self._published[name] = params
                self.text_document_publish_diagnostics(params)
        self.collector.after_work()


server = Server()


def serve() -> int:
    """Speaks the protocol on standard input and output until the client leaves, and returns the exit status."""
    log = logging.StreamHandler()
    log.addFilter(_is_fault)
    logging.basicConfig(level=logging.ERROR, handlers=[log])
    # pygls closes the stream that it is given.
    with suppress(ConnectionError), open(sys.stdout.fileno(), "wb", closefd=False) as output:
        server.start_io(cast(BinaryIO, server.input), output)
    return 0 if server.is_shut_down else 1


def _is_fault(record: logging.LogRecord) -> bool:
    """pygls also logs a traceback for a refusal, which the client is told of in the answer, and when it has gone."""
    return not (record.exc_info and isinstance(record.exc_info[1], JsonRpcException | ConnectionError))


@server.feature(types.INITIALIZE)
def _initialize(params: types.InitializeParams) -> None:
    server.convert.encoding = types.PositionEncodingKind(server.workspace.position_encoding).value
    with suppress(AttributeError):  # A client may leave out any part of the path.
        server.convert.takes_label_offsets = bool(_LABEL_OFFSET_SUPPORT(params.capabilities))
    server.set_folders([*server.workspace.folders] or filter(None, [server.workspace.root_uri]))


@server.feature(types.INITIALIZED)
def _warm_up(params: types.InitializedParams) -> None:
    """The compiler loads much of itself only when it is needed, and the first keystrokes should not wait for that."""
    workspace = Workspace()
    text = workspace.open("sample", _SAMPLE)
    complete(workspace, text, len(_SAMPLE))
    server.collector.take_over()


@server.feature(types.SHUTDOWN)
def _shut_down(params: None) -> None:
    server.is_shut_down = True
    server.editor.texts.clear()  # So nothing more is published.


@server.feature(types.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS)
def _change_folders(params: types.DidChangeWorkspaceFoldersParams) -> None:
    server.set_folders(server.workspace.folders)
    server.publish_soon()


@server.feature(types.TEXT_DOCUMENT_DID_OPEN)
def _open(params: types.DidOpenTextDocumentParams) -> None:
    document = params.text_document
    name = name_of(document.uri)
    language = LANGUAGES.get(os.path.splitext(name)[1].lower()) or _LANGUAGES.get(document.language_id)
    server.editor.open(name, document.text, language)
    server.convert.uris[name], server.versions[name] = document.uri, document.version
    server.publish_soon(name)


@server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
def _close(params: types.DidCloseTextDocumentParams) -> None:
    name = name_of(params.text_document.uri)
    server.editor.close(name)
    server.convert.uris.pop(name, None)
    server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(params.text_document.uri, []))
    server.publish_soon(name)


@server.feature(types.TEXT_DOCUMENT_DID_SAVE)
def _save(params: types.DidSaveTextDocumentParams) -> None:
    server.editor.files_changed()
    server.publish_soon()


@server.feature(types.WORKSPACE_DID_CHANGE_WATCHED_FILES)
def _change_files(params: types.DidChangeWatchedFilesParams) -> None:
    server.editor.files_changed()
    server.publish_soon()


@server.feature(types.TEXT_DOCUMENT_HOVER)
def _hover(params: types.HoverParams) -> types.Hover | None:
    found = hover(*server.at(params))
    return server.convert.hover(found) if found else None


@server.feature(types.TEXT_DOCUMENT_COMPLETION, types.CompletionOptions(trigger_characters=[".", '"', "/"]))
def _complete(params: types.CompletionParams) -> types.CompletionList:
    found = complete(*server.at(params))
    if params.context and params.context.trigger_character in ('"', "/"):  # A division or a string asks for no names.
        found = found._replace(items=[item for item in found.items if item.kind in ("module", "folder")])
    return server.convert.completions(found)


@server.feature(types.TEXT_DOCUMENT_SIGNATURE_HELP, types.SignatureHelpOptions(["(", ","], [")"]))
def _signature_help(params: types.SignatureHelpParams) -> types.SignatureHelp | None:
    found = signature_help(*server.at(params))
    return server.convert.signature_help(found) if found else None


@server.feature(types.TEXT_DOCUMENT_DEFINITION)
def _definition(params: types.DefinitionParams) -> types.Location | None:
    place = navigation.definition(*server.at(params))
    return server.convert.location(place) if place else None


@server.feature(types.TEXT_DOCUMENT_REFERENCES)
def _references(params: types.ReferenceParams) -> list[types.Location]:
    places = navigation.references(*server.at(params), with_declaration=params.context.include_declaration)
    return [*map(server.convert.location, places)]


@server.feature(types.TEXT_DOCUMENT_DOCUMENT_HIGHLIGHT)
def _highlight(params: types.DocumentHighlightParams) -> list[types.DocumentHighlight]:
    return [types.DocumentHighlight(server.convert.range(place)) for place in navigation.highlights(*server.at(params))]


@server.feature(types.TEXT_DOCUMENT_PREPARE_RENAME)
def _prepare_rename(params: types.PrepareRenameParams) -> types.Range | None:
    try:
        place = rename.renameable(*server.at(params))
    except rename.RenameRefused as refusal:
        raise JsonRpcException(refusal.message, types.LSPErrorCodes.RequestFailed) from None
    return server.convert.range(place) if place else None


@server.feature(types.TEXT_DOCUMENT_RENAME)
def _rename(params: types.RenameParams) -> types.WorkspaceEdit | None:
    try:
        edits = rename.rename(*server.at(params), params.new_name)
    except rename.RenameRefused as refusal:
        raise JsonRpcException(refusal.message, types.LSPErrorCodes.RequestFailed) from None
    return server.convert.workspace_edit(edits) if edits else None


@server.feature(types.TEXT_DOCUMENT_DOCUMENT_SYMBOL)
def _document_symbols(params: types.DocumentSymbolParams) -> list[types.DocumentSymbol]:
    return [*map(server.convert.document_symbol, outline.outline(server.editor, server.text(params.text_document)))]


@server.feature(types.WORKSPACE_SYMBOL)
def _workspace_symbols(params: types.WorkspaceSymbolParams) -> list[types.SymbolInformation]:
    return [*map(server.convert.workspace_symbol, outline.search(server.editor, params.query))]


@server.feature(types.TEXT_DOCUMENT_FORMATTING)
def _format(params: types.DocumentFormattingParams) -> list[types.TextEdit]:
    return [*map(server.convert.edit, format_text(server.text(params.text_document)))]


@server.feature(types.TEXT_DOCUMENT_CODE_ACTION, types.CodeActionOptions([types.CodeActionKind.QuickFix]))
def _quick_fixes(params: types.CodeActionParams) -> list[types.CodeAction]:
    """The fixes for the diagnostics on the lines of the range."""
    if params.context.only and types.CodeActionKind.QuickFix not in params.context.only:
        return []
    actions = []
    for found in diagnostics(server.editor, server.text(params.text_document)):
        shown = server.convert.diagnostic(found)
        is_in_range = (
            shown.range.start.line <= params.range.end.line and params.range.start.line <= shown.range.end.line
        )
        if found.fix and is_in_range:
            edit = server.convert.workspace_edit([found.fix.edit])
            kind = types.CodeActionKind.QuickFix
            actions.append(types.CodeAction(found.fix.title, kind, [shown], is_preferred=True, edit=edit))
    return actions
