"""What becomes of a run that has ended: it expires, is restarted, or runs afresh for a changed spec."""

from __future__ import annotations

from datetime import datetime, timedelta

from batchline.flow.results import Phase
from batchline.store import layout
from batchline_operator.api.requests import RESTART
from batchline_operator.api.status import JobStatus, RunStatus
from batchline_operator.control.requests import RESTARTABLE, is_spent
from batchline_operator.control.resource import Run, digest


def has_ended(run: Run, status: RunStatus) -> bool:
    """A result does not count while a restart or a rerun is yet to be taken up."""
    return bool(status.result) and not (will_restart(run, status) or will_rerun(run, status))


def expiry(run: Run, status: RunStatus) -> datetime | None:
    seconds = run.spec.data.get("ttlSecondsAfterFinished")
    if type(seconds) is not int or run.owner or not (has_ended(run, status) and status.completion_time):
        return None
    return status.completion_time + timedelta(seconds=seconds)


def rerun(job: Run) -> JobStatus | None:
    """The status of a new instance, if one is due."""
    status = job.status
    if not will_rerun(job, status):
        return None
    instance = layout.instance_name(job.name, digest(f"{job.uid}/{job.generation}"))
    return JobStatus(
        phase=Phase.PENDING, instance=instance, requests=status.requests, conditions=status.conditions
    )


def will_restart(run: Run, status: RunStatus) -> bool:
    token = run.annotations.get(RESTART)
    return status.phase in RESTARTABLE and token is not None and not is_spent(token, status.requests)


def will_rerun(job: Run, status: RunStatus) -> bool:
    """Whoever stopped or abandoned a job has the last word."""
    ended = status.phase in (Phase.COMPLETED, Phase.FAILED) and not status.stop
    return ended and is_outdated(job, status) and job.spec.data.get("rerunOnChange") is True


def is_outdated(run: Run, status: RunStatus) -> bool:
    """A chain rewrites its jobs' specs, so theirs never count."""
    return not run.owner and status.spec_hash != run.spec.hash and status.work_hash != run.spec.work_hash
