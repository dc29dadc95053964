"""Saves a step's checkpoints by way of the supervisor, and tells the supervisor when that fails."""

from __future__ import annotations

import json
import os
import threading
import time
from binascii import crc32
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from batchline.flow.attempts import Attempt
from batchline.protocol import report, step_values
from batchline.protocol.file_transfer import copied_folders
from batchline.protocol.messages import restart_from_hint
from batchline.protocol.runner_paths import RunnerPaths
from batchline.protocol.task import Assignment
from batchline.runner.channel import Sender, Topic
from batchline.sdk.appends import appends
from batchline.sdk.errors import DataError, Stopped
from batchline.volume import layout
from batchline.volume.checkpoint import BYTES, Checkpoint, Page

# Commits that may wait are put off while publishing has taken more than both of these.
FREE_SECONDS = 0.5
PUBLISHING_SHARE = 0.1  # Of the attempt's time.


def digests(parameters: Mapping[str, str]) -> dict[str, str]:
    return {name: f"{crc32(value.encode()):08x}" for name, value in parameters.items()}


class ServerProgressStore:
    """The SDK's ProgressStore in a real step. That protocol documents the methods."""

    def __init__(self, assignment: Assignment, paths: RunnerPaths, supervisor: Sender) -> None:
        task, attempt = assignment.task, assignment.task.attempt
        self.since, self._step, self._checkpoint = task.since, attempt.step, assignment.checkpoint
        self._supervisor, self._parameters = supervisor, digests(task.parameters)
        files = layout.step_files_folder(task.instance, attempt.step, attempt.partition, task.since)
        self._folder = paths.volume.resolve() / files
        self._copied = tuple(f"{paths.volume.resolve() / folder}/" for folder in copied_folders(task, paths))
        self._lock, self._began, self._publishing_seconds = threading.RLock(), time.monotonic(), 0.0
        self._copies_work_dir = task.work_dir_mode == "Copied"
        self._earlier = task.earlier

    def load(self) -> Checkpoint | None:
        return self._checkpoint

    def save(self, checkpoint: Checkpoint, *, may_wait: bool = False) -> None:
        checkpoint = replace(checkpoint, parameters=self._parameters)
        if (size := len(json.dumps({**checkpoint.to_json(), "result": None}))) > BYTES:
            raise ValueError(f"a checkpoint may take {BYTES:,} bytes, not {size:,}")
        allowed = max(FREE_SECONDS, PUBLISHING_SHARE * (time.monotonic() - self._began))
        if may_wait and self._checkpoint and self._publishing_seconds > allowed:
            self._hold(checkpoint)
        else:
            self._publish(checkpoint)
        self._checkpoint = checkpoint

    def publish_files(self) -> None:
        if self._copied:
            self._publish(None)

    def mark_files(self) -> int:
        self.publish_files()
        return int(self._ask("mark-written", {})) if self._copies_work_dir else 0

    def fetch_files(self, partition: int, start: int, end: int) -> None:
        if self._copies_work_dir:
            self._ask("fetch-written", {"partition": partition, "start": start, "end": end})

    def is_copied(self, path: str | os.PathLike[str]) -> bool:
        return os.path.realpath(path).startswith(self._copied)

    def load_page(self, number: int) -> Page:
        answer = self._ask("load-page", {"number": number})
        if "damage" in answer:
            raise DataError(f"{answer['damage']} {restart_from_hint(self._step)}")
        return Page.from_json(answer)

    def save_page(self, number: int, page: Page) -> None:
        self._ask("save-page", {"number": number, "page": page.to_json()})

    def is_running(self, attempt: Attempt) -> bool:
        return bool(self._ask("is-running", vars(attempt)))

    def check_fence(self) -> None:
        self._ask("check-fence", {})

    def shared(self, key: str) -> Mapping[str, Any] | None:
        value: Mapping[str, Any] | None = self._ask("shared", {"key": key})
        return value

    def share(self, key: str, proposal: Mapping[str, Any]) -> Mapping[str, Any]:
        value: Mapping[str, Any] = self._ask("share", {"key": key, "proposal": proposal})
        return value

    def folder(self) -> Path:
        return self._folder

    def result_of(self, step: str) -> Any:
        source, values = step_values.source_in(self._earlier, step), list[Any]()
        while len(values) < (1 if source.partitions is None else source.partitions):
            body, failure = {"step": step, "start": len(values)}, f"The result of step {step} cannot be read"
            answer = self._ask("read-values", body, failure)
            if "unset" in answer:
                raise LookupError(answer["unset"])
            if "damage" in answer:
                raise DataError(f"{answer['damage']} {restart_from_hint(step)}")
            values += map(json.loads, answer["values"])
        return values[0] if source.partitions is None else values

    def _hold(self, checkpoint: Checkpoint) -> None:
        """Leave the checkpoint with the supervisor. Waiting for its answer would slow a quick loop."""
        with self._lock:  # Or another thread's publish could end after this, and clear it.
            if not self._supervisor.post(Topic.HELD_CHECKPOINT, checkpoint.to_json()):
                self._ask("hold", checkpoint.to_json())

    def _publish(self, checkpoint: Checkpoint | None) -> None:
        with self._lock:
            began, intact = time.monotonic(), appends.collect_unchanged_lengths() if self._copied else {}
            answer = self._ask(
                "publish", {"checkpoint": checkpoint and checkpoint.to_json(), "intact": [*intact.items()]}
            )
            if not answer["has_waited"]:  # Or an outage would put off commits for ten times its length.
                self._publishing_seconds += time.monotonic() - began

    def _ask(
        self, route: str, body: Mapping[str, Any], failure: str = "The checkpoint cannot be written"
    ) -> Any:
        answer = self._supervisor.ask([route, body])
        if "error" in answer:
            # Told first, so that the step is not taken for finished even if the application swallows this.
            message = report.shorten(f"{failure}: {answer['error']}")
            self._supervisor.tell(Topic.STORE_FAILED, message)
            raise Stopped(message)
        return answer["value"]
