"""How long the judge waits by the clock, and how many workers the machine has room for."""

from __future__ import annotations

import math
import os
from contextlib import suppress
from pathlib import Path

from .records import Rules

_SLOWDOWN, _SPARE_SECONDS = 20, 10


def backstop(processor_seconds: float) -> float:
    """The time by the clock in which even a very busy machine gives a program that much processor time."""
    return _SLOWDOWN * processor_seconds + _SPARE_SECONDS


def run_backstop(rules: Rules) -> float:
    """That of one run of a submission, which may also wait for an interactor."""
    return backstop(rules.timeout + (rules.checker_timeout if rules.interactor else 0))


def usable_cores() -> int:
    """The cores that this process may run on, but no more than a container's quota can keep busy."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, math.ceil(min(cores, cgroup_quota(Path("/")))))


def cgroup_quota(root: Path) -> float:
    """The least quota, in cores, of this process's control groups and of those that contain them."""
    quota = math.inf
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or "cpu" in controllers.split(","):
                group = Path(path.lstrip("/"))
                mount = root / "sys/fs/cgroup" / ("cpu" if controllers else "")
                quota = min(quota, *(_quota(mount / each) for each in (group, *group.parents)))
    return quota


def _quota(group: Path) -> float:
    """Version 2 has both figures in one file, and `max` for no quota. Version 1 has two files, and -1."""
    for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
        with suppress(OSError, ValueError):
            quota, period = (int(word) for name in names for word in (group / name).read_text().split())
            if quota > 0:
                return quota / period
    return math.inf
