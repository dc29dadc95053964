"""Keeps the caches up to date, and queues the keys that each change affects."""

from __future__ import annotations

import logging
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from http import HTTPStatus
from typing import Any, Generic

from batchline_operator.api.kinds import CHAIN, JOB, KINDS, POOL, QUEUE, SCHEDULE, Kind, SpecT, StatusT
from batchline_operator.control import names
from batchline_operator.control.pods.pod import Pod
from batchline_operator.control.pool.assignments import Assignments
from batchline_operator.control.resource import Job, Resource, Run, Schedule
from batchline_operator.control.store_server.objects import Claim, ServerPod, Service
from batchline_operator.kube import cache as caches
from batchline_operator.kube.cache import Caches, Key, ObjectCache, T
from batchline_operator.kube.client import (
    CHAINS,
    CLAIMS,
    JOBS,
    PODS,
    POOLS,
    QUEUES,
    SCHEDULES,
    SERVICES,
    ApiError,
    Client,
    Collection,
)
from batchline_operator.kube.work_queue import WorkQueue

MANAGED_PODS = ",".join(f"{key}={value}" for key, value in names.MANAGED.items())

log = logging.getLogger(__name__)


@dataclass
class Informer(Generic[T]):
    """Updates one kind's cache from watches, lists and responses, and queues the affected keys."""

    kind: Collection
    parse: Callable[[Mapping[str, Any]], T | None]
    cache: ObjectCache[T]
    affected_keys: Callable[[T], Iterable[Key]]
    queue: WorkQueue[Key]
    labels: str = ""
    fields: str = ""
    on_gone: Callable[[T], None] | None = None
    on_change: Callable[[T], None] | None = None
    """Called with an object that has changed, as it is and as it was, and with one that has gone."""
    watch_stale_since: float | None = None
    """When a list found a change that the watch had missed, if the watch has been silent since."""
    _last_list_version: int = 0

    def on_event(self, manifest: Mapping[str, Any], *, deleted: bool) -> None:
        self.watch_stale_since = None
        if deleted and (item := self.parse(manifest)):
            self.forget(item)
        else:
            self.update(manifest)

    def update(self, manifest: Mapping[str, Any]) -> bool:
        """Cache an object, or drop it if it is no longer ours. Returns whether it was a new version."""
        if item := self.parse(manifest):
            return self._put(item)
        metadata = manifest["metadata"]  # It may have been ours, like a pod that its job has orphaned.
        for known in self.cache.in_namespace(metadata["namespace"]):
            if known.uid == metadata["uid"] and known.version < int(metadata["resourceVersion"]):
                self.forget(known)
        return False

    def _put(self, item: T) -> bool:
        before, is_new = self.cache.cached_copy(item), self.cache.put(item)
        if is_new:
            for each in filter(None, (item, before)):  # Such as the queue that a job has just left.
                self._enqueue(each)
        return is_new

    def update_from_response(self, manifest: Mapping[str, Any]) -> T:
        """Cache the API server's response to a request of our own, and return it parsed."""
        item = self.parse(manifest)
        assert item is not None
        self._put(item)
        return item

    def forget(self, item: T) -> None:
        """Drop a deleted object from the cache, and queue the keys that it affects."""
        self.cache.remove(item)
        if self.on_gone:
            self.on_gone(item)
        self._enqueue(item)

    def _enqueue(self, item: T) -> None:
        if self.on_change:
            self.on_change(item)
        for key in self.affected_keys(item):
            self.queue.add(key)

    async def relist(self, client: Client, namespaces: Sequence[str]) -> None:
        """List all objects again. A watch that has to start over never reports what was deleted meanwhile."""
        versions = []
        for namespace in namespaces or [""]:
            try:
                versions.append(await self._relist(client, namespace))
            except ApiError as error:
                if not (namespace and error.code == HTTPStatus.FORBIDDEN):
                    raise
                # Deleting a namespace deletes our Role in it. The others must still be served.
                log.warning("Passing over the namespace %s: %s", namespace, error)
        self.cache.forget_deletions_before(self._last_list_version)
        self._last_list_version = min(versions, default=0)

    async def _relist(self, client: Client, namespace: str) -> int:
        """List one namespace, or all for "". Returns the list's version."""
        listed, version = set(), 0
        async for page in client.pages(
            self.kind, namespace, labelSelector=self.labels, fieldSelector=self.fields
        ):
            version = int(page["metadata"]["resourceVersion"])
            for manifest in page["items"]:
                listed.add((manifest["metadata"]["namespace"], manifest["metadata"]["name"]))
                if self.update(manifest) and self.watch_stale_since is None:
                    self.watch_stale_since = time.monotonic()
        for item in self.cache:
            item_namespace = self.cache.key_of(item).namespace
            if (
                namespace in ("", item_namespace)
                and item.version <= version
                and (item_namespace, item.name) not in listed
            ):
                self.forget(item)
        return version

    def enqueue_all(self) -> None:
        for item in self.cache:
            self._enqueue(item)


