"""The decision of one pass over a BatchJob: a pure function of what was observed, and of the time."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from batchline.flow.attempts import Attempt
from batchline.flow.results import Reason
from batchline.protocol.report import shorten
from batchline_operator.api.annotation_keys import STOP
from batchline_operator.api.job import JobSpec
from batchline_operator.api.run_status import JobStatus
from batchline_operator.control import input_files, recreated_runs
from batchline_operator.control.audit.entries import Origins, with_audit
from batchline_operator.control.conditions import with_conditions
from batchline_operator.control.job import item_lists, pod_actions, pod_reuse, pool_runners
from batchline_operator.control.job.attempt_states import AttemptState, Ended, Running, Waiting
from batchline_operator.control.job.execution import ExecutionOptions, advance
from batchline_operator.control.job.in_chain import apply_job_requests
from batchline_operator.control.job.observing import JobView, StoreView
from batchline_operator.control.job.pod_actions import PodActions
from batchline_operator.control.job.pool_runners import PoolsView
from batchline_operator.control.missing_schedules import ScheduleExists, with_missing_schedules
from batchline_operator.control.notices.of_runs import with_notices
from batchline_operator.control.pods.pending import PodEvents, Refusal
from batchline_operator.control.pods.pod import Pod
from batchline_operator.control.queue.decide import AdmissionState
from batchline_operator.control.requests import AppliedRequests, apply_requests, has_unrefused_stop
from batchline_operator.control.rerun_on_change import rerun_status
from batchline_operator.control.resource import Chain, Job, Schedule, Spec
from batchline_operator.control.schedule.one_run_per_time import awaits_its_schedule, unrecorded_run_status
from batchline_operator.control.settings import Settings
from batchline_operator.control.ttl import expiry_time
from batchline_operator.control.waits import DateLookup, no_schedules


@dataclass(frozen=True)
class Observation:
    """Everything that a pass has read about a job."""

    job: Job
    spec: Spec[JobSpec]
    """The spec that the execution runs."""
    pods: Sequence[Pod] = ()
    """The pods of every job of this name. Includes those just gone, which may explain an attempt."""
    chain: Chain | None = None
    pod_events: Mapping[str, PodEvents] = field(default_factory=dict)
    """What Events say of the pods that are slow to start, by pod name."""
    refusals: Mapping[Attempt, Refusal] = field(default_factory=dict)
    """The API server's refusals to create pods, earlier in this pass."""
    store: StoreView = field(default_factory=StoreView)
    """The store's answers. Must cover `observing.attempts_to_inspect`, unless the server is away."""
    schedule: Schedule | None = None
    admission_state: Callable[[Job, str], AdmissionState] | None = None
    look_up_date: DateLookup = no_schedules
    look_up_list: item_lists.ListLookup = item_lists.no_store
    schedule_exists: ScheduleExists = lambda name: True
    has_policy: bool = False
    """Whether the admission policy is known to be in force."""
    pools: PoolsView = field(default_factory=PoolsView)
    behind: Waiting | None = None
    """Set if the store may have a later status of the job, and cannot be asked. It says why not."""
    arrival: input_files.Arrival = field(default_factory=input_files.Arrival)
    """What has become of the inputFiles, if the job waits for them."""


@dataclass(frozen=True)
class Decision:
    """A job's new status, and the actions that follow from it.

    Store the status first: it must have an attempt before its offer, and a result before its pod goes.
    """

    status: JobStatus
    unannotate: Sequence[str] = ()
    """Annotations to remove. If there are any, the pass does nothing else."""
    pass_up: Mapping[str, str | None] = field(default_factory=dict)
    """Annotations to set on the job's chain."""
    pods: PodActions = field(default_factory=PodActions)
    needs_server: bool = False
    wake_at: datetime | None = None
    expired: bool = False
    """Whether ttlSecondsAfterFinished has run out, so that the job is to be deleted."""
    wanted_runners: Mapping[str, int] = field(default_factory=dict)
    """How many more runners the job waits for, by pool."""
    may_run_ahead: bool = False
    """Whether the job has attempts in pools, and a store to keep a status that is yet to be written."""
    is_routine: bool = False
    """Whether every attempt waits, runs or has returned, so that no pod has anything to explain."""


def decide(observed: Observation, settings: Settings, now: datetime) -> Decision:
    """Decide a job's next status, and what to do with its pods."""
    decision = _decide_work(observed, settings, now)
    if observed.behind:
        decision = _while_behind(observed.job, observed.behind, decision, now)
    origins = Origins(observed.has_policy, observed.schedule, observed.chain)
    decision = replace(
        decision, status=with_audit(observed.job, observed.spec, decision.status, origins, now)
    )
    return with_notices(decision, observed.job, now, observed.schedule, observed.chain)


