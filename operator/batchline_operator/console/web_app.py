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
from batchline_operator.api.kinds import RUN_KINDS
from batchline_operator.api.requesters import checked_reason
from batchline_operator.api.validation import InvalidError, parse
from batchline_operator.console import access_control, views
from batchline_operator.console.resource_cache import ResourceCache
from batchline_operator.control.resource import Run
from batchline_operator.remote import joblog_reader, lookup, outline, sending_requests
from batchline_operator.remote.downloading import download
from batchline_operator.remote.execution_logs import executions_of
from batchline_operator.remote.session import (
    EXPECTED_ERRORS,
    Session,
    UserError,
    checked_namespace,
    collection_of,
    describe_error,
)

STATIC = Path(__file__).with_name("static")
CONTENT_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
RUN_ROUTE = f"/api/runs/{{kind:{'|'.join(RUN_KINDS)}}}/{{namespace}}/{{name}}"


@asynccontextmanager
async def serve_console(
    session: Session, namespace: str | None, port: int
) -> AsyncIterator[tuple[str, Awaitable[object]]]:
    """Serve the console while the context is open.

    Yields its address, and an awaitable that raises if a watch fails for good, as when access is denied.
    """
    kinds = await lookup.kinds_to_show(session, namespace)
    for kind in kinds:  # An error is better shown now than on an empty page.
        await session.client.request("GET", collection_of(kind).path(namespace), query={"limit": "1"})
    token, cache = secrets.token_urlsafe(), ResourceCache(session, namespace, kinds)
    application = web.Application(middlewares=[access_control.middleware(token), _errors_as_responses])
    application.on_response_prepare.append(access_control.add_headers)
    application.add_routes(_Api(session, cache).routes())
    runner = web.AppRunner(application, access_log=None, handler_cancellation=True, shutdown_timeout=0.1)
    watches = [asyncio.create_task(cache.watch(kind)) for kind in kinds]
    try:
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", port).start()
        yield f"http://127.0.0.1:{runner.addresses[0][1]}/#token={token}", asyncio.gather(*watches)
    finally:
        await runner.cleanup()
        for task in watches:
            task.cancel()
        await asyncio.gather(*watches, return_exceptions=True)


