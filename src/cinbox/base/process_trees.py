"""Ends a child process together with those that it has started."""

from __future__ import annotations

import os
import signal
import sys
from contextlib import suppress


def kill_tree(leader: int) -> None:
    """Kills a process and its descendants, and ignores those that have ended.

    On POSIX the process must lead a group of its own. Windows cannot kill a group, so there the family is looked up.
    """
    if sys.platform == "win32":
        import psutil

        with suppress(psutil.Error):
            process = psutil.Process(leader)
            family = [*process.children(recursive=True), process]  # The leader comes last, as it may be this process.
            for member in family:
                with suppress(psutil.Error):
                    member.kill()
    else:
        with suppress(OSError):  # For a group that has ended, macOS says that it is not permitted.
            os.killpg(leader, signal.SIGKILL)
