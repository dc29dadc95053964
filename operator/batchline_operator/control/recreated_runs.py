"""Holds back a run that was deleted and created again, until the deleted one's pods have ended."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime, timedelta

from batchline.flow.results import Phase, Reason
from batchline_operator.control.conditions import with_conditions
from batchline_operator.control.flow_status import S
from batchline_operator.control.pods.pod import Pod
from batchline_operator.control.resource import Run

LOOK_AGAIN = timedelta(seconds=2)


def waiting_status(run: Run, status: S, others: Sequence[Pod], now: datetime) -> S | None:
    """The status of a run that must not begin yet, or None.

    `others` are the pods that are labelled with the run's name and are not its own. A stop ends the wait.
    """
    running = sorted(pod.name for pod in others if pod.may_run_at(now))
    if not running or status.start_time or status.result or status.stop:
        return None
    message = f"A deleted {run.kind.name} of this name is still ending. It waits for the pod {running[0]}."
    waiting = status.with_changes(phase=Phase.PENDING, reason=Reason.WAITING, message=message)
    return with_conditions(run, waiting, now.replace(microsecond=0))
