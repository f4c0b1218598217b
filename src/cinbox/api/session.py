"""A Chill session: entries that see what earlier ones defined. Each has a new instance, which inherits the state."""

from __future__ import annotations

import copy
import os
from typing import Any

from ..abi.compiled import ENTRY, GLOBALS, SESSION, Sources
from ..abi.layout import CONTROL, MAILBOX
from ..base.source import encode
from ..machine.crossing import Crossing
from ..machine.dynamic_image import Image
from ..machine.instance import Instance
from .program import Program
from .vm import VM

_RANDOM = (CONTROL["random_state"], CONTROL["random_seeded"])


class Session:
    """Takes the options of `VM`, but for `gc`. Imports come from `folder`."""

    def __init__(self, folder: str, optimize: int = 2, **options: Any) -> None:
        self._sources = Sources("<repl>", SESSION, b"", os.path.realpath(folder))
        self._optimize = optimize
        self._options = options
        self._count = 0
        self._vm: VM | None = None

    def run(self, text: str) -> None:
        """An entry that does not compile changes nothing. One that fails later keeps what it has done."""
        self._count += 1
        sources, name = copy.copy(self._sources), f"<entry {self._count}>"
        path = os.path.join(sources.folder or "", name)
        sources.data += encode(f"{name}\n")
        sources.imported = {**sources.imported, path: (path, encode(text))}
        vm = VM(Program(sources, self._optimize, cache=False), **self._options)
        instance = vm._instance
        if self._vm:
            old = self._vm._instance
            image = old.call(lambda: Image(Crossing(old), *_globals(old)))
            instance.call(lambda: image.install(Crossing(instance), _globals(instance)[0]))
            for word in _RANDOM:
                instance.words[word] = old.words[word]
        self._sources, self._vm = sources, vm
        instance.call(instance.enter, instance.executable.compiled.exports[ENTRY].number)


def is_unfinished(entry: str) -> bool:
    from ..compiler.translation import is_unfinished_entry

    return is_unfinished_entry(entry)


def _globals(instance: Instance) -> tuple[int, int]:
    instance.enter(instance.executable.compiled.exports[GLOBALS].number)
    return instance.words[MAILBOX], instance.words[MAILBOX + 1]
