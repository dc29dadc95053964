"""The status of a BatchJob and of a BatchChain."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import datetime
from typing import Any, ClassVar, Literal, Self

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from batchline.flow.results import Phase, Reason, Result


class StatusModel(BaseModel):
    """Something that the operator writes."""

    model_config = ConfigDict(
        alias_generator=to_camel, frozen=True, populate_by_name=True, use_attribute_docstrings=True
    )

    def to_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json", by_alias=True, exclude_defaults=True)

    def with_changes(self, **changes: object) -> Self:
        return self.model_copy(update=changes)


class Condition(StatusModel):
    type: str
    """Reconciling, Ready, Stalled or Finished."""
    status: Literal["True", "False"]
    """Whether the condition holds."""
    reason: str
    """The cause, in one word."""
    message: str
    """The cause, in a sentence."""
    last_transition_time: datetime
    """When status last changed."""
    observed_generation: int
    """The generation of the spec that this describes."""


class ResourceStatus(StatusModel):
    """What the statuses of all kinds have."""

    # The default keeps kstatus from taking a job that no operator has seen for done.
    observed_generation: int = Field(-1, json_schema_extra={"x-default": -1})
    """The last generation of the spec that the operator saw, or -1."""
    conditions: list[Condition] = Field(
        [], json_schema_extra={"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["type"]}
    )
    """As kstatus reads them. A run is Reconciling while active, Ready when Completed, or else Stalled."""


class PhaseStatus(StatusModel):
    """What runs and their parts have in common."""

    phase: Phase | None = None
    """Pending, Running, Stopping, Stopped, Completed, Failed or Abandoned."""
    reason: Reason | None = None
    """Why it waits, failed or stopped, in one word."""
    message: str = ""
    """The cause in a sentence, such as the last line of a traceback."""
    end_code: int | None = None
    """The end code, in full."""
    exit_status: str | None = None
    """The exit status."""
    execution: int | None = None
    """The execution's number, from 1."""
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
    """Counts from batchline.process, over all attempts, as of the last one that ended."""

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
    """How a pod ended, kept until the store can be asked whether its attempt left a result."""

    reason: Reason
    """The cause, in one word."""
    message: str
    """The cause, in a sentence."""
    finished: bool = False
    """Whether the step had finished."""


class WorkStatus(PhaseStatus):
    """A step or a partition, and its attempts."""

    attempts: int = 0
    """How many attempts this execution has made."""
    resumes: int = 0
    """How many of them went on after an eviction, and so spent no retry."""
    stalled_resumes: int = 0
    """How many evictions in a row have come before the attempt had committed anything new."""
    due_time: datetime | None = None
    """When the attempt in hand became due, or an open-ended wait gave way to one with a timeout."""
    open_ended: bool = False
    """It has been waiting for something that startTimeoutSeconds does not cover, such as quota or a node."""
    retry_time: datetime | None = None
    """When the next attempt is due. The other fields still describe the failure."""
    server_was_away: bool = False
    """The attempt has a runner, and the store server has not been heard from since it went away."""
    pod_ending: PodEnding | None = None
    """How its pod ended while the store server was away."""
    unrecorded: bool = False
    """It had finished, and its result never reached the store. Only skip or from gets a restart past it."""
    evicted_pods: list[str] = []
    """The start of the UID of each pod of this attempt that was evicted before it took it."""
    node: str | None = None
    """The node of the last attempt."""
    pod: str | None = None
    """The pod of the last attempt, if that began with an earlier step or partition."""
    items: ItemCounts | None = None
    """Item counts."""
    checkpointed: bool = False
    """Whether there is a checkpoint to resume from."""


class PartitionStatus(WorkStatus):
    index: int
    """The partition's number, from 0."""


class PartitionsStatus(StatusModel):
    """A partitioned step's progress."""

    count: int
    """How many there are. A restart keeps it."""
    completed: int
    """How many have completed."""
    failed: int
    """How many have failed in this execution."""
    completed_indexes: str = ""
    """Those that have completed, as ranges such as 0-5,7."""
    failed_indexes: str = ""
    """Those that have failed in this execution."""
    active: list[PartitionStatus] = []
    """Those under way."""
    failures: list[PartitionStatus] = []
    """The first few that did not complete, with their causes."""
    end_code: int = 0
    """The worst end code of those that have completed."""
    exit_status: str | None = None
    """Their exit status if they agree, else MIXED."""
    items: ItemCounts | None = None
    """Their item counts."""
    nodes: list[str] = []
    """The first few nodes that they ran on."""


class FlowNodeStatus(PhaseStatus):
    """A step or a job that the flow has reached."""

    name: str
    """Its name in the spec."""
    outputs: dict[str, str] = {}
    """What it handed on. A chain keeps those that its jobs refer to, as STEP.OUTPUT."""
    handled: bool = False
    """It failed and a transition went around it, so a restart lets the failure stand."""
    again: bool = False
    """This is from an earlier execution, and it runs again when the flow reaches it."""
    since: int = 1
    """The execution from which its checkpoints count."""


class StepStatus(WorkStatus, FlowNodeStatus):
    partitions: PartitionsStatus | None = None
    """The partitions' progress."""
    earlier_starts: int = 0
    """How many earlier executions started it, for startLimit."""
    accounted: list[int] = []
    """The execution and number of the last attempt whose own result has been recorded here."""


