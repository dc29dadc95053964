"""The notices of a schedule itself. Its runs report their own results and lateness.

- Failed: its spec is invalid, its calendar cannot be used, a run cannot be created, or a run was deleted
  before it ended. A trouble that lasts is reported once.
- Skipped: times were skipped or missed.
- Late: a time's limit has passed before it got a run. That run then reports no lateness of its own.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from itertools import islice, takewhile
from typing import Protocol, TypeVar

from batchline.flow.results import Reason
from batchline.protocol.report import shorten
from batchline_operator.api.calendar import CalendarError
from batchline_operator.api.schedule import MAX_PENDING, ActiveRun, ScheduleSpec, ScheduleStatus
from batchline_operator.api.status import Condition
from batchline_operator.api.timetable import Timetable
from batchline_operator.control.conditions import CALENDAR_UNUSABLE
from batchline_operator.control.events import Event
from batchline_operator.control.notices.of_runs import deletion_key, late_key
from batchline_operator.control.notices.recording import Occurrence, local_time, notice_id, with_recorded
from batchline_operator.control.notices.settings import settings_of
from batchline_operator.control.pods.pending import Refusal
from batchline_operator.control.resource import Run, Schedule

# A calendar's ConfigMap may be applied just after its schedule, and a webhook may be restarting.
GRACE = timedelta(seconds=30)
CONFLICT, TOO_MANY_REQUESTS, SERVER_ERROR = 409, 429, 500


class _Decision(Protocol):
    status: ScheduleStatus
    events: list[Event]
    prune: list[Run]
    wake_at: datetime | None
    timetable: Timetable | None


D = TypeVar("D", bound=_Decision)


def with_notices(
    decision: D, schedule: Schedule, runs: Sequence[Run], refusals: Mapping[str, Refusal], now: datetime
) -> D:
    """A schedule's decision with its notices. A run is not pruned while it has any notice."""
    now, before = now.replace(microsecond=0), schedule.status
    decision.prune = [run for run in decision.prune if not run.status.notices]
    occurrences = [*_late_times(decision, schedule, now)]
    status = decision.status
    if settings_of(schedule).notify:
        troubles = {notice_id(each.key): each for each in _troubles(schedule, status, refusals, now)}
        occurrences += [each for key, each in troubles.items() if key not in before.reported]
        occurrences += [*_deleted_runs(before, status, runs), *_skips(schedule, decision.events)]
        # A pass sees a refusal only after it has tried again.
        uncreated = {notice_id(_refusal_key(schedule, each)) for each in status.active if not each.uid}
        status = status.with_changes(reported=sorted({*troubles, *(uncreated & set(before.reported))}))
    decision.status = with_recorded(schedule, status, occurrences, now)
    return decision


def count_late_times(status: ScheduleStatus) -> int:
    """How many of the times that have been reported as late still have no run."""
    until = status.late_until
    if until is None:
        return 0
    times = [*status.pending, *(each.time for each in status.active if not (each.uid or each.backfill))]
    is_unconsidered = status.considered_until is not None and status.considered_until < until
    return sum(time <= until for time in times) + is_unconsidered


def _troubles(
    schedule: Schedule, status: ScheduleStatus, refusals: Mapping[str, Refusal], now: datetime
) -> Iterator[Occurrence]:
    if stalled := _stalled(status):
        key = f"{schedule.uid}/{stalled.reason}/{stalled.last_transition_time.timestamp()}"
        if stalled.reason != CALENDAR_UNUSABLE:
            yield Occurrence("Failed", key, "starts no runs", {"Reason": stalled.reason}, stalled.message)
        elif now >= stalled.last_transition_time + GRACE and not schedule.spec.data.get("suspend"):
            facts = {"Reason": stalled.reason, "Cause": stalled.message}
            yield Occurrence("Failed", key, "starts no runs", facts)
    for active in status.active:
        refusal = refusals.get(active.name)
        if refusal is None or refusal.code == CONFLICT:
            continue
        if now >= active.time + GRACE or TOO_MANY_REQUESTS != refusal.code < SERVER_ERROR:
            refused = {**_run_facts(active), "Reason": Reason.START_FAILED.value}
            key = _refusal_key(schedule, active)
            yield Occurrence("Failed", key, "cannot create a run", refused, status.message)


