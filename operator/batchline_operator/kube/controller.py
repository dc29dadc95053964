"""Hands each key to the reconciler for its kind, and reports lasting errors in an Event."""

from __future__ import annotations

import logging
from contextlib import suppress
from datetime import UTC, datetime
from typing import Protocol

from aiohttp import ClientError

from batchline.protocol.report import shorten
from batchline_operator.api.kinds import CHAIN, JOB, KINDS, POOL, QUEUE, RUN_KINDS, SCHEDULE
from batchline_operator.control import owned_objects
from batchline_operator.control.events import Event
from batchline_operator.control.pods.pod import Pod
from batchline_operator.control.resource import AnyResource, Run, Schedule
from batchline_operator.control.settings import Settings
from batchline_operator.kube import metrics
from batchline_operator.kube.audit_trail import TrailCopier
from batchline_operator.kube.cache import CLEANUP, CONNECTION, NOTICES, SERVER, Key
from batchline_operator.kube.chain.reconciler import ChainReconciler
from batchline_operator.kube.client import EVENTS, ApiError, Client, NotLeadingError
from batchline_operator.kube.informers import Informers
from batchline_operator.kube.job.item_lists import ItemLists
from batchline_operator.kube.job.pod_creation import RunnerSupplier
from batchline_operator.kube.job.quota import QuotaWaitList
from batchline_operator.kube.job.reconciler import JobReconciler
from batchline_operator.kube.notices import NoticeHandover
from batchline_operator.kube.pool.reconciler import PoolReconciler
from batchline_operator.kube.queue.reconciler import QueueReconciler
from batchline_operator.kube.restoring import Restorer
from batchline_operator.kube.saved_runs import InstanceAnnotator, SavedRunsClient, StatusSaver
from batchline_operator.kube.schedule.lookups import ScheduleLookups
from batchline_operator.kube.schedule.reconciler import ScheduleReconciler
from batchline_operator.kube.schedule.saved_dates import DATES, DateSaver
from batchline_operator.kube.status_writer import StaleError
from batchline_operator.kube.store_server.cleanup import Cleanup
from batchline_operator.kube.store_server.client import ServerClients
from batchline_operator.kube.store_server.connections import StoreConnections
from batchline_operator.kube.store_server.operator_requests import OperatorRequests
from batchline_operator.kube.store_server.reconciler import ServerReconciler
from batchline_operator.kube.work_access import WorkAccess

log = logging.getLogger(__name__)


class Handler(Protocol):
    async def reconcile(self, key: Key) -> datetime | None: ...


