"""A session on the volume of `batchline run`, so that commands read local runs as they read a cluster's.

The store server's own routes answer, in this process. The runs' stored states stand in for the API server.
"""

from __future__ import annotations

from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from http import HTTPStatus
from pathlib import Path

from aiohttp import UnixConnector, web

from batchline.protocol import server_api
from batchline_operator.api.kinds import KINDS
from batchline_operator.control.owned_objects import Manifest
from batchline_operator.kube.client import ApiError, Client
from batchline_operator.kube.store_server.client import ServerClient, ServerClients
from batchline_operator.local.socket_paths import private_socket_path
from batchline_operator.local.stored_runs import StoredRuns
from batchline_operator.remote.session import Session, UserError, checked_namespace
from batchline_operator.server.reading import api as reading_api

DEFAULT_NAMESPACE = "default"


@asynccontextmanager
async def open_volume(
    volume: Path, namespace: str | None, notify: Callable[[str], None]
) -> AsyncIterator[Session]:
    """A session that only reads. By default its namespace is the one that the volume's runs have."""
    if not (volume / "local").is_dir():
        raise UserError(f"{volume} is not a volume of `batchline run`, which by default makes .batchline.")
    runs = StoredRuns(volume)
    used = sorted({each["metadata"]["namespace"] for each in runs.manifests()})
    for damage in sorted(runs.damage):
        notify(f"Warning: {damage}")
    if not namespace and len(used) > 1 and DEFAULT_NAMESPACE not in used:
        raise UserError(f"{volume} has runs of the namespaces {', '.join(used)}. Choose one with -n.")
    home = checked_namespace(namespace or (used[0] if len(used) == 1 else DEFAULT_NAMESPACE))
    app = web.Application(handler_args={"max_line_size": reading_api.REQUEST_LINE_BYTES})
    # Whoever can read the volume needs no key, and so names the work folder in its place.
    reading_api.add_routes(app, volume, home, "", lambda request: request.headers[server_api.KEY_HEADER])
    runner, client = web.AppRunner(app, access_log=None, shutdown_timeout=0.1), _StoredRunsClient(runs)
    await runner.setup()
    with private_socket_path() as path:
        servers = _OwnServer(client, ServerClient(client, home, UnixConnector(path)), home)
        try:
            await web.UnixSite(runner, path).start()
            yield Session(client, servers, "", home, "", notify, volume=volume)
        finally:
            await servers.close()
            await runner.cleanup()


class _OwnServer(ServerClients):
    def __init__(self, client: Client, server: ServerClient, namespace: str) -> None:
        super().__init__(client)
        self._open[namespace] = server


class _StoredRunsClient(Client):
    """Answers the API server's get and list from the stored runs."""

    def __init__(self, runs: StoredRuns) -> None:
        self._runs = runs

    async def request(
        self, method: str, path: str, body: object = None, query: Mapping[str, str] | None = None
    ) -> Manifest:
        if method != "GET":
            raise ApiError(HTTPStatus.METHOD_NOT_ALLOWED, "only `batchline run` changes a local run")
        namespace, plural, *name = path.partition("/namespaces/")[2].split("/")
        label, _, value = (query or {}).get("labelSelector", "").partition("=")
        found = [
            each
            for each in self._runs.manifests()
            if (KINDS[each["kind"]].plural, each["metadata"]["namespace"]) == (plural, namespace)
            and name in ([], [each["metadata"]["name"]])
            and (not label or each["metadata"]["labels"].get(label) == value)
        ]
        if not name:
            return {"items": found, "metadata": {}}
        if not found:
            raise ApiError(HTTPStatus.NOT_FOUND, f"{name[0]} is not on the volume")
        # A job that was run by itself may have the name of a chain's job.
        return max(found, key=lambda each: int(each["metadata"]["resourceVersion"]))
