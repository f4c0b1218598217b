"""Runs the command in the tests' own process: starting Python and importing are most of what a small case costs.

It is the command's own code, from the arguments to the exit status, on redirected standard streams. Only what it does
as the owner of a process is left out: tuning Python's collector, relying on signals, and compiling on several threads.
"""

import gc
import os
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack, chdir, contextmanager
from unittest import mock

import pytest

from cinbox.cli import main, run
from cinbox.cli.command import Command

SECONDS_TO_FINISH = 120
_options_of_the_command = Command.options.fget


def run_in_process(arguments, stdin, folder):
    """As `subprocess.run` would run `cinbox` with these arguments in that folder."""
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as errors:
        given.write(stdin)
        given.seek(0)
        with chdir(folder), _standard_streams(given, out, errors), _sharing_the_process(), _stoppable():
            status = main.run_command([str(argument) for argument in arguments])
        out.seek(0)
        errors.seek(0)
        return subprocess.CompletedProcess(arguments, status, out.read(), errors.read())


@contextmanager
def _standard_streams(*files):
    with ExitStack() as undo:
        for descriptor, file in enumerate(files):
            usual = os.dup(descriptor)
            undo.callback(os.close, usual)
            undo.callback(os.dup2, usual, descriptor)
            os.dup2(file.fileno(), descriptor)
        with (
            open(1, "w", encoding="utf-8", newline="\n", closefd=False) as stdout,
            open(
                2, "w", encoding="utf-8", errors="backslashreplace", newline="\n", closefd=False, buffering=1
            ) as stderr,
            mock.patch.multiple(sys, stdout=stdout, stderr=stderr),
        ):
            yield


class _CollectorLeftAlone:
    """Stands in for the module `gc`."""

    def __getattr__(self, name):
        return (lambda: None) if name in ("disable", "enable", "freeze", "collect") else getattr(gc, name)


@contextmanager
def _sharing_the_process():
    options = property(lambda command: _options_of_the_command(command) | {"owns_process": False})
    with (
        mock.patch.object(Command, "options", options),
        mock.patch.object(main, "gc", _CollectorLeftAlone()),
        mock.patch.object(run, "gc", _CollectorLeftAlone()),
        mock.patch.object(run, "_release_memory", lambda: None),
    ):
        yield


class _CtrlC(BaseException):
    """The command would turn a KeyboardInterrupt into an exit status, and the tests would go on."""


def _on_signal(number, frame):
    if number == signal.SIGINT:
        raise _CtrlC
    pytest.fail(f"The command took more than {SECONDS_TO_FINISH} s")


@contextmanager
def _stoppable():
    has_alarm = hasattr(signal, "alarm")  # Windows has none.
    numbers = (signal.SIGINT, signal.SIGALRM) if has_alarm else (signal.SIGINT,)
    usual = {number: signal.signal(number, _on_signal) for number in numbers}
    if has_alarm:
        signal.alarm(SECONDS_TO_FINISH)
    try:
        yield
    except _CtrlC:
        raise KeyboardInterrupt from None
    finally:
        if has_alarm:
            signal.alarm(0)
        for number, handler in usual.items():
            signal.signal(number, handler)
