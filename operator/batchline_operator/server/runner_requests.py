"""Reading and checking a runner's request, for both runner_api.py and files_api.py."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Callable
from typing import Any, TypeVar

from aiohttp import web

from batchline.protocol import server_api, step_values
from batchline.protocol.task import AttemptKey
from batchline.volume import checkpoint
from batchline.volume.checkpoint import Checkpoint
from batchline_operator.server.dispatch import Dispatcher
from batchline_operator.store.attempts import OpenAttempt

T = TypeVar("T")

DISPATCHER = web.AppKey("dispatcher", Dispatcher)
RUNNER = web.RequestKey("runner", str)
BODY_SECONDS = 30
COMMIT_BYTES = checkpoint.BYTES + step_values.WIRE_BYTES


def attempt_key(request: web.Request) -> AttemptKey:
    return AttemptKey.from_json(json.loads(request.headers[server_api.ATTEMPT_HEADER]))


async def read_body(request: web.Request, limit: int) -> bytes:
    size = request.content_length
    if size is None or size > limit:
        raise web.HTTPRequestEntityTooLarge(limit, size or 0, text=f"This request may take {limit:,} bytes.")
    if not size:  # aiohttp treats a read of no bytes as a read past the end.
        return b""
    try:
        return await asyncio.wait_for(request.content.readexactly(size), BODY_SECONDS)
    except asyncio.IncompleteReadError:
        raise ConnectionError("the request was cut off") from None


async def run_on_attempt(request: web.Request, work: Callable[[OpenAttempt], T]) -> T:
    """Run `work` on the attempt that the request names, if the sender holds that attempt."""
    return await request.app[DISPATCHER].run_on_attempt(attempt_key(request), request[RUNNER], work)


def checked_checkpoint(data: Any) -> Checkpoint:
    """Parse a checkpoint. Raises one of MALFORMED, also if its counts could not go in a result."""
    parsed = Checkpoint.from_json(data)
    if parsed.items and not all(type(number) is int for number in vars(parsed.items).values()):
        raise ValueError("its counts are not integers")
    if len(json.dumps({**parsed.to_json(), "result": None})) > checkpoint.BYTES:
        raise ValueError(f"a checkpoint may take {checkpoint.BYTES:,} bytes")
    return parsed
