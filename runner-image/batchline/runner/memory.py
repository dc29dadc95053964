"""Notices when the kernel kills one of a step's processes for memory."""

from __future__ import annotations

from collections.abc import Callable

# An application that waits for a killed worker, as `multiprocessing.Pool` does for ever, uses no CPU.
STALL_SECONDS = 20
STALL_CPU_SHARE = 0.01


class MemoryWatch:
    def __init__(self, count_kills: Callable[[], int]) -> None:
        self.kills = 0
        self._count_kills, self._before = count_kills, count_kills()
        self._sample: tuple[float, float] | None = None

    def has_new_kill(self) -> bool:
        known, self.kills = self.kills, self._count_kills() - self._before
        return self.kills > known

    def has_stalled(self, now: float, cpu_seconds: Callable[[], float]) -> bool:
        """Whether, since a kill, the survivors have sat idle for STALL_SECONDS."""
        if not self.kills or (self._sample and now < self._sample[0] + STALL_SECONDS):
            return False
        last, self._sample = self._sample, (now, cpu_seconds())
        return last is not None and abs(self._sample[1] - last[1]) < STALL_SECONDS * STALL_CPU_SHARE
