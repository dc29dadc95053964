"""The audit trail's entries, and the status of an approval. The docstrings are the CRDs' descriptions."""

from __future__ import annotations

from datetime import date, datetime

from pydantic import Field

from batchline.flow.results import Phase, Reason
from batchline_operator.api.status_model import StatusModel

SUBMIT, STOP, RESTART, ABANDON, END = "Submit", "Stop", "Restart", "Abandon", "End"
APPROVE, REJECT, BACKFILL, PURGE = "Approve", "Reject", "Backfill", "Purge"


class Requester(StatusModel):
    """Who asked, and why."""

    user: str | None = None
    """The user's name, which the admission policy has checked. It is missing if the user is unknown."""
    claimed_user: str | None = None
    """The name that the request gave, if no admission policy was there to check it."""
    manager: str | None = None
    """The field manager, which names the tool, such as kubectl-annotate. The tool chooses it."""
    reason: str = ""
    """The reason that the user gave."""
    through: str | None = None
    """The schedule or chain that acted, such as schedule/finance."""

    @property
    def name(self) -> str:
        """Who asked, in words."""
        if self.user or (self.through and not (self.claimed_user or self.manager)):
            return self.user or self.through or ""
        hints = [self.manager, self.claimed_user and f"claims to be {self.claimed_user}"]
        return f"an unknown user ({', '.join(filter(None, hints))})" if any(hints) else "an unknown user"


class Changes(StatusModel):
    """What a request asked for, beyond its action."""

    parameters: dict[str, str] = {}
    """The parameters that differ from the last execution's, with their new values."""
    skip: list[str] = []
    """The steps or jobs to skip."""
    from_: str | None = Field(None, alias="from")
    """The step or job to run again from."""
    only: list[str] = []
    """The only steps or jobs to run again."""
    spec: bool = False
    """Whether the spec has been edited since the last execution."""
    force: bool = False
    """Whether a stop is forced."""
    dates: str = ""
    """The dates that a schedule is to backfill or abandon."""


class ExecutionResult(StatusModel):
    phase: Phase
    """Completed, Failed or Stopped."""
    reason: Reason | None = None
    """The cause of a failure or stop, in one word."""
    end_code: int | None = None
    """The result as a number."""
    exit_status: str | None = None
    """The result as text."""
    message: str = ""
    """The cause in a sentence."""
    start_time: datetime | None = None
    """When the execution began."""


class AuditEntry(StatusModel):
    id: str
    """Identifies the entry: its number in the run's trail, a hyphen and a hash."""
    time: datetime
    """When the operator acted."""
    action: str
    """Submit, Stop, Restart, Abandon, Approve, Reject, Backfill, Purge, or End for an execution's result."""
    instance: str
    """The run's instance."""
    execution: int | None = None
    """The execution that the entry is about. For a restart, that is the new one."""
    scheduled_date: date | None = None
    """The run's date, if it has one."""
    joblog: str | None = None
    """A job's joblog folder for that execution."""
    by: Requester | None = None
    """Who asked, and why. An End has none."""
    changes: Changes = Changes()
    """What the request asked for, beyond its action."""
    parameters: dict[str, str] = {}
    """The execution's parameters. A long value is cut, and ends with a hash of the whole."""
    step: str | None = None
    """The step or entry that was approved or rejected."""
    digest: str | None = None
    """The digest of what the approver was shown."""
    result: ExecutionResult | None = None
    """For an End: the execution's result."""


class ApprovalStatus(StatusModel):
    """What is to be approved, and the answer."""

    digest: str
    """A hash of what is to be approved. An answer must name it."""
    parameters: dict[str, str] = {}
    """The run's parameters. Those that only one of a chain's jobs has are named JOB.NAME."""
    outputs: dict[str, str] = {}
    """The outputs of the steps before it, named STEP.OUTPUT, or in a chain JOB.STEP.OUTPUT."""
    bypassed: dict[str, str] = {}
    """The steps before it that did not succeed, each with Skipped or Failed."""
    is_cut: bool = False
    """Whether values were too long or too many to show whole. The digest covers all of them."""
    not_submitter: bool = False
    """Whether those who submitted, backfilled or restarted the run may not approve it."""
    basis: str
    """Operator bookkeeping: a hash of the spec and the parameters. If they change, it is asked again."""
    approved: bool | None = None
    """The answer, once there is one."""
    by: Requester | None = None
    """Who answered, and why."""


class RequiredApproval(StatusModel):
    name: str
    """The step's or entry's name."""
    definition: str
    """A hash of its wait and its routes."""
    not_submitter: bool = False
    """Whether it has notSubmitter. The admission policy reads this."""
    guards: list[str] = []
    """The steps or jobs that can start only once it is approved."""
    delays: list[str] = []
    """The others that can start only once it has ended, as by a rejection or a timeout."""
