"""A work queue: one pass at a time for each key, with repeats merged and failures retried."""

from __future__ import annotations

import asyncio
import logging
import time
from collections import Counter, defaultdict, deque
from collections.abc import Awaitable, Callable, Hashable
from typing import Generic, TypeVar

K = TypeVar("K", bound=Hashable)

FIRST_RETRY_SECONDS = 0.1
LONGEST_RETRY_SECONDS = 15.0

log = logging.getLogger(__name__)


class WorkQueue(Generic[K]):
    def __init__(self, group_of: Callable[[K], Hashable], per_group: int) -> None:
        """A group gets at most `per_group` workers, so a group whose requests hang holds up no other."""
        self._group_of, self._per_group = group_of, per_group
        self._ready: asyncio.Queue[K] = asyncio.Queue()
        self._dirty: set[K] = set()
        self._processing: dict[K, float] = {}
        self._busy: Counter[Hashable] = Counter()
        self._over_limit: defaultdict[Hashable, deque[K]] = defaultdict(deque)
        self._timers: dict[K, asyncio.TimerHandle] = {}
        self._backoffs: dict[K, float] = {}

    def add(self, key: K) -> None:
        if key not in self._dirty and key not in self._processing:
            self._admit(key)
        self._dirty.add(key)

    def longest_pass(self) -> float:
        """For how many seconds the oldest unfinished pass has been running."""
        return max((time.monotonic() - began for began in self._processing.values()), default=0)

    async def work(self, handle: Callable[[K], Awaitable[float | None]]) -> None:
        """Be one worker, for ever. `handle` returns in how many seconds to run the key again, or None."""
        while True:
            await asyncio.sleep(0)  # A long run of passes that need no I/O must not starve the Lease.
            key = await self._ready.get()
            self._dirty.remove(key)
            self._processing[key] = time.monotonic()
            if timer := self._timers.pop(key, None):
                timer.cancel()
            delay = await self._pass(key, handle)
            del self._processing[key]
            self._release_worker(self._group_of(key))
            if key in self._dirty:
                self._admit(key)
            elif delay is not None:
                self._timers[key] = asyncio.get_running_loop().call_later(delay, self.add, key)

    async def _pass(self, key: K, handle: Callable[[K], Awaitable[float | None]]) -> float | None:
        try:
            delay = await handle(key)
        except Exception as error:
            delay = self._backoffs.get(key, FIRST_RETRY_SECONDS)
            self._backoffs[key] = min(2 * delay, LONGEST_RETRY_SECONDS)
            log.warning("%s: retrying in %.1f s after %r", key, delay, error)
        else:
            self._backoffs.pop(key, None)
        return delay

    def _admit(self, key: K) -> None:
        group = self._group_of(key)
        if self._busy[group] < self._per_group:
            self._busy[group] += 1
            self._ready.put_nowait(key)
        else:
            self._over_limit[group].append(key)

    def _release_worker(self, group: Hashable) -> None:
        if self._over_limit[group]:
            self._ready.put_nowait(self._over_limit[group].popleft())
        else:
            del self._over_limit[group]
            self._busy -= Counter([group])
