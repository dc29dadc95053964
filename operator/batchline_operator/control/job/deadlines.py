"""The time limits that the operator enforces: deadlineSeconds and startTimeoutSeconds.

1. deadlineSeconds limits an execution, waiting included. The runner gets the deadline in its task, and ends a
   running step itself, as it does for timeoutSeconds. The operator ends a step that has not begun. No retry
   follows, no `when: FAILED` catches the failure, and the job is Failed, Timeout.
2. A `finally` step has a last chance: its deadline is later by stopGracePeriodSeconds, and by at least 10 s.
3. startTimeoutSeconds ends a timed wait, such as for an image or a Secret, as Failed, StartFailed.
   `pods/pending.py` says which waits are timed. The others, such as for quota or a node, are open-ended,
   and their time is not charged to the timeout.
4. Once the job is stopping or past its deadline, an open-ended wait lasts only as long as a last chance.
"""

from __future__ import annotations

from datetime import UTC, datetime, timedelta

from batchline.flow.results import PAST_DEADLINE, Phase, Reason, Result, failed
from batchline_operator.api.job import JobSpec
from batchline_operator.api.step import Step
from batchline_operator.api.step_status import StepStatus, WorkStatus
from batchline_operator.control.job.attempt_numbers import W
from batchline_operator.control.job.attempt_states import AttemptState, Ended, Unknown, Waiting
from batchline_operator.control.job.step_context import StepContext


def job_deadline(spec: JobSpec, start_time: datetime) -> datetime | None:
    """The job's own deadline or its chain's, whichever comes first."""
    own = start_time + timedelta(seconds=spec.deadline_seconds) if spec.deadline_seconds else None
    chains = spec.chain and spec.chain.deadline and datetime.fromtimestamp(spec.chain.deadline, UTC)
    return min(filter(None, [own, chains or None]), default=None)


def finally_deadline(deadline: datetime, step: Step, status: StepStatus | None, now: datetime) -> datetime:
    """The later deadline of a `finally` step, so that it can report that the job missed its own.

    Each retry gets that time anew. A poll has no limit on its attempts, so they all share it.
    """
    since = status and (status.start_time if status.polls else status.due_time)
    return max(deadline, since or now) + timedelta(seconds=step.wind_down_seconds)


def exceeded(note: str) -> Result:
    """The result of a job or step that deadlineSeconds ends, with a note of what it was doing."""
    return PAST_DEADLINE.noting(note)


def update_start_clock(work: W, state: AttemptState | None, now: datetime) -> W:
    """Restart the clock of startTimeoutSeconds when an open-ended wait gives way to a timed one."""
    if isinstance(state, Waiting) and not state.timed:
        return work.with_changes(open_ended=work.open_ended or bool(state.cause))
    if state and work.open_ended:
        return work.with_changes(
            open_ended=False, due_time=now if isinstance(state, Waiting) else work.due_time
        )
    return work


def end_if_out_of_time(work: WorkStatus, state: AttemptState | None, context: StepContext) -> Ended | None:
    """Fail an attempt that is out of time, and has no runner at work to end it."""
    if isinstance(state, Unknown):
        ending = state.ending or work.pod_ending
        had_finished = ending and ending.finished  # Then it may have met the deadline.
        if state.pod_has_ended and context.is_past_deadline and state.cause and not had_finished:
            return Ended(exceeded(state.cause), node=state.node)
        return None
    if not (state is None or isinstance(state, Waiting)):
        return None
    cause, node = (state.cause, state.node) if state else (work.message, None)
    if context.is_past_deadline and work.phase is not Phase.RUNNING:
        return Ended(exceeded(cause), node=node)
    limit = _start_limit(work, state, context)
    if limit and context.now >= limit[0]:
        where = f"Its pod is on node {node}." if node else ""
        return Ended(
            failed(Reason.START_FAILED, f"Not started within {limit[1]}. {cause or where}"), node=node
        )
    return None


def next_expiry(work: WorkStatus, state: AttemptState | None, context: StepContext) -> datetime | None:
    """When the next of an attempt's time limits runs out."""
    limit = _start_limit(work, state, context)
    times = [limit[0] if limit else None, None if context.is_past_deadline else context.deadline]
    return min(filter(None, times), default=None)


def _start_limit(
    work: WorkStatus, state: AttemptState | None, context: StepContext
) -> tuple[datetime, str] | None:
    """When a waiting attempt fails to start, and the setting that says so. None if it may wait for ever."""
    if not isinstance(state, Waiting) or work.due_time is None:
        return None
    since, step = state.since or work.due_time, context.step
    if state.timed:
        field, seconds = "startTimeoutSeconds", step.start_timeout_seconds
    elif context.is_finally_during_stop or context.must_end:
        field, seconds = "stopGracePeriodSeconds", step.wind_down_seconds
    else:
        return None
    return since + timedelta(seconds=seconds), f"{field} ({seconds})"
