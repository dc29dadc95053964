"""The status of a BatchJob and of a BatchChain.

The docstrings of models and fields are the CRDs' descriptions, so write them for users. Start with "Operator
bookkeeping:" where only the operator needs a field.
"""

from __future__ import annotations

from collections.abc import Iterable
from datetime import datetime
from typing import ClassVar, Literal, Self

from pydantic import Field

from batchline.flow.results import Phase, Reason, Result
from batchline_operator.api.audit import ApprovalStatus, AuditEntry, RequiredApproval
from batchline_operator.api.status_model import StatusModel
from batchline_operator.api.step import PlainStep
from batchline_operator.api.usage import UsageStatus

LATE = "Late"


class Condition(StatusModel):
    type: str
    """The condition's name: Reconciling, Ready, Stalled, Finished or Late."""
    status: Literal["True", "False"]
    """Whether the condition holds."""
    reason: str
    """The cause, in one word."""
    message: str
    """The cause, in a sentence."""
    last_transition_time: datetime
    """When the condition last changed between True and False."""
    observed_generation: int
    """The generation of the spec that the condition describes."""


class ResourceStatus(StatusModel):
    """The fields that the statuses of all kinds have."""

    # The default keeps kstatus from taking a job that no operator has seen for done.
    observed_generation: int = Field(-1, json_schema_extra={"x-default": -1})
    """The last generation of the spec that the operator saw, or -1 before it has seen any."""
    conditions: list[Condition] = Field(
        [], json_schema_extra={"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["type"]}
    )
    """Conditions for kstatus and kubectl wait. A job or chain is Reconciling while active, and then Ready if
    Completed, or else Stalled. A schedule or queue is Ready if its spec is valid, and a pool once it has
    runners.min runners.
    """


class Notice(StatusModel):
    id: str
    """Identifies what happened, so that it is sent only once."""
    event: str
    """Failed, Stopped, Completed, Late, Skipped or Approval."""
    time: datetime
    """When the operator saw it happen."""
    to: list[str]
    """The channels to send it to."""
    title: str
    """The notice's first line."""
    text: str
    """The rest of the notice."""
    details: str = ""
    """More text, which may quote the application."""
    details_to: list[str] = []
    """The channels that get the details."""

    def text_for(self, channel: str) -> str:
        return f"{self.text}\nDetails: {self.details}" if channel in self.details_to else self.text


class NotifyingStatus(ResourceStatus):
    """The fields of jobs, chains and schedules: their notices and their audit trail."""

    audit: list[AuditEntry] = []
    """The last requests and results, 30 at most, with who asked and why. `batchline history` has all."""
    notices: list[Notice] = []
    """The notices that the store server has yet to take."""
    notice_trouble: str = ""
    """Why a channel in notify cannot be used, if one cannot."""
    missing_schedules: list[str] = []
    """The BatchSchedules that a wait or a jobFrom names, and that do not exist."""


class PhaseStatus(StatusModel):
    """The phase and result of a run, a step, a partition or a chain's job."""

    phase: Phase | None = None
    """Pending, Running, Stopping, Stopped, Completed, Failed or Abandoned."""
    reason: Reason | None = None
    """The cause of the wait, failure or stop, in one word."""
    message: str = ""
    """The cause in a sentence, such as the last line of a traceback."""
    end_code: int | None = None
    """The result as a number, which is not cut to 0-255 as a process's is."""
    exit_status: str | None = None
    """The result as text, which a transition's when matches."""
    execution: int | None = None
    """The execution that this describes: 1, and one more with each restart."""
    start_time: datetime | None = None
    """When it began."""
    completion_time: datetime | None = None
    """When it ended."""

    @property
    def result(self) -> Result | None:
        if self.phase is None or not self.phase.finished:
            return None
        return Result(self.phase, self.end_code, self.exit_status or "", self.reason, self.message)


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


class StopStatus(StatusModel):
    """A stop that was requested of this execution. Removing the annotation does not undo it."""

    time: datetime
    """When the operator saw the request."""
    force: bool = False
    """Whether the stop is forced."""
    late: bool = False
    """Operator bookkeeping: the stop came when only finally was left, so a failure stays a failure."""


class RefusedRequest(StatusModel):
    annotation: str
    """The key of the annotation that was refused."""
    digest: str
    """Operator bookkeeping: a hash of the refused value, which is ignored for as long as it stays."""
    message: str
    """Why the request was refused."""

    @staticmethod
    def prefix(annotation: str) -> str:
        """What a stored message has before the cause."""
        return f"{annotation} was refused: "

    @property
    def cause(self) -> str:
        return self.message.removeprefix(self.prefix(self.annotation))


class RequestsStatus(StatusModel):
    """What became of the stop, restart, abandon and answer annotations."""

    spent: str = ""
    """Operator bookkeeping: hashes of the last 1,000 restart tokens, so that each acts only once."""
    read_with: str | None = None
    """Operator bookkeeping: a hash of the restart-with annotation that has been read and is yet to be
    removed.
    """
    answered: str | None = None
    """Operator bookkeeping: a hash of the last answer to an approval that has acted."""
    refused: list[RefusedRequest] = []
    """The requests that were refused, for as long as their annotations stay."""


class Override(StatusModel):
    name: str
    """The parameter's name."""
    value: str
    """The value that restart-with gave it."""
    over: str
    """Operator bookkeeping: a hash of the parameter's value in the spec. Editing that value ends the
    override.
    """


class RestoredFrom(StatusModel):
    """The original of a restored copy."""

    instance: str
    """The original's instance."""
    generation: int
    """Operator bookkeeping: the copy's generation when it was restored, which rerunOnChange does not take for
    a change.
    """
    found: bool
    """Whether the original was found on the claim, and its results taken over."""


class PastExecution(PhaseStatus):
    joblog: str | None = None
    """The execution's joblog folder on the claim, below joblogs/."""
    failed_step: str | None = None
    """The step, or in a chain the job, that failed the execution."""


class RunStatus(NotifyingStatus, PhaseStatus):
    """The fields that the statuses of jobs and chains share."""

    nodes_field: ClassVar[str]

    instance: str | None = None
    """The run's identity on the claim, which restarts keep: its name and 8 characters of its UID.
    rerunOnChange gives it 8 others.
    """
    failed_step: str | None = None
    """The step, or in a chain the job, that failed the execution."""
    due_time: datetime | None = None
    """When the run is Late unless it has completed, by dueBy or lateAfterSeconds."""
    due_from: datetime | None = None
    """Operator bookkeeping: when the instance was created, from which dueTime may count."""
    spec_hash: str | None = None
    """Operator bookkeeping: a hash of the spec that the execution runs."""
    spec: str | None = None
    """Operator bookkeeping: the spec that the active execution runs, so that edits do not reach it. A large
    one is kept in a ConfigMap instead.
    """
    work_hash: str | None = None
    """Operator bookkeeping: as specHash, without fields such as ttlSecondsAfterFinished that do not change
    the work. rerunOnChange compares it.
    """
    parameters_hash: str | None = None
    """Operator bookkeeping: a hash of the execution's parameters, to warn if a checkpoint is resumed under
    others.
    """
    received_files: str | None = None
    """Operator bookkeeping: a hash of the inputFiles, once they have been put in work_dir."""
    overrides: list[Override] = []
    """The parameters that restart-with has overridden, for this and later executions."""
    stop: StopStatus | None = None
    """The stop that was requested of this execution. Removing the annotation does not undo it."""
    requests: RequestsStatus = RequestsStatus()
    """What became of the stop, restart, abandon and answer annotations."""
    submitters: list[str] = []
    """The users who have submitted, backfilled or restarted the run, whom notSubmitter excludes."""
    approvals: list[RequiredApproval] = []
    """Operator bookkeeping: the run's approvals, which no edit may drop, change or go around."""
    only: list[str] = []
    """After a restart with only: the steps or jobs that this execution may run."""
    fired_stops: list[str] = []
    """Operator bookkeeping: the steps or jobs whose finish: Stopped has fired. A restart goes past them,
    unless they run again.
    """
    unreached: list[str] = []
    """Operator bookkeeping: the steps or jobs that a failed or stopped execution did not reach, so that a
    restart can tell them from renamed ones.
    """
    passed_over: list[str] = []
    """In a list that uses after: the steps or jobs that a next: end or a finish has passed over."""
    held_up: list[str] = []
    """In a list that uses after: the steps or jobs that a failure or a stop before them holds up."""
    kept_for: str | None = None
    """The GitOps tool that manages this run, if it has a ttlSecondsAfterFinished. That is then not applied,
    since the tool would create the run again.
    """
    restored: RestoredFrom | None = None
    """The original, if this run is a copy restored from a backup."""
    history: list[PastExecution] = []
    """The last 10 executions before this one."""

    @property
    def reached(self) -> dict[str, FlowNodeStatus]:
        """The steps or entries that the flow has reached, by name, in a new dict."""
        return {each.name: each for each in getattr(self, self.nodes_field)}

    @property
    def is_late(self) -> bool:
        return any((each.type, each.status) == (LATE, "True") for each in self.conditions)

    @property
    def first_start_time(self) -> datetime | None:
        """When the earliest execution that the status remembers began."""
        return next(filter(None, [*(past.start_time for past in self.history), self.start_time]), None)

    def with_reached(self, reached: Iterable[FlowNodeStatus]) -> Self:
        return self.with_changes(**{self.nodes_field: list(reached)})

    def blank(self, name: str) -> FlowNodeStatus:
        """The status of a step or entry that has not begun."""
        return (StepStatus if isinstance(self, JobStatus) else EntryStatus)(name=name)


class QueuePlace(StatusModel):
    """The execution's place in its BatchQueue."""

    name: str
    """The BatchQueue's name."""
    priority: int = 0
    """The job's priority."""
    position: int | None = None
    """The job's position while it waits, from 1. Past 20, it is right to within a tenth."""
    since: datetime | None = None
    """When the job joined the queue, or joined it again after a wait."""
    admission_time: datetime | None = None
    """When the queue admitted the job."""


class JobStatus(RunStatus):
    """The job's phase, result and steps. The operator writes this."""

    nodes_field = "steps"

    joblog: str | None = None
    """The execution's joblog folder on the claim, below joblogs/."""
    work_dir: str | None = None
    """The job's work_dir folder on the claim, below work/."""
    chain_execution: int = 0
    """Operator bookkeeping: the last execution of its chain that the job has acted on."""
    chain_refusal: str | None = None
    """Why the job refused its chain's last restart, if it did."""
    chain_since: int = 1
    """Operator bookkeeping: the chain's execution from which the job's results count. When the chain raises
    it, the job starts afresh.
    """
    possibly_begun: dict[str, int] = {}
    """Operator bookkeeping: steps that may have begun without showing here, each with the execution from
    which its checkpoints count. That can happen before a restore, or in a pod of a release with no store
    server.
    """
    queue: QueuePlace | None = None
    """The execution's place in its BatchQueue."""
    queue_turn: int = 0
    """Operator bookkeeping: how often the job has given up its place in a queue, because it only waited."""
    ahead: str | None = None
    """Operator bookkeeping: set while steps in a pool may run ahead of this status. The store then has the
    steps' later state under this key.
    """
    steps: list[StepStatus] = []
    """The steps that the flow has reached, in that order."""

    @property
    def is_queued_to_begin(self) -> bool:
        """Whether the execution waits in a queue and has begun nothing, so that it still takes edits."""
        return self.reason is Reason.QUEUED and self.phase is Phase.PENDING


class ChainStatus(RunStatus):
    """The chain's phase, result and jobs. The operator writes this."""

    nodes_field = "jobs"

    jobs: list[EntryStatus] = []
    """The jobs that the flow has reached, in that order."""
