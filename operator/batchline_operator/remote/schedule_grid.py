"""What became of each job on each of a schedule's last dates.

1. A date has the result that the schedule's record gives it, and its jobs are those of the run that decided
   that. A schedule that fires more than once a day has no record, so a cell is the worst of the day's runs.
2. A run that has been pruned is known from the audit trail. What that does not say is Unknown.
3. Only work that was done is Completed. What a restart skipped is Skipped, and a run or a job that
   completed with a skip in it is Partly skipped. A job that went on after a step failed is Partly failed.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta

from batchline.flow.plan import Plan
from batchline.flow.results import Phase, Reason
from batchline_operator.api.calendar import CalendarError
from batchline_operator.api.cron import Cron
from batchline_operator.api.schedule import ScheduleStatus
from batchline_operator.api.step_status import FlowNodeStatus
from batchline_operator.api.timetable import Timetable
from batchline_operator.control.resource import Job, Run
from batchline_operator.control.schedule import dates
from batchline_operator.remote.not_started import HELD_UP, PASSED_OVER
from batchline_operator.remote.outline import build_outline, job_of_entry

DATES_SHOWN = 30
LONGEST_PAST = timedelta(days=31 * 366)
UNKNOWN, SKIPPED, NOT_REACHED, NO_RUN = "Unknown", "Skipped", "Not reached", "No run"
PARTLY_SKIPPED, PARTLY_FAILED = "Partly skipped", "Partly failed"
UNDONE_REASONS = (Reason.SKIPPED, Reason.REJECTED, Reason.WAIT_TIMEOUT)
WORST_FIRST = (
    *(phase.value for phase in (Phase.FAILED, Phase.STOPPED, Phase.ABANDONED)),
    *(PARTLY_FAILED, Reason.REJECTED.value, Reason.WAIT_TIMEOUT.value),
    *(phase.value for phase in (Phase.STOPPING, Phase.RUNNING, Phase.PENDING)),
    *(UNKNOWN, SKIPPED, PARTLY_SKIPPED, HELD_UP, PASSED_OVER, NOT_REACHED, Phase.COMPLETED.value),
)

JobsOf = Callable[[Run], Mapping[str, Job]]


@dataclass(frozen=True)
class DatedRun:
    """A run of one date, with the state of each of its jobs, or of each step if it is a job."""

    kind: str
    name: str
    instance: str
    day: date
    state: str
    parts: Mapping[str, str]
    is_pruned: bool = False
    ended: datetime | None = None
    has_skipped_steps: bool = False
    """Whether a step of one of its jobs was skipped, which that job's state may not say."""

    @property
    def result(self) -> str:
        """The state of the run as a whole."""
        has_skips = self.has_skipped_steps or SKIPPED in self.parts.values()
        return PARTLY_SKIPPED if has_skips and self.state == Phase.COMPLETED else self.state

    def with_steps(self, steps: Mapping[str, Collection[str]]) -> DatedRun:
        """The run with what the states of its jobs' steps add. They are given by the job's name."""
        completed = {name: own for name, own in steps.items() if self.parts.get(name) == Phase.COMPLETED}
        return replace(
            self,
            parts={**self.parts, **{name: _state_of_completed_job(own) for name, own in completed.items()}},
            has_skipped_steps=any(SKIPPED in own for own in completed.values()),
        )

    def state_of(self, part: str) -> str:
        return self.parts.get(part, UNKNOWN if self.is_pruned else NOT_REACHED)


@dataclass(frozen=True)
class Cell:
    state: str
    run: DatedRun | None = None


@dataclass(frozen=True)
class Column:
    day: date
    result: Cell
    cells: list[Cell]


def state_of(phase: Phase, reason: Reason | None) -> str:
    """A phase, unless it is a Completed that stands for no work done."""
    is_undone = phase is Phase.COMPLETED and reason in UNDONE_REASONS
    return reason.value if reason and is_undone else phase.value


def _state_of_completed_job(steps: Collection[str]) -> str:
    """The state of a chain's job that has completed, from the states of its steps."""
    if Phase.FAILED in steps:
        return PARTLY_FAILED
    if SKIPPED in steps:
        return PARTLY_SKIPPED if Phase.COMPLETED in steps else SKIPPED
    return Phase.COMPLETED.value


def dated_run(run: Run, day: date, jobs_of: JobsOf) -> DatedRun:
    def state(node: FlowNodeStatus) -> str:
        # A result that a restart has set aside does not count.
        return state_of(node.phase, node.reason) if node.phase and not node.again else NOT_REACHED

    status = run.status
    parts = {name: state(node) for name, node in status.reached.items()}
    parts |= dict.fromkeys(status.held_up, HELD_UP) | dict.fromkeys(status.passed_over, PASSED_OVER)
    jobs, reached = jobs_of(run), status.reached
    steps = {
        name: set(map(state, job.status.steps))
        for name, job in jobs.items()
        if job_of_entry(reached.get(name), job)
    }
    if (status.execution or 1) > 1:  # The outline also knows of a split in which all is skipped.
        items = build_outline(run, jobs).walk()
        parts |= {item.name: SKIPPED for owner, item in items if owner is run and item.is_skipped}
    own = UNKNOWN if run.unreadable else dates.result_of(run).value
    return DatedRun(run.kind.name, run.name, run.instance, day, own, parts).with_steps(steps)


