"""The requests that every page makes."""

from __future__ import annotations

from aiohttp import web

from batchline_operator.console.routes.handling import (
    RUN_ROUTE,
    cache_of,
    requested_run,
    session_of,
)

routes = web.RouteTableDef()


@routes.get("/api/state")
async def _state(request: web.Request) -> web.Response:
    """Reply with what the console shows, and with why that may be out of date."""
    cache = cache_of(request)
    place = {"context": session_of(request).context, "namespace": cache.namespace}
    return web.json_response({**place, "trouble": cache.trouble})


@routes.get(f"{RUN_ROUTE}/instance")
async def _instance(request: web.Request) -> web.Response:
    """Reply with the instance of the run that has this name now."""
    return web.json_response({"instance": (await requested_run(request)).instance})
