"""Hands a key to the reconciler for its kind, and tells a job's owner when that keeps failing."""

from __future__ import annotations

import logging
from contextlib import suppress
from datetime import UTC, datetime

from aiohttp import ClientError

from batchline.protocol.report import shorten
from batchline_operator.api.kinds import JOB
from batchline_operator.control import manifests
from batchline_operator.control.events import Event
from batchline_operator.control.resource import Run
from batchline_operator.control.settings import Settings
from batchline_operator.kube.cache import Key
from batchline_operator.kube.chains import ChainReconciler
from batchline_operator.kube.client import EVENTS, ApiError, Client, NotLeadingError
from batchline_operator.kube.feed import Feeds
from batchline_operator.kube.jobs import JobReconciler
from batchline_operator.kube.ledger import StaleError
from batchline_operator.kube.quota import QuotaLine

log = logging.getLogger(__name__)


class Reconciler:
    def __init__(self, client: Client, feeds: Feeds, quota: QuotaLine, settings: Settings) -> None:
        self._client, self._feeds = client, feeds
        self._jobs, self._chains = (
            JobReconciler(client, feeds, quota, settings),
            ChainReconciler(client, feeds),
        )
        self._told: dict[Key, str] = {}

    async def reconcile(self, key: Key) -> float | None:
        """Returns in how many seconds to look again."""
        is_job = key.kind == JOB.name
        runs: list[Run] = [*(self._feeds.jobs if is_job else self._feeds.chains).shelf.of(key)]
        if runs and runs[0].unreadable:  # Starting afresh could repeat work.
            await self._tell(
                key, runs[0], f"Its status cannot be read, so it is left alone: {runs[0].unreadable}"
            )
            return None
        try:
            wake_at = await (self._jobs if is_job else self._chains).reconcile(key)
        except (StaleError, NotLeadingError):
            return 0
        except Exception as error:
            if runs and not _will_pass(error):
                await self._tell(
                    key, runs[0], f"The operator cannot go on with it, and keeps trying: {error!r}"
                )
            raise
        self._told.pop(key, None)
        return (wake_at - datetime.now(UTC)).total_seconds() if wake_at else None

    async def _tell(self, key: Key, run: Run, message: str) -> None:
        if self._told.get(key) != message:
            self._told[key] = message
            log.error("%s: %s", key, message, exc_info=not run.unreadable)
            event = manifests.event(
                run, Event("OperatorError", shorten(message), warning=True), datetime.now(UTC)
            )
            with suppress(ApiError):
                await self._client.create(EVENTS, run.namespace, event)


def _will_pass(error: Exception) -> bool:
    if isinstance(error, ApiError):
        return error.code in (401, 404, 409, 429) or error.code >= 500
    return isinstance(error, ClientError | OSError)
