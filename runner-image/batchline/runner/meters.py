"""The supervisor's measurements of a step: its pace while it runs, and its usage at the end."""

from __future__ import annotations

import time
from dataclasses import replace

from batchline.flow.results import Result
from batchline.protocol.runner_paths import POD_PATHS, RunnerPaths
from batchline.runner.attempt_client import AttemptClient
from batchline.runner.pace_meter import PaceMeter
from batchline.runner.process_tree import ProcessTree
from batchline.runner.usage_meter import UsageMeter
from batchline.sdk import item_counter
from batchline.system import linux
from batchline.volume.checkpoint import with_progress

PACE_SECONDS = 0.5


class Meters:
    def __init__(self, processes: ProcessTree, paths: RunnerPaths, client: AttemptClient) -> None:
        now, self._resumed = time.monotonic(), client.checkpoint
        self._usage, self._pace = UsageMeter(processes, now), PaceMeter(self._resumed, now)
        self._paths, self._client, self._pace_due = paths, client, now + PACE_SECONDS
        self._counter = item_counter.counter_path(paths.stop_flag)
        self._is_stopping = False

    def sample(self, now: float) -> None:
        self._usage.sample_if_due(now)
        self._pace.note(self._client.checkpoint, item_counter.read(self._counter), now)
        if now >= self._pace_due:
            self._client.pace, self._pace_due = self._pace.pace(now), now + PACE_SECONDS

    def sample_before_stop(self, now: float) -> None:
        """Sample the memory once more before a stop lets it go, since the last sample may be seconds old."""
        if not self._is_stopping:
            self._is_stopping = True
            self._usage.sample(now)

    def with_usage(self, result: Result, memory_kills: int) -> Result:
        """The result of a step that has ended, with what it used."""
        limit = linux.container_memory_limit() if self._paths == POD_PATHS else None
        usage = self._usage.usage(
            time.monotonic(), limit, has_met_limit=memory_kills > 0, items=self._own_items(result)
        )
        return replace(result, usage=usage)

    def _own_items(self, result: Result) -> int | None:
        """The items that this attempt has got through, by `process` or else by `job.progress`."""
        if counts := with_progress(result, self._client.checkpoint).items:
            before = self._resumed.items if self._resumed else None
            return max(0, counts.read - (before.committed if before else 0))
        reading = item_counter.read(self._counter)
        return round(reading.items) if reading else None