def last_dates(
    status: ScheduleStatus, timetable: Timetable | None, runs: Iterable[Run], now: datetime, before: date
) -> list[date]:
    """The last dates before `before` that have had a run, or whose time on the timetable has passed."""
    known = {run.scheduled_date for run in runs}
    if record := status.dates:
        known |= {day for month in record.months for day, _ in record.of_month(month)}
    with suppress(CalendarError):
        known.update(_due_dates(timetable, now, before) if timetable else ())
    return sorted(day for day in known if day and day < before)[-DATES_SHOWN:]


def _due_dates(timetable: Timetable, now: datetime, before: date) -> list[date]:
    if timetable.cron is None:
        return []
    at_midnight = replace(timetable, cron=Cron(" ".join(["0 0", *timetable.cron.fields[2:]]), timetable.zone))
    count, until = DATES_SHOWN + 1, now
    if before < now.date():  # Counting back from the present would take long.
        soon_after = min(now, datetime.combine(before, time(), UTC) + timedelta(days=DATES_SHOWN))
        until = soon_after if timetable.date_of(soon_after) >= before else now
    while True:
        days = [timetable.date_of(each) for each in at_midnight.latest(count, until - LONGEST_PAST, until)]
        if len(days) < count or sum(day < before for day in days) > DATES_SHOWN:
            break
        count *= 2
    if days and (timetable.time_for(days[-1]) or now) > now:
        days.pop()  # Its day has begun, but its time has not come.
    return days


def build_grid(
    status: ScheduleStatus,
    plan: Plan,
    days: Sequence[date],
    runs: Sequence[Run],
    jobs_of: JobsOf,
    recorded: Sequence[DatedRun] | None,
) -> tuple[list[str], list[Column]]:
    """The rows' names and the columns. `recorded` has the audit trail's runs, or is None if it is unread."""
    existing, pruned = defaultdict[date | None, list[Run]](list), defaultdict[date, list[DatedRun]](list)
    for run in runs:
        existing[run.scheduled_date].append(run)
    instances = {run.instance for run in runs}
    for each in recorded or ():
        if each.instance not in instances:
            pruned[each.day].append(each)
    found = {}
    for day in days:
        if status.dates:
            deciding = dates.deciding_run(status.dates, existing[day], day)
            decisive = dated_run(deciding, day, jobs_of) if deciding else _last_to_end(pruned[day])
            found[day] = _by_the_record(status, day, decisive)
        else:
            of_day = [*(dated_run(run, day, jobs_of) for run in existing[day]), *pruned[day]]
            found[day] = _by_all_runs(of_day, is_whole=recorded is not None)
    plain = dict.fromkeys([*plan.nodes, *(name for each in found.values() for name in each.part_names())])
    names = [name for name in plain if name not in plan.splits]
    return names, [Column(day, each.result, list(map(each.cell, names))) for day, each in found.items()]


@dataclass(frozen=True)
class _Date:
    """A date's result, and the runs that its jobs' states come from."""

    result: Cell
    runs: Sequence[DatedRun] = ()
    may_lack_runs: bool = False

    def part_names(self) -> list[str]:
        return [name for run in self.runs for name in run.parts]

    def cell(self, part: str) -> Cell:
        return _worst([Cell(run.state_of(part), run) for run in self.runs], may_lack_runs=self.may_lack_runs)


def _last_to_end(runs: Sequence[DatedRun]) -> DatedRun | None:
    return max((each for each in runs if each.ended), key=lambda each: str(each.ended), default=None)


def _by_the_record(status: ScheduleStatus, day: date, found: DatedRun | None) -> _Date:
    assert status.dates
    result = status.dates.result(day)
    if found and (result is None or _agrees(found, result)):
        state = result.value if result and found.is_pruned and result != found.state else found.result
        return _Date(Cell(state, found), [found])
    if result:
        return _Date(Cell(result.value), may_lack_runs=True)
    may_have_run = status.dates.may_have_run(day) or not status.has_saved_dates
    return _Date(Cell(UNKNOWN if may_have_run else NO_RUN), may_lack_runs=may_have_run)


def _agrees(run: DatedRun, result: Phase) -> bool:
    """Whether the run can be the one that gave the date its result. The record follows one that exists."""
    if not run.is_pruned or run.state == result.value:
        return True
    return result is Phase.ABANDONED and run.state != Phase.COMPLETED.value


def _by_all_runs(runs: Sequence[DatedRun], *, is_whole: bool) -> _Date:
    result = _worst([Cell(run.result, run) for run in runs], may_lack_runs=not is_whole)
    return _Date(result, runs, may_lack_runs=not is_whole)


def _worst(cells: Sequence[Cell], *, may_lack_runs: bool) -> Cell:
    every = [*cells, Cell(UNKNOWN)] if may_lack_runs else cells
    return min(every, key=lambda cell: WORST_FIRST.index(cell.state), default=Cell(NO_RUN))
