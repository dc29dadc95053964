"""What a `wait.schedule` finds: whether the awaited schedule has completed a date, and if not, why."""

from __future__ import annotations

from collections.abc import Sequence

from batchline.flow.results import Phase, Reason, Result, completed, failed
from batchline_operator.api.calendar import CalendarError
from batchline_operator.api.date_record import DateRecord
from batchline_operator.api.schedule import ScheduleSpec
from batchline_operator.api.timetable import Timetable
from batchline_operator.control.resource import Run, Schedule
from batchline_operator.control.schedule import dates
from batchline_operator.control.waits import AwaitedDate


def look_up(
    awaited: AwaitedDate,
    schedule: Schedule | None,
    timetable: Timetable | None,
    runs: Sequence[Run],
    own_schedule: Schedule | None,
) -> Result | str:
    """The result of a wait for a date or, if the wait goes on, a sentence on why.

    `timetable` is None while the schedule's calendar is unread. `runs` are the schedule's, which are a
    moment ahead of its record. `own_schedule` is the one that the waiting run came from, if any.
    """
    if schedule is None:
        return "There is no such BatchSchedule in this namespace."
    spec, status, day = schedule.spec.parsed, schedule.status, awaited.date
    if not isinstance(spec, ScheduleSpec):
        return "That schedule's spec is invalid."
    if problem := why_never(awaited, spec, own_schedule):
        return failed(Reason.INVALID_SPEC, problem)
    run = dates.deciding_run(status.dates or DateRecord(), runs, day)
    result = dates.result_of(run) if run else status.dates and status.dates.result(day)
    if result is Phase.COMPLETED:
        return completed()
    if result is Phase.RUNNING:
        return "That date is running."
    if result:
        return f"That date is {result.value}{f', in {run.name}' if run else ''}."
    return _without_run(awaited, schedule, spec, timetable)


def why_never(awaited: AwaitedDate, spec: ScheduleSpec, own_schedule: Schedule | None) -> str | None:
    """Why no run of the awaited schedule could end this wait, whatever its date."""
    own = own_schedule.spec.parsed if own_schedule else None
    if not spec.has_one_run_a_day:
        return f"The schedule {awaited.schedule} fires more than once a day, so a date does not name one run."
    if own_schedule and own_schedule.name == awaited.schedule and not awaited.is_explicit:
        return f"A run of the schedule {awaited.schedule} would wait for itself. Give the wait a `date`."
    if isinstance(own, ScheduleSpec) and own.date_offset != spec.date_offset and not awaited.is_explicit:
        return (
            f"The schedule {awaited.schedule} has dateOffset {spec.date_offset} and this one has "
            f"{own.date_offset}, so the same date is not the same night. Give the wait a `date`."
        )
    return None


def _without_run(
    awaited: AwaitedDate, schedule: Schedule, spec: ScheduleSpec, timetable: Timetable | None
) -> Result | str:
    status, day = schedule.status, awaited.date
    if spec.cron is None:
        return "That schedule starts runs only on demand."
    if timetable is None or not status.has_saved_dates:
        return status.message or "That schedule has yet to read its calendar, or which dates have run."
    try:
        # A time that waits will run even if an edit has since taken it out of the timetable.
        if day in map(timetable.date_of, status.pending):
            return f"That date has yet to start. {status.message or 'It waits for an earlier run.'}"
        time = timetable.time_for(day)
    except CalendarError as error:
        return str(error)
    if time is None:
        return failed(Reason.INVALID_SPEC, f"The schedule {awaited.schedule} never fires for {day}.")
    if spec.suspend:
        return "That schedule is suspended."
    if not (status.considered_until and time <= status.considered_until):
        return f"It is due at {time:%Y-%m-%dT%H:%MZ}."
    command = f"batchline backfill {awaited.schedule} {day}"
    if status.dates and status.dates.may_have_run(day):
        return f"That date is from before the schedule's record of dates began. `{command} --again` runs it."
    return f"That date has not run. `{command}` runs it."
