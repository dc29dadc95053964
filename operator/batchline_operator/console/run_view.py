"""Turns a run into the JSON that its page draws."""

from __future__ import annotations

from typing import Any

from batchline_operator.api.flow import FlowSpec
from batchline_operator.api.status import JobStatus
from batchline_operator.console.views import summary
from batchline_operator.control.restart.options import override_values
from batchline_operator.remote.outline import Outline, OutlineItem


def run_page(run_outline: Outline) -> dict[str, Any]:
    """All that a run's page shows of its spec and status."""
    run = run_outline.run
    spec, status = run.spec.parsed, run.status
    return {
        **summary(run),
        **_flow(run_outline),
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
