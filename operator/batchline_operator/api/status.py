"""The parts that the statuses of several kinds share: conditions, notices, and a phase with its result.

The docstrings of a status's models and fields are the CRDs' descriptions, so write them for users. Start with
"Operator bookkeeping:" where only the operator needs a field.
"""

from __future__ import annotations

from datetime import datetime
from typing import Literal

from pydantic import Field

from batchline.flow.results import Phase, Reason, Result
from batchline_operator.api.audit import AuditEntry
from batchline_operator.api.status_model import StatusModel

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
