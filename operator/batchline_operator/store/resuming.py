"""Decides how a new attempt begins, from its step's earlier attempts and checkpoint."""

from __future__ import annotations

from batchline.flow.attempts import Record
from batchline.flow.results import Phase, Reason, failed
from batchline.protocol.messages import restart_from_hint
from batchline.protocol.task import Assignment, Task
from batchline_operator.store.fencing import FencedError
from batchline_operator.store.records import DamagedRecordError
from batchline_operator.store.repository import Repository


def assignment(task: Task, begun: Record, repository: Repository) -> Assignment:
    """Build a runner's assignment: a checkpoint to resume from, an earlier result to adopt, or a failure.

    Call it only after the earlier attempts have been fenced, and their polls set aside.
    """
    if repository.is_overtaken():
        return Assignment(task, begun, failure=failed(Reason.LOST, str(FencedError())))
    earlier = [(record, record.result) for record in repository.earlier_records() if record.result]
    for record, result in reversed(earlier):
        # An attempt that ended while it was being stopped or given up has a result that the status lacks.
        counts = result.returned if task.partitions is None else result.phase is Phase.COMPLETED
        if counts and record.attempt.rank > tuple(task.accounted):
            return Assignment(task, begun, adopted=record, adopted_value=repository.value_of(record.attempt))
    try:
        checkpoint = repository.load_checkpoint()
        if checkpoint is None and (task.has_checkpoint or any(result.checkpointed for _, result in earlier)):
            raise DamagedRecordError("The step's checkpoint is missing from the volume.")
    except DamagedRecordError as error:
        return Assignment(
            task,
            begun,
            failure=failed(Reason.START_FAILED, f"{error} {restart_from_hint(task.attempt.step)}"),
        )
    return Assignment(task, begun, checkpoint)
