"""The record of each date's result, which `InOrder`, backfills and `wait.schedule` go by.

1. A date is Running while it has an active run, whether the schedule, a backfill or a person started that.
2. Otherwise it has the result of its run that ended last. That stays when the run is pruned or deleted.
3. A date whose run was deleted before it ended is Failed.
4. A Failed or Stopped date that has no run left is abandoned by the schedule's `abandon` annotation.
5. A restored copy that has not found its original has done nothing, so a settled date stays as it is.

The record is in the schedule's status, so that it changes in the same write as a run's start. A copy on the
claim fills it in again if the schedule is deleted and created again.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date, datetime
from zoneinfo import ZoneInfo

from batchline.flow.results import SETTLED, UNSETTLED, Phase
from batchline_operator.api.annotation_keys import ABANDON
from batchline_operator.api.backfill import days_between, parse_range
from batchline_operator.api.calendar import DAY
from batchline_operator.api.date_record import DateRecord
from batchline_operator.api.schedule import ScheduleSpec, ScheduleStatus
from batchline_operator.control.events import Event
from batchline_operator.control.finished_runs import has_ended
from batchline_operator.control.resource import Run, Schedule, digest
from batchline_operator.control.restored_copies import original_to_find

FAILED_DATES_SHOWN = 20


def with_record(
    status: ScheduleStatus, spec: ScheduleSpec, saved: DateRecord | str | None, now: datetime
) -> ScheduleStatus:
    """The status with a record if the schedule can have one, filled in from the claim's copy.

    `saved` is that copy, or why it cannot be used, or None until it has been read.
    """
    if not spec.has_one_run_a_day:
        return status.with_changes(dates=None, has_saved_dates=False)
    record = status.dates or DateRecord()
    # It has been at work with no record, in an earlier release or while it fired more often.
    ran_unrecorded = status.dates is None and (status.last_time or status.last_run)
    # The cure for a damaged copy is to remove it, after which its dates must not pass for new.
    if ran_unrecorded or (isinstance(saved, str) and not status.has_saved_dates):
        today = now.astimezone(ZoneInfo(spec.time_zone)).date()
        shifted = today + max(0, spec.date_offset) * DAY
        record = record.filled_from(DateRecord(unknown_until=shifted))
    if isinstance(saved, DateRecord):
        return status.with_changes(dates=record.filled_from(saved), has_saved_dates=True)
    return status.with_changes(dates=record)


def with_runs(status: ScheduleStatus, runs: Sequence[Run], schedule_uid: str) -> ScheduleStatus:
    """The status with its record brought up to date. `runs` has all that exist of the schedule's runs."""
    if (record := status.dates) is None:
        return status
    results = dict.fromkeys(record.with_result(Phase.RUNNING), Phase.FAILED)
    superseded = list[str]()
    for day, of_date in _by_date(record, runs).items():
        decisive = _deciding(of_date)
        is_inherited = not (decisive.schedule and decisive.schedule.uid == schedule_uid)
        if is_inherited and _has_ended(decisive) and not (status.has_saved_dates or record.result(day)):
            continue  # The claim's copy may know of a later run for this date.
        superseded += [_execution_of(run) for run in of_date if run is not decisive and _has_ended(run)]
        results[day] = result_of(decisive)
    present = {run.uid for run in runs}
    for active in status.active:  # Its run has yet to be created, or has been deleted and still has pods.
        if active.scheduled_date and active.uid not in present:
            results[active.scheduled_date] = Phase.RUNNING
    return status.with_changes(dates=record.with_results(results).with_superseded(superseded))


def deciding_run(record: DateRecord, runs: Sequence[Run], day: date) -> Run | None:
    """The run that decides a date's result, if it exists: an active one, or else the last to end."""
    of_date = _by_date(record, [run for run in runs if run.scheduled_date == day]).get(day)
    return _deciding(of_date) if of_date else None


def runs_by_date(status: ScheduleStatus, runs: Sequence[Run]) -> Mapping[date, str]:
    """The name of the run that decides each date, for the dates that still have one."""
    by_date = _by_date(status.dates or DateRecord(), runs)
    return {day: _deciding(of_date).name for day, of_date in by_date.items()}


def result_of(run: Run) -> Phase:
    """The result that a run gives its date."""
    return run.status.phase if run.status.phase and _has_ended(run) else Phase.RUNNING


def is_unrecorded(status: ScheduleStatus, run: Run) -> bool:
    """Whether a run has ended with a result that the schedule has yet to record."""
    if not _has_ended(run):
        return False
    if any(active.uid == run.uid for active in status.active):
        return True
    record, day = status.dates, run.scheduled_date
    if not (record and day and deciding_run(record, [run], day)):
        return False
    return record.result(day) in (Phase.RUNNING, *(UNSETTLED if result_of(run) is Phase.ABANDONED else ()))


