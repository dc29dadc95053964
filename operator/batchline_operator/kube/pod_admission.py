"""Makes pods in a form that their namespace accepts."""

from __future__ import annotations

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from dataclasses import replace
from http import HTTPStatus

from batchline_operator.control.owned_objects import Manifest
from batchline_operator.control.pods.pending import Refusal
from batchline_operator.control.pods.platform import GKE_GROUP, Platform
from batchline_operator.control.pods.pod_spec import trial_pod
from batchline_operator.control.settings import Settings
from batchline_operator.control.store_server.objects import Claim
from batchline_operator.kube.client import PODS, QUOTAS, ApiError, Client, Collection

NAMESPACES = Collection("/api/v1", "namespaces")
LIMIT_RANGES = Collection("/api/v1", "limitranges")
TRIAL = "batchline-probe-"
TRUSTED_SECONDS = 30
REFUSALS = {
    HTTPStatus.BAD_REQUEST,
    HTTPStatus.FORBIDDEN,
    HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
    HTTPStatus.UNPROCESSABLE_ENTITY,
}

log = logging.getLogger(__name__)


def as_refusal(error: ApiError) -> Refusal:
    """Turn an API error that refuses an object into a Refusal.

    Raises any other error, which says nothing about the object. It may even have been created.
    """
    if error.code in REFUSALS or "failed calling webhook" in error.message:
        return Refusal(error.code, error.message)
    raise error


async def dry_run(client: Client, namespace: str, pod: Manifest) -> Manifest:
    """The pod as the API server would admit it, under a name that is not in use. Raises ApiError."""
    metadata = {key: value for key, value in pod["metadata"].items() if key != "name"}
    unnamed = pod | {"metadata": metadata | {"generateName": TRIAL}}
    return await client.request(
        "POST", PODS.path(namespace), unnamed, {"dryRun": "All", "fieldValidation": "Strict"}
    )


class PodAdmission:
    """Reads each namespace's platform, which it trusts for a while, and sends the pods that suit it."""

    def __init__(self, client: Client, settings: Settings, warn: Callable[[str], None] = log.warning) -> None:
        """`warn` is told of each pod that is accepted only with a concession."""
        self._client, self._settings, self._warn = client, settings, warn
        self._known: dict[str, tuple[float, Platform]] = {}

    async def admit(
        self,
        namespace: str,
        build: Callable[[Platform], Manifest],
        send: Callable[[Manifest], Awaitable[Manifest]],
    ) -> Manifest:
        """Send the pod that `build` makes, and return the answer. Raises ApiError.

        If the pod is refused for good, the platform is read again, and its concessions are tried. If they are
        refused too, the error is that for the pod with no concession.
        """
        known = self._trusted(namespace)
        platform = known or await self._read(namespace)
        try:
            return await send(pod := build(platform))
        except ApiError as error:
            if as_refusal(error).may_pass:
                raise
            refused = error
        if known and await self._read(namespace) != known:
            return await self.admit(namespace, build, send)
        tried = [pod]
        for concession in platform.concessions():
            if (other := build(concession)) in tried:
                continue
            tried.append(other)
            try:
                made = await send(other)
            except ApiError as error:
                if as_refusal(error).may_pass:
                    raise
            else:
                name, lacking = made["metadata"]["name"], platform.describe_concession(concession)
                self._warn(
                    f"{namespace}/{name} runs without {lacking}, after this refusal: {refused.message}"
                )
                return made
        raise refused

    def _trusted(self, namespace: str) -> Platform | None:
        now = time.monotonic()
        self._known = {key: each for key, each in self._known.items() if now < each[0] + TRUSTED_SECONDS}
        return self._known[namespace][1] if namespace in self._known else None

    async def _read(self, name: str) -> Platform:
        """Where a role lacks the right to read them, a LimitRange's defaults are not displaced."""
        paths = (
            NAMESPACES.path(None, name),
            LIMIT_RANGES.path(name),
            QUOTAS.path(name),
            f"/apis/{GKE_GROUP}",
        )
        namespace, limit_ranges, quotas, gke = await asyncio.gather(*map(self._get_if_allowed, paths))
        platform = Platform.of(
            namespace or {"metadata": {}}, limit_ranges.get("items", []), quotas.get("items", [])
        )
        if not (limit_ranges and quotas):
            platform = replace(platform, requests={})
        if gke and platform.requests:
            platform = await self._after_trial(name, platform)
        self._known[name] = time.monotonic(), platform
        return platform

    async def _after_trial(self, namespace: str, platform: Platform) -> Platform:
        """Find out by a dry run which requests the cluster gives. If that is refused, it may give any."""
        bare = replace(platform, requests={}, may_hold_node=False)
        pod = trial_pod(Claim(namespace, "probe"), self._settings, bare, is_shared=False)
        try:
            return platform.after_trial(await dry_run(self._client, namespace, pod))
        except ApiError as error:
            as_refusal(error)
            return replace(platform, requests={})

    async def _get_if_allowed(self, path: str) -> Manifest:
        try:
            return await self._client.request("GET", path)
        except ApiError as error:
            if error.code not in (HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND):
                raise
        return {}
