"""Reads the Events that say why a pod is slow to start, or why a claim has no volume."""

from __future__ import annotations

import asyncio
import time
from collections import defaultdict

from batchline_operator.bundle import runner_config_map
from batchline_operator.control.pods.pending import PodEvents
from batchline_operator.control.pods.pod import Pod
from batchline_operator.control.store_server.objects import Claim
from batchline_operator.kube.client import CONFIG_MAPS, EVENTS, Client

OBSTACLES = ("Failed", "ProvisioningFailed", "NetworkNotReady")
# The API server reads all of a namespace's Events to answer, so asking takes at most this share of the time.
SHARE_OF_TIME = 0.05
FRESH_SECONDS = (1, 15)


class PodEventReader:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._locks: defaultdict[tuple[str, str], asyncio.Lock] = defaultdict(asyncio.Lock)
        self._known: dict[tuple[str, str], dict[str, str]] = {}

    async def pod_events(self, pod: Pod) -> PodEvents:
        """What Events say of a slow pod. Also restores the runner's ConfigMap, if the pod lacks that."""
        warning = await self.pod_warning(pod.namespace, pod.uid) if pod.node and not pod.obstacle else ""
        if runner_config_map()["metadata"]["name"] in warning:  # Someone has deleted it.
            await self._client.ensure(CONFIG_MAPS, pod.namespace, runner_config_map())
        return PodEvents(warning=warning)

    async def pod_warning(self, namespace: str, uid: str) -> str:
        return (await self._warnings(namespace, "type=Warning")).get(uid, "")

    async def claim_warning(self, claim: Claim) -> str:
        return (await self._warnings(claim.namespace, f"involvedObject.uid={claim.uid}")).get(claim.uid, "")

    async def _warnings(self, namespace: str, fields: str) -> dict[str, str]:
        """The latest warning for each UID, cached briefly. In a burst, one list serves many slow pods."""
        key = namespace, fields
        async with self._locks[key]:
            if key not in self._known:
                began = time.monotonic()
                self._known[key] = await self._list(namespace, fields)
                seconds = min(
                    max((time.monotonic() - began) / SHARE_OF_TIME, FRESH_SECONDS[0]), FRESH_SECONDS[1]
                )
                asyncio.get_running_loop().call_later(seconds, self._forget, key)
            return self._known[key]

    def _forget(self, key: tuple[str, str]) -> None:
        self._known.pop(key, None)
        self._locks.pop(key, None)

    async def _list(self, namespace: str, fields: str) -> dict[str, str]:
        warnings = [
            (
                event.get("lastTimestamp") or event["metadata"]["creationTimestamp"],
                event.get("message", ""),
                uid,
            )
            async for page in self._client.pages(EVENTS, namespace, fieldSelector=fields)
            for event in page["items"]
            # By reason, since FailedBinding is a Normal event, and some Warnings are no obstacle.
            if event.get("reason", "").startswith(OBSTACLES) and event["reason"] != "FailedScheduling"
            if (uid := event["involvedObject"].get("uid"))
        ]
        return {uid: message for _, message, uid in sorted(warnings)}
