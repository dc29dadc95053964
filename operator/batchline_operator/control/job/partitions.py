"""A partitioned step: keeps `parallelism` partitions going, and folds their results into ranges."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from itertools import islice

from batchline.flow.attempts import Attempt
from batchline.flow.ranges import Ranges
from batchline.flow.results import PAST_DEADLINE, Counts, Phase, Reason, Result, agreed, stopped, worst
from batchline.protocol.report import shorten
from batchline_operator.api.status import ItemCounts, PartitionsStatus, PartitionStatus, StepStatus
from batchline_operator.control.flow_status import describe_wait, wait_reason, with_result
from batchline_operator.control.job.attempt_lifecycle import (
    StepContext,
    as_counts,
    as_items,
    attempt_of,
    follow,
    next_attempt,
)
from batchline_operator.control.job.attempt_states import AttemptState

FAILURES_KEPT = 10
NODES_KEPT = 20
BRIEF_BYTES = 150


def reopened(before: PartitionsStatus | None, count: int) -> PartitionsStatus:
    if before is None:
        return PartitionsStatus(count=count, completed=0, failed=0)
    return before.with_changes(failed=0, failed_indexes="", active=[], failures=[])


def follow_all(
    step: StepStatus, attempt_states: Mapping[Attempt, AttemptState], context: StepContext
) -> StepStatus:
    assert step.partitions
    followed = [
        follow(each, attempt_states.get(attempt_of(step.name, each)), context)
        for each in step.partitions.active
    ]
    if not step.start_time and (starts := [each.start_time for each in followed if each.start_time]):
        step = step.with_changes(phase=Phase.RUNNING, start_time=min(starts))
    if done := [each for each in followed if each.result]:
        step = _folded(step, done)
    assert step.partitions
    active = [each for each in followed if not each.result]
    # Partitions would share these troubles: a volume that has failed, or a pod that none of them could start.
    paused = any(
        each.phase is Phase.STOPPED or (each.reason is Reason.START_FAILED and not step.start_time)
        for each in step.partitions.failures
    )
    if not (context.halted or paused):
        active += _more(step, active, context)
    # All but one lose most of their message, which is much the same for each.
    waiting = next((each for each in active if each.reason), None)
    kept = [
        each if each is waiting else each.with_changes(message=shorten(each.message, BRIEF_BYTES))
        for each in active
    ]
    partitions = step.partitions.with_changes(active=kept)
    if not active:
        return with_result(
            step.with_changes(partitions=partitions), _result(partitions, context), context.now
        )
    message = shorten(f"Partition {waiting.index}: {describe_wait(waiting)}") if waiting else ""
    return step.with_changes(partitions=partitions, reason=waiting and wait_reason(waiting), message=message)


def _more(step: StepStatus, active: list[PartitionStatus], context: StepContext) -> list[PartitionStatus]:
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


def _folded(step: StepStatus, done: list[PartitionStatus]) -> StepStatus:
    before = step.partitions
    assert before
    good = [each for each in done if each.phase is Phase.COMPLETED]
    bad = [each for each in done if each.phase is not Phase.COMPLETED]
    completed = Ranges.parse(before.completed_indexes).plus(each.index for each in good)
    failed = Ranges.parse(before.failed_indexes).plus(
        each.index for each in bad if each.phase is Phase.FAILED
    )
    failures = sorted([*before.failures, *bad], key=lambda each: (each.phase is not Phase.FAILED, each.index))
    halted = [each for each in failures[FAILURES_KEPT:] if each.phase is Phase.STOPPED]
    statuses = [status for status in (before.exit_status, *(each.exit_status for each in good)) if status]
    partitions = before.with_changes(
        completed=len(completed),
        completed_indexes=str(completed),
        failed=len(failed),
        failed_indexes=str(failed),
        failures=failures[:FAILURES_KEPT] + halted[:1],
        end_code=worst([before.end_code, *(each.end_code for each in good)]),
        exit_status=agreed(statuses) if statuses else None,
        items=_total(before.items, good),
        nodes=list(dict.fromkeys([*before.nodes, *filter(None, (each.node for each in done))]))[:NODES_KEPT],
    )
    checkpointed = step.checkpointed or any(each.checkpointed for each in bad)
    unrecorded = step.unrecorded or any(each.unrecorded for each in bad)
    return step.with_changes(
        partitions=partitions,
        items=_total(step.items, done),
        checkpointed=checkpointed,
        unrecorded=unrecorded,
    )


def _total(items: ItemCounts | None, more: list[PartitionStatus]) -> ItemCounts | None:
    every = [each for each in (items, *(each.items for each in more)) if each]
    return as_items(sum(map(as_counts, every), Counts())) if every else None


def _result(partitions: PartitionsStatus, context: StepContext) -> Result:
    if partitions.completed == partitions.count:
        return Result(Phase.COMPLETED, partitions.end_code, partitions.exit_status or "COMPLETED")
    cut_short = partitions.completed + partitions.failed < partitions.count
    halted = [each for each in partitions.failures if each.phase is Phase.STOPPED]
    causes = halted if halted or (cut_short and context.stop) else partitions.failures
    progress = (
        f"{partitions.completed} of {partitions.count} partitions completed, and {partitions.failed} failed."
    )
    if cut_short and context.overdue:
        return PAST_DEADLINE.noting(progress)
    first = next((each for each in causes if each.reason is Reason.KILLED), causes[0] if causes else None)
    if first is None or first.result is None:
        return stopped(Reason.REQUESTED, f"A stop was requested. {progress}")
    return replace(first.result, message=f"Partition {first.index}: {first.message} ({progress})")
