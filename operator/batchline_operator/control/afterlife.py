"""What becomes of a run that has ended: it expires, or it runs afresh because its spec has changed."""

from __future__ import annotations

from datetime import datetime, timedelta

from batchline.flow.results import Phase
from batchline.store import layout
from batchline_operator.api.status import JobStatus, RunStatus
from batchline_operator.control.resource import Run, digest


def expiry(run: Run, status: RunStatus) -> datetime | None:
    seconds = run.spec.data.get("ttlSecondsAfterFinished")
    if type(seconds) is not int or run.owner or not (status.result and status.completion_time):
        return None
    return status.completion_time + timedelta(seconds=seconds)


def rerun(job: Run) -> JobStatus | None:
    """The status of a new instance, if one is due. Whoever stopped or abandoned a job has the last word."""
    status = job.status
    if status.phase not in (Phase.COMPLETED, Phase.FAILED) or not is_outdated(job, status) or job.owner:
        return None
    if job.spec.data.get("rerunOnChange") is not True:
        return None
    instance = layout.instance_name(job.name, digest(f"{job.uid}/{job.generation}"))
    return JobStatus(
        phase=Phase.PENDING, instance=instance, requests=status.requests, conditions=status.conditions
    )


def is_outdated(run: Run, status: RunStatus) -> bool:
    return status.spec_hash != run.spec.hash and status.work_hash != run.spec.work_hash
