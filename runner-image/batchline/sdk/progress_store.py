"""Where a context keeps its progress: the one small interface between the SDK and the store."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol

from batchline.flow.attempts import Attempt
from batchline.volume.checkpoint import Checkpoint, Page


class ProgressStore(Protocol):
    since: int
    """The execution from which progress counts."""

    def load(self) -> Checkpoint | None: ...

    def save(self, checkpoint: Checkpoint, *, may_wait: bool = False) -> None:
        """Durable on return, with the step's copied files. Raises Stopped if it cannot be.

        If all the work that it stands for is in those files, it `may_wait` and share a later publish.
        """

    def publish_files(self) -> None:
        """Make the copied files durable, before something else that will outlive the pod counts on them."""

    def mark_files(self) -> int:
        """Publish the copied files, and return a mark that stands for all that was published so far."""

    def fetch_files(self, partition: int, start: int, end: int) -> None:
        """Add to the copy what another partition published between two of its marks."""

    def is_copied(self, path: str | os.PathLike[str]) -> bool:
        """Whether the file is a copy, which is durable only once it is published."""

    def load_page(self, number: int) -> Page:
        """One of the pages that the checkpoint counts, from 0. Raises DataError if it is lost."""

    def save_page(self, number: int, page: Page) -> None:
        """Like `save`, and called before the checkpoint that counts it is saved."""

    def is_running(self, attempt: Attempt) -> bool:
        """Whether an attempt of one of the step's partitions may still commit."""

    def check_fence(self) -> None:
        """Raises Stopped if a later attempt has taken over."""

    def shared(self, key: str) -> Mapping[str, Any] | None: ...

    def share(self, key: str, proposal: Mapping[str, Any]) -> Mapping[str, Any]:
        """Propose a value for all of the step's partitions, and get the one that was proposed first."""

    def folder(self) -> Path:
        """For files that go with the checkpoint."""


class MemoryProgressStore:
    """For a stand-in."""

    since = 1

    def __init__(self, folder: Path, checkpoint: Checkpoint | None) -> None:
        self._folder, self._checkpoint = folder, checkpoint
        self._shared: dict[str, Mapping[str, Any]] = {}
        self._pages: dict[int, Page] = {}

    def load(self) -> Checkpoint | None:
        return self._checkpoint

    def save(self, checkpoint: Checkpoint, *, may_wait: bool = False) -> None:
        self._checkpoint = checkpoint

    def publish_files(self) -> None:
        """A stand-in's files are not copies."""

    def mark_files(self) -> int:
        return 0

    def fetch_files(self, partition: int, start: int, end: int) -> None:
        """A stand-in has no other partitions."""

    def is_copied(self, path: str | os.PathLike[str]) -> bool:
        return False

    def load_page(self, number: int) -> Page:
        return self._pages[number]

    def save_page(self, number: int, page: Page) -> None:
        self._pages[number] = page

    def is_running(self, attempt: Attempt) -> bool:
        return False

    def check_fence(self) -> None:
        """A stand-in has no other attempts."""

    def shared(self, key: str) -> Mapping[str, Any] | None:
        return self._shared.get(key)

    def share(self, key: str, proposal: Mapping[str, Any]) -> Mapping[str, Any]:
        return self._shared.setdefault(key, proposal)

    def folder(self) -> Path:
        return self._folder
