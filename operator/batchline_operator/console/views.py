"""Turns resources into the JSON that the console's pages draw. operator/console-lint/types.d.ts types it."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from batchline.flow.results import Phase
from batchline_operator.api.flow import FlowSpec
from batchline_operator.api.kinds import POOL, QUEUE, SCHEDULE
from batchline_operator.api.status import JobStatus, PhaseStatus, RunStatus
from batchline_operator.control.pool_overview import limits_of, state_of, trouble_of
from batchline_operator.control.rerun_on_change import is_outdated
from batchline_operator.control.resource import AnyResource, Pool, Run
from batchline_operator.control.restart.options import override_values
from batchline_operator.remote.outline import Outline, OutlineItem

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
                {**_identity(each), **spec, **each.status.to_json()}
            )
        elif each.kind is POOL:
            lists["pools"].append(_pool(each))
    return lists


def _pool(pool: Pool) -> dict[str, Any]:
    facts = {"state": state_of(pool), "size": limits_of(pool), "message": trouble_of(pool)}
    return {**_identity(pool), **pool.status.to_json(), **facts}


def summary(run: Run) -> dict[str, Any]:
    """A run's row in the list page."""
    status = run.status
    facts = status.model_dump(mode="json", by_alias=True, exclude_defaults=True, include=SUMMARY_FIELDS)
    if status.phase is Phase.COMPLETED and is_outdated(run, status):
        facts |= {
            "reason": "SpecChanged",
            "message": "The spec has changed since it ran, and the new one has not been run.",
        }
    origins = {"chain": run.owner and run.owner.name, "schedule": run.schedule and run.schedule.name}
    return {**_identity(run), "phase": Phase.PENDING.value, "message": run.unreadable, **facts, **origins}


def run_page(run_outline: Outline) -> dict[str, Any]:
    """All that a run's page shows of its spec and status."""
    run = run_outline.run
    spec, status = run.spec.parsed, run.status
    return {
        **summary(run),
        **_flow(run_outline),
        "instance": run.instance,
        "pools": sorted({item.pool for _, item in run_outline.walk() if item.pool}),
        "parameters": (spec.declared_parameters() if isinstance(spec, FlowSpec) else {})
        | override_values(status),
        "history": [each.to_json() for each in status.history],
        "refused": [each.message for each in status.requests.refused],
    }


def _flow(run_outline: Outline) -> dict[str, Any]:
    status = run_outline.run.status
    return {
        "name": run_outline.run.name,
        "execution": status.execution,
        "joblog": status.joblog if isinstance(status, JobStatus) else None,
        "main": list(map(_item, run_outline.main)),
        "final": list(map(_item, run_outline.final)),
    }


def _item(item: OutlineItem) -> dict[str, Any]:
    progress = item.progress
    return {
        **(item.status.to_json() if item.status else {}),
        "name": item.name,
        "edges": [vars(edge) for edge in item.edges],
        "flows": [{"name": name, "items": list(map(_item, flow))} for name, flow in item.flows.items()],
        "steps": item.steps and _flow(item.steps),
        "items": progress.items and vars(progress.items),
        "fraction": progress.fraction,
        "pace": {
            "done": progress.done,
            "total": progress.total,
            "rate": progress.rate,
            "unit": progress.unit,
            "secondsLeft": progress.seconds_left,
        },
        "onlyWaits": item.only_waits,
        "notStarted": item.not_started and vars(item.not_started),
    }


def _identity(resource: AnyResource) -> dict[str, Any]:
    return {
        "kind": resource.kind.name,
        "namespace": resource.namespace,
        "name": resource.name,
        "uid": resource.uid,
        "created": resource.created and resource.created.isoformat(),
    }
