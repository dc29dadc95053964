"""The interface through which the SDK saves progress, and an implementation in memory for tests."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol

from batchline.flow.attempts import Attempt
from batchline.volume.checkpoint import Checkpoint, Page


class ProgressStore(Protocol):
    """Saves an attempt's checkpoints and files, and the values that a step's partitions agree on."""

    since: int
    """The first execution whose progress still counts for this step."""

    def load(self) -> Checkpoint | None:
        """The latest checkpoint, or None."""

    def save(self, checkpoint: Checkpoint, *, may_wait: bool = False) -> None:
        """Make the checkpoint durable, with the step's copied files.

        Raises Stopped if that fails. `may_wait` says that all of the checkpoint's work is in those files, so
        that it may be put off and share a later publish.
        """

    def publish_files(self) -> None:
        """Make the copied files durable now, before something that outlives the pod depends on them."""

    def mark_files(self) -> int:
        """Publish the copied files, and return a number that marks how much has been published so far."""

    def fetch_files(self, partition: int, start: int, end: int) -> None:
        """Download into this pod's copy the files that another partition published between two marks."""

    def is_copied(self, path: str | os.PathLike[str]) -> bool:
        """Whether the file is in the pod's copy of a folder, and so durable only once it is published."""

    def load_page(self, number: int) -> Page:
        """Load one of the checkpoint's pages, numbered from 0. Raises DataError if the page is lost."""

    def save_page(self, number: int, page: Page) -> None:
        """Make a page durable. Call this before saving the checkpoint that counts the page."""

    def is_running(self, attempt: Attempt) -> bool:
        """Whether an attempt of one of the step's partitions may still commit."""

    def check_fence(self) -> None:
        """Raise Stopped if this attempt has been fenced, and so may no longer write."""

    def shared(self, key: str) -> Mapping[str, Any] | None:
        """The value that the step's partitions have agreed on under this key, or None."""

    def share(self, key: str, proposal: Mapping[str, Any]) -> Mapping[str, Any]:
        """Propose a value for all of the step's partitions. Returns the first value proposed for the key."""

    def folder(self) -> Path:
        """The folder for files that belong with the checkpoint, such as the list of rejects."""

    def result_of(self, step: str) -> Any:
        """An earlier step's value. `Context.result_of` documents it."""


class MemoryProgressStore:
    """A stand-in's progress store, which lasts only as long as the process."""

    since = 1

    def __init__(
        self, folder: Path, checkpoint: Checkpoint | None, results: Mapping[str, object] | None = None
    ) -> None:
        self._folder, self._checkpoint = folder, checkpoint
        self._results = {step: json.dumps(value) for step, value in (results or {}).items()}
        self._shared: dict[str, Mapping[str, Any]] = {}
        self._pages: dict[int, Page] = {}

    def load(self) -> Checkpoint | None:
        return self._checkpoint

    def save(self, checkpoint: Checkpoint, *, may_wait: bool = False) -> None:
        self._checkpoint = checkpoint

    def publish_files(self) -> None:
        """Do nothing: a stand-in's files are not copies."""

    def mark_files(self) -> int:
        return 0

    def fetch_files(self, partition: int, start: int, end: int) -> None:
        """Do nothing: a stand-in has no other partitions."""

    def is_copied(self, path: str | os.PathLike[str]) -> bool:
        return False

    def load_page(self, number: int) -> Page:
        return self._pages[number]

    def save_page(self, number: int, page: Page) -> None:
        self._pages[number] = page

    def is_running(self, attempt: Attempt) -> bool:
        return False

    def check_fence(self) -> None:
        """Do nothing: a stand-in has no other attempts."""

    def shared(self, key: str) -> Mapping[str, Any] | None:
        return self._shared.get(key)

    def share(self, key: str, proposal: Mapping[str, Any]) -> Mapping[str, Any]:
        return self._shared.setdefault(key, proposal)

    def folder(self) -> Path:
        return self._folder

    def result_of(self, step: str) -> Any:
        if step not in self._results:
            raise LookupError(f"The stand-in has no result of step {step}. Give it one in `results`.")
        return json.loads(self._results[step])
