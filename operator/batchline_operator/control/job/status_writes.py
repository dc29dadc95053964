"""Which changes to a job's status may be written a little later, together with the next one.

A write costs more than a short step does. Two kinds of change may therefore wait, for LONGEST_DELAY at most,
while the operator goes on from the status that it has in memory:

1. That attempts have a node, or have begun. The pods and the store know that too.
2. While a job has attempts in pools: any routine progress of its steps. The status is then *behind*. The
   store gets the later status with the offers that depend on it, under the key in `status.ahead`. A new
   leader reads that first, and decides nothing until it has.
"""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime, timedelta

from batchline_operator.api.kinds import JOB
from batchline_operator.api.run_status import JobStatus
from batchline_operator.api.saved_runs import SavedRun
from batchline_operator.api.step_status import WorkStatus
from batchline_operator.control.job.decide import Decision
from batchline_operator.control.job.steps import work_by_attempt
from batchline_operator.control.resource import Job

LONGEST_DELAY = timedelta(seconds=1)
PROGRESS_FIELDS = ("steps", "phase", "reason", "message", "conditions", "passed_over", "held_up")


@dataclass(frozen=True)
class DelayedWrite:
    """A status that has been decided and not yet written."""

    replaces: JobStatus
    status: JobStatus
    due: datetime

    def follows(self, stored: JobStatus) -> bool:
        """Whether the stored status is still the one to replace. Its notices may have been handed over."""
        fields = (*PROGRESS_FIELDS, "instance", "execution", "ahead")
        return all(getattr(stored, name) == getattr(self.replaces, name) for name in fields)


def with_progress_of(status: JobStatus, other: JobStatus) -> JobStatus:
    return status.with_changes(**{name: getattr(other, name) for name in PROGRESS_FIELDS})


def may_wait(stored: JobStatus, decision: Decision) -> bool:
    """Whether the write of a decision's status may be delayed."""
    status, pods = decision.status, decision.pods
    if pods.create or pods.delete or pods.force_delete or pods.stops or decision.pass_up:
        return False
    if status == stored or with_progress_of(stored, status) != status:
        return False
    return bool(stored.ahead and decision.may_run_ahead and decision.is_routine) or _only_begins(
        stored, status
    )


def with_new_key(job: Job, decision: Decision) -> JobStatus:
    """The decision's status as it is to be written. Its new key voids the copy that the store has."""
    key = f"{job.uid[:8]}-{job.version}" if decision.may_run_ahead else None
    return decision.status.with_changes(ahead=key)


def copy_for_store(job: Job) -> SavedRun:
    """What the store keeps of a status that is ahead of the written one."""
    status = with_progress_of(JobStatus(ahead=job.status.ahead), job.status)
    work = job.status.work_dir or job.instance
    return SavedRun(kind=JOB.name, name=job.name, instance=job.instance, work=work, status=status.to_json())


def from_store(stored: JobStatus, saved: SavedRun | None, now: datetime) -> DelayedWrite | None:
    """The write that an earlier leader had delayed, if the store's copy is ahead of this status."""
    later = JobStatus.model_validate(saved.status) if saved else None
    return DelayedWrite(stored, later, now) if later and later.ahead == stored.ahead else None


def _only_begins(stored: JobStatus, status: JobStatus) -> bool:
    before, after = work_by_attempt(stored), work_by_attempt(status)
    return before != after and all(
        attempt in before
        and attempt in after
        and _without_start(before[attempt]) == _without_start(after[attempt])
        for attempt in {*before, *after}
    )


def _without_start(work: WorkStatus) -> WorkStatus:
    return work.with_changes(phase=None, start_time=None, node=None)
