"""A cache of the cluster's jobs, chains, schedules, queues and pools, for the console's pages."""

from __future__ import annotations

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from typing import cast

from batchline_operator.control.resource import AnyResource, Job, Run
from batchline_operator.remote import watching
from batchline_operator.remote.lookup import NotFoundError
from batchline_operator.remote.session import Session, resource_of

LONGEST_WAIT_SECONDS = 20


class ResourceCache:
    """Batchline's objects by UID, kept current by watches. `version` rises with each change."""

    def __init__(self, session: Session, namespace: str | None, kinds: Iterable[str]) -> None:
        self._session, self.namespace = session, namespace
        self.resources: dict[str, AnyResource] = {}
        self.version = 0
        self._troubles: dict[str, str] = {}
        self._changed = asyncio.Event()
        self._synced = {kind: asyncio.Event() for kind in kinds}

    @property
    def trouble(self) -> str:
        """Why the cache may be out of date, or an empty string if every watch is connected."""
        return max(self._troubles.values(), default="")

    async def watch(self, kind: str) -> None:
        """Keep the objects of one kind current, until cancelled."""
        async for batch in watching.watch_kind(
            self._session, kind, self.namespace, "", partial(self._set_trouble, kind)
        ):
            for uid, manifest in batch:
                if manifest:
                    self.resources[uid] = resource_of(manifest)
                else:
                    self.resources.pop(uid, None)
            self._synced[kind].set()
            self._notify_change()

    async def wait_until_synced(self) -> None:
        """Wait until every kind has been listed once."""
        for event in self._synced.values():
            await event.wait()

    async def wait_for_change(self, version: int) -> None:
        """Wait until the cache is no longer at `version`, or for LONGEST_WAIT_SECONDS."""
        if version == self.version:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._changed.wait(), LONGEST_WAIT_SECONDS)

    def run(self, kind: str, namespace: str, name: str) -> Run:
        for each in self.resources.values():
            if (each.kind.name, each.namespace, each.name) == (kind, namespace, name):
                return cast(Run, each)
        raise NotFoundError(f"There is no {kind} {name} in the namespace {namespace}.")

    def jobs_of(self, run: Run) -> dict[str, Job]:
        """A chain's jobs, by entry name."""
        return {
            each.owner.entry: cast(Job, each)
            for each in self.resources.values()
            if each.owner and each.owner.uid == run.uid
        }

    def _set_trouble(self, kind: str, trouble: str) -> None:
        self._troubles[kind] = trouble
        self._notify_change()

    def _notify_change(self) -> None:
        self.version += 1
        self._changed.set()
        self._changed = asyncio.Event()
