"""The requests of the list page."""

from __future__ import annotations

from aiohttp import web

from batchline_operator.console import views
from batchline_operator.console.routes.handling import (
    cache_of,
)

routes = web.RouteTableDef()


@routes.get("/api/overview")
async def _overview(request: web.Request) -> web.Response:
    cache = cache_of(request)
    await cache.wait_until_synced()
    return web.json_response(views.overview(cache.resources.values()))
