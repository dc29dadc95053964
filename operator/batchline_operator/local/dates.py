"""The record of dates on a local volume: `batchline run` writes its result there, and its waits read it."""

from __future__ import annotations

import fcntl
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import date
from pathlib import Path

from batchline.flow.results import Phase, Result, completed
from batchline.volume import durable
from batchline_operator.api.calendar import CalendarError
from batchline_operator.api.date_record import DateRecord
from batchline_operator.api.schedule import ScheduleSpec, ScheduleStatus
from batchline_operator.api.validation import InvalidError
from batchline_operator.control.resource import Run
from batchline_operator.control.schedule import awaited_dates
from batchline_operator.control.waits import AwaitedDate
from batchline_operator.local.chosen_run import ChosenRun
from batchline_operator.local.file_schedules import FileSchedules
from batchline_operator.store.date_records import DateRecords
from batchline_operator.store.records import DamagedRecordError

CommandFor = Callable[[str, date], str]
"""Gives the command line that runs the named schedule for a date."""


class LocalDates:
    def __init__(
        self, volume: Path, chosen: ChosenRun, schedules: FileSchedules, command_for: CommandFor
    ) -> None:
        self._namespace, self._own = chosen.run.namespace, chosen.scheduled
        self._records, self._lock = DateRecords(volume, self._namespace), volume / "local" / "dates.lock"
        self._schedules, self._command_for = schedules, command_for
        self._recorded: Phase | None = None

    def record(self, run: Run) -> None:
        """Give the run's date its result, or Running. Raises OSError and DamagedRecordError."""
        phase = run.status.result.phase if run.status.result else Phase.RUNNING
        if self._own is None or phase is self._recorded:
            return
        spec = self._own.schedule.spec.parsed
        if isinstance(spec, ScheduleSpec) and spec.has_one_run_a_day:
            durable.make_folder(self._lock.parent)
            with self._lock.open("a") as lock:  # Another command may be recording another date.
                fcntl.flock(lock, fcntl.LOCK_EX)
                self._records.merge(
                    self._own.schedule.name, DateRecord().with_results({self._own.date: phase})
                )
        self._recorded = phase

    def look_up(self, awaited: AwaitedDate) -> Result | str:
        """The result of a wait for a schedule or, if the wait goes on, how to run that schedule."""
        try:
            record = self._records.read(awaited.schedule)
            ended = self._result(awaited, record)
        except (DamagedRecordError, OSError, InvalidError) as error:
            return str(error)
        if ended:
            return ended
        command = self._command_for(awaited.schedule, awaited.date)
        match record.result(awaited.date):
            case None:
                return f"To run that, in another terminal: {command}"
            case Phase.RUNNING:
                return f"That date has begun. If its command was killed: {command} --restart"
            case phase:
                return f"That date is {phase.value}. To go on with it: {command} --restart"

    def _result(self, awaited: AwaitedDate, record: DateRecord) -> Result | None:
        """How the wait ends, if it does. Of a schedule in another file, only the record is known."""
        found = self._schedules.find(self._namespace, awaited.schedule)
        if found is None:
            return completed() if record.result(awaited.date) is Phase.COMPLETED else None
        (schedule, spec), timetable = found, None
        with suppress(CalendarError):
            timetable = self._schedules.timetable(self._namespace, spec)
        schedule = replace(schedule, status=ScheduleStatus(dates=record, has_saved_dates=True))
        own = self._own.schedule if self._own else None
        answer = awaited_dates.look_up(awaited, schedule, timetable, (), own)
        return answer if isinstance(answer, Result) else None
