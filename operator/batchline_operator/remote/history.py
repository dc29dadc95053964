"""Puts together each execution's result and requests, from the audit trail and from the runs that exist."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from functools import partial
from itertools import groupby
from typing import cast

from pydantic import ValidationError

from batchline.flow.results import Phase
from batchline_operator.api import audit
from batchline_operator.api.audit import AuditEntry
from batchline_operator.api.kinds import CHAIN, RUN_KINDS, SCHEDULE
from batchline_operator.api.run_status import PastExecution, RunStatus
from batchline_operator.api.trail import StepRecord, TrailQuery, TrailRecord, number_of
from batchline_operator.control.audit import trail
from batchline_operator.control.audit.trail import Audited
from batchline_operator.control.resource import Job, Run
from batchline_operator.kube.store_server.client import ServerError
from batchline_operator.remote import lookup
from batchline_operator.remote.execution_logs import (
    SERVER_WAIT_SECONDS,
    ExecutionLogs,
    executions_of,
    has_begun_a_step,
)
from batchline_operator.remote.session import Session, collection_of, resource_of

SEEN = "Seen"
"""The action of a record that only says that a status or a joblog shows the execution."""


@dataclass(frozen=True)
class Execution:
    """One execution, or one request to a schedule."""

    records: list[TrailRecord]
    """In order of time."""
    in_status: PastExecution | None

    @property
    def subject(self) -> TrailRecord:
        """The record that knows most about the run. That of a purge or a joblog has only its name."""
        return min(self.records, key=lambda each: (each.action == audit.PURGE) + 2 * (each.action == SEEN))

    @property
    def requests(self) -> list[TrailRecord]:
        return [each for each in self.records if each.action not in (audit.END, SEEN)]

    @property
    def scheduled_date(self) -> date | None:
        return next((each.scheduled_date for each in self.records if each.scheduled_date), None)

    @property
    def parameters(self) -> dict[str, str]:
        return next((each.parameters for each in reversed(self.records) if each.parameters), {})

    @property
    def steps(self) -> list[StepRecord]:
        """The steps or entries that began, as the End has them or, until then, its status."""
        records = sorted(self.records, key=lambda each: each.action == SEEN)
        return next((each.steps for each in records if each.steps), [])

    @property
    def has_steps_recorded(self) -> bool:
        """Whether no `steps` means that nothing began. Older releases recorded none, or none for a chain."""
        return any(each.steps or each.skipped is not None for each in self.records)

    @property
    def skipped(self) -> list[str]:
        """What its restart skipped. A step of a chain's job is named JOB.STEP.

        Only the request tells of those, and of all if the execution ended in an older release.
        """
        recorded = next((each.skipped for each in self.records if each.skipped is not None), None)
        asked = [name for each in self.requests for name in each.changes.skip]
        return asked if recorded is None else [*recorded, *(name for name in asked if "." in name)]

    @property
    def outcome(self) -> PastExecution:
        """The phase and result. There is no phase if no result has been recorded, and the run is gone."""
        if self.in_status:
            return self.in_status
        # The End that a status had comes before one that was inferred.
        ends = sorted((each for each in self.records if each.result), key=lambda each: -number_of(each))
        if not (ends and ends[0].result):
            starts = (
                each.time for each in self.records if each.action in (audit.SUBMIT, audit.RESTART, SEEN)
            )
            return PastExecution(execution=self.subject.execution, start_time=next(starts, None))
        end = ends[0]
        found = PastExecution(
            **dict(ends[0].result), execution=end.execution, completion_time=end.time, joblog=end.joblog
        )
        is_abandoned = any(each.action == audit.ABANDON for each in self.records)
        return found.with_changes(phase=Phase.ABANDONED) if is_abandoned else found


class History:
    """Collects records, and sorts them into executions in a temporary file, so any number fit in memory."""

    def __init__(self, query: TrailQuery) -> None:
        self._query, self._database = query, sqlite3.connect("")
        self._database.execute(
            "CREATE TABLE records "
            "(instance, execution, id, action, time, number, is_on_claim, body, UNIQUE (instance, id))"
        )
        self._database.execute(
            "CREATE TABLE statuses (instance, execution, body, UNIQUE (instance, execution))"
        )
        self._damaged = set[int]()

    def close(self) -> None:
        self._database.close()

    def add_line(self, line: bytes) -> None:
        """Add a line of the trail. Adding one twice has no effect."""
        try:
            self._add(TrailRecord.model_validate_json(line), line)
        except ValidationError:
            self._damaged.add(hash(line))

    def add_resource(self, resource: Audited) -> None:
        for record in trail.records_of(resource):
            self._add(record)
        if isinstance(status := resource.status, RunStatus):
            now = PastExecution.model_validate(status.model_dump(include=set(PastExecution.model_fields)))
            now = now.with_changes(phase=now.phase or Phase.PENDING, execution=now.execution or 1)
            for each in [*status.history, now]:
                seen = _seen(resource.instance, each.execution, each.start_time or resource.created)
                seen = seen.with_changes(scheduled_date=resource.scheduled_date)
                self._add(trail.record_of(resource, seen, with_steps=True))
                row = (resource.instance, each.execution, each.model_dump_json())
                self._database.execute("INSERT OR REPLACE INTO statuses VALUES (?, ?, ?)", row)

    def add_joblog(self, logs: ExecutionLogs) -> None:
        """Add an execution that has a joblog, which is all that is left of one from before the trail."""
        seen = _seen(logs.instance, logs.number, logs.start_time).with_changes(id=f"joblog.{logs.number}")
        # The store server has matched the name, which may be an application's.
        self._add(TrailRecord(**dict(seen), kind=logs.kind, name=logs.name, submitted_as=self._query.name))

    def executions(self) -> Iterator[Execution]:
        """The executions that the query selects, in the order in which they were asked for."""
        rows = self._database.execute(
            """
            SELECT instance, coalesce(r.execution, id) AS part, r.body, s.body,
                min(time) OVER (PARTITION BY instance, coalesce(r.execution, id)) AS began
            FROM records r LEFT JOIN statuses s USING (instance, execution)
            ORDER BY began, instance, part, time, number = 0, number, id
            """
        )
        for _, group in groupby(rows, key=lambda row: row[:2]):
            own = list(group)
            records = [TrailRecord.model_validate_json(row[2]) for row in own]
            query = self._query
            if any(map(query.matches_name, records)) and any(map(query.matches_time_and_user, records)):
                yield Execution(records, own[0][3] and PastExecution.model_validate_json(own[0][3]))

    def defects(self) -> Iterator[str]:
        """A sentence for each sign that the claim's trail is not whole."""
        if self._damaged:
            yield f"Lines of the audit trail that are damaged, and left out: {len(self._damaged)}."
        # A query for only some executions cannot tell that entries between them are missing.
        part = "coalesce(execution, id)" if self._query.since or self._query.user else "0"
        rows = self._database.execute(
            f"""
            SELECT instance, {part} AS part, number, action FROM records WHERE number AND is_on_claim
            ORDER BY instance, part, number
            """
        )
        for (instance, is_part), own in groupby(rows, key=lambda row: row[:2]):
            last = None
            for _, _, number, action in own:
                if last is None:  # After rerunOnChange, the numbers go on in a new instance.
                    last = number - 1 if is_part or action == audit.SUBMIT else 0
                if number > last + 1:
                    yield f"The audit trail of {instance} lacks the entries #{last + 1} to #{number - 1}."
                last = number

    def _add(self, record: TrailRecord, line: bytes | None = None) -> None:
        """Add a record. One that is a `line` of the claim's trail takes the place of a status's copy."""
        facts = (record.instance, record.execution, record.id, record.action, record.time.timestamp())
        self._database.execute(
            f"INSERT OR {'REPLACE' if line else 'IGNORE'} INTO records VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            (*facts, number_of(record), bool(line), line or record.model_dump_json()),
        )


