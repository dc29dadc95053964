"""Records an attempt's state in the status of its step or partition, and decides whether another follows.

The rules that it applies are in `stopped_attempts.py`, `evictions.py`, `deadlines.py` and `retries.py`.
"""

from __future__ import annotations

from datetime import datetime

from batchline.flow.results import Counts, Phase, Reason
from batchline.protocol.report import shorten
from batchline_operator.api.step_status import ItemCounts, WorkStatus
from batchline_operator.api.usage import total_usage
from batchline_operator.control.flow_status import with_result
from batchline_operator.control.job import deadlines, evictions, retries, stopped_attempts
from batchline_operator.control.job.attempt_numbers import W
from batchline_operator.control.job.attempt_states import AttemptState, Ended, Running, Unknown, Waiting
from batchline_operator.control.job.step_context import StepContext


def record_attempt(work: W, state: AttemptState | None, context: StepContext) -> W:
    """The status of a step or partition, given its attempt's state. That is None if it has no pod yet."""
    if work.retry_time:
        return retries.update_during_backoff(work, context)
    work = evictions.count_eviction_before_start(work, state)
    work = deadlines.update_start_clock(work, state, context.now)
    if state is not None and not isinstance(state, Unknown):
        work = work.with_changes(server_was_away=False, pod_ending=None)
    given_up = (
        stopped_attempts.end_if_without_runner(work, state, context.stop)
        or evictions.end_if_never_starting(work, state)
        or deadlines.end_if_out_of_time(work, state, context)
    )
    match given_up or state:
        case Waiting(cause, node=node):
            return _with_wait(work, cause).with_changes(node=node)
        case Running(since, node, trouble):
            return _with_wait(work, trouble).with_changes(
                phase=Phase.RUNNING, start_time=work.start_time or since, node=node
            )
        case Unknown(cause, node, ending):
            return _with_wait(work, cause).with_changes(
                node=node or work.node,
                server_was_away=work.server_was_away or bool(cause),
                pod_ending=ending or work.pod_ending,
            )
        case Ended() as end:
            return _record_end(work, end, context)
    return work.with_changes(server_was_away=False, pod_ending=None)


def wake_time(work: WorkStatus, state: AttemptState | None, context: StepContext) -> datetime | None:
    """When a retry is due or a time limit runs out, whichever comes first."""
    return min(filter(None, [work.retry_time, deadlines.next_expiry(work, state, context)]), default=None)


def needs_runner(work: WorkStatus, context: StepContext) -> bool:
    """Whether an attempt should have a runner now. Under a stop, only one that has begun should."""
    return not work.retry_time and (context.stop is None or work.phase is Phase.RUNNING)


def as_counts(items: ItemCounts | None) -> Counts:
    return Counts(**items.model_dump()) if items else Counts()


def as_items(counts: Counts) -> ItemCounts:
    return ItemCounts(**vars(counts))


def _with_wait(work: W, cause: str) -> W:
    return work.with_changes(reason=Reason.WAITING if cause else None, message=shorten(cause))


def _record_end(work: W, end: Ended, context: StepContext) -> W:
    """Record an attempt's result, and then resume or retry if the rules allow it."""
    result = stopped_attempts.as_killed_if_lost(end, context.stop)
    result = evictions.as_stopped_during_stop(result, context.stop)
    work, result = evictions.limit_stalled_resumes(work, result)
    work = with_result(work, result, end.ended or context.now).with_changes(
        open_ended=False,
        server_was_away=False,
        pod_ending=None,
        unrecorded=end.unrecorded,
        node=end.node or work.node,
        start_time=end.started if work.attempts == 1 and end.started else work.start_time or end.started,
        items=as_items(result.items) if result.items else work.items,
        checkpointed=work.checkpointed or result.checkpointed,
        usage=total_usage(work.usage, end.result.usage),
    )
    if context.must_end or not end.may_retry:
        return work
    if result.resumable:
        return evictions.resume(work, context.now)
    return retries.retry_if_allowed(work, result, context)
