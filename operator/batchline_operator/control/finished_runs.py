"""What becomes of a run that has ended: it expires, is restarted, or runs afresh for a changed spec."""

from __future__ import annotations

from datetime import datetime, timedelta

from batchline_operator.api.status import RunStatus
from batchline_operator.control.requests import RESTARTABLE, has_open_restart
from batchline_operator.control.rerun import will_rerun
from batchline_operator.control.resource import Run


def has_ended(run: Run, status: RunStatus) -> bool:
    """A result does not count while a restart or a rerun is yet to be taken up."""
    return bool(status.result) and not (will_restart(run, status) or will_rerun(run, status))


def expiry(run: Run, status: RunStatus) -> datetime | None:
    """When ttlSecondsAfterFinished deletes the run. Never if a GitOps tool would then create it again."""
    if not _has_ttl(run) or run.managed_by or not (has_ended(run, status) and status.completion_time):
        return None
    return status.completion_time + timedelta(seconds=run.spec.data["ttlSecondsAfterFinished"])


def kept_for(run: Run) -> str | None:
    """The GitOps tool for whose sake the run's ttlSecondsAfterFinished is not applied."""
    return run.managed_by if _has_ttl(run) else None


def why_kept(tool: str) -> str:
    return (
        f"ttlSecondsAfterFinished will not delete it, since {tool} would create it again and repeat its work."
    )


def will_restart(run: Run, status: RunStatus) -> bool:
    return status.phase in RESTARTABLE and has_open_restart(run, status)


def _has_ttl(run: Run) -> bool:
    return type(run.spec.data.get("ttlSecondsAfterFinished")) is int and not run.owner
