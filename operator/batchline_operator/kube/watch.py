"""Watches the cluster with kopf, and hands every event to its listeners.

kopf runs in a thread of its own, because when it gives up it cancels every task in its event loop.
"""

from __future__ import annotations

import asyncio
import itertools
import logging
import ssl
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from http import HTTPStatus
from typing import Any, Protocol

import kopf
from aiohttp import ClientConnectionError

from batchline_operator.kube.client import Collection
from batchline_operator.kube.login import service_account
from batchline_operator.kube.login.tls import tls_context

RETRY_SECONDS = 2
CANCEL_SECONDS = 0.5
BUSY = (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.SERVICE_UNAVAILABLE, HTTPStatus.GATEWAY_TIMEOUT)

log = logging.getLogger(__name__)


class Listener(Protocol):
    @property
    def kind(self) -> Collection: ...
    @property
    def labels(self) -> str: ...
    @property
    def fields(self) -> str: ...
    def on_event(self, manifest: Mapping[str, Any], *, deleted: bool) -> None: ...


class _EndlessBackoff:
    """Retry delays that never run out. kopf's own end after a minute, and kopf then gives up."""

    def __iter__(self) -> Iterator[float]:
        return itertools.chain([1, 1, 2, 3], itertools.repeat(5))


class _Connection(kopf.ConnectionInfo):
    """kopf's own TLS settings refuse an older cluster's authority, from Python 3.13 on."""

    def as_ssl_context(self) -> ssl.SSLContext:
        return tls_context((service_account.FOLDER / "ca.crt").read_bytes())


class _Discovery:
    """Checks that kopf has discovered every kind, and stops it if not, so that it is started again.

    kopf looks its kinds up once, and goes on for good without any that it did not find. That happens while a
    CRD is being installed, even if its objects can be listed already, and while an API server is starting.
    """

    def __init__(self, kinds: Sequence[Collection], on_complete: Callable[[], object]) -> None:
        self._missing, self._on_complete = {kind.plural for kind in kinds}, on_complete
        self.incomplete = asyncio.Event()
        self._check: asyncio.Handle | None = None

    def selector(self, kind: Collection) -> Callable[[kopf.Resource], bool]:
        def matches(resource: kopf.Resource) -> bool:
            # kopf offers all that it found in one go, so the check comes after the last of them.
            self._check = self._check or asyncio.get_running_loop().call_soon(self._check_complete)
            if resource.plural == kind.plural:
                self._missing.discard(kind.plural)
            return resource.plural == kind.plural

        return matches

    def _check_complete(self) -> None:
        if self._missing:
            log.warning("Waiting for the API server to offer %s", ", ".join(sorted(self._missing)))
            self.incomplete.set()
        else:
            self._on_complete()


def demote_retry(record: logging.LogRecord) -> bool:
    """A logging filter that makes a warning of each transient failure that kopf retries.

    kopf calls each an error, even the 429 with which the API server meets the first watch of a new CRD. It
    logs while it handles the exception.
    """
    error = sys.exception()
    busy = getattr(error, "status", None) in BUSY or isinstance(error, ClientConnectionError | TimeoutError)
    if record.name.startswith("kopf.") and record.funcName == "request" and busy:
        record.levelno = min(record.levelno, logging.WARNING)
        record.levelname = logging.getLevelName(record.levelno)
    return True


async def start_watching(listeners: Sequence[Listener], namespaces: Sequence[str], server: str) -> None:
    """Start watching these namespaces, or all if none is given. Returns once every kind is discovered."""
    main_loop, discovered = asyncio.get_running_loop(), asyncio.Event()

    def keep_watching(scope: Sequence[str]) -> None:
        while True:
            try:
                asyncio.run(_watch(listeners, scope, server, main_loop, discovered))
            except (Exception, asyncio.CancelledError) as error:
                log.warning("The watches start over after %r", error)
            time.sleep(RETRY_SECONDS)

    # One kopf for each, since a namespace that refuses it would end its watches of the others too.
    for scope in [[namespace] for namespace in namespaces] or [[]]:
        threading.Thread(target=keep_watching, args=[scope], name="kopf", daemon=True).start()
    await discovered.wait()


async def _watch(
    listeners: Sequence[Listener],
    namespaces: Sequence[str],
    server: str,
    main_loop: asyncio.AbstractEventLoop,
    discovered: asyncio.Event,
) -> None:
    registry, settings = kopf.OperatorRegistry(), kopf.OperatorSettings()
    settings.posting.enabled = False
    settings.scanning.disabled = True  # It would need the right to watch CRDs and namespaces.
    settings.process.ultimate_exiting_timeout = None  # Or it would kill the process after giving up.
    settings.networking.error_backoffs = _EndlessBackoff()
    settings.networking.connect_timeout = 10
    settings.queueing.idle_timeout = 0.01  # An idle worker holds its object's whole body.
    settings.watching.chunk_size = 250
    settings.watching.reconnect_backoff = 1

    @kopf.on.login(registry=registry)
    async def login(**_: Any) -> kopf.ConnectionInfo:
        token = (service_account.FOLDER / "token").read_text().strip()  # Read each time, since it is rotated.
        return _Connection(server=server, token=token)

    @kopf.on.cleanup(registry=registry)
    async def cancel_watchers(**_: Any) -> None:
        asyncio.get_running_loop().call_later(CANCEL_SECONDS, _keep_cancelling, main)

    main = asyncio.current_task()
    kinds = list(dict.fromkeys(listener.kind for listener in listeners))
    discovery = _Discovery(kinds, partial(main_loop.call_soon_threadsafe, discovered.set))
    for kind in kinds:
        _subscribe(
            [each for each in listeners if each.kind == kind], discovery, registry, settings, main_loop
        )
    await kopf.operator(
        registry=registry,
        settings=settings,
        clusterwide=not namespaces,
        namespaces=namespaces,
        standalone=True,
        stop_flag=discovery.incomplete,
    )


def _keep_cancelling(main: asyncio.Task[Any] | None) -> None:
    """Cancel kopf's tasks again and again.

    As kopf ends, a watcher that is amid a request swallows its one cancellation, and kopf waits for it.
    """
    for task in asyncio.all_tasks() - {main}:
        task.cancel()
    asyncio.get_running_loop().call_later(CANCEL_SECONDS, _keep_cancelling, main)


def _subscribe(
    listeners: Sequence[Listener],
    discovery: _Discovery,
    registry: kopf.OperatorRegistry,
    settings: kopf.OperatorSettings,
    main_loop: asyncio.AbstractEventLoop,
) -> None:
    """Register one kind's listeners. They share a watch, so the first one's selectors must cover all."""
    first = listeners[0]
    group_version, plural = first.kind.root.split("/", 2)[2], first.kind.plural
    group, _, version = group_version.rpartition("/")
    if first.labels:
        settings.watching.label_selectors[group_version, plural] = first.labels
    if first.fields:
        settings.watching.field_selectors[group_version, plural] = first.fields

    # Event handlers are the only kind for which kopf writes nothing to the object.
    @kopf.on.event(discovery.selector(first.kind), group=group, version=version, id=plural, registry=registry)
    async def on_event(event: kopf.RawEvent, **_: Any) -> None:
        for listener in listeners:
            main_loop.call_soon_threadsafe(
                partial(listener.on_event, event["object"], deleted=event["type"] == "DELETED")
            )
