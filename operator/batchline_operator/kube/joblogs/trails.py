"""Asks the joblog server how far each running stretch has come."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from batchline.protocol import report
from batchline.protocol.report import Trail
from batchline_operator.kube.cache import SERVER, Key
from batchline_operator.kube.feed import Feeds
from batchline_operator.kube.joblogs.client import JoblogError, JoblogServers

POLL = timedelta(seconds=0.5)
AFTER_FAILURE = timedelta(seconds=1)
ANSWER_SECONDS = 5


class Trails:
    def __init__(self, feeds: Feeds, servers: JoblogServers) -> None:
        self._feeds, self._servers = feeds, servers
        self._known: dict[str, dict[str, Trail]] = {}
        self._next: dict[str, datetime] = {}

    def within(self, namespace: str) -> Mapping[str, Trail]:
        """By pod UID."""
        return self._known.get(namespace, {})

    async def reconcile(self, key: Key) -> datetime | None:
        namespace, shelf, now = key.namespace, self._feeds.pods.shelf, datetime.now(UTC)
        pods = {pod.uid: pod for pod in shelf.within(namespace) if pod.stretch and pod.node and pod.may_run}
        server = self._feeds.servers.shelf.one(Key(SERVER, namespace))
        if not (pods and server and server.running):
            self._known.pop(namespace, None)
            self._next.pop(namespace, None)
            return None
        if now < self._next.get(namespace, now):
            return self._next[namespace]
        pause = AFTER_FAILURE
        with suppress(JoblogError, TimeoutError):  # The pod's own report will tell all.
            async with asyncio.timeout(ANSWER_SECONDS):
                answer = await self._servers[namespace].post(
                    "trails", {u: p.instance for u, p in pods.items()}
                )
            before, pause = self.within(namespace), POLL
            self._known[namespace] = {uid: trail for uid in pods if (trail := report.decode(answer[uid]))}
            for uid, trail in self._known[namespace].items():
                if trail != before.get(uid):
                    self._feeds.pods.queue.add(shelf.key_of(pods[uid]))
        self._next[namespace] = datetime.now(UTC) + pause
        return self._next[namespace]
