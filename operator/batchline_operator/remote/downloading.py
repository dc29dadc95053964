"""Downloads from the store server that go on when the server is replaced."""

from __future__ import annotations

import hashlib
from collections.abc import AsyncGenerator
from contextlib import AsyncExitStack
from functools import partial
from http import HTTPStatus

from aiohttp import ClientResponse

from batchline.protocol import server_api
from batchline_operator.kube.store_server.client import Query, ServerError, UnreachableError
from batchline_operator.remote.session import Session
from batchline_operator.server.reading import VERSION_HEADER

# A new server may have to wait for its disk to move to another node.
REPLACEMENT_SECONDS = 420
FRUITLESS_TRIES = 5


class ChangedError(ServerError):
    def __init__(self) -> None:
        super().__init__(
            "The download was cut off, and what it had fetched has changed since. Start it again.",
            HTTPStatus.CONFLICT,
        )


async def download(
    session: Session, namespace: str, route: str, **query: Query
) -> AsyncGenerator[bytes, None]:
    """The whole reply to `text`, `file` or `zip`, with each byte once.

    After a cut, the server goes on from there if it knows that the bytes before are the same. If it starts
    again, they are compared here.
    """
    given, digest, tries, resume = 0, hashlib.sha256(), 0, dict[str, Query]()

    async def ask(stack: AsyncExitStack) -> ClientResponse:
        return await stack.enter_async_context(session.joblogs[namespace].open(route, query | resume))

    while True:
        stack = AsyncExitStack()
        reply = await session.patiently(partial(ask, stack), REPLACEMENT_SECONDS)
        at, again = int(reply.headers.get(server_api.START_HEADER, 0)), hashlib.sha256()
        try:
            async with stack:  # Leaving it turns a lost connection into UnreachableError.
                async for block in reply.content.iter_any():
                    seen = max(0, given - at)
                    old, new, at = block[:seen], block[seen:], at + len(block)
                    again.update(old)
                    if old and at >= given and again.digest() != digest.digest():
                        raise ChangedError
                    if new:
                        digest.update(new)
                        given, tries = at, 0
                        resume = {"start": given, "version": reply.headers.get(VERSION_HEADER, "")}
                        yield new
        except UnreachableError:
            if (tries := tries + 1) > FRUITLESS_TRIES:
                raise
        else:
            if at < given:
                raise ChangedError
            return
