"""Makes the run that `batchline run` starts from a file's job, chain or schedule."""

from __future__ import annotations

import uuid
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from pathlib import Path

from batchline_operator.api.calendar import DAY, CalendarError
from batchline_operator.api.kinds import CHAIN, JOB, NAME_LENGTH, RUN_KINDS, SCHEDULE
from batchline_operator.api.schedule import ScheduleSpec
from batchline_operator.api.times import TIME
from batchline_operator.api.timetable import Timetable
from batchline_operator.api.validation import InvalidError
from batchline_operator.control.resource import Resource, Run, Schedule, Spec, canonical
from batchline_operator.local.file_schedules import FileSchedules
from batchline_operator.local.state import StateFile
from batchline_operator.manifest_files import object_checks
from batchline_operator.manifest_files.documents import Document

NEARBY = timedelta(days=400)


@dataclass(frozen=True)
class ScheduledDate:
    """The schedule that a local run stands for, and its date."""

    schedule: Schedule
    date: date


@dataclass(frozen=True)
class ChosenRun:
    run: Run
    """A new run, with its stored jobs in place."""
    scheduled: ScheduledDate | None = None

    @property
    def title(self) -> str:
        return (
            f"{self.scheduled.schedule.name} for {self.scheduled.date}" if self.scheduled else self.run.name
        )

    def state_file(self, volume: Path) -> StateFile:
        """Where its state is kept. Each date of a schedule has its own."""
        if self.scheduled:
            return StateFile(volume, SCHEDULE.name, f"{self.scheduled.schedule.name}.{self.scheduled.date}")
        return StateFile(volume, self.run.kind.name, self.run.name)

    def continuing(self, last: Run) -> Run:
        """The run for a restart of `last`, whose scheduledTime it keeps."""
        if self.scheduled is None:
            return self.run
        data = self.run.spec.data
        data["parameters"][TIME] = last.spec.data["parameters"][TIME]
        return replace(self.run, spec=replace(self.run.spec, text=canonical(data)))


def from_document(document: Document, schedules: FileSchedules, day: date | None, now: datetime) -> ChosenRun:
    """The run of a document. `day` is a schedule's date, by default today's. Raises InvalidError."""
    metadata, spec = object_checks.check(document)
    name, namespace = metadata.name or (metadata.generate_name or "")[:58].rstrip("-."), metadata.namespace
    data, place, scheduled = document["spec"], "spec", None
    if isinstance(spec, ScheduleSpec):
        time, day = _time_and_date(name, spec, namespace, schedules, day, now)
        schedule = Resource(
            SCHEDULE, namespace, name, name, Spec(ScheduleSpec, canonical(data)), SCHEDULE.status()
        )
        kind = RUN_KINDS[(JOB if spec.job else CHAIN).name]
        data, place, scheduled = spec.run_spec(name, time, day), "spec.chain", ScheduledDate(schedule, day)
        name = f"{name[: NAME_LENGTH - 9].rstrip('-.')}-{day:%Y%m%d}"
    else:
        kind = RUN_KINDS[document["kind"]]
    resolved = schedules.with_stored_jobs(namespace, Spec(kind.spec, canonical(data)), place)
    created = now.replace(microsecond=0)
    run = Resource(kind, namespace, name, str(uuid.uuid4()), resolved, kind.status(), created=created)
    return ChosenRun(run, scheduled)


def _time_and_date(
    name: str, spec: ScheduleSpec, namespace: str, schedules: FileSchedules, given: date | None, now: datetime
) -> tuple[datetime, date]:
    """The run's scheduledTime and scheduledDate. The time is the date's first, or now if there are none."""
    try:
        timetable = schedules.timetable(namespace, spec)
        if timetable is None:
            problem = f"calendar: to run here, the file must also hold ConfigMap {spec.date_list_name}"
            raise InvalidError([problem])
        day = given or timetable.date_of(now)
        time = timetable.time_for(day) if spec.cron else now
    except CalendarError as error:
        raise InvalidError([str(error)]) from None
    if time is None:
        nearest = " and ".join(map(str, _nearest_dates(timetable, day)))
        raise InvalidError(
            [
                f"the schedule {name} never fires for {day}{'' if given else ', which is its date today'}. "
                f"{f'It does for {nearest}. ' if nearest else ''}Choose a date with --date"
            ]
        )
    return time, day


def _nearest_dates(timetable: Timetable, day: date) -> list[date]:
    """The last date before this one that the schedule fires for, and the first after it."""
    found: list[date] = []
    for step in (-DAY, DAY):
        with suppress(CalendarError):
            days = (day + step * count for count in range(1, NEARBY.days))
            found += filter(None, [next(filter(timetable.time_for, days), None)])
    return found
