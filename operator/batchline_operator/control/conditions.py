"""The conditions by which kstatus, and so Flux and `helm --wait`, judge a resource."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import datetime
from typing import TypeVar

from batchline.flow.results import Phase, Reason
from batchline.protocol.report import shorten
from batchline_operator.api.kinds import POOL
from batchline_operator.api.run_status import RunStatus
from batchline_operator.api.status import LATE, Condition, ResourceStatus
from batchline_operator.api.validation import InvalidError
from batchline_operator.control.finished_runs import has_ended, will_restart
from batchline_operator.control.rerun_on_change import is_outdated
from batchline_operator.control.resource import AnyResource, Run
from batchline_operator.control.ttl import tool_blocking_ttl

S = TypeVar("S", bound=RunStatus)
T = TypeVar("T", bound=ResourceStatus)

CALENDAR_UNUSABLE = "CalendarUnusable"


def with_conditions(run: Run, status: S, now: datetime) -> S:
    """The status of a job or chain with its conditions, `observedGeneration` and `keptFor` set."""
    assert status.phase
    reason, message = (status.reason or status.phase).value, status.message
    if status.phase in (Phase.STOPPING, Phase.ABANDONED):
        reason = status.phase.value
    ready, finished = status.phase is Phase.COMPLETED, has_ended(run, status)
    # For a run that is about to go on, Stalled would fail the rollout that asked for it, however briefly.
    if will_restart(run, status):
        ready, reason, message = False, "Restarting", "A restart has been asked for."
    elif status.phase.finished and not finished:
        ready, reason = False, "SpecChanged"
        message = "The spec has changed, so it runs afresh once its pods have ended."
    elif ready and is_outdated(run, status):
        ready, reason = False, "SpecChanged"
        message = "The spec has changed since it ran, and the new one has not been run."
    holding = {
        "Reconciling": not finished,
        "Ready": ready,
        "Stalled": finished and not ready,
        "Finished": finished,
    }
    return _set_conditions(
        run, status.with_changes(kept_for=tool_blocking_ttl(run)), holding, reason, message, now
    )


def with_readiness(
    resource: AnyResource,
    status: T,
    now: datetime,
    stalled: tuple[str, str] | None = None,
    *,
    starting: str | None = None,
) -> T:
    """The status of a schedule, queue or pool with its conditions set.

    It is Stalled if its spec is invalid, or for the reason and message in `stalled`. Otherwise it is
    Reconciling if there is a message in `starting`, and else Ready.
    """
    if isinstance(spec := resource.spec.parsed, InvalidError):
        stalled = Reason.INVALID_SPEC.value, str(spec)
    reason, message = stalled or (("Starting", starting) if starting else ("Accepted", ""))
    holding = {"Ready": not message, "Stalled": bool(stalled)}
    if resource.kind is POOL:
        holding["Reconciling"] = bool(starting and not stalled)
    return _set_conditions(resource, status, holding, reason, shorten(message), now.replace(microsecond=0))


def _set_conditions(
    resource: AnyResource, status: T, holding: Mapping[str, bool], reason: str, message: str, now: datetime
) -> T:
    since = {(old.type, old.status == "True"): old.last_transition_time for old in status.conditions}
    conditions = [
        Condition(
            type=kind,
            status="True" if holds else "False",
            reason=reason,
            message=message if holds or kind == "Ready" else "",
            last_transition_time=since.get((kind, holds), now),
            observed_generation=resource.generation,
        )
        for kind, holds in holding.items()
    ]
    conditions += [old for old in status.conditions if old.type == LATE]
    return status.with_changes(conditions=conditions, observed_generation=resource.generation)
