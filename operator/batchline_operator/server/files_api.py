"""The routes by which runners fetch and publish files. A request holds a thread for one block at a time."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Callable, Generator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import IO, TypeVar

from aiohttp import web

from batchline.protocol.file_transfer import BLOCK_BYTES, FETCH_BYTES, FileEntry
from batchline.protocol.server_api import VERSION
from batchline_operator.server.runner_requests import (
    BODY_SECONDS,
    COMMIT_BYTES,
    DISPATCHER,
    checked_checkpoint,
    read_body,
    run_on_attempt,
)
from batchline_operator.store.attempts import OpenAttempt
from batchline_operator.store.files import publishing
from batchline_operator.store.files.fetching import FileView
from batchline_operator.store.files.publish_paths import PublishPaths
from batchline_operator.store.files.staging import Upload, check_room

T = TypeVar("T")

SEND_BYTES = 1 << 18
MARK_BYTES = 100

routes = web.RouteTableDef()


@routes.post(f"/{VERSION}/list-files")
async def _list_files(request: web.Request) -> web.StreamResponse:
    attempt = await _attempt(request)
    listing = await _with_work_folder_lock(request, attempt, FileView(_volume(request), attempt.task).listing)
    return await _stream(request, _blocks(listing))


@routes.post(f"/{VERSION}/mark-written")
async def _mark_written(request: web.Request) -> web.Response:
    await read_body(request, MARK_BYTES)
    return web.json_response(
        await run_on_attempt(request, lambda each: FileView(_volume(request), each.task).mark())
    )


@routes.post(f"/{VERSION}/list-written")
async def _list_written(request: web.Request) -> web.StreamResponse:
    attempt = await _attempt(request)
    numbers = [_number(request, name) for name in ("partition", "start", "end")]
    listing = partial(FileView(_volume(request), attempt.task).listing_of_written, *numbers)
    return await _stream(request, _blocks(await _with_work_folder_lock(request, attempt, listing)))


@routes.post(f"/{VERSION}/fetch-files")
async def _fetch_files(request: web.Request) -> web.StreamResponse:
    attempt = await _attempt(request)
    wanted = map(FileEntry.decode, (await read_body(request, FETCH_BYTES)).splitlines())
    return await _stream(request, FileView(_volume(request), attempt.task).contents(wanted))


@routes.post(f"/{VERSION}/check-room")
async def _check_room(request: web.Request) -> web.Response:
    """Refuse if the volume lacks room for a large upload.

    A runner asks first, since it would not see an upload's refusal until it had sent everything.
    """
    await run_on_attempt(request, lambda _: check_room(_volume(request), int(request.query["bytes"])))
    return web.json_response(None)


@routes.post(f"/{VERSION}/stage-files")
async def _stage_files(request: web.Request) -> web.Response:
    attempt, volume = await _attempt(request), _volume(request)
    begin = partial(Upload, volume, PublishPaths.of(volume, attempt.task), _number(request, "serial"))
    upload = await _in_thread(request, attempt, begin)
    try:
        while pieces := await _next_block(request):
            await _in_thread(request, attempt, partial(upload.receive, pieces))
        await _in_thread(request, attempt, upload.finish)
    finally:
        await asyncio.to_thread(upload.close)
    return web.json_response(None)


@routes.post(f"/{VERSION}/publish-files")
async def _publish_files(request: web.Request) -> web.StreamResponse:
    attempt, number, serial = await _attempt(request), _number(request, "number"), _number(request, "serial")
    body = json.loads(await read_body(request, COMMIT_BYTES))
    progress = None if body is None else checked_checkpoint(body)
    publish = partial(publishing.publish, _volume(request), attempt.task, number, serial, progress)
    return await _stream(request, _blocks(await _with_work_folder_lock(request, attempt, publish)))


async def _next_block(request: web.Request) -> list[bytes]:
    """Read the next block of the request's body, or nothing at its end.

    It stays in the pieces that it came in, since joining them would be another copy.
    """
    pieces, size = [], 0
    async with asyncio.timeout(BODY_SECONDS):
        while size < BLOCK_BYTES and (piece := await request.content.readany()):
            pieces.append(piece)
            size += len(piece)
    return pieces


async def _attempt(request: web.Request) -> OpenAttempt:
    return await run_on_attempt(request, lambda attempt: attempt)


def _volume(request: web.Request) -> Path:
    return request.app[DISPATCHER].store.volume


def _number(request: web.Request, name: str) -> int:
    if not 0 <= (number := int(request.query[name])) < 2**63:
        raise ValueError(f"its {name} is out of range")
    return number


async def _with_work_folder_lock(request: web.Request, attempt: OpenAttempt, work: Callable[[], T]) -> T:
    """Run work that locks the work folder, so that a job's partitions wait without a thread each."""
    async with request.app[DISPATCHER].work_folder_lock(attempt.task.work):
        return await _in_thread(request, attempt, work)


async def _in_thread(request: web.Request, attempt: OpenAttempt, work: Callable[[], T]) -> T:
    """Run work in a thread without the step's lock, so that the joblog goes on meanwhile.

    A fence shows as a missing folder, so after an OSError the attempt is checked again.
    """
    try:
        return await asyncio.to_thread(work)
    except OSError as error:
        await _attempt(request)
        await request.app[DISPATCHER].report_if_full(attempt.task.key, error)
        raise


def _blocks(file: IO[bytes]) -> Generator[bytes, None, None]:
    with file:
        yield from iter(partial(file.read, BLOCK_BYTES), b"")


async def _stream(request: web.Request, pieces: Generator[bytes, None, None]) -> web.StreamResponse:
    def gather() -> tuple[bytes, bool]:
        """Join the next pieces into one block. Also returns whether more may follow."""
        found, size = [], 0
        for piece in pieces:
            found.append(piece)
            if (size := size + len(piece)) >= SEND_BYTES:
                return b"".join(found), True
        return b"".join(found), False

    with closing(pieces):
        data, has_more = await asyncio.to_thread(gather)
        if not has_more:
            return web.Response(body=data)
        reply = web.StreamResponse()
        await reply.prepare(request)
        try:
            while data:
                await asyncio.wait_for(reply.write(data), BODY_SECONDS)
                data, _ = await asyncio.to_thread(gather)
        except Exception:  # Too late to refuse. The runner is refused when it asks for the rest.
            if request.transport:
                request.transport.abort()
        return reply
