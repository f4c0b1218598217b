"""The command line's options, as one table. argparse would cost a cached run a third of its time."""

from __future__ import annotations

import os

from ..abi.compiled import CPUS, LANGUAGES
from ..base.options import CAPABILITIES, COLLECTORS, size
from .log import LEVELS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any


class UsageError(Exception):
    """The command line is wrong."""

    pass


def size_limit(text: str) -> int:
    """A size that is not negative."""
    if (value := size(text)) < 0:
        raise ValueError(text)
    return value


def seconds(text: str) -> float:
    """A time above zero."""
    if not (value := float(text)) > 0:
        raise ValueError(text)
    return value


class Option:
    """A switch if it has no `value`; otherwise `value` names what follows, and `read` is a parser or the choices.

    A value in [brackets] may be left out, and is then "".
    """

    def __init__(self, names: str, value: str, read: Callable[[str], Any] | Sequence[str] | None, help: str) -> None:
        self.names = names.split()
        self.value = value
        self.read = read
        self.help = help

    def take(self, attached: str | None, rest: list[str]) -> Any:
        """Its value: what followed `=`, or the next word, which is the last of `rest`."""
        if not self.value:
            if attached is not None:
                raise UsageError(f"{self.names[-1]} takes no value")
            return True
        if attached is not None:
            return self._parse(attached)
        if self.value.startswith("[") and (not rest or rest[-1][:1] == "-" or rest[-1].lower().endswith((*LANGUAGES,))):
            return ""
        if not rest:
            raise UsageError(f"{self.names[-1]} needs a value: {self.value}")
        return self._parse(rest.pop())

    def _parse(self, text: str) -> Any:
        try:
            if callable(self.read):
                return self.read(text)
            return next(choice for choice in self.read or () if choice.lower() == text.lower())
        except (ValueError, StopIteration):
            wanted = self.value if callable(self.read) else f"one of {', '.join(self.read or ())}"
            raise UsageError(f"{self.names[-1]} takes {wanted}, not '{text}'") from None


GROUPS = {
    "Limits": [
        Option("--mem-size", "BYTES", size, "memory, from 256 bytes to 1T (default 1G); it costs only what is used"),
        Option("--timeout", "SECONDS", seconds, "stop after this long"),
        Option("--max-instructions", "N", int, "stop after this many steps; the count is deterministic"),
        Option("--max-output", "BYTES", size_limit, "stop after this much output"),
        Option("--sandbox", "", None, "no files, network, processes or imports from other folders"),
        Option("--allow", "CAPABILITY", CAPABILITIES, f"grant one under --sandbox: {', '.join(CAPABILITIES)}"),
    ],
    "Running": [
        Option("--optimize", "0-3", int, "how hard to optimise (default 2)"),
        Option("--gc", "COLLECTOR", COLLECTORS, f"{', '.join(COLLECTORS)} (default {COLLECTORS[0]})"),
        Option("--bounds-check", "", None, "check every array index (the default)"),
        Option("--no-bounds-check", "", None, "leave the index checks out"),
        Option("--seed", "N", int, "start the random numbers as srand(N) would"),
        Option("--strict", "", None, "refuse duplicate labels and surplus operands in assembly"),
        Option("--compile", "", None, "first write the program to PROGRAM.bin, or to -o"),
        Option("--crom", "FILE", str, "load this memory image before an assembly program starts"),
        Option("--save", "", None, "afterwards, write the memory to PROGRAM.crom"),
        Option("--no-compress", "", None, "write that file without zlib"),
        Option("--no-warnings", "", None, "do not show warnings about likely mistakes"),
        Option("--no-cache", "", None, "neither read nor write the cache, which CINBOX_CACHE_DIR moves"),
    ],
    "Instead of running": [
        Option("--check", "", None, "report errors and warnings"),
        Option(
            "--emit", "FORMAT", ("cms", "wasm"), "write CMS, to standard output or -o; or a WASI module, PROGRAM.wasm"
        ),
        Option("--dump-after", "PASS", str, "write the compiler's IR as this pass leaves it, to standard output or -o"),
        Option("--compile-only", "", None, "write the program to PROGRAM.bin, or to -o"),
        Option("--disasm", "", None, "list the instructions of a .bin"),
        Option("--build-exe", "[FILE]", str, "write an executable that needs no Python"),
        Option("--build-lib", "", None, "write libNAME.so and NAME.h, for C, Java and other hosts"),
        Option("--host-name", "NAME", str, "let Chill or CMS call this function of that library's host"),
        Option("--cpu", "CPU", CPUS, "build for any processor like this one (baseline), or for this one (native)"),
        Option("-o --output", "FILE", str, "name the file that is written"),
        Option("--libs", "", None, "list the modules of CIN's library"),
        Option("-h --help", "", None, "show this"),
        Option("-V --version", "", None, "show the version"),
    ],
    "Diagnosis": [
        Option("--stats", "", None, "show time and memory by phase and by region, and the collector's figures"),
        Option("--profile", "", None, "show the hottest functions and lines, and the lines that allocate most"),
        Option("--coverage", "FILE", str, "write how often each line and function ran, as LCOV"),
        Option("--log-level", "LEVEL", LEVELS, f"{', '.join(LEVELS)} (default WARNING)"),
        Option("--log-file", "FILE", str, "also log everything to this file"),
        Option("--debug", "", None, "log everything, the final state too, and show the traceback of an internal error"),
        Option("--collect-always", "", None, "collect garbage at every allocation, to test a compiler or collector"),
    ],
}


def _matches(word: str) -> list[str]:
    from glob import glob

    return sorted(glob(word.replace("[", "[[]"))) if "*" in word or "?" in word else []


class CommandLine:
    """Words sorted into options and the rest. Raises UsageError for a bad value, or a leading unknown option."""

    def __init__(self, words: list[str], groups: dict[str, list[Option]] = GROUPS) -> None:
        self.values: dict[str, Any] = {}  # By the long name, without its dashes; the last one given.
        self.given: list[tuple[str, Any]] = []
        self.positional: list[str] = []
        self.stray: list[str] = []  # What looks like an option, but goes to the program.
        known = {name: option for group in groups.values() for option in group for name in option.names}
        rest = words[::-1]
        while rest:
            word = rest.pop()
            name, has_value, text = word.partition("=") if word.startswith("--") else (word, "", "")
            if word == "--":
                self.positional += reversed(rest)
                break
            if option := known.get(name):
                self.given.append((option.names[-1][2:], option.take(text if has_value else None, rest)))
            else:
                self._take_word(word, known)
        self.values = dict(self.given)

    def _take_word(self, word: str, known: dict[str, Option]) -> None:
        if word.startswith("-") and word[1:2] not in "0123456789.":
            if not self.positional:
                import difflib

                close = difflib.get_close_matches(word, known, 1)
                raise UsageError(f"unknown option {word}" + (f" (did you mean {close[0]}?)" if close else ""))
            self.stray.append(word)
        self.positional.append(word)

    def expand_wildcards(self) -> None:
        """For a command whose positional words are all paths: does what a shell on Windows leaves to the program.

        No name there can hold `*` or `?`, and brackets are plain. A pattern that matches nothing stays as it is.
        """
        if os.name == "nt":
            self.positional = [path for word in self.positional for path in _matches(word) or [word]]

    def all(self, name: str) -> list[Any]:
        """Every value that was given for an option, in order."""
        return [value for key, value in self.given if key == name]
