"""A client for the API server, in plain dicts. The library's typed calls refuse valid pods (`cpu: 1`)."""

from __future__ import annotations

import asyncio
import json
import logging
from collections.abc import AsyncIterator, Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from http import HTTPStatus
from typing import Any

from aiohttp import (
    ClientError,
    ClientPayloadError,
    ClientResponse,
    ClientSSLError,
    ClientTimeout,
    ClientWebSocketResponse,
    ClientWSTimeout,
)
from pydantic_core import to_jsonable_python

from batchline.protocol.report import shorten
from batchline_operator.api import API_VERSION
from batchline_operator.api.kinds import CHAIN, JOB, POOL, QUEUE, SCHEDULE
from batchline_operator.control import owned_objects
from batchline_operator.control.events import Event
from batchline_operator.control.owned_objects import Manifest
from batchline_operator.control.store_server.objects import Claim
from batchline_operator.kube.network_errors import NETWORK_ERRORS
from batchline_operator.kube.transport import Transport

TIMEOUT_SECONDS = 30
LONGEST_PAUSE_SECONDS = 10
PAGE_SIZE = "250"
WATCH_SECONDS = 60

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Collection:
    """The API path of one kind of object."""

    root: str
    plural: str

    def path(self, namespace: str | None = None, name: str | None = None) -> str:
        scope = ["namespaces", namespace] if namespace else []
        return "/".join([self.root, *scope, self.plural, *filter(None, [name])])


JOBS = Collection(f"/apis/{API_VERSION}", JOB.plural)
CHAINS = Collection(f"/apis/{API_VERSION}", CHAIN.plural)
SCHEDULES = Collection(f"/apis/{API_VERSION}", SCHEDULE.plural)
QUEUES = Collection(f"/apis/{API_VERSION}", QUEUE.plural)
POOLS = Collection(f"/apis/{API_VERSION}", POOL.plural)
PODS = Collection("/api/v1", "pods")
CLAIMS = Collection("/api/v1", "persistentvolumeclaims")
SERVICES = Collection("/api/v1", "services")
CONFIG_MAPS = Collection("/api/v1", "configmaps")
QUOTAS = Collection("/api/v1", "resourcequotas")
LEASES = Collection("/apis/coordination.k8s.io/v1", "leases")
EVENTS = Collection("/api/v1", "events")


class ApiError(Exception):
    def __init__(self, code: int, message: str) -> None:
        super().__init__(f"{code}: {message}")
        self.code, self.message = code, message


class NotLeadingError(Exception):
    """A write was not sent, since this replica is not the acting leader."""


def is_transient(error: BaseException) -> bool:
    """Whether a retry may cure this error: a busy or failing API server, or the network, but not TLS."""
    if isinstance(error, ApiError):
        return error.code == HTTPStatus.TOO_MANY_REQUESTS or error.code >= HTTPStatus.INTERNAL_SERVER_ERROR
    return isinstance(error, NETWORK_ERRORS) and not isinstance(error, ClientSSLError)


