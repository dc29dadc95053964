"""The operator's routes that add to the audit trail. reading/api.py has those that read it."""

from __future__ import annotations

import asyncio
from concurrent.futures import ThreadPoolExecutor

from aiohttp import web

from batchline_operator.api.trail import PurgeRequest, TrailBatch
from batchline_operator.server.operator_api import PREFIX
from batchline_operator.store.audit_trail import AuditTrail


def add_routes(app: web.Application, trail: AuditTrail) -> None:
    writer = ThreadPoolExecutor(1, "audit")  # One thread, so that calls never overlap.

    def store(body: bytes) -> dict[str, str]:
        failures = trail.store(TrailBatch.model_validate_json(body))
        trail.keep_reserve()
        return failures

    async def audit(request: web.Request) -> web.Response:
        """Store records and joblogs' messages. Answers with the instances that lack records, and why."""
        return web.json_response(await asyncio.wrap_future(writer.submit(store, await request.read())))

    async def purging(request: web.Request) -> web.Response:
        """Record a purge, which the operator then carries out."""
        purge = PurgeRequest.model_validate_json(await request.read())
        try:
            await asyncio.wrap_future(writer.submit(trail.record_purge, purge))
        except OSError as error:
            raise web.HTTPInternalServerError(text=f"the audit trail cannot be written: {error}") from error
        return web.json_response({})

    for handler in (audit, purging):
        app.router.add_post(PREFIX + handler.__name__, handler)
