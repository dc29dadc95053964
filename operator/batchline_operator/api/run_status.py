"""The status of a BatchJob and of a BatchChain."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import datetime
from typing import ClassVar, Self

from batchline.flow.results import Phase, Reason
from batchline_operator.api.audit import RequiredApproval
from batchline_operator.api.status import (
    LATE,
    NotifyingStatus,
    PhaseStatus,
)
from batchline_operator.api.status_model import StatusModel
from batchline_operator.api.step_status import (
    EntryStatus,
    FlowNodeStatus,
    StepStatus,
)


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
