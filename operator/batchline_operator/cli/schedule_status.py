"""What `batchline status` shows of a schedule, and its next times as `batchline validate` shows them too."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date, datetime
from zoneinfo import ZoneInfo

from batchline_operator.api.calendar import CalendarError
from batchline_operator.api.schedule import BackfillStatus, ScheduleStatus
from batchline_operator.api.timetable import Timetable
from batchline_operator.cli import text
from batchline_operator.control.resource import Schedule

RECENT_DATES = 7
PENDING_SHOWN = 10


def detail_lines(schedule: Schedule, timetable: Timetable | None) -> Iterator[str]:
    """The lines below the schedule's row. `timetable` is None if its calendar cannot be read."""
    status = schedule.status
    if status.message:
        yield text.coloured(text.escape_controls(status.message), "yellow")
    yield from text.warnings(status)
    yield from _run_lines(status, timetable)
    if status.failed:
        earlier = status.failed - len(status.failed_dates)
        days = ", ".join(map(str, status.failed_dates)) + (f", and {earlier} earlier" if earlier else "")
        yield text.coloured(f"Failed dates: {days}", "red")
    if status.calendar_ends and "configMap" in schedule.spec.data.get("calendar", {}):
        yield f"The calendar ends on {status.calendar_ends}."
    if status.backfill:
        yield _describe_backfill(status.backfill)
    if status.refused_backfill:
        yield text.coloured(text.escape_controls(status.refused_backfill.message), "yellow")
    if recent := _recent_rows(status):
        yield from ["", *text.table([["DATE", "RESULT"], *recent])]
    if status.next_times and not schedule.spec.data.get("suspend"):
        times = [(time, _date_of(time, timetable)) for time in status.next_times]
        yield from ["", *next_time_lines(times, timetable.zone if timetable else "UTC")]


def _run_lines(status: ScheduleStatus, timetable: Timetable | None) -> Iterator[str]:
    for run in status.active:
        yield f"Active: {run.name}{f', for {run.scheduled_date}' if run.scheduled_date else ''}"
    for time in status.pending[:PENDING_SHOWN]:
        day = _date_of(time, timetable)
        yield f"Waiting to start: the run at {text.timestamp(time)}{f', for {day}' if day else ''}"
    if len(status.pending) > PENDING_SHOWN:
        yield f"Waiting to start: {len(status.pending) - PENDING_SHOWN} more"
    if last := status.last_run:
        result = text.describe_result(last.name, last)
        yield f"Last run: {result}. {text.escape_controls(last.message)}".strip()


def next_time_lines(times: Sequence[tuple[datetime, date | None]], zone: str) -> Iterator[str]:
    """A table of times, as the schedule's zone shows them, and the dates that their runs are for."""
    rows = [
        [f"{time.astimezone(ZoneInfo(zone)):%a %Y-%m-%d %H:%M %Z}", str(day or "")] for time, day in times
    ]
    return text.table([["NEXT TIME", "FOR DATE"], *rows])


def _date_of(time: datetime, timetable: Timetable | None) -> date | None:
    with suppress(CalendarError):
        return timetable.date_of(time) if timetable else None
    return None


def _describe_backfill(backfill: BackfillStatus) -> str:
    progress = f" at {backfill.current}, with {backfill.started} started" if backfill.is_active else ""
    line = f"Backfill of {backfill.first}..{backfill.last}: {backfill.phase}{progress}. {backfill.message}"
    return text.coloured(text.escape_controls(line.strip()), "yellow" if backfill.phase == "Paused" else None)


def _recent_rows(status: ScheduleStatus) -> list[list[str]]:
    record = status.dates
    if record is None:
        return []
    results = [each for month in sorted(record.months)[-RECENT_DATES:] for each in record.of_month(month)]
    return [
        [str(day), text.coloured(phase.value, text.COLOURS.get(phase))]
        for day, phase in results[-RECENT_DATES:]
    ]
