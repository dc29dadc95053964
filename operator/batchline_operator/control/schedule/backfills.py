"""Backfills: running a range of a schedule's dates, oldest first and one at a time.

1. The request is the schedule's `backfill` annotation. Each value acts once, and one that is there when the
   schedule is created does not act, so that restoring a backup runs nothing.
2. A date is run if the schedule fires for it, its time has passed, and it has never run. With `again`, so is
   one that completed, was abandoned, has lost its run, or may have run before the record began. A date that
   the schedule has come to since the request is not run again.
3. The backfill pauses at a date whose run is active, Failed or Stopped, until it completes or is abandoned.
4. Cancelling starts no further date, and leaves an active run alone.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime
from enum import Enum, auto

from batchline.flow.results import SETTLED, UNSETTLED, Phase
from batchline.protocol.report import shorten
from batchline_operator.api import audit
from batchline_operator.api.annotation_keys import BACKFILL
from batchline_operator.api.backfill import BackfillRequest
from batchline_operator.api.calendar import DAY, CalendarError
from batchline_operator.api.schedule import BackfillStatus, ScheduleSpec, ScheduleStatus
from batchline_operator.api.timetable import Timetable
from batchline_operator.control.audit import attribution
from batchline_operator.control.audit.entries import with_schedule_entry
from batchline_operator.control.events import Event
from batchline_operator.control.resource import Schedule, digest
from batchline_operator.control.schedule import dates

REMEMBERED_REQUESTS = 50


class Action(Enum):
    """What a backfill does with a date that the schedule fires for."""

    RUN = auto()
    AWAIT = auto()
    NEEDS_AGAIN = auto()
    NOT_DUE = auto()


def request_id(annotation: str) -> str:
    return digest(annotation)


def take_request(
    schedule: Schedule, spec: ScheduleSpec | None, status: ScheduleStatus, now: datetime, *, has_policy: bool
) -> ScheduleStatus:
    """The status with a new request started, or refused. `spec` is None if it is invalid."""
    text = schedule.annotations.get(BACKFILL)
    if text is None or (identity := request_id(text)) in status.backfill_requests:
        return status
    remembered = [*status.backfill_requests, identity][-REMEMBERED_REQUESTS:]
    status = status.with_changes(backfill_requests=remembered, refused_backfill=None)
    try:
        request = BackfillRequest.parse(text)
        cause = why_refused(request, spec, status) if spec else "the schedule's spec is invalid"
    except ValueError as error:
        cause = str(error)
    if schedule.status.observed_generation < 0:
        cause = "it was there when the schedule was created. Ask again"
    if cause:
        message = shorten(f"The backfill was refused: {cause}.")
        return status.with_changes(
            refused_backfill=BackfillStatus(id=identity, phase="Refused", message=message)
        )
    by = attribution.of_request(schedule, BACKFILL, has_policy=has_policy)
    status = with_schedule_entry(schedule, status, audit.BACKFILL, by, str(request), now)
    if request.dates is None:
        assert status.backfill
        return status.with_changes(backfill=_ended(status.backfill, "Cancelled"))
    first, last = request.dates
    begun = BackfillStatus(
        id=identity,
        phase="Running",
        first=first,
        last=last,
        again=request.again,
        current=first,
        request_time=now,
        by=by,
    )
    return status.with_changes(backfill=begun)


def why_refused(request: BackfillRequest, spec: ScheduleSpec, status: ScheduleStatus) -> str | None:
    under_way = status.backfill if status.backfill and status.backfill.is_active else None
    if request.dates is None:
        return None if under_way else "there is no backfill to cancel"
    if spec.cron is None:
        return "the schedule has no `schedule`, and so no dates. Use `batchline submit --from`"
    if not spec.has_one_run_a_day:
        return "the schedule fires more than once a day, so a date does not name one run"
    if under_way:
        return f"the backfill of {under_way.first}..{under_way.last} has not ended. Cancel it first"
    return None


def action_for(
    day: date, time: datetime, status: ScheduleStatus, now: datetime, *, again: bool, has_run: bool
) -> Action:
    """What a backfill does on coming to a date, whose time is `time`.

    `has_run` says that the date's run exists.
    """
    assert status.dates
    result = status.dates.result(day)
    if time > now:
        return Action.NOT_DUE
    if result is Phase.RUNNING or time in status.pending:
        return Action.AWAIT
    if result in UNSETTLED:
        return Action.RUN if again and not has_run else Action.AWAIT
    if result is None and status.next_time and time >= status.next_time:
        return Action.NOT_DUE
    if result or status.dates.may_have_run(day):
        return Action.RUN if again else Action.NEEDS_AGAIN
    return Action.RUN


@dataclass(frozen=True)
class Progress:
    """How far a backfill has come."""

    backfill: BackfillStatus
    due: tuple[date, datetime] | None = None
    """The date to start as soon as the schedule allows, with its time."""


def advance(
    schedule: str, status: ScheduleStatus, timetable: Timetable, runs: Mapping[date, str], now: datetime
) -> Progress:
    """Take an active backfill to the next date that it has to run or wait for. `runs` names each date's."""
    backfill, record = status.backfill, status.dates
    assert backfill
    assert record
    while backfill.current and backfill.last and (day := backfill.current) <= backfill.last:
        result = record.result(day)
        try:
            time = timetable.time_for(day)
        except CalendarError as error:
            return Progress(paused(backfill, str(error)))
        action = time and action_for(day, time, status, now, again=backfill.again, has_run=day in runs)
        if time and time > (backfill.request_time or now) and (result or time in status.pending):
            action = None
        if backfill.awaits_current and result:
            action = None if result in SETTLED else Action.AWAIT
        if time and action is Action.RUN:
            return Progress(backfill, (day, time))
        if action is Action.AWAIT:
            backfill = backfill.with_changes(awaits_current=True)
            if result in UNSETTLED:
                cause = dates.describe_unsettled(schedule, record, day, runs.get(day))
                return Progress(paused(backfill, cause))
            return Progress(running(backfill, f"{day} {'is running' if result else 'waits its turn'}."))
        left_out = backfill.left_out + (action is Action.NEEDS_AGAIN)
        backfill = backfill.with_changes(current=day + DAY, awaits_current=False, left_out=left_out)
    return Progress(_ended(backfill.with_changes(current=None), "Completed"))


