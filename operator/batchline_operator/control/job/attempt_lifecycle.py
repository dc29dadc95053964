"""Follows one step or partition through its attempts: waiting, running, retrying, resuming and ending."""

from __future__ import annotations

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any, TypeVar

from batchline.flow.attempts import Attempt
from batchline.flow.plan import Node
from batchline.flow.results import PAST_DEADLINE, Counts, Phase, Reason, Result, failed, stopped
from batchline.flow.routing import may_retry
from batchline.protocol.report import shorten
from batchline.protocol.runner_paths import Stop
from batchline_operator.api.status import ItemCounts, PartitionStatus, WorkStatus
from batchline_operator.api.step import Step
from batchline_operator.control.flow_status import with_result
from batchline_operator.control.job.attempt_states import (
    AttemptState,
    Ended,
    Leaving,
    Running,
    Unknown,
    Waiting,
)

W = TypeVar("W", bound=WorkStatus)

LONGEST_BACKOFF_SECONDS = 3600
EVICTIONS = 10
STALLED_RESUMES = 10
RUNNER_GONE = stopped(Reason.KILLED, "A forced stop was requested, and the step's runner is gone.")


@dataclass(frozen=True)
class StepContext:
    """What holds for a step's attempts at this moment."""

    step: Step
    node: Node
    now: datetime
    stop: Stop | None = None
    deadline: datetime | None = None
    hurried: bool = False
    """It is a `finally` step of a job that is stopping, so no wait may be endless."""
    reusing: bool = False
    """Its pod may be given other attempts afterwards."""

    @property
    def overdue(self) -> bool:
        return self.deadline is not None and self.now >= self.deadline

    @property
    def halted(self) -> bool:
        return self.stop is not None or self.overdue


def attempt_of(step: str, work: WorkStatus) -> Attempt:
    partition = work.index if isinstance(work, PartitionStatus) else None
    return Attempt(step, work.execution or 1, work.attempts, partition)


def next_attempt(work: W, now: datetime) -> W:
    cleared = dict.fromkeys(("reason", "end_code", "exit_status", "completion_time", "retry_time"))
    work = work.with_changes(open_ended=False, evicted_pods=[], pod=None)
    return work.with_changes(
        **cleared, message="", phase=Phase.PENDING, attempts=work.attempts + 1, due_time=now
    )


def follow(work: W, seen: AttemptState | None, context: StepContext) -> W:
    if work.retry_time:
        if context.overdue:
            return with_result(
                work.with_changes(retry_time=None),
                PAST_DEADLINE.noting(f"It had failed: {work.message}"),
                context.now,
            )
        if context.stop:
            return work.with_changes(phase=Phase.FAILED, retry_time=None, completion_time=context.now)
        return next_attempt(work, context.now) if context.now >= work.retry_time else work
    if isinstance(seen, Leaving) and seen.evicted and seen.evicted not in work.evicted_pods:
        work = work.with_changes(evicted_pods=[*work.evicted_pods, seen.evicted])
    work = _clocked(work, seen, context.now)
    if seen is not None and not isinstance(seen, Unknown):
        work = work.with_changes(server_was_away=False, pod_ending=None)
    match _given_up(work, seen, context) or seen:
        case Waiting(cause, node=node):
            return _waiting(work, cause).with_changes(node=node)
        case Running(since, node, trouble):
            return _waiting(work, trouble).with_changes(
                phase=Phase.RUNNING, start_time=work.start_time or since, node=node
            )
        case Unknown(cause, node, ending):
            return _waiting(work, cause).with_changes(
                node=node or work.node,
                server_was_away=work.server_was_away or bool(cause),
                pod_ending=ending or work.pod_ending,
            )
        case Ended() as end:
            return _after(work, end, context)
    return work.with_changes(server_was_away=False, pod_ending=None)


def wake_time(work: WorkStatus, seen: AttemptState | None, context: StepContext) -> datetime | None:
    waiting_until = _start_deadline(work, seen, context)
    times = [
        work.retry_time,
        waiting_until and waiting_until[0],
        None if context.overdue else context.deadline,
    ]
    return min(filter(None, times), default=None)


def wants_runner(work: WorkStatus, context: StepContext) -> bool:
    """Under a stop, only work that has begun keeps its runner."""
    return not work.retry_time and (context.stop is None or work.phase is Phase.RUNNING)


def as_counts(items: ItemCounts | None) -> Counts:
    return Counts(**items.model_dump()) if items else Counts()


def as_items(counts: Counts) -> ItemCounts:
    return ItemCounts(**vars(counts))


def _clocked(work: W, seen: AttemptState | None, now: datetime) -> W:
    """The time spent in an open-ended wait is not charged to one that has a timeout."""
    if isinstance(seen, Waiting) and not seen.timed:
        return work.with_changes(open_ended=work.open_ended or bool(seen.cause))
    if seen and work.open_ended:
        return work.with_changes(
            open_ended=False, due_time=now if isinstance(seen, Waiting) else work.due_time
        )
    return work


