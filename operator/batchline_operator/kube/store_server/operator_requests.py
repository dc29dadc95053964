"""Sends the operator's own requests to a namespace's store server, with its key and a time limit."""

from __future__ import annotations

import asyncio
from typing import Any

from batchline_operator.kube.cache import SERVER, Key
from batchline_operator.kube.client import Client
from batchline_operator.kube.informers import Informers
from batchline_operator.kube.store_server.client import ServerClients, ServerError

ANSWER_SECONDS = 20


class OperatorRequests:
    def __init__(self, client: Client, informers: Informers, servers: ServerClients, key: str) -> None:
        self._client, self._informers, self._servers, self._key = client, informers, servers, key

    def server_of(self, namespace: str) -> str | None:
        """The UID of the namespace's server pod, if that may answer."""
        server = self._informers.servers.cache.get(Key(SERVER, namespace))
        return server.uid if server and server.may_answer else None

    async def post(self, namespace: str, route: str, body: object) -> Any:
        """Send a request to a route below operator/. Raises ServerError, or NotLeadingError."""
        self._client.check_leading()
        if self.server_of(namespace) is None:
            raise ServerError("The store server is not running.")
        try:
            async with asyncio.timeout(ANSWER_SECONDS):
                return await self._servers[namespace].post(f"operator/{route}", body, self._key)
        except TimeoutError:
            raise ServerError("The store server does not answer.") from None
