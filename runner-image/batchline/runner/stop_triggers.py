"""The outside events that stop a step: a stop request, an eviction, or the end of a local run's command."""

from __future__ import annotations

import os
from contextlib import suppress
from dataclasses import dataclass

from batchline.flow.results import Reason, Result, stopped
from batchline.protocol.runner_paths import POD_PATHS, RunnerPaths
from batchline.protocol.stop import Stop
from batchline.runner import eviction
from batchline.runner.signals import Signals


@dataclass(frozen=True)
class StopTrigger:
    """A cause to stop a step, with the result that it gives. `at_once` means with no grace period."""

    result: Result
    at_once: bool = False


class StopTriggers:
    def __init__(self, paths: RunnerPaths, signals: Signals) -> None:
        self._paths, self.signals = paths, signals
        self._parent = os.getppid()

    def current(self) -> StopTrigger | None:
        """The most urgent trigger that applies now, if any."""
        request = ""
        with suppress(OSError):  # The kubelet swaps the file in, and it can be missing for a moment.
            request = self._paths.stop_request.read_text(errors="replace")
        if request == Stop.FORCE:
            return StopTrigger(stopped(Reason.REQUESTED, "A forced stop was requested."), at_once=True)
        if self._paths != POD_PATHS and os.getppid() != self._parent:
            return StopTrigger(
                stopped(Reason.REQUESTED, "The command that ran the job was killed."), at_once=True
            )
        if request == Stop.GRACEFUL:
            return StopTrigger(stopped(Reason.REQUESTED, "A stop was requested."))
        if self.signals.terminated:
            return StopTrigger(eviction.EVICTED)
        return None
