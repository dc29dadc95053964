"""One pass over one BatchPool: start and delete runners, wake the jobs that are next, write the status."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import partial

from batchline_operator.api.kinds import JOB, POOL
from batchline_operator.api.pool import PoolSpec, PoolStatus
from batchline_operator.control import names
from batchline_operator.control.events import Event
from batchline_operator.control.job import pool_runners
from batchline_operator.control.job.pool_runners import PoolState
from batchline_operator.control.job.pool_waits import waiting_for
from batchline_operator.control.job.steps import work_by_attempt
from batchline_operator.control.pods.pending import SLOW_START, PodEvents, Refusal
from batchline_operator.control.pods.pod import Pod
from batchline_operator.control.pods.pod_spec import pool_pod, pool_settings_hash
from batchline_operator.control.pool import troubles
from batchline_operator.control.pool.assignments import rank_of
from batchline_operator.control.pool.decide import Decision, Observation, decide
from batchline_operator.control.pool.troubles import StartRecord, Trouble
from batchline_operator.control.resource import Job, Pool
from batchline_operator.control.settings import Settings
from batchline_operator.kube.cache import SERVER, Key
from batchline_operator.kube.client import PODS, POOLS, ApiError, Client
from batchline_operator.kube.informers import Informers
from batchline_operator.kube.job.pod_creation import RunnerSupplier
from batchline_operator.kube.pod_admission import PodAdmission, as_refusal
from batchline_operator.kube.pod_events import PodEventReader
from batchline_operator.kube.pod_writer import PodWriter
from batchline_operator.kube.status_writer import StatusWriter
from batchline_operator.kube.store_server.connections import StoreConnections
from batchline_operator.kube.store_server.reconciler import ServerReconciler

# A job that is over in a moment thus costs its pool no write.
COUNTS_DELAY = timedelta(seconds=2)


@dataclass
class _PoolMemory:
    """What the cluster's objects do not say about one pool."""

    trouble: Trouble | None = None
    """What the jobs that wait have been told. None while there is no such pool."""
    starts: StartRecord = field(default_factory=StartRecord)
    refusal: Refusal | None = None
    retry_at: datetime | None = None
    write_at: datetime | None = None


