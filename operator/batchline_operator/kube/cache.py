"""The latest known objects, from watches, lists and the answers to our own requests."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Generic, NamedTuple, Protocol, TypeVar

from batchline_operator.api.kinds import CHAIN, JOB, POOL, QUEUE, SCHEDULE
from batchline_operator.control.pods.pod import Pod
from batchline_operator.control.resource import AnyResource, Chain, Job, Pool, Queue, Run, Schedule
from batchline_operator.control.store_server.objects import Claim, ServerPod, Service


class Key(NamedTuple):
    """An item of the work queue: a resource, or one of a namespace's own kinds of work."""

    kind: str
    namespace: str
    name: str = ""


# The kinds of work that are done for each namespace. The values label the metric of failed passes.
SERVER, CONNECTION, CLEANUP, NOTICES = "Server", "Connection", "Chores", "Notices"


class Versioned(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def uid(self) -> str: ...
    @property
    def version(self) -> int: ...


T = TypeVar("T", bound=Versioned)


class ObjectCache(Generic[T]):
    """One kind's objects, grouped by key, as pods are by job. An older version never replaces a newer."""

    def __init__(self, key_of: Callable[[T], Key]) -> None:
        self.key_of = key_of
        self._items: dict[str, dict[Key, dict[str, T]]] = {}
        # The versions of deleted objects, so that a list or response under way cannot bring them back.
        self._gone: dict[tuple[Key, str], int] = {}

    def get_all(self, key: Key) -> list[T]:
        return list(self._items.get(key.namespace, {}).get(key, {}).values())

    def get(self, key: Key) -> T | None:
        """The object under this key, for a kind that has at most one there."""
        return next(iter(self.get_all(key)), None)

    def in_namespace(self, namespace: str) -> list[T]:
        return [item for items in self._items.get(namespace, {}).values() for item in items.values()]

    def cached_copy(self, item: T) -> T | None:
        """The cached object with the same key and name as this one, at whatever version."""
        key = self.key_of(item)
        return self._items.get(key.namespace, {}).get(key, {}).get(item.name)

    def __iter__(self) -> Iterator[T]:
        return iter([item for namespace in self._items for item in self.in_namespace(namespace)])

    def put(self, item: T) -> bool:
        """Cache the object. Returns False if that version or a later one is already known."""
        key = self.key_of(item)
        if self._gone.get((key, item.name), -1) >= item.version:
            return False
        items = self._items.setdefault(key.namespace, {}).setdefault(key, {})
        if item.name in items and items[item.name].version >= item.version:
            return False
        items[item.name] = item
        return True

    def remove(self, item: T) -> None:
        key = self.key_of(item)
        self._gone[key, item.name] = max(item.version, self._gone.get((key, item.name), 0))
        items = self._items.get(key.namespace, {}).get(key, {})
        if item.name in items and items[item.name].version <= item.version:
            del items[item.name]
            if not items:
                del self._items[key.namespace][key]
            if not self._items[key.namespace]:
                del self._items[key.namespace]

    def forget_deletions_before(self, version: int) -> None:
        self._gone = {name: deleted for name, deleted in self._gone.items() if deleted >= version}


def key_of(run: AnyResource) -> Key:
    return Key(run.kind.name, run.namespace, run.name)


class Caches:
    def __init__(self) -> None:
        self.jobs = ObjectCache[Job](key_of)
        self.chains = ObjectCache[Chain](key_of)
        self.pods = ObjectCache[Pod](lambda pod: Key(JOB.name, pod.namespace, pod.job))
        self.pool_pods = ObjectCache[Pod](lambda pod: Key(POOL.name, pod.namespace, pod.pool or ""))
        self.schedules = ObjectCache[Schedule](key_of)
        self.queues = ObjectCache[Queue](key_of)
        self.pools = ObjectCache[Pool](key_of)
        self.claims = ObjectCache[Claim](lambda claim: Key(SERVER, claim.namespace))
        self.services = ObjectCache[Service](lambda service: Key(SERVER, service.namespace))
        self.servers = ObjectCache[ServerPod](lambda server: Key(SERVER, server.namespace))


def keys_affected_by_job(job: Job) -> list[Key]:
    chain = [Key(CHAIN.name, job.namespace, job.owner.name)] if job.owner else []
    queue = [Key(QUEUE.name, job.namespace, job.status.queue.name)] if job.status.queue else []
    return [*_with_schedule(job), *chain, *queue]


def keys_affected_by_chain(chain: Chain) -> list[Key]:
    """The keys of a chain, its schedule, and its unfinished jobs, which wait for it to record them."""
    waiting = [entry.job for entry in chain.status.jobs if entry.job and entry.uid and not entry.result]
    return [*_with_schedule(chain), *(Key(JOB.name, chain.namespace, name) for name in waiting)]


def keys_affected_by_schedule(schedule: Schedule) -> list[Key]:
    return [
        key_of(schedule),
        *(Key(run.kind, schedule.namespace, run.name) for run in schedule.status.active),
    ]


def keys_affected_by_queue(queue: Queue) -> list[Key]:
    return [key_of(queue)]


def keys_affected_by_pod(pod: Pod) -> list[Key]:
    return [Key(JOB.name, pod.namespace, pod.job), Key(SERVER, pod.namespace)]


def keys_affected_by_storage(item: Claim | ServerPod | Service) -> list[Key]:
    return [Key(kind, item.namespace) for kind in (SERVER, CONNECTION, CLEANUP, NOTICES)]


def _with_schedule(run: Run) -> list[Key]:
    return [key_of(run), *([Key(SCHEDULE.name, run.namespace, run.schedule.name)] if run.schedule else [])]
