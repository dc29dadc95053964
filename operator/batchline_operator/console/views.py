"""The JSON that every page uses to name an object and to sum up a run."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from batchline.flow.results import Phase, Reason
from batchline_operator.api.status import PhaseStatus
from batchline_operator.control.rerun_on_change import is_outdated
from batchline_operator.control.resource import AnyResource, Job, Run
from batchline_operator.remote.outline import job_of_entry

SUMMARY_FIELDS = {*PhaseStatus.model_fields, "failed_step", "queue"}


def summary(run: Run, jobs: Mapping[str, Job]) -> dict[str, Any]:
    """A run's identity, origin, phase and result, and what it has skipped. `jobs` are a chain's, by entry."""
    status = run.status
    facts = status.model_dump(mode="json", by_alias=True, exclude_defaults=True, include=SUMMARY_FIELDS)
    if run.unreadable:
        facts |= {"reason": "Unreadable", "message": run.unreadable}
    elif status.observed_generation < 0 and not status.phase:
        facts["message"] = "The operator has not seen it yet."
    elif status.phase is Phase.COMPLETED and is_outdated(run, status):
        facts |= {
            "reason": "SpecChanged",
            "message": "The spec has changed since it ran, and the new one has not been run.",
        }
    facts["skipped"] = _skipped_in(run, jobs)
    origins = {"chain": run.owner and run.owner.name, "schedule": run.schedule and run.schedule.name}
    return {**identity(run), "instance": run.instance, "phase": Phase.PENDING.value, **facts, **origins}


def _skipped_in(run: Run, jobs: Mapping[str, Job]) -> list[str]:
    """A step of a chain's job is named JOB.STEP."""
    reached = run.status.reached
    skipped = [node.name for node in reached.values() if node.reason is Reason.SKIPPED]
    for entry, job in jobs.items():
        if job_of_entry(reached.get(entry), job):
            skipped += [f"{entry}.{step}" for step in _skipped_in(job, {})]
    return skipped


def identity(resource: AnyResource) -> dict[str, Any]:
    return {
        "kind": resource.kind.name,
        "namespace": resource.namespace,
        "name": resource.name,
        "uid": resource.uid,
        "created": resource.created and resource.created.isoformat(),
    }
