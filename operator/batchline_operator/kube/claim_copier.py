"""Copies part of each resource to its namespace's claim, a little after the resource's own pass."""

from __future__ import annotations

import logging
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import Any, ClassVar, Generic, TypeVar

from batchline_operator.control.resource import Resource
from batchline_operator.kube.cache import Key, key_of
from batchline_operator.kube.informers import Informers
from batchline_operator.kube.store_server.client import ServerError
from batchline_operator.kube.store_server.operator_requests import OperatorRequests

R = TypeVar("R", bound=Resource[Any, Any])

COPY_AFTER = timedelta(seconds=1)
RETRY = timedelta(seconds=5)
BATCH = 20

log = logging.getLogger(__name__)


@dataclass
class _CopyState:
    server: str | None = None
    copied: dict[Key, int | None] = field(default_factory=dict)
    """The fingerprint of each resource that this server has been given."""
    waiting: dict[Key, None] = field(default_factory=dict)
    """The resources that are still to be copied, in order."""
    due: datetime | None = None


class ClaimCopier(ABC, Generic[R]):
    """Sends the resources that have changed to the store server, in batches.

    Each new server is given every resource, so an outage, an upgrade or a new claim leaves none out.
    """

    work: ClassVar[str]
    """The kind of its keys in the work queue."""
    subject: ClassVar[str]
    """What is copied of a resource, for the log."""
    kinds: ClassVar[Collection[str]]

    def __init__(self, informers: Informers, requests: OperatorRequests) -> None:
        self._informers, self._requests = informers, requests
        self._namespaces = defaultdict[str, _CopyState](_CopyState)

    @abstractmethod
    def _fingerprint(self, resource: R) -> int | None:
        """A value that changes when the resource is worth copying again. None if it has nothing to copy."""

    @abstractmethod
    async def _send(self, namespace: str, resources: Sequence[R]) -> dict[str, str]:
        """Returns the instances that could not be copied, and why. Raises ServerError."""

    def is_copied(self, resource: R) -> bool:
        state = self._namespaces.get(resource.namespace)
        return self._fingerprint(resource) in (None, state and state.copied.get(key_of(resource)))

    def after_pass(self, key: Key, resource: R | None) -> None:
        """Schedule a copy of the resource, if it has changed enough."""
        if (state := self._namespaces.get(key.namespace)) is None:
            return
        if resource is None:
            state.copied.pop(key, None)
            state.waiting.pop(key, None)
        elif key not in state.waiting and not self.is_copied(resource):
            state.waiting[key] = None
            if state.due is None:
                state.due = datetime.now(UTC) + COPY_AFTER
                self.wake(key.namespace)

    def wake(self, namespace: str) -> None:
        self._informers.jobs.queue.add(Key(self.work, namespace))

    async def reconcile(self, key: Key) -> datetime | None:
        namespace, now = key.namespace, datetime.now(UTC)
        if (server := self._requests.server_of(namespace)) is None:
            self._namespaces.pop(namespace, None)
            return None
        state = self._namespaces[namespace]
        if state.server != server:
            caches = (self._informers.for_kind(kind).cache for kind in self.kinds)
            resources = [each for cache in caches for each in cache.in_namespace(namespace)]
            resources.sort(key=lambda each: -each.version)
            state.server, state.copied, state.waiting = server, {}, dict.fromkeys(map(key_of, resources))
            state.due = now + COPY_AFTER
        if state.due and now >= state.due:
            all_copied = await self._copy_batch(namespace, state)
            state.due = None if not state.waiting else now if all_copied else datetime.now(UTC) + RETRY
        return state.due

    async def _copy_batch(self, namespace: str, state: _CopyState) -> bool:
        """Copy the next batch, and return whether all of it was copied. Those that fail are put last."""
        batch: dict[Key, R] = {}
        for key in list(islice(state.waiting, BATCH)):
            del state.waiting[key]
            resource = self._informers.for_kind(key.kind).cache.get(key)
            if resource and not self.is_copied(resource):
                batch[key] = resource
        if not batch:
            return True
        failed = dict.fromkeys(batch)
        try:
            failures = await self._send(namespace, list(batch.values()))
            failed = {key: None for key, each in batch.items() if each.instance in failures}
            for instance, cause in islice(failures.items(), 1):
                log.warning(
                    "%s: %s of %s is not on the claim yet: %s", namespace, self.subject, instance, cause
                )
        except ServerError as error:
            log.info("%s: %s of some runs is not on the claim yet: %s", namespace, self.subject, error)
        finally:
            state.waiting |= failed
        state.copied |= {key: self._fingerprint(each) for key, each in batch.items() if key not in failed}
        return not failed
