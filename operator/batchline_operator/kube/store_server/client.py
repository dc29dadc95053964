"""An HTTP client for a namespace's store server, through a port-forward."""

from __future__ import annotations

import io
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from http import HTTPStatus
from typing import Any
from urllib.parse import urlencode

from aiohttp import (
    BaseConnector,
    ClientError,
    ClientResponse,
    ClientSession,
    ClientTimeout,
    WSServerHandshakeError,
)
from yarl import URL

from batchline.protocol import server_api
from batchline_operator.control import names
from batchline_operator.kube.client import PODS, Client
from batchline_operator.kube.network_errors import NOT_LOGGED_IN, describe_network_error
from batchline_operator.kube.store_server.tunnel import BLOCK_BYTES, Tunnel

SILENCE_SECONDS = 120
# A port-forward to a deleted pod may just fall silent. Downloads never pause for long, and can be resumed.
DOWNLOADS, DOWNLOAD_SILENCE_SECONDS = ("text", "file", "work_file", "zip"), 25

Query = str | int | Sequence[str]


class ServerError(Exception):
    """The store server refused a request, or could not be asked. `code` is an HTTP status."""

    def __init__(self, message: str, code: int = HTTPStatus.BAD_GATEWAY) -> None:
        super().__init__(message)
        self.code = code


class UnreachableError(ServerError):
    """The store server did not answer. A retry may well succeed."""


class ServerClient:
    def __init__(self, client: Client, namespace: str, connector: BaseConnector | None = None) -> None:
        """`connector` reaches the server in place of a port-forward."""
        self._namespace, path = namespace, PODS.path(namespace, names.SERVER)
        self._tunnel = Tunnel(lambda: client.port_forward(path, server_api.PORT))
        self._session = ClientSession(connector=connector or self._tunnel)

    async def close(self) -> None:
        await self._session.close()
        await self._tunnel.drain()

    async def get(self, route: str, **query: Query) -> Any:
        async with self.open(route, query) as reply:
            return await reply.json()

    async def post(self, route: str, body: object, key: str = "") -> Any:
        async with self.open(route, {}, body, key) as reply:
            return await reply.json()

    async def read(self, route: str, **query: Query) -> AsyncIterator[bytes]:
        async with self.open(route, query) as reply:
            async for block in reply.content.iter_chunked(BLOCK_BYTES):
                yield block

    @asynccontextmanager
    async def open(
        self, route: str, query: Mapping[str, Query], body: object = None, key: str = ""
    ) -> AsyncIterator[ClientResponse]:
        """Send a request, and yield its reply. It is a POST if there is a body. Raises ServerError."""
        # A file's name need not be UTF-8.
        url = URL(
            f"http://localhost/{route}?{urlencode(query, True, errors='surrogateescape')}", encoded=True
        )
        method, server = "GET" if body is None else "POST", f"the store server in {self._namespace}"
        silence = DOWNLOAD_SILENCE_SECONDS if route in DOWNLOADS else SILENCE_SECONDS
        timeout = ClientTimeout(total=None, connect=30, sock_read=silence)
        content: dict[str, Any] = {"data": io.BytesIO(body)} if isinstance(body, bytes) else {"json": body}
        try:
            async with self._session.request(
                method, url, **content, headers={server_api.KEY_HEADER: key}, timeout=timeout
            ) as reply:
                if reply.status != HTTPStatus.OK:
                    raise ServerError(f"The store server says: {await reply.text()}", reply.status)
                yield reply
        except WSServerHandshakeError as error:
            if error.status == HTTPStatus.UNAUTHORIZED:
                raise ServerError(NOT_LOGGED_IN, error.status) from error
            if error.status == HTTPStatus.FORBIDDEN:
                cure = "Ask for the role batchline-log-reader there."
                raise ServerError(f"You may not reach {server}. {cure}", error.status) from error
            raise UnreachableError(f"There is no answer from {server}: its pod is not running.") from error
        except (ClientError, TimeoutError) as error:
            raise UnreachableError(
                f"There is no answer from {server}: {describe_network_error(error)}."
            ) from error


class ServerClients:
    """A client for each namespace, made on first use."""

    def __init__(self, client: Client) -> None:
        self._client, self._open = client, dict[str, ServerClient]()

    def __getitem__(self, namespace: str) -> ServerClient:
        if namespace not in self._open:
            self._open[namespace] = ServerClient(self._client, namespace)
        return self._open[namespace]

    async def close(self, *namespaces: str) -> None:
        """Close the clients of these namespaces, or all clients if none is named."""
        for namespace in namespaces or [*self._open]:
            if client := self._open.pop(namespace, None):
                await client.close()
