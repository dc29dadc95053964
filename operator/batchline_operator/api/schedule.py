"""The BatchSchedule's spec and status."""

from __future__ import annotations

from datetime import datetime
from functools import cached_property
from typing import Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import Field, model_validator

from batchline.flow.results import Reason
from batchline_operator.api import cron
from batchline_operator.api.base import Model, Rule, field_error, one_of
from batchline_operator.api.chain import ChainTemplate
from batchline_operator.api.cron import Cron
from batchline_operator.api.job import JobTemplate
from batchline_operator.api.status import PhaseStatus, ResourceStatus, StatusModel

MAX_PENDING = 100
TIME, DATE = "scheduledTime", "scheduledDate"


class _Scheduled(Model):
    """Declares the parameters that a schedule adds, so that references to them are valid."""

    @model_validator(mode="before")
    @classmethod
    def _declare_the_time(cls, data: Any) -> Any:
        if not isinstance(data, dict) or not isinstance(parameters := data.get("parameters", {}), dict):
            return data
        return {**data, "parameters": {**parameters, TIME: "2000-01-01T00:00:00+00:00", DATE: "2000-01-01"}}


class ScheduledJob(JobTemplate, _Scheduled):
    @model_validator(mode="after")
    def _references_are_known(self) -> Self:
        self.check_references({})
        return self


class ScheduledChain(ChainTemplate, _Scheduled):
    pass


class HistoryLimits(Model):
    completed: int = Field(5, ge=0, le=1000)
    """How many Completed or Abandoned runs to keep. Default: 5."""
    restartable: int = Field(100, ge=1, le=1000)
    """How many Failed or Stopped runs to keep. Deleting one deletes its checkpoints. Default: 100."""


class ScheduleSpec(Model):
    """What to run, and when."""

    rules = (
        one_of("job", "chain"),
        Rule(
            "goes only with `schedule`",
            "!has(self.timeZone) || has(self.schedule)",
            lambda spec: "time_zone" not in spec.model_fields_set or spec.schedule is not None,
            "timeZone",
        ),
    )

    schedule: str | None = Field(None, max_length=500)
    """A cron expression of five fields. Without it, only `batchline submit --from` starts a run."""
    time_zone: str = Field("UTC", max_length=64)
    """The IANA time zone of the schedule, such as Europe/Berlin. Default: UTC."""
    suspend: bool = False
    """Starts no run. Times that pass meanwhile are not caught up. Default: false."""
    overlap: Literal["Skip", "Wait", "Allow"] = "Skip"
    """What to do with a time that comes while a run is active: Skip (the default), Wait or Allow."""
    catch_up: int = Field(1, ge=0, le=MAX_PENDING)
    """How many of the latest times that the operator missed still run. Default: 1."""
    history_limits: HistoryLimits = HistoryLimits()
    """How many finished runs to keep. Joblogs stay."""
    job: ScheduledJob | None = None
    """A BatchJob's spec. It also gets the parameters scheduledTime and scheduledDate."""
    chain: ScheduledChain | None = None
    """A BatchChain's spec. It also gets the parameters scheduledTime and scheduledDate."""

    @cached_property
    def cron(self) -> Cron | None:
        return None if self.schedule is None else Cron(self.schedule, self.time_zone)

    def run_spec(self, name: str, time: datetime) -> dict[str, Any]:
        """The spec of the run that the schedule `name` starts for `time`."""
        template, local = self.job or self.chain, time.astimezone(ZoneInfo(self.time_zone))
        assert template
        times = {TIME: local.isoformat(timespec="seconds"), DATE: local.date().isoformat()}
        return {"application": name, **template.to_json(), "parameters": template.parameters | times}

    @model_validator(mode="after")
    def _names_real_times(self) -> Self:
        if problem := cron.problem_with_zone(self.time_zone):
            raise field_error(problem, "timeZone")
        if self.schedule is not None and (problem := cron.problem_with_expression(self.schedule)):
            raise field_error(problem, "schedule")
        return self


class ActiveRun(StatusModel):
    time: datetime
    """The scheduled time that the run is for."""
    kind: str
    """BatchJob or BatchChain."""
    name: str
    """The run's name."""
    uid: str | None = None
    """Operator bookkeeping: the run's UID. The run starts only once this is recorded."""


class LastRun(PhaseStatus):
    """The run that ended last."""

    name: str
    """The run's name."""


class ScheduleStatus(ResourceStatus):
    """The schedule's times and runs. The operator writes this."""

    reason: Reason | None = None
    """InvalidSpec, or Waiting if a run cannot be created."""
    message: str = ""
    """The cause in a sentence."""
    last_time: datetime | None = None
    """The scheduled time for which the last run was started."""
    next_time: datetime | None = None
    """The next scheduled time."""
    last_run: LastRun | None = None
    """The run that ended last, with its result."""
    last_success_time: datetime | None = None
    """When a run last ended Completed."""
    active: list[ActiveRun] = []
    """The runs that the schedule has started, until they first end."""
    pending: list[datetime] = []
    """The scheduled times that wait for an active run to end."""
    skipped: int = 0
    """How many times were skipped because a run was active, or dropped while they waited. Missed times are
    not counted.
    """
    considered_until: datetime | None = None
    """Operator bookkeeping: every time up to this one has been dealt with, and will not fire again."""
    timing: str | None = None
    """Operator bookkeeping: a hash of schedule and timeZone. Times before an edit to those never fire."""
