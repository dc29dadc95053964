"""The store server for local runs, and the tokens that a kubelet would give its runners."""

from __future__ import annotations

import asyncio
import json
import tempfile
import threading
import time
from collections.abc import Coroutine
from pathlib import Path
from typing import Any, Self, TypeVar

import jwt
from aiohttp import web
from cryptography.hazmat.primitives.asymmetric import ec

from batchline.protocol import server_api
from batchline.protocol.task import Task
from batchline_operator.api.store_messages import Offers, StoredAttempt
from batchline_operator.server import identity, runner_api
from batchline_operator.server.dispatch import Dispatcher
from batchline_operator.server.trust import Trust
from batchline_operator.store.attempts import AttemptStore

T = TypeVar("T")

TOKEN_SECONDS = 10 * 365 * 86400


class TokenIssuer:
    """Signs tokens as an API server does, with a key that is never stored."""

    def __init__(self) -> None:
        self._key = ec.generate_private_key(ec.SECP256R1())
        public = jwt.algorithms.ECAlgorithm.to_jwk(self._key.public_key(), as_dict=True)
        self.keys = json.dumps({"keys": [{**public, "kid": "local"}]})

    def token(self, namespace: str, pod: str) -> str:
        bound = {"namespace": namespace, "pod": {"uid": pod}}
        claims = {"aud": [server_api.HOST_NAME], "exp": time.time() + TOKEN_SECONDS, "kubernetes.io": bound}
        return jwt.encode(claims, self._key, "ES256", {"kid": "local"})


class LocalServer:
    """A store server that listens on loopback, in a thread, while its context is open."""

    def __init__(self, volume: Path, namespace: str) -> None:
        self.volume, self._namespace, self._issuer = volume, namespace, TokenIssuer()
        self._dispatcher = Dispatcher(AttemptStore(volume.resolve(), namespace, ""))
        app = runner_api.application(self._dispatcher, Trust(namespace, str, lambda: self._issuer.keys))
        self._runner, self._loop = (
            web.AppRunner(app, access_log=None, shutdown_timeout=0.1),
            asyncio.new_event_loop(),
        )
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._tasks: dict[str, Task] = {}
        self.address = ""
        """The host and port, and then the certificate, in the form of a runner's server file."""

    def __enter__(self) -> Self:
        self._thread.start()
        self._run(self._listen())
        return self

    def __exit__(self, *_: object) -> None:
        self._run(self._runner.cleanup())
        self._run(self._loop.shutdown_default_executor())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def token(self, runner: str) -> str:
        return self._issuer.token(self._namespace, runner)

    def offer(self, runner: str, task: Task) -> None:
        self._tasks[runner] = task
        self._send_offers(task.instance)

    def close_attempt(self, runner: str, task: Task) -> StoredAttempt:
        """Fence the attempt of a runner that has exited, and return the store's final record of it."""
        self._tasks.pop(runner, None)
        live = list(self._tasks)
        stored = self._run(self._dispatcher.inspect(task.key, task.since, live)).stored
        self._send_offers(task.instance)
        return stored

    def _send_offers(self, instance: str) -> None:
        tasks = {runner: task for runner, task in list(self._tasks.items()) if task.instance == instance}
        self._loop.call_soon_threadsafe(self._dispatcher.offer, instance, Offers(tasks))

    async def _listen(self) -> None:
        with tempfile.TemporaryDirectory(prefix="batchline-") as folder:
            context, certificate = identity.load(Path(folder, "server", "identity.pem"))
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, ssl_context=context, backlog=1024).start()
        self.address = f"127.0.0.1:{self._runner.addresses[0][1]}\n{certificate}"

    def _run(self, work: Coroutine[Any, Any, T]) -> T:
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()
