"""The latest known jobs, chains and pods, from watches, lists and the answers to our own requests."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Generic, NamedTuple, Protocol, TypeVar

from batchline_operator.api.kinds import CHAIN, JOB
from batchline_operator.control.pods.pod import Pod
from batchline_operator.control.resource import Chain, Job, Run


class Key(NamedTuple):
    kind: str
    namespace: str
    name: str


class Versioned(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def version(self) -> int: ...


T = TypeVar("T", bound=Versioned)


class Shelf(Generic[T]):
    """Objects by the job or chain that they belong to. An older version never replaces a newer one."""

    def __init__(self, key_of: Callable[[T], Key]) -> None:
        self.key_of = key_of
        self._items: dict[Key, dict[str, T]] = {}
        # What has been deleted, so that a list or an answer that was already on its way cannot bring it back.
        self._gone: dict[tuple[Key, str], int] = {}

    def of(self, key: Key) -> list[T]:
        return list(self._items.get(key, {}).values())

    def __iter__(self) -> Iterator[T]:
        return iter([item for items in self._items.values() for item in items.values()])

    def put(self, item: T) -> bool:
        """Tell whether it was news."""
        key = self.key_of(item)
        if self._gone.get((key, item.name), -1) >= item.version:
            return False
        items = self._items.setdefault(key, {})
        if item.name in items and items[item.name].version >= item.version:
            return False
        items[item.name] = item
        return True

    def remove(self, item: T) -> None:
        key = self.key_of(item)
        self._gone[key, item.name] = max(item.version, self._gone.get((key, item.name), 0))
        items = self._items.get(key, {})
        if item.name in items and items[item.name].version <= item.version:
            del items[item.name]
            if not items:
                del self._items[key]

    def forget_deletions_before(self, version: int) -> None:
        self._gone = {name: deleted for name, deleted in self._gone.items() if deleted >= version}


def key_of(run: Run) -> Key:
    return Key(run.kind.name, run.namespace, run.name)


class Cache:
    def __init__(self) -> None:
        self.jobs = Shelf[Job](key_of)
        self.chains = Shelf[Chain](key_of)
        self.pods = Shelf[Pod](lambda pod: Key(JOB.name, pod.namespace, pod.job))

    def concerned_by_job(self, job: Job) -> list[Key]:
        return [key_of(job), *([Key(CHAIN.name, job.namespace, job.owner.name)] if job.owner else [])]

    def concerned_by_chain(self, chain: Chain) -> list[Key]:
        """Its new jobs too, which wait for it to record them."""
        waiting = [entry.job for entry in chain.status.jobs if entry.job and entry.uid and not entry.result]
        return [key_of(chain), *(Key(JOB.name, chain.namespace, name) for name in waiting)]

    def concerned_by_pod(self, pod: Pod) -> list[Key]:
        return [self.pods.key_of(pod)]
