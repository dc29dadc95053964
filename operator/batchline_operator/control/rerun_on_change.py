"""`rerunOnChange`: a finished job whose spec has changed runs again as a new instance."""

from __future__ import annotations

from batchline.flow.results import Phase
from batchline.volume import layout
from batchline_operator.api.run_status import JobStatus, RunStatus
from batchline_operator.control.resource import Run, digest


def rerun_status(job: Run) -> JobStatus | None:
    """The status of a new instance, if the job is due to run again for a changed spec."""
    status = job.status
    if not will_rerun(job, status):
        return None
    instance = layout.instance_name(job.name, digest(f"{job.uid}/{job.generation}"))
    return JobStatus(
        phase=Phase.PENDING,
        instance=instance,
        requests=status.requests,
        conditions=status.conditions,
        approvals=status.approvals,  # Otherwise an edit could drop one, and a rejection would start the work.
    )


def will_rerun(job: Run, status: RunStatus) -> bool:
    """Whether a changed spec starts the job again. Never after a stop, an abandon or a restore."""
    if status.restored and status.restored.generation == job.generation:  # Its original may have run it.
        return False
    ended = status.phase in (Phase.COMPLETED, Phase.FAILED) and not status.stop
    return ended and is_outdated(job, status) and job.spec.data.get("rerunOnChange") is True


def is_outdated(run: Run, status: RunStatus) -> bool:
    """Whether the spec asks for other work than what ran.

    Never for a chain's job, whose spec the chain rewrites.
    """
    return not run.owner and status.spec_hash != run.spec.hash and status.work_hash != run.spec.work_hash
