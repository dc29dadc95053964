"""Which of a schedule's waiting times, and which date of its backfill, start a run now.

1. Unless `overlap` is Allow, nothing starts while a run is active.
2. The schedule's own times go before a backfill's dates. With InOrder, the earlier date goes first.
3. With InOrder, a date starts only once the last date before it that has run is Completed or Abandoned.
   A time whose date has a run already, such as one that was submitted by hand, starts none.
4. InOrder and backfills go by the record of dates, so they wait until the copy on the claim has been read.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from datetime import date, datetime

from batchline.flow.results import Phase, Reason
from batchline_operator.api.calendar import CalendarError
from batchline_operator.api.kinds import CHAIN, JOB
from batchline_operator.api.schedule import MAX_PENDING, ActiveRun, ScheduleSpec, ScheduleStatus
from batchline_operator.api.timetable import Timetable
from batchline_operator.control import names
from batchline_operator.control.events import Event
from batchline_operator.control.resource import Run, Schedule
from batchline_operator.control.schedule import backfills, dates

UNREAD = "It waits for the store server, to read which dates have run."


class Starter:
    """Moves times and a backfill's date into `status.active`, for which runs are then created."""

    def __init__(
        self,
        schedule: Schedule,
        spec: ScheduleSpec,
        status: ScheduleStatus,
        runs: Sequence[Run],
        has_active_run: Callable[[], bool],
    ) -> None:
        """`has_active_run` tells of the runs that were active before this pass."""
        self._schedule, self._spec, self._had_active_run = schedule, spec, has_active_run
        self._runs, self._has_started = dates.runs_by_date(status, runs), False
        self.status, self.events = status, list[Event]()
        self.calendar_trouble: str | None = None
        """Why the calendar gives no date for a time that waits."""

    def start_what_is_due(self, timetable: Timetable | None, now: datetime) -> None:
        """`timetable` is None while the calendar cannot be used."""
        in_order = self._spec.overlap == "InOrder"
        if in_order:
            self._start_backfill_date(timetable, now)
        if timetable and not self._spec.suspend:
            self._start_pending(timetable)
        if not in_order:
            self._start_backfill_date(timetable, now)

    def _start_pending(self, timetable: Timetable) -> None:
        while self.status.pending and self._has_room():
            time, *rest = self.status.pending
            try:
                day = timetable.date_of(time)
            except CalendarError as error:
                self.calendar_trouble = str(error)
                return
            if self._spec.overlap == "InOrder":
                assert self.status.dates
                if self.status.dates.result(day):
                    self.status = self.status.with_changes(pending=rest)
                    self.events.append(
                        Event("AlreadyRun", f"No run was started for {day}, which has had one.")
                    )
                    continue
                if cause := self._why_out_of_order(day) or self._why_behind_backfill(day):
                    self.status = self.status.with_changes(reason=Reason.AWAITING, message=cause)
                    return
            self._start(day, time, None)
            self.status = self.status.with_changes(pending=rest, last_time=time)

    def _why_out_of_order(self, day: date) -> str | None:
        record = self.status.dates
        assert record
        if not self.status.has_saved_dates:
            return self.status.message or UNREAD
        if before := dates.unsettled_date_before(record, day):
            state = dates.describe_unsettled(self._schedule.name, record, before, self._runs.get(before))
            return f"{day} waits for the date before it. {state}"
        return None

    def _why_behind_backfill(self, day: date) -> str | None:
        backfill = self.status.backfill
        if backfill and backfill.is_active and backfill.current and backfill.current < day:
            return f"{day} waits for the backfill of earlier dates."
        return None

    def _start_backfill_date(self, timetable: Timetable | None, now: datetime) -> None:
        backfill = self.status.backfill
        if not (backfill and backfill.is_active):
            return
        if timetable is None:
            backfill = backfills.paused(backfill, self.status.message)
        elif self._spec.suspend:
            backfill = backfills.paused(backfill, "The schedule is suspended.")
        elif not (self._spec.cron and self.status.dates):
            backfill = backfills.paused(backfill, "The schedule no longer fires at most once a day.")
        elif not self.status.has_saved_dates:
            backfill = backfills.running(backfill, self.status.message or UNREAD)
        else:
            progress = backfills.advance(self._schedule.name, self.status, timetable, self._runs, now)
            backfill = progress.backfill
            if progress.due:
                day, time = progress.due
                if self._spec.overlap == "InOrder" and (cause := self._why_out_of_order(day)):
                    backfill = backfills.paused(backfill, cause)
                elif self._has_room():
                    self._start(day, time, backfill.id)
                    backfill = backfills.with_date_started(backfill)
                else:
                    backfill = backfills.running(backfill, f"{day} waits for an active run to end.")
        self.status = self.status.with_changes(backfill=backfill)

    def _has_room(self) -> bool:
        if self._spec.overlap == "Allow":
            return len(self.status.active) < MAX_PENDING
        return not (self._has_started or self._had_active_run())

    def _start(self, day: date, time: datetime, backfill: str | None) -> None:
        schedule, status = self._schedule, self.status
        active = ActiveRun(
            time=time,
            kind=(JOB if self._spec.job else CHAIN).name,
            name=names.scheduled_run(schedule.name, schedule.uid, time, backfill, taken=False),
            scheduled_date=day,
            backfill=backfill,
            by=status.backfill.by if backfill and status.backfill else None,
        )
        record = status.dates and status.dates.with_results({day: Phase.RUNNING})
        self.status = status.with_changes(active=[*status.active, active], dates=record)
        self._has_started = True
