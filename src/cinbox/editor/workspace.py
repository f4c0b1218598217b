"""The texts that an editor has open, and their analyses.

A text is analysed whole, when a service first needs it after a change. The analysis serves every request until the
text or one of its imports changes. Only the services that follow each keystroke do not wait for it: see `sketch.py`.
"""

from __future__ import annotations

import os
from collections.abc import Iterable

from ..abi.compiled import language_of
from ..base.files import read_import
from .importers import ImporterSearch
from .program import Program
from .sketch import sketch
from .text import Text


class Workspace:
    """`folders` are searched for the files that import a file. `packages` are the folders of CIN_PATH."""

    def __init__(self, folders: Iterable[str] = (), packages: Iterable[str] = ()) -> None:
        self.folders = [*folders]
        self.packages = tuple(map(os.path.realpath, packages))
        self.texts: dict[str, Text] = {}  # The open ones, by name.
        self._programs: dict[str, Program] = {}  # By the name of the main text.
        self._importers: dict[str, list[str]] = {}  # For `program`, by path: the importers that were last found.

    def open(self, name: str, given: str, language: str | None = None) -> Text:
        """Opens a text. A `name` that is an absolute path is a file, and any other is a text that was never saved.

        The language is by default that of the name's suffix.
        """
        path = os.path.realpath(name) if os.path.isabs(name) else None
        self.texts[name] = Text(name, path, given, language or language_of(name))
        self.files_changed()
        return self.texts[name]

    def change(self, name: str, given: str) -> Text:
        """Gives an open text its next version."""
        old = self.texts[name]
        self.texts[name] = Text(name, old.path, given, old.language)
        wanted = {*self.texts, *(path for paths in self._importers.values() for path in paths)}
        self._programs = {main: program for main, program in self._programs.items() if main in wanted}
        return self.texts[name]

    def close(self, name: str) -> None:
        """Forgets a text. Its importers see the file on the disk again."""
        self.texts.pop(name, None)
        self._programs.clear()
        self.files_changed()

    def files_changed(self) -> None:
        """Says that files may have gained or lost importers."""
        self._importers.clear()

    @property
    def open_files(self) -> dict[str, Text]:
        """The open texts that have a path, by that."""
        return {text.path: text for text in self.texts.values() if text.path}

    def file(self, path: str) -> Text | None:
        """The text at a real path, open or not. None if it cannot be read."""
        if text := self.open_files.get(path):
            return text
        found = read_import(path, confine_to=None, is_assembly=False)
        if not found:
            return None
        given = found[1].decode("utf-8-sig", "surrogateescape")  # An editor hides the BOM of a file that it opens.
        known = self._programs.get(path)
        return known.main if known and known.main.given == given else Text(path, path, given, language_of(path))

    def analyse(self, main: Text) -> Program:
        """The program whose main file is this text."""
        known = self._programs.get(main.name)
        if not (known and known.is_current(main, self.open_files)):
            known = self._programs[main.name] = Program(main, self.open_files, self.packages)
        return known

    def program(self, text: Text) -> Program:
        """The program in which to understand a text.

        A program's files share one namespace, so a file may use names that only its importer declares or imports.
        Such a file is understood as a part of that importer.
        """
        alone = self.analyse(text)
        if not (text.path and alone.index.unknown) or any(each.name == "main" for each in alone.index.top_level):
            return alone
        if text.path not in self._importers:
            self._importers[text.path] = [each.main.path for each in self.importers(text) if each.main.path]
        importers = [self.analyse(main) for path in self._importers[text.path] if (main := self.file(path))]
        programs = [alone, *(program for program in importers if program.source_of(text))]
        return min(programs, key=lambda program: _count_unknown(program, text))

    def program_at(self, text: Text, offset: int) -> Program:
        """As `program`, but it may know nothing of the function bodies that do not hold the offset.

        `text` need not be the open version.
        """
        earlier = self._programs.get(text.name)
        is_open_version = self.texts.get(text.name) is text
        if earlier and not self._importers.get(text.path or "") and not earlier.is_current(text, self.open_files):
            return Program(text, self.open_files, self.packages, sketch(earlier, text, offset))
        if is_open_version or text.name not in self.texts:
            return self.program(text)
        return self.with_texts(self.program(self.texts[text.name]), {text.name: text})

    def with_texts(self, program: Program, changed: dict[str, Text]) -> Program:
        """What a program would be with other versions of some texts, which are given by name."""
        files = self.open_files | {text.path: text for text in changed.values() if text.path}
        return Program(changed.get(program.main.name, program.main), files, self.packages)

    def importers(self, *texts: Text) -> list[Program]:
        """The programs of all the other CIN files that import any of these texts, directly or not, open or not."""
        search = ImporterSearch(self)
        paths = {text.path for text in texts if text.path}
        found: dict[str, Program] = {}
        waiting = [*texts]
        while waiting:
            imported = waiting.pop()
            for candidate in search.candidates(imported):
                if candidate.name not in found and candidate.path not in paths:
                    program = self.analyse(candidate)
                    if program.source_of(imported):
                        found[candidate.name] = program
                        waiting.append(candidate)
        return [*found.values()]

    def whole_programs(self, texts: Iterable[Text]) -> list[Program]:
        """The programs that hold any of these texts, without those that are only a part of another."""
        distinct = {text.name: text for text in texts}.values()
        programs = [self.analyse(text) for text in distinct if text.language == "cin"] + self.importers(*distinct)
        whole: list[Program] = []
        held: set[str] = set()  # The paths of their files.
        for program in sorted(programs, key=lambda program: len(program.index.trees), reverse=True):
            if program.main.path not in held:
                whole.append(program)
                held.update(source.path for source in program.unit.sources.sources if source.path)
        return whole


def _count_unknown(program: Program, text: Text) -> int:
    return sum(program.place(span).text.path == text.path for span in program.index.unknown)