def _decide_work(observed: Observation, settings: Settings, now: datetime) -> Decision:
    job, store = observed.job, observed.store
    own_pods = [pod for pod in observed.pods if pod.job_uid == job.uid]
    deleted_jobs_pods = [pod for pod in observed.pods if pod.job_uid != job.uid]

    # 1. Take requests. They come first, since a restart or a rerun changes which attempts there are.
    if awaits_its_schedule(job, observed.schedule):
        return Decision(unrecorded_run_status(job, observed.schedule, now))
    applied = _take_requests(observed, own_pods, now)
    if applied is None:
        return Decision(job.status)
    if applied.remove:
        return Decision(job.status, unannotate=applied.remove)
    job = replace(job, status=applied.status)
    if waiting := recreated_runs.waiting_status(job, job.status, deleted_jobs_pods, now):
        return Decision(waiting, wake_at=now + recreated_runs.LOOK_AGAIN)
    spec = observed.spec if job.status.spec_hash else job.spec
    job = replace(job, status=input_files.with_arrival(job, job.status, spec, observed.arrival, now))
    if waiting := input_files.waiting_status(job, job.status, spec, observed.arrival, now):
        return Decision(waiting, wake_at=now + input_files.LOOK_AGAIN)

    # 2. Observe each active attempt, in the store and in its pod.
    if job.instance != observed.job.instance:
        store = replace(store, attempts={})
    view = JobView(job, own_pods, store, now, observed.pools.pods)
    job = replace(job, status=view.status_without_ended_pods())
    attempt_states = view.attempt_states(job.status, observed.pod_events, observed.refusals)

    # 3. Record the attempts' results, and route to the steps that follow.
    joblogs, groups = settings.joblogs, pod_reuse.groups(spec, settings.placement)
    options = ExecutionOptions(
        joblogs.part_bytes,
        joblogs.server.outage_seconds,
        store.default_mode,
        {*groups, *pool_runners.pools_by_step(spec)},
        observed.admission_state,
        observed.look_up_date,
        observed.pools.source_files or {},
        observed.look_up_list,
    )
    if pool_runners.pools_by_step(spec):
        # A new leader may learn what a deleted job of this name still runs only after this one has begun.
        pools, must_wait = observed.pools, any(pod.may_run_at(now) for pod in deleted_jobs_pods)
        pools = replace(pools, state_of=pool_runners.after_deleted_job) if must_wait else pools
        advanced, wanted = pool_runners.advance_in_pools(
            job, spec, attempt_states, now, options, pools, may_begin=bool(store.since)
        )
        if must_wait:
            advanced.wake_at, wanted = now + recreated_runs.LOOK_AGAIN, {}
    else:
        advanced, wanted = advance(job, spec, attempt_states, now, options), {}

    # 4. Plan the actions on pods.
    status, actions = pod_actions.plan(view, attempt_states, observed.refusals, advanced, spec, groups)

    # 5. Complete the status, for the caller to write.
    status = with_missing_schedules(status, spec, observed.schedule_exists)
    status = with_conditions(job, status, now.replace(microsecond=0))
    expires_at = expiry_time(job, status)
    expired = expires_at is not None and now >= expires_at
    wakes = [advanced.wake_at, actions.wake_at, None if expired else expires_at]
    return Decision(
        status,
        pass_up=applied.pass_up,
        pods=actions,
        needs_server=bool(advanced.active) or advanced.awaits_list,
        wake_at=min(filter(None, wakes), default=None),
        expired=expired,
        wanted_runners=wanted,
        may_run_ahead=bool(store.since and pool_runners.runners_named_by(status, spec)),
        is_routine=all(map(_is_routine, attempt_states.values())),
    )


def _is_routine(state: AttemptState) -> bool:
    return isinstance(state, Waiting | Running) or (isinstance(state, Ended) and state.result.returned)


def _while_behind(job: Job, absence: Waiting, decision: Decision, now: datetime) -> Decision:
    """All that may be done for a job whose steps may be ahead of its status: pass on a stop, and say why."""
    status = job.status
    if absence.cause:
        status = status.with_changes(reason=Reason.WAITING, message=shorten(absence.cause))
        status = with_conditions(job, status, now.replace(microsecond=0))
    return Decision(
        status,
        pods=PodActions(stops=decision.pods.stops),
        needs_server=True,
        wake_at=now + pod_actions.ABSENCE_POLL,
        wanted_runners=decision.wanted_runners,
    )


def _take_requests(
    observed: Observation, own_pods: Sequence[Pod], now: datetime
) -> AppliedRequests[JobStatus] | None:
    """Apply the job's requests, and then rerunOnChange. None if the job is to be left alone."""
    applied = apply_job_requests(
        observed.job, observed.spec, observed.chain, now, has_policy=observed.has_policy
    )
    # A new instance's runners know nothing of the last one's, so they must not overlap.
    if applied is None or applied.remove or any(pod.is_live(now) for pod in own_pods):
        return applied
    job = replace(observed.job, status=applied.status)
    fresh = rerun_status(job)
    if fresh is None:
        return applied
    if STOP in job.annotations and not has_unrefused_stop(job):
        return replace(applied, remove=[STOP])
    return replace(applied, status=apply_requests(replace(job, status=fresh), job.spec, now).status)
