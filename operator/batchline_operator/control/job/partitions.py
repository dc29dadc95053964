"""Partitioned steps: keeps `parallelism` partitions running, and combines their results into the step's."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from itertools import islice

from batchline.flow.attempts import Attempt
from batchline.flow.ranges import Ranges
from batchline.flow.results import Counts, Phase, Reason, Result, common_exit_status, stopped, worst_end_code
from batchline.protocol.report import shorten
from batchline_operator.api.item_lists import ItemList
from batchline_operator.api.step_status import ItemCounts, PartitionsStatus, PartitionStatus, StepStatus
from batchline_operator.api.usage import total_usage
from batchline_operator.control.flow_status import describe_wait, wait_reason, with_result
from batchline_operator.control.job import deadlines
from batchline_operator.control.job.attempt_lifecycle import (
    as_counts,
    as_items,
    record_attempt,
)
from batchline_operator.control.job.attempt_numbers import attempt_of, next_attempt
from batchline_operator.control.job.attempt_states import AttemptState, Waiting
from batchline_operator.control.job.item_lists import ListAnswer
from batchline_operator.control.job.step_context import StepContext

FAILURES_KEPT = 10
NODES_KEPT = 20
BRIEF_BYTES = 150


def initial_status(before: PartitionsStatus | None, count: int) -> PartitionsStatus:
    """A step's partitions at the start of an execution. Those that completed earlier stay completed."""
    if before is None:
        return PartitionsStatus(count=count, completed=0, failed=0)
    return before.with_changes(
        failed=0, failed_indexes="", active=[], failures=[], completed_earlier=before.completed
    )


def record_partitions(
    step: StepStatus, attempt_states: Mapping[Attempt, AttemptState], context: StepContext
) -> StepStatus:
    """Record the active partitions' attempts, start more if there is room, and end the step at the last."""
    assert step.partitions
    found, without_pod = context.item_list, _wait_for_list(context)
    updated = [
        record_attempt(
            _labelled(each, found), attempt_states.get(attempt_of(step.name, each), without_pod), context
        )
        for each in step.partitions.active
    ]
    if not step.start_time and (starts := [each.start_time for each in updated if each.start_time]):
        step = step.with_changes(phase=Phase.RUNNING, start_time=min(starts))
    step = step.with_changes(usage=total_usage(step.usage, *(each.usage for each in updated)))
    if done := [each for each in updated if each.result]:
        step = _with_finished(step, done)
    assert step.partitions
    # The step has their usage now, and hundreds of them could not each keep their own.
    active = [each.with_changes(usage=None) if each.usage else each for each in updated if not each.result]
    # Partitions would share these troubles: a volume that has failed, or a pod that none of them could start.
    paused = any(
        each.phase is Phase.STOPPED or (each.reason is Reason.START_FAILED and not step.start_time)
        for each in step.partitions.failures
    )
    if not (context.must_end or paused or isinstance(found, Result)):
        active += [_labelled(each, found) for each in _next_partitions(step, active, context)]
    # Only the first waiting partition keeps its whole message, which is much the same for each.
    waiting = next((each for each in active if each.reason), None)
    kept = [
        each if each is waiting else each.with_changes(message=shorten(each.message, BRIEF_BYTES))
        for each in active
    ]
    partitions = step.partitions.with_changes(active=kept)
    if not active:
        return with_result(
            step.with_changes(partitions=partitions), _step_result(partitions, context), context.now
        )
    message = shorten(f"Partition {waiting.title}: {describe_wait(waiting)}") if waiting else ""
    return step.with_changes(partitions=partitions, reason=waiting and wait_reason(waiting), message=message)


def _labelled(partition: PartitionStatus, found: ListAnswer | None) -> PartitionStatus:
    if partition.item is None and isinstance(found, ItemList):
        return partition.with_changes(item=found.label(partition.index))
    return partition


def _wait_for_list(context: StepContext) -> Waiting | None:
    """The state of a partition that has no pod, and gets none while the step's list cannot be read."""
    found = context.item_list
    if isinstance(found, Result):
        return Waiting(found.message, timed=True, has_no_runner=True)
    return found if isinstance(found, Waiting) else None


