"""`--log-level` and `--log-file`. The logging package would cost a cached run a third of its time."""

from __future__ import annotations

import os
import sys
import time

from ..base.errors import Error

LEVELS = ("DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL")


class Log:
    """Shows messages from `level` up on standard error, and writes all of them to the file at `path`, if any."""

    def __init__(self, level: str, path: str | None) -> None:
        self._shown = LEVELS[LEVELS.index(level) :]
        self._path = path
        self.wants_detail = level == "DEBUG" or path is not None
        self._to_file("", "w")

    def write(self, level: str, message: str, shown: bool = True) -> None:
        """Logs one line. Unless `shown`, it goes only to the file."""
        shown = shown and level in self._shown
        if shown or self._path is not None:
            from .render import printable

            line = f"[{time.strftime('%H:%M:%S')}] [{level}] {printable(message)}\n"
            if shown:
                sys.stderr.write(line)
            self._to_file(line, "a")

    def debug(self, message: str) -> None:
        self.write("DEBUG", message)

    def info(self, message: str) -> None:
        self.write("INFO", message)

    def warning(self, message: str) -> None:
        self.write("WARNING", message)

    def _to_file(self, text: str, mode: str) -> None:
        if (path := self._path) is None:
            return
        try:
            os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
            with open(path, mode, encoding="utf-8") as file:
                file.write(text)
        except OSError as error:
            self._path = None
            raise Error(f"Cannot write '{path}': {error.strerror}") from None
