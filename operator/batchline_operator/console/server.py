"""Serves the console's pages on loopback, and answers their requests with the user's credentials."""

from __future__ import annotations

import asyncio
import secrets
from collections.abc import AsyncIterator, Awaitable, Mapping
from contextlib import aclosing, asynccontextmanager
from dataclasses import asdict, replace
from http import HTTPStatus
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, quote

from aiohttp import web
from aiohttp.typedefs import Handler

from batchline.protocol import server_api as protocol
from batchline_operator.api.annotation_keys import RestartWith
from batchline_operator.api.kinds import KINDS, RUN_KINDS
from batchline_operator.api.validation import InvalidError, parse
from batchline_operator.console import guard, views
from batchline_operator.console.mirror import Mirror
from batchline_operator.control.resource import Run
from batchline_operator.remote import lookup, outline, reading, sending_requests
from batchline_operator.remote.downloading import download
from batchline_operator.remote.executions import executions_of
from batchline_operator.remote.session import (
    FAILURES,
    Session,
    UserError,
    checked_namespace,
    collection_of,
    explain,
)

STATIC = Path(__file__).with_name("static")
TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
RUN = f"/api/runs/{{kind:{'|'.join(RUN_KINDS)}}}/{{namespace}}/{{name}}"


@asynccontextmanager
async def serving(
    session: Session, namespace: str | None, port: int
) -> AsyncIterator[tuple[str, Awaitable[object]]]:
    """Yields the address, and something to await that raises if the cluster turns the user away."""
    for kind in KINDS:  # An error is better shown now than on an empty page.
        await session.client.request("GET", collection_of(kind).path(namespace), query={"limit": "1"})
    token, mirror = secrets.token_urlsafe(), Mirror(session, namespace)
    application = web.Application(middlewares=[guard.guard(token), _explained])
    application.on_response_prepare.append(guard.add_headers)
    application.add_routes(_Api(session, mirror).routes())
    runner = web.AppRunner(application, access_log=None, handler_cancellation=True, shutdown_timeout=0.1)
    following = [asyncio.create_task(mirror.follow(kind)) for kind in KINDS]
    try:
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", port).start()
        yield f"http://127.0.0.1:{runner.addresses[0][1]}/#token={token}", asyncio.gather(*following)
    finally:
        await runner.cleanup()
        for task in following:
            task.cancel()
        await asyncio.gather(*following, return_exceptions=True)


