"""Gives the attempts of steps in pools to the pools' idle runners.

1. An attempt gets a runner once the jobs before its own have theirs. `pool/assignments.py` has the order.
2. The status names the runner's pod, and the attempt is offered to it as to any reused pod.
3. An offer that is not taken in OFFER_LASTS is withdrawn. Once the store has then confirmed that the attempt
   has not begun, it has no runner again, and so can be stopped or given to another.
4. The wait is open-ended while the pool's runners are only busy. Otherwise startTimeoutSeconds limits it.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cache, lru_cache

from batchline.flow.attempts import Attempt
from batchline.flow.results import Phase
from batchline_operator.api.job import JobSpec
from batchline_operator.api.run_status import JobStatus
from batchline_operator.api.step_status import WorkStatus
from batchline_operator.api.store_messages import StoredAttempt
from batchline_operator.control.job.attempt_states import AttemptState, Waiting
from batchline_operator.control.job.execution import Advance, ExecutionOptions, advance
from batchline_operator.control.job.pool_waits import waiting_for
from batchline_operator.control.job.steps import with_pods, work_by_attempt
from batchline_operator.control.pods.pod import Pod
from batchline_operator.control.resource import Job, Spec

OFFER_LASTS = timedelta(seconds=3)


@dataclass(frozen=True)
class PoolState:
    """What a pool has for one job."""

    wait: Waiting
    """The state of an attempt that gets no runner."""
    free: Sequence[Pod] = ()
    """The idle runners that no other job uses, in the order in which to use them."""
    reserved: int = 0
    """How many runners the jobs that go before this one are waiting for."""


def missing_pool(pool: str, priority: int = 0) -> PoolState:
    return PoolState(waiting_for(pool, "There is no BatchPool of that name in this namespace.", timed=True))


def after_deleted_job(pool: str, priority: int) -> PoolState:
    return PoolState(waiting_for(pool, "An earlier attempt under this job's name is still ending."))


@dataclass(frozen=True)
class PoolsView:
    """What a pass over one job knows of the namespace's pools."""

    pods: Sequence[Pod] = ()
    """The pools' pods, with those that have just gone."""
    state_of: Callable[[str, int], PoolState] = missing_pool
    """Looks up a pool by its name, for a job of the given priority."""
    source_files: Mapping[str, str] | None = None
    """The execution's `sourceFrom` in base64, once its ConfigMaps exist."""


@lru_cache(maxsize=256)
def pools_by_step(spec: Spec[JobSpec]) -> Mapping[str, str]:
    return spec.parsed.pools if isinstance(spec.parsed, JobSpec) else {}


def priority_of(spec: Spec[JobSpec]) -> int:
    return spec.parsed.priority if isinstance(spec.parsed, JobSpec) else 0


def needs_config_maps(spec: Spec[JobSpec]) -> bool:
    """Whether an execution must copy its spec or its `sourceFrom` before anything of it begins."""
    return spec.inline_text is None or (isinstance(spec.parsed, JobSpec) and bool(spec.parsed.source_from))


def runners_named_by(status: JobStatus, spec: Spec[JobSpec]) -> dict[Attempt, str | None]:
    """The active attempts of the steps in pools, each with the name of its runner's pod if it has one."""
    pools = pools_by_step(spec)
    return {each: work.pod for each, work in work_by_attempt(status).items() if each.step in pools}


def offer_stands(since: datetime | None, stored: StoredAttempt, status: JobStatus, now: datetime) -> bool:
    """Whether to leave an offer that has not been taken. `since` is None for an earlier leader's.

    Another runner would not cure the volume's trouble, so that wait goes on until startTimeoutSeconds.
    """
    return since is not None and (now < since + OFFER_LASTS or bool(stored.trouble and not status.stop))


def advance_in_pools(
    job: Job,
    spec: Spec[JobSpec],
    attempt_states: Mapping[Attempt, AttemptState],
    now: datetime,
    options: ExecutionOptions,
    pools: PoolsView,
    *,
    may_begin: bool,
) -> tuple[Advance, Mapping[str, int]]:
    """As `advance`, and give runners to the attempts that lack one, if the server lets attempts begin.

    Also returns how many more runners the job waits for, by pool.
    """
    if pools.source_files is None and needs_config_maps(spec):
        advanced = advance(job, spec, attempt_states, now, options)
        return replace(advanced, due=[task for task in advanced.due if not task.pool]), {}
    state_of = cache(lambda pool: pools.state_of(pool, priority_of(spec)))
    by_step, states = pools_by_step(spec), dict(attempt_states)
    for attempt, pod in runners_named_by(job.status, spec).items():
        if not pod and attempt not in states:
            states[attempt] = state_of(by_step[attempt.step]).wait
    advanced = advance(job, spec, states, now, options)
    active = work_by_attempt(advanced.status)
    lacking = {
        task.attempt: task.pool for task in advanced.due if task.pool and _lacks_runner(active[task.attempt])
    }
    given = _choose(lacking, {work.pod for work in active.values()}, state_of) if may_begin else {}
    advanced.status = with_pods(advanced.status, {attempt: pod.name for attempt, pod in given.items()})
    # The same write says who waits, and who no longer does.
    news = {each: Waiting(node=pod.node) for each, pod in given.items() if active[each].reason}
    news |= {
        each: state_of(pool).wait
        for each, pool in lacking.items()
        if each not in states and each not in given
    }
    if news:
        current = {each: states[each] for each in active if each in states and each not in given}
        advanced = advance(job.with_status(advanced.status), spec, current | news, now, options)
    return advanced, Counter(pool for each, pool in lacking.items() if each not in given)


def _lacks_runner(work: WorkStatus) -> bool:
    return not work.pod and work.phase is not Phase.RUNNING


def _choose(
    lacking: Mapping[Attempt, str], used: Collection[str | None], state_of: Callable[[str], PoolState]
) -> dict[Attempt, Pod]:
    """Give each attempt in turn a free runner of its pool, leaving those that other jobs are due."""
    free = {
        pool: [pod for pod in state_of(pool).free if pod.name not in used] for pool in {*lacking.values()}
    }
    return {
        each: free[pool].pop(0) for each, pool in lacking.items() if len(free[pool]) > state_of(pool).reserved
    }
