"""When a failed step or partition is tried again, under its `retry` setting.

1. It gets `retry.limit` more attempts in each execution. Polls, and resumes after evictions, do not count.
2. The wait is `backoffSeconds`, and doubles each time, up to an hour.
3. A failure to start is not retried, nor is a result that a transition matches (`flow.routing.may_retry`).
4. An attempt that left no result is not retried if that could repeat its work.
5. No retry follows a stop or the deadline. Either also ends the wait for a retry.
"""

from __future__ import annotations

from datetime import timedelta

from batchline.flow.results import Phase, Reason, Result
from batchline.flow.routing import may_retry
from batchline_operator.api.step_status import PodEnding, WorkStatus
from batchline_operator.api.store_messages import StoredAttempt
from batchline_operator.control.flow_status import with_result
from batchline_operator.control.job import deadlines
from batchline_operator.control.job.attempt_numbers import W, next_attempt
from batchline_operator.control.job.step_context import StepContext

LONGEST_BACKOFF_SECONDS = 3600
FILES_LOST = "The changes to its files that it had not published are lost."


def retry_if_allowed(work: W, result: Result, context: StepContext) -> W:
    """Begin or schedule a retry after `result`. The status is unchanged if no retry is allowed."""
    retry, used = context.step.retry, work.attempts - 1 - work.resumes - work.polls
    if not (retry and used < retry.limit and may_retry(context.node, result)):
        return work
    seconds = min(retry.backoff_seconds * 2**used, max(retry.backoff_seconds, LONGEST_BACKOFF_SECONDS))
    if not seconds:
        return next_attempt(work, context.now)
    # One more second, since `now` has had its fraction cut off.
    return work.with_changes(
        phase=Phase.PENDING, completion_time=None, retry_time=context.now + timedelta(seconds=seconds + 1)
    )


def update_during_backoff(work: W, context: StepContext) -> W:
    """Begin a scheduled retry once it is due. The deadline or a stop fails the step instead."""
    assert work.retry_time
    if context.is_past_deadline:
        result = deadlines.exceeded(f"It had failed: {work.message}")
        return with_result(work.with_changes(retry_time=None), result, context.now)
    if context.stop:
        return work.with_changes(phase=Phase.FAILED, retry_time=None, completion_time=context.now)
    return next_attempt(work, context.now) if context.now >= work.retry_time else work


def judge_lost_attempt(work: WorkStatus, stored: StoredAttempt, ending: PodEnding) -> tuple[bool, str]:
    """Whether an attempt that left no result in the store may be retried, and a note for its message."""
    if ending.finished:
        return False, "Check its work, and restart with `skip` or `from` for it."
    if stored.changed_files and not stored.checkpointed:
        why = "It is not retried, since they may have been its only record of what it did."
        return False, f"{FILES_LOST} {why}"
    if ending.reason is Reason.LOST and work.server_was_away:
        return False, "The store server was away, so it may have finished. Check its work before you restart."
    return True, FILES_LOST if stored.changed_files else ""
