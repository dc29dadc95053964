"""Answers what runs ask of schedules, for `wait.schedule` and `jobFrom`, and wakes a run when that changes.

A waiting run is thus never polled, and makes no request to the API server.
"""

from __future__ import annotations

from collections import defaultdict
from functools import partial

from batchline.flow.results import Result
from batchline_operator.api.kinds import CHAIN, SCHEDULE
from batchline_operator.api.schedule import ScheduleSpec
from batchline_operator.api.timetable import Timetable
from batchline_operator.control.chain.stored_jobs import ScheduleLookup
from batchline_operator.control.resource import Run, Schedule, Spec
from batchline_operator.control.schedule import awaited_dates
from batchline_operator.control.waits import AwaitedDate, DateLookup
from batchline_operator.kube.cache import Key, key_of
from batchline_operator.kube.informers import Informers


class ScheduleLookups:
    def __init__(self, informers: Informers) -> None:
        self._informers = informers
        self._askers = defaultdict[Key, set[Key]](set)
        """For each schedule, the runs that have asked about it since it last changed."""
        self._timetables: dict[Key, tuple[str, Timetable]] = {}
        self._runs: dict[Key, list[Run]] = {}
        informers.schedules.on_change = self._note_schedule
        for informer in informers.runs:
            informer.on_change = self._note_run

    def dates_for(self, run: Run) -> DateLookup:
        return partial(self._look_up_date, run)

    def stored_jobs_for(self, run: Run) -> ScheduleLookup:
        def look_up(name: str) -> Spec[ScheduleSpec] | None:
            schedule = self._ask(run, name)
            return schedule.spec if schedule else None

        return look_up

    def note_timetable(self, schedule: Schedule, timetable: Timetable | None) -> None:
        """Keep the timetable that a schedule's pass has read, since a calendar's ConfigMap is not watched."""
        key = key_of(schedule)
        was_known = self._timetables.pop(key, ("",))[0] == schedule.spec.hash
        if timetable:
            self._timetables[key] = schedule.spec.hash, timetable
        if was_known != bool(timetable):
            self._wake_askers(key)

    def runs_of(self, key: Key) -> list[Run]:
        """The runs that have this schedule's label."""
        if key not in self._runs:
            runs = (run for each in self._informers.runs for run in each.cache.in_namespace(key.namespace))
            self._runs[key] = [run for run in runs if run.schedule and run.schedule.name == key.name]
        return self._runs[key]

    def _look_up_date(self, run: Run, awaited: AwaitedDate) -> Result | str:
        informers, key = self._informers, Key(SCHEDULE.name, run.namespace, awaited.schedule)
        schedule = self._ask(run, awaited.schedule)
        spec_hash, timetable = self._timetables.get(key, ("", None))
        top = informers.chains.cache.get(Key(CHAIN.name, run.namespace, run.owner.name)) if run.owner else run
        return awaited_dates.look_up(
            awaited,
            schedule,
            timetable if schedule and schedule.spec.hash == spec_hash else None,
            self.runs_of(key) if schedule else (),
            informers.schedule_of(top) if top else None,
        )

    def _ask(self, run: Run, name: str) -> Schedule | None:
        key = Key(SCHEDULE.name, run.namespace, name)
        self._askers[key].add(key_of(run))
        return self._informers.schedules.cache.get(key)

    def _note_schedule(self, schedule: Schedule) -> None:
        key = key_of(schedule)
        if self._informers.schedules.cache.get(key) is None:
            self._timetables.pop(key, None)
            self._runs.pop(key, None)
        self._wake_askers(key)

    def _note_run(self, run: Run) -> None:
        if run.schedule:
            key = Key(SCHEDULE.name, run.namespace, run.schedule.name)
            self._runs.pop(key, None)
            if run.status.result:  # Its waiters need not wait for the schedule to record that.
                self._wake_askers(key)

    def _wake_askers(self, key: Key) -> None:
        for asker in self._askers.pop(key, ()):
            self._informers.schedules.queue.add(asker)
