"""What `batchline validate` checks between the objects of one file, and the next times of its schedules.

An object that the file does not hold may be on the cluster, so that gives a note and not a problem.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, datetime
from itertools import islice

from batchline_operator.api.calendar import CalendarError
from batchline_operator.api.chain import ChainSpec, ChainTemplate
from batchline_operator.api.flow import FlowSpec
from batchline_operator.api.job import JobTemplate
from batchline_operator.api.kinds import POOL, RUN_KINDS, SCHEDULE
from batchline_operator.api.references import places_with_item
from batchline_operator.api.schedule import ScheduleSpec
from batchline_operator.api.times import parse_date
from batchline_operator.api.validation import InvalidError
from batchline_operator.api.waits import Wait
from batchline_operator.control.pool_overview import pools_named_by
from batchline_operator.control.resource import Schedule, Spec, canonical
from batchline_operator.control.schedule.awaited_dates import why_never
from batchline_operator.control.waits import AwaitedDate
from batchline_operator.local.file_pools import FilePools
from batchline_operator.local.file_schedules import FileSchedules
from batchline_operator.manifest_files import object_checks
from batchline_operator.manifest_files.choosing import plain_name
from batchline_operator.manifest_files.documents import Document

TIMES_SHOWN = 5


@dataclass
class Findings:
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    next_times: list[tuple[datetime, date]] = field(default_factory=list)
    """A schedule's next times, each with the date that its run is for."""


def check(
    document: Document, spec: object, schedules: FileSchedules, pools: FilePools, now: datetime
) -> Findings:
    """Check a valid document, whose parsed spec is `spec`, against the rest of its file."""
    checker = _Checker(document, schedules, pools, now)
    if isinstance(spec, ScheduleSpec):
        checker.check_calendar(spec)
        data = spec.run_spec("run", now, now.date())
        checker.check_run(
            Spec(RUN_KINDS["BatchJob" if spec.job else "BatchChain"].spec, canonical(data)), spec
        )
    elif isinstance(spec, FlowSpec):
        checker.check_run(Spec(type(spec), canonical(document["spec"])), None)
    return checker.findings


