"""Answers what runs ask of schedules, for `wait.schedule` and `jobFrom`, and wakes a run when that changes.

A waiting run is thus never polled, and makes no request to the API server.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial

from batchline.flow.results import Result
from batchline_operator.api.kinds import CHAIN, SCHEDULE
from batchline_operator.api.schedule import ScheduleSpec
from batchline_operator.api.timetable import Timetable
from batchline_operator.control.chain.stored_jobs import ScheduleLookup
from batchline_operator.control.missing_schedules import ScheduleExists
from batchline_operator.control.resource import AnyResource, Run, Schedule, Spec
from batchline_operator.control.schedule import awaited_dates, dates
from batchline_operator.control.waits import AwaitedDate, DateLookup
from batchline_operator.kube.cache import Key, key_of
from batchline_operator.kube.informers import Informers


@dataclass(frozen=True)
class _KnownTimetable:
    """A timetable, with what it was made from."""

    spec_hash: str
    date_list: Mapping[str, str] | None
    timetable: Timetable = field(compare=False)


class ScheduleLookups:
    def __init__(self, informers: Informers) -> None:
        self._informers = informers
        self._askers = defaultdict[Key, set[Key]](set)
        """For each schedule, the runs that have asked about it since it last changed."""
        self._asked = defaultdict[Key, set[Key]](set)
        """For each run, the schedules that it has asked about."""
        self._timetables: dict[Key, _KnownTimetable] = {}
        self._runs: dict[Key, list[Run]] = {}
        self._unrecorded: dict[Key, dict[str, Run]] = {}
        """For each schedule, the runs that were deleted before it had recorded their results, by UID."""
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

    def existence_for(self, asker: AnyResource) -> ScheduleExists:
        return lambda name: self._ask(asker, name) is not None

    def note_timetable(
        self, schedule: Schedule, timetable: Timetable | None, date_list: Mapping[str, str] | None
    ) -> None:
        """Keep the timetable that a schedule's pass has read, since a calendar's ConfigMap is not watched."""
        key = key_of(schedule)
        before = self._timetables.pop(key, None)
        if timetable and self._informers.schedules.cache.get(key):
            self._timetables[key] = _KnownTimetable(schedule.spec.hash, date_list, timetable)
        if before != self._timetables.get(key):
            self._wake_askers(key)

    def runs_of(self, key: Key) -> list[Run]:
        """The runs that have this schedule's label, and deleted ones whose results it has yet to record."""
        if key not in self._runs:
            runs = (run for each in self._informers.runs for run in each.cache.in_namespace(key.namespace))
            own = {run.uid: run for run in runs if run.schedule and run.schedule.name == key.name}
            self._runs[key] = list((self._unrecorded.get(key, {}) | own).values())
        return self._runs[key]

    def _look_up_date(self, run: Run, awaited: AwaitedDate) -> Result | str:
        informers, key = self._informers, Key(SCHEDULE.name, run.namespace, awaited.schedule)
        schedule = self._ask(run, awaited.schedule)
        known = self._timetables.get(key)
        top = informers.chains.cache.get(Key(CHAIN.name, run.namespace, run.owner.name)) if run.owner else run
        return awaited_dates.look_up(
            awaited,
            schedule,
            known.timetable if known and schedule and schedule.spec.hash == known.spec_hash else None,
            self.runs_of(key) if schedule else (),
            informers.schedule_of(top) if top else None,
        )

    def _ask(self, run: AnyResource, name: str) -> Schedule | None:
        key = Key(SCHEDULE.name, run.namespace, name)
        self._askers[key].add(key_of(run))
        self._asked[key_of(run)].add(key)
        return self._informers.schedules.cache.get(key)

    def _note_schedule(self, schedule: Schedule) -> None:
        key = key_of(schedule)
        if self._informers.schedules.cache.get(key) is None:
            self._timetables.pop(key, None)
            self._runs.pop(key, None)
            self._forget_asker(key)
        if key in self._unrecorded:
            self._keep_unrecorded(key)
        self._wake_askers(key)

    def _note_run(self, run: Run) -> None:
        current = self._informers.for_kind(run.kind.name).cache.get(key_of(run))
        if current is None:
            self._forget_asker(key_of(run))
        if run.schedule:
            key = Key(SCHEDULE.name, run.namespace, run.schedule.name)
            self._runs.pop(key, None)
            if current is None:
                self._keep_unrecorded(key, replace(run, deleting=True))
            if run.status.result:  # Its waiters need not wait for the schedule to record that.
                self._wake_askers(key)

    def _keep_unrecorded(self, key: Key, *deleted: Run) -> None:
        """Keep these deleted runs, and the earlier ones, until the schedule has recorded their results."""
        schedule, runs = self._informers.schedules.cache.get(key), self._unrecorded.pop(key, {}).values()
        self._runs.pop(key, None)
        kept = {r.uid: r for r in (*runs, *deleted) if schedule and dates.is_unrecorded(schedule.status, r)}
        if kept:
            self._unrecorded[key] = kept

    def _forget_asker(self, asker: Key) -> None:
        for key in self._asked.pop(asker, ()):
            self._askers[key].discard(asker)
            if not self._askers[key]:
                del self._askers[key]

    def _wake_askers(self, key: Key) -> None:
        for asker in self._askers.pop(key, ()):
            self._informers.schedules.queue.add(asker)
