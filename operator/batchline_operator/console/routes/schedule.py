"""The requests of a schedule's page."""

from __future__ import annotations

import asyncio
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, date, datetime
from typing import cast

from aiohttp import web
from pydantic import BaseModel

from batchline_operator.api.backfill import BackfillRequest, parse_range
from batchline_operator.api.calendar import CalendarError
from batchline_operator.api.kinds import RUN_KINDS, SCHEDULE
from batchline_operator.api.schedule import ScheduleSpec
from batchline_operator.api.timetable import Timetable
from batchline_operator.api.validation import parse
from batchline_operator.console import schedule_view
from batchline_operator.console.routes.handling import cache_of, reason_in, session_of, user_may
from batchline_operator.control.resource import Run, Schedule
from batchline_operator.control.schedule.backfills import Action
from batchline_operator.remote import backfilling, running_now, schedule_grid
from batchline_operator.remote.lookup import NotFoundError
from batchline_operator.remote.pruned_runs import RecordedRuns
from batchline_operator.remote.schedules import find_schedule, timetable_of
from batchline_operator.remote.session import EXPECTED_ERRORS, Session, UserError, describe_error

ROUTE = "/api/schedules/{namespace}/{name}"
RECORDED_RUNS, SENDING = web.AppKey("recorded_runs", RecordedRuns), web.AppKey("sending", asyncio.Lock)

routes = web.RouteTableDef()


def prepare(application: web.Application) -> None:
    """Give the application what these routes keep between requests."""
    application[RECORDED_RUNS], application[SENDING] = RecordedRuns(), asyncio.Lock()
    application.on_cleanup.append(lambda _: application[RECORDED_RUNS].close())


class _Confirmed(BaseModel):
    basis: str
    """What the proposal that the user saw had as its basis."""


class _RunNow(_Confirmed):
    date: str = ""
    parameters: dict[str, str] = {}


class _Backfill(_Confirmed):
    dates: str
    again: bool = False


@routes.get(ROUTE)
async def _schedule(request: web.Request) -> web.Response:
    schedule = await _requested_schedule(request)
    return web.json_response(schedule_view.schedule_page(schedule, await _timetable(request, schedule)))


@routes.get(f"{ROUTE}/rights")
async def _rights(request: web.Request) -> web.Response:
    """Reply with whether the user may create the schedule's runs, and annotate it, as a backfill takes."""
    schedule = await _requested_schedule(request)
    kind = RUN_KINDS[schedule_view.work_of(schedule)["kind"]]
    return web.json_response(
        {
            "mayRun": await user_may(request, "create", kind.plural),
            "mayBackfill": await user_may(request, "patch", SCHEDULE.plural, schedule.name),
        }
    )


@routes.get(f"{ROUTE}/grid")
async def _grid(request: web.Request) -> web.Response:
    """Reply with the last dates, or with those before the date `before`."""
    schedule, cache, trouble = await _requested_schedule(request), cache_of(request), ""
    before = parse_range(request.query["before"])[0] if "before" in request.query else date.max
    runs = [
        cast(Run, each)
        for each in cache.resources.values()
        if each.kind.name in RUN_KINDS and each.namespace == schedule.namespace
        if each.schedule and each.schedule.name == schedule.name
    ]
    timetable, plan = await _timetable(request, schedule), schedule_view.plan_of(schedule)
    days = schedule_grid.last_dates(schedule.status, timetable, runs, datetime.now(UTC), before)
    try:
        recorded = await request.app[RECORDED_RUNS].of(session_of(request), schedule, plan, days, runs)
    except EXPECTED_ERRORS as error:
        recorded, trouble = None, describe_error(error)
    names, columns = schedule_grid.build_grid(schedule.status, plan, days, runs, cache.jobs_of, recorded)
    has_gaps = any(cell.state == schedule_grid.UNKNOWN for each in columns for cell in each.cells)
    facts = {"trouble": trouble if has_gaps else "", "mayHaveEarlier": len(days) == schedule_grid.DATES_SHOWN}
    return web.json_response({**schedule_view.grid(names, columns), **facts})


