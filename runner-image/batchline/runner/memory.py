"""Reads the container's memory limit, and notices when the kernel kills one of its processes for memory."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

COUNTERS = (Path("/sys/fs/cgroup/memory.events"), Path("/sys/fs/cgroup/memory/memory.oom_control"))
LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))
NO_LIMIT_BYTES = 2**62  # For no limit, cgroup v1 has a number above this, and v2 has `max`.

# An application that waits for a killed worker, as `multiprocessing.Pool` does for ever, uses no CPU.
STALL_SECONDS = 20
STALL_CPU_SHARE = 0.01


def container_kills() -> int:
    """How many of the container's processes the kernel has killed for memory."""
    for counter in COUNTERS:
        if counter.exists() and (match := re.search(r"^oom_kill (\d+)", counter.read_text(), re.MULTILINE)):
            return int(match[1])
    return 0


def container_limit() -> int | None:
    """The memory limit in force now, whoever set it: the job, its pool or a LimitRange."""
    for path in LIMITS:
        with suppress(OSError, ValueError):
            limit = int(path.read_bytes())
            return limit if limit < NO_LIMIT_BYTES else None
    return None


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