def _seen(instance: str, execution: int | None, time: datetime | None) -> AuditEntry:
    time = time or datetime.now(UTC)
    return AuditEntry(
        id=f"status.{execution}", time=time, action=SEEN, instance=instance, execution=execution
    )


async def gather(session: Session, query: TrailQuery, history: History) -> list[str]:
    """Fill the history, and return the ways in which it is partial. Raises ServerError if it has nothing.

    Statuses are read first, so a run that is deleted meanwhile is on the claim.
    """
    has_statuses = await _add_statuses(session, query, history)
    try:
        read = partial(_add_trail, session, query, history)
        await session.with_retries(read, 0 if has_statuses else SERVER_WAIT_SECONDS)
        for logs in await executions_of(session, query.name, None, 0) if query.name else ():
            history.add_joblog(logs)
    except ServerError as error:
        if not has_statuses:
            raise
        return [f"This history is partial: it has only the latest entries of the runs that exist. {error}"]
    return list(history.defects())


def may_have_stored(run: Run) -> bool:
    """Whether the claim can have more of the run than its status. If not, there may be no store server."""
    return has_begun_a_step(run) or (run.status.execution or 1) > 1


async def gather_stored(session: Session, run: Run, history: History) -> None:
    """Add what the claim has of the run's instance. Raises ServerError."""
    await _add_trail(replace(session, namespace=run.namespace), TrailQuery(name=run.instance), history)
    for logs in await executions_of(session, run.name, run, 0):
        history.add_joblog(logs)


