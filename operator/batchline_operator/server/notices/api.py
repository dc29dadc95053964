"""The routes for notices, served on loopback."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator

from aiohttp import web

from batchline_operator.api.notice_messages import NoticeRequest
from batchline_operator.server.notices.sender import Sender
from batchline_operator.server.operator_api import PREFIX


def add_routes(app: web.Application, sender: Sender) -> None:
    async def notices(request: web.Request) -> web.Response:
        answer = await sender.take(NoticeRequest.model_validate(await request.json()))
        return web.json_response(answer.to_json())

    async def channels(request: web.Request) -> web.Response:
        return web.json_response((await sender.report(request.query.getall("name", []))).to_json())

    async def sending(_: web.Application) -> AsyncIterator[None]:
        loading = asyncio.create_task(sender.load())  # A slow volume must not hold up the server's start.
        yield
        loading.cancel()
        await sender.close()

    app.router.add_post(PREFIX + notices.__name__, notices)
    app.router.add_get(f"/{channels.__name__}", channels, allow_head=False)
    app.cleanup_ctx.append(sending)
