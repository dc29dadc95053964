"""One pass over one job: observe, decide, store the status, then act."""

from __future__ import annotations

import asyncio
from dataclasses import replace
from datetime import UTC, datetime

from batchline_operator.api.kinds import CHAIN
from batchline_operator.control.job import observing
from batchline_operator.control.job.decide import Decision, Observation, decide
from batchline_operator.control.job.observing import StoreView
from batchline_operator.control.job.steps import work_by_attempt
from batchline_operator.control.pods.pending import SLOW_START, PodEvents
from batchline_operator.control.pods.pod import Pod
from batchline_operator.control.resource import Job
from batchline_operator.control.settings import Settings
from batchline_operator.kube.admission_policy import AdmissionPolicy
from batchline_operator.kube.audit_trail import TrailCopier
from batchline_operator.kube.cache import Key
from batchline_operator.kube.client import CHAINS, Client
from batchline_operator.kube.execution_specs import spec_of_execution
from batchline_operator.kube.informers import Informers
from batchline_operator.kube.job.delayed_writes import DelayedWrites
from batchline_operator.kube.job.item_lists import ItemLists
from batchline_operator.kube.job.pod_creation import PodCreator, RunnerSupplier
from batchline_operator.kube.job.pool_use import PoolUse, pools_of
from batchline_operator.kube.job.quota import QuotaWaitList
from batchline_operator.kube.pod_events import PodEventReader
from batchline_operator.kube.pod_writer import PodWriter
from batchline_operator.kube.pool.reconciler import PoolReconciler
from batchline_operator.kube.queue.reconciler import QueueReconciler
from batchline_operator.kube.schedule.lookups import ScheduleLookups
from batchline_operator.kube.status_writer import (
    StaleError,
    StatusWriter,
    keep_spec_of_wait,
)
from batchline_operator.kube.store_server.connections import StoreConnections
from batchline_operator.kube.store_server.reconciler import ServerReconciler
from batchline_operator.kube.work_access import WorkAccess

GONE_POD_SECONDS = 300
# A job that always has more to do at once must not keep its worker from the others.
DECISIONS_PER_PASS = 20


