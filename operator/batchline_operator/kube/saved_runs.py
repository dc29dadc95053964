"""Saves what a restored copy will need: the run's instance in an annotation, and its status on the claim.

Neither delays a pod or a result. Both are done a little after the run's own pass.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta

from batchline_operator.api.annotation_keys import INSTANCE
from batchline_operator.api.kinds import RUN_KINDS
from batchline_operator.api.saved_runs import FoundRun
from batchline_operator.control import restored_copies
from batchline_operator.control.resource import Run
from batchline_operator.kube.cache import Key
from batchline_operator.kube.claim_copier import ClaimCopier
from batchline_operator.kube.client import Client
from batchline_operator.kube.informers import Informers
from batchline_operator.kube.store_server.operator_requests import OperatorRequests

# A short job has ended by then.
ANNOTATE_AFTER = timedelta(seconds=2)
# Over all namespaces. An upgrade's backlog has its own, slower rate, and so holds up no new run.
ANNOTATION_INTERVALS = {"recent": timedelta(seconds=0.02), "old": timedelta(seconds=0.1)}
RECENT = timedelta(minutes=1)


class InstanceAnnotator:
    """Writes each run's instance in an annotation, at a limited rate."""

    def __init__(self, client: Client, informers: Informers, on_replaced: Callable[[str], None]) -> None:
        """`on_replaced` gets a run's namespace when its annotation lets go of an earlier instance."""
        self._client, self._informers, self._on_replaced = client, informers, on_replaced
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
        if INSTANCE in run.annotations:
            self._on_replaced(run.namespace)
        del self._due[key]
        return None


class SavedRunsClient:
    """Finds saved runs through the store server. Its requests raise ServerError."""

    def __init__(self, requests: OperatorRequests) -> None:
        self._post = requests.post

    async def find(self, run: Run, instance: str) -> FoundRun | None:
        found = await self._post(run.namespace, "find", {"kind": run.kind.name, "instance": instance})
        return None if found is None else FoundRun.model_validate(found)


class StatusSaver(ClaimCopier[Run]):
    """Saves runs' statuses on the claim."""

    work, subject, kinds = "Saves", "the status", RUN_KINDS

    def _fingerprint(self, resource: Run) -> int | None:
        return (
            restored_copies.save_fingerprint(resource) if restored_copies.is_to_be_saved(resource) else None
        )

    async def _send(self, namespace: str, resources: Sequence[Run]) -> dict[str, str]:
        saved = [each.to_json() for each in map(restored_copies.run_to_save, resources) if each]
        failures: dict[str, str] = await self._requests.post(namespace, "save", saved)
        return failures
