"""Serves the console's pages on loopback, and answers their requests with the user's credentials."""

from __future__ import annotations

import asyncio
import secrets
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager
from http import HTTPStatus
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler

from batchline_operator.api.validation import InvalidError
from batchline_operator.console import access_control
from batchline_operator.console.resource_cache import ResourceCache
from batchline_operator.console.routes import (
    connection,
    handling,
    joblog,
    overview,
    run,
    run_files,
    run_requests,
    schedule,
)
from batchline_operator.console.troubles import in_plain_words
from batchline_operator.remote import lookup
from batchline_operator.remote.session import (
    EXPECTED_ERRORS,
    Session,
    UserError,
    collection_of,
)
from batchline_operator.remote.slow_reads import SlowReads

STATIC = Path(__file__).with_name("static")
CONTENT_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
STATIC_ROUTE = r"/{file:(?:(?:[a-z]+/)*[\w-][\w.-]*)?}"


@asynccontextmanager
async def serve_console(
    session: Session, namespace: str | None, port: int
) -> AsyncIterator[tuple[str, Awaitable[object]]]:
    """Serve the console while the context is open.

    Yields its address, and an awaitable that ends only on an unforeseen error.
    """
    kinds = await lookup.kinds_to_show(session, namespace)
    for kind in kinds:  # An error is better shown now than on an empty page.
        await session.client.request("GET", collection_of(kind).path(namespace), query={"limit": "1"})
    token, cache = secrets.token_urlsafe(), ResourceCache(session, namespace, kinds)
    application = build_application(session, cache, token)
    runner = web.AppRunner(application, access_log=None, handler_cancellation=True, shutdown_timeout=0.1)
    following = asyncio.create_task(cache.keep_current())
    try:
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", port).start()
        yield f"http://127.0.0.1:{runner.addresses[0][1]}/#token={token}", following
    finally:
        await runner.cleanup()
        following.cancel()
        await asyncio.gather(following, return_exceptions=True)


def build_application(session: Session, cache: ResourceCache, token: str) -> web.Application:
    application = web.Application()
    application[handling.SESSION], application[handling.CACHE] = session, cache
    application[handling.SLOW_READS] = SlowReads()
    application.on_cleanup.append(lambda _: application[handling.SLOW_READS].close())
    access_control.protect(application, token, (STATIC / "index.html").read_text(encoding="utf-8"))
    application.middlewares.append(_errors_as_responses)
    schedule.prepare(application)
    for page in (connection, overview, run, run_files, run_requests, joblog, schedule):
        application.add_routes(page.routes)
    application.router.add_get(STATIC_ROUTE, _static)
    return application


@web.middleware
async def _errors_as_responses(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except (*EXPECTED_ERRORS, InvalidError, ValueError) as error:
        refused = isinstance(error, UserError | InvalidError | ValueError)
        status = HTTPStatus.BAD_REQUEST if refused else HTTPStatus.BAD_GATEWAY
        return web.Response(
            text=in_plain_words(error),
            status=HTTPStatus.NOT_FOUND if isinstance(error, lookup.NotFoundError) else status,
        )


async def _static(request: web.Request) -> web.Response:
    path = STATIC / (request.match_info["file"] or "index.html")
    if path.suffix not in CONTENT_TYPES or not path.is_file():
        raise web.HTTPNotFound
    return web.Response(body=path.read_bytes(), content_type=CONTENT_TYPES[path.suffix], charset="utf-8")
