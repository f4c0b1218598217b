"""The `sleep` capability."""

from __future__ import annotations

import time

from .session import Session


def sleep_ms(session: Session, ms: int) -> int:
    end = time.monotonic() + ms / 1000
    while (left := end - time.monotonic()) > 0:
        time.sleep(min(left, session.limits.wait_slice()))
    return 0
