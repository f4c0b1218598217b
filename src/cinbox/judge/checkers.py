"""Runs the teacher's checker or interactor in a sandbox: a fresh one for each test, so no student affects another."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from typing import Any

from ..api.program import Program
from ..api.vm import VM
from ..base.errors import Error, RunError
from ..machine.system import Console
from .decisions import MOST_MESSAGE_BYTES, Decision, as_message, by_share
from .interaction import MOST_INTERACTOR_BYTES, Conversation
from .limits import backstop
from .records import Rules

_MEM_SIZE = 2 << 30


def _options(rules: Rules) -> dict[str, Any]:
    return {"mem_size": _MEM_SIZE, "cpu_timeout": rules.checker_timeout, "seed": rules.seed}


def prepare(program: Program, rules: Rules) -> None:
    """Generates the code now, which raises any compile error."""
    with suppress(RunError):  # Each test will report it.
        VM(program, **_options(rules), timeout=backstop(rules.checker_timeout)).close()


class _Printed(bytearray):
    """The start of what a program prints."""

    def write(self, data: bytes | memoryview) -> None:
        self.extend(data[: MOST_MESSAGE_BYTES - len(self)])


def _call(program: Program, function: str, paths: list[str], **options: Any) -> object:
    with VM(program, **options) as vm:
        return vm.call(function, *(Path(path).read_bytes().decode(errors="surrogateescape") for path in paths))


def check(program: Program, rules: Rules, input: str, answer: str, output: str) -> Decision:
    """Calls `check` with the contents of three files."""
    printed = _Printed()
    options = _options(rules) | {"timeout": backstop(rules.checker_timeout), "stdout": printed}
    try:
        share = _call(program, "check", [input, answer, output], **options)
    except (Error, TypeError, ValueError) as error:
        return Decision("JE", f"the checker failed: {error}")
    return by_share(share, as_message(bytes(printed)), "checker")


def interact(program: Program, rules: Rules, input: str, answer: str, conversation: Conversation) -> Decision:
    """Calls `interact`. If it reads a number and the submission has not written one, that is a wrong answer."""
    printed = _Printed()
    end = conversation.interactor
    console = Console(end.read, end.write, write_error=printed.write)
    options = _options(rules) | {"console": console, "max_output": MOST_INTERACTOR_BYTES}
    try:
        share = _call(program, "interact", [input, answer], **options)
    except (Error, TypeError, ValueError) as error:
        if isinstance(error, RunError) and error.message.startswith("expected a number, found"):
            return Decision("WA", f"the interactor {error.message}")
        return Decision("JE", f"the interactor failed: {error}")
    return by_share(share, as_message(bytes(printed)), "interactor")
