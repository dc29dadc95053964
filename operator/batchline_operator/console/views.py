"""Turns resources into the JSON that the console's pages draw."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from batchline.flow.results import Phase
from batchline_operator.api.kinds import POOL, QUEUE, SCHEDULE
from batchline_operator.api.status import PhaseStatus, RunStatus
from batchline_operator.control.pool_overview import limits_of, state_of, trouble_of
from batchline_operator.control.rerun_on_change import is_outdated
from batchline_operator.control.resource import AnyResource, Pool, Run

SUMMARY_FIELDS = {*PhaseStatus.model_fields, "failed_step", "queue"}


def overview(resources: Iterable[Any]) -> dict[str, list[dict[str, Any]]]:
    """The runs, schedules, queues and pools for the list page."""
    lists: dict[str, list[dict[str, Any]]] = {"runs": [], "schedules": [], "queues": [], "pools": []}
    for each in resources:
        if isinstance(each.status, RunStatus):
            lists["runs"].append(summary(each))
        elif each.kind in (SCHEDULE, QUEUE):
            spec = {key: value for key, value in each.spec.data.items() if key not in ("job", "chain")}
            lists[each.kind.plural.removeprefix("batch")].append(
                {**identity(each), **spec, **each.status.to_json()}
            )
        elif each.kind is POOL:
            lists["pools"].append(_pool(each))
    return lists


def _pool(pool: Pool) -> dict[str, Any]:
    facts = {"state": state_of(pool), "size": limits_of(pool), "message": trouble_of(pool)}
    return {**identity(pool), **pool.status.to_json(), **facts}


def summary(run: Run) -> dict[str, Any]:
    """A run's row in the list page."""
    status = run.status
    facts = status.model_dump(mode="json", by_alias=True, exclude_defaults=True, include=SUMMARY_FIELDS)
    if status.phase is Phase.COMPLETED and is_outdated(run, status):
        facts |= {
            "reason": "SpecChanged",
            "message": "The spec has changed since it ran, and the new one has not been run.",
        }
    origins = {
        "instance": run.instance,
        "chain": run.owner and run.owner.name,
        "schedule": run.schedule and run.schedule.name,
    }
    return {**identity(run), "phase": Phase.PENDING.value, "message": run.unreadable, **facts, **origins}


def identity(resource: AnyResource) -> dict[str, Any]:
    return {
        "kind": resource.kind.name,
        "namespace": resource.namespace,
        "name": resource.name,
        "uid": resource.uid,
        "created": resource.created and resource.created.isoformat(),
    }
