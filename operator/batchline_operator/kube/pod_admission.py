"""Makes pods in a form that their namespace accepts."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import replace
from http import HTTPStatus

from batchline_operator.control.owned_objects import Manifest
from batchline_operator.control.pods.pending import Refusal
from batchline_operator.control.pods.platform import AUTOPILOT_GROUP, Platform
from batchline_operator.kube.client import QUOTAS, ApiError, Client, Collection

NAMESPACES = Collection("/api/v1", "namespaces")
LIMIT_RANGES = Collection("/api/v1", "limitranges")
TRUSTED_SECONDS = 30
REFUSALS = {
    HTTPStatus.BAD_REQUEST,
    HTTPStatus.FORBIDDEN,
    HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
    HTTPStatus.UNPROCESSABLE_ENTITY,
}


def as_refusal(error: ApiError) -> Refusal:
    """Turn an API error that refuses an object into a Refusal.

    Raises any other error, which says nothing about the object. It may even have been created.
    """
    if error.code in REFUSALS or "failed calling webhook" in error.message:
        return Refusal(error.code, error.message)
    raise error


class PodAdmission:
    """Reads each namespace's platform, which it trusts for a while, and sends the pods that suit it."""

    def __init__(self, client: Client) -> None:
        self._client, self._known = client, dict[str, tuple[float, Platform]]()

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
        for other in map(build, platform.concessions()):
            if other not in tried:
                tried.append(other)
                try:
                    return await send(other)
                except ApiError as error:
                    if as_refusal(error).may_pass:
                        raise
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
            f"/apis/{AUTOPILOT_GROUP}",
        )
        namespace, limit_ranges, quotas, autopilot = await asyncio.gather(*map(self._get_if_allowed, paths))
        platform = Platform.of(
            namespace or {"metadata": {}},
            limit_ranges.get("items", []),
            quotas.get("items", []),
            is_autopilot=bool(autopilot),
        )
        platform = platform if limit_ranges and quotas else replace(platform, requests={})
        self._known[name] = time.monotonic(), platform
        return platform

    async def _get_if_allowed(self, path: str) -> Manifest:
        try:
            return await self._client.request("GET", path)
        except ApiError as error:
            if error.code not in (HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND):
                raise
        return {}
