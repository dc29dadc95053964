"""When a run is due, and its condition Late.

1. `dueBy` and `lateAfterSeconds` count from the run's scheduledTime, or else from when it was created, so
   time in a queue counts. With both, the earlier decides. A restart does not move the time.
2. For a chain's job, `dueBy` counts as it would for the chain, and `lateAfterSeconds` from its own creation.
3. A backfill's run, and one that is submitted by hand when its limit has passed, is not late for its old
   date: `dueBy` does not apply, and `lateAfterSeconds` counts from its creation.
4. A run is Late from its due time on, unless it had Completed or been Abandoned by then. So is one that is
   Failed or Stopped, unless another run has settled its date. It stays Late once it completes.
   Running a part of a Completed run again does not make it Late.
"""

from __future__ import annotations

from datetime import UTC, datetime
from typing import TypeVar

from batchline.flow.results import SETTLED, Phase
from batchline_operator.api.run_status import RunStatus
from batchline_operator.api.status import LATE, Condition
from batchline_operator.control.notices.recording import local_time
from batchline_operator.control.notices.settings import Settings, settings_of
from batchline_operator.control.resource import Run, Schedule
from batchline_operator.control.waits import time_origin

S = TypeVar("S", bound=RunStatus)


def with_lateness(run: Run, status: S, now: datetime, schedule: Schedule | None, chain: Run | None) -> S:
    """The status with `dueTime` and the condition Late, or without them if the run has no due time."""
    settings, stored = settings_of(run), run.status
    if not (settings.can_be_late or status.due_from or status.is_late):
        return status
    is_same_instance = stored.instance in (None, status.instance)
    start = status.due_from or (run.created if stored.phase is None else status.first_start_time) or now
    due = _due_time(run, settings, start, chain)
    others = [each for each in status.conditions if each.type != LATE]
    if due is None:
        return status.with_changes(due_from=None, due_time=None, conditions=others)
    was_late = is_same_instance and stored.is_late and stored.due_time == due
    has_settled = stored.phase in SETTLED or any(past.phase is Phase.COMPLETED for past in status.history)
    if has_settled and is_same_instance and not was_late:
        is_late = False
    elif status.phase in SETTLED:
        is_late = was_late or (status.completion_time or now) > due
    else:
        is_late = was_late or (now >= due and not (status.result and _is_date_settled(run, schedule)))
    before = next((each for each in stored.conditions if each.type == LATE), None)
    condition = Condition(
        type=LATE,
        status="True" if is_late else "False",
        reason=LATE if is_late else "NotLate",
        message=f"It had not completed by {local_time(due, settings.zone)}." if is_late else "",
        last_transition_time=before.last_transition_time if before and is_late == stored.is_late else now,
        observed_generation=run.generation,
    )
    return status.with_changes(due_from=start, due_time=due, conditions=[*others, condition])


def fire_time(run: Run) -> datetime | None:
    """The time for which a schedule started the run by its timetable. None for any other run."""
    return run.schedule.time if run.schedule and not run.schedule.backfill else None


def _due_time(run: Run, settings: Settings, start: datetime, chain: Run | None) -> datetime | None:
    data, top = run.spec.data, chain or run
    chain_start = (data.get("chain") or {}).get("started")
    top_start = datetime.fromtimestamp(chain_start, UTC) if chain_start else start
    origin = time_origin(data.get("parameters") or {}, top_start)
    is_backfill = bool(top.schedule and top.schedule.backfill)

    def applies(limit: datetime | None) -> bool:
        return bool(limit and not is_backfill and (fire_time(top) or limit > top_start))

    return settings.due_time(
        origin if applies(settings.due_time(origin, None)) else None,
        origin if applies(settings.due_time(None, origin)) and not run.entry else start,
    )


def _is_date_settled(run: Run, schedule: Schedule | None) -> bool:
    dates, day = schedule and schedule.status.dates, run.scheduled_date
    return bool(dates and day and dates.result(day) in SETTLED)