async def gather_jobs_with_skips(session: Session, jobs: Mapping[str, Job], history: History) -> None:
    """Add those of a chain's jobs in which one of its restarts has skipped a step. Raises ServerError."""
    entries = {
        name.partition(".")[0] for each in history.executions() for name in each.skipped if "." in name
    }
    for entry in entries & jobs.keys():
        history.add_resource(jobs[entry])
        await _add_trail(session, TrailQuery(name=jobs[entry].instance), history)


async def gather_entry(session: Session, chains: TrailQuery, entry: TrailQuery, history: History) -> None:
    """Add the jobs of one entry of the chains. Raises ServerError, having added what it could.

    The claim also gives the jobs of other chains that have an entry of that name.
    """
    named = await session.client.get(collection_of(CHAIN.name), session.namespace, chains.name)
    for manifest in [*filter(None, [named]), *await lookup.runs_from(session, chains.name)]:
        if job := (await lookup.jobs_of(session, lookup.run_of(manifest))).get(entry.name):
            history.add_resource(job)
    await _add_trail(session, entry, history)


async def _add_statuses(session: Session, query: TrailQuery, history: History) -> bool:
    """Add the runs and schedules that the query may select. Returns whether there were any."""
    namespace, kinds, count = session.namespace, [*RUN_KINDS, SCHEDULE.name], 0
    if query.name:
        named = [await session.client.get(collection_of(kind), namespace, query.name) for kind in kinds]
        for manifest in [*filter(None, named), *await lookup.runs_from(session, query.name)]:
            history.add_resource(lookup.run_of(manifest))
            count += 1
        return bool(count)
    for kind in kinds:
        async for page in session.client.pages(collection_of(kind), namespace):
            for resource in map(resource_of, page["items"]):
                if not resource.unreadable:
                    history.add_resource(cast(Run, resource))
                    count += 1
    return bool(count)


async def _add_trail(session: Session, query: TrailQuery, history: History) -> None:
    rest = b""
    async for block in session.servers[session.namespace].read("audit", **query.to_json()):
        *lines, rest = (rest + block).split(b"\n")
        for line in filter(None, lines):
            history.add_line(line)
