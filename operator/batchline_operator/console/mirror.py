"""The cluster's jobs, chains, schedules and queues, kept current for the console's pages."""

from __future__ import annotations

import asyncio
from contextlib import suppress
from functools import partial
from typing import cast

from batchline_operator.api.kinds import KINDS
from batchline_operator.control.resource import AnyResource, Job, Run
from batchline_operator.remote import watching
from batchline_operator.remote.lookup import NotFoundError
from batchline_operator.remote.session import Session, resource_of

LONGEST_WAIT_SECONDS = 20


class Mirror:
    def __init__(self, session: Session, namespace: str | None) -> None:
        self._session, self.namespace = session, namespace
        self.resources: dict[str, AnyResource] = {}
        self.version = 0
        self._troubles: dict[str, str] = {}
        self._changed = asyncio.Event()
        self._filled = {kind: asyncio.Event() for kind in KINDS}

    @property
    def trouble(self) -> str:
        """Why what it holds may be out of date."""
        return max(self._troubles.values(), default="")

    async def follow(self, kind: str) -> None:
        async for batch in watching.changes(
            self._session, kind, self.namespace, "", partial(self._note, kind)
        ):
            for uid, manifest in batch:
                if manifest:
                    self.resources[uid] = resource_of(manifest)
                else:
                    self.resources.pop(uid, None)
            self._filled[kind].set()
            self._announce()

    async def filled(self) -> None:
        for event in self._filled.values():
            await event.wait()

    async def newer_than(self, version: int) -> None:
        if version == self.version:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._changed.wait(), LONGEST_WAIT_SECONDS)

    def run(self, kind: str, namespace: str, name: str) -> Run:
        for each in self.resources.values():
            if (each.kind.name, each.namespace, each.name) == (kind, namespace, name):
                return cast(Run, each)
        raise NotFoundError(f"There is no {kind} {name} in the namespace {namespace}.")

    def jobs_of(self, run: Run) -> dict[str, Job]:
        return {
            each.owner.entry: cast(Job, each)
            for each in self.resources.values()
            if each.owner and each.owner.uid == run.uid
        }

    def _note(self, kind: str, trouble: str) -> None:
        self._troubles[kind] = trouble
        self._announce()

    def _announce(self) -> None:
        self.version += 1
        self._changed.set()
        self._changed = asyncio.Event()
