"""`poll`, and the wait for a file, which is a poll of a built-in program.

1. An attempt that ends with the poll's exit status is followed by another, everySeconds later. That spends
   no retry, and in between the step is Awaiting and has no pod.
2. The last look is at timeoutSeconds, counted from the first. If that finds nothing, the result is TIMEOUT.
3. A file has arrived once two looks, at least stableSeconds apart, have seen the same size and times.
4. A look for a file changes nothing, so one that is evicted or lost is simply made again.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime, timedelta

from batchline.flow.expansion import expand
from batchline.flow.results import PAST_DEADLINE, Phase, Reason, completed
from batchline.protocol import file_wait
from batchline.protocol.report import shorten
from batchline_operator.api.status import SeenFile, StepStatus
from batchline_operator.control import waits
from batchline_operator.control.flow_status import with_result
from batchline_operator.control.job.attempt_lifecycle import record_attempt
from batchline_operator.control.job.attempt_numbers import next_attempt
from batchline_operator.control.job.attempt_states import AttemptState, Ended
from batchline_operator.control.job.step_context import StepContext
from batchline_operator.control.resource import digest

INTERRUPTIONS = (Reason.EVICTED, Reason.LOST)


def record_poll(
    step: StepStatus, state: AttemptState | None, context: StepContext, values: Mapping[str, str]
) -> StepStatus:
    """Update the status of a step that polls from the state of its attempt."""
    if step.reason is Reason.AWAITING:
        return _between_attempts(step, context)
    wait, poll = context.step.wait, context.step.poll
    assert poll
    if not isinstance(state, Ended):
        return record_attempt(step, state, context)
    if wait and wait.file and (state.result.returned or state.result.reason in INTERRUPTIONS):
        return _record_look(step, state, context, expand(wait.file, values))
    if state.result.returned and state.result.exit_status == str(poll.when):
        message = f"It waits for an exit status other than {poll.when}."
        return _poll_again(_record_answer(step, state, context), message, poll.every_seconds, context)
    return record_attempt(step, state, context)


def _record_answer(step: StepStatus, end: Ended, context: StepContext) -> StepStatus:
    """Record an attempt as a success, which no retry follows."""
    result = replace(completed(), items=end.result.items, checkpointed=end.result.checkpointed)
    step = record_attempt(step, replace(end, result=result, unrecorded=False), context)
    return step.with_changes(outputs={}, start_time=step.start_time or context.now)


def _record_look(step: StepStatus, end: Ended, context: StepContext, pattern: str) -> StepStatus:
    wait, found, before = context.step.wait, end.result.outputs, step.seen_file
    assert wait
    step = _record_answer(step, end, context)
    if file_wait.PATH not in found:
        message = f"It waits for a file that matches {pattern}. {found.get(file_wait.NOTE, '')}"
        step = step.with_changes(seen_file=None if end.result.returned else before)
        return _poll_again(step, message.strip(), wait.every_seconds, context)
    path = found[file_wait.PATH]
    version = digest(f"{path}/{found[file_wait.VERSION]}")
    is_unchanged = before is not None and before.version == version
    seen = before if before and is_unchanged else SeenFile(version=version, since=end.ended or context.now)
    # Times have had their fractions cut off, so a whole second more must have passed.
    stable_at = seen.since + timedelta(seconds=wait.stable_seconds + 1)
    if not wait.stable_seconds or (is_unchanged and (end.started or context.now) >= stable_at):
        return step.with_changes(outputs={file_wait.PATH: path}, seen_file=None)
    message = f"It waits for {path} to stay unchanged for {wait.stable_seconds} s."
    seconds = max(1, int((stable_at - context.now).total_seconds()))
    return _poll_again(step.with_changes(seen_file=seen), message, seconds, context)


def _poll_again(step: StepStatus, message: str, seconds: int, context: StepContext) -> StepStatus:
    """Schedule the next attempt, unless the poll may not go on."""
    timeout, due = _timeout_time(step, context), context.now + timedelta(seconds=seconds)
    step = step.with_changes(
        phase=Phase.RUNNING,
        reason=Reason.AWAITING,
        message=shorten(message),
        end_code=None,
        exit_status=None,
        completion_time=None,
        polls=step.polls + 1,
        retry_time=min(due, timeout or due),
    )
    return _ended_early(step, timeout, context) or step


def _between_attempts(step: StepStatus, context: StepContext) -> StepStatus:
    assert step.retry_time
    if ended := _ended_early(step, None, context):
        return ended
    return next_attempt(step, context.now) if context.now >= step.retry_time else step


def _ended_early(step: StepStatus, timeout: datetime | None, context: StepContext) -> StepStatus | None:
    is_stopping = context.stop is not None or context.is_finally_during_stop
    overdue = PAST_DEADLINE if context.is_past_deadline else None
    result = waits.end_early(step.message, timeout, context.now, is_stopping, overdue)
    if result is None:
        return None
    return with_result(step.with_changes(retry_time=None, seen_file=None), result, context.now)


def _timeout_time(step: StepStatus, context: StepContext) -> datetime | None:
    assert context.step.poll
    return waits.timeout_time(step, context.step.poll.timeout_seconds)
