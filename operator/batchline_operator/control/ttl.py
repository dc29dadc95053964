"""`ttlSecondsAfterFinished`: when a finished run is deleted.

A chain's job never is, since it goes with its chain. Nor is a run that a GitOps tool would create again.
"""

from __future__ import annotations

from datetime import datetime, timedelta

from batchline_operator.api.run_status import RunStatus
from batchline_operator.control.finished_runs import has_ended
from batchline_operator.control.resource import Run


def expiry_time(run: Run, status: RunStatus) -> datetime | None:
    """When the run is to be deleted. None if it has not ended, or no TTL applies to it."""
    if not _has_ttl(run) or run.managed_by or not (has_ended(run, status) and status.completion_time):
        return None
    return status.completion_time + timedelta(seconds=run.spec.data["ttlSecondsAfterFinished"])


def tool_blocking_ttl(run: Run) -> str | None:
    """The GitOps tool that manages the run, if the run has a TTL, which is then not applied."""
    return run.managed_by if _has_ttl(run) else None


def describe_blocked_ttl(tool: str) -> str:
    return (
        f"ttlSecondsAfterFinished will not delete it, since {tool} would create it again and repeat its work."
    )


def _has_ttl(run: Run) -> bool:
    return type(run.spec.data.get("ttlSecondsAfterFinished")) is int and not run.owner
