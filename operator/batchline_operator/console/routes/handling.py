"""What the handlers of all pages share."""

from __future__ import annotations

from collections.abc import AsyncIterator, Mapping
from dataclasses import replace
from http import HTTPStatus
from urllib.parse import quote

from aiohttp import web
from aiohttp.typedefs import Handler

from batchline_operator.api import GROUP
from batchline_operator.api.kinds import RUN_KINDS
from batchline_operator.api.requesters import checked_reason
from batchline_operator.console.resource_cache import ResourceCache
from batchline_operator.control.resource import Run
from batchline_operator.remote import lookup
from batchline_operator.remote.health_checks import REVIEWS
from batchline_operator.remote.session import (
    EXPECTED_ERRORS,
    Session,
    UserError,
    checked_namespace,
)
from batchline_operator.remote.slow_reads import NotYetError, SlowReads

RUN_ROUTE = f"/api/runs/{{kind:{'|'.join(RUN_KINDS)}}}/{{namespace}}/{{name}}"
SESSION, CACHE = web.AppKey("session", Session), web.AppKey("cache", ResourceCache)
SLOW_READS = web.AppKey[SlowReads[web.StreamResponse]]("slow_reads")


def session_of(request: web.Request) -> Session:
    """The user's session, in the namespace that the request's path names, if it names one."""
    session = request.app[SESSION]
    return replace(
        session, namespace=checked_namespace(request.match_info.get("namespace", session.namespace))
    )


def cache_of(request: web.Request) -> ResourceCache:
    return request.app[CACHE]


async def requested_run(request: web.Request) -> Run:
    """The run that the path names. Raises NotFoundError, also if it is not the query's `instance`."""
    cache = cache_of(request)
    await cache.wait_until_synced()
    run = cache.run(*(request.match_info[part] for part in ("kind", "namespace", "name")))
    if request.query.get("instance", run.instance) != run.instance:
        raise lookup.NotFoundError(f"This {run.name} has been deleted, and another has its name now.")
    return run


def answered_soon(handler: Handler) -> Handler:
    """Make a handler that reads from the store server reply within seconds, if only to say "not yet".

    A browser has six connections for all its tabs. The read goes on for the same reader's next request.
    No other reader gets its reply, which may be from before what that one has seen.
    """

    async def handle(request: web.Request) -> web.StreamResponse:
        if (reader := request.headers.get("Batchline-Reader")) is None:
            return await handler(request)
        await cache_of(request).wait_until_synced()
        reads, key, goes_on = request.app[SLOW_READS], (reader, request.path_qs), False
        try:
            return await reads.result(key, lambda: handler(request))
        except NotYetError as error:
            goes_on = True
            return web.Response(text=str(error), status=HTTPStatus.GATEWAY_TIMEOUT)
        finally:
            if not goes_on:
                reads.end(key)

    return handle


async def user_may(request: web.Request, verb: str, plural: str, name: str = "") -> bool:
    """Whether the cluster lets the user do this to one of Batchline's kinds, in the request's namespace."""
    session = session_of(request)
    wanted = {"verb": verb, "group": GROUP, "resource": plural, "namespace": session.namespace, "name": name}
    answer = await session.client.request("POST", REVIEWS, {"spec": {"resourceAttributes": wanted}})
    return bool(answer["status"]["allowed"])


def reason_in(body: Mapping[str, object]) -> str:
    reason = body.get("reason", "")
    if not isinstance(reason, str):
        raise UserError("The reason must be text.")
    try:
        return checked_reason(reason)
    except ValueError as error:
        raise UserError(f"The reason is too long: {error}.") from None


async def stream_as_attachment(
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
