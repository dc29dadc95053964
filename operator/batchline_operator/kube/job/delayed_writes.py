"""Writes jobs' statuses, or keeps them in memory for a moment where `status_writes.py` allows that."""

from __future__ import annotations

from datetime import UTC, datetime

from batchline_operator.api.job import JobSpec
from batchline_operator.api.run_status import JobStatus
from batchline_operator.api.saved_runs import SavedRun
from batchline_operator.control.events import Event, events_between
from batchline_operator.control.job import status_writes
from batchline_operator.control.job.attempt_states import Waiting
from batchline_operator.control.job.decide import Decision
from batchline_operator.control.job.status_writes import DelayedWrite, with_progress_of
from batchline_operator.control.resource import Job
from batchline_operator.kube.cache import Key, key_of
from batchline_operator.kube.status_writer import StatusWriter
from batchline_operator.kube.store_server.connections import StoreConnections


class DelayedWrites:
    """Every job that is given or returned has its latest status, which may be a delayed one."""

    def __init__(self, writer: StatusWriter[JobSpec, JobStatus], connections: StoreConnections) -> None:
        self._writer, self._connections = writer, connections
        self._delayed: dict[Key, DelayedWrite] = {}
        self._known: dict[Key, str] = {}
        """The `status.ahead` under which the store has nothing that this leader lacks."""

    def forget(self, key: Key) -> None:
        self._delayed.pop(key, None)
        self._known.pop(key, None)

    def forget_all(self) -> None:
        self._delayed.clear()
        self._known.clear()

    async def latest(self, stored: Job) -> tuple[Job, Waiting | None]:
        """The job with its latest status. Or, if the store may have that and cannot be asked, why not."""
        key, status = key_of(stored), stored.status
        if key in self._delayed and not self._delayed[key].follows(status):
            self.forget(key)
        if status.ahead and self._may_be_behind(stored):
            saved = await self._connections.read_ahead(stored.namespace, stored.instance)
            if isinstance(saved, Waiting):
                return stored, saved
            self._known[key] = status.ahead
            if found := status_writes.from_store(status, saved, datetime.now(UTC)):
                self._delayed[key] = found
        delayed = self._delayed.get(key)
        return stored.with_status(with_progress_of(status, delayed.status)) if delayed else stored, None

    def delay(self, job: Job, decision: Decision) -> Job | None:
        """Keep the decision's status for later, if it may wait and its delay has not run out."""
        key, now, stored = key_of(job), datetime.now(UTC), self._as_stored(job).status
        due = self.due(key) or now + status_writes.LONGEST_DELAY
        if now >= due or not status_writes.may_wait(stored, decision):
            return None
        self._delayed[key] = DelayedWrite(stored, decision.status, due)
        return job.with_status(decision.status)

    async def write(self, job: Job, decision: Decision, *, acting: bool) -> tuple[Job, list[Event]]:
        """Write the decision's status now, unless that is what the API server has.

        Also returns its Events, for the caller to record once that delays no attempt.
        """
        key, stored, status = key_of(job), self._as_stored(job), decision.status
        is_behind = self._may_be_behind(stored)
        if not is_behind and (status != stored.status or key in self._delayed):
            status = status_writes.with_new_key(job, decision)
        written = await self._writer.write_status(stored, status, acting=acting, events=())
        self.forget(key)
        if status.ahead and not is_behind:
            self._known[key] = status.ahead
        return written, events_between(stored.status, status)

    def due(self, key: Key) -> datetime | None:
        return self._delayed[key].due if key in self._delayed else None

    def copy_for_store(self, job: Job) -> SavedRun | None:
        """What the store must have before the job's offers count, if its steps are ahead of its status."""
        is_ahead = job.status.ahead and key_of(job) in self._delayed
        return status_writes.copy_for_store(job) if is_ahead else None

    def _may_be_behind(self, stored: Job) -> bool:
        return not stored.status.result and stored.status.ahead not in (None, self._known.get(key_of(stored)))

    def _as_stored(self, job: Job) -> Job:
        delayed = self._delayed.get(key_of(job))
        return job.with_status(with_progress_of(job.status, delayed.replaces)) if delayed else job
