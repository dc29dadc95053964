"""Keeps other origins, and other users of this machine, from using the console."""

from __future__ import annotations

import base64
import hashlib
import re
import secrets
import time
from collections.abc import Callable

from aiohttp import web
from aiohttp.typedefs import Handler

HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
LOOPBACK = ("127.0.0.1", "localhost")
TICKET_SECONDS = 120


class Tickets:
    """Permits for downloads, which cannot carry the token's header. Each opens one address, once."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._expiries: dict[str, float] = {}

    def issue(self, address: str) -> str:
        """Add a new ticket to an address, which is a path with a query."""
        now, ticketed = (
            self._clock(),
            f"{address}{'&' if '?' in address else '?'}ticket={secrets.token_hex()}",
        )
        self._expiries = {each: expiry for each, expiry in self._expiries.items() if expiry > now}
        self._expiries[ticketed] = now + TICKET_SECONDS
        return ticketed

    def redeem(self, ticketed: str) -> bool:
        return ticketed in self._expiries and self._expiries.pop(ticketed) > self._clock()


def protect(application: web.Application, token: str, index_page: str) -> None:
    """Check each request's host and origin and, below /api/, its token. Add security headers to replies.

    The token is never a cookie, which a browser would also send to other ports.
    """
    tickets, headers = Tickets(), {**HEADERS, "Content-Security-Policy": _content_policy(index_page)}

    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        # Against DNS rebinding: a name that points at 127.0.0.1 would give its owner's pages this origin.
        if request.host.rpartition(":")[0] not in LOOPBACK and request.host not in LOOPBACK:
            raise web.HTTPForbidden(text="The console answers only at 127.0.0.1 and localhost.")
        if request.headers.get("Origin", own := f"http://{request.host}") != own:
            raise web.HTTPForbidden(text="The console answers only its own pages.")
        if request.path.startswith("/api/"):
            given = request.headers.get("Batchline-Token", "").encode(errors="replace")
            has_ticket = request.method == "GET" and tickets.redeem(request.raw_path)
            if not (has_ticket or secrets.compare_digest(given, token.encode())):
                raise web.HTTPUnauthorized(text="Open the address that `batchline ui` printed.")
        return await handler(request)

    async def issue_ticket(request: web.Request) -> web.Response:
        return web.json_response({"address": tickets.issue(await request.text())})

    async def add_headers(_request: web.Request, response: web.StreamResponse) -> None:
        response.headers.update(headers)

    application.middlewares.append(check)
    application.router.add_post("/api/tickets", issue_ticket)
    application.on_response_prepare.append(add_headers)


def _content_policy(index_page: str) -> str:
    """A policy that allows only the console's own files, and the import map, which has to be inline."""
    (import_map,) = re.findall(r'<script type="importmap">(.*?)</script>', index_page, re.DOTALL)
    digest = base64.b64encode(hashlib.sha256(import_map.encode()).digest()).decode()
    return (
        f"default-src 'none'; script-src 'self' 'sha256-{digest}'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    )
