"""The routes for reading and removing joblogs, served on loopback. docs/store-server.md lists them."""

from __future__ import annotations

import asyncio
import json
import os
import re
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import date
from functools import partial
from http import HTTPStatus
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import parse_qs

from aiohttp import web

from batchline.protocol import server_api
from batchline.protocol.report import storable
from batchline.volume import layout
from batchline_operator.api.trail import TrailQuery
from batchline_operator.server.reading import VERSION_HEADER, archive, contents, live
from batchline_operator.server.reading.catalogue import Catalogue, UnlabelledError
from batchline_operator.server.reading.joblog_lines import JoblogLines
from batchline_operator.server.reading.streams import LONGEST_LINE_BYTES
from batchline_operator.server.reading.tree import (
    BLOCK_BYTES,
    Tree,
    UnreadableError,
    blocks_of,
    is_absence,
    names_in,
)
from batchline_operator.server.work_keys import WorkOf
from batchline_operator.store import audit_trail, trail_search

T = TypeVar("T")
Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]

THREADS = 4
LONGEST_WAIT_SECONDS = 20
POLL_SECONDS = 0.1
BLOCK_SECONDS = 1
REQUEST_LINE_BYTES = 1 << 20
"""A request for a zip names each of its joblogs, and a chain has hundreds."""
LOOPBACK = re.compile(r"(localhost|127\.0\.0\.1)(:\d+)?")


def add_routes(app: web.Application, volume: Path, namespace: str, claim: str, work_of: WorkOf) -> None:
    api = _Api(Tree(volume), namespace, claim, work_of)
    app.middlewares.append(_check_host)
    app.on_response_prepare.append(_forbid_sniffing)
    app.on_cleanup.append(api.close)
    of_text = (api.attempts, api.branches, api.text, api.lines, api.matches, api.requests)
    of_files = (api.executions, api.contents, api.file, api.zip, api.work_files, api.work_file)
    for handler in (*of_text, *of_files, api.audit, api.schedule_runs, api.instances, api.usage):
        app.router.add_get(f"/{handler.__name__}", _errors_as_statuses(handler), allow_head=False)
    app.router.add_post("/progress", _errors_as_statuses(api.progress))
    app.router.add_post("/operator/remove", _errors_as_statuses(api.remove))


