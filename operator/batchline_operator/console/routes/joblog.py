"""The requests of the joblog's page."""

from __future__ import annotations

from contextlib import aclosing
from dataclasses import asdict
from typing import Any
from urllib.parse import parse_qs

from aiohttp import web

from batchline.protocol import server_api as protocol
from batchline_operator.console.routes.handling import (
    RUN_ROUTE,
    requested_run,
    session_of,
    stream_as_attachment,
)
from batchline_operator.remote import lookup
from batchline_operator.remote.downloading import download
from batchline_operator.remote.execution_logs import executions_of
from batchline_operator.remote.session import (
    checked_namespace,
)

routes = web.RouteTableDef()


@routes.get(f"{RUN_ROUTE}/executions")
async def _executions(request: web.Request) -> web.Response:
    """Reply with the run's executions that have joblogs, even if the run has been deleted."""
    session = session_of(request)
    try:
        run = await requested_run(request)
    except lookup.NotFoundError:
        run = None
    return web.json_response(
        list(map(asdict, await executions_of(session, request.match_info["name"], run, 0)))
    )


@routes.get("/api/joblogs/{namespace}/{route:contents|attempts|text|search|file|zip}")
async def _joblog(request: web.Request) -> web.StreamResponse:
    """Forward a read to the store server. With `save`, the reply is a download of that name."""
    route, namespace = request.match_info["route"], checked_namespace(request.match_info["namespace"])
    query: dict[str, Any] = parse_qs(request.rel_url.raw_query_string, errors="surrogateescape")
    query.pop("ticket", None)
    if name := query.pop("save", [""])[0]:
        async with aclosing(download(session_of(request), namespace, route, **query)) as blocks:
            return await stream_as_attachment(request, blocks, name, {})
    async with session_of(request).servers[namespace].open(route, query) as reply:
        kept = (protocol.START_HEADER, protocol.SIZE_HEADER, "Content-Length")
        headers = {key: reply.headers[key] for key in kept if key in reply.headers}
        return await stream_as_attachment(request, reply.content.iter_any(), route, headers)
