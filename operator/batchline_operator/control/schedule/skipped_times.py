"""When a schedule skips a time, and which times wait for a run.

A time in the schedule's timetable starts no run in these cases:

1. Suspended or edited. The time came under `suspend`, or before the schedule was created, resumed, or given
   its present expression, zone, `workday` and `onClosedDay`. Suspending, or such an edit, also drops the
   times that were waiting.
2. Moved into the past. A change to the calendar has put the time before both now and the announced next time.
   But if it is the announced time itself that has moved there, it only counts as late.
3. Missed. Of the times that have come since the operator last looked, only the latest `catchUp` run.
   With `catchUp: 0` the latest still runs if it is on time, which means at most 60 s late.
4. Overlap. With `overlap: Skip`, the time is on time while a run is active or an earlier time waits.
   A late time waits instead. A run that was restarted or submitted by hand counts as active, and so does a
   deleted run whose pods have not ended. While a backfill's run is active, all times only wait.
5. Too many wait. Beyond 100 waiting times, the oldest are dropped.

With `overlap: InOrder` no date is dropped. Only times from before the schedule's creation, and 2, start
no run. The others wait, through a suspension too, and beyond 100 they are taken up later.

Missed times get a `Missed` event. Waiting times that 1 or 5 drops, and times that 2 or 4 skips, get a
`Skipped` event and count in `status.skipped`. A time that never waited, under 1, gets no event.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import islice, takewhile

from batchline.protocol.report import shorten
from batchline_operator.api.schedule import MAX_PENDING, ScheduleSpec, ScheduleStatus
from batchline_operator.api.timetable import SECOND, Timetable
from batchline_operator.control.events import Event
from batchline_operator.control.resource import Schedule, digest

ON_TIME = timedelta(seconds=60)
NEXT_TIMES = 5


@dataclass
class _Times:
    """A pass's progress through the schedule's times."""

    since: datetime
    """Every time up to this has been dealt with."""
    pending: list[datetime]
    skipped: int = 0
    events: list[Event] = field(default_factory=list)

    def skip(self, times: Sequence[datetime], cause: str) -> None:
        self.skipped += len(times)
        self.events += skipped_events(times, cause)


def take_due_times(
    schedule: Schedule,
    spec: ScheduleSpec,
    timetable: Timetable | None,
    status: ScheduleStatus,
    now: datetime,
    *,
    is_run_active: bool,
) -> tuple[ScheduleStatus, list[Event]]:
    """The status with the times that have come added to `pending` or skipped, and the events for those.

    `timetable` is None while the calendar cannot be used. Times then stay to be dealt with once it can.
    """
    in_order = spec.overlap == "InOrder"
    cron = None if spec.suspend and not in_order else spec.cron
    day_rule = spec.workday or ("" if spec.on_closed_day == "Skip" else spec.on_closed_day)
    timing = cron and digest(f"{cron.expression}/{cron.zone}{day_rule}")
    times = _Times(status.considered_until or now, status.pending)

    # 1. Suspended or edited.
    is_edited = timing != status.timing and not (in_order and timing and status.timing)
    if is_edited or status.considered_until is None:
        unedited = status.considered_until is None and schedule.generation == 1
        times.since = (schedule.created or now) if unedited else max(now, times.since)
        times.skip(times.pending, "the schedule has been suspended or changed")
        times.pending, status = [], status.with_changes(calendar_needed_from=None)

    following: list[datetime] = []
    if timetable and cron and not spec.suspend:
        if status.next_time and not is_edited:
            _skip_moved_times(times, timetable, status.next_time, now, is_same_spec=timing == status.timing)
        if in_order:
            _take_in_order(times, timetable, now)
        else:
            is_backfilling = any(each.backfill for each in status.active)
            has_earlier = is_run_active or (bool(times.pending) and not is_backfilling)
            _take_latest(times, spec, timetable, now, has_earlier=has_earlier)
        following = list(islice(timetable.after(times.since), NEXT_TIMES))
        needed_from = timetable.first_day_needed(times.since) if spec.date_list_name else None
        status = status.with_changes(calendar_needed_from=needed_from)

    status = status.with_changes(
        timing=timing,
        considered_until=times.since,
        next_time=next(iter(following), None),
        next_times=following,
        pending=times.pending,
        skipped=status.skipped + times.skipped,
    )
    return status, times.events


def _skip_moved_times(
    times: _Times, timetable: Timetable, announced: datetime, now: datetime, *, is_same_spec: bool
) -> None:
    """Case 2. The schedule had said that it has no time before `announced`."""
    until = min(now, announced - SECOND)
    if next(timetable.after(times.since), announced) > until:
        return
    moved = timetable.latest(MAX_PENDING, times.since, until)
    if is_same_spec:  # Only the calendar has changed, and it can move a month's one time to an earlier day.
        can_move_back = bool(timetable.workday) or timetable.on_closed_day == "Before"
        has_moved = can_move_back and next(timetable.after(announced - SECOND), None) != announced
    else:  # InOrder, with an earlier time of day.
        has_moved = timetable.day_of(moved[-1]) == timetable.day_of(announced)
    times.since = moved.pop() - SECOND if has_moved else until
    times.skip(moved, "it became a scheduled time only after it had passed")


def _take_in_order(times: _Times, timetable: Timetable, now: datetime) -> None:
    room = max(0, MAX_PENDING - len(times.pending))
    due = list(islice(takewhile(now.__ge__, timetable.after(times.since)), room))
    times.pending, times.since = [*times.pending, *due], max(due, default=times.since)


def _take_latest(
    times: _Times, spec: ScheduleSpec, timetable: Timetable, now: datetime, *, has_earlier: bool
) -> None:
    """Cases 3 to 5. `has_earlier` says that an earlier time is active, or waits for other than a backfill."""
    first = next(timetable.after(times.since), None)
    if first is None or first > now:
        return

    # 3. Missed.
    due = timetable.latest(max(spec.catch_up, 1) + 1, times.since, now)
    count = max(spec.catch_up, now - due[-1] <= ON_TIME)
    if missed := due[: max(0, len(due) - count)]:
        span = _listed([first]) + (f" to {_listed(missed[-1:])}" if first != missed[-1] else "")
        times.events.append(_warning("Missed", span, f"it is too late, and catchUp is {spec.catch_up}"))
    due, times.since = due[len(missed) :], now

    # 4. Overlap. After an outage, a run that looks active may have ended long before a late time came.
    skips_overlap = spec.overlap == "Skip" and has_earlier
    overlapping = [time for time in due if skips_overlap and now - time <= ON_TIME]
    times.skip(overlapping, "an earlier one is still active")
    pending = [*times.pending, *(time for time in due if time not in overlapping)]

    # 5. Too many wait.
    times.skip(pending[:-MAX_PENDING], f"{MAX_PENDING} later times wait")
    times.pending = pending[-MAX_PENDING:]


def skipped_events(times: Sequence[datetime], cause: str) -> list[Event]:
    return [_warning("Skipped", _listed(times), cause)] if times else []


def _warning(reason: str, times: str, cause: str) -> Event:
    return Event(reason, shorten(f"No run was started for {times}: {cause}."), warning=True)


def _listed(times: Sequence[datetime]) -> str:
    return ", ".join(f"{time:%Y-%m-%dT%H:%MZ}" for time in times)
