"""The BatchSchedule's spec and status."""

from __future__ import annotations

from datetime import date, datetime
from functools import cached_property
from typing import Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import Field, model_validator
from pydantic.alias_generators import to_camel

from batchline.flow.results import Reason
from batchline_operator.api import cron
from batchline_operator.api.audit import Requester
from batchline_operator.api.base import Model, Rule, excludes, field_error, one_of, raise_problem
from batchline_operator.api.calendar import Calendar, DateList, WorkingDays
from batchline_operator.api.chain import ChainTemplate
from batchline_operator.api.cron import Cron
from batchline_operator.api.date_record import DateRecord
from batchline_operator.api.job import JobTemplate
from batchline_operator.api.notices import MAX_NOTIFY, NoticeSettings, inherited_settings
from batchline_operator.api.status import NotifyingStatus, PhaseStatus
from batchline_operator.api.status_model import StatusModel
from batchline_operator.api.times import DATE, TIME, TimeZone
from batchline_operator.api.timetable import OnClosedDay, Timetable

MAX_PENDING = 100
MAX_DATE_OFFSET = 366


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


def _needs(field: str, other: str) -> Rule:
    name = to_camel(field)
    return Rule(
        f"goes only with `{other}`",
        f"!has(self.{name}) || has(self.{other})",
        lambda spec: field not in spec.model_fields_set or getattr(spec, other) is not None,
        name,
    )


class ScheduleSpec(NoticeSettings):
    """What to run, and when."""

    rules = (
        one_of("job", "chain"),
        _needs("time_zone", "schedule"),
        _needs("on_closed_day", "calendar"),
        _needs("workday", "calendar"),
        _needs("workday", "schedule"),
        excludes("workday", "on_closed_day", why="a working day is never closed"),
        Rule(
            "counts from 1, or back from -1",
            "!has(self.workday) || self.workday != 0",
            lambda spec: spec.workday != 0,
            "workday",
        ),
    )

    schedule: str | None = Field(None, max_length=500)
    """A cron expression of five fields. Without it, only `batchline submit --from` starts a run."""
    time_zone: TimeZone = "UTC"
    """The IANA time zone of the schedule, such as Europe/Berlin. Default: UTC."""
    calendar: Calendar | None = None
    """The working days. Default: every day."""
    on_closed_day: OnClosedDay = "Skip"
    """For a time on a closed day: Skip it (the default), or run on the working day Before or After."""
    workday: int | None = Field(None, ge=-31, le=31)
    """Fires on this working day of the month: 3 is the third, and -1 the last."""
    date_offset: int = Field(0, ge=-MAX_DATE_OFFSET, le=MAX_DATE_OFFSET)
    """Shifts scheduledDate by so many days, which are working days if there is a calendar. Default: 0."""
    suspend: bool = False
    """Starts no run. Times that pass meanwhile never run, unless overlap is InOrder. Default: false."""
    overlap: Literal["Skip", "Wait", "Allow", "InOrder"] = "Skip"
    """What to do with a time that comes while a run is active: Skip (the default), Wait or Allow. With
    InOrder, a date also waits until the one before has completed, and no date is dropped.
    """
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

    @cached_property
    def has_one_run_a_day(self) -> bool:
        """Whether a date stands for one run: the schedule fires at most once a day, or only on demand."""
        return self.cron is None or self.cron.is_at_most_daily

    @property
    def date_list_name(self) -> str | None:
        """The name of the ConfigMap that `timetable` needs, if any."""
        return self.calendar.config_map if self.calendar else None

    def timetable(self, listed: DateList | None = None) -> Timetable:
        """The schedule's times and dates. `listed` has the dates in its calendar's ConfigMap."""
        days = WorkingDays(self.calendar, listed) if self.calendar else None
        return Timetable(self.cron, self.time_zone, days, self.on_closed_day, self.workday, self.date_offset)

    def run_spec(self, name: str, time: datetime, day: date) -> dict[str, Any]:
        """The spec of the run that the schedule `name` starts at `time`, for the date `day`."""
        template, local = self.job or self.chain, time.astimezone(ZoneInfo(self.time_zone))
        assert template
        times = {TIME: local.isoformat(timespec="seconds"), DATE: day.isoformat()}
        inherited = self.model_dump(include={"time_zone"}, by_alias=True, exclude_unset=True)
        return {
            "application": name,
            **inherited,
            **template.to_json(),
            **self._notice_settings_for_runs(),
            "parameters": template.parameters | times,
        }

    def _notice_settings_for_runs(self) -> dict[str, Any]:
        fields, template = set(NoticeSettings.model_fields), self.job or self.chain
        ours, own = (
            each.model_dump(include=fields, by_alias=True, exclude_defaults=True) if each else {}
            for each in (self, template)
        )
        return inherited_settings(ours, own)

    @model_validator(mode="after")
    def _notify_fits_a_run(self) -> Self:
        if len(self._notice_settings_for_runs().get("notify", [])) > MAX_NOTIFY:
            raise field_error(f"has more than {MAX_NOTIFY} items, with those of the job or chain", "notify")
        return self

    @model_validator(mode="after")
    def _names_real_times(self) -> Self:
        if self.schedule is not None and (problem := cron.problem_with_expression(self.schedule)):
            raise field_error(problem, "schedule")
        if self.overlap == "InOrder" and not self.has_one_run_a_day:
            raise field_error(
                "InOrder goes by dates, so the schedule must fire at most once a day", "overlap"
            )
        raise_problem(self.timetable().problem())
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
    scheduled_date: date | None = None
    """The date that the run is for."""
    backfill: str | None = None
    """The ID of the backfill that started the run, if one did."""
    by: Requester | None = None
    """Who asked for that backfill."""


