"""A job's place in its BatchQueue.

A job needs a place before its first step, unless all that it begins with are waits that run nothing. It gives
the place up whenever all its active steps are Awaiting, and queues again when one has something to run. A job
that is stopping or past its deadline no longer queues.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from datetime import datetime

from batchline.flow.plan import Plan
from batchline.flow.results import Phase, Reason
from batchline.protocol.report import shorten
from batchline_operator.api.job import JobSpec
from batchline_operator.api.run_status import JobStatus, QueuePlace
from batchline_operator.api.step_status import StepStatus
from batchline_operator.control import flow_status
from batchline_operator.control.queue.decide import AdmissionState
from batchline_operator.control.resource import Job


@dataclass(frozen=True)
class Queueing:
    """One pass's view of a job's queue."""

    job: Job
    spec: JobSpec
    now: datetime
    admission_state: Callable[[Job, str], AdmissionState] | None
    """Asks the named queue whether it admits the job. None where there are no queues."""
    is_past_deadline: bool

    def needs_no_place_to_begin(self, status: JobStatus) -> bool:
        """Whether a job that has a queue has begun already, or else has only waits to begin with."""
        plan, execution = self.spec.plan, status.execution
        if not self.spec.queue:
            return False
        if any(step.execution == execution and step.reason is not Reason.SKIPPED for step in status.steps):
            return True
        due = flow_status.apply_routing(status, plan, self.now)[1].due
        return bool(due) and all(plan.nodes[name].only_waits for name in due)

    def ask(self, status: JobStatus) -> tuple[JobStatus, str | None]:
        """Take or update the job's place. Returns the status, and why the job has to wait, if it does."""
        name = self.spec.queue
        if status.queue and status.queue.admission_time:
            return status, None
        if not (name and self.admission_state) or status.stop or self.is_past_deadline:
            return status.with_changes(queue=None), None
        admission = self.admission_state(replace(self.job, status=status), name)
        since = status.queue.since if status.queue else self.now
        place = QueuePlace(name=name, priority=self.spec.priority, position=admission.position, since=since)
        if admission.admitted:
            return status.with_changes(queue=place.with_changes(admission_time=self.now)), None
        return status.with_changes(queue=place), admission.message


def given_up(status: JobStatus) -> JobStatus:
    """The status of a job that has given up its place, if it had one."""
    return status.with_changes(queue=None, queue_turn=status.queue_turn + 1) if status.queue else status


def queued_to_begin(status: JobStatus, cause: str) -> JobStatus:
    """The status of a job that has begun nothing. It has no spec, so that it takes edits until admitted."""
    return status.with_changes(phase=Phase.PENDING, reason=Reason.QUEUED, message=cause, spec=None)


def queued_again(status: JobStatus, plan: Plan, steps: Collection[str], cause: str) -> JobStatus:
    """The status of a job whose named steps wait for a place."""
    status = _with_steps_changed(status, steps, reason=Reason.QUEUED, message=cause)
    message = shorten(f"{flow_status.failures_so_far(status, plan)} {cause}".strip())
    return status.with_changes(phase=Phase.RUNNING, reason=Reason.QUEUED, message=message)


def no_longer_queued(status: JobStatus, now: datetime) -> JobStatus:
    """The status with its queued steps due from now, so that no limit on their start counts that wait."""
    queued = [step.name for step in status.steps if step.reason is Reason.QUEUED]
    return _with_steps_changed(status, queued, reason=None, message="", due_time=now) if queued else status


def _with_steps_changed(status: JobStatus, names: Collection[str], **changes: object) -> JobStatus:
    """The status with these changes to the named steps, and to their active partitions."""

    def changed(step: StepStatus) -> StepStatus:
        if step.partitions is None:
            return step.with_changes(**changes)
        active = [each.with_changes(**changes) for each in step.partitions.active]
        return step.with_changes(**changes, partitions=step.partitions.with_changes(active=active))

    return status.with_reached(changed(step) if step.name in names else step for step in status.steps)
