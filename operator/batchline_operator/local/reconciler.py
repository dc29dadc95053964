"""Applies the operator's decisions to the state of a local run. The caller starts and stops the runners."""

from __future__ import annotations

import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from http import HTTPStatus

from batchline.flow.attempts import Attempt
from batchline_operator.api.annotation_keys import STOP
from batchline_operator.api.job import JobSpec
from batchline_operator.api.kinds import JOB
from batchline_operator.api.run_status import JobStatus
from batchline_operator.control.audit.entries import Origins, with_audit
from batchline_operator.control.chain import decide as chains
from batchline_operator.control.conditions import with_conditions
from batchline_operator.control.events import Event, events_between
from batchline_operator.control.job.attempt_states import AttemptState
from batchline_operator.control.job.execution import Advance, ExecutionOptions, advance
from batchline_operator.control.job.in_chain import apply_job_requests
from batchline_operator.control.job.item_lists import ListLookup, no_store
from batchline_operator.control.notices.of_runs import with_notices
from batchline_operator.control.pods.pending import Refusal
from batchline_operator.control.resource import Chain, Job, OwningChain, Resource, Run, Spec, canonical
from batchline_operator.control.waits import DateLookup, no_schedules
from batchline_operator.local.state import LocalState


@dataclass
class LocalDecision:
    """The attempts to run and the events to show, once the state is stored."""

    advances: dict[str, Advance] = field(default_factory=dict)
    """Each job's attempts, by job name."""
    events: list[tuple[str, Event]] = field(default_factory=list)
    chain_wake_at: datetime | None = None

    @property
    def wake_at(self) -> datetime | None:
        """When the next wait or time limit runs out."""
        times = [self.chain_wake_at, *(advance.wake_at for advance in self.advances.values())]
        return min(filter(None, times), default=None)


@dataclass(frozen=True)
class _JobDecision:
    """What `with_notices` takes of the decision about a job."""

    status: JobStatus
    wake_at: datetime | None
    expired: bool = False


def reconcile_state(
    state: LocalState,
    attempt_states: Mapping[str, Mapping[Attempt, AttemptState]],
    now: datetime,
    look_up_date: DateLookup = no_schedules,
    look_up_list: ListLookup = no_store,
) -> LocalDecision:
    """Apply decisions to the chain and the jobs in `state` until nothing changes.

    A spec changes here only between executions, so none needs a snapshot. Names are taken as true, since only
    the command itself makes requests.
    """
    done, before = LocalDecision(), None
    options = ExecutionOptions(look_up_date=look_up_date, look_up_list=look_up_list)
    while before != state:
        before = LocalState(state.chain, dict(state.jobs))
        if state.chain:
            _reconcile_chain(state, state.chain, done, now, look_up_date)
        for job in list(state.jobs.values()):
            _reconcile_job(state, job, attempt_states.get(job.name, {}), done, now, options)
    return done


def _reconcile_job(
    state: LocalState,
    job: Job,
    attempt_states: Mapping[Attempt, AttemptState],
    done: LocalDecision,
    now: datetime,
    options: ExecutionOptions,
) -> None:
    applied = apply_job_requests(job, job.spec, state.chain, now, has_policy=True)
    if applied and applied.remove:
        state.annotate(job, dict.fromkeys(applied.remove))
    elif applied:
        requested = replace(job, status=applied.status)
        advanced = advance(requested, job.spec, attempt_states, now, options)
        status = with_conditions(requested, advanced.status, now.replace(microsecond=0))
        status = with_audit(job, job.spec, status, Origins(has_policy=True, chain=state.chain), now)
        noticed = with_notices(_JobDecision(status, advanced.wake_at), job, now, None, state.chain)
        advanced.status, advanced.wake_at = noticed.status, noticed.wake_at
        done.advances[job.name] = advanced
        _store(state, job, replace(job, status=advanced.status), done)


def _reconcile_chain(
    state: LocalState, chain: Chain, done: LocalDecision, now: datetime, look_up_date: DateLookup
) -> None:
    # Entries' names differ, but the job names made from them could collide.
    taken = {
        entry.job: Refusal(HTTPStatus.CONFLICT, "the name is taken")
        for entry in chain.status.jobs
        if entry.job and (job := state.jobs.get(entry.job)) and job.owner and job.owner.entry != entry.name
    }
    jobs = list(state.jobs.values())
    observed = chains.Observation(
        chain, chain.spec, jobs, refusals=taken, look_up_date=look_up_date, has_policy=True
    )
    decision = chains.decide(observed, now)
    done.chain_wake_at = decision.wake_at
    if decision.unannotate:
        state.annotate(chain, dict.fromkeys(decision.unannotate))
        return
    _store(state, chain, replace(chain, status=decision.status), done)
    for job, stop in decision.stops:
        state.annotate(job, {STOP: stop.value})
    for launch in decision.launches:
        spec = Spec(JobSpec, canonical(launch.spec))
        if launch.job:
            state.annotate(replace(launch.job, spec=spec), {STOP: None})
        elif launch.name not in state.jobs:
            owner = OwningChain(chain.name, chain.uid, launch.entry)
            state.put(
                Resource(
                    JOB,
                    chain.namespace,
                    launch.name,
                    str(uuid.uuid4()),
                    spec,
                    JobStatus(),
                    owner=owner,
                    created=now.replace(microsecond=0),
                )
            )


def _store(state: LocalState, old: Run, new: Run, done: LocalDecision) -> None:
    done.events += [(new.name, event) for event in events_between(old.status, new.status)]
    state.put(new)
