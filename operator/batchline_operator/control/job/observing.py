"""Works out each attempt's state. The store says what it did, and its pod explains a missing result."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from batchline.flow.attempts import Attempt
from batchline.flow.results import Phase, Reason, Result, failed
from batchline.protocol.task import WorkDirMode
from batchline_operator.api.run_status import JobStatus
from batchline_operator.api.step_status import PodEnding, WorkStatus
from batchline_operator.api.store_messages import StoredAttempt
from batchline_operator.control import names
from batchline_operator.control.job import evictions, retries
from batchline_operator.control.job.attempt_states import (
    AttemptState,
    Ended,
    PodLeaving,
    Running,
    Unknown,
    Waiting,
)
from batchline_operator.control.job.pod_reuse import last_records
from batchline_operator.control.job.steps import with_pods, work_by_attempt
from batchline_operator.control.pods import termination
from batchline_operator.control.pods.pending import (
    PodEvents,
    Refusal,
    state_after_refusal,
    state_while_pending,
)
from batchline_operator.control.pods.pod import Pod
from batchline_operator.control.resource import Job
from batchline_operator.control.store_server.absence import REPLACED
from batchline_operator.control.store_server.network_policy import UNREACHABLE

# A runner takes its attempt within a second, unless its node is very busy.
TIME_TO_TAKE = timedelta(seconds=20)
# How long to wait for a container's exit reason, after its runner has stored a result.
EXIT_REASON_WAIT = timedelta(seconds=15)

NOT_BEGUN = StoredAttempt()
VANISHED = PodEnding(
    reason=Reason.LOST, message="The step's pod vanished while it ran, and it left no result."
)
WAITING_FOR_OLD_POD = Waiting("It waits for a pod from before the upgrade to end.")


@dataclass(frozen=True)
class StoreView:
    """What the operator knows of one job from the namespace's store server."""

    attempts: Mapping[Attempt, StoredAttempt] = field(default_factory=dict)
    """The store's answers for the active attempts, and for the last attempt of each live pod."""
    absence: Waiting | None = None
    """Why the server cannot be asked, if it cannot. It has no cause for the first few seconds."""
    address: str = ""
    """The server's address and certificate, in the form that a runner needs."""
    since: datetime | None = None
    """Since when the server has been handing out attempts. None while it is shutting down."""
    is_shared: bool = False
    """Whether the claim is ReadWriteMany."""
    withdrawn: Collection[Attempt] = ()
    """The attempts that were no longer on offer when the store was asked about them."""

    def has_not_begun(self, attempt: Attempt) -> bool:
        """Whether the store has confirmed that the attempt has not begun."""
        stored = self.attempts.get(attempt)
        return stored is not None and not (stored.record or stored.failure)

    @property
    def default_mode(self) -> WorkDirMode:
        return "Shared" if self.is_shared else "Copied"


