"""Plans what a pass does with a chain's jobs: which to create, restart or stop, and when to look again."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from batchline.flow.engine import FlowPosition
from batchline.protocol.stop import Stop
from batchline_operator.api.annotation_keys import STOP
from batchline_operator.api.step_status import EntryStatus
from batchline_operator.control import flow_status, waits
from batchline_operator.control.chain import entries
from batchline_operator.control.chain.view import ChainView, is_launched
from batchline_operator.control.resource import Job

LOOK_AGAIN = timedelta(seconds=3)


@dataclass(frozen=True)
class Launch:
    """A BatchJob to create, or to restart by giving it a new spec."""

    entry: str
    name: str
    spec: Mapping[str, Any]
    job: Job | None
    """The job to restart, or None to create one."""


@dataclass
class JobActions:
    stops: list[tuple[Job, Stop]] = field(default_factory=list)
    launches: list[Launch] = field(default_factory=list)
    wakes: list[datetime | None] = field(default_factory=list)

    @property
    def wake_at(self) -> datetime | None:
        return min(filter(None, self.wakes), default=None)


def plan(view: ChainView, position: FlowPosition) -> JobActions:
    """The actions for an execution that goes on."""
    actions = JobActions(wakes=[None if view.overdue else view.deadline])
    for entry in view.status.jobs:
        if view.is_active(entry):
            _plan_for_job(entry, view, position, actions)
        elif view.is_waiting(entry):
            actions.wakes.append(waits.wake_time(entry, view.spec.waits[entry.name], view.wait_context()))
    return actions


def _plan_for_job(entry: EntryStatus, view: ChainView, position: FlowPosition, actions: JobActions) -> None:
    job, stop = view.job_of(entry), view.stop_for(entry)
    if job and not stop and (limit := _start_deadline(entry, job, view)):
        stop = Stop.FORCE if view.now >= limit else None
        actions.wakes.append(None if stop else limit)
    if job and is_launched(job, entry):
        has_ended = job.status.result and job.status.chain_execution == entry.execution
        if stop and not has_ended and job.annotations.get(STOP) not in (stop, Stop.FORCE):
            actions.stops.append((job, stop))
    elif (entry.uid and not job) or entry.job in view.refusals:
        actions.wakes.append(view.now + LOOK_AGAIN)
    else:
        spec = entries.job_spec(view.chain, view.spec, entry, view.reference_values(entry.name, position))
        actions.launches.append(Launch(entry.name, entry.job or "", spec, job))


def _start_deadline(entry: EntryStatus, job: Job, view: ChainView) -> datetime | None:
    """Until when a chain that is stopping lets a `finally` job wait to start."""
    stop = view.status.stop
    if not (stop and entry.reason in flow_status.WAIT_REASONS and job.status.start_time):
        return None
    seconds = view.spec.templates[entry.name].wind_down_seconds
    return max(stop.time, job.status.start_time) + timedelta(seconds=seconds)
