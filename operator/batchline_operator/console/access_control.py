"""Keeps other origins, and other users of this machine, from using the console."""

from __future__ import annotations

import secrets

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
LOOPBACK = ("127.0.0.1", "localhost")


def middleware(token: str) -> Middleware:
    """A middleware that checks each request's host and origin and, below /api/, its token.

    The token is never a cookie, which a browser would also send to other ports.
    """

    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        # Against DNS rebinding: a name that points at 127.0.0.1 would give its owner's pages this origin.
        if request.host.rpartition(":")[0] not in LOOPBACK and request.host not in LOOPBACK:
            raise web.HTTPForbidden(text="The console answers only at 127.0.0.1 and localhost.")
        if request.headers.get("Origin", own := f"http://{request.host}") != own:
            raise web.HTTPForbidden(text="The console answers only its own pages.")
        if request.path.startswith("/api/"):
            # A download is a link, and a link cannot carry a header.
            in_url = request.query.get("token", "") if request.method == "GET" else ""
            given = request.headers.get("Batchline-Token", in_url)
            if not secrets.compare_digest(given.encode(errors="replace"), token.encode()):
                raise web.HTTPUnauthorized(text="Open the address that `batchline ui` printed.")
        return await handler(request)

    return check


async def add_headers(_request: web.Request, response: web.StreamResponse) -> None:
    """Add the security headers to a response."""
    response.headers.update(HEADERS)
