"""The requests of the joblog's page, and downloads from the store server."""

from __future__ import annotations

from contextlib import aclosing
from typing import Any
from urllib.parse import parse_qs

from aiohttp import web

from batchline_operator.console import joblog_view
from batchline_operator.console.routes.handling import (
    RUN_ROUTE,
    answered_soon,
    cache_of,
    requested_run,
    session_of,
    stream_as_attachment,
)
from batchline_operator.control.resource import Run
from batchline_operator.remote.downloading import download
from batchline_operator.remote.execution_logs import ExecutionLogs
from batchline_operator.remote.lookup import NotFoundError
from batchline_operator.remote.outdated_server import explained_if_outdated

routes = web.RouteTableDef()


@routes.get(f"{RUN_ROUTE}/joblog")
@answered_soon
async def _page(request: web.Request) -> web.Response:
    """Reply with the stream at an address and the others to choose from, even if the run has been deleted."""
    address = joblog_view.Address.from_query(request.query)
    run, executions = await _run_and_executions(request)
    jobs = cache_of(request).jobs_of(run) if run else {}
    page = joblog_view.JoblogPage(session_of(request), run, jobs, executions)
    return web.json_response(await page.at(address))


@routes.get(f"{RUN_ROUTE}/joblog/zip")
async def _zip(request: web.Request) -> web.StreamResponse:
    number = joblog_view.Address.from_query(request.query).execution
    for execution in (await _run_and_executions(request))[1]:
        if execution.number == number:
            name, joblogs = f"{execution.instance}.execution.{number}.zip", execution.joblogs
            return await _download(request, "zip", {"joblog": [each.path for each in joblogs]}, name)
    raise NotFoundError(f"Execution {number} has no joblog.")


@routes.get("/api/joblogs/{namespace}/{route:lines|matches}")
async def _read(request: web.Request) -> web.Response:
    session = session_of(request)
    with explained_if_outdated(session.namespace):
        async with session.servers[session.namespace].open(
            request.match_info["route"], request.query
        ) as reply:
            return web.json_response(body=await reply.read())


@routes.get("/api/joblogs/{namespace}/{route:text|file|zip}")
async def _save(request: web.Request) -> web.StreamResponse:
    """Reply with a download whose name is `save`."""
    # A file's name need not be UTF-8.
    query: dict[str, Any] = parse_qs(request.rel_url.raw_query_string, errors="surrogateescape")
    route = request.match_info["route"]
    name, _ = query.pop("save", [route])[0], query.pop("ticket", None)
    return await _download(request, route, query, name)


async def _download(request: web.Request, route: str, query: dict[str, Any], name: str) -> web.StreamResponse:
    session = session_of(request)
    if "probe" in request.query:  # The page asks first, since it cannot see why a browser's download fails.
        async with session.servers[session.namespace].open(route, query):
            return web.Response()
    async with aclosing(download(session, session.namespace, route, **query)) as blocks:
        return await stream_as_attachment(request, blocks, name, {})


async def _run_and_executions(request: web.Request) -> tuple[Run | None, list[ExecutionLogs]]:
    try:
        run = await requested_run(request)
    except NotFoundError:
        run = None
    kind, name = request.match_info["kind"], request.match_info["name"]
    instance = request.query.get("instance")
    return run, await joblog_view.executions_of_instance(session_of(request), kind, name, instance, run)
