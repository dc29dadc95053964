"""Gives a restored copy what the claim has of its original, ahead of the copy's own pass."""

from __future__ import annotations

from datetime import UTC, datetime, timedelta

from batchline_operator.api.kinds import CHAIN, JOB
from batchline_operator.api.status import ChainStatus
from batchline_operator.control import manifests, restoring
from batchline_operator.control.events import Event
from batchline_operator.control.joblogs.removals import name_of
from batchline_operator.control.resource import Job, Run
from batchline_operator.kube.cache import SERVER, Key, key_of
from batchline_operator.kube.client import Client
from batchline_operator.kube.feed import Feeds
from batchline_operator.kube.joblogs.client import JoblogError
from batchline_operator.kube.joblogs.keeper import ServerKeeper
from batchline_operator.kube.ledger import Ledger
from batchline_operator.kube.saved_runs import SavedRunsClient

# A tool may fill the claim while its server runs, so a copy goes on looking, less often as it grows old.
POLL = (timedelta(seconds=2), timedelta(minutes=5))


class Restorer:
    def __init__(self, client: Client, feeds: Feeds, keeper: ServerKeeper, saved: SavedRunsClient) -> None:
        self._client, self._feeds, self._keeper, self._saved = client, feeds, keeper, saved

    async def hold(self, run: Run) -> datetime | None:
        """When to look again, if the run is not to have its own pass now."""
        now = datetime.now(UTC).replace(microsecond=0)
        instance = restoring.sought_instance(run)
        if instance is None:
            await self._rejoin(run, now)
            return None
        ledger, found = Ledger(self._client, self._feeds.of(run.kind.name)), None
        next_look = now + min(max((now - (run.created or now)) / 10, POLL[0]), POLL[1])
        # With no claim, none is made: it would take the name of the one that is being restored.
        if self._feeds.claims.shelf.one(Key(SERVER, run.namespace)):
            try:
                found = await self._saved.find(run, instance)
            except JoblogError as error:
                cause = self._keeper.absence(run.namespace).cause or str(error)
                await ledger.settle(run, restoring.waiting(run, cause, now), acting=False, events=())
                return now + POLL[0] if restoring.is_asked_to_run(run, now) else next_look
        if found:
            status = restoring.taken_up(run, found, now)
            event = Event("Restored", f"It has taken up what the claim has of {instance}.")
            await ledger.settle(run, status, acting=False, events=[event])
        elif run.status.result and restoring.is_asked_to_run(run, now):
            return None
        else:
            status = restoring.not_found(run, now)
            events = None if run.status.result else [Event("NotRestored", status.message, warning=True)]
            await ledger.settle(run, status, acting=False, events=events)
        return next_look

    def wake(self, namespace: str) -> None:
        """For when the namespace's claim or server has changed."""
        for feed in self._feeds.runs:
            for run in filter(restoring.sought_instance, feed.shelf.within(namespace)):
                feed.queue.add(key_of(run))

    async def _rejoin(self, run: Run, now: datetime) -> None:
        """A chain and its jobs come in any order, so each job looks for its chain, and a chain wakes them."""
        jobs, status = self._feeds.jobs, run.status
        if not isinstance(status, ChainStatus):
            job = jobs.shelf.one(key_of(run))
            if job and (instance := restoring.chain_instance(job)):
                await self._give_to_chain(job, name_of(instance), now)
        elif status.restored and status.result:
            for entry in status.jobs:
                job = jobs.shelf.one(Key(JOB.name, run.namespace, entry.job or ""))
                if job and not job.owner:
                    jobs.queue.add(key_of(job))

    async def _give_to_chain(self, job: Job, name: str, now: datetime) -> None:
        chain = self._feeds.chains.shelf.one(Key(CHAIN.name, job.namespace, name))
        if chain is None or chain.unreadable:
            return
        is_owned = job.owner is not None and job.owner.uid == chain.uid
        if is_owned and any(entry.uid == job.uid for entry in chain.status.jobs):
            return
        if status := restoring.rejoined(chain, job, now):
            # The owner comes first: a chain that had the UID of a job that it does not own would forget it.
            owners = manifests.owned_by(chain, job.name)["ownerReferences"]
            if not is_owned:
                change = {"op": "add", "path": "/metadata/ownerReferences", "value": owners}
                await Ledger(self._client, self._feeds.jobs).rewrite(job, change)
            await Ledger(self._client, self._feeds.chains).settle(chain, status, acting=False, events=())
