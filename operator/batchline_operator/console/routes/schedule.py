"""The requests of a schedule's page."""

from __future__ import annotations

from aiohttp import web

routes = web.RouteTableDef()
