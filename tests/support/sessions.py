"""A user's session with a test's store server."""

from contextlib import asynccontextmanager

from aiohttp import BaseConnector

from batchline_operator.kube.store_server.client import ServerClient
from batchline_operator.remote.session import Session


@asynccontextmanager
async def session_with(server, client=None):
    """A session that reaches the server directly, with only the port-forward left out."""

    class Direct(BaseConnector):
        async def _create_connection(self, *_, **__):
            return (await self._loop.create_connection(self._factory, "127.0.0.1", server.port))[1]

    joblogs = ServerClient(None, "default", Direct())
    try:
        yield Session(client, {"default": joblogs}, "", "default", "", print)
    finally:
        await joblogs.close()
