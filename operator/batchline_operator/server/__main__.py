"""The store server's process, in a pod: `python -m batchline_operator.server NAMESPACE CLAIM_UID`."""

from __future__ import annotations

import asyncio
import logging
import os
import signal
import stat
import sys
import time
from asyncio import sslproto
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from aiohttp import web

from batchline.protocol import server_api
from batchline.protocol.runner_paths import POD_PATHS, RunnerPaths
from batchline.system import linux
from batchline_operator.server import audit_api, identity, operator_api, runner_api
from batchline_operator.server.dispatch import Dispatcher
from batchline_operator.server.notices import api as notices_api
from batchline_operator.server.notices.channels import Channels
from batchline_operator.server.notices.sender import Sender
from batchline_operator.server.reading import api as reading_api
from batchline_operator.server.trust import Trust
from batchline_operator.server.uploads_api import Uploads
from batchline_operator.server.work_keys import WorkKeys
from batchline_operator.store.attempts import AttemptStore
from batchline_operator.store.audit_trail import AuditTrail
from batchline_operator.store.date_records import DateRecords
from batchline_operator.store.outbox import Outbox
from batchline_operator.store.saved_runs import SavedRuns

THREADS = 16
# asyncio keeps a buffer of 256 KB for each TLS connection, and each runner has two.
TLS_BUFFER_BYTES = 32 * 1024
# A commit's thread needs the interpreter back after each system call, and by default waits 5 ms for it.
SWITCH_SECONDS = 0.0005
RETRY_SECONDS = 2
# A runner calls every second. In a drain, a runner on this node is signalled moments after the server.
DRAIN_SECONDS = 5


class StoreServer:
    def __init__(self, paths: RunnerPaths, namespace: str, claim: str) -> None:
        self._paths, self._namespace, self._claim = paths, namespace, claim
        self._dispatcher = Dispatcher(AttemptStore(paths.volume, namespace, claim))
        self._trust = Trust(namespace, lambda: _text(paths.operator_key), lambda: _text(paths.token_keys))
        self._identity: dict[str, str] = {}

    async def serve(self, stop: asyncio.Event, host: str | None, port: int, runner_port: int) -> None:
        loopback_app = web.Application(handler_args={"max_line_size": reading_api.REQUEST_LINE_BYTES})
        keys = WorkKeys()
        keys.add_routes(loopback_app)
        reading_api.add_routes(loopback_app, self._paths.volume, self._namespace, self._claim, keys.work_of)
        Uploads(self._paths.volume, self._namespace, self._claim, keys.work_of).add_routes(loopback_app)
        runs = SavedRuns(self._paths.volume, self._namespace, self._claim)
        operator_api.require_key(loopback_app, self._trust)
        operator_api.add_routes(loopback_app, self._dispatcher, runs, lambda: self._identity)
        operator_api.add_ahead(loopback_app, self._dispatcher, runs)
        operator_api.add_items(loopback_app, self._paths.volume)
        operator_api.add_saved_runs(loopback_app, runs)
        operator_api.add_dates(loopback_app, DateRecords(self._paths.volume, self._namespace))
        audit_api.add_routes(loopback_app, AuditTrail(self._paths.volume, self._namespace))
        outbox = Outbox(self._paths.volume, self._namespace, self._claim)
        notices_api.add_routes(loopback_app, Sender(outbox, Channels(self._paths.channels)))
        runner_app = runner_api.application(self._dispatcher, self._trust)
        loopback, public = (
            web.AppRunner(app, access_log=None, shutdown_timeout=0.5) for app in (loopback_app, runner_app)
        )
        await loopback.setup()
        await public.setup()
        try:
            listening = await self._listen(public, host, runner_port)
            # On loopback, only a port-forward reaches it, and so RBAC decides who reads.
            await web.TCPSite(loopback, "127.0.0.1", port).start()
            while not stop.is_set():
                with suppress(TimeoutError):
                    await asyncio.wait_for(stop.wait(), None if listening else RETRY_SECONDS)
                listening = listening or await self._listen(public, host, runner_port)
            await self._drain()
        finally:
            await asyncio.gather(public.cleanup(), loopback.cleanup())

    async def _listen(self, runner: web.AppRunner, host: str | None, port: int) -> bool:
        """Try to open the runners' port, and return whether that worked. It needs a certificate.

        Until then, joblogs can still be read and purged, which may make room for the certificate.
        """
        path = self._paths.volume / "server" / f"{self._namespace}.{self._claim}" / "identity.pem"
        try:
            context, certificate = identity.load(path)
        except OSError as error:
            self._identity = {
                "trouble": f"The store server cannot keep its certificate on the volume: {error}."
            }
            return False
        await web.TCPSite(runner, host, port, ssl_context=context, backlog=1024).start()
        self._identity = {"certificate": certificate}
        self._dispatcher.wake_all()
        return True

    async def _drain(self) -> None:
        """Begin no more attempts, but serve the runners whose pods are being deleted too, until they go."""
        dispatcher, began = self._dispatcher, time.monotonic()
        dispatcher.is_draining = True
        if began < dispatcher.last_call_at + DRAIN_SECONDS:
            while (
                rest := max(began, dispatcher.last_terminating_call_at) + DRAIN_SECONDS - time.monotonic()
            ) > 0:
                await asyncio.sleep(rest)


def _text(path: Path) -> str:
    with suppress(FileNotFoundError):  # The kubelet swaps the file in, and it can be missing for a moment.
        return path.read_text()
    return ""


def umask_for(volume: Path, mount_table: bytes) -> int:
    """The umask that lets pods with `workDirMode: Shared` write in the server's folders, as in the root.

    They share its group. But the kubelet makes their folders, and NFS with root_squash takes it for nobody.
    """
    mounts = (line.split() for line in mount_table.splitlines())
    types = {fields[4]: fields[fields.index(b"-") + 1] for fields in mounts}
    is_on_nfs = types.get(os.fsencode(volume)) in (b"nfs", b"nfs4")
    return 0 if is_on_nfs and volume.stat().st_mode & stat.S_IWOTH else 0o002


async def main(
    namespace: str,
    claim: str,
    paths: RunnerPaths = POD_PATHS,
    host: str | None = None,
    ports: tuple[int, int] = (server_api.PORT, server_api.RUNNER_PORT),
) -> None:
    loop, stop = asyncio.get_running_loop(), asyncio.Event()
    sslproto.SSLProtocol.max_size = TLS_BUFFER_BYTES
    sys.setswitchinterval(SWITCH_SECONDS)
    loop.set_default_executor(ThreadPoolExecutor(THREADS))
    loop.add_signal_handler(signal.SIGTERM, stop.set)
    await StoreServer(paths, namespace, claim).serve(stop, host, *ports)


if __name__ == "__main__":
    os.umask(umask_for(POD_PATHS.volume, linux.mount_table()))
    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    asyncio.run(main(sys.argv[1], sys.argv[2]))