class Controller:
    def __init__(
        self, client: Client, informers: Informers, quota: QuotaWaitList, settings: Settings
    ) -> None:
        self._client, self._informers = client, informers
        self.servers = servers = ServerClients(client)
        server_reconciler, queues = (
            ServerReconciler(client, informers, settings),
            QueueReconciler(client, informers),
        )
        self.cleanup = cleanup = Cleanup(client, informers, servers, settings, server_reconciler.key)
        requests = OperatorRequests(client, informers, servers, server_reconciler.key)
        self.connections = connections = StoreConnections(informers, servers, requests, server_reconciler)
        schedules, self._date_saver = ScheduleLookups(informers), DateSaver(informers, requests)
        self._trail = trail = TrailCopier(client, informers, requests, server_reconciler)
        server_reconciler.holds_up_deletions = trail.holds_up_deletions
        supplier = RunnerSupplier(client)
        pools = PoolReconciler(client, informers, server_reconciler, connections, supplier, settings)
        self._work_access = WorkAccess(client, informers, requests, server_reconciler)
        self._jobs = JobReconciler(
            client,
            informers,
            quota,
            queues,
            server_reconciler,
            connections,
            schedules,
            trail,
            pools,
            supplier,
            ItemLists(requests, connections),
            self._work_access,
            settings,
        )
        self._restorer = Restorer(client, informers, server_reconciler, SavedRunsClient(requests))
        self._saver = StatusSaver(informers, requests)
        self._annotator = InstanceAnnotator(client, informers, cleanup.remove_orphans_soon)
        self._notices = NoticeHandover(client, informers, requests, server_reconciler)
        self._handlers: dict[str, Handler] = {
            JOB.name: self._jobs,
            CHAIN.name: ChainReconciler(client, informers, schedules, trail, self._work_access),
            SCHEDULE.name: ScheduleReconciler(client, informers, schedules, self._date_saver, trail),
            QUEUE.name: queues,
            POOL.name: pools,
            SERVER: server_reconciler,
            CONNECTION: connections,
            CLEANUP: cleanup,
            NOTICES: self._notices,
            StatusSaver.work: self._saver,
            TrailCopier.work: trail,
            DATES: self._date_saver,
        }
        self._reported: dict[Key, str] = {}
        for informer in informers.runs:
            informer.on_gone = self._note_gone_run
        informers.schedules.on_gone = self._note_gone
        informers.pods.on_gone = self._note_gone_pod
        informers.pool_pods.on_gone = self._jobs.note_gone_pod
        informers.claims.on_gone = lambda claim: metrics.drop_series(namespace=claim.namespace)
        informers.queues.on_gone = lambda queue: metrics.drop_series(
            namespace=queue.namespace, queue=queue.name
        )

    def begin_leading(self) -> None:
        """Forget what only holds for as long as no other replica has led."""
        self._jobs.statuses.forget_all()
        for assignments in self._informers.assignments.values():
            assignments.forget_jobs()

    async def reconcile(self, key: Key) -> float | None:
        """Run one pass for the key. Returns in how many seconds to run another, or None."""
        run = self._informers.for_kind(key.kind).cache.get(key) if key.kind in KINDS else None
        if run and run.unreadable:  # Starting afresh could repeat work.
            await self._report_error(
                key, run, f"Its status cannot be read, so it is left alone: {run.unreadable}"
            )
            return None
        try:
            wake_at = await self._handle(key)
        except (StaleError, NotLeadingError):
            return 0
        except Exception as error:
            metrics.ERRORS.labels(key.kind).inc()
            if run and not _is_transient(error):
                await self._report_error(
                    key, run, f"The operator cannot go on with it, and keeps trying: {error!r}"
                )
            raise
        finally:
            if key.kind in TrailCopier.kinds:  # A pass may fail after it has recorded a notice or an entry.
                after = self._informers.for_kind(key.kind).cache.get(key)
                self._notices.after_pass(after)
                self._trail.note_pass(key, run, after)
        self._reported.pop(key, None)
        return (wake_at - datetime.now(UTC)).total_seconds() if wake_at else None

    async def _handle(self, key: Key) -> datetime | None:
        if key.kind == CONNECTION:  # The namespace's claim or server has changed.
            self._restorer.wake(key.namespace)
            self._saver.wake(key.namespace)
            self._trail.wake(key.namespace)
            self._date_saver.wake(key.namespace)
        if key.kind not in RUN_KINDS:
            return await self._handlers[key.kind].reconcile(key)
        cache = self._informers.for_kind(key.kind).cache
        if (run := cache.get(key)) and (held_until := await self._restorer.before_pass(run)):
            return held_until
        if run:
            await self._work_access.pass_on_key(run)
        wake_at = await self._handlers[key.kind].reconcile(key)
        self._saver.after_pass(key, cache.get(key))
        return min(
            filter(None, [wake_at, await self._annotator.after_pass(key, cache.get(key))]), default=None
        )

    def _note_gone_run(self, run: Run) -> None:
        self.cleanup.remove_orphans_soon(run.namespace)
        self._note_gone(run)

    def _note_gone(self, resource: Run | Schedule) -> None:
        self._notices.note_gone(resource)
        self._trail.note_gone(resource)

    def _note_gone_pod(self, pod: Pod) -> None:
        self._jobs.note_gone_pod(pod)
        job = self._informers.jobs.cache.get(self._informers.pods.cache.key_of(pod))
        if job is None or job.instance != pod.instance:
            self.cleanup.remove_orphans_soon(pod.namespace)

    async def _report_error(self, key: Key, run: AnyResource, message: str) -> None:
        """Log an error and record it as an Event, unless it is the same as the last for this key."""
        if self._reported.get(key) != message:
            self._reported[key] = message
            log.error("%s: %s", key, message, exc_info=not run.unreadable)
            event = owned_objects.event(
                run, Event("OperatorError", shorten(message), warning=True), datetime.now(UTC)
            )
            with suppress(ApiError):
                await self._client.create(EVENTS, run.namespace, event)


def _is_transient(error: Exception) -> bool:
    if isinstance(error, ApiError):
        return error.code in (401, 404, 409, 429) or error.code >= 500
    return isinstance(error, ClientError | OSError)
