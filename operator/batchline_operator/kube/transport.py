"""Carries every request, watch and port-forward to the API server, with one context's credentials."""

from __future__ import annotations

import os
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from http import HTTPStatus
from typing import Any

from aiohttp import ClientResponse, ClientSession, ClientWebSocketResponse, WSServerHandshakeError
from yarl import URL

from batchline_operator.kube.login.credentials import Credential, Credentials, CredentialSource
from batchline_operator.kube.login.impersonation import Impersonation
from batchline_operator.kube.login.kubeconfig import ChosenContext, KubeconfigError, Named
from batchline_operator.kube.login.kubeconfig_fields import Cluster
from batchline_operator.kube.login.proxies import checked_proxy, proxy_from_environment, session_through

USER_AGENT = "batchline"  # Also the name of the field manager.
BUFFER_BYTES = 1 << 21  # A watch sends a whole object as one line.


class Transport:
    """After a 401 it renews the credential and sends once more. That is safe, since nothing was done."""

    def __init__(
        self,
        session: ClientSession,
        server: URL,
        tls_name: str,
        credentials: Credentials,
        impersonation: Sequence[tuple[str, str]],
    ) -> None:
        self.server, self._tls_name, self._session = server, tls_name, session
        self._credentials, self._impersonation = credentials, impersonation

    async def request(
        self, method: str, path: str, headers: Mapping[str, str], **settings: Any
    ) -> ClientResponse:
        """Send a request, with aiohttp's `settings`. The caller reads or closes the reply."""

        async def send(credential: Credential) -> ClientResponse:
            return await self._session.request(method, **self._common(path, headers, credential), **settings)

        reply = await send(credential := await self._credentials.current())
        if reply.status == HTTPStatus.UNAUTHORIZED:
            await reply.read()
            if renewed := await self._credentials.other_than(credential):
                return await send(renewed)
        return reply

    async def websocket(self, path: str, **settings: Any) -> ClientWebSocketResponse[Any]:
        async def send(credential: Credential) -> ClientWebSocketResponse[Any]:
            common = self._common(path, {}, credential)
            opened: ClientWebSocketResponse[Any] = await self._session.ws_connect(**common, **settings)
            return opened

        try:
            return await send(credential := await self._credentials.current())
        except WSServerHandshakeError as error:
            refused = error.status == HTTPStatus.UNAUTHORIZED
            if refused and (renewed := await self._credentials.other_than(credential)):
                return await send(renewed)
            raise

    def _common(self, path: str, headers: Mapping[str, str], credential: Credential) -> dict[str, Any]:
        # These are not the session's own headers, which aiohttp also sends to a proxy.
        sent = [("User-Agent", USER_AGENT), *self._impersonation, *headers.items()]
        if credential.authorization and not self.server.user:  # A name in the URL comes first in kubectl too.
            sent.append(("Authorization", credential.authorization))
        url, tls_name = str(self.server).rstrip("/") + path, self._tls_name or None
        return {"url": url, "headers": sent, "ssl": credential.tls, "server_hostname": tls_name}


@asynccontextmanager
async def open_transport(
    target: ChosenContext, impersonation: Impersonation | None = None, *, attended: bool = True
) -> AsyncIterator[Transport]:
    """Get the context's credentials, and yield its transport. If `attended`, an exec plugin may prompt."""
    cluster, server = target.cluster.fields, _server_of(target.cluster)
    if cluster.proxy_url:
        proxy: URL | None = checked_proxy(cluster.proxy_url, f"the proxy-url of {target.cluster.name}")
    else:
        proxy = proxy_from_environment(server, os.environ)
    acting_as = (impersonation or Impersonation()).headers(target.user.fields)
    secure = server.scheme == "https"
    credentials = Credentials(CredentialSource(target, attended=attended) if secure else None)
    try:
        await credentials.current()
        async with session_through(proxy, read_bufsize=BUFFER_BYTES) as session:
            yield Transport(
                session, server, cluster.tls_server_name if secure else "", credentials, acting_as
            )
    finally:
        await credentials.close()


def _server_of(cluster: Named[Cluster]) -> URL:
    """The server's URL, which may have a path. kubectl takes one without a scheme for http://."""
    if not (address := cluster.fields.server):
        raise KubeconfigError(f"the cluster {cluster.name} has no server")
    with suppress(ValueError):
        url = URL(address if "://" in address else f"http://{address}")
        if url.host and url.scheme in ("http", "https"):
            return url.with_query(None).with_fragment(None)
    raise KubeconfigError(f"the server of the cluster {cluster.name} is not a URL that begins with https://")