@routes.get(f"{ROUTE}/run")
async def _propose_run(request: web.Request) -> web.Response:
    name, day = request.match_info["name"], request.query.get("date", "")
    proposal = await running_now.propose(session_of(request), name, day)
    facts = {each: getattr(proposal, each) for each in ("parameters", "warnings", "basis")}
    work = schedule_view.work_of(proposal.schedule)
    return web.json_response({**facts, "date": str(proposal.day), "work": work})


@routes.post(f"{ROUTE}/run")
async def _run_now(request: web.Request) -> web.Response:
    session, body = await _session_with_reason(request)
    asked, name = parse(_RunNow, body, ""), request.match_info["name"]
    async with request.app[SENDING]:
        run, was_there = await running_now.start(session, name, asked.date, asked.parameters, asked.basis)
    done = "had been started already" if was_there else "has been started"
    return web.json_response({"message": f"{run.name} {done}, for {run.scheduled_date}."})


@routes.get(f"{ROUTE}/backfill")
async def _propose_backfill(request: web.Request) -> web.Response:
    session = session_of(request)
    wanted = BackfillRequest(parse_range(request.query.get("dates", "")), "again" in request.query)
    schedule, spec = await find_schedule(session, request.match_info["name"])
    planned = await backfilling.plan(session, schedule, spec, wanted)
    actions = [each.action for each in planned]
    return web.json_response(
        {
            "plan": list(backfilling.describe_plan(planned)),
            "toRun": actions.count(Action.RUN),
            "work": schedule_view.work_of(schedule),
            "basis": backfilling.basis_of(schedule, planned),
        }
    )


@routes.post(f"{ROUTE}/backfill")
async def _backfill(request: web.Request) -> web.Response:
    session, body = await _session_with_reason(request)
    asked, name = parse(_Backfill, body, ""), request.match_info["name"]
    wanted = BackfillRequest(parse_range(asked.dates), asked.again)
    begun = await backfilling.send_as_planned(session, name, wanted, asked.basis)
    return web.json_response({"message": f"The backfill of {begun.first}..{begun.last} is {begun.phase}."})


@routes.post(f"{ROUTE}/backfill/cancel")
async def _cancel_backfill(request: web.Request) -> web.Response:
    """Cancel the backfill whose ID is `basis`."""
    session, body = await _session_with_reason(request)
    schedule, _ = await find_schedule(session, request.match_info["name"])
    backfill = schedule.status.backfill
    if backfill is None or backfill.id != parse(_Confirmed, body, "").basis:
        raise UserError("Nothing was cancelled, since another backfill has taken the place of this one.")
    if backfill.is_active:
        backfill = await backfilling.send(session, schedule, BackfillRequest(None), backfill.id)
    message = f"The backfill of {backfill.first}..{backfill.last} is {backfill.phase}. {backfill.message}"
    return web.json_response({"message": message})


async def _requested_schedule(request: web.Request) -> Schedule:
    cache, namespace, name = cache_of(request), request.match_info["namespace"], request.match_info["name"]
    await cache.wait_until_synced()
    for each in cache.resources.values():
        if (each.kind, each.namespace, each.name) == (SCHEDULE, namespace, name):
            return cast(Schedule, each)
    raise NotFoundError(f"There is no BatchSchedule {name} in the namespace {namespace}.")


async def _timetable(request: web.Request, schedule: Schedule) -> Timetable | None:
    """None if the spec is invalid, or the calendar cannot be read, as by a user who may read only runs."""
    if isinstance(spec := schedule.spec.parsed, ScheduleSpec):
        with suppress(CalendarError, *EXPECTED_ERRORS):
            return await timetable_of(session_of(request), schedule, spec)
    return None


async def _session_with_reason(request: web.Request) -> tuple[Session, dict[str, object]]:
    if not isinstance(body := await request.json(), dict):
        raise UserError("The request must be a JSON object.")
    return replace(session_of(request), reason=reason_in(body)), body
