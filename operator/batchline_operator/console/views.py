"""The JSON that every page uses to name an object and to sum up a run."""

from __future__ import annotations

from typing import Any

from batchline.flow.results import Phase
from batchline_operator.api.status import PhaseStatus
from batchline_operator.control.rerun_on_change import is_outdated
from batchline_operator.control.resource import AnyResource, Run

SUMMARY_FIELDS = {*PhaseStatus.model_fields, "failed_step", "queue"}


def summary(run: Run) -> dict[str, Any]:
    """A run's identity, origin, phase and result."""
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
    origins = {"chain": run.owner and run.owner.name, "schedule": run.schedule and run.schedule.name}
    return {**identity(run), "instance": run.instance, "phase": Phase.PENDING.value, **facts, **origins}


def identity(resource: AnyResource) -> dict[str, Any]:
    return {
        "kind": resource.kind.name,
        "namespace": resource.namespace,
        "name": resource.name,
        "uid": resource.uid,
        "created": resource.created and resource.created.isoformat(),
    }
