"""Lets a read from the store server go on after its caller has stopped waiting, for a later call."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Awaitable, Callable, Hashable
from typing import Generic, TypeVar

from batchline_operator.kube.store_server.client import ServerError

PATIENCE_SECONDS = 4.0
KEPT_SECONDS = 120

T = TypeVar("T")


class NotYetError(ServerError):
    """The read goes on."""


class _Read(Generic[T]):
    def __init__(self, reading: Awaitable[T]) -> None:
        self.task, self.began = asyncio.ensure_future(reading), time.monotonic()
        self.ended: float | None = None
        self.task.add_done_callback(self._on_end)

    def _on_end(self, task: asyncio.Future[T]) -> None:
        self.ended = time.monotonic()
        if not task.cancelled():
            task.exception()  # Otherwise asyncio logs an error that nobody has come back for.


class SlowReads(Generic[T]):
    """Reads by key. A result is kept for KEPT_SECONDS, and an error only until it has been raised."""

    def __init__(self) -> None:
        self._reads: dict[Hashable, _Read[T]] = {}

    async def result(self, key: Hashable, read: Callable[[], Awaitable[T]]) -> T:
        """The result of the key's read, which is begun if there is none.

        Raises NotYetError once the read has taken PATIENCE_SECONDS, and from then on without waiting.
        """
        self._forget_old_reads()
        if key not in self._reads:
            self._reads[key] = _Read(read())
        found = self._reads[key]
        await asyncio.wait([found.task], timeout=max(0, found.began + PATIENCE_SECONDS - time.monotonic()))
        if not found.task.done():
            raise NotYetError("The store server has yet to answer.")
        if found.task.exception():
            self.end(key)
        return found.task.result()

    def end(self, key: Hashable) -> None:
        """Forget the key's read, and cancel it if it goes on."""
        if found := self._reads.pop(key, None):
            found.task.cancel()

    async def close(self) -> None:
        tasks = [each.task for each in self._reads.values()]
        for key in list(self._reads):
            self.end(key)
        await asyncio.gather(*tasks, return_exceptions=True)

    def _forget_old_reads(self) -> None:
        now = time.monotonic()
        for key, each in list(self._reads.items()):
            if each.ended is not None and each.ended + KEPT_SECONDS < now:
                del self._reads[key]