@web.middleware
async def _explained(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except (*FAILURES, InvalidError, ValueError) as error:
        refused = isinstance(error, UserError | InvalidError | ValueError)
        status = HTTPStatus.BAD_REQUEST if refused else HTTPStatus.BAD_GATEWAY
        return web.Response(
            text=explain(error),
            status=HTTPStatus.NOT_FOUND if isinstance(error, lookup.NotFoundError) else status,
        )


class _Api:
    def __init__(self, session: Session, mirror: Mirror) -> None:
        self._session, self._mirror = session, mirror

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/api/place", self._place),
            web.get("/api/overview", self._overview),
            web.get(RUN, self._run),
            web.get(f"{RUN}/executions", self._executions),
            web.get(f"{RUN}/failures", self._failures),
            web.post(f"{RUN}/{{request:stop|restart|abandon}}", self._request),
            web.get("/api/joblogs/{namespace}/{route:contents|attempts|text|search|file|zip}", self._joblog),
            web.get("/{file:[a-z.-]*}", _static),
        ]

    async def _place(self, _request: web.Request) -> web.Response:
        return web.json_response({"context": self._session.context, "namespace": self._mirror.namespace})

    async def _overview(self, request: web.Request) -> web.Response:
        mirror = self._mirror
        await mirror.filled()
        await mirror.newer_than(int(request.query.get("since", -1)))
        place = {"namespace": mirror.namespace, "version": mirror.version}
        return web.json_response(
            {**place, "trouble": mirror.trouble, **views.overview(mirror.resources.values())}
        )

    async def _run(self, request: web.Request) -> web.Response:
        run = await self._named(request)
        whole = outline.outline(run, self._mirror.jobs_of(run))
        await outline.add_progress(self._session, whole)
        return web.json_response({**views.page(whole), "trouble": self._mirror.trouble})

    async def _executions(self, request: web.Request) -> web.Response:
        """Also for a run that has been deleted."""
        session = replace(self._session, namespace=checked_namespace(request.match_info["namespace"]))
        try:
            run = await self._named(request)
        except lookup.NotFoundError:
            run = None
        return web.json_response(
            list(map(asdict, await executions_of(session, request.match_info["name"], run, 0)))
        )

    async def _failures(self, request: web.Request) -> web.Response:
        run = await self._named(request)
        reader, found = reading.Reader(self._session, run.namespace, 0), []
        for execution in await executions_of(self._session, run.name, run, 0):
            if execution.number == run.status.execution:
                found = await reader.causes(execution, reading.verdicts(run, self._mirror.jobs_of(run)))
        return web.json_response(
            [{**asdict(span), "label": span.label, "text": text} for span, text in found]
        )

    async def _request(self, request: web.Request) -> web.Response:
        session, body, verb = self._session, await request.json(), request.match_info["request"]
        run = lookup.run_of(await lookup.fresh_manifest(session, await self._named(request)))
        if not isinstance(body, dict) or [body.get("instance"), body.get("execution")] != [
            run.instance,
            run.status.execution,
        ]:
            raise UserError("It has moved on since you were asked to confirm. Look at it again.")
        if verb == "restart":
            options = parse(RestartWith, body.get("options", {}), "")
            answer = sending_requests.restart_answer(await sending_requests.restart(session, run, options))
        elif verb == "stop":
            answer = await sending_requests.stop(session, run, force=body.get("force") is True)
        else:
            answer = await sending_requests.abandon(session, run)
        return web.json_response({"message": answer})

    async def _joblog(self, request: web.Request) -> web.StreamResponse:
        route, namespace = request.match_info["route"], checked_namespace(request.match_info["namespace"])
        query: dict[str, Any] = parse_qs(request.rel_url.raw_query_string, errors="surrogateescape")
        query.pop("token", None)
        if name := query.pop("save", [""])[0]:
            async with aclosing(download(self._session, namespace, route, **query)) as blocks:
                return await _relay(request, blocks, name, {})
        async with self._session.joblogs[namespace].open(route, query) as reply:
            kept = (protocol.START_HEADER, protocol.SIZE_HEADER, "Content-Length")
            headers = {key: reply.headers[key] for key in kept if key in reply.headers}
            return await _relay(request, reply.content.iter_any(), route, headers)

    async def _named(self, request: web.Request) -> Run:
        await self._mirror.filled()
        return self._mirror.run(*(request.match_info[part] for part in ("kind", "namespace", "name")))


async def _relay(
    request: web.Request, blocks: AsyncIterator[bytes], name: str, headers: Mapping[str, str]
) -> web.StreamResponse:
    # Whatever an application wrote must never be taken for a page of ours.
    disposition = f"attachment; filename*=UTF-8''{quote(name, safe='', errors='replace')}"
    response = web.StreamResponse(
        headers={**headers, "Content-Type": "application/octet-stream", "Content-Disposition": disposition}
    )
    first = await anext(blocks, b"")  # A refusal comes now, while it can still be the reply.
    await response.prepare(request)
    try:
        await response.write(first)
        async for block in blocks:
            await response.write(block)
    except FAILURES:  # The browser must see a download that failed, not a short one.
        if request.transport:
            request.transport.abort()
    return response


async def _static(request: web.Request) -> web.Response:
    path = STATIC / (request.match_info["file"] or "index.html")
    if path.suffix not in TYPES or not path.is_file():
        raise web.HTTPNotFound
    return web.Response(body=path.read_bytes(), content_type=TYPES[path.suffix], charset="utf-8")
