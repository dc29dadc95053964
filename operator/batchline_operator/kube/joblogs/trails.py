"""Asks the joblog server how far each runner has come. It knows of an end a second before the kubelet."""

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

SHORTEST_ROUND = timedelta(seconds=0.25)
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
        live = {pod.uid: pod for pod in shelf.within(namespace) if pod.node and pod.may_run}
        known = {uid: trail for uid, trail in self._known.pop(namespace, {}).items() if uid in live}
        asked = {
            uid: pod.instance for uid, pod in live.items() if not (uid in known and known[uid].has_completed)
        }
        server, not_before = (
            self._feeds.servers.shelf.one(Key(SERVER, namespace)),
            self._next.pop(namespace, now),
        )
        if live:
            self._known[namespace] = known
        if not (asked and server and server.running):
            return None
        if now >= not_before:
            not_before = now + AFTER_FAILURE
            with suppress(JoblogError, TimeoutError):  # The pod's own report will tell all.
                async with asyncio.timeout(ANSWER_SECONDS):
                    answer = await self._servers[namespace].post("trails", asked)
                not_before = now + SHORTEST_ROUND
                for uid in asked:
                    if (trail := report.decode(answer[uid])) and trail != known.get(uid):
                        known[uid] = trail
                        self._feeds.pods.queue.add(shelf.key_of(live[uid]))
        self._next[namespace] = not_before
        return not_before
