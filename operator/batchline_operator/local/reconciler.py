"""Carries out the operator's decisions on a World, with any kind of runner."""

from __future__ import annotations

import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime

from batchline.flow.attempts import Attempt
from batchline_operator.api.annotation_keys import STOP
from batchline_operator.api.job import JobSpec
from batchline_operator.api.kinds import JOB
from batchline_operator.api.status import JobStatus
from batchline_operator.control.chain import decide as chains
from batchline_operator.control.events import Event, events_between
from batchline_operator.control.job.attempt_states import AttemptState
from batchline_operator.control.job.execution import Advance, ExecutionOptions, advance
from batchline_operator.control.job.in_chain import apply_job_requests
from batchline_operator.control.pods.pending import Refusal
from batchline_operator.control.resource import Chain, Job, OwningChain, Resource, Run, Spec, canonical
from batchline_operator.local.state import LocalState


@dataclass
class LocalDecision:
    """What is to be done once the world is stored."""

    advances: dict[str, Advance] = field(default_factory=dict)
    """By job name."""
    events: list[tuple[str, Event]] = field(default_factory=list)


def reconcile_state(
    world: LocalState, attempt_states: Mapping[str, Mapping[Attempt, AttemptState]], now: datetime
) -> LocalDecision:
    """Decide until nothing changes. A spec changes here only between executions, so none needs a snapshot."""
    done, before = LocalDecision(), None
    while before != world:
        before = LocalState(world.chain, dict(world.jobs))
        if world.chain:
            _move_chain(world, world.chain, done, now)
        for job in list(world.jobs.values()):
            _move_job(world, job, attempt_states.get(job.name, {}), done, now)
    return done


def _move_job(
    world: LocalState,
    job: Job,
    attempt_states: Mapping[Attempt, AttemptState],
    done: LocalDecision,
    now: datetime,
) -> None:
    applied = apply_job_requests(job, job.spec, world.chain, now)
    if applied and applied.remove:
        world.annotate(job, dict.fromkeys(applied.remove))
    elif applied:
        moved = done.advances[job.name] = advance(
            replace(job, status=applied.status), job.spec, attempt_states, now, ExecutionOptions()
        )
        _store(world, job, replace(job, status=moved.status), done)


def _move_chain(world: LocalState, chain: Chain, done: LocalDecision, now: datetime) -> None:
    # Entries' names differ, but the names that they get could meet.
    taken = {
        entry.job: Refusal(chains.CONFLICT, "the name is taken")
        for entry in chain.status.jobs
        if entry.job and (job := world.jobs.get(entry.job)) and job.owner and job.owner.entry != entry.name
    }
    decision = chains.decide(chains.Observation(chain, chain.spec, list(world.jobs.values()), (), taken), now)
    if decision.unannotate:
        world.annotate(chain, dict.fromkeys(decision.unannotate))
        return
    _store(world, chain, replace(chain, status=decision.status), done)
    for job, stop in decision.stops:
        world.annotate(job, {STOP: stop.value})
    for launch in decision.launches:
        spec = Spec(JobSpec, canonical(launch.spec))
        if launch.job:
            world.annotate(replace(launch.job, spec=spec), {STOP: None})
        elif launch.name not in world.jobs:
            owner = OwningChain(chain.name, chain.uid, launch.entry)
            world.put(
                Resource(JOB, chain.namespace, launch.name, str(uuid.uuid4()), spec, JobStatus(), owner=owner)
            )


def _store(world: LocalState, old: Run, new: Run, done: LocalDecision) -> None:
    done.events += [(new.name, event) for event in events_between(old.status, new.status)]
    world.put(new)