def with_date_started(backfill: BackfillStatus) -> BackfillStatus:
    started = backfill.with_changes(awaits_current=True, started=backfill.started + 1)
    return running(started, f"{backfill.current} is running.")


def running(backfill: BackfillStatus, message: str) -> BackfillStatus:
    return backfill.with_changes(phase="Running", message=message)


def paused(backfill: BackfillStatus, cause: str) -> BackfillStatus:
    return backfill.with_changes(phase="Paused", message=shorten(cause))


def _ended(backfill: BackfillStatus, phase: str) -> BackfillStatus:
    count = f"{backfill.started} run{'' if backfill.started == 1 else 's'}"
    left_out = f" Dates left out for lack of --again: {backfill.left_out}." if backfill.left_out else ""
    return backfill.with_changes(phase=phase, message=f"It started {count}.{left_out}")


def events_between(old: ScheduleStatus, new: ScheduleStatus) -> list[Event]:
    """The Events for a refused request, and for a backfill that has begun, paused or ended."""
    events, before, backfill = [], old.backfill, new.backfill
    if new.refused_backfill and new.refused_backfill != old.refused_backfill:
        events.append(Event("Refused", new.refused_backfill.message, warning=True))
    if backfill and (before is None or (before.id, before.phase) != (backfill.id, backfill.phase)):
        message = f"The backfill of {backfill.first}..{backfill.last} is {backfill.phase}. {backfill.message}"
        events.append(Event("Backfill", message.strip(), warning=backfill.phase == "Paused"))
    return events
