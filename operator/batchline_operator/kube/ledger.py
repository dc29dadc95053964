"""Reads and writes a job or a chain, and refuses to act on one that has changed since it was read."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from datetime import UTC, datetime
from http import HTTPStatus
from typing import Generic

from batchline_operator.api.kinds import SpecT, StatusT
from batchline_operator.api.status import RunStatus
from batchline_operator.control import manifests, names
from batchline_operator.control.events import events_between
from batchline_operator.control.manifests import Manifest
from batchline_operator.control.resource import Resource, Spec
from batchline_operator.kube.client import CONFIG_MAPS, EVENTS, ApiError, Client
from batchline_operator.kube.feed import Feed

log = logging.getLogger(__name__)


class StaleError(Exception):
    """The decision is void. The cache has been put right, which queues another pass."""


class Ledger(Generic[SpecT, StatusT]):
    def __init__(self, client: Client, feed: Feed[Resource[SpecT, StatusT]]) -> None:
        self._client, self._feed = client, feed

    def path(self, run: Resource[SpecT, StatusT]) -> str:
        return self._feed.kind.path(run.namespace, run.name)

    async def spec_of_execution(self, run: Resource[SpecT, StatusT]) -> Spec[SpecT]:
        began_with = run.status.spec_hash
        if began_with and began_with != run.spec.hash:
            snapshot = await self._client.get(CONFIG_MAPS, run.namespace, names.snapshot(run, began_with))
            if snapshot and (spec := manifests.spec_in(snapshot, run.kind.spec)).hash == began_with:
                return spec
        return run.spec  # An execution without a snapshot has yet to start anything, so it can take the edit.

    async def settle(
        self, run: Resource[SpecT, StatusT], status: RunStatus, *, acting: bool
    ) -> Resource[SpecT, StatusT]:
        """Store the status if it is new. Before acting on an old one, make sure that it is current."""
        if status == run.status:
            if acting:
                await self.confirm(run)
            return run
        stored = await self.rewrite(
            run, {"op": "add", "path": "/status", "value": status.to_json()}, part="/status"
        )
        for event in events_between(run.status, status):
            log.info("%s %s/%s: %s: %s", run.kind.name, run.namespace, run.name, event.reason, event.message)
            try:
                await self._client.create(
                    EVENTS, run.namespace, manifests.event(run, event, datetime.now(UTC))
                )
            except ApiError as error:  # An Event is a courtesy, and must not hold up the work.
                log.warning("%s/%s: the Event was refused: %s", run.namespace, run.name, error)
        return stored

    async def unannotate(self, run: Resource[SpecT, StatusT], keys: Sequence[str]) -> None:
        await self.rewrite(run, *map(removal, keys))

    async def rewrite(
        self, run: Resource[SpecT, StatusT], *changes: Manifest, part: str = ""
    ) -> Resource[SpecT, StatusT]:
        try:
            return self._feed.remember(
                await self._client.rewrite(self.path(run) + part, run.version, *changes)
            )
        except ApiError as error:
            if error.code in (HTTPStatus.CONFLICT, HTTPStatus.NOT_FOUND, HTTPStatus.UNPROCESSABLE_ENTITY):
                await self.confirm(run)
            raise

    async def confirm(self, run: Resource[SpecT, StatusT]) -> None:
        manifest = await self._client.get(self._feed.kind, run.namespace, run.name)
        if manifest is None:
            self._feed.forget(run)
            raise StaleError
        if self._feed.remember(manifest).version != run.version:
            raise StaleError


def removal(annotation: str) -> Manifest:
    return {"op": "remove", "path": f"/metadata/annotations/{annotation.replace('/', '~1')}"}
