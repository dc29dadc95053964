"""A client with a user's credentials, found where kubectl finds them."""

from __future__ import annotations

import logging
import os
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path
from typing import Any

from aiohttp import ClientError, ClientSSLError, ClientWebSocketResponse, WSServerHandshakeError
from kubernetes.aio.client import ApiClient, Configuration
from kubernetes.aio.config import load_incluster_config, load_kube_config

from batchline_operator.control.manifests import Manifest
from batchline_operator.kube.client import ApiError, Client, Collection

OWN_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
NETWORK_ERRORS = (ClientError, ConnectionError, TimeoutError)


class KubeconfigError(Exception):
    pass


@dataclass(frozen=True)
class Login:
    client: Client
    context: str
    namespace: str
    host: str


def will_pass(error: BaseException) -> bool:
    if isinstance(error, ApiError):
        return error.code == HTTPStatus.TOO_MANY_REQUESTS or error.code >= HTTPStatus.INTERNAL_SERVER_ERROR
    return isinstance(error, NETWORK_ERRORS) and not isinstance(error, ClientSSLError)


@asynccontextmanager
async def log_in(kubeconfig: str | None, context: str | None) -> AsyncIterator[Login]:
    configuration, paths = Configuration(), kubeconfig or os.getenv("KUBECONFIG") or "~/.kube/config"
    logging.getLogger("kubernetes").setLevel(logging.ERROR)
    try:
        if any(Path(path).expanduser().is_file() for path in paths.split(os.pathsep)):
            loader = await load_kube_config(paths, context, configuration, persist_config=False)
            name, namespace = (
                loader.current_context["name"],
                loader.current_context["context"].get("namespace"),
            )
        elif OWN_NAMESPACE.exists() and not (kubeconfig or context):
            load_incluster_config(configuration)
            loader, name, namespace = None, "in-cluster", OWN_NAMESPACE.read_text().strip()
        else:
            raise FileNotFoundError("there is no such file. Set KUBECONFIG, or pass --kubeconfig")
        transport = ApiClient(configuration)
    except Exception as error:  # The library passes on whatever a malformed file makes it raise.
        raise KubeconfigError(f"The kubeconfig {paths} cannot be used: {error}.") from error
    async with transport:
        client = _RenewingClient(transport, loader)
        try:
            yield Login(client, name, namespace or "default", configuration.host)
        finally:
            await client.close()


class _RenewingClient(Client):
    """A wait can outlast a cloud's token, which lives for minutes."""

    def __init__(self, transport: ApiClient, loader: Any) -> None:
        super().__init__(transport)
        self._loader = loader

    async def request(
        self, method: str, path: str, body: object = None, query: Mapping[str, str] | None = None
    ) -> Manifest:
        try:
            return await super().request(method, path, body, query)
        except ApiError as error:
            await self._renew(error.code, error)
        return await super().request(method, path, body, query)

    async def changes(self, kind: Collection, namespace: str | None, **query: str) -> AsyncIterator[Manifest]:
        try:
            async for event in super().changes(kind, namespace, **query):
                yield event
        except ApiError as error:
            await self._renew(error.code, error)
            await self.request("GET", kind.root)  # It raises if the new token is no better.

    async def forward(self, pod: str, port: int) -> ClientWebSocketResponse[Any]:
        try:
            return await super().forward(pod, port)
        except WSServerHandshakeError as error:
            await self._renew(error.status, error)
        return await super().forward(pod, port)

    async def _renew(self, code: int, error: Exception) -> None:
        if code != HTTPStatus.UNAUTHORIZED or self._loader is None:
            raise error
        await self._loader.load_and_set(self._transport.configuration)
