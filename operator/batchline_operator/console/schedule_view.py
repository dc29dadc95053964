"""Turns a schedule into the JSON that its page draws. operator/console-lint/types/schedule.d.ts types it."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime
from typing import Any
from zoneinfo import ZoneInfo

from batchline.flow.plan import Plan
from batchline_operator.api.backfill import BackfillRequest
from batchline_operator.api.calendar import CalendarError
from batchline_operator.api.kinds import CHAIN, JOB
from batchline_operator.api.schedule import ScheduleSpec
from batchline_operator.api.timetable import Timetable
from batchline_operator.console import views
from batchline_operator.control.resource import Schedule
from batchline_operator.control.schedule import backfills
from batchline_operator.remote.schedule_grid import Cell, Column


def plan_of(schedule: Schedule) -> Plan:
    spec = schedule.spec.parsed
    template = (spec.job or spec.chain) if isinstance(spec, ScheduleSpec) else None
    return template.plan if template else Plan([])


def work_of(schedule: Schedule) -> dict[str, Any]:
    """What each of the schedule's runs is, and the steps or jobs in it."""
    plan, kind = plan_of(schedule), CHAIN if "chain" in schedule.spec.data else JOB
    return {"kind": kind.name, "parts": [name for name in plan.nodes if name not in plan.splits]}


def schedule_page(schedule: Schedule, timetable: Timetable | None) -> dict[str, Any]:
    """All but the grid. `timetable` is None if the spec is invalid, or its calendar cannot be read."""
    spec, status, written = schedule.spec.parsed, schedule.status, schedule.spec.data
    is_valid, refused = isinstance(spec, ScheduleSpec), status.refused_backfill
    missing = [f"There is no BatchSchedule {name}." for name in status.missing_schedules]
    problem = status.message or ("" if is_valid else str(spec))
    messages = [schedule.unreadable, problem, status.notice_trouble, refused and refused.message, *missing]
    coming = [] if written.get("suspend") else status.next_times
    return {
        **views.identity(schedule),
        "work": work_of(schedule),
        "isValid": is_valid,
        "expression": written.get("schedule"),
        "timeZone": written.get("timeZone", "UTC"),
        "overlap": written.get("overlap", "Skip"),
        "isSuspended": bool(written.get("suspend")),
        "messages": list(filter(None, messages)),
        "failed": status.failed,
        "failedDates": list(map(str, status.failed_dates)),
        "waiting": [_time(each, timetable) for each in status.pending],
        "nextTimes": [_time(each, timetable) for each in coming],
        "backfill": status.backfill and {**status.backfill.to_json(), "isActive": status.backfill.is_active},
        "whyNoBackfill": _why_no_backfill(schedule),
    }


def _why_no_backfill(schedule: Schedule) -> str | None:
    if not isinstance(spec := schedule.spec.parsed, ScheduleSpec):
        return "the schedule's spec is invalid"
    return backfills.why_refused(BackfillRequest((date.min, date.min)), spec, schedule.status)


def _time(time: datetime, timetable: Timetable | None) -> dict[str, Any]:
    day, zone = None, ZoneInfo(timetable.zone if timetable else "UTC")
    with suppress(CalendarError):
        day = timetable and str(timetable.date_of(time))
    return {"time": time.isoformat(), "inZone": f"{time.astimezone(zone):%a %Y-%m-%d %H:%M %Z}", "date": day}


def grid(names: Sequence[str], columns: Sequence[Column]) -> dict[str, Any]:
    """A cell names its run by its place in `runs`, so that a large grid is not a large reply."""
    runs: dict[tuple[str, str, str, bool], int] = {}

    def cell(each: Cell) -> tuple[str, int | None]:
        if (run := each.run) is None:
            return each.state, None
        return each.state, runs.setdefault((run.kind, run.name, run.instance, run.is_pruned), len(runs))

    dates = [
        {"date": str(each.day), "result": cell(each.result), "cells": list(map(cell, each.cells))}
        for each in columns
    ]
    fields = ("kind", "name", "instance", "isPruned")
    return {"rows": names, "dates": dates, "runs": [dict(zip(fields, run, strict=True)) for run in runs]}