class JobView:
    """A job's pods at one moment, and what they and the store show of its attempts."""

    def __init__(
        self, job: Job, pods: Sequence[Pod], store: StoreView, now: datetime, pool_pods: Sequence[Pod] = ()
    ) -> None:
        """`pods` are the job's own, and `pool_pods` those of its pools, both with any that have just gone."""
        # A runner that predates the server starts later steps itself, so records count only after it ends.
        if any(pod.predates_server and pod.is_live(now) for pod in pods):
            store = replace(store, attempts={}, absence=WAITING_FOR_OLD_POD)
        self._job, self.store, self.now = job, store, now
        self._by_uid = {pod.uid: pod for pod in pods if pod.name == names.pod(job, pod.attempt)}
        self.existing_pods = [pod for pod in self._by_uid.values() if not pod.is_gone]
        # A pod that has gone gives way to its successor, which has the same name.
        self._by_name = {pod.name: pod for pod in (*reversed(self._by_uid.values()), *self.existing_pods)}
        self.earlier_instance_pods = [pod for pod in pods if pod.uid not in self._by_uid and not pod.is_gone]
        for pod in (termination.as_seen_by(each, job.instance) for each in pool_pods):
            self._by_uid[pod.uid] = self._by_name[pod.name] = pod
        self.last_records = last_records(store.attempts.values())

    def pod_for(self, attempt: Attempt, work: WorkStatus) -> Pod | None:
        """The pod that took the attempt, or else the pod that is meant to. It may have just gone."""
        if runner := self.store.attempts.get(attempt, NOT_BEGUN).runner:
            return self._by_uid.get(runner)
        return self._by_name.get(work.pod or names.pod(self._job, attempt))

    def needs_inspection(self, attempt: Attempt, work: WorkStatus) -> bool:
        """Whether to ask the store: it has said nothing, or nothing final while the pod is not live."""
        stored = self.store.attempts.get(attempt)
        return not (stored and (stored.result or stored.fenced or self._has_live_pod(attempt, work)))

    def status_without_ended_pods(self) -> JobStatus:
        """The job's status, in which an attempt no longer names a shared pod that will never take it."""
        lost = [
            attempt
            for attempt, work in work_by_attempt(self._job.status).items()
            if work.pod and self.store.has_not_begun(attempt)
            if attempt in self.store.withdrawn or not self._has_live_pod(attempt, work)
            if not _start_time_without_record(attempt, work, self.pod_for(attempt, work))
        ]
        return with_pods(self._job.status, dict.fromkeys(lost))

    def attempt_states(
        self, status: JobStatus, pod_events: Mapping[str, PodEvents], refusals: Mapping[Attempt, Refusal]
    ) -> dict[Attempt, AttemptState]:
        """The state of each active attempt. An attempt that only needs a pod to be created is left out."""
        found: dict[Attempt, AttemptState] = {}
        for attempt, work in work_by_attempt(status).items():
            pod = self.pod_for(attempt, work)
            events = pod_events.get(pod.name if pod else "", PodEvents())
            if state := observe_attempt(attempt, work, pod, self.store, events, self.now):
                found[attempt] = state
            elif self.store.since is None:
                found[attempt] = Waiting(REPLACED.cause, has_no_runner=True)
            elif attempt in refusals:
                found[attempt] = state_after_refusal(refusals[attempt])
        return found

    def _has_live_pod(self, attempt: Attempt, work: WorkStatus) -> bool:
        pod = self.pod_for(attempt, work)
        return pod is not None and pod.is_live(self.now)


def attempts_to_inspect(
    job: Job, pods: Sequence[Pod], store: StoreView, now: datetime, pool_pods: Sequence[Pod] = ()
) -> dict[Attempt, int]:
    """The attempts to ask the store about before deciding, each with its step's `since`.

    Ask after looking at the pods. What the store then says of an attempt whose pod has ended is final.
    """
    view, since = (
        JobView(job, pods, store, now, pool_pods),
        {step.name: step.since for step in job.status.steps},
    )
    active = {} if view.store.absence else work_by_attempt(job.status)
    return {each: since[each.step] for each, work in active.items() if view.needs_inspection(each, work)}


def observe_attempt(
    attempt: Attempt,
    work: WorkStatus,
    pod: Pod | None,
    store: StoreView,
    pod_events: PodEvents,
    now: datetime,
) -> AttemptState | None:
    """The state of an attempt, or None if it has not begun and has no pod. `pod` may have just gone."""
    stored = store.attempts.get(attempt)
    if stored is None:
        return _state_without_store(attempt, work, pod, store.absence or Waiting(), pod_events, now)
    record, node = stored.record, pod.node if pod else None
    live = pod if pod and pod.is_live(now) else None
    if record and record.result:
        if (
            live
            and termination.awaits_container_exit(record.result)
            and now < (record.ended or now) + EXIT_REASON_WAIT
        ):
            return Running(record.started, node)
        result = termination.with_pod_cause(record.result, pod) if pod else record.result
        return Ended(result, record.started, record.ended, node)
    if stored.failure:
        return Ended(stored.failure, node=node)
    started = record.started if record else _start_time_without_record(attempt, work, pod)
    if started is None:
        return (
            _state_before_taken(attempt, work, pod, store, pod_events, now)
            if pod and not pod.is_gone
            else None
        )
    if live and not stored.fenced:
        return Running(started, node, _node_trouble(live) or stored.trouble)
    if record and not stored.fenced:  # Its pod has gone since the store was asked, so it can still write.
        return Unknown("", node)
    return _end_without_result(attempt, work, pod, stored, started)


def _start_time_without_record(attempt: Attempt, work: WorkStatus, pod: Pod | None) -> datetime | None:
    """When an attempt began, going by its status or its pod, since a replaced claim has no record."""
    if record := pod and termination.reported_record(pod, attempt):
        return record.started
    if work.phase is Phase.RUNNING or (work.pod_ending and work.pod_ending.finished):
        return work.start_time or work.due_time
    return None


