"""What the audit trail keeps of a job's steps or a chain's entries, so that it outlasts their execution."""

from __future__ import annotations

from batchline.flow.results import Reason
from batchline_operator.api.run_status import RunStatus
from batchline_operator.api.step_status import StepStatus
from batchline_operator.api.trail import StepRecord


def step_records(status: RunStatus) -> list[StepRecord]:
    """The steps or entries that have begun in this execution."""
    records = []
    for node in status.reached.values():
        if node.phase and node.start_time and node.execution == status.execution:
            record = StepRecord(
                name=node.name,
                phase=node.phase,
                reason=node.reason,
                start_time=node.start_time,
                completion_time=node.completion_time,
            )
            if isinstance(node, StepStatus):
                count = node.partitions.count if node.partitions else None
                record = record.with_changes(attempts=node.attempts, partitions=count, usage=node.usage)
            records.append(record)
    return records


def skipped_names(status: RunStatus) -> list[str]:
    """The steps or entries that this execution's restart has skipped."""
    own = (node for node in status.reached.values() if node.execution == status.execution)
    return [node.name for node in own if node.reason is Reason.SKIPPED]
