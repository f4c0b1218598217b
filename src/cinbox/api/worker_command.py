"""The command that starts compile_worker.py in a new process.

`multiprocessing` will not do: it forks, or else runs the application's main script again. Here the child is a bare
interpreter that imports only cinbox. A program that PyInstaller has frozen has no interpreter but itself, so it is
started again, and our run-time hook turns it into the worker before any code of the application runs.
"""

from __future__ import annotations

import os
import sys

_FROZEN_FLAG = "--cinbox-compile-worker"
_START = "import sys; sys.path[:] = sys.argv[1:]; from cinbox.api.compile_worker import main; main()"
_ABOVE_PACKAGE = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))

_has_frozen_hook = False


def worker_command() -> list[str] | None:
    """The command, or None if `sys.executable` is some other program than Python, such as uWSGI."""
    if _has_frozen_hook:
        return [sys.executable, _FROZEN_FLAG]
    if getattr(sys, "frozen", False) or not os.path.basename(sys.executable or "").lower().startswith("python"):
        return None
    folders = [folder for folder in sys.path if isinstance(folder, str) and os.path.isabs(folder)]
    if _ABOVE_PACKAGE not in folders:  # It was found through the working folder, or through an import hook.
        folders.insert(0, _ABOVE_PACKAGE)
    return [sys.executable, "-S", "-c", _START, *folders]  # -S skips what the site runs at each start.


def become_worker_if_asked() -> None:
    """The start of a frozen program. It does not return in a process that `worker_command` has started."""
    global _has_frozen_hook
    _has_frozen_hook = True
    if sys.argv[1:] == [_FROZEN_FLAG]:
        from .compile_worker import main

        main()
        sys.exit()
