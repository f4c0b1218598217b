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


def importing_files(workspace: Workspace, imported: Text) -> Iterator[Text]:
    """The CIN files that have `import`, and the name of this file or of its package."""
    if not imported.path:
        return
    path = PurePath(imported.path)
    packages = [path.relative_to(folder).parts[0] for folder in workspace.packages if path.is_relative_to(folder)]
    names = [path.name, *packages]
    for text in cin_files(workspace, near=imported.path):
        if "import" in text.given and any(name in text.given for name in names):
            yield text


def chill_files_beside(workspace: Workspace, module: Text) -> list[Text]:
    """The Chill files that may load a CIN file as a module: they are in its folder, and have its name."""
    if not module.path:
        return []
    path = PurePath(module.path)
    on_disk = map(str, Path(path.parent).glob("*.chl"))
    opened = [each for each in workspace.open_files if PurePath(each).parent == path.parent]
    texts = filter(None, map(workspace.file, sorted({*on_disk, *opened})))
    return [text for text in texts if text.language == "chill" and path.stem in text.given]


def cin_files(workspace: Workspace, near: str | None = None) -> list[Text]:
    """The CIN texts that are open, under the workspace's folders, or beside an open file.

    An editor may have no folder open, so the folder of `near` and the one above it are searched too.
    """
    walks = [step for folder in workspace.folders for step in islice(_walk(folder), _MOST_FOLDERS)]
    beside = {os.path.dirname(path) for path in workspace.open_files}
    if near:
        beside |= {os.path.dirname(near), os.path.dirname(os.path.dirname(near))}
    walks += [step for folder in beside for step in islice(_walk(folder), 1)]
    paths = {os.path.realpath(path) for step in walks for path in step} - workspace.open_files.keys()
    texts = [*workspace.texts.values(), *filter(None, map(workspace.file, sorted(paths)))]
    return [text for text in texts if text.language == "cin"]


def _walk(top: str) -> Iterator[list[str]]:
    """The `.cin` files of each folder, outermost first. It enters no hidden folder."""
    for parent, folders, names in os.walk(top):
        folders[:] = [name for name in folders if not name.startswith(".") and name not in _FOREIGN_FOLDERS]
        yield [os.path.join(parent, name) for name in names if name.lower().endswith(".cin")]