def _stalled(status: ScheduleStatus) -> Condition | None:
    return next((c for c in status.conditions if (c.type, c.status) == ("Stalled", "True")), None)


def _refusal_key(schedule: Schedule, active: ActiveRun) -> str:
    return f"{schedule.uid}/{active.name}/refused"


def _run_facts(active: ActiveRun) -> dict[str, object]:
    return {"Run": active.name, "Date": active.scheduled_date}


def _deleted_runs(
    before: ScheduleStatus, status: ScheduleStatus, runs: Sequence[Run]
) -> Iterator[Occurrence]:
    known = {each.uid for each in status.active} | {run.uid for run in runs if run.status.result}
    for active in before.active:
        if active.uid and active.uid not in known:
            facts = {**_run_facts(active), "Reason": Reason.LOST.value}
            yield Occurrence("Failed", deletion_key(active.uid), "had a run deleted before it ended", facts)


def _skips(schedule: Schedule, events: Sequence[Event]) -> Iterator[Occurrence]:
    for event in events:
        if event.reason in ("Skipped", "Missed"):
            facts = {"Reason": event.reason, "Cause": event.message}
            yield Occurrence("Skipped", f"{schedule.uid}/{event.message}", "has skipped a time", facts)


def _late_times(decision: _Decision, schedule: Schedule, now: datetime) -> Iterator[Occurrence]:
    """Report the times that have newly become late with no run, in one notice, and wake for the next."""
    settings, spec, status = settings_of(schedule), schedule.spec.parsed, decision.status
    if not (settings.can_be_late and isinstance(spec, ScheduleSpec)) or spec.suspend:
        return
    late: list[tuple[datetime, datetime]] = []
    for time in _times_without_run(schedule, spec, status, now):
        due = settings.due_time(time, time)
        assert due
        if due > now:
            decision.wake_at = min(due, decision.wake_at or due)
            break
        late.append((time, due))
    if not late:
        return
    time, due = late[-1]
    facts = {
        "Date": _date_of(time, decision.timetable),
        "Scheduled": local_time(time, spec.time_zone),
        "Due": local_time(due, settings.zone),
        "Earlier times that are late too": len(late) - 1,
        "Reason": status.reason.value if status.reason else "NotStarted",
    }
    decision.status = status.with_changes(late_until=time)
    message = f"The run for {facts['Scheduled']} had not started by {facts['Due']}. {status.message}"
    decision.events.append(Event("Late", shorten(message.strip()), warning=True))
    key = late_key(f"{schedule.uid}/{time.timestamp()}", due)
    yield Occurrence("Late", key, "is late: its run has not started", facts, status.message)


def _times_without_run(
    schedule: Schedule, spec: ScheduleSpec, status: ScheduleStatus, now: datetime
) -> list[datetime]:
    """The times that have come, have no run on record, and have not been reported, in order."""
    actives = (*schedule.status.active, *status.active)
    times = {*status.pending, *(each.time for each in actives if not (each.uid or each.backfill))}
    stalled, since = _stalled(status), status.considered_until
    if stalled and spec.cron and since:  # With no calendar, any day may be a working day.
        since = max(since, status.late_until or since)
        times |= set(islice(takewhile(now.__ge__, spec.cron.after(since)), MAX_PENDING))
    return sorted(time for time in times if status.late_until is None or time > status.late_until)


def _date_of(time: datetime, timetable: Timetable | None) -> object:
    try:
        return timetable and timetable.date_of(time)
    except CalendarError:
        return None