class Client:
    """Sends requests, and retries none. The work queue retries a whole pass, which sees what has changed."""

    def __init__(
        self,
        transport: Transport,
        may_write: Callable[[], bool] = lambda: True,
        on_request: Callable[[str], None] = lambda _: None,
    ) -> None:
        self._on_request = on_request
        self._transport, self._may_write = transport, may_write

    def check_leading(self) -> None:
        if not self._may_write():
            raise NotLeadingError

    async def get(self, kind: Collection, namespace: str, name: str) -> Manifest | None:
        return await self._request_if_present("GET", kind.path(namespace, name))

    async def pages(
        self, kind: Collection, namespace: str | None = None, **query: str
    ) -> AsyncIterator[Manifest]:
        """List objects, yielding each page of the list."""
        query["limit"] = PAGE_SIZE
        while True:
            page = await self.request("GET", kind.path(namespace), query=query)
            yield page
            if not page["metadata"].get("continue"):
                return
            query["continue"] = page["metadata"]["continue"]

    async def create(self, kind: Collection, namespace: str, manifest: Manifest) -> Manifest:
        # Strict, so that a typo in a podTemplate is an error, where by default it is dropped.
        return await self.request("POST", kind.path(namespace), manifest, {"fieldValidation": "Strict"})

    async def ensure(self, kind: Collection, namespace: str, manifest: Manifest) -> Manifest:
        """Return the object with the manifest's name, creating it if there is none."""
        found = await self.get(kind, namespace, manifest["metadata"]["name"])
        return found or await self.create_or_find(kind, namespace, manifest)

    async def create_or_find(self, kind: Collection, namespace: str, manifest: Manifest) -> Manifest:
        """Like `ensure`, but try to create first, for an object that is most likely new."""
        try:
            return await self.create(kind, namespace, manifest)
        except ApiError:
            # Another pass may have made it meanwhile. A full quota reports that as a refusal, not a conflict.
            if found := await self.get(kind, namespace, manifest["metadata"]["name"]):
                return found
            raise

    async def apply(self, path: str, manifest: Manifest) -> Manifest:
        """Server-side apply. It fails with a conflict where another manager has set another value."""
        return await self.request(
            "PATCH", path, manifest, {"fieldManager": "batchline", "fieldValidation": "Strict"}
        )

    async def json_patch(self, path: str, version: int, *changes: Manifest) -> Manifest:
        """Apply a JSON patch. It fails with a conflict unless the object is still at that version."""
        guard = {"op": "replace", "path": "/metadata/resourceVersion", "value": str(version)}
        return await self.request("PATCH", path, [guard, *changes])

    async def annotate(self, path: str, uid: str, annotations: Mapping[str, str | None]) -> Manifest | None:
        """Set annotations, removing those that are None. Returns None if the object has gone.

        The UID keeps the patch from reaching a later object of the same name.
        """
        return await self._request_if_present(
            "PATCH", path, {"metadata": {"uid": uid, "annotations": dict(annotations)}}
        )

    async def delete(
        self, path: str, uid: str, *, force: bool = False, version: int | None = None
    ) -> Manifest | None:
        """Delete the object with this UID, and at this version if given. None if it had already gone."""
        conditions = {"uid": uid, **({} if version is None else {"resourceVersion": str(version)})}
        options = {"preconditions": conditions, **({"gracePeriodSeconds": 0} if force else {})}
        return await self._request_if_present("DELETE", path, options)

    async def record_event(self, namespace: str, event: Manifest) -> None:
        """Log an Event and create it. A failure is only logged, since it must not hold up the work."""
        subject = event["involvedObject"]
        log.info(
            "%s %s/%s: %s: %s", subject["kind"], namespace, subject["name"], event["reason"], event["message"]
        )
        try:
            await self.create(EVENTS, namespace, event)
        except (ApiError, ClientError, OSError) as error:
            log.warning("%s/%s: the Event was not stored: %r", namespace, subject["name"], error)

    async def warn_about_claim(self, claim: Claim, reason: str, message: str) -> None:
        subject, event = (
            {**claim.reference, "namespace": claim.namespace},
            Event(reason, shorten(message), True),
        )
        await self.record_event(claim.namespace, owned_objects.event_about(subject, event, datetime.now(UTC)))

    async def watch(self, kind: Collection, namespace: str | None, **query: str) -> AsyncIterator[Manifest]:
        """Yield a watch's events until the API server ends it. Raises ApiError 410 for too old a version."""
        query |= {"watch": "true", "allowWatchBookmarks": "true", "timeoutSeconds": str(WATCH_SECONDS)}
        timeout = ClientTimeout(total=WATCH_SECONDS + TIMEOUT_SECONDS, connect=TIMEOUT_SECONDS)
        async with await self._send("GET", kind.path(namespace), None, query, timeout) as reply:
            if reply.status >= HTTPStatus.BAD_REQUEST:
                raise ApiError(reply.status, _message(await reply.read()))
            async for line in reply.content:
                if not line.endswith(b"\n"):
                    raise ConnectionResetError("the watch was cut off")
                event = _parsed(line)
                if event["type"] == "ERROR":
                    raise ApiError(event["object"]["code"], event["object"]["message"])
                yield event

    async def port_forward(self, pod: str, port: int) -> ClientWebSocketResponse[Any]:
        """Open a port-forward to the pod at that path."""
        return await self._transport.websocket(
            f"{pod}/portforward?ports={port}",
            protocols=["v4.channel.k8s.io"],
            timeout=ClientWSTimeout(ws_close=0.2),
        )

    async def request(
        self, method: str, path: str, body: object = None, query: Mapping[str, str] | None = None
    ) -> Manifest:
        if method != "GET":
            self.check_leading()
        self._on_request(method)
        response = await self._send(method, path, body, query or {}, ClientTimeout(TIMEOUT_SECONDS))
        data = await response.read()
        if response.status == HTTPStatus.TOO_MANY_REQUESTS:  # Holding the worker slows all that we send.
            pause = response.headers.get("Retry-After", "")
            await asyncio.sleep(min(int(pause), LONGEST_PAUSE_SECONDS) if pause.isdigit() else 1)
        if response.status >= HTTPStatus.BAD_REQUEST:
            raise ApiError(response.status, _message(data))
        return _parsed(data)

    async def _send(
        self, method: str, path: str, body: object, query: Mapping[str, str], timeout: ClientTimeout
    ) -> ClientResponse:
        style = "json" if isinstance(body, list) else "merge"
        content = f"application/{style}-patch+json" if method == "PATCH" else "application/json"
        if "fieldManager" in query:
            content = "application/apply-patch+yaml"
        headers = {"Accept": "application/json, */*", "Content-Type": content}
        data = None if body is None else json.dumps(body, default=to_jsonable_python).encode()
        return await self._transport.request(method, path, headers, params=query, data=data, timeout=timeout)

    async def _request_if_present(self, method: str, path: str, body: object = None) -> Manifest | None:
        try:
            return await self.request(method, path, body)
        except ApiError as error:
            if error.code == HTTPStatus.NOT_FOUND:
                return None
            raise


def _parsed(data: bytes) -> Manifest:
    try:
        manifest: Manifest = json.loads(data)
    except ValueError:
        raise ClientPayloadError("the answer is not JSON, so it may be a proxy's or a login page") from None
    return manifest


def _message(data: bytes) -> Any:
    try:
        return json.loads(data)["message"]
    except (ValueError, KeyError, TypeError):  # A proxy answered, not the API server.
        return data.decode(errors="replace")
