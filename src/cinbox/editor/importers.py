"""Finds the files that may import a file, by their text alone. Only an analysis can say that one does."""

from __future__ import annotations

import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path, PurePath
from typing import TYPE_CHECKING

from .text import Text

if TYPE_CHECKING:
    from .workspace import Workspace

_MOST_FOLDERS = 20_000  # Under one folder of the workspace, which may be a user's whole home.
_FOREIGN_FOLDERS = ("node_modules", "__pycache__", "site-packages")


class ImporterSearch:
    """Serves one request. It reads each file once, however many files' importers are asked for."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._texts = {text.name: text for text in cin_files(workspace)}
        self._near_folders: set[str] = set()

    def candidates(self, imported: Text) -> list[Text]:
        """The CIN files that have `import`, and the name of this file or of its package."""
        if not imported.path:
            return []
        self._read_near(imported.path)
        path, folders = PurePath(imported.path), self._workspace.packages
        packages = [path.relative_to(folder).parts[0] for folder in folders if path.is_relative_to(folder)]
        naming = [text for name in (path.name, *packages) for text in self._texts.values() if name in text.given]
        return [text for text in naming if "import" in text.given]

    def _read_near(self, path: str) -> None:
        """An editor may have no folder open, so the file's folder and the one above it are searched too."""
        folder = os.path.dirname(path)
        unread = {folder, os.path.dirname(folder)} - self._near_folders
        self._near_folders |= unread
        for text in _closed_texts(self._workspace, _files_in(unread)):
            self._texts.setdefault(text.name, text)


def chill_files_beside(workspace: Workspace, modules: set[Path]) -> list[Text]:
    """The Chill files that may load one of these CIN files as a module: they are in its folder, and have its name."""
    found = []
    for folder in sorted({module.parent for module in modules}):
        stems = [module.stem for module in modules if module.parent == folder]
        opened = [path for path in workspace.open_files if Path(path).parent == folder]
        texts = filter(None, map(workspace.file, sorted({*map(str, folder.glob("*.chl")), *opened})))
        found += [text for text in texts if text.language == "chill" and any(stem in text.given for stem in stems)]
    return found


def cin_files(workspace: Workspace) -> list[Text]:
    """The CIN texts that are open, under the workspace's folders, or beside an open file."""
    under = [path for top in workspace.folders for paths in islice(_walk(top), _MOST_FOLDERS) for path in paths]
    beside = _files_in({os.path.dirname(path) for path in workspace.open_files})
    opened = [text for text in workspace.texts.values() if text.language == "cin"]
    return opened + _closed_texts(workspace, under + beside)


def _closed_texts(workspace: Workspace, paths: list[str]) -> list[Text]:
    """The CIN texts at those of the paths that are not open."""
    closed = set(map(os.path.realpath, paths)) - workspace.open_files.keys()
    return [text for text in map(workspace.file, sorted(closed)) if text and text.language == "cin"]


def _files_in(folders: set[str]) -> list[str]:
    """The `.cin` files that lie directly in these folders."""
    return [path for folder in folders for path in next(_walk(folder), [])]


def _walk(top: str) -> Iterator[list[str]]:
    """The `.cin` files of each folder, outermost first. It enters no hidden folder."""
    for parent, folders, names in os.walk(top):
        folders[:] = [name for name in folders if not name.startswith(".") and name not in _FOREIGN_FOLDERS]
        yield [os.path.join(parent, name) for name in names if name.lower().endswith(".cin")]
