"""Plans a backfill for a user, and sends a schedule the requests to backfill and to abandon dates."""

from __future__ import annotations

import asyncio
import secrets
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import aclosing
from dataclasses import dataclass
from datetime import UTC, date, datetime
from itertools import groupby

from batchline.flow.results import UNSETTLED, Phase
from batchline_operator.api.annotation_keys import ABANDON, BACKFILL
from batchline_operator.api.backfill import BackfillRequest, days_between
from batchline_operator.api.calendar import CalendarError
from batchline_operator.api.kinds import SCHEDULE
from batchline_operator.api.schedule import BackfillStatus, ScheduleSpec, ScheduleStatus
from batchline_operator.api.timetable import Timetable
from batchline_operator.control.resource import Resource, Schedule, canonical, digest
from batchline_operator.control.schedule import backfills, dates
from batchline_operator.control.schedule.backfills import Action
from batchline_operator.remote import identity, sending_requests
from batchline_operator.remote.delivering import ANSWER_SECONDS
from batchline_operator.remote.lookup import NotFoundError, reference_to
from batchline_operator.remote.schedules import find_schedule, runs_of, timetable_of
from batchline_operator.remote.session import DOCTOR_HINT, Session, UserError, path_of
from batchline_operator.remote.watching import watch_kind

VERBS = {Action.RUN: "run", Action.AWAIT: "wait"}


@dataclass(frozen=True)
class PlannedDate:
    day: date
    action: Action | None
    """None if the schedule does not fire for this date."""
    cause: str


async def plan(
    session: Session, schedule: Schedule, spec: ScheduleSpec, request: BackfillRequest
) -> list[PlannedDate]:
    """What the backfill would do with each date as things stand. Raises UserError if it would be refused."""
    if cause := backfills.why_refused(request, spec, schedule.status):
        raise UserError(f"{reference_to(schedule)} cannot be backfilled: {cause}.")
    schedule = await _with_record(session, schedule)
    runs = dates.runs_by_date(schedule.status, await runs_of(session, schedule))
    try:
        timetable = await timetable_of(session, schedule, spec)
        return planned_dates(request, schedule.status, timetable, runs, datetime.now(UTC))
    except CalendarError as error:
        raise UserError(str(error)) from None


def planned_dates(
    request: BackfillRequest,
    status: ScheduleStatus,
    timetable: Timetable,
    runs: Mapping[date, str],
    now: datetime,
) -> list[PlannedDate]:
    """The plan for each date of the request. `runs` names each date's run. Raises CalendarError."""
    assert request.dates
    if status.dates is None:
        raise UserError("The schedule has just been changed. Try again.")
    planned = []
    for day in days_between(*request.dates):
        time, result = timetable.time_for(day), status.dates.result(day)
        action = None
        if time:
            action = backfills.action_for(day, time, status, now, again=request.again, has_run=day in runs)
        past = f"it is {result.value}" if result else "it may have run before the record of dates began"
        if action is Action.AWAIT and result in UNSETTLED:
            cure = f"restart or abandon {runs[day]}" if day in runs else "its run is gone, so add --again"
            cause = f"{past}; {cure}"
        elif action is Action.AWAIT:
            cause = past if result else "the schedule is about to run it"
        elif action is Action.NOT_DUE:
            cause = "the schedule has yet to come to it"
        elif action is None:
            cause = "the schedule does not fire for it"
        else:
            cause = past if result or status.dates.may_have_run(day) else "it has never run"
        if action is Action.AWAIT and request.again:
            cause += "; it runs again if it is over before its turn"
        planned.append(PlannedDate(day, action, cause))
    return planned


def describe_plan(planned: Sequence[PlannedDate]) -> Iterator[tuple[str, str, str]]:
    """The dates, what is done with them and why, for each stretch of dates that have the same plan."""
    for (action, cause), group in groupby(planned, lambda each: (each.action, each.cause)):
        first, *rest = (each.day for each in group)
        verb = VERBS.get(action, "leave out") if action else "leave out"
        yield f"{first}..{rest[-1]}" if rest else str(first), verb, cause


def basis_of(schedule: Schedule, planned: Sequence[PlannedDate]) -> str:
    """A hash of all that a user's consent to a plan rests on. Any request that is taken changes it."""
    facts = [
        schedule.uid,
        schedule.generation,
        schedule.status.backfill_requests,
        list(describe_plan(planned)),
    ]
    return digest(canonical(facts))


