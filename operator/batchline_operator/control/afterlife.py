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
    return None if will_rerun(run, status) else status.completion_time + timedelta(seconds=seconds)


def rerun(job: Run) -> JobStatus | None:
    """The status of a new instance, if one is due."""
    status = job.status
    if not will_rerun(job, status):
        return None
    instance = layout.instance_name(job.name, digest(f"{job.uid}/{job.generation}"))
    return JobStatus(
        phase=Phase.PENDING, instance=instance, requests=status.requests, conditions=status.conditions
    )


def will_rerun(job: Run, status: RunStatus) -> bool:
    """Whoever stopped or abandoned a job has the last word."""
    ended = status.phase in (Phase.COMPLETED, Phase.FAILED)
    return ended and is_outdated(job, status) and job.spec.data.get("rerunOnChange") is True


def is_outdated(run: Run, status: RunStatus) -> bool:
    """A chain rewrites its jobs' specs, so theirs never count."""
    return not run.owner and status.spec_hash != run.spec.hash and status.work_hash != run.spec.work_hash
