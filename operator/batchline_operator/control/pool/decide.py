"""The decision about a BatchPool: how many runners to start, which to delete, and its status.

1. A pool has a runner for each attempt that has one or waits for one, within `runners.min` and `runners.max`.
2. A runner that a job uses is never deleted. Another is deleted if its settings are out of date, if its pool
   has gone or has too many, or after idleSeconds if the pool can spare it.
3. A runner that has an attempt of a deleted job is deleted, which stops the step as it would in its own pod.
4. A runner that fails to start is kept as the evidence, and another is tried after RETRY_AFTER.
5. A runner that is up and has not asked for work in LONGEST_SILENCE is replaced.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from batchline.protocol.report import shorten
from batchline_operator.api.pool import WAITING_JOBS_KEPT, PoolSpec, PoolStatus
from batchline_operator.control.conditions import with_readiness
from batchline_operator.control.job.observing import StoreView
from batchline_operator.control.pods.pending import PodEvents, Refusal, next_poll
from batchline_operator.control.pods.pod import Pod
from batchline_operator.control.pool import troubles
from batchline_operator.control.pool.assignments import Assignments
from batchline_operator.control.pool.troubles import RETRY_AFTER, StartRecord, Trouble
from batchline_operator.control.resource import Pool

LONGEST_SILENCE = timedelta(minutes=10)
LOOK_AGAIN = timedelta(seconds=1)


@dataclass(frozen=True)
class Observation:
    name: str
    pool: Pool | None
    """None if the pool has been deleted."""
    settings: str = ""
    """The hash that a runner made now would have."""
    pods: Sequence[Pod] = ()
    assignments: Assignments = field(default_factory=Assignments)
    store: StoreView = field(default_factory=StoreView)
    knows_all_jobs: Callable[[], bool] = lambda: True
    """Whether `assignments` has every job that may use a runner, which takes a new leader a moment."""
    refusal: Refusal | None = None
    """The API server's recent refusal to create a runner."""
    pod_events: PodEvents = field(default_factory=PodEvents)
    """What Events say of the oldest pod that is slow to start."""
    starts: StartRecord = field(default_factory=StartRecord)


@dataclass(frozen=True)
class Decision:
    status: PoolStatus | None = None
    trouble: Trouble = field(default_factory=Trouble)
    """What the jobs that wait are told."""
    create: int = 0
    delete: Sequence[Pod] = ()
    force_delete: Sequence[Pod] = ()
    wake_at: datetime | None = None


def decide(seen: Observation, now: datetime) -> Decision:
    parsed = seen.pool and not seen.pool.deleting and seen.pool.spec.parsed
    runners = _Runners(seen, parsed if isinstance(parsed, PoolSpec) else None, now)
    delete, wakes = runners.to_delete(), runners.wake_times()
    if delete and not seen.knows_all_jobs():
        delete, wakes = [], [*wakes, now + LOOK_AGAIN]
    trouble = runners.trouble()
    return Decision(
        runners.status(seen.pool, trouble) if seen.pool else None,
        trouble,
        runners.to_create(),
        delete,
        [pod for pod in seen.pods if pod.is_overdue(now) and not pod.forced],
        min((time for time in wakes if time and time > now), default=None),
    )


