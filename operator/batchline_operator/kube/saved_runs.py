"""Saves what a restored copy will need: the run's instance in an annotation, and its status on the claim.

Neither delays a pod or a result. Both are done a little after the run's own pass.
"""

from __future__ import annotations

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import islice

from batchline_operator.api.annotation_keys import INSTANCE
from batchline_operator.api.saved_runs import FoundRun, SavedRun
from batchline_operator.control import restored_copies
from batchline_operator.control.resource import Run
from batchline_operator.kube.cache import Key, key_of
from batchline_operator.kube.client import Client
from batchline_operator.kube.informers import Informers
from batchline_operator.kube.store_server.client import ServerError
from batchline_operator.kube.store_server.operator_requests import OperatorRequests

SAVES = "Saves"
# A short job has ended by then.
ANNOTATE_AFTER = timedelta(seconds=2)
# Over all namespaces. An upgrade's backlog has its own, slower rate, and so holds up no new run.
ANNOTATION_INTERVALS = {"recent": timedelta(seconds=0.02), "old": timedelta(seconds=0.1)}
RECENT = timedelta(minutes=1)
SAVE_AFTER = timedelta(seconds=1)
SAVE_RETRY = timedelta(seconds=5)
BATCH = 20

log = logging.getLogger(__name__)


class InstanceAnnotator:
    """Writes each run's instance in an annotation, at a limited rate."""

    def __init__(self, client: Client, informers: Informers) -> None:
        self._client, self._informers = client, informers
        self._due: dict[Key, datetime] = {}
        self._free_at: dict[str, datetime] = {}

    async def after_pass(self, key: Key, run: Run | None) -> datetime | None:
        """Annotate the run if that is due. Otherwise return when it will be, if it is needed."""
        now, instance = datetime.now(UTC), run and restored_copies.instance_to_annotate(run)
        if not (run and instance):
            self._due.pop(key, None)
            return None
        if key not in self._due:
            age = "old" if (run.status.completion_time or now) < now - RECENT else "recent"
            self._due[key] = max(now + ANNOTATE_AFTER, self._free_at.get(age, now))
            self._free_at[age] = self._due[key] + ANNOTATION_INTERVALS[age]
        if now < self._due[key]:
            return self._due[key]
        informer = self._informers.for_kind(key.kind)
        path = informer.kind.path(run.namespace, run.name)
        if answer := await self._client.annotate(path, run.uid, {INSTANCE: instance}):
            informer.update(answer)
        del self._due[key]
        return None


class SavedRunsClient:
    """Saves and finds runs through the store server. Its requests raise ServerError."""

    def __init__(self, requests: OperatorRequests) -> None:
        self._post, self.server_of = requests.post, requests.server_of

    async def find(self, run: Run, instance: str) -> FoundRun | None:
        found = await self._post(run.namespace, "find", {"kind": run.kind.name, "instance": instance})
        return None if found is None else FoundRun.model_validate(found)

    async def save(self, namespace: str, runs: Sequence[SavedRun]) -> dict[str, str]:
        """Save the runs on the claim. Returns the instances that could not be saved, and why."""
        failures: dict[str, str] = await self._post(namespace, "save", [run.to_json() for run in runs])
        return failures


@dataclass
class _SaveState:
    server: str | None = None
    saved: dict[Key, int] = field(default_factory=dict)
    """The fingerprint of each status that this server has been given."""
    unsaved: dict[Key, None] = field(default_factory=dict)
    """The runs that are still to be saved, in order."""
    due: datetime | None = None


class StatusSaver:
    """Saves runs' statuses on the claim, in batches.

    Each new server is given every status, so an outage, an upgrade or a new claim leaves none out.
    """

    def __init__(self, informers: Informers, saved: SavedRunsClient) -> None:
        self._informers, self._client = informers, saved
        self._namespaces = defaultdict[str, _SaveState](_SaveState)

    def after_pass(self, key: Key, run: Run | None) -> None:
        """Schedule a save of the run's status, if it has changed enough."""
        if (state := self._namespaces.get(key.namespace)) is None:
            return
        if run is None:
            state.saved.pop(key, None)
            state.unsaved.pop(key, None)
        elif key not in state.unsaved and state.saved.get(key) != restored_copies.save_fingerprint(run):
            state.unsaved[key] = None
            if state.due is None:
                state.due = datetime.now(UTC) + SAVE_AFTER
                self.wake(key.namespace)

    def wake(self, namespace: str) -> None:
        self._informers.jobs.queue.add(Key(SAVES, namespace))

    async def reconcile(self, key: Key) -> datetime | None:
        namespace, now = key.namespace, datetime.now(UTC)
        if (server := self._client.server_of(namespace)) is None:
            self._namespaces.pop(namespace, None)
            return None
        state = self._namespaces[namespace]
        if state.server != server:
            runs = [
                run for informer in self._informers.runs for run in informer.cache.in_namespace(namespace)
            ]
            runs.sort(key=lambda run: -run.version)
            state.server, state.saved, state.unsaved = server, {}, dict.fromkeys(map(key_of, runs))
            state.due = now + SAVE_AFTER
        if state.due and now >= state.due:
            all_saved = await self._save_batch(namespace, state)
            state.due = None if not state.unsaved else now if all_saved else datetime.now(UTC) + SAVE_RETRY
        return state.due

    async def _save_batch(self, namespace: str, state: _SaveState) -> bool:
        """Save the next batch, and return whether all of it was saved. Runs that fail are put last."""
        batch: dict[Key, tuple[SavedRun, int]] = {}
        for key in list(islice(state.unsaved, BATCH)):
            del state.unsaved[key]
            run = self._informers.for_kind(key.kind).cache.get(key)
            if run and (saved := restored_copies.run_to_save(run)):
                batch[key] = saved, restored_copies.save_fingerprint(run)
        if not batch:
            return True
        failed = dict.fromkeys(batch)
        try:
            failures = await self._client.save(namespace, [saved for saved, _ in batch.values()])
            failed = {key: None for key, (saved, _) in batch.items() if saved.instance in failures}
            for instance, cause in islice(failures.items(), 1):
                log.warning("%s: the status of %s is not on the claim yet: %s", namespace, instance, cause)
        except ServerError as error:
            log.info("%s: statuses are not on the claim yet: %s", namespace, error)
        finally:
            state.unsaved |= failed
        state.saved |= {key: fingerprint for key, (_, fingerprint) in batch.items() if key not in failed}
        return not failed