def _next_partitions(
    step: StepStatus, active: list[PartitionStatus], context: StepContext
) -> list[PartitionStatus]:
    """The partitions to start now, lowest index first."""
    partitions = step.partitions
    assert partitions
    parallelism = context.step.partitions.parallelism if context.step.partitions else 1
    room = parallelism - len(active)
    if room <= 0:
        return []
    taken = Ranges.parse(partitions.completed_indexes) | Ranges.parse(partitions.failed_indexes)
    waiting = taken.plus(each.index for each in active).missing_below(partitions.count)
    return [
        next_attempt(PartitionStatus(index=index, execution=step.execution), context.now)
        for index in islice(waiting, room)
    ]


def _with_finished(step: StepStatus, done: list[PartitionStatus]) -> StepStatus:
    """Add finished partitions to the step's ranges and totals. Only the first few failures are kept."""
    before = step.partitions
    assert before
    succeeded = [each for each in done if each.phase is Phase.COMPLETED]
    unsuccessful = [each for each in done if each.phase is not Phase.COMPLETED]
    completed = Ranges.parse(before.completed_indexes).plus(each.index for each in succeeded)
    failed = Ranges.parse(before.failed_indexes).plus(
        each.index for each in unsuccessful if each.phase is Phase.FAILED
    )
    failures = sorted(
        [*before.failures, *unsuccessful], key=lambda each: (each.phase is not Phase.FAILED, each.index)
    )
    stopped_ones = [each for each in failures[FAILURES_KEPT:] if each.phase is Phase.STOPPED]
    statuses = [
        status for status in (before.exit_status, *(each.exit_status for each in succeeded)) if status
    ]
    partitions = before.with_changes(
        completed=len(completed),
        completed_indexes=str(completed),
        failed=len(failed),
        failed_indexes=str(failed),
        failures=failures[:FAILURES_KEPT] + stopped_ones[:1],
        end_code=worst_end_code([before.end_code, *(each.end_code for each in succeeded)]),
        exit_status=common_exit_status(statuses) if statuses else None,
        items=_total_items(before.items, succeeded),
        nodes=list(dict.fromkeys([*before.nodes, *filter(None, (each.node for each in done))]))[:NODES_KEPT],
    )
    checkpointed = step.checkpointed or any(each.checkpointed for each in unsuccessful)
    unrecorded = step.unrecorded or any(each.unrecorded for each in unsuccessful)
    return step.with_changes(
        partitions=partitions,
        items=_total_items(step.items, done),
        checkpointed=checkpointed,
        unrecorded=unrecorded,
    )


def _total_items(items: ItemCounts | None, more: list[PartitionStatus]) -> ItemCounts | None:
    every = [each for each in (items, *(each.items for each in more)) if each]
    return as_items(sum(map(as_counts, every), Counts())) if every else None


def _step_result(partitions: PartitionsStatus, context: StepContext) -> Result:
    """The step's result once no partition is active: Completed only if all partitions completed."""
    if partitions.completed == partitions.count:
        return Result(Phase.COMPLETED, partitions.end_code, partitions.exit_status or "COMPLETED")
    cut_short = partitions.completed + partitions.failed < partitions.count
    stopped_ones = [each for each in partitions.failures if each.phase is Phase.STOPPED]
    causes = stopped_ones if stopped_ones or (cut_short and context.stop) else partitions.failures
    progress = (
        f"{partitions.completed} of {partitions.count} partitions completed, and {partitions.failed} failed."
    )
    if cut_short and context.is_past_deadline:
        return deadlines.exceeded(progress)
    if cut_short and isinstance(context.item_list, Result):
        return context.item_list.noting(f"({progress})")
    first = next((each for each in causes if each.reason is Reason.KILLED), causes[0] if causes else None)
    if first is None or first.result is None:
        return stopped(Reason.REQUESTED, f"A stop was requested. {progress}")
    return replace(first.result, message=f"Partition {first.title}: {first.message} ({progress})")