class PoolReconciler:
    def __init__(
        self,
        client: Client,
        informers: Informers,
        servers: ServerReconciler,
        connections: StoreConnections,
        supplier: RunnerSupplier,
        settings: Settings,
    ) -> None:
        self._client, self._informers, self._settings = client, informers, settings
        self._servers, self._connections, self._supplier = servers, connections, supplier
        self._writer, self._pod_writer = StatusWriter(client, informers.pools), PodWriter(client, informers)
        self._event_reader, self._admission = PodEventReader(client), PodAdmission(client, settings)
        self._memory: dict[Key, _PoolMemory] = {}

    def state_for(self, job: Job, name: str, priority: int) -> PoolState:
        """What the named pool has for the job at this moment."""
        key, assignments = Key(POOL.name, job.namespace, name), self._informers.assignments[job.namespace]
        if self._informers.pools.cache.get(key) is None:
            return pool_runners.missing_pool(name)
        trouble = self._memory.get(key, _PoolMemory()).trouble or Trouble()
        return PoolState(
            waiting_for(name, trouble.message, timed=trouble.timed),
            assignments.free(self._current_pods(key), job.name),
            assignments.wanted_before(name, rank_of(job, priority)),
        )

    async def is_cache_current(self, namespace: str, name: str) -> bool:
        """Whether the API server has the pool's spec as the cache has it. If not, the cache is updated."""
        pools, key = self._informers.pools, Key(POOL.name, namespace, name)
        cached = pools.cache.get(key)
        if manifest := await self._client.get(POOLS, namespace, name):
            pool = pools.update_from_response(manifest)
            return cached is not None and (cached.spec, cached.deleting) == (pool.spec, pool.deleting)
        if cached:
            pools.forget(cached)
        return cached is None

    async def reconcile(self, key: Key) -> datetime | None:
        informers, now = self._informers, datetime.now(UTC)
        memory, assignments = (
            self._memory.setdefault(key, _PoolMemory()),
            informers.assignments[key.namespace],
        )
        if memory.retry_at and now >= memory.retry_at:
            memory.retry_at = None
        events = await self._slow_pod_events(key, now)
        pool, pods = informers.pools.cache.get(key), informers.pool_pods.cache.get_all(key)
        assignments.keep_only(informers.pool_pods.cache.in_namespace(key.namespace))
        memory.starts = memory.starts.after(self._current_pods(key), assignments.runners)
        store = self._connections.view(key.namespace, "")
        seen = Observation(
            key.name,
            pool,
            self._settings_hash(pool),
            pods,
            assignments,
            store,
            lambda: self._knows_all_jobs(key),
            memory.refusal if memory.retry_at else None,
            events,
            memory.starts,
        )
        decision = decide(seen, now)
        await self._delete(key, decision)
        await self._pod_writer.readdress(
            [pod for pod in pods if pod.needs_address(store.address)], store.address
        )
        if pool and decision.create:
            memory.refusal = await self._create(pool, decision.create, store.address)
            memory.retry_at = (
                datetime.now(UTC) + troubles.retry_after(memory.refusal) if memory.refusal else None
            )
            return datetime.now(UTC)
        trouble = decision.trouble if pool else None
        self._wake_jobs(key, everyone=trouble != memory.trouble)
        memory.trouble = trouble
        if pool and decision.status:
            self._servers.request_claim(key.namespace)
            await self._write_when_due(pool, decision.status, memory)
        elif not pods:
            del self._memory[key]
        return min(
            filter(None, [decision.wake_at, memory.retry_at, memory.write_at if pool else None]), default=None
        )

    def wake_next_jobs(self, key: Key) -> None:
        """Wake as many of the jobs that wait as the pool has free runners for."""
        self._wake_jobs(key, everyone=False)

    def _wake_jobs(self, key: Key, *, everyone: bool) -> None:
        assignments = self._informers.assignments[key.namespace]
        may_begin = self._connections.view(key.namespace, "").since is not None
        free = len(assignments.free(self._current_pods(key))) if may_begin else 0
        for demand in assignments.waiting(key.name):
            if free > 0 or everyone:
                self._informers.jobs.queue.add(Key(JOB.name, key.namespace, demand.job))
            free -= demand.wanted[key.name]

    def _current_pods(self, key: Key) -> list[Pod]:
        settings = self._settings_hash(self._informers.pools.cache.get(key))
        return [pod for pod in self._informers.pool_pods.cache.get_all(key) if pod.settings == settings]

    def _settings_hash(self, pool: Pool | None) -> str:
        if pool is None or pool.deleting:
            return ""
        return pool_settings_hash(pool.spec, self._settings, self._supplier.bundle)

    def _knows_all_jobs(self, key: Key) -> bool:
        assignments = self._informers.assignments[key.namespace]
        pods = {pod.name for pod in self._informers.pool_pods.cache.get_all(key)}
        return all(
            assignments.knows_all_of(job)
            for job in self._informers.jobs.cache.in_namespace(key.namespace)
            if not (job.status.result or job.deleting)
            if job.unreadable
            or job.status.ahead
            or any(work.pod in pods for work in work_by_attempt(job.status).values())
        )

    async def _slow_pod_events(self, key: Key, now: datetime) -> PodEvents:
        slow = (
            pod for pod in self._current_pods(key) if pod.has_yet_to_start and now >= pod.created + SLOW_START
        )
        oldest = min(slow, key=lambda pod: pod.created, default=None)
        return await self._event_reader.pod_events(oldest) if oldest else PodEvents()

    async def _delete(self, key: Key, decision: Decision) -> None:
        retiring, leaving = (
            self._informers.assignments[key.namespace].retiring,
            {p.name for p in decision.delete},
        )
        retiring |= leaving  # No job may be given one of them meanwhile.
        try:
            await self._pod_writer.delete(decision.delete, forced=decision.force_delete)
        finally:
            retiring -= leaving

    async def _create(self, pool: Pool, count: int, server: str) -> Refusal | None:
        claim, spec = self._informers.claims.cache.get(Key(SERVER, pool.namespace)), pool.spec.parsed
        assert isinstance(spec, PoolSpec)
        if claim is None:
            return self._supplier.NO_CLAIM
        labels = {names.POOL_LABEL: pool.name, names.SETTINGS_LABEL: self._settings_hash(pool)}
        create = partial(self._client.create, PODS, pool.namespace)
        build = partial(
            pool_pod,
            spec,
            labels,
            claim.reference,
            self._settings,
            bundle=self._supplier.bundle,
            server=server,
        )
        try:
            await self._supplier.supply(claim)
            for _ in range(count):
                self._informers.pool_pods.update(await self._admission.admit(pool.namespace, build, create))
        except ApiError as error:
            return as_refusal(error).without_name(names.pool_pod_prefix(pool.name))
        return None

    async def _write_when_due(self, pool: Pool, status: PoolStatus, memory: _PoolMemory) -> None:
        """Write a status that has differed for COUNTS_DELAY, or at once if its conditions have changed."""
        now, before = datetime.now(UTC), pool.status
        memory.write_at = None if status == before else memory.write_at or now + COUNTS_DELAY
        if memory.write_at and (now >= memory.write_at or status.conditions != before.conditions):
            reason = memory.trouble.reason if memory.trouble and status.message != before.message else ""
            events = [Event(reason, status.message, warning=True)] if reason else []
            await self._writer.write_status(pool, status, acting=False, events=events)
            memory.write_at = None