@web.middleware
async def _check_host(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Refuse any Host but loopback.

    A page in a browser could otherwise reach someone's `kubectl port-forward`, by DNS rebinding.
    """
    if not LOOPBACK.fullmatch(request.headers.get("Host", "")):
        raise web.HTTPForbidden(text="the host must be localhost")
    return await handler(request)


async def _forbid_sniffing(_: web.Request, reply: web.StreamResponse) -> None:
    reply.headers["X-Content-Type-Options"] = "nosniff"


def _errors_as_statuses(handler: Handler) -> Handler:
    async def handle(request: web.Request) -> web.StreamResponse:
        try:
            return await handler(request)
        except (AttributeError, KeyError, OverflowError, RecursionError, TypeError, ValueError) as error:
            status, cause = HTTPStatus.BAD_REQUEST, f"bad request: {error}"
        except UnlabelledError as error:
            status, cause = HTTPStatus.CONFLICT, str(error)
        except PermissionError as error:
            status, cause = HTTPStatus.FORBIDDEN, str(error)
        except OSError as error:
            status = HTTPStatus.NOT_FOUND if is_absence(error) else HTTPStatus.INTERNAL_SERVER_ERROR
            cause = str(error)
        return web.Response(status=status, text=storable(cause))

    return handle


class _Query:
    def __init__(self, request: web.Request) -> None:
        # A file's name need not be UTF-8.
        self.lists = parse_qs(request.rel_url.raw_query_string, errors="surrogateescape")

    def text(self, name: str, default: str | None = None) -> str:
        return self.lists[name][0] if default is None else self.lists.get(name, [default])[0]

    def number(self, name: str, default: int = 0) -> int:
        return int(self.text(name, str(default)))


class _Api:
    """The handlers, most of them named after their paths.

    They touch the volume only in threads of their own, so that no reader holds up a runner's commit.
    """

    def __init__(self, tree: Tree, namespace: str, claim: str, work_of: WorkOf) -> None:
        self._tree, self._catalogue, self._work_of = tree, Catalogue(tree, namespace, claim), work_of
        self._trail = audit_trail.folder_of(tree.root, namespace)
        self._threads = ThreadPoolExecutor(THREADS, "reading")
        self._remover = ThreadPoolExecutor(1, "removing")  # One removal can take minutes.
        self._lines = JoblogLines(tree, self._catalogue, self._threads)

    async def close(self, _: web.Application) -> None:
        self._lines.close()
        for threads in (self._threads, self._remover):
            threads.shutdown(wait=False, cancel_futures=True)

    async def executions(self, request: web.Request) -> web.Response:
        query = _Query(request)
        since = query.number("quietSince") if "quietSince" in query.lists else None
        name, unlabelled = query.text("name", ""), "unlabelled" in query.lists
        return await self._json(lambda: self._catalogue.executions(name, since, unlabelled=unlabelled))

    async def contents(self, request: web.Request) -> web.StreamResponse:
        query = _Query(request)
        limit = query.number("files") if "files" in query.lists else None
        pieces = contents.contents_json(self._tree, self._catalogue, query.text("joblog"), limit)
        return await self._send(request, pieces, {"Content-Type": "application/json"})

    async def attempts(self, request: web.Request) -> web.Response:
        attempts = await self._lines.attempts(await self._folder(_Query(request).text("joblog")))
        return await self._json(lambda: attempts)

    async def branches(self, request: web.Request) -> web.Response:
        joblogs = _Query(request).lists["joblog"]
        found = {joblog: await self._lines.branches(await self._folder(joblog)) for joblog in joblogs}
        return await self._json(lambda: found)

    async def text(self, request: web.Request) -> web.StreamResponse:
        """Send joblog text. A negative `start` counts from the end. With `wait`, hold the reply for more."""
        query = _Query(request)
        open_stream = partial(
            self._lines.stream, await self._folder(query.text("joblog")), query.text("branch", "")
        )
        start = query.number("start")
        deadline = time.monotonic() + min(query.number("wait"), LONGEST_WAIT_SECONDS)
        stream = await self._in_thread(open_stream)
        while stream.size <= start and time.monotonic() < deadline and request.transport:
            await asyncio.sleep(POLL_SECONDS)
            stream = await self._in_thread(open_stream)
        start = max(0, stream.size + start) if start < 0 else min(start, stream.size)
        end = min(start + max(0, query.number("length", stream.size)), stream.size)
        headers = {
            "Content-Type": "text/plain; charset=utf-8",
            server_api.START_HEADER: str(start),
            server_api.SIZE_HEADER: str(stream.size),
        }
        return await self._send(request, stream.read(start, end), headers, end - start)

    async def lines(self, request: web.Request) -> web.StreamResponse:
        query = _Query(request)
        folder, branch = await self._folder(query.text("joblog")), query.text("branch", "")
        first, count, wanted = query.number("first", 1), query.number("count", 100), query.text("text", "")
        pieces = await self._lines.lines_json(
            folder, branch, first, count, wanted, whole="whole" in query.lists
        )
        return await self._send(request, pieces, {"Content-Type": "application/json"})

    async def matches(self, request: web.Request) -> web.Response:
        query = _Query(request)
        folder, branch = await self._folder(query.text("joblog")), query.text("branch", "")
        wanted, line = query.text("text"), query.number("line", 1)
        found = await self._lines.matches(folder, wanted, branch, line, only="only" in query.lists)
        return await self._json(lambda: found)

    async def file(self, request: web.Request) -> web.StreamResponse:
        folder = await self._folder(_Query(request).text("joblog"))
        return await self._send_file(request, f"{folder}/{layout.PRINT_FILES}")

    async def work_file(self, request: web.Request) -> web.StreamResponse:
        return await self._send_file(request, str(layout.work_folder(self._work_of(request))))

    async def work_files(self, request: web.Request) -> web.StreamResponse:
        pieces = contents.files_json(self._tree, str(layout.work_folder(self._work_of(request))))
        return await self._send(request, pieces, {"Content-Type": "application/json"})

    async def _send_file(self, request: web.Request, folder: str) -> web.StreamResponse:
        """Send the folder's file `path`: from `start` if it is still of that `version`, or else whole."""
        query = _Query(request)
        path = f"{folder}/{query.text('path')}"
        with await self._in_thread(lambda: self._tree.open(path)) as file:
            stats = await self._in_thread(lambda: os.fstat(file.fileno()))
            version = f"{stats.st_ino}.{stats.st_size}.{stats.st_ctime_ns}"
            start = query.number("start") if query.text("version", version) == version else 0
            start = file.seek(min(max(0, start), stats.st_size))
            headers = {
                "Content-Type": "application/octet-stream",
                server_api.START_HEADER: str(start),
                VERSION_HEADER: version,
            }
            return await self._send(request, blocks_of(file, stats.st_size), headers, stats.st_size - start)

    async def zip(self, request: web.Request) -> web.StreamResponse:
        """Send whole executions or, with a folder's name in `printed` for each, only their print files."""
        lists = _Query(request).lists
        whole = [await self._folder(joblog) for joblog in lists["joblog"]]
        folders = [(each, each.partition("/")[2]) for each in whole]
        if "printed" in lists:
            named = zip(whole, map(names_in, lists["printed"]), strict=True)
            folders = [(f"{each}/{layout.PRINT_FILES}", "/".join(top)) for each, top in named]
        return await self._send(
            request, archive.zipped(self._tree, folders), {"Content-Type": "application/zip"}
        )

    async def requests(self, request: web.Request) -> web.Response:
        path = f"{await self._folder(_Query(request).text('joblog'))}/{layout.REQUESTS}"
        return await self._json(
            lambda: self._tree.head(path, LONGEST_LINE_BYTES).decode(errors="replace").splitlines()
        )

    async def audit(self, request: web.Request) -> web.StreamResponse:
        lines = trail_search.search(self._trail, TrailQuery.model_validate(dict(request.query)))
        return await self._send(request, lines, {"Content-Type": "application/x-ndjson"})

    async def schedule_runs(self, request: web.Request) -> web.StreamResponse:
        query = _Query(request)
        since, first, last = (date.fromisoformat(query.text(name)) for name in ("since", "first", "last"))
        lines = trail_search.runs_of_schedule(self._trail, query.text("name"), since, (first, last))
        return await self._send(request, lines, {"Content-Type": "application/x-ndjson"})

    async def instances(self, _: web.Request) -> web.Response:
        return await self._json(self._catalogue.instances)

    async def usage(self, _: web.Request) -> web.Response:
        return await self._json(self._catalogue.usage)

    async def progress(self, request: web.Request) -> web.Response:
        wanted = json.loads(await request.read())

        def find(instance: str, *work: Any) -> object:
            with suppress(UnreadableError, ValueError):
                if self._catalogue.has_records(instance):
                    return live.progress(self._tree, instance, *work)
            return {}

        return await self._json(lambda: [find(*work) for work in wanted])

    async def remove(self, request: web.Request) -> web.Response:
        """Remove joblogs and instances, for the operator. Answers with what could not be removed, and why."""
        wanted = json.loads(await request.read())
        loop = asyncio.get_running_loop()
        return web.json_response(await loop.run_in_executor(self._remover, self._remove, wanted))

    def _remove(self, wanted: Mapping[str, Any]) -> dict[str, str]:
        removals: dict[str, Callable[[], None]] = {
            **{name: partial(self._catalogue.purge, name) for name in wanted.get("joblogs", ())},
            **{name: partial(self._catalogue.remove_instance, name) for name in wanted.get("instances", ())},
        }
        failures = {}
        for name, remove in removals.items():
            try:
                remove()
            except (OSError, ValueError, RecursionError) as error:
                failures[name] = str(error)
        self._catalogue.remove_empty_days()
        return failures

    async def _folder(self, joblog: str) -> str:
        return await self._in_thread(lambda: self._catalogue.own_folder(joblog))

    async def _in_thread(self, work: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._threads, work)

    async def _json(self, answer: Callable[[], object]) -> web.Response:
        return web.json_response(text=await self._in_thread(lambda: json.dumps(answer())))

    async def _send(
        self,
        request: web.Request,
        pieces: Iterator[bytes],
        headers: Mapping[str, str],
        size: int | None = None,
    ) -> web.StreamResponse:
        """Stream a reply, holding no thread for a slow reader.

        A reply that fails midway is cut off, so that its reader can tell.
        """
        take = partial(self._in_thread, partial(_next_block, pieces))
        reply, sent, block = web.StreamResponse(headers=headers), 0, await take()
        reply.content_length = size
        try:
            await reply.prepare(request)
            while block:
                await reply.write(block)
                sent, block = sent + len(block), await take()
            if size is not None and sent < size:
                raise OSError("the file has shrunk")
        except OSError:
            if request.transport:
                request.transport.close()
        return reply


def _next_block(pieces: Iterator[bytes]) -> bytearray:
    """Join the next pieces into a block, which is empty at the end.

    A block is returned part full after a while, so that slow work keeps its reader and shares the threads.
    """
    block, deadline = bytearray(), time.monotonic() + BLOCK_SECONDS
    for piece in pieces:
        block += piece
        if len(block) >= BLOCK_BYTES or (block and time.monotonic() > deadline):
            break
    return block
