"""What the audit trail keeps of a job's steps, so that `batchline history --step` outlasts the job."""

from __future__ import annotations

from batchline_operator.api.status import JobStatus
from batchline_operator.api.trail import StepRecord


def step_records(status: JobStatus) -> list[StepRecord]:
    """The steps that have begun in this execution."""
    return [
        StepRecord(
            name=step.name,
            phase=step.phase,
            reason=step.reason,
            start_time=step.start_time,
            completion_time=step.completion_time,
            attempts=step.attempts,
            partitions=step.partitions.count if step.partitions else None,
            usage=step.usage,
        )
        for step in status.steps
        if step.phase and step.start_time and step.execution == status.execution
    ]