def _state_before_taken(
    attempt: Attempt, work: WorkStatus, pod: Pod, store: StoreView, pod_events: PodEvents, now: datetime
) -> AttemptState:
    """The state of an attempt that has a pod, whose runner has not taken it."""
    if pod.pool:  # Its offer is soon withdrawn, and no time limit may end the attempt before that.
        trouble = store.attempts[attempt].trouble
        return Waiting(trouble, True, None if trouble else now, pod.node)
    if pod.forced and pod.is_overdue(now):  # No other pod can take its name.
        return Ended(
            failed(Reason.LOST, "The step's pod was deleted, but a finalizer holds it."), node=pod.node
        )
    exited = termination.exited_without_taking(pod, attempt)
    if leaving := evictions.state_before_start(pod, exited_without_taking=exited):
        return leaving
    if ending := termination.explain(pod, attempt, begun=False):
        return Ended(failed(ending.reason, ending.message), node=pod.node)
    if not pod.running_since:
        return state_while_pending(pod, pod_events)
    if pod.out_of_touch or store.since is None:
        return Waiting(_node_trouble(pod) or REPLACED.cause, node=pod.node)
    since = max(pod.running_since, store.since, work.due_time or store.since)
    cause = store.attempts[attempt].trouble or (UNREACHABLE if now >= since + TIME_TO_TAKE else "")
    return Waiting(cause, True, since, pod.node)


def _end_without_result(
    attempt: Attempt, work: WorkStatus, pod: Pod | None, stored: StoredAttempt, started: datetime
) -> Ended:
    """The end of an attempt that began and left no result in the store, as its pod explains it."""
    # The store gave the attempt to this runner, and the server's answer never reached the runner.
    if pod and stored.runner == pod.uid and termination.exited_without_taking(pod, attempt):
        return Ended(evictions.TASK_NOT_RECEIVED, node=pod.node)
    ending = (pod and termination.explain(pod, attempt, begun=True)) or work.pod_ending or VANISHED
    result = (pod and termination.unfinished_result(pod, attempt)) or failed(ending.reason, ending.message)
    result = replace(
        result.noting(stored.trouble if stored.fenced and not stored.runner else ""),
        checkpointed=result.checkpointed or stored.checkpointed,
        items=stored.items or result.items,
        usage=termination.usage_of(pod, attempt) if pod else None,
    )
    may_retry, note = retries.judge_lost_attempt(work, stored, ending)
    ended = pod.exit.finished if pod and pod.exit else None
    return Ended(result.noting(note), started, ended, pod.node if pod else None, may_retry, ending.finished)


def _state_without_store(
    attempt: Attempt,
    work: WorkStatus,
    pod: Pod | None,
    absence: Waiting,
    pod_events: PodEvents,
    now: datetime,
) -> AttemptState:
    """The state of an attempt from its pod and status alone, when the store has said nothing of it."""
    has_begun = work.phase is Phase.RUNNING
    if pod and pod.is_live(now):
        if pod.predates_server and pod.running_since:
            return Running(pod.running_since, pod.node, _node_trouble(pod))
        if has_begun or pod.running_since:
            return Unknown(_node_trouble(pod) or absence.cause, pod.node)
        return PodLeaving() if pod.deleting else state_while_pending(pod, pod_events)
    if pod and (result := termination.unfinished_result(pod, attempt)) and _needs_no_store(result):
        assert pod.exit
        return Ended(result, work.start_time or pod.exit.started, pod.exit.finished, pod.node)
    had_runner = work.server_was_away or (pod is not None and (pod.exit or pod.running_since))
    if (
        has_begun
        or work.pod_ending
        or (had_runner and not (pod and termination.exited_without_taking(pod, attempt)))
    ):
        ending = termination.explain(pod, attempt, begun=True) if pod else None
        is_stored = pod is not None and termination.has_stored(pod, attempt)
        return Unknown(
            absence.cause, pod.node if pod else None, ending, pod_has_ended=True, is_stored=is_stored
        )
    return replace(absence, has_no_runner=True)


def _needs_no_store(result: Result) -> bool:
    """Whether a reported result can be acted on, since the store could not change what follows."""
    return result.phase is Phase.STOPPED or result.resumable


def _node_trouble(pod: Pod) -> str:
    if not pod.out_of_touch:
        return ""
    when = (
        f"at {pod.deletion_deadline:%Y-%m-%dT%H:%M:%SZ}"
        if pod.deletion_deadline
        else "once Kubernetes has evicted its pod"
    )
    return f"Node {pod.node} is not responding. Unless it returns, the step is given up {when}."
