"""What each pool's runner is doing, as far as its calls to the server show."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any

from batchline.protocol.task import AttemptKey

# A runner calls every second. One that has an attempt may be held up by it.
IDLE_SILENCE_SECONDS, BUSY_SILENCE_SECONDS = 10, 60


class PoolRunners:
    """Each runner's attempt, or None while it is idle. One that is starting, leaving or silent is absent."""

    def __init__(self, on_change: Callable[[], None]) -> None:
        self.version, self._on_change = 0, on_change
        self._attempts: dict[str, AttemptKey | None] = {}
        self._last_calls: dict[str, float] = {}

    def __contains__(self, runner: str) -> bool:
        return runner in self._attempts

    def note(self, runner: str, attempt: AttemptKey | None) -> None:
        self._last_calls[runner] = time.monotonic()
        if runner not in self._attempts or self._attempts[runner] != attempt:
            self._attempts[runner] = attempt
            self._count_change()

    def forget(self, runner: str) -> None:
        if runner in self._attempts:
            del self._attempts[runner], self._last_calls[runner]
            self._count_change()

    def forget_silent(self, now: float) -> None:
        for runner, attempt in list(self._attempts.items()):
            if now >= self._last_calls[runner] + (BUSY_SILENCE_SECONDS if attempt else IDLE_SILENCE_SECONDS):
                self.forget(runner)

    def to_json(self) -> dict[str, Any]:
        attempts = {runner: key and key.to_json() for runner, key in self._attempts.items()}
        return {"version": self.version, "attempts": attempts}

    def _count_change(self) -> None:
        self.version += 1
        self._on_change()
