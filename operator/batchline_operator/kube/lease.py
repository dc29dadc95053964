"""Acquires, renews and releases the Lease that makes one replica the leader."""

from __future__ import annotations

import asyncio
import logging
import time
from collections.abc import Callable
from datetime import UTC, datetime

from batchline_operator.control.leader_election import (
    LEASE_SECONDS,
    POLL_SECONDS,
    RENEW_SECONDS,
    Election,
    LeaseAction,
)
from batchline_operator.control.owned_objects import Manifest
from batchline_operator.kube.client import LEASES, Client

REQUEST_SECONDS = 5

log = logging.getLogger(__name__)


class Lease:
    def __init__(self, client: Client, namespace: str, name: str, identity: str) -> None:
        self._client, self._namespace, self._name = client, namespace, name
        self._election = Election(identity)
        self._written: Manifest | None = None

    def is_held(self) -> bool:
        """Whether this replica leads. It goes by the clock, so is false once a frozen process wakes."""
        return self._election.leads(time.monotonic())

    async def contend(self, on_gain: Callable[[], None]) -> None:
        """Acquire and renew the Lease, for ever. A replica that loses it in an outage stands by again."""
        while True:
            try:
                async with asyncio.timeout(REQUEST_SECONDS):
                    await self._claim_or_renew(on_gain)
            except Exception as error:
                log.warning("Cannot read or renew the Lease: %r", error)
            await asyncio.sleep(RENEW_SECONDS if self.is_held() else POLL_SECONDS)

    async def release(self) -> None:
        """Give up the Lease, so that the standby need not wait for it to expire."""
        self._election.resign()
        try:
            async with asyncio.timeout(REQUEST_SECONDS):
                lease = await self._client.get(LEASES, self._namespace, self._name)
                if lease and lease["spec"].get("holderIdentity") == self._election.identity:
                    await self._client.request(
                        "PUT", LEASES.path(self._namespace, self._name), {**lease, "spec": {}}
                    )
        except Exception as error:
            log.warning("Cannot release the Lease: %r", error)

    async def _claim_or_renew(self, on_gain: Callable[[], None]) -> None:
        blank = {"metadata": {"name": self._name}, "spec": {}}
        # Renewing takes one request, which halves what a slow API server costs. A conflict is as safe.
        written, self._written = self._written, None
        lease, now = written or await self._client.ensure(LEASES, self._namespace, blank), time.monotonic()
        holder, version = lease["spec"].get("holderIdentity"), lease["metadata"]["resourceVersion"]
        if self._election.next_action(holder, version, now) is LeaseAction.WAIT:
            return
        spec = {
            "holderIdentity": self._election.identity,
            "leaseDurationSeconds": LEASE_SECONDS,
            "renewTime": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ"),
        }
        path = LEASES.path(self._namespace, self._name)
        self._written = await self._client.request("PUT", path, {**lease, "spec": spec})
        was_held = self.is_held()
        self._election.claimed(now)
        if not was_held:
            log.info("%s now leads", self._election.identity)
            on_gain()
