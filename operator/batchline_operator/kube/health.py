"""The endpoints for the pod's probes and for Prometheus, served by the event loop that does the work."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from typing import Any

from aiohttp import web
from prometheus_client.aiohttp import make_aiohttp_handler

from batchline_operator.kube.cache import Key
from batchline_operator.kube.informers import Informer
from batchline_operator.kube.metrics import REGISTRY
from batchline_operator.kube.work_queue import WorkQueue

PORT = 8080
STUCK_SECONDS = 600
STALE_WATCH_SECONDS = 180


def liveness_failure(queue: WorkQueue[Key], informers: Sequence[Informer[Any]]) -> str | None:
    """Why the operator needs a restart, or None. An API outage is no reason: a restart would not help."""
    if queue.longest_pass() > STUCK_SECONDS:
        return f"a pass has been going for over {STUCK_SECONDS} s"
    for informer in informers:
        if (
            informer.watch_stale_since is not None
            and time.monotonic() - informer.watch_stale_since > STALE_WATCH_SECONDS
        ):
            plural = informer.kind.plural
            return f"a list found {plural} that the watch has not told of in {STALE_WATCH_SECONDS} s"
    return None


async def serve(failure: Callable[[], str | None], is_ready: Callable[[], bool]) -> None:
    async def liveness(_: web.Request) -> web.Response:
        cause = failure()
        return web.Response(text=cause or "ok", status=503 if cause else 200)

    async def readiness(_: web.Request) -> web.Response:
        return web.Response(status=200 if is_ready() else 503)

    application = web.Application()
    application.add_routes(
        [
            web.get("/healthz", liveness),
            web.get("/readyz", readiness),
            web.get("/metrics", make_aiohttp_handler(REGISTRY)),
        ]
    )
    runner = web.AppRunner(application, access_log=None)
    await runner.setup()
    await web.TCPSite(runner, port=PORT).start()