def _waiting(work: W, cause: str) -> W:
    return work.with_changes(reason=Reason.WAITING if cause else None, message=shorten(cause))


def _given_up(work: WorkStatus, seen: AttemptState | None, context: StepContext) -> Ended | None:
    begun = work.phase is Phase.RUNNING
    has_no_runner = seen is None or (isinstance(seen, Waiting) and seen.for_server)
    if context.stop and has_no_runner and not begun:
        return Ended(stopped(Reason.REQUESTED, "A stop was requested before the step began."))
    if context.stop is Stop.FORCE and has_no_runner:
        return Ended(RUNNER_GONE)
    if isinstance(seen, Unknown):
        return _without_the_stores_word(work, seen, context) if seen.is_over else None
    if isinstance(seen, Leaving) and len(work.evicted_pods) >= EVICTIONS:
        return Ended(
            failed(
                Reason.START_FAILED, f"Its pod was evicted {EVICTIONS} times before it began. {seen.cause}"
            )
        )
    if not (seen is None or isinstance(seen, Waiting)):
        return None
    cause, node = (seen.cause, seen.node) if seen else (work.message, None)
    if context.overdue and not begun:
        return Ended(PAST_DEADLINE.noting(cause), node=node)
    limit = _start_deadline(work, seen, context)
    if limit and context.now >= limit[0]:
        where = f"Its pod is on node {node}." if node else ""
        return Ended(
            failed(Reason.START_FAILED, f"Not started within {limit[1]}. {cause or where}"), node=node
        )
    return None


def _without_the_stores_word(work: WorkStatus, seen: Unknown, context: StepContext) -> Ended | None:
    """Only a forced stop or the deadline ends the wait to learn what an attempt with no pod did."""
    ending = seen.ending or work.pod_ending
    finished = ending if ending and ending.finished else None
    if context.stop is Stop.FORCE:
        if finished and not seen.is_stored:
            return Ended(RUNNER_GONE.noting(finished.message), unrecorded=True)
        return Ended(RUNNER_GONE)
    if context.overdue and seen.cause and not finished:  # One that had finished may have met the deadline.
        return Ended(PAST_DEADLINE.noting(seen.cause), node=seen.node)
    return None


def _start_deadline(
    work: WorkStatus, seen: AttemptState | None, context: StepContext
) -> tuple[datetime, str] | None:
    if not isinstance(seen, Waiting) or work.due_time is None:
        return None
    since, step = seen.since or work.due_time, context.step
    if seen.timed:
        field, seconds = "startTimeoutSeconds", step.start_timeout_seconds
    elif context.hurried or context.halted:
        field, seconds = "stopGracePeriodSeconds", step.wind_down_seconds
    else:
        return None
    return since + timedelta(seconds=seconds), f"{field} ({seconds})"


def _after(work: W, end: Ended, context: StepContext) -> W:
    result = _in_context(end, context)
    if result.resumable:
        work = work.with_changes(stalled_resumes=work.stalled_resumes + 1 if result.stalled else 0)
    if result.resumable and work.stalled_resumes >= STALLED_RESUMES:
        result = replace(result, resumable=False).noting(
            f"It was evicted {work.stalled_resumes} times in a row before it could commit anything new. "
            "Mend what evicts it, or make it commit sooner, and restart."
        )
    work = with_result(work, result, end.ended or context.now).with_changes(
        open_ended=False,
        server_was_away=False,
        pod_ending=None,
        unrecorded=end.unrecorded,
        node=end.node or work.node,
        start_time=end.started if work.attempts == 1 and end.started else work.start_time or end.started,
        items=as_items(result.items) if result.items else work.items,
        checkpointed=work.checkpointed or result.checkpointed,
    )
    if context.halted or not end.may_retry:
        return work
    if result.resumable:
        return next_attempt(work, context.now).with_changes(resumes=work.resumes + 1)
    retry, spent = context.step.retry, work.attempts - 1 - work.resumes
    if not (retry and spent < retry.limit and may_retry(context.node, result)):
        return work
    seconds = min(retry.backoff_seconds * 2**spent, max(retry.backoff_seconds, LONGEST_BACKOFF_SECONDS))
    if not seconds:
        return next_attempt(work, context.now)
    # One more second, since `now` has had its fraction cut off.
    return work.with_changes(
        phase=Phase.PENDING, completion_time=None, retry_time=context.now + timedelta(seconds=seconds + 1)
    )


def _in_context(end: Ended, context: StepContext) -> Result:
    result = end.result
    progress: dict[str, Any] = {"items": result.items, "checkpointed": result.checkpointed}
    if context.stop and result.reason is Reason.EVICTED:
        return replace(stopped(Reason.REQUESTED, "A stop was requested."), **progress)
    if context.stop is Stop.FORCE and result.reason is Reason.LOST and not end.unrecorded:
        return replace(stopped(Reason.KILLED, f"A forced stop was requested. {result.message}"), **progress)
    return result