@web.middleware
async def _errors_as_responses(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except (*EXPECTED_ERRORS, InvalidError, ValueError) as error:
        refused = isinstance(error, UserError | InvalidError | ValueError)
        status = HTTPStatus.BAD_REQUEST if refused else HTTPStatus.BAD_GATEWAY
        return web.Response(
            text=describe_error(error),
            status=HTTPStatus.NOT_FOUND if isinstance(error, lookup.NotFoundError) else status,
        )


class _Api:
    """The handlers of the requests that the console's pages make."""

    def __init__(self, session: Session, cache: ResourceCache) -> None:
        self._session, self._cache = session, cache

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/api/place", self._place),
            web.get("/api/overview", self._overview),
            web.get(RUN_ROUTE, self._run),
            web.get(f"{RUN_ROUTE}/executions", self._executions),
            web.get(f"{RUN_ROUTE}/failures", self._failures),
            web.post(f"{RUN_ROUTE}/{{request:stop|restart|abandon}}", self._request),
            web.get("/api/joblogs/{namespace}/{route:contents|attempts|text|search|file|zip}", self._joblog),
            web.get("/{file:[a-z.-]*}", _static),
        ]

    async def _place(self, _request: web.Request) -> web.Response:
        """Reply with the kubeconfig context and the namespace that the console shows."""
        return web.json_response({"context": self._session.context, "namespace": self._cache.namespace})

    async def _overview(self, request: web.Request) -> web.Response:
        cache = self._cache
        await cache.wait_until_synced()
        await cache.wait_for_change(int(request.query.get("since", -1)))
        place = {"namespace": cache.namespace, "version": cache.version}
        return web.json_response(
            {**place, "trouble": cache.trouble, **views.overview(cache.resources.values())}
        )

    async def _run(self, request: web.Request) -> web.Response:
        run = await self._requested_run(request)
        run_outline = outline.build_outline(run, self._cache.jobs_of(run))
        await outline.add_progress(self._session, run_outline)
        return web.json_response({**views.run_page(run_outline), "trouble": self._cache.trouble})

    async def _executions(self, request: web.Request) -> web.Response:
        """Reply with the run's executions that have joblogs, even if the run has been deleted."""
        session = replace(self._session, namespace=checked_namespace(request.match_info["namespace"]))
        try:
            run = await self._requested_run(request)
        except lookup.NotFoundError:
            run = None
        return web.json_response(
            list(map(asdict, await executions_of(session, request.match_info["name"], run, 0)))
        )

    async def _failures(self, request: web.Request) -> web.Response:
        run = await self._requested_run(request)
        reader, found = joblog_reader.JoblogReader(self._session, run.namespace, 0), []
        for execution in await executions_of(self._session, run.name, run, 0):
            if execution.number == run.status.execution:
                found = await reader.failure_excerpts(
                    execution, joblog_reader.step_failures(run, self._cache.jobs_of(run))
                )
        return web.json_response(
            [{**asdict(span), "label": span.label, "text": text} for span, text in found]
        )

    async def _request(self, request: web.Request) -> web.Response:
        """Stop, restart or abandon a run, if it is still in the execution that the user confirmed."""
        session, body, verb = self._session, await request.json(), request.match_info["request"]
        run = lookup.run_of(await lookup.refetch_manifest(session, await self._requested_run(request)))
        if not isinstance(body, dict) or [body.get("instance"), body.get("execution")] != [
            run.instance,
            run.status.execution,
        ]:
            raise UserError("It has moved on since you were asked to confirm. Look at it again.")
        session = replace(session, reason=_reason_in(body))
        if verb == "restart":
            options = parse(RestartWith, body.get("options", {}), "")
            answer = sending_requests.describe_restart(await sending_requests.restart(session, run, options))
        elif verb == "stop":
            answer = await sending_requests.stop(session, run, force=body.get("force") is True)
        else:
            answer = await sending_requests.abandon(session, run)
        return web.json_response({"message": answer})

    async def _joblog(self, request: web.Request) -> web.StreamResponse:
        """Forward a read to the store server. With `save`, the reply is a download of that name."""
        route, namespace = request.match_info["route"], checked_namespace(request.match_info["namespace"])
        query: dict[str, Any] = parse_qs(request.rel_url.raw_query_string, errors="surrogateescape")
        query.pop("token", None)
        if name := query.pop("save", [""])[0]:
            async with aclosing(download(self._session, namespace, route, **query)) as blocks:
                return await _stream_as_attachment(request, blocks, name, {})
        async with self._session.servers[namespace].open(route, query) as reply:
            kept = (protocol.START_HEADER, protocol.SIZE_HEADER, "Content-Length")
            headers = {key: reply.headers[key] for key in kept if key in reply.headers}
            return await _stream_as_attachment(request, reply.content.iter_any(), route, headers)

    async def _requested_run(self, request: web.Request) -> Run:
        await self._cache.wait_until_synced()
        return self._cache.run(*(request.match_info[part] for part in ("kind", "namespace", "name")))


def _reason_in(body: Mapping[str, object]) -> str:
    reason = body.get("reason", "")
    if not isinstance(reason, str):
        raise UserError("The reason must be text.")
    try:
        return checked_reason(reason)
    except ValueError as error:
        raise UserError(f"The reason is too long: {error}.") from None


async def _stream_as_attachment(
    request: web.Request, blocks: AsyncIterator[bytes], name: str, headers: Mapping[str, str]
) -> web.StreamResponse:
    # The browser must never render what an application wrote as a page of the console.
    disposition = f"attachment; filename*=UTF-8''{quote(name, safe='', errors='replace')}"
    response = web.StreamResponse(
        headers={**headers, "Content-Type": "application/octet-stream", "Content-Disposition": disposition}
    )
    first = await anext(blocks, b"")  # Before the headers are sent, so an error can still be the reply.
    await response.prepare(request)
    try:
        await response.write(first)
        async for block in blocks:
            await response.write(block)
    except EXPECTED_ERRORS:  # The browser must see a download that failed, not a short one.
        if request.transport:
            request.transport.abort()
    return response


async def _static(request: web.Request) -> web.Response:
    path = STATIC / (request.match_info["file"] or "index.html")
    if path.suffix not in CONTENT_TYPES or not path.is_file():
        raise web.HTTPNotFound
    return web.Response(body=path.read_bytes(), content_type=CONTENT_TYPES[path.suffix], charset="utf-8")
