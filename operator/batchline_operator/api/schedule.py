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
    """How many Failed or Stopped runs to keep. Their checkpoints go with them. Default: 100."""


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
        """The spec of the run for that time, for the schedule of that name."""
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
    """The time that it runs for."""
    kind: str
    """BatchJob or BatchChain."""
    name: str
    """The run's name."""
    uid: str | None = None
    """Its UID. The run starts only once that is recorded here."""


class LastRun(PhaseStatus):
    """The run that ended last."""

    name: str
    """Its name."""


class ScheduleStatus(ResourceStatus):
    """What the operator has seen."""

    reason: Reason | None = None
    """InvalidSpec, or Waiting if a run cannot be created."""
    message: str = ""
    """The cause in a sentence."""
    last_time: datetime | None = None
    """The time that the last run was started for."""
    next_time: datetime | None = None
    """The next time."""
    last_run: LastRun | None = None
    """The run that ended last, with its result."""
    last_success_time: datetime | None = None
    """When a run last ended Completed."""
    active: list[ActiveRun] = []
    """The runs that it has started, until they first end."""
    pending: list[datetime] = []
    """Times that wait for an active run to end."""
    skipped: int = 0
    """How many times have been passed over because a run was active."""
    considered_until: datetime | None = None
    """No time up to this one will fire again."""
    timing: str | None = None
    """Identifies the expression and zone in force. Times before an edit to them never fire."""
