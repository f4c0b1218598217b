"""A Chill session: entries that see what earlier ones defined.

Each entry is compiled as a program of its own (see front/chill/session.py), and runs in a new instance. The values of
the globals are copied over from the instance before.
"""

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

_RANDOM_WORDS = (CONTROL["random_state"], CONTROL["random_seeded"])


class Session:
    """A run of entries. It takes the options of `VM`, except `gc`. Imports come from `folder`."""

    def __init__(self, folder: str, optimize: int = 2, **options: Any) -> None:
        self._sources = Sources("<repl>", SESSION, b"", os.path.realpath(folder))
        self._optimize = optimize
        self._options = options
        self._count = 0
        self._vm: VM | None = None

    def run(self, text: str) -> None:
        """Runs an entry, and prints the value of each of its forms. It raises the entry's error.

        An entry that does not compile changes nothing. One that fails later keeps what it has done.
        """
        self._count += 1
        name = f"<entry {self._count}>"
        sources = copy.copy(self._sources)
        path = os.path.join(sources.folder or "", name)
        sources.data += encode(f"{name}\n")
        sources.imported = {**sources.imported, path: (path, encode(text))}
        vm = VM(Program(sources, self._optimize, cache=False), **self._options)
        instance = vm._instance
        if self._vm:
            _copy_state(self._vm._instance, instance)
        self._sources, self._vm = sources, vm
        instance.call(instance.enter, instance.executable.compiled.exports[ENTRY].number)


def is_unfinished(entry: str) -> bool:
    """Whether the entry ends inside a form or a string, and so needs another line."""
    from ..compiler.translation import is_unfinished_entry

    return is_unfinished_entry(entry)


def _copy_state(old: Instance, new: Instance) -> None:
    def take_image() -> Image:
        address, size = _globals(old)
        return Image(Crossing(old), address, size)

    def install_image() -> None:
        address, _ = _globals(new)
        image.install(Crossing(new), address)

    image = old.call(take_image)
    new.call(install_image)
    for word in _RANDOM_WORDS:
        new.words[word] = old.words[word]


def _globals(instance: Instance) -> tuple[int, int]:
    """The address and the size of the memory that holds the globals."""
    instance.enter(instance.executable.compiled.exports[GLOBALS].number)
    return instance.words[MAILBOX], instance.words[MAILBOX + 1]
