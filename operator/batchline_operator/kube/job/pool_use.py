"""A job's pass as far as it concerns pools: what it is shown of them, and what it then uses and waits for."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

from batchline_operator.api.kinds import POOL
from batchline_operator.control.job import pool_runners
from batchline_operator.control.job.decide import Decision, Observation
from batchline_operator.control.job.observing import NOT_BEGUN, StoreView
from batchline_operator.control.job.pool_runners import PoolsView
from batchline_operator.control.pods.pending import Refusal
from batchline_operator.control.pods.pod import Pod
from batchline_operator.control.pool.assignments import Demand, rank_of
from batchline_operator.kube.cache import Key, key_of
from batchline_operator.kube.informers import Informers
from batchline_operator.kube.job.pod_creation import PodCreator
from batchline_operator.kube.pool.reconciler import PoolReconciler
from batchline_operator.kube.store_server.connections import StoreConnections


def pools_of(observed: Observation) -> set[str]:
    """The pools of the execution's spec, and of the one that a restart would run."""
    specs = (observed.spec, observed.job.spec)
    return {pool for spec in specs for pool in pool_runners.pools_by_step(spec).values()}


class PoolUse:
    def __init__(
        self, informers: Informers, pools: PoolReconciler, connections: StoreConnections, creator: PodCreator
    ) -> None:
        self._informers, self._pools = informers, pools
        self._connections, self._creator = connections, creator
        self._source_files: dict[Key, tuple[object, Mapping[str, str]]] = {}

    async def with_source_files(self, observed: Observation) -> Observation:
        """Make the execution's ConfigMaps if its attempts in pools need them, and add its `sourceFrom`."""
        job, key, spec = observed.job, key_of(observed.job), observed.spec
        attempts = pool_runners.runners_named_by(job.status, spec)
        if not (attempts and pool_runners.needs_config_maps(spec)):
            return replace(observed, pools=PoolsView())
        execution = (job.uid, job.instance, job.status.execution)
        if key not in self._source_files or self._source_files[key][0] != execution:
            files = await self._creator.copy_spec_and_source(job, spec)
            if isinstance(files, Refusal):
                return replace(observed, pools=PoolsView(), refusals=dict.fromkeys(attempts, files))
            self._source_files[key] = execution, files
        return replace(observed, pools=PoolsView(source_files=self._source_files[key][1]))

    def with_pods(self, observed: Observation, gone: Mapping[Key, Mapping[str, Pod]]) -> Observation:
        job = observed.job
        keys = [Key(POOL.name, job.namespace, name) for name in pools_of(observed)]
        pods = [
            pod
            for key in keys
            for pod in (*self._informers.pool_pods.cache.get_all(key), *gone.get(key, {}).values())
        ]
        view = replace(observed.pools, pods=pods, state_of=partial(self._pools.state_for, job))
        return replace(observed, pools=view)

    def with_new_offers(self, observed: Observation, store: StoreView) -> StoreView:
        """The view, with the attempts that were just offered as not begun. The server tells when they do."""
        job, now = observed.job, datetime.now(UTC)
        assignments, attempts = self._informers.assignments[job.namespace], dict(store.attempts)
        for attempt, pod in pool_runners.runners_named_by(job.status, observed.spec).items():
            since = assignments.offered_since(job.name, attempt, pod) if pod else None
            if since and store.since and store.since < since > now - pool_runners.OFFER_LASTS:
                attempts.setdefault(attempt, NOT_BEGUN)
        return replace(store, attempts=attempts)

    async def with_old_offers_withdrawn(self, observed: Observation, live: Sequence[str]) -> Observation:
        """Withdraw the offers that runners have not taken in time, or that an earlier leader made."""
        job, now = observed.job, datetime.now(UTC)
        assignments, since = (
            self._informers.assignments[job.namespace],
            {s.name: s.since for s in job.status.steps},
        )
        old = {
            attempt: since[attempt.step]
            for attempt, pod in pool_runners.runners_named_by(job.status, observed.spec).items()
            if pod and observed.store.has_not_begun(attempt)
            if not pool_runners.offer_stands(
                assignments.offered_since(job.name, attempt, pod),
                observed.store.attempts[attempt],
                job.status,
                now,
            )
        }
        if not old:
            return observed
        store = await self._connections.withdraw_tasks(job.namespace, job.name, job.instance, old, live)
        return replace(observed, store=store)

    def reserve(self, observed: Observation, decision: Decision) -> None:
        """Keep other jobs from the runners that a decision has just chosen."""
        job, status = observed.job.with_status(decision.status), decision.status
        assignments = self._informers.assignments[job.namespace]
        if job.deleting or assignments.is_replaced(job):
            self.note_deleted(key_of(job))
        if job.deleting:
            return
        # If the server serves all but this job, the job could not take a runner, and must not hold others up.
        is_stuck = observed.store.absence and self._connections.view(job.namespace, "").since
        spec = job.spec if job.spec.hash == status.spec_hash else observed.spec
        if assignments.knows(job.name) or (pool_runners.pools_by_step(spec) and not status.result):
            demand = Demand(
                job.name,
                job.uid,
                job.instance,
                job.owner.name if job.owner else None,
                self._informers.schedule_name_of(job),
                rank_of(job, pool_runners.priority_of(spec)),
                pool_runners.runners_named_by(status, spec),
                {} if is_stuck else decision.wanted_runners,
                is_complete=observed.behind is None,
            )
            assignments.reserve(demand)

    async def are_pools_current(self, observed: Observation, decision: Decision) -> bool:
        """Check that an execution that begins has seen every edit that was made to its pools before it.

        Pools and jobs have separate watches, either of which may be ahead.
        """
        before, status = observed.job.status, decision.status
        if status.result or (before.instance, before.execution) == (status.instance, status.execution):
            return True
        namespace = observed.job.namespace
        return all([await self._pools.is_cache_current(namespace, name) for name in pools_of(observed)])

    def confirm(self, observed: Observation) -> None:
        """Let go of the runners that the job's stored decision no longer uses."""
        job = observed.job
        assignments = self._informers.assignments[job.namespace]
        if not assignments.knows(job.name):
            return
        assignments.confirm(job.name, datetime.now(UTC))
        if job.status.result:
            assignments.forget(job.name)
            self._source_files.pop(key_of(job), None)
        for name in pools_of(observed):
            self._informers.pools.queue.add(key := Key(POOL.name, job.namespace, name))
            self._pools.wake_next_jobs(key)

    def note_failed_pass(self, key: Key) -> None:
        self._informers.assignments[key.namespace].stop_waiting(key.name)
        self._informers.wake_pools(key.namespace)

    def note_deleted(self, key: Key) -> None:
        self._source_files.pop(key, None)
        if (assignments := self._informers.assignments[key.namespace]).knows(key.name):
            assignments.note_deleted(key.name)
            self._informers.wake_pools(key.namespace)