class _Runners:
    """A pool's pods, sorted by what they are doing. With no usable spec, none of them is current."""

    def __init__(self, seen: Observation, spec: PoolSpec | None, now: datetime) -> None:
        self._seen, self._spec, self._now = seen, spec, now
        assignments, self._users = seen.assignments, seen.assignments.users(seen.pods)
        self._waiting = assignments.waiting(seen.name)
        abandoned = {pod.name for pod in assignments.abandoned(seen.pods)}
        live = [pod for pod in seen.pods if pod.may_run and not pod.deleting]
        self._busy = [pod for pod in live if pod.name in self._users]
        spare = [
            p for p in live if self._is_current(p) and p.name not in self._users and p.name not in abandoned
        ]
        self._idle = [pod for pod in spare if assignments.is_idle(pod)]
        self._starting = [pod for pod in spare if not assignments.is_idle(pod)]
        self._working = [*filter(self._is_current, self._busy), *self._idle]
        failed = (pod for pod in seen.pods if self._is_current(pod) and seen.starts.failed_to_start(pod))
        self._failed = max(failed, key=_end_time, default=None)
        if self._failed and self._working and now >= _end_time(self._failed) + RETRY_AFTER:
            self._failed = None

    def to_create(self) -> int:
        seen, failed = self._seen, self._failed
        if not seen.store.since or seen.refusal or (failed and self._now < _end_time(failed) + RETRY_AFTER):
            return 0
        missing = max(0, self._wanted() - self._count())
        return min(missing, int(not self._starting)) if failed else missing

    def to_delete(self) -> list[Pod]:
        kept = {pod.name for pod in (*self._idle, *self._starting, *filter(None, [self._failed]))}
        kept -= {pod.name for pod in (*self._surplus(), *filter(self._is_hung, self._starting))}
        return [p for p in self._seen.pods if not (p.name in kept or p.name in self._users or p.deleting)]

    def wake_times(self) -> list[datetime | None]:
        return [
            *(pod.given_up_at for pod in self._seen.pods),
            *map(self._end_of_idle_time, self._unwanted()),
            *(next_poll(self._unused_since(pod), self._now) for pod in self._starting),
            _end_time(self._failed) + RETRY_AFTER if self._failed else None,
        ]

    def trouble(self) -> Trouble:
        """Why the pool lacks a runner. While some runner works, that stalls nothing and fails no job."""
        seen, oldest = self._seen, min(self._starting, key=lambda pod: pod.created, default=None)
        if self._spec is None:
            return troubles.of_spec(seen.pool)
        if self._failed:
            found = troubles.of_failed_pod(self._failed)
        elif seen.store.absence:
            found = Trouble(seen.store.absence.cause, seen.store.absence.timed)
        elif seen.refusal:
            found = troubles.of_refusal(seen.refusal)
        elif oldest:
            found = troubles.of_starting_pod(oldest, seen.pod_events, self._now - self._unused_since(oldest))
        else:
            found = Trouble()
        if self._working:
            return Trouble(found.message, traceback=found.traceback)
        # Replacing a runner that never came up must not start the clocks of the waiting jobs again.
        return Trouble(timed=True) if seen.starts.early_ends and not found.message else found

    def status(self, pool: Pool, trouble: Trouble) -> PoolStatus:
        status = pool.status.with_changes(
            runners=self._count(),
            busy=len(self._busy),
            idle=len(self._idle),
            waiting=len(self._waiting),
            waiting_jobs=[each.job for each in self._waiting[:WAITING_JOBS_KEPT]],
            message=shorten(trouble.message),
            traceback=trouble.traceback,
        )
        needed, starting = self._least_current(), None
        if len(self._working) < needed:
            starting = f"{len(self._working)} of {needed} runners are up. {trouble.message}".strip()
        stalled = (trouble.reason, trouble.message) if trouble.reason else None
        return with_readiness(pool, status, self._now, stalled, starting=starting)

    def _is_current(self, pod: Pod) -> bool:
        return self._spec is not None and pod.settings == self._seen.settings and not pod.out_of_touch

    def _is_hung(self, pod: Pod) -> bool:
        is_silent = self._now >= self._unused_since(pod) + LONGEST_SILENCE
        return is_silent and bool(pod.running_since and self._seen.store.since)

    def _count(self) -> int:
        return len(self._busy) + len(self._idle) + len(self._starting)

    def _count_outdated(self) -> int:
        return sum(not self._is_current(pod) for pod in self._busy)

    def _least_current(self) -> int:
        """`runners.min`, less those for which the busy runners from before an edit leave no room."""
        counts = self._spec and self._spec.runners
        return min(counts.min, counts.limit - self._count_outdated()) if counts else 0

    def _wanted(self) -> int:
        if self._spec is None:
            return 0
        demand = len(self._busy) + sum(each.wanted[self._seen.name] for each in self._waiting)
        return min(max(demand, self._least_current() + self._count_outdated()), self._spec.runners.limit)

    def _unwanted(self) -> list[Pod]:
        """The runners that the pool could do without, in the order in which they should go."""
        spare = [*sorted(self._idle, key=_age_order), *sorted(self._starting, key=_age_order)]
        return spare[::-1][: max(0, self._count() - self._wanted())]

    def _surplus(self) -> list[Pod]:
        over_limit = self._count() - self._spec.runners.limit if self._spec else 0
        return [
            pod
            for number, pod in enumerate(self._unwanted())
            if number < over_limit or self._now >= self._end_of_idle_time(pod)
        ]

    def _end_of_idle_time(self, pod: Pod) -> datetime:
        return self._unused_since(pod) + timedelta(seconds=self._spec.idle_seconds if self._spec else 0)

    def _unused_since(self, pod: Pod) -> datetime:
        used = self._seen.assignments.last_used.get(pod.name)
        return max(filter(None, [pod.created, pod.running_since, used, self._seen.store.since]))


def _age_order(pod: Pod) -> tuple[datetime, str]:
    return pod.created, pod.name


def _end_time(pod: Pod) -> datetime:
    return (pod.exit and pod.exit.finished) or pod.created
