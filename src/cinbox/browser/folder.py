"""The user's other files, put where a program's imports find them. On Pyodide the folder is only in memory."""

from __future__ import annotations

from pathlib import Path

from ..base.source import encode


class Folder:
    """It must be empty at first, and nothing else may write to it."""

    def __init__(self, path: str) -> None:
        self.path = Path(path).resolve()
        self._files: dict[str, str] = {}

    def hold(self, files: dict[str, str]) -> None:
        """Makes these its only files. They are given by their relative paths."""
        files = {name: text for name, text in files.items() if self.path in (self.path / name).resolve().parents}
        for name in self._files.keys() - files.keys():
            (self.path / name).unlink()
        for name, text in files.items() - self._files.items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_bytes(encode(text))
        self._files = files
