"""The `processes` capability. A command that the program's limit or Ctrl-C cuts short is killed."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO, Any

from ..base.process_trees import kill_tree
from .session import Session, fails

_PIPE_BYTES = 1 << 16


def start(session: Session, command: list[bytes] | bytes, stdout: int, own_group: bool) -> subprocess.Popen[bytes]:
    """Starts a program in the instance's folder and environment, with no input.

    The command is a list of words, or a line for the system's shell.
    """
    environment: dict[Any, Any] = session.environment
    if not os.supports_bytes_environ:
        environment = {os.fsdecode(name): os.fsdecode(value) for name, value in environment.items()}
    return subprocess.Popen(
        os.fsdecode(command) if isinstance(command, bytes) else [os.fsdecode(word) for word in command],
        shell=isinstance(command, bytes),
        stdin=subprocess.DEVNULL,
        stdout=stdout,
        stderr=subprocess.DEVNULL,
        bufsize=0,
        cwd=os.fsdecode(session.folder) or None,
        env=environment,
        start_new_session=own_group,
    )


@contextmanager
def _shell(session: Session, command: bytes, stdout: int) -> Iterator[subprocess.Popen[bytes]]:
    # A time limit must reach the command's children too. Without one they stay with the terminal and get its Ctrl-C.
    # Windows has no such groups, and there they can always be reached.
    own_group = session.limits.deadline is not None or os.name == "nt"
    session.runs_command = True
    try:
        with start(session, command, stdout, own_group) as process:
            try:
                yield process
            finally:
                if process.returncode is None:
                    if own_group:
                        kill_tree(process.pid)
                    process.kill()
    finally:
        session.runs_command = False


@fails(-1)
def exec(session: Session, command: bytes) -> int:
    with _shell(session, command, subprocess.DEVNULL) as process:
        return max(session.wait_for(process.wait), -1)


def _chunks(session: Session, pipe: IO[bytes]) -> Iterator[bytes]:
    while chunk := session.wait_for(partial(pipe.read, _PIPE_BYTES)):
        session.work(len(chunk))
        yield chunk


@fails(b"")
def exec_output(session: Session, command: bytes) -> bytes:
    with _shell(session, command, subprocess.PIPE) as process:
        assert process.stdout
        output = session.gather(_chunks(session, process.stdout))
        session.wait_for(process.wait)
        return output