class LastRun(PhaseStatus):
    """The run that ended last."""

    name: str
    """The run's name."""


class BackfillStatus(StatusModel):
    id: str
    """Identifies the request, and is in the label batchline.dev/backfill of its runs."""
    phase: Literal["Running", "Paused", "Completed", "Cancelled", "Refused"]
    """Running, Paused, Completed, Cancelled or Refused."""
    message: str = ""
    """What the backfill waits for, how it ended, or why it was refused."""
    by: Requester | None = None
    """Who asked for the backfill."""
    first: date | None = None
    """The first date that was asked for."""
    last: date | None = None
    """The last date that was asked for."""
    again: bool = False
    """Whether dates that have run are run again."""
    current: date | None = None
    """The date that the backfill has come to."""
    awaits_current: bool = False
    """Operator bookkeeping: the current date has a run, and is passed once that completes or is abandoned."""
    started: int = 0
    """How many runs the backfill has started."""
    left_out: int = 0
    """How many dates it has passed over because they have run, or may have, and `again` was not given."""
    request_time: datetime | None = None
    """When it was asked for. A date that the schedule runs after that is not run again."""

    @property
    def is_active(self) -> bool:
        return self.phase in ("Running", "Paused")


class ScheduleStatus(NotifyingStatus):
    """The schedule's times and runs. The operator writes this."""

    reason: Reason | None = None
    """InvalidSpec; Waiting if a run cannot be created, or the calendar or the claim's dates cannot be used;
    or Awaiting if a date waits for the one before.
    """
    message: str = ""
    """The cause in a sentence."""
    last_time: datetime | None = None
    """The scheduled time for which the last run was started."""
    next_time: datetime | None = None
    """The next scheduled time."""
    next_times: list[datetime] = []
    """The next five scheduled times."""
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
    failed: int = 0
    """How many dates are Failed. A date stays so until it completes or is abandoned."""
    failed_dates: list[date] = []
    """The last 20 of those dates."""
    dates: DateRecord | None = None
    """The result of each date, if the schedule fires at most once a day."""
    has_saved_dates: bool = False
    """Operator bookkeeping: dates includes what the claim has from earlier schedules of this name."""
    backfill: BackfillStatus | None = None
    """The current backfill, or the last."""
    refused_backfill: BackfillStatus | None = None
    """The last backfill request, if it was refused."""
    backfill_requests: list[str] = []
    """Operator bookkeeping: the IDs of the last backfill requests, so that each acts only once."""
    abandon_request: str | None = None
    """Operator bookkeeping: the ID of the abandon annotation's value, once that has acted."""
    calendar_ends: date | None = None
    """The last day that the calendar covers, if its ConfigMap or its holidays end."""
    calendar_needed_from: date | None = None
    """Operator bookkeeping: the first day that the calendar's ConfigMap must go on covering."""
    late_until: datetime | None = None
    """Operator bookkeeping: the last scheduled time that was reported as late before it had a run."""
    reported: list[str] = []
    """Operator bookkeeping: the IDs of the notices for troubles that still last, so each is sent once."""
    considered_until: datetime | None = None
    """Operator bookkeeping: every time up to this one has been dealt with, and will not fire again."""
    timing: str | None = None
    """Operator bookkeeping: a hash of the fields that set the times. Times before an edit never fire."""