class JobReconciler:
    def __init__(
        self,
        client: Client,
        informers: Informers,
        quota: QuotaWaitList,
        queues: QueueReconciler,
        servers: ServerReconciler,
        connections: StoreConnections,
        schedules: ScheduleLookups,
        trail: TrailCopier,
        pools: PoolReconciler,
        supplier: RunnerSupplier,
        lists: ItemLists,
        work_access: WorkAccess,
        settings: Settings,
    ) -> None:
        self._client, self._informers, self._settings = client, informers, settings
        self._quota, self._queues, self._servers, self._connections = quota, queues, servers, connections
        self._schedules, self._event_reader = schedules, PodEventReader(client)
        self._writer, self._pod_writer = StatusWriter(client, informers.jobs), PodWriter(client, informers)
        self._pod_creator = PodCreator(client, informers, supplier, settings)
        self._pool_use = PoolUse(informers, pools, connections, self._pod_creator)
        self._policy, self._trail, self._work_access = AdmissionPolicy(client), trail, work_access
        self._lists = lists
        self._gone: dict[Key, dict[str, Pod]] = {}
        self.statuses = DelayedWrites(self._writer, connections)

    def note_gone_pod(self, pod: Pod) -> None:
        """Keep a deleted pod's last state for a while, since that has its termination message."""
        key = self._informers.of_pod(pod).cache.key_of(pod)
        job = self._informers.jobs.cache.get(key)
        known = self._gone.get(key, {}).get(pod.uid)
        if (pod.pool or (job and not job.status.result)) and (known is None or known.version < pod.version):
            self._gone.setdefault(key, {})[pod.uid] = replace(pod, is_gone=True)
            asyncio.get_running_loop().call_later(GONE_POD_SECONDS, self._forget_gone_pod, key, pod.uid)

    def _forget_gone_pod(self, key: Key, uid: str) -> None:
        self._gone.get(key, {}).pop(uid, None)
        if not self._gone.get(key):
            self._gone.pop(key, None)

    async def reconcile(self, key: Key) -> datetime | None:
        """Run one pass over a job. Returns when the job needs another, if it does."""
        began, job = datetime.now(UTC), self._informers.jobs.cache.get(key)
        if job is None:
            await self._connections.withdraw(key.namespace, key.name)
            self._quota.note_pass(key, began, {})
            self.statuses.forget(key)
            self._lists.forget(key)
            self._pool_use.note_deleted(key)
            return None
        try:
            return await self._decide_and_act(key, job, began)
        except StaleError:
            raise
        except Exception:
            self._pool_use.note_failed_pass(key)
            raise

    async def _decide_and_act(self, key: Key, job: Job, began: datetime) -> datetime | None:
        observed, is_current = await self._observe(key, job), False
        for _ in range(DECISIONS_PER_PASS):
            observed = await self._with_pods_and_store(key, observed)
            decision, before = await self._decide(observed), observed.job
            self._pool_use.reserve(observed, decision)
            observed = await self._carry_out(key, decision, observed, is_current=is_current)
            # A new attempt is looked up in the store before it gets a pod, and is then offered to that pod.
            is_current = is_current or observed.job.version != before.version or bool(decision.pods.create)
            active = work_by_attempt(observed.job.status)
            new = active.keys() - work_by_attempt(before.status).keys()
            if all(active[each].pod or active[each].reason for each in new) and not decision.pods.create:
                retry_at = self._quota.note_pass(key, began, observed.refusals)
                return min(filter(None, [decision.wake_at, retry_at, self.statuses.due(key)]), default=None)
        return datetime.now(UTC)

    async def _decide(self, observed: Observation) -> Decision:
        def decide_now(seen: Observation) -> Decision:
            return decide(seen, self._settings, datetime.now(UTC))

        return await self._policy.decide(
            observed.job,
            lambda has: self._lists.decide_with_lists(replace(observed, has_policy=has), decide_now),
        )

    async def _observe(self, key: Key, stored: Job) -> Observation:
        informers, (job, behind) = self._informers, await self.statuses.latest(stored)
        spec = await spec_of_execution(self._client, job)
        return Observation(
            job,
            spec,
            chain=job.owner and informers.chains.cache.get(Key(CHAIN.name, job.namespace, job.owner.name)),
            pod_events=await self._slow_pod_events(informers.pods.cache.get_all(key)),
            schedule=informers.schedule_of(job),
            admission_state=self._queues.admission_state,
            look_up_date=self._schedules.dates_for(job),
            schedule_exists=self._schedules.existence_for(job),
            behind=behind,
            arrival=await self._work_access.arrival(job, spec),
        )

    async def _with_pods_and_store(self, key: Key, observed: Observation) -> Observation:
        """Add the job's pods, and the store's answers about its attempts, to the observation.

        Pods are read after the store's view, so that no pod that has taken an attempt is missed.
        """
        observed = await self._pool_use.with_source_files(observed)
        job, now, known = observed.job, datetime.now(UTC), self._informers.pods.cache.get_all(key)
        needed = work_by_attempt(job.status) or any(pod.may_run for pod in known) or pools_of(observed)
        store = self._connections.view(job.namespace, job.instance) if needed else StoreView()
        store = StoreView(absence=observed.behind) if observed.behind else store
        gone = sorted(self._gone.get(key, {}).values(), key=lambda pod: -pod.version)
        existing = [
            pod for pod in self._informers.pods_of_job(key) if not (pod.pool and pod.job_uid == job.uid)
        ]
        observed = self._pool_use.with_pods(replace(observed, pods=[*existing, *gone]), self._gone)
        own, pool_pods = [pod for pod in observed.pods if pod.job_uid == job.uid], observed.pools.pods
        live = [pod.uid for pod in (*own, *pool_pods) if pod.is_live(now)]
        with_offers = self._pool_use.with_new_offers
        if wanted := observing.attempts_to_inspect(job, own, with_offers(observed, store), now, pool_pods):
            store = await self._connections.inspect(job.namespace, job.instance, wanted, live)
        observed = await self._pool_use.with_old_offers_withdrawn(replace(observed, store=store), live)
        return replace(observed, store=with_offers(observed, observed.store))

    async def _slow_pod_events(self, pods: list[Pod]) -> dict[str, PodEvents]:
        """What Events say of slow pods, by name. A step's oldest speaks for its others at the same stage."""
        now, found, pod_events = datetime.now(UTC), dict[object, PodEvents](), {}
        for pod in sorted(pods, key=lambda pod: (pod.created, pod.name)):
            if pod.has_yet_to_start and now >= pod.created + SLOW_START:
                alike = (pod.attempt.step, pod.node, bool(pod.obstacle))
                if alike not in found:
                    found[alike] = await self._event_reader.pod_events(pod)
                pod_events[pod.name] = found[alike]
        return pod_events

    async def _carry_out(
        self, key: Key, decision: Decision, observed: Observation, *, is_current: bool
    ) -> Observation:
        """Write a decision's status, then do its actions. Returns the observation as they leave it.

        `is_current` says that this pass has already had the job from the API server.
        """
        job, client = observed.job, self._client
        if decision.unannotate:
            await self._writer.unannotate(job, decision.unannotate)
            return observed
        if decision.pass_up and job.owner:
            await self._writer.check_current(job)
            await client.annotate(CHAINS.path(job.namespace, job.owner.name), job.owner.uid, decision.pass_up)
        job = await self._store_and_offer(decision, observed, is_current=is_current)
        await self._pod_writer.readdress(decision.pods.readdress, observed.store.address)
        await self._pod_writer.stop(decision.pods.stops)
        await self._pod_writer.delete(decision.pods.delete, forced=decision.pods.force_delete)
        if decision.expired and self._trail.may_delete(job, key):
            await self._writer.delete(job)
        spec = job.spec if job.spec.hash == job.status.spec_hash else observed.spec
        await keep_spec_of_wait(client, observed.job.status, job, spec)
        refusals = self._quota.held_back(key, (task.attempt for task in decision.pods.create))
        if tasks := [task for task in decision.pods.create if task.attempt not in refusals]:
            refusals |= await self._pod_creator.create_pods(job, spec, tasks, observed.store.address)
        return replace(observed, job=job, spec=spec, refusals={**observed.refusals, **refusals})

    async def _store_and_offer(self, decision: Decision, observed: Observation, *, is_current: bool) -> Job:
        """Store the decision's status, in the cluster or for now only in the store, and send its offers."""
        job = None if observed.store.absence else self.statuses.delay(observed.job, decision)
        if job and await self._update_server(job, decision, observed):
            self._pool_use.confirm(replace(observed, job=job))
            return job
        acting = bool(decision.pods.create or decision.pods.delete or decision.pods.stops) and not is_current
        pools_are_current = asyncio.create_task(self._pool_use.are_pools_current(observed, decision))
        try:
            job, events = await self.statuses.write(job or observed.job, decision, acting=acting)
        except BaseException:
            pools_are_current.cancel()
            raise
        try:
            if not await pools_are_current:
                raise StaleError
            await self._update_server(job, decision, observed)
            self._pool_use.confirm(replace(observed, job=job))
        finally:
            await self._writer.record_events(job, events)
        return job

    async def _update_server(self, job: Job, decision: Decision, observed: Observation) -> bool:
        """Send the job's offers to the server. Attempts given up while it is away are fenced later.

        Returns whether the server has the offers.
        """
        connections, live = self._connections, [pod.uid for pod in observed.pods if pod.may_run]
        active, offers, is_sent = work_by_attempt(job.status), decision.pods.offers, True
        if observed.store.absence and job.instance == observed.job.instance:
            before = work_by_attempt(observed.job.status)
            given_up = [each for each in before.keys() - active.keys() if before[each].node]
            connections.fence_later(job.namespace, job.instance, given_up)
        if decision.needs_server:
            self._servers.request_claim(job.namespace)
        if not (decision.needs_server or live):
            await connections.withdraw(job.namespace, job.name)
        elif offers is not None and (offers or live or connections.has_offers(job.namespace, job.name)):
            ahead = self.statuses.copy_for_store(job)
            is_sent = await connections.offer(job.namespace, job.name, job.instance, offers, ahead)
        connections.keep_only(job.namespace, job.instance, active, live)
        return is_sent
