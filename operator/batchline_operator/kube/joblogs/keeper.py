"""Keeps a joblog server in each namespace that has a claim."""

from __future__ import annotations

import logging
from datetime import UTC, datetime

from batchline_operator.bundle import runner_config_map
from batchline_operator.control.joblogs import presence
from batchline_operator.control.joblogs.pod import recipe, server_pod
from batchline_operator.control.settings import Settings
from batchline_operator.kube.cache import Key
from batchline_operator.kube.client import CONFIG_MAPS, PODS, ApiError, Client
from batchline_operator.kube.feed import Feeds
from batchline_operator.kube.launcher import as_refusal
from batchline_operator.kube.quota import QuotaLine

log = logging.getLogger(__name__)


class ServerKeeper:
    def __init__(self, client: Client, feeds: Feeds, quota: QuotaLine, settings: Settings, key: str) -> None:
        """`key` is the digest of the one that this process gives with an order to remove something."""
        self._client, self._feeds, self._quota, self._settings, self._key = (
            client,
            feeds,
            quota,
            settings,
            key,
        )
        self._yielded: dict[str, presence.Yielded] = {}
        self._refused: dict[str, tuple[datetime, str]] = {}

    async def reconcile(self, key: Key) -> datetime | None:
        namespace, feeds, now = key.namespace, self._feeds, datetime.now(UTC)
        claim, server = feeds.claims.shelf.one(key), feeds.servers.shelf.one(key)
        runners, bundle = feeds.pods.shelf.within(namespace), runner_config_map()
        made_from = recipe(claim, self._settings, bundle["metadata"]["name"]) if claim else ""
        waiting, yielded = self._quota.waiting_in(namespace), self._yielded.pop(namespace, None)
        decision = presence.decide(
            presence.Observation(claim, server, made_from, runners, waiting, yielded), now
        )
        if decision.yielded:
            self._yielded[namespace] = decision.yielded
        if decision.delete and server:
            # It holds nothing, and its node may be dead.
            await self._client.delete(PODS.path(namespace, server.name), server.uid, force=True)
            feeds.servers.forget(feeds.servers.shelf.one(key) or server)
        retry_at, told = self._refused.pop(namespace, (now, ""))
        if decision.create and claim:
            if now < retry_at:
                self._refused[namespace] = retry_at, told
                return retry_at
            pod = server_pod(claim, runners, self._settings, bundle["metadata"]["name"], self._key)
            try:
                await self._client.ensure(CONFIG_MAPS, namespace, bundle)
                feeds.servers.note(await self._client.ensure(PODS, namespace, pod))
            except ApiError as error:
                refusal = as_refusal(error)
                if refusal.message != told and not refusal.is_for_termination:
                    await self._client.warn(
                        claim, "NoJoblogServer", f"Its pod was refused: {refusal.message}"
                    )
                self._refused[namespace] = now + presence.PATIENCE, refusal.message
                return now + presence.PATIENCE
        return decision.wake_at
