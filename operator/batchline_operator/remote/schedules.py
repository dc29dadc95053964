"""Reads a BatchSchedule and its calendar for a user."""

from __future__ import annotations

from batchline_operator.api.calendar import texts_in
from batchline_operator.api.kinds import RUN_KINDS, SCHEDULE
from batchline_operator.api.schedule import ScheduleSpec
from batchline_operator.api.timetable import Timetable
from batchline_operator.control import names
from batchline_operator.control.resource import SCHEDULE_LABEL, Resource, Run, Schedule
from batchline_operator.control.schedule.decide import read_timetable
from batchline_operator.kube.client import CONFIG_MAPS
from batchline_operator.remote.lookup import find_manifest, list_manifests, run_of
from batchline_operator.remote.session import Session, UserError


async def find_schedule(session: Session, name: str) -> tuple[Schedule, ScheduleSpec]:
    """The named schedule and its spec. Raises UserError if there is none, or it is invalid."""
    manifest = await find_manifest(session, f"schedule/{name.rpartition('/')[2]}")
    schedule = Resource.from_manifest(SCHEDULE, manifest)
    spec = schedule.spec.parsed
    if not isinstance(spec, ScheduleSpec):
        raise UserError(f"The BatchSchedule {schedule.name} is invalid: {spec}")
    return schedule, spec


async def timetable_of(session: Session, schedule: Schedule, spec: ScheduleSpec) -> Timetable:
    """The schedule's timetable, with the dates in its calendar's ConfigMap. Raises CalendarError."""
    name = spec.date_list_name
    found = await session.client.get(CONFIG_MAPS, schedule.namespace, name) if name else None
    return read_timetable(spec, texts_in(found) if found else None)


async def runs_of(session: Session, schedule: Schedule) -> list[Run]:
    """The runs that exist of the schedule, and of earlier ones that had its name."""
    labels = f"{SCHEDULE_LABEL}={schedule.name}"
    return list(map(run_of, await list_manifests(session, RUN_KINDS, schedule.namespace, labels)))


def is_last_run_of_last_firing(schedule: Schedule) -> bool:
    """Whether the run that ended last is the one that was started for the last scheduled time."""
    last, time = schedule.status.last_run, schedule.status.last_time
    if last is None or time is None:
        return False
    return any(
        last.name == names.scheduled_run(schedule.name, schedule.uid, time, None, taken=each)
        for each in (False, True)
    )
