"""Downloads from the store server, which resume if the server is replaced."""

from __future__ import annotations

import hashlib
from collections.abc import AsyncGenerator
from contextlib import AsyncExitStack
from functools import partial
from http import HTTPStatus

from aiohttp import ClientResponse

from batchline.protocol import server_api
from batchline_operator.kube.store_server.client import Query, ServerClient, ServerError, UnreachableError
from batchline_operator.remote.session import Session
from batchline_operator.remote.work_access import WorkKey
from batchline_operator.server.reading import VERSION_HEADER

# A new server may have to wait for its disk to move to another node.
REPLACEMENT_SECONDS = 420
RETRIES_WITHOUT_PROGRESS = 5


class DownloadChangedError(ServerError):
    """An interrupted download cannot resume, because the bytes already delivered have changed."""

    def __init__(self) -> None:
        super().__init__(
            "The download was cut off, and what it had fetched has changed since. Start it again.",
            HTTPStatus.CONFLICT,
        )


async def download(
    session: Session, namespace: str, route: str, key: WorkKey | None = None, /, **query: Query
) -> AsyncGenerator[bytes, None]:
    """Yield the whole reply to `text`, `zip` or a file's route, each byte once, across lost connections.

    The server resumes at the break if it knows that the earlier bytes are unchanged. If it starts from the
    beginning instead, the repeated bytes are compared here with those already delivered.
    """
    delivered, digest, tries, resume = 0, hashlib.sha256(), 0, dict[str, Query]()

    while True:
        stack = AsyncExitStack()
        open_reply = partial(_open, stack, session.servers[namespace], route, query | resume)
        attempt = partial(key.use, open_reply) if key else partial(open_reply, "")
        reply = await session.with_retries(attempt, REPLACEMENT_SECONDS)
        position, resent_digest = int(reply.headers.get(server_api.START_HEADER, 0)), hashlib.sha256()
        try:
            async with stack:  # Leaving the stack turns a lost connection into UnreachableError.
                async for block in reply.content.iter_any():
                    seen = max(0, delivered - position)
                    old, new, position = block[:seen], block[seen:], position + len(block)
                    resent_digest.update(old)
                    if old and position >= delivered and resent_digest.digest() != digest.digest():
                        raise DownloadChangedError
                    if new:
                        digest.update(new)
                        delivered, tries = position, 0
                        resume = {"start": delivered, "version": reply.headers.get(VERSION_HEADER, "")}
                        yield new
        except UnreachableError:
            if (tries := tries + 1) > RETRIES_WITHOUT_PROGRESS:
                raise
        else:
            if position < delivered:
                raise DownloadChangedError
            return


async def _open(
    stack: AsyncExitStack, server: ServerClient, route: str, query: dict[str, Query], key: str
) -> ClientResponse:
    return await stack.enter_async_context(server.open(route, query, key=key))