class _Checker:
    def __init__(self, document: Document, schedules: FileSchedules, pools: FilePools, now: datetime) -> None:
        self._namespace, self._name = object_checks.namespace_of(document), plain_name(document)
        self._schedules, self._pools, self._now, self.findings = schedules, pools, now, Findings()

    def check_calendar(self, spec: ScheduleSpec) -> None:
        findings = self.findings
        try:
            timetable = self._schedules.timetable(self._namespace, spec)
            if timetable is None:
                self._note_absent(f"ConfigMap {spec.date_list_name}")
            elif trouble := timetable.trouble(self._now):
                raise CalendarError(trouble)
            else:
                times = islice(timetable.after(self._now), TIMES_SHOWN)
                findings.next_times = [(time, timetable.date_of(time)) for time in times]
        except CalendarError as error:
            findings.problems.append(f"spec.calendar: {error}")

    def check_run(self, spec: Spec[FlowSpec], schedule: ScheduleSpec | None) -> None:
        """Check a run's stored jobs, pools and waits for schedules. `schedule` is the one that starts it."""
        chain = spec.parsed
        names = chain.stored_jobs.values() if isinstance(chain, ChainSpec) else ()
        if None not in list(map(self._find, names)):
            try:
                spec = self._schedules.with_stored_jobs(
                    self._namespace, spec, "spec.chain" if schedule else "spec"
                )
            except InvalidError as error:
                self.findings.problems += error.problems
        for name in pools_named_by(spec.parsed):
            if not self._pools.has(self._namespace, name):
                self._note_absent(f"{POOL.name} {name}")
        own = self._find(self._name) if schedule else None
        if isinstance(parsed := spec.parsed, FlowSpec):
            for where, wait in _waits_for_schedules(parsed):
                self._check_wait(where, wait, own[0] if own else None)
            self.findings.notes += _literal_items(parsed)

    def _check_wait(self, where: str, wait: Wait, own: Schedule | None) -> None:
        assert wait.schedule
        if (found := self._find(wait.schedule)) is None:
            return
        fixed, problems = parse_date(wait.date_text), self.findings.problems
        awaited = AwaitedDate(wait.schedule, fixed or self._now.date(), wait.date is not None)
        if cause := why_never(awaited, found[1], own):
            problems.append(f"{where}: wait.schedule: {cause}")
        elif own and _can_wait_forever(wait) and (cycle := self._path_back(wait.schedule)):
            names = " -> ".join([self._name, *cycle])
            problems.append(f"{where}: wait.schedule: these wait for one another's same date: {names}")
        elif fixed and self._never_fires(found[1], fixed):
            problems.append(f"{where}: wait.date: the schedule {wait.schedule} never fires for {fixed}")
        elif wait.date is None:
            days = [str(day) for _, day in self.findings.next_times if self._never_fires(found[1], day)]
            if days:  # No problem, since a transition may pass over the wait on those dates.
                never = f"the schedule {wait.schedule} never fires for {', '.join(dict.fromkeys(days))}"
                self.findings.notes.append(f"{where}: {never}, so this wait would fail then")

    def _never_fires(self, spec: ScheduleSpec, day: date) -> bool:
        with suppress(CalendarError):
            timetable = self._schedules.timetable(self._namespace, spec)
            return bool(spec.cron and timetable and timetable.time_for(day) is None)
        return False

    def _path_back(self, start: str) -> list[str] | None:
        """The schedules from `start` to this one, if each waits for the next one's same date."""
        paths, reached = [[start]], {start}
        for path in paths:
            if path[-1] == self._name:
                return path
            found = self._find(path[-1], noting=False)
            template = found and (found[1].job or found[1].chain)
            for _, wait in _waits_for_schedules(template) if template else ():
                if wait.schedule and wait.schedule not in reached and _can_wait_forever(wait):
                    reached.add(wait.schedule)
                    paths.append([*path, wait.schedule])
        return None

    def _find(self, name: str, *, noting: bool = True) -> tuple[Schedule, ScheduleSpec] | None:
        """The file's schedule, unless it is absent, or invalid and so has problems of its own."""
        if noting and not self._schedules.has(self._namespace, name):
            self._note_absent(f"{SCHEDULE.name} {name}")
        with suppress(InvalidError):
            return self._schedules.find(self._namespace, name)
        return None

    def _note_absent(self, what: str) -> None:
        if (note := f"the {what} is not in this file, so it is not checked") not in self.findings.notes:
            self.findings.notes.append(note)


def _can_wait_forever(wait: Wait) -> bool:
    return wait.date is None and wait.timeout_seconds is None


def _waits_for_schedules(spec: FlowSpec) -> Iterator[tuple[str, Wait]]:
    """Each `wait.schedule` in a job or chain, with the words that name its step or entry."""
    if isinstance(spec, ChainTemplate):
        yield from ((f"job {name}", wait) for name, wait in spec.waits.items() if wait.schedule)
        for name, job in spec.templates.items():
            yield from ((f"job {name}, {where}", wait) for where, wait in _waits_for_schedules(job))
    elif isinstance(spec, JobTemplate):
        for name, step in spec.own_steps.items():
            if (wait := getattr(step, "wait", None)) and wait.schedule:
                yield f"step {name}", wait


def _literal_items(spec: FlowSpec) -> Iterator[str]:
    """A note for each step with a `$(item)` that is valid only as the user's own text."""
    jobs = spec.templates.values() if isinstance(spec, ChainSpec) else [spec]
    for step in (step for job in jobs if isinstance(job, JobTemplate) for step in job.own_steps.values()):
        if not step.fans_out and any(places_with_item(step)):
            yield f"$(item) stays as typed in step {step.name}, which does not fan out over a list"
