"""Turns runs, schedules, queues and pools into the rows of the list page."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from batchline.flow.results import Phase
from batchline_operator.console.members import queue_waiters
from batchline_operator.console.views import identity, summary
from batchline_operator.control.approvals import open_questions
from batchline_operator.control.pool_overview import limits_of, state_of, trouble_of
from batchline_operator.control.resource import Job, Pool, Queue, Run, Schedule
from batchline_operator.remote.schedules import is_last_run_of_last_firing

NAMED_WAITERS = 10


def run_row(run: Run, jobs: Mapping[str, Job]) -> dict[str, Any]:
    """`jobs` are a chain's, by entry name."""
    reached = run.status.reached
    questions = [
        {"name": each.name, "since": reached[each.name].to_json().get("startTime")}
        for each in open_questions(run.status)
    ]
    facts = {
        "date": run.scheduled_date and run.scheduled_date.isoformat(),
        "questions": questions,
        "isLate": run.status.is_late,
    }
    row = summary(run, jobs) | facts
    return {name: value for name, value in row.items() if value or name == "endCode"}


def schedule_row(schedule: Schedule, runs: Sequence[Run]) -> dict[str, Any]:
    """`runs` are the schedule's own. Each run that the row names comes with its own time and result."""
    spec, status = schedule.spec.data, schedule.status
    fields = {"reason", "message", "next_time", "failed", "failed_dates"}
    fired, ended = _last_firing(schedule, runs), _last_to_end(schedule, runs)
    return {
        **identity(schedule),
        **{key: spec[key] for key in ("schedule", "timeZone", "suspend") if key in spec},
        **status.model_dump(mode="json", by_alias=True, exclude_defaults=True, include=fields),
        **({"reason": "Unreadable", "message": schedule.unreadable} if schedule.unreadable else {}),
        "lastFiring": fired,
        "otherRun": None if fired and ended and fired.get("name") == ended["name"] else ended,
    }


def _last_firing(schedule: Schedule, runs: Sequence[Run]) -> dict[str, Any] | None:
    """The last scheduled time, with what is known of the run that was started for it."""
    status, time = schedule.status, schedule.status.last_time
    if time is None:
        return None
    firing = {"time": time.isoformat()}
    for run in runs:
        if run.schedule and (run.schedule.uid, run.schedule.time, run.schedule.backfill) == (
            schedule.uid,
            time,
            None,
        ):
            return {**firing, "name": run.name, "uid": run.uid}
    for active in status.active:
        if (active.time, active.backfill, active.uid) == (time, None, None):
            return {**firing, "name": active.name, "status": {"phase": Phase.PENDING.value}}
    if status.last_run and is_last_run_of_last_firing(schedule):
        return {**firing, "name": status.last_run.name, "status": status.last_run.to_json()}
    return firing


def _last_to_end(schedule: Schedule, runs: Sequence[Run]) -> dict[str, Any] | None:
    last = schedule.status.last_run
    if last is None:
        return None
    run = next((each for each in runs if each.name == last.name), None)
    return {"name": last.name, **({"uid": run.uid} if run else {"status": last.to_json()})}


def queue_row(queue: Queue, jobs: Sequence[Job]) -> dict[str, Any]:
    """`jobs` are those of the queue's namespace."""
    spec, waiters = queue.spec.data, queue_waiters(queue, jobs)
    return {
        **identity(queue),
        "maxRunning": spec.get("maxRunning", 1),
        "hold": spec.get("hold", False),
        "admitted": [{"name": each.name, "instance": each.instance} for each in queue.status.admitted],
        "waiting": len(waiters),
        "waitingJobs": [{"name": job.name, "instance": job.instance} for job in waiters[:NAMED_WAITERS]],
    }


def pool_row(pool: Pool) -> dict[str, Any]:
    facts = {"state": state_of(pool), "size": limits_of(pool), "message": trouble_of(pool)}
    waiters = [{"name": name} for name in pool.status.waiting_jobs]
    return {**identity(pool), **pool.status.to_json(), **facts, "waitingJobs": waiters}
