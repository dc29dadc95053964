"""Gives a restored copy its original's status from the claim, before the copy's own pass."""

from __future__ import annotations

from datetime import UTC, datetime, timedelta

from batchline_operator.api.kinds import CHAIN, JOB
from batchline_operator.api.run_status import ChainStatus
from batchline_operator.control import owned_objects, restored_copies
from batchline_operator.control.events import Event
from batchline_operator.control.resource import Job, Run
from batchline_operator.control.store_server.removals import run_name_of
from batchline_operator.kube.cache import SERVER, Key, key_of
from batchline_operator.kube.client import Client
from batchline_operator.kube.informers import Informers
from batchline_operator.kube.saved_runs import SavedRunsClient
from batchline_operator.kube.status_writer import StatusWriter
from batchline_operator.kube.store_server.client import ServerError
from batchline_operator.kube.store_server.reconciler import ServerReconciler

# A backup tool may fill the claim while its server runs, so a copy keeps looking, less often as it ages.
POLL = (timedelta(seconds=2), timedelta(minutes=5))


class Restorer:
    def __init__(
        self,
        client: Client,
        informers: Informers,
        server_reconciler: ServerReconciler,
        saved: SavedRunsClient,
    ) -> None:
        self._client, self._informers, self._server_reconciler, self._saved = (
            client,
            informers,
            server_reconciler,
            saved,
        )

    async def before_pass(self, run: Run) -> datetime | None:
        """Look for a restored copy's original. Returns when to look again, or None to let the pass run."""
        now = datetime.now(UTC).replace(microsecond=0)
        instance = restored_copies.original_to_find(run)
        if instance is None:
            await self._reunite_chain_and_jobs(run, now)
            return None
        writer, found = StatusWriter(self._client, self._informers.for_kind(run.kind.name)), None
        next_poll = now + min(max((now - (run.created or now)) / 10, POLL[0]), POLL[1])
        # A missing claim is not created here, since it would take the name of the one being restored.
        if self._informers.claims.cache.get(Key(SERVER, run.namespace)):
            try:
                found = await self._saved.find(run, instance)
            except ServerError as error:
                cause = self._server_reconciler.absence(run.namespace).cause or str(error)
                await writer.write_status(
                    run, restored_copies.waiting_status(run, cause, now), acting=False, events=()
                )
                return now + POLL[0] if restored_copies.is_asked_to_run(run, now) else next_poll
        if found:
            status = restored_copies.restored_status(run, found, now)
            event = Event("Restored", f"It has taken up what the claim has of {instance}.")
            await writer.write_status(run, status, acting=False, events=[event])
        elif run.status.result and restored_copies.is_asked_to_run(run, now):
            return None
        else:
            status = restored_copies.not_found_status(run, now)
            events = None if run.status.result else [Event("NotRestored", status.message, warning=True)]
            await writer.write_status(run, status, acting=False, events=events)
        return next_poll

    def wake(self, namespace: str) -> None:
        """Queue the copies that still look for their originals, after a change of the claim or server."""
        for informer in self._informers.runs:
            for run in filter(restored_copies.original_to_find, informer.cache.in_namespace(namespace)):
                informer.queue.add(key_of(run))

    async def _reunite_chain_and_jobs(self, run: Run, now: datetime) -> None:
        """Give a restored job back to its restored chain.

        They are restored in any order, so each job looks for its chain, and a chain wakes its jobs.
        """
        jobs, status = self._informers.jobs, run.status
        if not isinstance(status, ChainStatus):
            job = jobs.cache.get(key_of(run))
            if job and (instance := restored_copies.chain_instance(job)):
                await self._give_to_chain(job, run_name_of(instance), now)
        elif status.restored and status.result:
            for entry in status.jobs:
                job = jobs.cache.get(Key(JOB.name, run.namespace, entry.job or ""))
                if job and not job.owner:
                    jobs.queue.add(key_of(job))

    async def _give_to_chain(self, job: Job, name: str, now: datetime) -> None:
        chain = self._informers.chains.cache.get(Key(CHAIN.name, job.namespace, name))
        if chain is None or chain.unreadable:
            return
        is_owned = job.owner is not None and job.owner.uid == chain.uid
        if is_owned and any(entry.uid == job.uid for entry in chain.status.jobs):
            return
        if status := restored_copies.chain_status_with_job(chain, job, now):
            # The owner comes first: a chain that had the UID of a job that it does not own would forget it.
            owners = owned_objects.owned_by(chain, job.name)["ownerReferences"]
            if not is_owned:
                change = {"op": "add", "path": "/metadata/ownerReferences", "value": owners}
                await StatusWriter(self._client, self._informers.jobs).json_patch(job, change)
            await StatusWriter(self._client, self._informers.chains).write_status(
                chain, status, acting=False, events=()
            )
