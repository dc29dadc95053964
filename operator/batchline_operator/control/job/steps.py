"""Starts a step, records its attempts in its status, and lists a job's active attempts."""

from __future__ import annotations

import re
from collections.abc import Mapping

from batchline.flow.attempts import Attempt
from batchline.flow.checks import suggestion
from batchline.flow.expansion import expand
from batchline.flow.results import Phase, Reason, Result, failed
from batchline_operator.api.references import used_by
from batchline_operator.api.run_status import JobStatus
from batchline_operator.api.step import MAX_PARTITIONS, Step
from batchline_operator.api.step_status import StepStatus, WorkStatus
from batchline_operator.control.flow_status import is_underway, with_result
from batchline_operator.control.job import partitions, polls
from batchline_operator.control.job.attempt_lifecycle import record_attempt
from batchline_operator.control.job.attempt_numbers import W, attempt_of, next_attempt
from batchline_operator.control.job.attempt_states import AttemptState, Ended, Waiting
from batchline_operator.control.job.item_lists import EDITED, ListAnswer
from batchline_operator.control.job.step_context import StepContext


def _carried_over(before: StepStatus | None, job: JobStatus, step: Step) -> StepStatus:
    """A step's status before it starts in this execution, with what it keeps from earlier executions."""
    execution = job.execution or 1
    before = before or StepStatus(name=step.name, since=job.possibly_begun.get(step.name, execution))
    # An edit has changed its kind, and its work with it.
    if before.partitions and not before.partitions.fits(step):
        before = StepStatus(name=step.name, since=execution, earlier_starts=before.earlier_starts + 1)
    kept = before.model_dump(include={"name", "since", "accounted", "checkpointed", "items", "partitions"})
    return StepStatus(
        **kept, execution=execution, earlier_starts=before.earlier_starts + bool(before.start_time)
    )


def start_step(
    before: StepStatus | None, job: JobStatus, context: StepContext, values: Mapping[str, str]
) -> StepStatus:
    """The status of a step that the flow has just reached: its first attempts, or why it cannot start."""
    step = _carried_over(before, job, context.step)
    if failure := _failure_to_start(step, context, values):
        return with_result(step, failure, context.now)
    if context.node.only_waits:
        return step.with_changes(phase=Phase.RUNNING)
    if context.step.partitions is None:
        return next_attempt(step, context.now)
    if context.step.fans_out and step.partitions is None:  # `record_step` goes on, once it has the list.
        return step.with_changes(phase=Phase.PENDING, due_time=context.now)
    count = step.partitions.count if step.partitions else int(_expanded_count(context, values))
    progress = partitions.initial_status(step.partitions, count)
    step = step.with_changes(
        phase=Phase.PENDING, due_time=context.now, partitions=progress, items=progress.items
    )
    return step if context.step.fans_out else partitions.record_partitions(step, {}, context)


def record_step(
    step: StepStatus,
    attempt_states: Mapping[Attempt, AttemptState],
    context: StepContext,
    values: Mapping[str, str],
) -> StepStatus:
    """Update the status of an active step from the states of its attempts."""
    if step.reason in (Reason.QUEUED, Reason.AWAITING):  # It has no attempt that a runner could have.
        attempt_states = {}
    if step.partitions and context.item_list is EDITED:
        step = step.with_changes(partitions=step.partitions.with_changes(active=[]))
        return with_result(step, EDITED, context.now)
    if context.item_list is not None and step.partitions is None:
        step = _with_list(step, context.item_list, context)
        if step.partitions is None:
            return step
    if step.partitions:
        return partitions.record_partitions(step, attempt_states, context)
    attempt = attempt_of(step.name, step)
    state = attempt_states.get(attempt)
    if isinstance(state, Ended) and state.result.returned:
        step = step.with_changes(outputs=dict(state.result.outputs), accounted=list(attempt.rank))
    if context.step.poll:
        return polls.record_poll(step, state, context, values)
    return record_attempt(step, state, context)


def _with_list(step: StepStatus, found: ListAnswer, context: StepContext) -> StepStatus:
    """The status of a step that awaited its list: with its partitions, still waiting, or ended."""
    if isinstance(found, Result):
        return with_result(step, found, context.now)
    if isinstance(found, Waiting):
        return record_attempt(step, found, context)
    progress = partitions.initial_status(None, len(found.items)).with_changes(list_digest=found.digest)
    return step.with_changes(partitions=progress, open_ended=False, reason=None, message="")


def active_work(step: StepStatus) -> list[WorkStatus]:
    """What is under way in a step: itself, or its active partitions. A split or a wait has nothing."""
    if not is_underway(step):
        return []
    return [*step.partitions.active] if step.partitions else [step] if step.attempts else []


def work_by_attempt(status: JobStatus) -> dict[Attempt, WorkStatus]:
    """The attempts whose results are awaited, each with its status. A backoff has no attempt."""
    working = ((step.name, work) for step in status.steps for work in active_work(step))
    return {attempt_of(name, work): work for name, work in working if not work.retry_time}


def with_pods(status: JobStatus, pods: Mapping[Attempt, str | None]) -> JobStatus:
    """The status with these active attempts assigned to the named pods. None means a pod of its own."""

    def with_pod(name: str, work: W) -> W:
        return work.with_changes(pod=pods.get(attempt_of(name, work), work.pod))

    def changed(step: StepStatus) -> StepStatus:
        if step.partitions is None:
            return with_pod(step.name, step)
        active = [with_pod(step.name, each) for each in step.partitions.active]
        return step.with_changes(partitions=step.partitions.with_changes(active=active))

    names = {attempt.step for attempt in pods}
    return status.with_reached(changed(step) if step.name in names else step for step in status.steps)


def _failure_to_start(step: StepStatus, context: StepContext, values: Mapping[str, str]) -> Result | None:
    """The failure of a step that is at its startLimit, or has an unset reference or a bad count."""
    limit = context.step.start_limit
    if limit and step.earlier_starts >= limit:
        return failed(
            Reason.START_LIMIT, f"It has been started in {limit} executions, which is its startLimit."
        )
    for place, name in used_by(context.step):
        if name not in values and name != "partition" and (place[0] != "partitions" or not step.partitions):
            return failed(
                Reason.INVALID_SPEC, f"$({name}) has no value: nothing set it{suggestion(name, values)}"
            )
    if context.step.partitions and not (step.partitions or context.step.fans_out):
        count = _expanded_count(context, values)
        if not re.fullmatch("[0-9]{1,9}", count) or int(count) > MAX_PARTITIONS:
            return failed(
                Reason.INVALID_SPEC,
                f"partitions.count is {count!r}, not a number from 0 to {MAX_PARTITIONS:,}.",
            )
    return None


def _expanded_count(context: StepContext, values: Mapping[str, str]) -> str:
    assert context.step.partitions
    return expand(str(context.step.partitions.count), values).strip()
