"""Identifies the current attempt of a step or partition, and begins the next."""

from __future__ import annotations

from datetime import datetime
from typing import TypeVar

from batchline.flow.attempts import Attempt
from batchline.flow.results import Phase
from batchline_operator.api.step_status import PartitionStatus, WorkStatus

W = TypeVar("W", bound=WorkStatus)


def attempt_of(step: str, work: WorkStatus) -> Attempt:
    """The latest attempt in the status of a step or partition."""
    partition = work.index if isinstance(work, PartitionStatus) else None
    return Attempt(step, work.execution or 1, work.attempts, partition)


def next_attempt(work: W, now: datetime) -> W:
    """The status with a new Pending attempt, in place of the last attempt's result."""
    cleared = dict.fromkeys(("reason", "end_code", "exit_status", "completion_time", "retry_time"))
    work = work.with_changes(open_ended=False, evicted_pods=[], pod=None)
    return work.with_changes(
        **cleared, message="", phase=Phase.PENDING, attempts=work.attempts + 1, due_time=now
    )