async def send_as_planned(
    session: Session, name: str, request: BackfillRequest, basis: str
) -> BackfillStatus:
    """Ask for a backfill once, if its plan is still the one that has this basis. Raises UserError."""
    schedule, spec = await find_schedule(session, name)
    backfill = schedule.status.backfill
    if backfill and backfill.id == backfills.request_id(_annotation(request, basis)):
        return backfill
    planned = await plan(session, schedule, spec, request)
    if basis_of(schedule, planned) != basis:
        raise UserError("Nothing was asked for, since the plan has changed since you saw it. Look again.")
    if not any(each.action is Action.RUN for each in planned):
        raise UserError("There is no date to run, so no backfill was asked for.")
    return await send(session, schedule, request, basis)


def _annotation(request: BackfillRequest, token: str) -> str:
    return f"{request} #{token}"


async def send(
    session: Session, schedule: Schedule, request: BackfillRequest, token: str = ""
) -> BackfillStatus:
    """Ask for a backfill or its cancellation, and return the backfill. Raises UserError if it is refused.

    However often it is sent with one `token`, it acts once.
    """
    value = _annotation(request, token or secrets.token_hex(4))
    request_id = backfills.request_id(value)
    status = await _ask(session, schedule, BACKFILL, value, lambda now: request_id in now.backfill_requests)
    if status.refused_backfill and status.refused_backfill.id == request_id:
        raise UserError(status.refused_backfill.message)
    if not status.backfill or (
        status.backfill.id != request_id if request.dates else status.backfill.is_active
    ):
        raise UserError("A later request has taken the place of this one. See `batchline status`.")
    return status.backfill


async def abandon_dates(session: Session, schedule: Schedule, first: date, last: date) -> list[date]:
    """Abandon the range's Failed and Stopped dates, with the runs that they still have. Returns the dates."""
    schedule = await _with_record(session, schedule)
    try:
        days = dates.dates_to_abandon(schedule.status.dates, first, last)
    except ValueError as error:
        raise UserError(f"Nothing of {reference_to(schedule)} can be abandoned: {error}.") from None
    assert schedule.status.dates
    runs = await runs_of(session, schedule)
    found = {day: dates.deciding_run(schedule.status.dates, runs, day) for day in days}
    for run in filter(None, found.values()):
        session.notify(await sending_requests.abandon(session, run))
    if gone := [day for day, run in found.items() if run is None]:
        value = f"{gone[0]}..{gone[-1]} #{secrets.token_hex(4)}"
        status = await _ask(
            session, schedule, ABANDON, value, lambda now: now.abandon_request == digest(value)
        )
        if not (status.dates and all(status.dates.result(day) is Phase.ABANDONED for day in gone)):
            raise UserError("The operator refused it, since a date has had another run meanwhile.")
    return days


async def _with_record(session: Session, schedule: Schedule) -> Schedule:
    """The schedule, once the operator has seen its spec and has read its dates from the claim."""

    def is_ready(now: Schedule) -> bool:
        nonlocal schedule
        schedule, status = now, now.status
        has_record = status.has_saved_dates or not status.dates
        return status.observed_generation >= now.generation and has_record

    try:
        return schedule if is_ready(schedule) else await _wait_until(session, schedule, is_ready)
    except TimeoutError:
        raise UserError(
            f"The operator has not read which dates of {reference_to(schedule)} have run, so nothing was "
            f"asked for. {schedule.status.message or DOCTOR_HINT}"
        ) from None


async def _ask(
    session: Session, schedule: Schedule, key: str, value: str, is_taken: Callable[[ScheduleStatus], bool]
) -> ScheduleStatus:
    """Annotate the schedule, and return its status once the operator has taken the request."""
    changes = await identity.with_name(session, schedule, {key: value})
    await session.client.annotate(path_of(schedule), schedule.uid, changes)

    def is_answered(now: Schedule) -> bool:
        return is_taken(now.status) or now.annotations.get(key) != value

    try:
        schedule = await _wait_until(session, schedule, is_answered)
    except TimeoutError:
        raise UserError(
            f"The operator has not answered in {ANSWER_SECONDS} s. The request stays, and takes effect when "
            f"the operator is back. {DOCTOR_HINT}"
        ) from None
    if not is_taken(schedule.status):
        raise UserError("A later request has withdrawn this one.")
    return schedule.status


async def _wait_until(session: Session, schedule: Schedule, holds: Callable[[Schedule], bool]) -> Schedule:
    """The schedule once it meets the condition. Raises TimeoutError, or NotFoundError."""
    changes = watch_kind(session, SCHEDULE.name, schedule.namespace, f"metadata.name={schedule.name}")
    async with asyncio.timeout(ANSWER_SECONDS), aclosing(changes):
        while manifest := dict(await anext(changes)).get(schedule.uid):
            if holds(now := Resource.from_manifest(SCHEDULE, manifest)):
                return now
    raise NotFoundError(f"{reference_to(schedule)} has been deleted.")
