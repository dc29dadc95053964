"""The decision about a BatchSchedule.

A pass records its runs' results, takes requests and the times that are due, plans actions, and writes the
status. The rules are in the other files of this folder.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta

from batchline.flow.results import Phase, Reason, failed
from batchline.protocol.report import shorten
from batchline_operator.api import audit
from batchline_operator.api.annotation_keys import ABANDON
from batchline_operator.api.calendar import DAY, CalendarError, DateList
from batchline_operator.api.date_record import DateRecord
from batchline_operator.api.kinds import CHAIN, JOB
from batchline_operator.api.schedule import MAX_PENDING, ActiveRun, LastRun, ScheduleSpec, ScheduleStatus
from batchline_operator.api.status import PhaseStatus
from batchline_operator.api.timetable import Timetable
from batchline_operator.api.validation import InvalidError
from batchline_operator.control import names, owned_objects
from batchline_operator.control.audit import attribution
from batchline_operator.control.audit.entries import with_schedule_entry
from batchline_operator.control.conditions import CALENDAR_UNUSABLE, with_readiness
from batchline_operator.control.events import Event
from batchline_operator.control.finished_runs import has_ended
from batchline_operator.control.flow_status import with_result
from batchline_operator.control.missing_schedules import ScheduleExists, with_missing_schedules
from batchline_operator.control.notices.of_schedules import with_notices
from batchline_operator.control.pods.pending import SOURCE_ADDRESS, Refusal
from batchline_operator.control.pods.pod import Pod
from batchline_operator.control.resource import Run, Schedule
from batchline_operator.control.schedule import backfills, dates, history_limits, skipped_times
from batchline_operator.control.schedule.one_run_per_time import awaits_its_schedule
from batchline_operator.control.schedule.starting import Starter

LOOK_AGAIN = timedelta(seconds=10)
# No watch reports a change to a calendar's ConfigMap.
READ_CALENDAR_AGAIN = timedelta(seconds=60)
CONFLICT = 409


@dataclass(frozen=True)
class Observation:
    """What a pass knows of a schedule."""

    schedule: Schedule
    runs: Sequence[Run] = ()
    """The runs with the schedule's label. A run that the status names and that is missing here must be known
    to be gone. One that was deleted before its result was recorded may be given too, as `deleting`.
    """
    refusals: Mapping[str, Refusal] = field(default_factory=dict)
    """The API server's refusals to create a run, by run name."""
    pods: Sequence[Pod] = ()
    """The namespace's runner pods."""
    date_list: Mapping[str, str] | None = None
    """The data of the calendar's ConfigMap. None if it names none, or that does not exist."""
    saved_dates: DateRecord | str | None = field(default_factory=DateRecord)
    """The record of dates that the claim has, or why that cannot be used. None until it has been read."""
    schedule_exists: ScheduleExists = lambda name: True
    has_policy: bool = False
    """Whether the admission policy is known to be in force."""


@dataclass
class Decision:
    """The result of a pass, to be carried out in the order of its fields."""

    status: ScheduleStatus
    events: list[Event] = field(default_factory=list)
    create: list[owned_objects.Manifest] = field(default_factory=list)
    prune: list[Run] = field(default_factory=list)
    wake_at: datetime | None = None
    timetable: Timetable | None = None
    """The schedule's times and dates, unless its spec is invalid or its calendar cannot be read."""


def read_timetable(spec: ScheduleSpec, date_list: Mapping[str, str] | None) -> Timetable:
    """The schedule's timetable, given the data of its calendar's ConfigMap. Raises CalendarError."""
    return spec.timetable(DateList.parse(spec.date_list_name, date_list) if spec.date_list_name else None)


def decide(seen: Observation, now: datetime) -> Decision:
    if seen.schedule.deleting:
        return Decision(seen.schedule.status)
    this_pass, spec = _SchedulePass(seen, now.replace(microsecond=0)), seen.schedule.spec.parsed
    this_pass.record_results()
    if isinstance(spec, InvalidError):
        this_pass.record_invalid_spec(spec)
        this_pass.take_requests(None)
    else:
        this_pass.record_dates(spec)
        this_pass.take_requests(spec)
        this_pass.read_calendar(spec)
        this_pass.take_due_times(spec)
        this_pass.plan_actions(spec)
    return with_notices(this_pass.write_status(), seen.schedule, seen.runs, seen.refusals, now)


