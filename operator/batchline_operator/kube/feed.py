"""Keeps the cache true, and queues the jobs that a change concerns."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from http import HTTPStatus
from typing import Any, Generic

from batchline_operator.api.kinds import CHAIN, JOB
from batchline_operator.control import names
from batchline_operator.control.pods.pod import Pod
from batchline_operator.control.resource import Chain, Job, Resource
from batchline_operator.kube.cache import Cache, Key, Shelf, T
from batchline_operator.kube.client import CHAINS, JOBS, PODS, ApiError, Client, Collection
from batchline_operator.kube.queue import WorkQueue

log = logging.getLogger(__name__)


@dataclass
class Feed(Generic[T]):
    kind: Collection
    selector: str
    parse: Callable[[Mapping[str, Any]], T | None]
    shelf: Shelf[T]
    concerned: Callable[[T], Iterable[Key]]
    queue: WorkQueue[Key]
    deaf_since: float | None = None
    """When a list found news that the watch has not followed with anything."""
    _last_swept: int = 0

    def hear(self, manifest: Mapping[str, Any], *, deleted: bool) -> None:
        self.deaf_since = None
        if not deleted:
            self.note(manifest)
        elif item := self.parse(manifest):
            self.forget(item)

    def note(self, manifest: Mapping[str, Any]) -> bool:
        """Tell whether it was news."""
        item = self.parse(manifest)
        news = item is not None and self.shelf.put(item)
        if item and news:
            self._announce(item)
        return news

    def remember(self, manifest: Mapping[str, Any]) -> T:
        """Note the answer to a request of our own."""
        self.note(manifest)
        item = self.parse(manifest)
        assert item is not None
        return item

    def forget(self, item: T) -> None:
        self.shelf.remove(item)
        self._announce(item)

    def _announce(self, item: T) -> None:
        for key in self.concerned(item):
            self.queue.add(key)

    async def sweep(self, client: Client, namespaces: Sequence[str]) -> None:
        """List everything, since a watch that has to start over never reports what was deleted meanwhile."""
        await client.request("GET", self.kind.root)  # kopf looks a kind up here, once only.
        versions = []
        for namespace in namespaces or [""]:
            try:
                versions.append(await self._sweep(client, namespace))
            except ApiError as error:
                if not (namespace and error.code == HTTPStatus.FORBIDDEN):
                    raise
                # Deleting a namespace deletes our Role in it. The others must still be served.
                log.warning("Passing over the namespace %s: %s", namespace, error)
        self.shelf.forget_deletions_before(self._last_swept)
        self._last_swept = min(versions, default=0)

    async def _sweep(self, client: Client, namespace: str) -> int:
        """Returns the list's version."""
        listed, version = set(), 0
        async for page in client.pages(self.kind, namespace, labelSelector=self.selector):
            version = int(page["metadata"]["resourceVersion"])
            for manifest in page["items"]:
                listed.add((manifest["metadata"]["namespace"], manifest["metadata"]["name"]))
                if self.note(manifest) and self.deaf_since is None:
                    self.deaf_since = time.monotonic()
        for item in self.shelf:
            home = self.shelf.key_of(item).namespace
            if namespace in ("", home) and item.version <= version and (home, item.name) not in listed:
                self.forget(item)
        return version

    def announce_all(self) -> None:
        for item in self.shelf:
            self._announce(item)


@dataclass(frozen=True)
class Feeds:
    jobs: Feed[Job]
    chains: Feed[Chain]
    pods: Feed[Pod]

    @classmethod
    def into(cls, cache: Cache, queue: WorkQueue[Key]) -> Feeds:
        return cls(
            Feed(JOBS, "", partial(Resource.from_manifest, JOB), cache.jobs, cache.concerned_by_job, queue),
            Feed(
                CHAINS,
                "",
                partial(Resource.from_manifest, CHAIN),
                cache.chains,
                cache.concerned_by_chain,
                queue,
            ),
            Feed(PODS, names.JOB_LABEL, Pod.from_manifest, cache.pods, cache.concerned_by_pod, queue),
        )

    @property
    def all(self) -> list[Feed[Any]]:
        return [self.pods, self.jobs, self.chains]
