"""The outside events that stop a step: a stop request, an eviction, or the end of a local run's command."""

from __future__ import annotations

import os
from contextlib import suppress
from dataclasses import dataclass

from batchline.flow.results import Reason, Result, stopped
from batchline.protocol.runner_paths import POD_PATHS, RunnerPaths
from batchline.protocol.stop import Stop
from batchline.protocol.task import AttemptKey, Task
from batchline.runner import eviction
from batchline.runner.signals import Signals


@dataclass(frozen=True)
class StopTrigger:
    """A cause to stop a step, with the result that it gives. `at_once` means with no grace period."""

    result: Result
    at_once: bool = False
    longest_grace: int | None = None
    """The limit that a pool's pod sets to the step's grace period, once the pod is being deleted."""


class StopTriggers:
    def __init__(self, paths: RunnerPaths, signals: Signals, pool_grace: int | None = None) -> None:
        self._paths, self.signals, self._pool_grace = paths, signals, pool_grace
        self._parent = os.getppid()
        self.attempt: AttemptKey | None = None
        """The attempt in hand. In a pool, a stop request names the attempt that it is for."""

    def grace_seconds(self, task: Task) -> int:
        """How long the step may go on after SIGTERM."""
        return task.grace_seconds if self._pool_grace is None else min(task.grace_seconds, self._pool_grace)

    def out_of_time(self, now: float) -> Result | None:
        """An eviction, if a pool's runner got SIGTERM longer ago than its pod's grace period allows."""
        since, grace = self.signals.terminated_at, self._pool_grace
        return eviction.EVICTED if since is not None and grace is not None and now >= since + grace else None

    def current(self) -> StopTrigger | None:
        """The most urgent trigger that applies now, if any."""
        request = ""
        with suppress(OSError):  # The kubelet swaps the file in, and it can be missing for a moment.
            request = self._paths.stop_request.read_text(errors="replace")
        if self._asks_for(Stop.FORCE, request):
            return StopTrigger(stopped(Reason.REQUESTED, "A forced stop was requested."), at_once=True)
        if self._paths != POD_PATHS and os.getppid() != self._parent:
            return StopTrigger(
                stopped(Reason.REQUESTED, "The command that ran the job was killed."), at_once=True
            )
        limit = self._pool_grace if self.signals.terminated else None
        if self._asks_for(Stop.GRACEFUL, request):
            return StopTrigger(stopped(Reason.REQUESTED, "A stop was requested."), longest_grace=limit)
        if self.signals.terminated:
            return StopTrigger(eviction.EVICTED, longest_grace=limit)
        return None

    def _asks_for(self, stop: Stop, request: str) -> bool:
        return request == stop or bool(request and self.attempt and request == stop.only_for(self.attempt))
