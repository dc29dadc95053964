"""The one decision that the operator makes about a job. It depends on nothing but what is there now."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from batchline.flow.attempts import Attempt
from batchline_operator.api.annotation_keys import STOP
from batchline_operator.api.job import JobSpec
from batchline_operator.api.status import JobStatus
from batchline_operator.control import recreated_runs
from batchline_operator.control.job import pod_actions, pod_reuse
from batchline_operator.control.job.execution import ExecutionOptions, advance
from batchline_operator.control.job.in_chain import apply_job_requests
from batchline_operator.control.job.observing import JobView, StoreView
from batchline_operator.control.job.pod_actions import PodActions
from batchline_operator.control.pods.pending import PodEvents, Refusal
from batchline_operator.control.pods.pod import Pod
from batchline_operator.control.queue.decide import AdmissionState
from batchline_operator.control.requests import apply_requests, has_unrefused_stop
from batchline_operator.control.rerun_on_change import rerun_status
from batchline_operator.control.resource import Chain, Job, Schedule, Spec
from batchline_operator.control.schedule.one_run_per_time import awaits_its_schedule, unrecorded_run_status
from batchline_operator.control.settings import Settings
from batchline_operator.control.ttl import expiry_time


@dataclass(frozen=True)
class Observation:
    job: Job
    spec: Spec[JobSpec]
    """The spec that the execution runs."""
    pods: Sequence[Pod] = ()
    """With those that have just gone, whose last state may explain an attempt."""
    chain: Chain | None = None
    pod_events: Mapping[str, PodEvents] = field(default_factory=dict)
    """By pod name."""
    refusals: Mapping[Attempt, Refusal] = field(default_factory=dict)
    store: StoreView = field(default_factory=StoreView)
    """It must have the answers for `observing.to_inspect`, unless the server is away."""
    schedule: Schedule | None = None
    admission_state: Callable[[Job, str], AdmissionState] | None = None


@dataclass(frozen=True)
class Decision:
    """Store the status first: it must have an attempt before its offer, and a result before its pod goes."""

    status: JobStatus
    unannotate: Sequence[str] = ()
    pass_up: Mapping[str, str | None] = field(default_factory=dict)
    pods: PodActions = field(default_factory=PodActions)
    needs_server: bool = False
    wake_at: datetime | None = None
    expired: bool = False


def decide(seen: Observation, settings: Settings, now: datetime) -> Decision:
    job = seen.job
    if awaits_its_schedule(job, seen.schedule):
        return Decision(unrecorded_run_status(job, seen.schedule, now))
    applied = apply_job_requests(job, seen.spec, seen.chain, now)
    if applied is None:
        return Decision(job.status)
    if applied.remove:
        return Decision(job.status, unannotate=applied.remove)
    job = replace(job, status=applied.status)
    own, store = [pod for pod in seen.pods if pod.job_uid == job.uid], seen.store
    # A new instance's runners know nothing of the last one's, so they must not overlap.
    if not any(pod.is_live(now) for pod in own) and (fresh := rerun_status(job)):
        if STOP in job.annotations and not has_unrefused_stop(job):
            return Decision(seen.job.status, unannotate=[STOP])
        job = replace(job, status=apply_requests(replace(job, status=fresh), job.spec, now).status)
    if job.instance != seen.job.instance:
        store = replace(store, attempts={})
    others = [pod for pod in seen.pods if pod.job_uid != job.uid]
    if waiting := recreated_runs.waiting_status(job, job.status, others, now):
        return Decision(waiting, wake_at=now + recreated_runs.LOOK_AGAIN)
    spec = seen.spec if job.status.spec_hash else job.spec
    view = JobView(job, own, store, now)
    job = replace(job, status=view.status_without_lost_places())
    attempt_states = view.attempt_states(job.status, seen.pod_events, seen.refusals)
    joblogs, groups = settings.joblogs, pod_reuse.groups(spec, settings.placement)
    setting = ExecutionOptions(
        joblogs.part_bytes, joblogs.server.outage_seconds, store.default_mode, groups, seen.admission_state
    )
    moved = advance(job, spec, attempt_states, now, setting)
    status, actions = pod_actions.plan(view, attempt_states, seen.refusals, moved, spec, groups)
    end = expiry_time(job, status)
    wakes = [moved.wake_at, actions.wake_at, end if end and now < end else None]
    return Decision(
        status,
        pass_up=applied.pass_up,
        pods=actions,
        needs_server=bool(moved.active),
        wake_at=min(filter(None, wakes), default=None),
        expired=end is not None and now >= end,
    )
