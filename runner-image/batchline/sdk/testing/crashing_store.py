"""A stand-in's progress store, which can crash the step at one of its commits."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from batchline.sdk.context import as_json
from batchline.sdk.progress_store import MemoryProgressStore
from batchline.volume.checkpoint import Checkpoint


class Crashed(BaseException):
    """Raised where a test has asked for a crash. It is not an Exception, so that no handler swallows it."""


@dataclass(frozen=True)
class CrashPoint:
    """The moment just before or after one of an attempt's commits, which are numbered from 1."""

    commit: int
    is_before: bool

    def __str__(self) -> str:
        return f"{'just before' if self.is_before else 'after'} commit {self.commit}"


class CrashingStore(MemoryProgressStore):
    """Counts an attempt's commits, and crashes at a chosen one. After that it saves nothing."""

    def __init__(self, folder: Path, checkpoint: Checkpoint | None, results: Mapping[str, object]) -> None:
        super().__init__(folder, checkpoint, results)
        self.commits = 0
        self.crash_point: CrashPoint | None = None
        self.on_crash: Callable[[], object] | None = None
        """Called at the moment of the crash, before the application's handlers can run."""
        self._at_crash: CrashingStore | None = None

    @property
    def has_crashed(self) -> bool:
        return self._at_crash is not None

    def save(self, checkpoint: Checkpoint, *, may_wait: bool = False) -> None:
        self.check_fence()
        self.commits += 1
        if self.crash_point == CrashPoint(self.commits, is_before=True):
            self._crash()
        super().save(Checkpoint.from_json(as_json(checkpoint.to_json())))
        if self.crash_point == CrashPoint(self.commits, is_before=False):
            self._crash()

    def check_fence(self) -> None:
        if self.has_crashed:
            raise Crashed

    def for_next_attempt(self) -> CrashingStore:
        """A store with what this one had saved at its crash, or else by now."""
        store = copy.copy(self._at_crash or self)
        store.commits, store.crash_point, store.on_crash = 0, None, None
        return copy.deepcopy(store)

    def _crash(self) -> NoReturn:
        self._at_crash = self.for_next_attempt()
        if self.on_crash:
            self.on_crash()
        raise Crashed
