"""The operator's process. It runs in a pod, and the chart gives it its BATCHLINE_* variables."""

from __future__ import annotations

import asyncio
import json
import logging
import os
import signal
import time
from contextlib import suppress

from pythonjsonlogger.json import JsonFormatter

from batchline_operator.api.validation import parse
from batchline_operator.control.settings import Settings
from batchline_operator.kube import health, metrics
from batchline_operator.kube.cache import Caches, Key
from batchline_operator.kube.client import Client
from batchline_operator.kube.controller import Controller
from batchline_operator.kube.informers import Informers
from batchline_operator.kube.job.quota import QuotaWaitList
from batchline_operator.kube.lease import Lease
from batchline_operator.kube.login.service_account import pod_context
from batchline_operator.kube.transport import Transport, open_transport
from batchline_operator.kube.watch import Listener, demote_retry, start_watching
from batchline_operator.kube.work_queue import WorkQueue

WORKERS = 32
WORKERS_PER_NAMESPACE = 8
RELIST_SECONDS = 300
RELIST_RETRY_SECONDS = 2

log = logging.getLogger("batchline_operator")


class Operator:
    """One replica. Both watch, so that the standby is ready at once, but only the Lease's holder acts."""

    def __init__(self, settings: Settings, transport: Transport) -> None:
        self._settings, self._transport = settings, transport
        namespace, name = os.environ["BATCHLINE_LEASE"].split("/")
        self._lease = Lease(Client(transport), namespace, name, os.environ["BATCHLINE_IDENTITY"])
        self._client = Client(transport, self._may_act, lambda method: metrics.REQUESTS.labels(method).inc())
        self._queue = WorkQueue[Key](lambda key: key.namespace, WORKERS_PER_NAMESPACE)
        cache = Caches()
        self._informers, self._quota = Informers(cache, self._queue), QuotaWaitList(self._queue.add)
        self._controller = Controller(self._client, self._informers, self._quota, settings)
        self._ready, self._gained = False, asyncio.Event()
        self._caught_up, self._began = False, time.monotonic()
        usage, image = self._controller.cleanup.usage, settings.joblogs.server.image
        metrics.REGISTRY.register(metrics.StateCollector(cache, usage, image, self._may_act))

    async def run(self) -> None:
        await health.serve(
            lambda: health.liveness_failure(self._queue, self._informers.all), lambda: self._ready
        )
        listeners: list[Listener] = [*self._informers.all, self._quota]
        await start_watching(listeners, self._settings.watch_namespaces, str(self._transport.server))
        self._ready = True
        try:
            async with asyncio.TaskGroup() as tasks:
                for _ in range(WORKERS):
                    tasks.create_task(self._queue.work(self._handle))
                tasks.create_task(self._lease.contend(self._on_gain))
                tasks.create_task(self._relist_periodically())
        finally:
            await self._lease.release()
            self._controller.connections.close()
            await self._controller.servers.close()

    def _may_act(self) -> bool:
        return self._caught_up and self._lease.is_held()

    def _on_gain(self) -> None:
        """On gaining the Lease, list everything before acting.

        After an outage the cache is old, and a pod that looks stuck in it may have run long since.
        """
        self._caught_up = False
        self._gained.set()

    async def _handle(self, key: Key) -> float | None:
        return await self._controller.reconcile(key) if self._may_act() else None

    async def _relist_periodically(self) -> None:
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._gained.wait(), RELIST_SECONDS)
            self._gained.clear()
            await self._relist()
            if not (self._caught_up or self._gained.is_set()):
                self._controller.begin_leading()
                self._caught_up = True
                log.info("It is ready to act, %.1f s after its start", time.monotonic() - self._began)
                for informer in self._informers.all:
                    informer.enqueue_all()

    async def _relist(self) -> None:
        """List every kind again, retrying until that works."""
        while True:
            try:
                for informer in self._informers.all:
                    await informer.relist(self._client, self._settings.watch_namespaces)
            except Exception as error:
                log.warning("Cannot list what the cluster holds: %r", error)
                await asyncio.sleep(RELIST_RETRY_SECONDS)
            else:
                return


def set_up_logging(style: str) -> None:
    handler = logging.StreamHandler()
    handler.addFilter(demote_retry)
    if style == "json":
        fields = {"levelname": "level", "name": "logger"}
        handler.setFormatter(JsonFormatter([*fields, "message"], rename_fields=fields, timestamp="time"))
    text = "%(asctime)s %(levelname)s %(name)s: %(message)s"
    logging.basicConfig(level=logging.WARNING, format=text, handlers=[handler])
    logging.captureWarnings(True)
    log.setLevel(logging.INFO)


async def main() -> None:
    settings = parse(Settings, json.loads(os.environ["BATCHLINE_SETTINGS"]), "settings")
    set_up_logging(settings.log_format)
    if not (account := pod_context()):
        raise SystemExit("The operator runs only in a pod that has its service account's token.")
    async with open_transport(account) as transport:
        work = asyncio.create_task(Operator(settings, transport).run())
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, work.cancel)
        with suppress(asyncio.CancelledError):
            await work


if __name__ == "__main__":
    asyncio.run(main())
