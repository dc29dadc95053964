"""HTTP connections to a pod's loopback, through the API server's port-forward."""

from __future__ import annotations

import asyncio
import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from aiohttp import BaseConnector, ClientError, ClientWebSocketResponse, WSMsgType
from aiohttp.client_proto import ResponseHandler

DATA, ERRORS = b"\0", b"\1"
PORT_BYTES = 2  # Each channel begins by naming its port.
BLOCK_BYTES = 1 << 16


class Tunnel(BaseConnector):
    """An aiohttp connector that relays each connection through a port-forward.

    Each is a socket pair. No port is opened, so nobody else on this machine can use the tunnel.
    """

    def __init__(self, dial: Callable[[], Awaitable[ClientWebSocketResponse[Any]]]) -> None:
        super().__init__(keepalive_timeout=30)
        self._dial = dial
        self._relays: set[asyncio.Task[None]] = set()

    async def _create_connection(self, *_: Any, **__: Any) -> ResponseHandler:
        remote, (near, far) = await self._dial(), socket.socketpair()
        relay = asyncio.create_task(_relay(remote, far))
        self._relays.add(relay)
        relay.add_done_callback(self._relays.discard)
        return (await self._loop.create_connection(self._factory, sock=near))[1]

    async def drain(self) -> None:
        """Cancel the relays, and wait for them to end. Call it after closing."""
        for relay in self._relays:
            relay.cancel()
        await asyncio.gather(*self._relays, return_exceptions=True)


async def _relay(remote: ClientWebSocketResponse[Any], local: socket.socket) -> None:
    local.setblocking(False)
    halves = [asyncio.create_task(half(remote, local)) for half in (_copy_from_pod, _copy_to_pod)]
    try:
        await asyncio.wait(halves, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for half in halves:
            half.cancel()
        await asyncio.gather(*halves, return_exceptions=True)
        local.close()
        with suppress(ClientError, OSError):
            await remote.close()


async def _copy_from_pod(remote: ClientWebSocketResponse[Any], local: socket.socket) -> None:
    begun = set[bytes]()
    async for message in remote:
        if message.type is not WSMsgType.BINARY:
            return
        channel = message.data[:1]
        data = message.data[1 if channel in begun else 1 + PORT_BYTES :]
        begun.add(channel)
        if data and channel == ERRORS:
            return
        await asyncio.get_running_loop().sock_sendall(local, data)


async def _copy_to_pod(remote: ClientWebSocketResponse[Any], local: socket.socket) -> None:
    while data := await asyncio.get_running_loop().sock_recv(local, BLOCK_BYTES):
        await remote.send_bytes(DATA + data)
