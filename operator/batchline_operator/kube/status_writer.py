"""Writes a resource's status and other changes, and refuses if it has changed since it was read."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from http import HTTPStatus
from typing import Generic

from batchline.flow.results import Reason
from batchline_operator.api.job import JobSpec
from batchline_operator.api.kinds import KINDS, SpecT, StatusT
from batchline_operator.api.run_status import JobStatus, RunStatus
from batchline_operator.api.status import ResourceStatus
from batchline_operator.control import owned_objects
from batchline_operator.control.events import Event, events_between
from batchline_operator.control.owned_objects import Manifest
from batchline_operator.control.resource import Job, Resource, Spec
from batchline_operator.kube import metrics
from batchline_operator.kube.cache import Key
from batchline_operator.kube.client import CONFIG_MAPS, ApiError, Client
from batchline_operator.kube.informers import Informer


class StaleError(Exception):
    """The resource has changed, so the decision is void. The cache is updated, which queues another pass."""


class StatusWriter(Generic[SpecT, StatusT]):
    def __init__(self, client: Client, informer: Informer[Resource[SpecT, StatusT]]) -> None:
        self._client, self._informer = client, informer

    def path(self, run: Resource[SpecT, StatusT]) -> str:
        return self._informer.kind.path(run.namespace, run.name)

    async def write_status(
        self,
        run: Resource[SpecT, StatusT],
        status: ResourceStatus,
        *,
        acting: bool,
        events: Sequence[Event] | None = None,
    ) -> Resource[SpecT, StatusT]:
        """Store the status if it has changed, record its events, and return the resource.

        If it is unchanged and the pass is `acting`, check that the resource is current. The events default to
        those for a job's or a chain's change of status.
        """
        if status == run.status:
            if acting:
                await self.check_current(run)
            return run
        stored = await self.json_patch(
            run, {"op": "add", "path": "/status", "value": status.to_json()}, part="/status"
        )
        metrics.count_change(run, stored)
        if events is None and isinstance(run.status, RunStatus) and isinstance(status, RunStatus):
            events = events_between(run.status, status)
        await self.record_events(run, events or ())
        return stored

    async def record_events(self, run: Resource[SpecT, StatusT], events: Sequence[Event]) -> None:
        for event in events:
            await self._client.record_event(run.namespace, owned_objects.event(run, event, datetime.now(UTC)))

    async def delete(self, run: Resource[SpecT, StatusT]) -> None:
        """Delete the resource unless it has changed since it was read, as by a restart just now."""
        try:
            await self._client.delete(self.path(run), run.uid, version=run.version)
        except ApiError as error:
            if error.code == HTTPStatus.CONFLICT:
                await self.check_current(run)
            raise
        self._informer.forget(run)

    async def unannotate(self, run: Resource[SpecT, StatusT], keys: Sequence[str]) -> None:
        await self.json_patch(run, *map(annotation_removal, keys))

    async def json_patch(
        self, run: Resource[SpecT, StatusT], *changes: Manifest, part: str = ""
    ) -> Resource[SpecT, StatusT]:
        """Patch the resource, or its subresource `part`. Raises StaleError if it has changed or gone."""
        try:
            return self._informer.update_from_response(
                await self._client.json_patch(self.path(run) + part, run.version, *changes)
            )
        except ApiError as error:
            if error.code in (HTTPStatus.CONFLICT, HTTPStatus.NOT_FOUND, HTTPStatus.UNPROCESSABLE_ENTITY):
                await self.check_current(run)
            raise

    async def check_current(self, run: Resource[SpecT, StatusT]) -> None:
        """Raise StaleError unless the API server has the resource at the version that was read."""
        manifest = await self._client.get(self._informer.kind, run.namespace, run.name)
        if manifest is None:
            self._informer.forget(run)
            raise StaleError
        if self._informer.update_from_response(manifest).version != run.version:
            raise StaleError


async def keep_spec_of_wait(client: Client, before: JobStatus, run: Job, spec: Spec[JobSpec]) -> None:
    """Store a large spec in its ConfigMap once one of the job's steps waits, as before a pod starts."""
    status = run.status
    waits = any(step.reason in (Reason.AWAITING, Reason.QUEUED) for step in status.steps)
    if waits and status != before and not status.spec:
        with suppress(ApiError):  # The next pod needs it too, and then the refusal is shown.
            await client.ensure(CONFIG_MAPS, run.namespace, owned_objects.snapshot(run, spec))


async def fetch_by_identity(
    client: Client, informer: Informer[Resource[SpecT, StatusT]], namespace: str, name: str, **identity: str
) -> Resource[SpecT, StatusT] | None:
    """The resource with this name and this UID or instance, or None.

    The cache may only be behind, so the API server is asked before the answer is None.
    """

    def matches(run: Resource[SpecT, StatusT]) -> bool:
        return all(getattr(run, field) == value for field, value in identity.items())

    kind = next(kind.name for kind in KINDS.values() if kind.plural == informer.kind.plural)
    known = informer.cache.get(Key(kind, namespace, name))
    if not (known and matches(known)) and (manifest := await client.get(informer.kind, namespace, name)):
        known = informer.update_from_response(manifest)
    return known if known and matches(known) else None


def annotation_removal(annotation: str) -> Manifest:
    """A JSON patch operation that removes an annotation."""
    return {"op": "remove", "path": f"/metadata/annotations/{annotation.replace('/', '~1')}"}
