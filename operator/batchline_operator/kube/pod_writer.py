"""Annotates and deletes runners' pods."""

from __future__ import annotations

from collections.abc import Iterable

from batchline_operator.api.annotation_keys import STOP
from batchline_operator.control import names
from batchline_operator.control.owned_objects import Manifest
from batchline_operator.control.pods.pod import Pod
from batchline_operator.kube.client import PODS, Client
from batchline_operator.kube.informers import Informers


class PodWriter:
    """Puts each change in the cache at once, so that the next pass does not repeat it."""

    def __init__(self, client: Client, informers: Informers) -> None:
        self._client, self._informers = client, informers

    async def readdress(self, pods: Iterable[Pod], address: str) -> None:
        for pod in pods:
            await self._annotate(pod, {names.SERVER_ANNOTATION: address})

    async def stop(self, stops: Iterable[tuple[Pod, str]]) -> None:
        for pod, value in stops:
            await self._annotate(pod, {STOP: value})

    async def delete(self, pods: Iterable[Pod], forced: Iterable[Pod]) -> None:
        for pod in pods:
            self._cache(pod, await self._client.delete(PODS.path(pod.namespace, pod.name), pod.uid))
        for pod in forced:
            self._cache(
                pod, await self._client.delete(PODS.path(pod.namespace, pod.name), pod.uid, force=True)
            )

    async def _annotate(self, pod: Pod, annotations: dict[str, str]) -> None:
        self._cache(
            pod, await self._client.annotate(PODS.path(pod.namespace, pod.name), pod.uid, annotations)
        )

    def _cache(self, pod: Pod, answer: Manifest | None) -> None:
        """Cache the API server's answer. A pod that has gone stays gone."""
        pods = self._informers.pool_pods if pod.pool else self._informers.pods
        if answer is None:
            pods.forget(pod)
        elif any(known.uid == pod.uid for known in pods.cache.get_all(pods.cache.key_of(pod))):
            pods.update(answer)
