"""One pass over one job: observe, decide, store the status, then act."""

from __future__ import annotations

import asyncio
from dataclasses import replace
from datetime import UTC, datetime

from batchline_operator.api.annotation_keys import STOP
from batchline_operator.api.kinds import CHAIN
from batchline_operator.control import names
from batchline_operator.control.audit.entries import depends_on_policy
from batchline_operator.control.job import observing, status_writes
from batchline_operator.control.job.decide import Decision, Observation, decide
from batchline_operator.control.job.observing import StoreView
from batchline_operator.control.job.status_writes import DelayedWrite
from batchline_operator.control.job.steps import work_by_attempt
from batchline_operator.control.pods.pending import SLOW_START, PodEvents
from batchline_operator.control.pods.pod import Pod
from batchline_operator.control.resource import Job
from batchline_operator.control.settings import Settings
from batchline_operator.kube.admission_policy import AdmissionPolicy
from batchline_operator.kube.audit_trail import TrailCopier
from batchline_operator.kube.cache import Key
from batchline_operator.kube.client import CHAINS, PODS, Client
from batchline_operator.kube.informers import Informers
from batchline_operator.kube.job.pod_creation import PodCreator
from batchline_operator.kube.job.quota import QuotaWaitList
from batchline_operator.kube.pod_events import PodEventReader
from batchline_operator.kube.queue.reconciler import QueueReconciler
from batchline_operator.kube.schedule.lookups import ScheduleLookups
from batchline_operator.kube.status_writer import StatusWriter, keep_spec_of_wait, spec_of_execution
from batchline_operator.kube.store_server.connections import StoreConnections
from batchline_operator.kube.store_server.reconciler import ServerReconciler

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
        settings: Settings,
    ) -> None:
        self._client, self._informers, self._settings = client, informers, settings
        self._quota, self._queues, self._servers, self._connections = quota, queues, servers, connections
        self._schedules, self._event_reader = schedules, PodEventReader(client)
        self._writer, self._pod_creator = (
            StatusWriter(client, informers.jobs),
            PodCreator(client, informers, settings),
        )
        self._policy, self._trail = AdmissionPolicy(client), trail
        self._gone: dict[Key, dict[str, Pod]] = {}
        self._delayed: dict[Key, DelayedWrite] = {}

    def note_gone_pod(self, pod: Pod) -> None:
        """Keep a deleted pod's last state for a while, since that has its termination message."""
        key = self._informers.pods.cache.key_of(pod)
        job = self._informers.jobs.cache.get(key)
        known = self._gone.get(key, {}).get(pod.uid)
        if job and not job.status.result and (known is None or known.version < pod.version):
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
            self._delayed.pop(key, None)
            return None
        observed, is_current = await self._observe(key, job), False
        for _ in range(DECISIONS_PER_PASS):
            observed = await self._write_delayed_if_needed(
                key, await self._with_pods_and_store(key, observed)
            )
            decision = self._with_write_delayed(key, observed, await self._decide(observed))
            before, observed = (
                observed.job,
                await self._carry_out(key, decision, observed, is_current=is_current),
            )
            # A new attempt is looked up in the store before it gets a pod, and is then offered to that pod.
            is_current = is_current or observed.job is not before or bool(decision.pods.create)
            active = work_by_attempt(observed.job.status)
            all_have_pods = all(
                active[new].pod for new in active.keys() - work_by_attempt(before.status).keys()
            )
            if all_have_pods and not decision.pods.create:
                retry_at = self._quota.note_pass(key, began, observed.refusals)
                return min(filter(None, [decision.wake_at, retry_at]), default=None)
        return datetime.now(UTC)

    async def _decide(self, observed: Observation) -> Decision:
        """Decide. If that depends on the admission policy, and the policy is in force, decide again."""
        decision, job = decide(observed, self._settings, datetime.now(UTC)), observed.job
        if depends_on_policy(job.status, decision.status) and await self._policy.is_in_force(job.namespace):
            return decide(replace(observed, has_policy=True), self._settings, datetime.now(UTC))
        return decision

    def _with_write_delayed(self, key: Key, observed: Observation, decision: Decision) -> Decision:
        """Put the stored status in the decision, if the new one may wait and its delay has not run out."""
        stored, now = observed.job.status, datetime.now(UTC)
        due = self._delayed[key].due if key in self._delayed else now + status_writes.LONGEST_DELAY
        if now >= due or observed.store.absence or not status_writes.may_wait(stored, decision):
            return decision
        self._delayed[key] = DelayedWrite(stored, decision.status, due)
        return replace(decision, status=stored, wake_at=min(due, decision.wake_at or due))

    async def _write_delayed_if_needed(self, key: Key, observed: Observation) -> Observation:
        """Write the delayed status if the store no longer tells the same. Forget one that is out of date."""
        job, delayed = observed.job, self._delayed.get(key)
        if delayed and delayed.replaces == job.status and delayed.is_only_evidence(observed.store):
            job = await self._writer.write_status(job, delayed.status, acting=False)
        if delayed and delayed.replaces != job.status:
            del self._delayed[key]
        return replace(observed, job=job)

    async def _observe(self, key: Key, job: Job) -> Observation:
        informers = self._informers
        return Observation(
            job,
            await spec_of_execution(self._client, job),
            chain=job.owner and informers.chains.cache.get(Key(CHAIN.name, job.namespace, job.owner.name)),
            pod_events=await self._slow_pod_events(informers.pods.cache.get_all(key)),
            schedule=informers.schedule_of(job),
            admission_state=self._queues.admission_state,
            look_up_date=self._schedules.dates_for(job),
            schedule_exists=self._schedules.existence_for(job),
        )

    async def _with_pods_and_store(self, key: Key, observed: Observation) -> Observation:
        """Add the job's pods, and the store's answers about its attempts, to the observation.

        Pods are read after the store's view, so that no pod that has taken an attempt is missed.
        """
        job, cache, now = observed.job, self._informers.pods.cache, datetime.now(UTC)
        needed = work_by_attempt(job.status) or any(pod.may_run for pod in cache.get_all(key))
        store = self._connections.view(job.namespace, job.instance) if needed else StoreView()
        gone = sorted(self._gone.get(key, {}).values(), key=lambda pod: -pod.version)
        pods = [*cache.get_all(key), *gone]
        own = [pod for pod in pods if pod.job_uid == job.uid]
        if wanted := observing.attempts_to_inspect(job, own, store, now):
            live = [pod.uid for pod in own if pod.is_live(now)]
            store = await self._connections.inspect(job.namespace, job.instance, wanted, live)
        return replace(observed, pods=pods, store=store)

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
        acting = bool(decision.pods.create or decision.pods.delete or decision.pods.stops) and not is_current
        job = await self._writer.write_status(job, decision.status, acting=acting)
        await self._update_server(job, decision, observed)
        for pod in decision.pods.readdress:
            address = {names.SERVER_ANNOTATION: observed.store.address}
            self._cache_pod(pod, await client.annotate(PODS.path(pod.namespace, pod.name), pod.uid, address))
        for pod, stop in decision.pods.stops:
            self._cache_pod(
                pod, await client.annotate(PODS.path(pod.namespace, pod.name), pod.uid, {STOP: stop.value})
            )
        for pod in decision.pods.delete:
            self._cache_pod(pod, await client.delete(PODS.path(pod.namespace, pod.name), pod.uid))
        for pod in decision.pods.force_delete:
            self._cache_pod(pod, await client.delete(PODS.path(pod.namespace, pod.name), pod.uid, force=True))
        if decision.expired and self._trail.may_delete(job, key):
            await self._writer.delete(job)
        spec = job.spec if job.spec.hash == job.status.spec_hash else observed.spec
        await keep_spec_of_wait(client, observed.job.status, job, spec)
        refusals = self._quota.held_back(key, (task.attempt for task in decision.pods.create))
        if tasks := [task for task in decision.pods.create if task.attempt not in refusals]:
            refusals |= await self._pod_creator.create_pods(job, spec, tasks, observed.store.address)
        return replace(observed, job=job, spec=spec, refusals={**observed.refusals, **refusals})

    async def _update_server(self, job: Job, decision: Decision, observed: Observation) -> None:
        """Send the job's offers to the server. Attempts given up while it is away are fenced later."""
        connections, live = self._connections, [pod.uid for pod in observed.pods if pod.may_run]
        active = work_by_attempt(job.status)
        if observed.store.absence and job.instance == observed.job.instance:
            before = work_by_attempt(observed.job.status)
            given_up = [each for each in before.keys() - active.keys() if before[each].node]
            connections.fence_later(job.namespace, job.instance, given_up)
        if decision.needs_server:
            self._servers.request_claim(job.namespace)
        if not (decision.needs_server or live):
            await connections.withdraw(job.namespace, job.name)
        elif decision.pods.offers is not None and (decision.pods.offers or live):
            await connections.offer(job.namespace, job.name, job.instance, decision.pods.offers)
        connections.keep_only(job.namespace, job.instance, active, live)

    def _cache_pod(self, pod: Pod, answer: dict[str, object] | None) -> None:
        """Put a pod's change in the cache at once, so that the next pass does not repeat it.

        A pod that has gone stays gone.
        """
        pods = self._informers.pods
        if answer is None:
            pods.forget(pod)
        elif any(known.uid == pod.uid for known in pods.cache.get_all(pods.cache.key_of(pod))):
            pods.update(answer)
