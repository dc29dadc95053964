"""The decision about a BatchChain, for cluster and local runs alike.

A pass observes, takes requests, advances the execution (`execution.py`), plans the actions on its jobs
(`job_actions.py`), and writes the status.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from batchline.protocol.stop import Stop
from batchline_operator.api.annotation_keys import RestartWith
from batchline_operator.api.chain import ChainSpec
from batchline_operator.api.run_status import ChainStatus
from batchline_operator.api.validation import InvalidError
from batchline_operator.control import approvals, flow_status, input_files, recreated_runs, waits
from batchline_operator.control.audit.entries import Origins, with_audit
from batchline_operator.control.chain import execution, job_actions, stored_jobs
from batchline_operator.control.chain.job_actions import Launch
from batchline_operator.control.chain.restart_dry_run import check_restart
from batchline_operator.control.chain.view import ChainView
from batchline_operator.control.conditions import with_conditions
from batchline_operator.control.missing_schedules import ScheduleExists, with_missing_schedules
from batchline_operator.control.notices.of_runs import with_notices
from batchline_operator.control.pods.pending import Refusal
from batchline_operator.control.pods.pod import Pod
from batchline_operator.control.requests import apply_requests, has_pending_restart
from batchline_operator.control.resource import Chain, Job, Schedule, Spec
from batchline_operator.control.restart.earlier_results import with_stale_named
from batchline_operator.control.schedule.one_run_per_time import awaits_its_schedule, unrecorded_run_status
from batchline_operator.control.ttl import expiry_time


@dataclass(frozen=True)
class Observation:
    """What a pass knows of a chain."""

    chain: Chain
    spec: Spec[ChainSpec]
    """The spec that the execution runs."""
    jobs: Sequence[Job] = ()
    """The chain's jobs. A job that the status names and that is missing here must be known to be gone."""
    winding_down: Collection[str] = ()
    """The UIDs of deleted jobs whose pods still run."""
    refusals: Mapping[str, Refusal] = field(default_factory=dict)
    """The API server's refusals to create or update a job, by job name."""
    schedule: Schedule | None = None
    pods: Sequence[Pod] = ()
    """Before the chain's first execution: the pods labelled with its name, which are an earlier chain's."""
    look_up_date: waits.DateLookup = waits.no_schedules
    look_up_schedule: stored_jobs.ScheduleLookup = lambda name: None
    schedule_exists: ScheduleExists = lambda name: True
    has_policy: bool = False
    """Whether the admission policy is known to be in force."""
    arrival: input_files.Arrival = field(default_factory=input_files.Arrival)
    """What has become of the inputFiles, if the chain waits for them."""


@dataclass
class Decision:
    """The result of a pass, to be carried out in the order of its fields."""

    status: ChainStatus
    spec: Spec[ChainSpec] | None = None
    """The spec that the execution runs, with its stored jobs. None unless it has anything under way."""
    unannotate: Sequence[str] = ()
    stops: list[tuple[Job, Stop]] = field(default_factory=list)
    launches: list[Launch] = field(default_factory=list)
    wake_at: datetime | None = None
    expired: bool = False


def decide(seen: Observation, now: datetime) -> Decision:
    decision, origins = _decide_work(seen, now), Origins(seen.has_policy, seen.schedule, jobs=seen.jobs)
    decision.status = with_audit(seen.chain, decision.spec or seen.spec, decision.status, origins, now)
    return with_notices(decision, seen.chain, now, seen.schedule)


def _decide_work(seen: Observation, now: datetime) -> Decision:
    chain, now = seen.chain, now.replace(microsecond=0)

    # Observe whether the chain may act at all.
    if chain.deleting:
        return Decision(chain.status)
    if awaits_its_schedule(chain, seen.schedule):
        return Decision(unrecorded_run_status(chain, seen.schedule, now))

    # Take requests. A restart is checked against the stored jobs as they are now.
    asked = chain
    if has_pending_restart(chain, chain.status):
        asked = replace(chain, spec=stored_jobs.spec_for_restart(chain.spec, seen.look_up_schedule))

    def check(following: ChainStatus, options: RestartWith) -> None:
        check_restart(asked, seen.jobs, now, following, options)

    applied = apply_requests(asked, seen.spec, now, check, has_policy=seen.has_policy)
    if applied.remove:
        return Decision(chain.status, unannotate=applied.remove)
    status = applied.status
    if waiting := recreated_runs.waiting_status(chain, status, seen.pods, now):
        return Decision(waiting, wake_at=now + recreated_runs.LOOK_AGAIN)
    spec = seen.spec if status.spec_hash else chain.spec
    status = input_files.with_arrival(chain, status, spec, seen.arrival, now)
    if waiting := input_files.waiting_status(chain, status, spec, seen.arrival, now):
        return Decision(waiting, wake_at=now + input_files.LOOK_AGAIN)

    # Record results, route, and plan actions.
    decision = Decision(status) if status.result else _advance(seen, status, now)

    # Write the status.
    status = with_missing_schedules(decision.status, decision.spec or chain.spec, seen.schedule_exists)
    decision.status = with_conditions(chain, status, now)
    if end := expiry_time(chain, decision.status):
        # Its jobs are deleted with it, so the TTL waits for their notices too.
        decision.expired = now >= end and not any(job.status.notices for job in seen.jobs)
        decision.wake_at = end if now < end else None
    return decision


def _advance(seen: Observation, status: ChainStatus, now: datetime) -> Decision:
    """Move an execution that has no result yet as far as its jobs' results allow."""
    chain, is_new = seen.chain, not (status.spec_hash and status.start_time)
    # The spec that an execution has kept has no `jobFrom` left, so this looks nothing up for it.
    spec, missing = stored_jobs.with_stored_jobs(
        seen.spec if status.spec_hash else chain.spec, seen.look_up_schedule
    )
    if missing:
        status, wake_at = stored_jobs.status_while_missing(chain, status, missing, now)
        return Decision(status, wake_at=wake_at)
    status, parsed = _with_spec(chain, status, spec), spec.parsed
    if isinstance(parsed, InvalidError):
        return Decision(flow_status.failed_for_invalid_spec(status, parsed, now))
    status, cause = approvals.under_spec(status, spec)
    if cause:
        return Decision(flow_status.failed_for_invalid_spec(status, cause, now))
    jobs = [job for job in seen.jobs if job.owner and job.owner.uid == chain.uid and not job.deleting]
    view = ChainView(chain, parsed, spec, jobs, seen.winding_down, seen.refusals, seen.look_up_date, now)
    view, position = execution.advance(view.with_status(status), spec, is_new=is_new)
    if position.run_result:
        ended = with_stale_named(position.run_result, view.status, parsed, position.judged)
        return Decision(flow_status.with_run_result(view.status, ended, now, parsed.plan))
    actions = job_actions.plan(view, position)
    return Decision(
        flow_status.with_active_phase(view.status, parsed.plan),
        spec,
        stops=actions.stops,
        launches=actions.launches,
        wake_at=actions.wake_at,
    )


def _with_spec(chain: Chain, status: ChainStatus, spec: Spec[ChainSpec]) -> ChainStatus:
    """The status tied to the spec that the execution runs.

    `workHash` is that of the spec as it was written, so that the stored jobs do not pass for an edit.
    """
    work_hash = status.work_hash if status.spec_hash == spec.hash else chain.spec.work_hash
    return flow_status.with_spec(chain, status, spec).with_changes(work_hash=work_hash)
