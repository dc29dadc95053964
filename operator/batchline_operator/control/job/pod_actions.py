"""Matches a job's attempts with its pods: which to create, offer an attempt to, stop, dismiss or delete.

An attempt is bound to one pod: the one that took it, or else an idle pod that the status names for it, or
else the pod of its own name. A pod that is bound to no active attempt is reused, dismissed or deleted, unless
it is a pool's.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from batchline.flow.attempts import Attempt
from batchline.flow.results import Phase
from batchline.protocol.task import AttemptKey, Task
from batchline_operator.api.job import JobSpec
from batchline_operator.api.run_status import JobStatus
from batchline_operator.api.store_messages import Offers
from batchline_operator.control.job import pod_reuse
from batchline_operator.control.job.attempt_states import AttemptState, PodLeaving, Running
from batchline_operator.control.job.execution import Advance
from batchline_operator.control.job.observing import EXIT_REASON_WAIT, NOT_BEGUN, JobView
from batchline_operator.control.job.pod_removal import Retention, exit_due
from batchline_operator.control.job.pool_runners import OFFER_LASTS
from batchline_operator.control.job.steps import with_pods, work_by_attempt
from batchline_operator.control.pods.pending import QUOTA_POLL, Refusal, next_poll
from batchline_operator.control.pods.pod import Pod
from batchline_operator.control.resource import Spec

# No watch reports why the server is away, so that is polled.
ABSENCE_POLL = timedelta(seconds=3)


@dataclass(frozen=True)
class PodActions:
    """What a pass does with a job's pods, once the status is stored."""

    offers: Offers | None = None
    """None leaves the server's offers as they are."""
    stops: Sequence[tuple[Pod, str]] = ()
    """The pods to stop, each with the value for its annotation."""
    readdress: Sequence[Pod] = ()
    """The pods whose address or certificate for the server is out of date."""
    delete: Sequence[Pod] = ()
    force_delete: Sequence[Pod] = ()
    create: Sequence[Task] = ()
    wake_at: datetime | None = None
    """When the pods need another pass, even if nothing changes."""


def plan(
    view: JobView,
    attempt_states: Mapping[Attempt, AttemptState],
    refusals: Mapping[Attempt, Refusal],
    advanced: Advance,
    spec: Spec[JobSpec],
    groups: pod_reuse.Groups,
) -> tuple[JobStatus, PodActions]:
    """Plan the actions on a job's pods. Also returns the status, which now names the pods that are reused."""
    before = _Bindings(view, attempt_states, advanced, advanced.status)
    idle = [pod for pod in before.unbound if pod_reuse.is_idle(pod, view.last_records.get(pod.uid), groups)]
    reused = pod_reuse.assign(before.without_node(), idle, groups, view.now) if idle else {}
    status = with_pods(advanced.status, {attempt: pod.name for attempt, pod in reused.items()})
    bindings = _Bindings(view, attempt_states, advanced, status) if reused else before
    delete, address = bindings.to_delete(spec), view.store.address
    dismissed = [pod.uid for pod in idle if pod.uid not in bindings.attempt_in]
    return status, PodActions(
        offers=None if view.store.absence or advanced.held else Offers(bindings.to_offer(), dismissed),
        stops=bindings.to_stop(sparing={pod.uid for pod in delete}),
        readdress=[pod for pod in view.existing_pods if pod.needs_address(address)],
        delete=[*delete, *(pod for pod in view.earlier_instance_pods if not (pod.may_run or pod.deleting))],
        force_delete=[pod for pod in view.existing_pods if pod.is_overdue(view.now) and not pod.forced],
        create=bindings.to_create(),
        wake_at=min(
            (time for time in bindings.wake_times(refusals) if time and time > view.now), default=None
        ),
    )


