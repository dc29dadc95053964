"""The audit trail as the claim keeps it, and the questions that `batchline history` asks of it."""

from __future__ import annotations

from datetime import datetime

from pydantic import AwareDatetime

from batchline.flow.results import Phase, Reason
from batchline_operator.api.audit import AuditEntry, Requester
from batchline_operator.api.kinds import SCHEDULE
from batchline_operator.api.status_model import StatusModel
from batchline_operator.api.usage import UsageStatus

ENTRY = "Entry"
"""A query's `kind` for the jobs that any chain has run under a name."""


class StepRecord(StatusModel):
    """How long a step took in one execution, and what it cost."""

    name: str
    phase: Phase
    reason: Reason | None = None
    start_time: datetime
    completion_time: datetime | None = None
    attempts: int = 0
    partitions: int | None = None
    usage: UsageStatus | None = None


class TrailRecord(AuditEntry):
    """An entry, with the names by which it is found once its run or schedule has been deleted."""

    kind: str
    name: str
    schedule: str | None = None
    chain: str | None = None
    submitted_as: str | None = None
    entry: str | None = None
    """A job's name in its chain."""
    chain_instance: str | None = None
    steps: list[StepRecord] = []
    """For an End: the steps or entries that began. They are taken from the status, which has them already."""
    skipped: list[str] | None = None
    """For an End: the steps or entries that the execution's restart skipped."""


class TrailBatch(StatusModel):
    """What the operator sends to the store server. Sending it twice stores it once."""

    records: list[TrailRecord] = []
    lines: dict[str, list[str]] = {}
    """The numbered messages for each joblog."""


class PurgeRequest(StatusModel):
    """A purge that is about to be carried out."""

    id: str
    time: datetime
    by: Requester
    joblogs: list[str]


class TrailQuery(StatusModel):
    """Selects the executions that have a record with the name, and a record by the user since the time."""

    name: str = ""
    kind: str = ""
    """The only kind that the name may stand for, if there is one."""
    since: AwareDatetime | None = None
    user: str = ""

    def matches_name(self, record: TrailRecord) -> bool:
        if self.kind == ENTRY:
            return self.name == record.entry
        if self.kind == SCHEDULE.name:
            return self.name == (record.name if record.kind == SCHEDULE.name else record.schedule)
        names = ("", record.name, record.instance, record.schedule, record.submitted_as)
        return self.kind in ("", record.kind) and self.name in names

    def matches_time_and_user(self, record: AuditEntry) -> bool:
        users = (record.by.user, record.by.claimed_user) if record.by else ()
        return record.time >= (self.since or record.time) and self.user in ("", *users)


def number_of(entry: AuditEntry) -> int:
    """The entry's place in its run's trail, from 1. It is 0 for one that was never in a status."""
    number, hyphen, _ = entry.id.partition("-")
    return int(number) if hyphen and number.isdecimal() else 0
