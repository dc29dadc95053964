"""`poll`, and the wait for a file, which is a poll of a built-in program (`runner/file_check.py`).

1. An attempt that ends with the poll's exit status is followed by another, everySeconds later. That spends
   no retry, and in between the step is Awaiting and has no pod.
2. timeoutSeconds counts from the first attempt, and the last is due when it runs out. If that one too says
   "not yet", the result is TIMEOUT.
3. A look that finds a file is followed by another, stableSeconds later, which completes if nothing changed.
   So that a file that was whole in time counts, this may go on until a second look after the timeout.
4. A look for a file changes nothing, so one that is evicted or lost resumes, as in `evictions.py`.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime, timedelta

from batchline.flow.expansion import expand
from batchline.flow.results import PAST_DEADLINE, Phase, Reason, completed
from batchline.protocol import file_wait
from batchline.protocol.polling import Polling
from batchline.protocol.report import shorten
from batchline_operator.api.step import Step
from batchline_operator.api.step_status import SeenFile, StepStatus
from batchline_operator.control import waits
from batchline_operator.control.flow_status import with_result
from batchline_operator.control.job.attempt_lifecycle import record_attempt
from batchline_operator.control.job.attempt_numbers import next_attempt
from batchline_operator.control.job.attempt_states import AttemptState, Ended
from batchline_operator.control.job.step_context import StepContext

INTERRUPTIONS = (Reason.EVICTED, Reason.LOST)


def polling(step: StepStatus, settings: Step) -> Polling | None:
    """The place of the step's current attempt in its poll. None if the step does not poll."""
    if settings.poll is None:
        return None
    timeout, seen = _timeout_time(step, settings), step.seen_file
    return Polling(
        str(settings.poll.when),
        is_last=bool(timeout and step.due_time and step.due_time >= timeout),
        may_confirm=settings.wait is not None and not (timeout and seen and seen.since >= timeout),
    )


def record_poll(
    step: StepStatus, state: AttemptState | None, context: StepContext, values: Mapping[str, str]
) -> StepStatus:
    """Update the status of a step that polls from the state of its attempt."""
    if step.reason is Reason.AWAITING:
        assert step.retry_time
        is_due = context.now >= step.retry_time
        return _ended_early(step, None, context) or (next_attempt(step, context.now) if is_due else step)
    place = polling(step, context.step)
    assert place
    if isinstance(state, Ended) and place.is_not_yet(state.result):
        step = _with_next_time(_record_not_yet(step, state, context, values), context)
        timeout = _timeout_time(step, context.step) if place.has_run_out(state.result) else None
        return _ended_early(step, timeout, context) or step
    return _record_look(step, state, context) if context.step.wait else record_attempt(step, state, context)


def _record_look(step: StepStatus, state: AttemptState | None, context: StepContext) -> StepStatus:
    """As `record_attempt`, for an attempt that has done no work that could be repeated."""
    if isinstance(state, Ended) and state.result.reason in INTERRUPTIONS:
        result = replace(state.result, resumable=True, stalled=True)
        state = replace(state, result=result, may_retry=True, unrecorded=False)
    step = record_attempt(step, state, context)
    return step.with_changes(unrecorded=False, seen_file=None) if step.result else step


def _record_not_yet(
    step: StepStatus, end: Ended, context: StepContext, values: Mapping[str, str]
) -> StepStatus:
    """Record the attempt as one that no retry follows, and say what the step waits for."""
    result, wait, found = end.result, context.step.wait, end.result.outputs
    message, seen = f"It waits for an exit status other than {result.exit_status}.", None
    if wait and wait.file:
        message = (
            f"It waits for a file that matches {expand(wait.file, values)}. {found.get(file_wait.NOTE, '')}"
        )
        if file_wait.VERSION in found:
            seen = SeenFile(version=found[file_wait.VERSION], since=context.now)
    success = replace(completed(), items=result.items, checkpointed=result.checkpointed, usage=result.usage)
    step = record_attempt(step, replace(end, result=success), context)
    return step.with_changes(
        phase=Phase.RUNNING,
        reason=Reason.AWAITING,
        message=shorten(message),
        end_code=None,
        exit_status=None,
        start_time=step.start_time or context.now,
        completion_time=None,
        outputs={},
        polls=step.polls + 1,
        stalled_resumes=0,
        seen_file=seen,
    )


def _with_next_time(step: StepStatus, context: StepContext) -> StepStatus:
    """The status with the time of the next attempt."""
    poll, wait, now = context.step.poll, context.step.wait, context.now
    assert poll
    if wait and step.seen_file:  # One more second, since `now` has had its fraction cut off.
        return step.with_changes(retry_time=now + timedelta(seconds=wait.stable_seconds + 1))
    due = now + timedelta(seconds=poll.every_seconds)
    return step.with_changes(retry_time=max(now, min(due, _timeout_time(step, context.step) or due)))


def _ended_early(step: StepStatus, timeout: datetime | None, context: StepContext) -> StepStatus | None:
    """The step's final status if a stop, the deadline or this timeout forbids another attempt."""
    is_stopping = context.stop is not None or context.is_finally_during_stop
    overdue = PAST_DEADLINE if context.is_past_deadline else None
    result = waits.end_early(step.message, timeout, context.now, is_stopping, overdue)
    if result is None:
        return None
    return with_result(step.with_changes(retry_time=None, seen_file=None), result, context.now)


def _timeout_time(step: StepStatus, settings: Step) -> datetime | None:
    assert settings.poll
    return waits.timeout_time(step, settings.poll.timeout_seconds)
