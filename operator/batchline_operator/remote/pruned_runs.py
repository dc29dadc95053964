"""Tells from the audit trail what became of a schedule's runs and their jobs, even if they are gone."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import date
from typing import NamedTuple

from pydantic import ValidationError

from batchline.flow.plan import Plan
from batchline.flow.results import Phase
from batchline_operator.api import audit
from batchline_operator.api.schedule import ScheduleSpec
from batchline_operator.api.trail import TrailRecord, number_of
from batchline_operator.control.resource import Run, Schedule
from batchline_operator.remote.outdated_server import explained_if_outdated
from batchline_operator.remote.schedule_grid import SKIPPED, UNKNOWN, DatedRun, state_of
from batchline_operator.remote.session import Session
from batchline_operator.remote.slow_reads import SlowReads

# A run may be submitted before its date. One from still earlier is not found, and so is Unknown.
EARLY_DAYS = 31
STARTS = (audit.SUBMIT, audit.RESTART)


class _Result(NamedTuple):
    """How a job or step ended, and in which of the run's executions."""

    name: str
    state: str
    execution: int


class RecordedRuns:
    """Reads a schedule's runs from the audit trail, but not again each time that a page is drawn."""

    def __init__(self) -> None:
        self._reads = SlowReads[list[DatedRun]]()

    async def of(
        self, session: Session, schedule: Schedule, plan: Plan, days: Sequence[date], existing: Sequence[Run]
    ) -> list[DatedRun]:
        """The runs for these dates, read anew whenever `existing` changes.

        Raises ServerError, also if the reading takes long. It then goes on, for a later call.
        """

        async def read() -> list[DatedRun]:
            return runs_in(await _read_records(session, schedule, days), schedule.name, plan) if days else []

        key = (schedule.uid, schedule.generation, *days, frozenset(run.uid for run in existing))
        return await self._reads.result(key, read)

    async def close(self) -> None:
        await self._reads.close()


async def _read_records(session: Session, schedule: Schedule, days: Sequence[date]) -> list[TrailRecord]:
    """The records of the schedule's runs for these dates, and of their jobs."""
    spec = schedule.spec.parsed
    offset = spec.date_offset if isinstance(spec, ScheduleSpec) else 0  # It may count working days.
    since = date.fromordinal(max(1, days[0].toordinal() - EARLY_DAYS - 2 * max(0, offset)))
    query = {"name": schedule.name, "since": str(since), "first": str(days[0]), "last": str(days[-1])}
    records, rest = list[TrailRecord](), b""
    with explained_if_outdated(session.namespace):
        async for block in session.servers[session.namespace].read("schedule_runs", **query):
            *lines, rest = (rest + block).split(b"\n")
            for line in filter(None, lines):
                with suppress(ValidationError):  # What a damaged line said is then Unknown.
                    records.append(TrailRecord.model_validate_json(line))
    return records


def runs_in(records: Iterable[TrailRecord], schedule: str, plan: Plan) -> list[DatedRun]:
    """The schedule's runs, as the records show them. `plan` says which jobs a split has."""
    own, of_jobs = defaultdict[str, list[TrailRecord]](list), defaultdict[str, list[TrailRecord]](list)
    for record in sorted(records, key=lambda each: (each.time, number_of(each))):
        if record.chain_instance:
            of_jobs[record.chain_instance].append(record)
        elif record.schedule == schedule and record.scheduled_date:
            own[record.instance].append(record)
    return [_run_of(each, of_jobs[instance], plan) for instance, each in own.items()]


def _run_of(records: Sequence[TrailRecord], of_jobs: Sequence[TrailRecord], plan: Plan) -> DatedRun:
    last = max(records, key=lambda each: (each.execution or 1, each.time))
    assert last.scheduled_date
    current = [each for each in records if each.execution == last.execution]
    end = next((each for each in reversed(current) if each.result), None)
    state = end.result.phase.value if end and end.result else UNKNOWN
    if any(each.action == audit.ABANDON for each in current):
        state = Phase.ABANDONED.value
    restarts = [each for each in records if each.action == audit.RESTART]
    # An End of an earlier release does not list a chain's entries, but their jobs have records of their own.
    found = sorted([*_jobs(of_jobs, restarts), *_steps(records)], key=lambda each: each.execution)
    results = {each.name: each for each in found}
    parts = {name: result.state for name, result in results.items()}
    for restart in restarts:
        earlier = {name for name, each in results.items() if each.execution < (restart.execution or 1)}
        _apply_restart(parts, restart, earlier | (set(plan.nodes) - results.keys()), plan)
    return DatedRun(
        last.kind,
        last.name,
        last.instance,
        last.scheduled_date,
        state,
        parts,
        True,
        end.time if end else None,
    ).with_steps(_states_of_steps(of_jobs))


def _steps(records: Iterable[TrailRecord]) -> Iterator[_Result]:
    for record in records:
        for step in record.steps:
            state = state_of(step.phase, step.reason) if step.phase.finished else UNKNOWN
            yield _Result(step.name, state, record.execution or 1)
        yield from (_Result(name, SKIPPED, record.execution or 1) for name in record.skipped or ())


def _jobs(records: Iterable[TrailRecord], restarts: Sequence[TrailRecord]) -> Iterator[_Result]:
    """Yield each start of a chain's job as Unknown, and then its result."""
    for record in records:
        # In doubt, as within the restart's own second, a result counts as one from before it.
        execution = max((each.execution or 1 for each in restarts if each.time < record.time), default=1)
        if record.entry and record.result:
            yield _Result(record.entry, state_of(record.result.phase, record.result.reason), execution)
        elif record.entry and record.action in STARTS:
            yield _Result(record.entry, UNKNOWN, execution)


def _states_of_steps(records: Sequence[TrailRecord]) -> dict[str, set[str]]:
    """The last states of the steps of each of a chain's jobs."""
    steps = defaultdict[str, dict[str, str]](dict)
    for record in records:
        own = steps[record.entry or ""]
        own |= dict.fromkeys(record.changes.skip, SKIPPED) | {
            each.name: each.state for each in _steps([record])
        }
    return {name: set(own.values()) for name, own in steps.items()}


def _apply_restart(parts: dict[str, str], restart: TrailRecord, not_run_since: set[str], plan: Plan) -> None:
    """Change the states of what the restart cleared or skipped, and what has not run since."""

    def with_nested(names: Iterable[str]) -> set[str]:
        return {
            each
            for name in names
            for each in (plan.with_nested_nodes(name) if name in plan.nodes else [name])
        }

    changes = restart.changes
    cleared = with_nested(name.partition(".")[0] for name in changes.only)
    if start := (changes.from_ or "").partition(".")[0]:
        cleared |= with_nested([start]) | (plan.nodes_after(start) if start in plan.nodes else set(parts))
    for name in cleared & not_run_since & parts.keys():
        parts[name] = UNKNOWN
    for name in with_nested(name for name in changes.skip if "." not in name) & not_run_since:
        # A Completed result stands, unless the job was to run again, which the restart does not say.
        parts[name] = UNKNOWN if parts.get(name) == Phase.COMPLETED.value else SKIPPED