class JobRestart(StatusModel):
    """What the next restart of a chain's job is to do."""

    skip: list[str] = []
    """Steps to skip."""
    from_: str | None = Field(None, alias="from")
    """The step to run again from."""


class EntryStatus(FlowNodeStatus):
    job: str | None = None
    """The BatchJob's name."""
    uid: str | None = None
    """Its UID. The job starts only once that is recorded here."""
    joblog: str | None = None
    """Its joblog."""
    failed_step: str | None = None
    """The step that failed it."""
    checkpointed: bool = False
    """Whether one of its unfinished steps has a checkpoint."""
    has_progress: bool = False
    """Whether the job may hold a checkpoint or a Completed step, which would be lost with it."""
    unrecorded: bool = False
    """One of its steps had finished, and the result never reached the store. No transition goes around it."""
    restart: JobRestart | None = None
    """What a restart of the chain asked of this job."""


class StopStatus(StatusModel):
    """A stop that was asked of this execution. Removing the annotation does not undo it."""

    time: datetime
    """When it was seen."""
    force: bool = False
    """Whether it is forced."""
    late: bool = False
    """Whether it came when only finally was left."""


class RefusedRequest(StatusModel):
    annotation: str
    """The annotation."""
    digest: str
    """Identifies the value that was refused. That value is not acted on while it stays."""
    message: str
    """Why."""


class RequestsStatus(StatusModel):
    """What has become of the annotations."""

    spent: str = ""
    """Digests of the latest restart tokens, each of which acts only once."""
    read_with: str | None = None
    """The digest of a restart-with that has been read, and is yet to be removed."""
    refused: list[RefusedRequest] = []
    """The requests that were refused."""


class Override(StatusModel):
    name: str
    """The parameter."""
    value: str
    """Its value, from a restart-with."""
    over: str
    """The digest of the spec's value then. An edit to that value ends the override."""


class RestoredFrom(StatusModel):
    """The run is a restored copy."""

    instance: str
    """The original's instance."""
    generation: int
    """The generation that it was restored with, which rerunOnChange does not take for a change."""
    found: bool
    """Whether it has taken up what the claim has of the original."""


class PastExecution(PhaseStatus):
    joblog: str | None = None
    """Its joblog."""
    failed_step: str | None = None
    """The step that failed it."""


class RunStatus(ResourceStatus, PhaseStatus):
    """What the operator has seen."""

    nodes_field: ClassVar[str]

    instance: str | None = None
    """The name, and the first 8 characters of the UID or, after rerunOnChange, 8 others."""
    failed_step: str | None = None
    """The step, or in a chain the job, that failed the execution."""
    spec_hash: str | None = None
    """Identifies the spec that the execution runs."""
    spec: str | None = None
    """While it runs: that spec, if it is small. A larger one is kept in a ConfigMap."""
    work_hash: str | None = None
    """The same, but for the fields that do not change the work, such as ttlSecondsAfterFinished."""
    parameters_hash: str | None = None
    """Identifies the parameters that it runs with."""
    overrides: list[Override] = []
    """Parameters that a restart-with has set."""
    stop: StopStatus | None = None
    """The stop, if one was asked for."""
    requests: RequestsStatus = RequestsStatus()
    """What has become of the annotations."""
    fired_stops: list[str] = []
    """Those whose finish: Stopped has fired, and is passed unless they run again."""
    unreached: list[str] = []
    """Once it has failed or stopped: the steps or jobs not reached, to tell them from new ones."""
    kept_for: str | None = None
    """The GitOps tool that manages it, if that keeps ttlSecondsAfterFinished from deleting it."""
    restored: RestoredFrom | None = None
    """Where it came from, if it is a restored copy."""
    history: list[PastExecution] = []
    """The last 10 executions before this one."""

    @property
    def reached(self) -> dict[str, FlowNodeStatus]:
        return {each.name: each for each in getattr(self, self.nodes_field)}

    def with_reached(self, reached: Iterable[FlowNodeStatus]) -> Self:
        return self.with_changes(**{self.nodes_field: list(reached)})

    def blank(self, name: str) -> FlowNodeStatus:
        return (StepStatus if isinstance(self, JobStatus) else EntryStatus)(name=name)


class QueuePlace(StatusModel):
    """The execution's place in its BatchQueue."""

    name: str
    """The queue."""
    priority: int = 0
    """The job's priority."""
    position: int | None = None
    """Its position while it waits, from 1. Past 20, it is right to within a tenth."""
    admission_time: datetime | None = None
    """When it was let in."""


class JobStatus(RunStatus):
    """What the operator has seen."""

    nodes_field = "steps"

    joblog: str | None = None
    """The execution's folder on the claim, below joblogs/."""
    work_dir: str | None = None
    """The folder for work_dir, below work/."""
    chain_execution: int = 0
    """The last execution of its chain that the job has acted on."""
    chain_refusal: str | None = None
    """Why it could not restart for that execution, if it could not."""
    chain_since: int = 1
    """The chain's execution from which the job's results count."""
    possibly_begun: dict[str, int] = {}
    """Steps that a pod from before the store server may have gone on to unseen, and from which execution."""
    queue: QueuePlace | None = None
    """Its place in its queue."""
    steps: list[StepStatus] = []
    """The steps that have been reached, in that order."""


class ChainStatus(RunStatus):
    """What the operator has seen."""

    nodes_field = "jobs"

    jobs: list[EntryStatus] = []
    """The jobs that have been reached, in that order."""
