"""The keys that open runs' work folders to users. kube/work_access.py says how a user gets one."""

from __future__ import annotations

import time
from collections.abc import Callable

from aiohttp import web

from batchline.protocol import server_api
from batchline_operator.server.key_digest import digest
from batchline_operator.server.operator_api import PREFIX
from batchline_operator.store.attempts import NAME

KEY_SECONDS = 600

WorkOf = Callable[[web.Request], str]
"""Gives the instance whose work folder a request may use, or raises an HTTP error."""


class WorkKeys:
    """The keys are only in memory, and do not last, so that access ends soon after a role is taken away."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock, self._granted = clock, dict[str, tuple[str, float]]()

    def add_routes(self, app: web.Application) -> None:
        app.router.add_post(f"{PREFIX}grant", self._grant)

    def work_of(self, request: web.Request) -> str:
        work, expiry = self._granted.get(digest(request.headers.get(server_api.KEY_HEADER, "")), ("", 0))
        if not work or self._clock() >= expiry:
            raise web.HTTPUnauthorized(text="work files are only for those who may change the run")
        return work

    async def _grant(self, request: web.Request) -> web.Response:
        body, now = await request.json(), self._clock()
        if not NAME.fullmatch(body["work"]):
            raise web.HTTPBadRequest(text="that is not the name of an instance")
        self._granted = {key: grant for key, grant in self._granted.items() if grant[1] > now}
        # Anyone who can read the run sees the digest, and must not turn its key to another run.
        if self._granted.get(body["digest"], (body["work"],))[0] == body["work"]:
            self._granted[body["digest"]] = body["work"], now + KEY_SECONDS
        return web.json_response(None)
