"""The record of each date's result, which `InOrder`, backfills and `wait.schedule` go by.

1. A date is Running while it has an active run, whether the schedule, a backfill or a person started that.
2. Otherwise it has the result of its run that ended last. That stays when the run is pruned or deleted.
3. A date whose run was deleted before it ended is Failed.
4. A Failed or Stopped date that has no run left is abandoned by the schedule's `abandon` annotation.

The record is in the schedule's status, so that it changes in the same write as a run's start. A copy on the
claim fills it in again if the schedule is deleted and created again.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import date

from batchline.flow.results import Phase
from batchline_operator.api.date_record import DateRecord
from batchline_operator.api.schedule import ScheduleStatus
from batchline_operator.control.finished_runs import has_ended
from batchline_operator.control.resource import Run

FAILED_DATES_SHOWN = 20
SETTLED = (Phase.COMPLETED, Phase.ABANDONED)
"""The results after which the next date may start."""
UNSETTLED = (Phase.FAILED, Phase.STOPPED)


def with_runs(status: ScheduleStatus, runs: Sequence[Run]) -> ScheduleStatus:
    """The status with its record brought up to date. `runs` has all that exist of the schedule's runs."""
    assert status.dates
    by_date = defaultdict[date, list[Run]](list)
    for run in runs:
        if run.scheduled_date:
            by_date[run.scheduled_date].append(run)
    results = dict.fromkeys(status.dates.with_result(Phase.RUNNING), Phase.FAILED)
    superseded = []
    for day, of_date in by_date.items():
        decisive = deciding_run(of_date, status.superseded)
        superseded += [_execution_of(run) for run in of_date if run is not decisive and _has_ended(run)]
        if decisive:
            results[day] = result_of(decisive)
    present = {run.uid for run in runs}
    for active in status.active:  # Its run has yet to be created, or has been deleted and still has pods.
        if active.scheduled_date and active.uid not in present:
            results[active.scheduled_date] = Phase.RUNNING
    return status.with_changes(dates=status.dates.with_results(results), superseded=sorted(superseded))


def deciding_run(of_date: Sequence[Run], superseded: Collection[str]) -> Run | None:
    """Of one date's runs, the one that decides its result: an active one, or else the last to end."""
    current = [run for run in of_date if not (_has_ended(run) and _execution_of(run) in superseded)]
    active = next((run for run in current if not _has_ended(run)), None)
    return active or max(current, key=_end_order, default=None)


def result_of(run: Run) -> Phase:
    """The result that a run gives its date."""
    return run.status.phase if run.status.phase and _has_ended(run) else Phase.RUNNING


def runs_by_date(status: ScheduleStatus, runs: Sequence[Run]) -> Mapping[date, str]:
    """The name of the run that decides each date, for the dates that still have one."""
    current = (run for run in runs if _execution_of(run) not in status.superseded)
    return {run.scheduled_date: run.name for run in current if run.scheduled_date}


def with_failed_dates(status: ScheduleStatus, runs: Sequence[Run]) -> ScheduleStatus:
    """The status with its Failed dates. With no record, those are the dates of the Failed runs that exist."""
    if status.dates:
        failed = list(status.dates.with_result(Phase.FAILED))
    else:
        failed = sorted(
            {day for run in runs if result_of(run) is Phase.FAILED and (day := run.scheduled_date)}
        )
    return status.with_changes(failed=len(failed), failed_dates=failed[-FAILED_DATES_SHOWN:])


def with_abandoned(record: DateRecord, days: Collection[date], with_run: Collection[date]) -> DateRecord:
    """The record with these dates Abandoned, if they are Failed or Stopped and have no run to abandon."""
    free = (day for day in days if record.result(day) in UNSETTLED and day not in with_run)
    return record.with_results(dict.fromkeys(free, Phase.ABANDONED))


def unsettled_date_before(record: DateRecord, day: date) -> date | None:
    """The last date before this one that has run, unless it has completed or been abandoned."""
    before = next(_dates_before(record, day), None)
    return before if before and record.result(before) not in SETTLED else None


def _dates_before(record: DateRecord, day: date) -> Iterator[date]:
    for month in sorted(record.months, reverse=True):
        yield from (each for each, _ in reversed(record.of_month(month)) if each < day)


def describe_unsettled(record: DateRecord, day: date, run: str | None) -> str:
    """A sentence on a date that is Running, Failed or Stopped, with what to do. `run` is its run's name."""
    result = record.result(day)
    assert result
    if result is Phase.RUNNING:
        return f"{day} is running."
    if run:
        return f"{day} is {result.value}. Restart or abandon its run, {run}."
    return f"{day} is {result.value}, and its run is gone. Backfill it with --again, or abandon the date."


def _has_ended(run: Run) -> bool:
    return has_ended(run, run.status)


def _execution_of(run: Run) -> str:
    return f"{run.uid[:8]}/{run.status.execution}"


def _end_order(run: Run) -> tuple[object, ...]:
    return run.status.completion_time, run.created, run.name
