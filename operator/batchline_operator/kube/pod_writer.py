"""Annotates and deletes runners' pods."""

from __future__ import annotations

import asyncio
from collections.abc import Iterable
from contextlib import suppress

from aiohttp import ClientError

from batchline_operator.api.annotation_keys import STOP
from batchline_operator.control import names
from batchline_operator.control.owned_objects import Manifest
from batchline_operator.control.pods.pod import Pod
from batchline_operator.kube.client import PODS, ApiError, Client, NotLeadingError
from batchline_operator.kube.informers import Informers

# The pauses before each reminder of a stop.
REMINDER_SECONDS = (3, 12)


class PodWriter:
    """Puts each change in the cache at once, so that the next pass does not repeat it."""

    def __init__(self, client: Client, informers: Informers) -> None:
        self._client, self._informers = client, informers
        self._reminders: set[asyncio.Task[None]] = set()

    async def readdress(self, pods: Iterable[Pod], address: str) -> None:
        for pod in pods:
            await self._annotate(pod, {names.SERVER_ANNOTATION: address})

    async def stop(self, stops: Iterable[tuple[Pod, str]]) -> None:
        for pod, value in stops:
            await self._annotate(pod, {STOP: value})
            reminder = asyncio.create_task(self._remind_kubelet(pod, value))
            self._reminders.add(reminder)
            reminder.add_done_callback(self._reminders.discard)

    async def delete(self, pods: Iterable[Pod], forced: Iterable[Pod]) -> None:
        for pod in pods:
            self._cache(pod, await self._client.delete(PODS.path(pod.namespace, pod.name), pod.uid))
        for pod in forced:
            self._cache(
                pod, await self._client.delete(PODS.path(pod.namespace, pod.name), pod.uid, force=True)
            )

    async def _remind_kubelet(self, pod: Pod, value: str) -> None:
        """Change the pod again while its stop is outstanding, so that the kubelet rewrites the stop's file.

        A kubelet can miss a change that comes while it is writing the file for an earlier one. It then
        catches up only at its periodic sync, up to 90 s later. That delay is all that a failure here costs.
        """
        for number, pause in enumerate(REMINDER_SECONDS, 1):
            await asyncio.sleep(pause)
            known = self._informers.of_pod(pod).cache.cached_copy(pod)
            if not (known and known.uid == pod.uid and known.may_run and known.stop == value):
                return
            with suppress(ApiError, NotLeadingError, ClientError, OSError):
                await self._annotate(known, {names.REMINDER_ANNOTATION: f"{value} {number}"})

    async def _annotate(self, pod: Pod, annotations: dict[str, str]) -> None:
        self._cache(
            pod, await self._client.annotate(PODS.path(pod.namespace, pod.name), pod.uid, annotations)
        )

    def _cache(self, pod: Pod, answer: Manifest | None) -> None:
        """Cache the API server's answer. A pod that has gone stays gone."""
        pods = self._informers.of_pod(pod)
        if answer is None:
            pods.forget(pod)
        elif any(known.uid == pod.uid for known in pods.cache.get_all(pods.cache.key_of(pod))):
            pods.update(answer)