class _Bindings:
    """The active attempts of one status, each with its pod if it has one."""

    def __init__(
        self,
        view: JobView,
        attempt_states: Mapping[Attempt, AttemptState],
        advanced: Advance,
        status: JobStatus,
    ) -> None:
        self._view, self._attempt_states, self._status, self._stops = (
            view,
            attempt_states,
            status,
            advanced.active,
        )
        self._work, self._due = work_by_attempt(status), {task.attempt: task for task in advanced.due}
        self._held = advanced.held
        pods = ((attempt, view.pod_for(attempt, work)) for attempt, work in self._work.items())
        self._pods = {attempt: pod for attempt, pod in pods if pod and not pod.is_gone}
        self.attempt_in = {pod.uid: attempt for attempt, pod in self._pods.items()}
        """Each bound pod's attempt, by pod UID."""
        self.unbound = [pod for pod in view.existing_pods if pod.uid not in self.attempt_in]
        self._oldest_given_up = min(
            (pod.attempt.execution for pod in self.unbound if self._may_be_working(pod)), default=None
        )

    def without_node(self) -> list[Attempt]:
        """The attempts that could use an idle pod: those with no pod, then those whose pods have no node."""
        free = [each for each in self._due if self._may_begin(each) and not self._work[each].pod]
        return [
            *(each for each in free if each not in self._pods),
            *(each for each in free if each in self._pods and self._pods[each].unschedulable),
        ]

    def to_create(self) -> list[Task]:
        """The tasks that need a new pod. The store must first confirm that the attempt has not begun.

        No pod is made while the server shuts down, since under a quota it could take the next server's room.
        """
        return [
            task
            for attempt, task in self._due.items()
            if self._view.store.since and self._view.store.has_not_begun(attempt) and self._may_begin(attempt)
            if attempt not in self._pods and attempt not in self._attempt_states and not task.pool
        ]

    def to_offer(self) -> dict[str, Task]:
        """The tasks to offer, by pod UID. A begun attempt stays on offer, in case the answer was lost."""
        return {
            pod.uid: self._due[attempt]
            for attempt, pod in self._pods.items()
            if attempt in self._due and pod.is_live(self._view.now)
            if self._is_on_record(attempt) or self._may_begin(attempt)
        }

    def to_stop(self, sparing: set[str]) -> list[tuple[Pod, str]]:
        instance = self._status.instance or ""
        stops = (
            (pod, stop.only_for(AttemptKey(instance, attempt)) if pod.pool else stop.value)
            for attempt, pod in self._pods.items()
            if pod.may_run and not pod.deleting and pod.uid not in sparing
            if (stop := self._stops[attempt])
        )
        return [(pod, value) for pod, value in stops if pod.stop != value]

    def to_delete(self, spec: Spec[JobSpec]) -> list[Pod]:
        retention, view = Retention(self._status, spec), self._view
        unneeded = [
            *(pod for attempt, pod in self._pods.items() if not self._is_needed(pod, attempt)),
            *(
                pod
                for pod in self.unbound
                if not retention.keeps(pod, view.last_records.get(pod.uid), view.now)
            ),
        ]
        return [pod for pod in unneeded if not pod.deleting]

    def wake_times(self, refusals: Mapping[Attempt, Refusal]) -> Iterator[datetime | None]:
        """The times at which to look again. Events are not watched, so a wait is polled."""
        view, now = self._view, self._view.now
        yield from (pod.given_up_at for pod in view.existing_pods)
        yield from (exit_due(view.last_records.get(pod.uid)) for pod in self.unbound if pod.may_run)
        for attempt, work in self._work.items():
            pod, stored = self._pods.get(attempt), view.store.attempts.get(attempt, NOT_BEGUN)
            if pod and pod.may_run and stored.record and stored.record.ended:
                yield stored.record.ended + EXIT_REASON_WAIT
            elif pod and pod.may_run and not (stored.record or pod.deleting):
                yield now + OFFER_LASTS if pod.pool else next_poll(pod.created, now)
            if view.store.absence:
                yield max(now + ABSENCE_POLL, next_poll(work.due_time or now, now))
            elif refusal := refusals.get(attempt):
                # A quota change wakes its jobs oldest first, and frequent polls would upset that.
                yield now + QUOTA_POLL if refusal.is_for_quota else next_poll(work.due_time or now, now)
            elif stored.record and view.needs_inspection(attempt, work):
                yield now + ABSENCE_POLL

    def _is_on_record(self, attempt: Attempt) -> bool:
        return self._view.store.attempts.get(attempt, NOT_BEGUN).record is not None

    def _may_begin(self, attempt: Attempt) -> bool:
        """Whether an attempt has yet to begin, and no given-up pod may still run an earlier attempt."""
        if self._is_on_record(attempt) or self._work[attempt].phase is Phase.RUNNING:
            return False
        oldest = self._oldest_given_up
        return oldest is None or (attempt.number == 1 and attempt.execution <= oldest)

    def _may_be_working(self, pod: Pod) -> bool:
        last = self._view.last_records.get(pod.uid)
        return pod.is_live(self._view.now) and not (last and last.result)

    def _is_needed(self, pod: Pod, attempt: Attempt) -> bool:
        state = self._attempt_states.get(attempt)
        if not pod.may_run:  # A pod that took nothing is deleted, so that another can have its name.
            return bool(pod.pool) or not isinstance(state, PodLeaving)
        if pod.out_of_touch and self._stops[attempt]:  # A stop cannot wait for the node.
            return False
        is_wanted = attempt in self._due or attempt in self._held
        return is_wanted or isinstance(state, Running) or not pod.has_yet_to_start
