"""The conditions by which kstatus, and so Flux and `helm --wait`, judge a job."""

from __future__ import annotations

from datetime import datetime
from typing import TypeVar

from batchline.flow.results import Phase
from batchline_operator.api.status import Condition, RunStatus
from batchline_operator.control.resource import Run

S = TypeVar("S", bound=RunStatus)


def with_conditions(run: Run, status: S, now: datetime) -> S:
    assert status.phase
    reason, message = (status.reason or status.phase).value, status.message
    if status.phase in (Phase.STOPPING, Phase.ABANDONED):
        reason = status.phase.value
    ready = status.phase is Phase.COMPLETED
    if ready and status.spec_hash != run.spec.hash and not run.owner:  # A chain rewrites its jobs' specs.
        ready, reason = False, "SpecChanged"
        message = "The spec has changed since it ran, and the new one has not been run."
    holding = {
        "Reconciling": not status.phase.finished,
        "Ready": ready,
        "Stalled": status.phase.finished and not ready,
        "Finished": status.phase.finished,
    }
    since = {(old.type, old.status == "True"): old.last_transition_time for old in status.conditions}
    conditions = [
        Condition(
            type=kind,
            status="True" if holds else "False",
            reason=reason,
            message=message if holds or kind == "Ready" else "",
            last_transition_time=since.get((kind, holds), now),
            observed_generation=run.generation,
        )
        for kind, holds in holding.items()
    ]
    return status.but(conditions=conditions, observed_generation=run.generation)
