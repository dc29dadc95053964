"""A client with a user's credentials, found where kubectl finds them."""

from __future__ import annotations

import logging
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path
from typing import Any

from aiohttp import ClientError, ClientSSLError, ClientWebSocketResponse, WSServerHandshakeError
from kubernetes.aio.client import ApiClient, Configuration
from kubernetes.aio.config import ConfigException, load_incluster_config

from batchline_operator.control.owned_objects import Manifest
from batchline_operator.kube.client import ApiError, Client, Collection
from batchline_operator.kube.login.credentials import Credentials
from batchline_operator.kube.login.kubeconfig import KubeconfigError, choose_context, files_to_read

OWN_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
NETWORK_ERRORS = (ClientError, ConnectionError, TimeoutError)


@dataclass(frozen=True)
class Login:
    client: Client
    context: str
    namespace: str
    host: str


def is_transient(error: BaseException) -> bool:
    """Whether a retry may cure this error: a busy or failing API server, or the network, but not TLS."""
    if isinstance(error, ApiError):
        return error.code == HTTPStatus.TOO_MANY_REQUESTS or error.code >= HTTPStatus.INTERNAL_SERVER_ERROR
    return isinstance(error, NETWORK_ERRORS) and not isinstance(error, ClientSSLError)


@asynccontextmanager
async def log_in(kubeconfig: str | None, context: str | None) -> AsyncIterator[Login]:
    """Connect with a kubeconfig's context or, failing that, with the service account of this pod."""
    configuration, credentials = Configuration(), None
    logging.getLogger("kubernetes").setLevel(logging.ERROR)
    if target := choose_context(files := files_to_read(kubeconfig), context):
        name, namespace, credentials = target.context, target.namespace, Credentials(target)
        await credentials.load_into(configuration)
    elif OWN_NAMESPACE.exists() and not kubeconfig:
        name, namespace = "in-cluster", OWN_NAMESPACE.read_text().strip()
        try:
            load_incluster_config(configuration)
        except ConfigException as error:
            raise KubeconfigError(
                f"it sets no context, and nor can the pod's account be used ({error})"
            ) from None
    elif any(file.exists() for file in files):
        raise KubeconfigError(
            "it has no current context. Pass --context, or run `kubectl config use-context`"
        )
    else:
        raise KubeconfigError(
            f"there is no file {' or '.join(map(str, files))}. Set KUBECONFIG, or pass --kubeconfig"
        )
    try:
        transport = ApiClient(configuration)
    except OSError as error:
        raise KubeconfigError(f"a certificate or key of the context {name} cannot be read: {error}") from None
    async with transport:
        client = _RenewingClient(transport, credentials)
        try:
            yield Login(client, name, namespace or "default", configuration.host)
        finally:
            await client.close()


class _RenewingClient(Client):
    """Reloads its credentials after a 401. A wait can outlast a cloud's token, which lasts minutes."""

    def __init__(self, transport: ApiClient, credentials: Credentials | None) -> None:
        super().__init__(transport)
        self._credentials = credentials

    async def request(
        self, method: str, path: str, body: object = None, query: Mapping[str, str] | None = None
    ) -> Manifest:
        try:
            return await super().request(method, path, body, query)
        except ApiError as error:
            await self._renew(error.code, error)
        return await super().request(method, path, body, query)

    async def watch(self, kind: Collection, namespace: str | None, **query: str) -> AsyncIterator[Manifest]:
        try:
            async for event in super().watch(kind, namespace, **query):
                yield event
        except ApiError as error:
            await self._renew(error.code, error)
            await self.request("GET", kind.root)  # It raises if the new token is no better.

    async def port_forward(self, pod: str, port: int) -> ClientWebSocketResponse[Any]:
        try:
            return await super().port_forward(pod, port)
        except WSServerHandshakeError as error:
            await self._renew(error.status, error)
        return await super().port_forward(pod, port)

    async def _renew(self, code: int, error: Exception) -> None:
        if code != HTTPStatus.UNAUTHORIZED or self._credentials is None:
            raise error
        await self._credentials.load_into(self._transport.configuration)
