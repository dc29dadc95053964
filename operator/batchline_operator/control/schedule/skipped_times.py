"""When a schedule skips a time, and which times wait for a run.

A time that the cron expression names starts no run in these cases:

1. Suspended or edited. The time came under `suspend`, or before the schedule was created, resumed, or given
   its present expression and zone. Suspending, or such an edit, also drops the times that were waiting.
2. Missed. Of the times that have come since the operator last looked, only the latest `catchUp` run.
   With `catchUp: 0` the latest still runs if it is on time, which means at most 60 s late.
3. Overlap. With `overlap: Skip`, the time is on time while a run is active or an earlier time waits.
   A late time waits instead. A run that was restarted or submitted by hand counts as active, and so does a
   deleted run whose pods have not ended.
4. Too many wait. Beyond 100 waiting times, the oldest are dropped.

Missed times get a `Missed` event. Waiting times that 1 or 4 drops, and times that 3 skips, get a `Skipped`
event and count in `status.skipped`. A time that never waited, under 1, gets no event.
"""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime, timedelta

from batchline.protocol.report import shorten
from batchline_operator.api.cron import Cron
from batchline_operator.api.schedule import MAX_PENDING, ScheduleSpec, ScheduleStatus
from batchline_operator.control.events import Event
from batchline_operator.control.resource import Schedule, digest

ON_TIME = timedelta(seconds=60)


def take_due_times(
    schedule: Schedule, spec: ScheduleSpec, status: ScheduleStatus, now: datetime, *, is_run_active: bool
) -> tuple[ScheduleStatus, list[Event]]:
    """The status with the times that have come added to `pending` or skipped, and the events for those."""
    cron, since, pending = None if spec.suspend else spec.cron, status.considered_until, status.pending
    timing = cron and digest(f"{cron.expression}/{cron.zone}")

    # 1. Suspended or edited.
    outdated: list[datetime] = []
    if timing != status.timing or since is None:
        unedited = since is None and schedule.generation == 1
        since = (schedule.created or now) if unedited else max(now, since or now)
        outdated, pending = pending, []

    # 2. Missed.
    due, missed_events = _due_times(cron, spec.catch_up, since, now) if cron else ([], [])
    since = max(since, now) if cron and next(cron.after(since), now) <= now else since

    # 3. Overlap. After an outage, a run that looks active may have ended long before a late time came.
    skips_overlap = spec.overlap == "Skip" and (is_run_active or pending)
    overlapping = [time for time in due if skips_overlap and now - time <= ON_TIME]
    pending = [*pending, *(time for time in due if time not in overlapping)]

    # 4. Too many wait.
    excess = pending[:-MAX_PENDING]

    status = status.with_changes(
        timing=timing,
        considered_until=since,
        next_time=next(cron.after(since), None) if cron else None,
        pending=[time for time in pending if time not in excess],
        skipped=status.skipped + len(outdated) + len(overlapping) + len(excess),
    )
    return status, [
        *_skipped_events(outdated, "the schedule has been suspended or changed"),
        *missed_events,
        *_skipped_events(overlapping, "an earlier one is still active"),
        *_skipped_events(excess, f"{MAX_PENDING} later times wait"),
    ]


def _due_times(
    cron: Cron, catch_up: int, since: datetime, now: datetime
) -> tuple[list[datetime], list[Event]]:
    """The times after `since` that `catchUp` lets run, and an event if any others were missed."""
    times = cron.latest(max(catch_up, 1) + 1, since, now)
    count = max(catch_up, bool(times) and now - times[-1] <= ON_TIME)
    missed = times[: max(0, len(times) - count)]
    if not missed:
        return times, []
    first = next(cron.after(since))
    span = _listed([first]) + (f" to {_listed(missed[-1:])}" if first != missed[-1] else "")
    return times[len(missed) :], [_warning("Missed", span, f"it is too late, and catchUp is {catch_up}")]


def _skipped_events(times: Sequence[datetime], cause: str) -> list[Event]:
    return [_warning("Skipped", _listed(times), cause)] if times else []


def _warning(reason: str, times: str, cause: str) -> Event:
    return Event(reason, shorten(f"No run was started for {times}: {cause}."), warning=True)


def _listed(times: Sequence[datetime]) -> str:
    return ", ".join(f"{time:%Y-%m-%dT%H:%MZ}" for time in times)
