"""Whether a step, or a chain's job, has done work that starting it from zero would repeat."""

from __future__ import annotations

from batchline.flow.results import Phase, Reason
from batchline_operator.api.step_status import EntryStatus, FlowNodeStatus, StepStatus

# Only a runner gives these reasons, and its report also says whether there is a checkpoint.
REPORTED = (
    Reason.END_CODE,
    Reason.TRANSITION,
    Reason.EXCEPTION,
    Reason.IMPORT_FAILED,
    Reason.ENTRY_POINT_NOT_FOUND,
)
# A step can end for these reasons just as its pod starts, and so have run without a start time.
OVERTAKING = (Reason.REQUESTED, Reason.KILLED, Reason.TIMEOUT)


def has_progress(node: FlowNodeStatus) -> bool:
    """Whether a step or job has, or may have, finished, been skipped or made a checkpoint. Never a split."""
    if node.reason is Reason.SKIPPED:
        return True
    if isinstance(node, EntryStatus):
        return node.has_progress
    assert isinstance(node, StepStatus)
    completed = node.partitions.completed if node.partitions else 0
    if node.checkpointed or node.unrecorded or completed or (node.phase is Phase.COMPLETED and _began(node)):
        return True
    return _may_have_a_checkpoint(node)


def _began(step: StepStatus) -> bool:
    return bool(step.attempts or step.partitions) and (
        step.start_time is not None or step.reason in OVERTAKING
    )


def _may_have_a_checkpoint(step: StepStatus) -> bool:
    """Whether a step began, and its runner has not reported whether it made a checkpoint.

    The store tells of a checkpoint after a kill. But a status lacks that answer if the server was away when
    the step was given up, or if it was written before there was a server, and it does not show which.
    """
    began_before = step.earlier_starts > 0 and step.since < (step.execution or 0)
    if not _began(step):
        return began_before
    if partitions := step.partitions:
        all_reported = partitions.failed == sum(each.reason in REPORTED for each in partitions.failures)
        return began_before or not (all_reported and step.reason in REPORTED)
    return step.reason not in REPORTED