class _SchedulePass:
    """One pass over a schedule. The public methods are its stages, in order."""

    def __init__(self, seen: Observation, now: datetime) -> None:
        self._seen, self._schedule, self._now = seen, seen.schedule, now
        self._status = seen.schedule.status.with_changes(reason=None, message="")
        self._own_runs = [run for run in seen.runs if run.schedule and run.schedule.uid == seen.schedule.uid]
        self._decision = Decision(self._status)
        self._live_pods = [pod for pod in seen.pods if pod.may_run_at(now)]
        self._calendar_trouble: str | None = None

    def record_results(self) -> None:
        """Update `lastRun` and `lastSuccessTime`, and take the runs that have ended out of `active`."""
        for run in history_limits.ended_runs(self._seen.runs):
            facts = run.status.model_dump(include=set(PhaseStatus.model_fields))
            self._record_last_run(LastRun(**facts, name=run.name))
        still_active = list(filter(None, map(self._updated, self._status.active)))
        self._status = self._status.with_changes(active=still_active)

    def _record_last_run(self, run: LastRun) -> None:
        last, success, time = self._status.last_run, self._status.last_success_time, run.completion_time
        assert time
        if last is None or (time, run.name) >= (last.completion_time or time, last.name):
            self._status = self._status.with_changes(last_run=run)
        if run.phase is Phase.COMPLETED:
            self._status = self._status.with_changes(last_success_time=max(time, success or time))

    def _updated(self, active: ActiveRun) -> ActiveRun | None:
        """An item of `active`, updated from its run. None once the run has ended or is lost."""
        run = next((r for r in self._own_runs if (r.kind.name, r.name) == (active.kind, active.name)), None)
        if run and active.uid in (None, run.uid):
            if active.uid is None:
                self._add_event("Fired", f"Started {active.kind} {active.name}.", warning=False)
            return None if has_ended(run, run.status) else active.with_changes(uid=run.uid)
        if active.uid and any(pod.run == active.name for pod in self._live_pods):
            self._wake_by(self._now + timedelta(seconds=1))
            return active
        if active.uid:
            lost = failed(Reason.LOST, f"{active.kind} {active.name} was deleted before it ended.")
            self._record_last_run(with_result(LastRun(name=active.name), lost, self._now))
            self._add_event(Reason.LOST.value, lost.message)
            return None
        refusal = self._seen.refusals.get(active.name)
        if refusal and refusal.code == CONFLICT:
            name, uid = self._schedule.name, self._schedule.uid
            other = names.scheduled_run(name, uid, active.time, active.backfill, taken=True)
            return active.with_changes(name=other)
        return active

    def record_invalid_spec(self, error: InvalidError) -> None:
        """Show what is wrong. `timing` stays unless suspended, so `catchUp` applies once it is mended."""
        data = self._schedule.spec.data
        timing = None if data.get("suspend") and data.get("overlap") != "InOrder" else self._status.timing
        self._status = dates.with_runs(self._status, self._seen.runs, self._schedule.uid).with_changes(
            reason=Reason.INVALID_SPEC,
            message=shorten(str(error)),
            next_time=None,
            next_times=[],
            timing=timing,
        )

    def record_dates(self, spec: ScheduleSpec) -> None:
        """Bring the record of dates up to date, from the claim's copy and from the runs."""
        saved = self._seen.saved_dates
        status = dates.with_record(self._status, spec, saved, self._now)
        self._status = dates.with_runs(status, self._seen.runs, self._schedule.uid)
        if status.dates and isinstance(saved, str):
            self._status = self._status.with_changes(reason=Reason.WAITING, message=shorten(saved))

    def take_requests(self, spec: ScheduleSpec | None) -> None:
        """Act on the `backfill` and `abandon` annotations. `spec` is None if it is invalid."""
        schedule, now, has_policy = self._schedule, self._now, self._seen.has_policy
        status = backfills.take_request(schedule, spec, self._status, now, has_policy=has_policy)
        self._status, events = dates.take_abandon(schedule, status, self._seen.runs)
        if self._status.dates != status.dates:
            by, days = (
                attribution.of_request(schedule, ABANDON, has_policy=has_policy),
                schedule.annotations[ABANDON],
            )
            self._status = with_schedule_entry(
                schedule, self._status, audit.ABANDON, by, days.partition("#")[0].strip(), now
            )
        self._decision.events += events

    def read_calendar(self, spec: ScheduleSpec) -> None:
        """Make the timetable, and show it if the calendar cannot be read or has run out."""
        days = None
        try:
            timetable = read_timetable(spec, self._seen.date_list)
            days, needed_from = timetable.days, self._status.calendar_needed_from
            if days and spec.date_list_name and needed_from and needed_from < days.first:
                raise CalendarError(
                    f"The calendar begins on {days.first}, but the schedule still needs it from "
                    f"{needed_from}. Keep the earlier dates in the ConfigMap {spec.date_list_name}."
                )
            self._decision.timetable = timetable
            self._show_calendar_trouble(timetable.trouble(self._now))
        except CalendarError as error:
            self._show_calendar_trouble(str(error))
        ends = days.last if days and days.last < date.max else None
        self._status = self._status.with_changes(calendar_ends=ends)
        if ends:
            self._wake_by(self._now + (READ_CALENDAR_AGAIN if spec.date_list_name else DAY))

    def _show_calendar_trouble(self, trouble: str | None) -> None:
        if trouble:
            self._calendar_trouble = trouble
            self._status = self._status.with_changes(reason=Reason.WAITING, message=shorten(trouble))
            self._wake_by(self._now + LOOK_AGAIN)

    def take_due_times(self, spec: ScheduleSpec) -> None:
        """Add the times that have come to `pending`, or skip them."""
        # Only Skip needs the answer, and asking may plan another pass.
        is_run_active = spec.overlap == "Skip" and self._has_active_run(counting_backfills=False)
        self._status, events = skipped_times.take_due_times(
            self._schedule,
            spec,
            self._decision.timetable,
            self._status,
            self._now,
            is_run_active=is_run_active,
        )
        self._decision.events += events

    def plan_actions(self, spec: ScheduleSpec) -> None:
        """List the runs to create and to prune."""
        starter = Starter(self._schedule, spec, self._status, self._seen.runs, self._has_active_run)
        starter.start_what_is_due(self._decision.timetable, self._now)
        self._status = starter.status
        self._show_calendar_trouble(starter.calendar_trouble)
        self._decision.events += starter.events
        self._plan_creations(spec)
        self._decision.prune = history_limits.runs_to_prune(self._own_runs, spec.history_limits)

    def _plan_creations(self, spec: ScheduleSpec) -> None:
        """Create the active runs that do not exist yet, and show a refusal to create one."""
        kind, updated = JOB if spec.job else CHAIN, []
        for active in self._status.active:
            updated.append(active if active.uid else active.with_changes(kind=kind.name))
            if refusal := self._seen.refusals.get(active.name):
                message = shorten(
                    f"{active.name} cannot be created: {SOURCE_ADDRESS.sub('', refusal.message)}"
                )
                self._status = self._status.with_changes(reason=Reason.WAITING, message=message)
                self._wake_by(self._now + LOOK_AGAIN)
            elif not (active.uid or spec.suspend):
                # The refusal stays in the status until the run exists. Clearing it would loop.
                before = self._schedule.status
                if before.reason is Reason.WAITING and active.name in (each.name for each in before.active):
                    self._status = self._status.with_changes(reason=before.reason, message=before.message)
                run = owned_objects.scheduled_run(self._schedule, spec, active, fired=True)
                self._decision.create.append(run)
        self._status = self._status.with_changes(active=updated)

    def write_status(self) -> Decision:
        """Complete the decision with the status, its conditions, and a Warning for a new problem."""
        decision, before = self._decision, self._schedule.status
        status = dates.with_failed_dates(self._status, self._seen.runs)
        status = with_missing_schedules(status, self._schedule.spec, self._seen.schedule_exists)
        if status.reason and (status.reason, status.message) != (before.reason, before.message):
            decision.events.append(Event(status.reason.value, status.message, warning=True))
        decision.events += backfills.events_between(before, status)
        stalled = (CALENDAR_UNUSABLE, self._calendar_trouble) if self._calendar_trouble else None
        decision.status = with_readiness(self._schedule, status, self._now, stalled)
        # Under InOrder the next time is in the past while `pending` is full, and a run's end makes room.
        if status.next_time and (status.next_time > self._now or len(status.pending) < MAX_PENDING):
            self._wake_by(status.next_time)
        return decision

    def _has_active_run(self, *, counting_backfills: bool = True) -> bool:
        """Whether a run is active, including one that was restarted, submitted, or deleted with live pods."""
        present = {run.name for run in self._seen.runs}
        if any(pod.schedule == self._schedule.name and pod.run not in present for pod in self._live_pods):
            self._wake_by(self._now + timedelta(seconds=1))
            return True
        others = (run for run in self._seen.runs if not awaits_its_schedule(run, self._schedule))
        origins = [*self._status.active, *(run.schedule for run in others if not has_ended(run, run.status))]
        return any(counting_backfills or not (each and each.backfill) for each in origins)

    def _wake_by(self, time: datetime) -> None:
        self._decision.wake_at = min(time, self._decision.wake_at or time)

    def _add_event(self, reason: str, message: str, *, warning: bool = True) -> None:
        self._decision.events.append(Event(reason, shorten(message), warning))
