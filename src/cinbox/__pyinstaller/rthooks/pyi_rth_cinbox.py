"""Runs before a frozen program's own code, so that cinbox can start that program again as a worker."""

from cinbox.api.worker_command import become_worker_if_asked

become_worker_if_asked()
