"""The status of a step, a partition or a chain's entry, as its run's status lists it."""

from __future__ import annotations

from datetime import datetime

from pydantic import Field

from batchline.flow.results import Reason
from batchline_operator.api.audit import ApprovalStatus
from batchline_operator.api.status import (
    PhaseStatus,
)
from batchline_operator.api.status_model import StatusModel
from batchline_operator.api.step import PlainStep
from batchline_operator.api.usage import UsageStatus


class ItemCounts(StatusModel):
    """Item counts from batchline.process over all attempts, as of the last attempt that ended."""

    read: int
    """Items taken from the reader."""
    written: int
    """Items that the writer committed."""
    filtered: int
    """Items for which the processor returned None."""
    skipped: int
    """Items in the rejects file."""
    committed: int
    """Items read up to the last commit."""


class PodEnding(StatusModel):
    """How a pod ended, kept until the store server can say whether its attempt left a result."""

    reason: Reason
    """The cause, in one word."""
    message: str
    """The cause, in a sentence."""
    finished: bool = False
    """Whether the step had finished."""


class WorkStatus(PhaseStatus):
    """The status of a step or a partition, with its attempts."""

    attempts: int = 0
    """How many attempts this execution has made."""
    resumes: int = 0
    """How many of those attempts resumed after an eviction. They do not count against retry.limit."""
    polls: int = 0
    """How many of those attempts a poll has answered with another. They do not count against retry.limit."""
    stalled_resumes: int = 0
    """Operator bookkeeping: how many attempts in a row were evicted before committing anything new. Too many
    fail the step.
    """
    due_time: datetime | None = None
    """Operator bookkeeping: when the current attempt became due, or when its wait came under
    startTimeoutSeconds.
    """
    open_ended: bool = False
    """Operator bookkeeping: the attempt has been waiting for something that startTimeoutSeconds does not
    limit, such as quota or a node.
    """
    retry_time: datetime | None = None
    """When the next retry or poll is due. Until a retry, the other fields describe the last failure."""
    server_was_away: bool = False
    """Operator bookkeeping: the store server became unreachable while the attempt had a runner, and has not
    answered since.
    """
    pod_ending: PodEnding | None = None
    """Operator bookkeeping: how the pod ended, kept until the store server can say whether the attempt left a
    result.
    """
    unrecorded: bool = False
    """The work had finished, but its result never reached the store. A restart is refused unless its skip or
    from covers the step.
    """
    evicted_pods: list[str] = []
    """Operator bookkeeping: UID prefixes of the pods that were evicted before they took this attempt. Too
    many fail the step.
    """
    node: str | None = None
    """The node on which the last attempt ran."""
    pod: str | None = None
    """The last attempt's pod, if that is a pool's, or was made for an earlier step or partition."""
    items: ItemCounts | None = None
    """Item counts from batchline.process over all attempts, as of the last attempt that ended."""
    checkpointed: bool = False
    """Whether there is a checkpoint to resume from."""
    usage: UsageStatus | None = None
    """Peak memory and CPU time, over this execution's attempts and partitions that have ended."""


class PartitionStatus(WorkStatus):
    index: int
    """The partition's number, from 0."""
    item: str | None = None
    """The partition's item, cut to 60 bytes, if its step has values or over."""

    @property
    def title(self) -> str:
        """What follows the word "partition" in a message, such as `3 (north)`."""
        return str(self.index) if self.item is None else f"{self.index} ({self.item})"


class PartitionsStatus(StatusModel):
    """The progress of a partitioned step."""

    count: int
    """How many partitions the step has. A restart keeps this number."""
    list_digest: str | None = None
    """Operator bookkeeping: a hash of the step's list of items, which the store has."""
    completed: int
    """How many partitions have completed."""
    completed_earlier: int = 0
    """Operator bookkeeping: how many of those completed in earlier executions, for the time left."""
    failed: int
    """How many partitions have failed in this execution."""
    completed_indexes: str = ""
    """The partitions that have completed, as ranges such as 0-5,7."""
    failed_indexes: str = ""
    """The partitions that have failed in this execution, as ranges."""
    active: list[PartitionStatus] = []
    """The partitions that are under way."""
    failures: list[PartitionStatus] = []
    """The first few partitions that did not complete, with their causes."""
    end_code: int = 0
    """The worst end code of the completed partitions."""
    exit_status: str | None = None
    """The exit status of the completed partitions if they agree, or else MIXED."""
    items: ItemCounts | None = None
    """The partitions' item counts, added up."""
    nodes: list[str] = []
    """The first few nodes on which partitions ran."""

    def fits(self, step: PlainStep) -> bool:
        """Whether the step still has partitions of this kind: by a count, or over a list."""
        return step.partitions is not None and step.fans_out == (self.list_digest is not None)


class FlowNodeStatus(PhaseStatus):
    """The status of a step, a split or a chain's job that the flow has reached."""

    name: str
    """The name that it has in the spec."""
    outputs: dict[str, str] = {}
    """The outputs that it set. A chain keeps only those that its jobs refer to, named STEP.OUTPUT."""
    approval: ApprovalStatus | None = None
    """For a wait for approval: what is to be approved, and the answer."""
    handled: bool = False
    """Operator bookkeeping: a transition went around this failure, so a restart does not run it again."""
    again: bool = False
    """Operator bookkeeping: this result is from an earlier execution, and the step or job runs again when the
    flow reaches it.
    """
    since: int = 1
    """Operator bookkeeping: the first execution whose checkpoints and results still count. Running it again
    from its start raises this.
    """


class SeenFile(StatusModel):
    """A file that a wait has found, and that has yet to stay unchanged for stableSeconds."""

    version: str
    """A hash of the file's path, size and times."""
    since: datetime
    """When this version was first seen."""


class StepStatus(WorkStatus, FlowNodeStatus):
    seen_file: SeenFile | None = None
    """Operator bookkeeping: the file that a wait has found, until it has stopped changing."""
    partitions: PartitionsStatus | None = None
    """The progress of the step's partitions, if it has any."""
    earlier_starts: int = 0
    """Operator bookkeeping: how many earlier executions started the step, for startLimit."""
    accounted: list[int] = []
    """Operator bookkeeping: [execution, attempt] of the last result recorded here. If the store has a later
    result, a restart can use that instead of repeating the work.
    """


class JobRestart(StatusModel):
    """What a chain's restart asks of one of its jobs."""

    skip: list[str] = []
    """The steps to skip."""
    from_: str | None = Field(None, alias="from")
    """The step to run again from."""
    only: list[str] = []
    """The only steps to run again."""


class EntryStatus(FlowNodeStatus):
    job: str | None = None
    """The name of the entry's BatchJob."""
    uid: str | None = None
    """Operator bookkeeping: the BatchJob's UID. The job starts only once this is recorded."""
    joblog: str | None = None
    """The job's joblog folder on the claim, below joblogs/."""
    failed_step: str | None = None
    """The step that failed the job."""
    checkpointed: bool = False
    """Whether an unfinished step of the job has a checkpoint."""
    has_progress: bool = False
    """Operator bookkeeping: the job may have a checkpoint or a Completed step. If its BatchJob is deleted, a
    restart then needs from or skip.
    """
    unrecorded: bool = False
    """A step of the job had finished, but its result never reached the store. No transition goes around this
    failure.
    """
    restart: JobRestart | None = None
    """Operator bookkeeping: the skip, from and only that the chain's restart gave for this job's steps."""