def with_failed_dates(status: ScheduleStatus, runs: Sequence[Run]) -> ScheduleStatus:
    """The status with its Failed dates. With no record, those are the dates of the Failed runs that exist."""
    if status.dates:
        failed = list(status.dates.with_result(Phase.FAILED))
    else:
        failed = sorted(
            {day for run in runs if result_of(run) is Phase.FAILED and (day := run.scheduled_date)}
        )
    return status.with_changes(failed=len(failed), failed_dates=failed[-FAILED_DATES_SHOWN:])


def take_abandon(
    schedule: Schedule, status: ScheduleStatus, runs: Sequence[Run]
) -> tuple[ScheduleStatus, list[Event]]:
    """Act on the `abandon` annotation, a date or a range. Its value acts once, however long it stays."""
    text = schedule.annotations.get(ABANDON)
    identity = None if text is None else digest(text)
    is_new = identity != status.abandon_request and schedule.status.observed_generation >= 0
    if is_new and status.dates and not status.has_saved_dates:
        return status, []
    status = status.with_changes(abandon_request=identity)
    if text is None or not is_new:
        return status, []
    try:
        first, last = parse_range(text.partition("#")[0].strip())
        days = dates_to_abandon(status.dates, first, last)
        with_run = runs_by_date(status, runs)
        for day in with_run.keys() & days:
            raise ValueError(f"{day} still has a run. Abandon that, {with_run[day]}")
    except ValueError as error:
        return status, [Event("Refused", f"{ABANDON} was refused: {error}.", warning=True)]
    assert status.dates
    record = status.dates.with_results(dict.fromkeys(days, Phase.ABANDONED))
    listed = ", ".join(map(str, days)) if len(days) <= 10 else f"{len(days)} dates in {first}..{last}"
    return status.with_changes(dates=record), [Event("Abandoned", f"Abandoned {listed}.")]


def dates_to_abandon(record: DateRecord | None, first: date, last: date) -> list[date]:
    """The range's Failed and Stopped dates. Raises ValueError, with the cause, if it has none."""
    if record is None:
        raise ValueError("only a schedule that fires at most once a day has a record of dates")
    if days := [day for day in days_between(first, last) if record.result(day) in UNSETTLED]:
        return days
    if first < last:
        raise ValueError(f"no date in {first}..{last} is Failed or Stopped")
    result = record.result(first)
    raise ValueError(f"{first} is {result.value}, not Failed or Stopped" if result else f"{first} has no run")


def unsettled_date_before(record: DateRecord, day: date) -> date | None:
    """The last date before this one that has run, unless it has completed or been abandoned."""
    before = next(_dates_before(record, day), None)
    return before if before and record.result(before) not in SETTLED else None


def describe_unsettled(schedule: str, record: DateRecord, day: date, run: str | None) -> str:
    """A sentence on a date that is Running, Failed or Stopped, with what to do. `run` is its run's name."""
    result = record.result(day)
    assert result
    if result is Phase.RUNNING:
        return f"{day} is running."
    if run:
        return f"{day} is {result.value}. Restart or abandon its run, {run}."
    return (
        f"{day} is {result.value}, and its run is gone. Use `batchline submit --from {schedule} --param "
        f"scheduledDate={day}`, or `batchline abandon {schedule} --date {day}`."
    )


def _dates_before(record: DateRecord, day: date) -> Iterator[date]:
    for month in sorted(filter(day.isoformat().__gt__, record.months), reverse=True):
        yield from (each for each, _ in reversed(record.of_month(month)) if each < day)


def _by_date(record: DateRecord, runs: Sequence[Run]) -> Mapping[date, list[Run]]:
    """The runs that may decide each date."""
    superseded, by_date = set(record.superseded), defaultdict[date, list[Run]](list)
    for run in runs:
        if (day := run.scheduled_date) is None or _execution_of(run) in superseded:
            continue
        is_empty_copy = original_to_find(replace(run, deleting=False) if run.deleting else run)
        if not is_empty_copy or (_has_ended(run) and record.result(day) not in SETTLED):
            by_date[day].append(run)
    return by_date


def _deciding(of_date: Sequence[Run]) -> Run:
    return next((run for run in of_date if not _has_ended(run)), None) or max(of_date, key=_end_order)


def _has_ended(run: Run) -> bool:
    return has_ended(run, run.status)


def _execution_of(run: Run) -> str:
    """Names an execution by its instance, which a restored copy keeps."""
    return f"{run.instance.rpartition('-')[2]}/{run.status.execution}"


def _end_order(run: Run) -> tuple[object, ...]:
    return run.status.completion_time, run.created, run.name
