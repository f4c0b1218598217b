"""Errors and warnings for people: the place, the source line with the span marked, and the call stack."""

from __future__ import annotations

import os
import sys
import unicodedata
from itertools import groupby

from ..base.errors import CompileError, CompileWarning, Error, Frame, Location, RunError
from ..base.width import display_width

_RED, _YELLOW, _BOLD, _BLUE, _PLAIN = "\x1b[1;31m", "\x1b[1;33m", "\x1b[1m", "\x1b[1;34m", "\x1b[0m"
_LONGEST_LINE = 160
_LONGEST_CYCLE = 10
_UNREPORTED = "    ... more calls"


def printable(text: str) -> str:
    """A program's text cannot move the cursor, recolour the terminal or reorder the line."""
    return text if text.isprintable() else "".join(map(_printable_character, text))


def _printable_character(character: str) -> str:
    if character.isprintable() or unicodedata.category(character) == "Zs":
        return character
    return "\ufffd" if 0xDC80 <= ord(character) <= 0xDCFF else ascii(character)[1:-1]


def _wants_colour() -> bool:
    is_wanted = sys.stderr.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    if sys.platform == "win32" and is_wanted:
        from .windows_console import enable_colour

        return enable_colour(2)
    return is_wanted


def show_warnings(warnings: tuple[CompileWarning, ...]) -> None:
    """Writes warnings to standard error. A failure to do so must not stop the program."""
    try:
        sys.stderr.write("".join(render(each, _wants_colour()) + "\n" for each in warnings))
        sys.stderr.flush()
    except OSError:
        pass


def show(error: Error) -> None:
    errors = error.errors if isinstance(error, CompileError) else (error,)
    text = "\n".join(render(each, _wants_colour()) for each in errors)
    sys.stderr.write(text + (f"\n{len(errors)} errors\n" if len(errors) > 1 else ""))


def render(error: Error, in_colour: bool = False) -> str:
    severity, colour = ("warning", _YELLOW) if isinstance(error, CompileWarning) else ("error", _RED)
    accent, bold, blue, plain = (colour, _BOLD, _BLUE, _PLAIN) if in_colour else ("", "", "", "")
    place = f"{printable(str(error.location))}: " if error.location else "cinbox: "
    message = "\n    ".join(printable(line.expandtabs(4)) for line in error.message.split("\n"))
    lines = [f"{bold}{place}{accent}{severity}: {plain}{bold}{message}{plain}"]
    if error.location and error.location.text.strip():
        number = f"{error.location.line:>5}"
        line, indent, width = _excerpt(error.location)
        lines.append(f"{blue}{number} |{plain} {line}")
        lines.append(f"{blue}{' ' * len(number)} |{plain} {' ' * indent}{accent}{'^' * width}{plain}")
    if error.hint:
        lines.append(f"{blue}  help:{plain} {printable(error.hint)}")
    if isinstance(error, RunError) and len(error.stack) > 1:
        lines += [f"{blue}  call stack, innermost first:{plain}", *_folded([_call(frame) for frame in error.stack])]
    return "\n".join(lines) + "\n"


def _excerpt(location: Location) -> tuple[str, int, int]:
    """The line, cut around the span if it is long, and where the marks go."""
    text, start = location.text, max(location.column - 1, 0)
    end = start + location.length if location.column else len(text)
    first = max(0, start - _LONGEST_LINE // 2) if len(text) > _LONGEST_LINE else 0
    last = first + _LONGEST_LINE
    before, marked, after = (
        printable(part.replace("\t", "    "))
        for part in (text[first:start], text[start : min(end, last)], text[end:last])
    )
    if first > 0:
        before = "..." + before
    if len(text) > last:
        after += "..."
    return before + marked + after, display_width(before), max(1, display_width(marked))


def _call(frame: Frame) -> str:
    if not frame.location:
        return _UNREPORTED
    return printable(f"    {frame.function} at {frame.location.file}:{frame.location.line}")


def _folded(calls: list[str]) -> list[str]:
    """Shows a run of the same few calls once."""
    lines: list[str] = []
    position = 0
    while position < len(calls):
        period, times = 1, 1
        for length in range(1, _LONGEST_CYCLE + 1):
            chunks = (calls[at : at + length] for at in range(position, len(calls), length))
            repeats = sum(1 for _ in next(groupby(chunks))[1])
            if repeats > 2 and length * repeats > period * times:
                period, times = length, repeats
        lines += calls[position : position + period]
        if times > 1:
            is_cut = calls[position + period * times :][:period].count(_UNREPORTED) > 0
            which = "that call" if period == 1 else f"those {period} calls"
            lines.append(f"    ... {which} repeated {'at least ' * is_cut}{times - 1} more times")
        position += period * times
    return lines
