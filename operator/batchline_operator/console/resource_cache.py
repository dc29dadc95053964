"""A cache of the cluster's jobs, chains, schedules, queues and pools, for the console's pages."""

from __future__ import annotations

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import NoReturn, cast

from batchline_operator.console import troubles
from batchline_operator.control.owned_objects import Manifest
from batchline_operator.control.resource import AnyResource, Job, Run
from batchline_operator.remote import watching
from batchline_operator.remote.lookup import NotFoundError
from batchline_operator.remote.session import EXPECTED_ERRORS, Session, UserError, collection_of, resource_of

CHECK_SECONDS = 5
PATIENCE_SECONDS = 15
RETRY_SECONDS = 2
# If no check has ended for this long, the process was suspended or the machine slept.
PAUSE_SECONDS = 30
REMEMBERED_DELETIONS = 5000


class ResourceCache:
    """Batchline's objects by UID, kept current by watches. `version` rises with each change."""

    def __init__(
        self,
        session: Session,
        namespace: str | None,
        kinds: Iterable[str],
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._session, self.namespace, self._kinds, self._clock = session, namespace, list(kinds), clock
        self.resources: dict[str, AnyResource] = {}
        self.version = 0
        self._changed_at: dict[str, int] = {}
        """The version at which each object last changed or was deleted, since `_remembered_from`."""
        self._remembered_from = 0
        self._jobs: defaultdict[str, dict[str, Job]] = defaultdict(dict)
        """Each chain's jobs, by the chain's UID and their own."""
        self._failure, self._checked_at = "", clock()
        self._unlisted, self._interrupted = set(self._kinds), set[str]()
        self._was_read, self._was_tried = False, asyncio.Event()

    @property
    def trouble(self) -> str:
        """Why the cache may be out of date, and what to do. An empty string if it is current."""
        if self._failure or self._interrupted:
            return self._failure or troubles.NO_ANSWER
        return troubles.CATCHING_UP if self._was_paused() else ""

    async def keep_current(self) -> NoReturn:
        """Follow the cluster until cancelled. After a failure, say why in `trouble` and read all again."""
        while True:
            self._unlisted, self._interrupted = set(self._kinds), set()
            self._checked_at = self._clock()
            try:
                async with asyncio.TaskGroup() as tasks:
                    for kind in self._kinds:
                        tasks.create_task(self._watch(kind))
                    tasks.create_task(self._keep_checking())
            except* EXPECTED_ERRORS as failures:
                self._failure = troubles.why_not_live(failures.exceptions[0])
                self._was_tried.set()
            await asyncio.sleep(RETRY_SECONDS)

    async def wait_until_synced(self) -> None:
        """Wait until every kind has been listed once. Raises UserError if that has failed so far."""
        await self._was_tried.wait()
        if not self._was_read:
            raise UserError("Nothing has been read from the cluster yet.")

    def changed_since(self, version: int) -> list[str] | None:
        """The UIDs of the objects that have changed or gone since a version. None if that is not known."""
        if not self._remembered_from <= version <= self.version:
            return None
        return [uid for uid, changed_at in self._changed_at.items() if changed_at > version]

    def run(self, kind: str, namespace: str, name: str) -> Run:
        for each in self.resources.values():
            if (each.kind.name, each.namespace, each.name) == (kind, namespace, name):
                return cast(Run, each)
        if self.namespace not in (None, namespace):
            raise NotFoundError(
                f"This console shows only {self.namespace}. Start `batchline ui -n {namespace}`."
            )
        raise NotFoundError(f"There is no {kind} {name} in the namespace {namespace}.")

    def jobs_of(self, run: Run) -> dict[str, Job]:
        """A chain's jobs, by entry name."""
        return {job.owner.entry: job for job in self._jobs.get(run.uid, {}).values() if job.owner}

    async def _watch(self, kind: str) -> None:
        def on_trouble(text: str) -> None:
            (self._interrupted.add if text else self._interrupted.discard)(kind)

        async for batch in watching.watch_kind(self._session, kind, self.namespace, "", on_trouble):
            changes = dict(batch)
            if kind in self._unlisted:  # An earlier watch may have left objects that have gone since.
                changes = {
                    uid: None for uid, old in self.resources.items() if old.kind.name == kind
                } | changes
            for uid, manifest in changes.items():
                if not (manifest and self._has(manifest)):
                    self._put(uid, resource_of(manifest) if manifest else None)
                    await asyncio.sleep(0)  # A long list must not hold up the pages' requests, or the checks.
            self._unlisted.discard(kind)
            if not self._unlisted:
                self._failure, self._was_read = "", True
                self._was_tried.set()

    async def _keep_checking(self) -> NoReturn:
        """Raise once the cluster no longer answers this user.

        The watches cannot tell: they outlast revoked credentials, and a dead network only makes them quiet.
        """
        path = collection_of(self._kinds[0]).path(self.namespace)
        while True:
            async with asyncio.timeout(PATIENCE_SECONDS):
                await self._session.client.request("GET", path, query={"limit": "1"})
            if self._was_paused():
                raise UserError(troubles.CATCHING_UP)
            self._checked_at = self._clock()
            await asyncio.sleep(CHECK_SECONDS)

    def _has(self, manifest: Manifest) -> bool:
        old = self.resources.get(manifest["metadata"]["uid"])
        return old is not None and str(old.version) == manifest["metadata"]["resourceVersion"]

    def _was_paused(self) -> bool:
        return self._clock() - self._checked_at > PAUSE_SECONDS

    def _put(self, uid: str, new: AnyResource | None) -> None:
        """Add, replace or, with None, remove an object. A change to a job also counts as one to its chain."""
        old = self.resources.pop(uid, None)
        if len(self._changed_at) > len(self.resources) + REMEMBERED_DELETIONS:
            self._changed_at, self._remembered_from = {}, self.version
        self.version += 1
        self._changed_at[uid] = self.version
        if old and old.owner:
            del self._jobs[old.owner.uid][uid]
            if not self._jobs[old.owner.uid]:
                del self._jobs[old.owner.uid]
        if new:
            self.resources[uid] = new
        if new and new.owner:
            self._jobs[new.owner.uid][uid] = cast(Job, new)
            self._changed_at[new.owner.uid] = self.version
