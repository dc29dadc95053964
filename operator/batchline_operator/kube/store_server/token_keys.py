"""Reads the cluster's public keys for service account tokens, with which store servers check runners."""

from __future__ import annotations

import asyncio
from datetime import UTC, datetime, timedelta

from batchline_operator.control.resource import canonical
from batchline_operator.kube.client import ApiError, Client

# Every service account may read it, unless an administrator has changed that.
PATH = "/openid/v1/jwks"
REFRESH = timedelta(seconds=60)
RETRY = timedelta(seconds=2)


class TokenKeys:
    def __init__(self, client: Client) -> None:
        self._client, self._lock = client, asyncio.Lock()
        self._keys, self._stale_at = "", datetime.now(UTC)
        self.trouble = ""
        """Why the last read failed."""

    async def read(self) -> str:
        """The last key set that could be read, as JSON, refreshed when stale. Empty if there was none."""
        async with self._lock:
            if datetime.now(UTC) >= self._stale_at:
                try:
                    self._keys, self.trouble = canonical(await self._client.request("GET", PATH)), ""
                except ApiError as error:
                    self.trouble = str(error)
                self._stale_at = datetime.now(UTC) + (REFRESH if self._keys else RETRY)
        return self._keys
