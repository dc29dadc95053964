"""What a job says while it waits for a pool's runner."""

from __future__ import annotations

import re

from batchline_operator.control.job.attempt_states import Waiting


def waiting_for(pool: str, trouble: str = "", *, timed: bool = False) -> Waiting:
    cause = f"It waits for a runner of the pool {pool}. {trouble}".strip()
    return Waiting(cause, timed, has_no_runner=True)


def only_waits_its_turn(message: str) -> bool:
    """Whether a job's message is that of a wait for a runner, with no trouble added."""
    return re.search(r"It waits for a runner of the pool \S+\.$", message) is not None