class Informers:
    def __init__(self, cache: Caches, queue: WorkQueue[Key]) -> None:
        def of_kind(kind: Kind[SpecT, StatusT]) -> Callable[[Mapping[str, Any]], Resource[SpecT, StatusT]]:
            return partial(Resource.from_manifest, kind)

        self.jobs = Informer(JOBS, of_kind(JOB), cache.jobs, caches.keys_affected_by_job, queue)
        self.chains = Informer(CHAINS, of_kind(CHAIN), cache.chains, caches.keys_affected_by_chain, queue)
        self.schedules = Informer(
            SCHEDULES, of_kind(SCHEDULE), cache.schedules, caches.keys_affected_by_schedule, queue
        )
        self.queues = Informer(QUEUES, of_kind(QUEUE), cache.queues, caches.keys_affected_by_queue, queue)
        self.pools = Informer(POOLS, of_kind(POOL), cache.pools, lambda pool: [caches.key_of(pool)], queue)
        self.pods = Informer(
            PODS, Pod.from_manifest, cache.pods, caches.keys_affected_by_pod, queue, MANAGED_PODS
        )
        self.pool_pods = Informer(
            PODS, Pod.of_pool, cache.pool_pods, self._keys_affected_by_pool_pod, queue, names.POOL_LABEL
        )
        self.assignments = defaultdict[str, Assignments](Assignments)
        """Which jobs use the pools' pods, by namespace."""
        self.servers = Informer(
            PODS,
            ServerPod.from_manifest,
            cache.servers,
            caches.keys_affected_by_storage,
            queue,
            names.SERVER_LABEL,
        )
        self.claims = Informer(
            CLAIMS,
            Claim.from_manifest,
            cache.claims,
            caches.keys_affected_by_storage,
            queue,
            fields=f"metadata.name={names.CLAIM}",
        )
        self.services = Informer(
            SERVICES,
            Service.from_manifest,
            cache.services,
            caches.keys_affected_by_storage,
            queue,
            fields=f"metadata.name={names.SERVER}",
        )

    def for_kind(self, kind: str) -> Informer[Any]:
        informers: dict[str, Informer[Any]] = {
            JOB.name: self.jobs,
            CHAIN.name: self.chains,
            SCHEDULE.name: self.schedules,
            QUEUE.name: self.queues,
            POOL.name: self.pools,
        }
        return informers[kind]

    def schedule_of(self, run: Run) -> Schedule | None:
        return run.schedule and self.schedules.cache.get(Key(SCHEDULE.name, run.namespace, run.schedule.name))

    def schedule_name_of(self, job: Job) -> str | None:
        """The name of the schedule that the job, or its chain, came from."""
        run = self.chains.cache.get(Key(CHAIN.name, job.namespace, job.owner.name)) if job.owner else job
        return run.schedule.name if run and run.schedule else None

    def pool_pods_at_work(self, namespace: str, job: str | None = None) -> list[Pod]:
        """The pools' pods that have an attempt, each as if it were a pod of that attempt's job."""
        pods = self.pool_pods.cache.in_namespace(namespace)
        return self.assignments[namespace].at_work(pods, job) if pods else []

    def pods_of_jobs(self, namespace: str) -> list[Pod]:
        """The pods that the namespace's jobs own or use. A job may have been deleted."""
        return [*self.pods.cache.in_namespace(namespace), *self.pool_pods_at_work(namespace)]

    def of_pod(self, pod: Pod) -> Informer[Pod]:
        """The informer that has this runner's pod."""
        return self.pool_pods if pod.pool else self.pods

    def pods_of_job(self, key: Key) -> list[Pod]:
        """The pods that any job of this name owns or uses."""
        return [*self.pods.cache.get_all(key), *self.pool_pods_at_work(key.namespace, key.name)]

    def runners(self, namespace: str) -> list[Pod]:
        """Every runner's pod, a job's or a pool's."""
        return [*self.pods.cache.in_namespace(namespace), *self.pool_pods.cache.in_namespace(namespace)]

    def wake_pools(self, namespace: str) -> None:
        """Queue the namespace's pools, and the deleted ones that still have pods."""
        pods = self.pool_pods.cache
        pools = map(caches.key_of, self.pools.cache.in_namespace(namespace))
        for key in {*pools, *map(pods.key_of, pods.in_namespace(namespace))}:
            self.pools.queue.add(key)

    def _keys_affected_by_pool_pod(self, pod: Pod) -> list[Key]:
        users = self.assignments[pod.namespace].users([pod]).values()
        return [self.pool_pods.cache.key_of(pod), *(Key(JOB.name, pod.namespace, user.job) for user in users)]

    @property
    def runs(self) -> list[Informer[Run]]:
        return [self.for_kind(JOB.name), self.for_kind(CHAIN.name)]

    @property
    def all(self) -> list[Informer[Any]]:
        """Every informer. Jobs' pods come before the other pods, which get their events from that watch."""
        pods: list[Informer[Any]] = [self.pods, self.pool_pods, self.servers]
        return [*pods, self.claims, self.services, *map(self.for_kind, KINDS)]
