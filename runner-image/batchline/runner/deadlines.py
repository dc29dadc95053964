"""The time limits that a runner enforces by itself. Each ends the step as Failed, Timeout.

The operator's half of the rule is in `batchline_operator/control/job/deadlines.py`. The pod's half is here:

1. timeoutSeconds limits an attempt, from the start of its process.
2. deadlineSeconds limits an execution, and comes in the task as a time. Once it has passed, no step begins.
3. At either limit, a running step's processes are told to end, and are killed 10 s later (`shutdown.py`).
4. Work that a finished step left running gets stopGracePeriodSeconds more, within those two limits.
5. Python's own exit is not such work. A large heap or a busy node makes it slow, so it gets at least 60 s.
"""

from __future__ import annotations

import time

from batchline.flow.results import PAST_DEADLINE, Reason, Result, failed
from batchline.protocol.task import Task

EXIT_SECONDS = 60


def check_deadline(task: Task) -> Result | None:
    """The step's result if the execution's deadline has passed."""
    return PAST_DEADLINE if task.deadline is not None and time.time() >= task.deadline else None


def check_time_limits(task: Task, seconds_running: float) -> Result | None:
    """The step's result if it has run past its timeout or the execution's deadline."""
    timeout = task.timeout_seconds
    if timeout and seconds_running >= timeout:
        return failed(Reason.TIMEOUT, f"The step ran for longer than timeoutSeconds ({timeout}).")
    return check_deadline(task)


def check_leftover_work(task: Task, seconds_waited: float, overdue: Result | None) -> Result | None:
    """The step's result if the work that it left running is out of time. `overdue` is a limit passed."""
    grace = task.grace_seconds
    if not overdue and seconds_waited < grace:
        return None
    limit = overdue.message if overdue else f"It outlasted stopGracePeriodSeconds ({grace})."
    return failed(
        Reason.TIMEOUT,
        f"The step ended with work still running. {limit} "
        "Wait for that work before returning or, if it is not needed, end it.",
    )


def check_exit(task: Task, seconds_waited: float, overdue: Result | None) -> Result | None:
    """The step's result if Python, which has only its objects left to free, is out of time."""
    seconds = max(task.grace_seconds, EXIT_SECONDS)
    if not overdue and seconds_waited < seconds:
        return None
    limit = overdue.message if overdue else f"It was given {seconds} s."
    return failed(
        Reason.TIMEOUT,
        f"The function ended, but Python did not finish exiting. {limit} Look for a __del__ that waits.",
    )
