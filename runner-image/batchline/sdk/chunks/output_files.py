"""The files that a step's writers make: whether each is whole at a restart, and will outlive the pod."""

from __future__ import annotations

import hashlib
import os
import sys
from contextlib import suppress
from enum import Enum
from pathlib import Path
from typing import Any

from batchline.sdk.chunks.appending import BLOCK_BYTES, START_AGAIN, changed, gone, holds
from batchline.sdk.chunks.pod_storage import vanishes_with_the_pod
from batchline.sdk.context import Context, internals_of
from batchline.sdk.errors import VanishingOutputError
from batchline.volume import durable

KEEP_IT = (
    "Write it to work_dir, print_dir or a mounted volume. If the step itself sends it elsewhere, "
    "delete it afterwards, or pass scratch=True to the writer."
)


class Left(Enum):
    """How an attempt left a finished file. One that is killed says nothing."""

    WHOLE = "whole"
    TAKEN = "taken"
    """The application itself moved, compressed or rewrote it."""


class OutputFiles:
    """One attempt's view of them. It reads a file at most once, however many loops write to it."""

    def __init__(self, job: Context) -> None:
        self._job, self._stage = job, internals_of(job, "a writer")
        self._states: dict[Path, Any] = {}
        """The last state that this attempt found or committed in each file."""
        self._finished: dict[Path, tuple[int, ...] | None] = {}
        self._copies: dict[Path, tuple[int, ...] | None] = {}
        self._vanishing: set[Path] = set()
        job.after_step(self._at_the_end)

    def opening(self, path: Path, state: Any) -> None:
        """Raises unless the file holds what was committed to it."""
        if state and self._states.get(path) != state and path.exists() and not holds(path, state):
            raise changed(path)
        if path not in self._states and vanishes_with_the_pod(path):
            self._vanishing.add(path)
            print(f"{path} will vanish with the pod. {KEEP_IT}", file=sys.stderr)

    def committed(self, path: Path, state: Any, *, done: bool) -> None:
        self._states[path] = state
        if done:
            self._finished[path] = _stamp(path)

    def read_back(self, path: Path) -> None:
        """A file that a later loop of the step reads was only a stage on the way."""
        self._vanishing.discard(path)

    def verify(self, path: Path, state: Any) -> None:
        """Raises if a finished file has been lost or changed, unless by the application itself."""
        if self._states.get(path) == state:
            return
        if path.exists() and holds(path, state):
            self._note(path).unlink(missing_ok=True)
            self.committed(path, state, done=True)
            return
        left = Left(self._note(path).read_text()) if self._note(path).exists() else None
        if left is not Left.TAKEN:
            if path.exists():
                raise changed(path)
            if left is Left.WHOLE or not self._seems_moved(path, state):
                raise gone(path)

    def copy(self, path: Path, target: Path, size: int) -> None:
        """Make the target the file's first `size` bytes. A copy that this attempt made is only added to."""
        stamp = _stamp(target)
        start = stamp[0] if stamp and stamp == self._copies.get(target) and stamp[0] <= size else 0
        target.parent.mkdir(parents=True, exist_ok=True)
        with path.open("rb") as source, target.open("ab" if start else "wb") as copy:
            source.seek(start)
            for offset in range(start, size, BLOCK_BYTES):
                copy.write(source.read(min(BLOCK_BYTES, size - offset)))
            copy.flush()
            os.fsync(copy.fileno())
        self._copies[target] = _stamp(target)

    def _seems_moved(self, path: Path, state: Any) -> bool:
        """For an attempt that was killed. Nothing but the job reaches work_dir; elsewhere, look beside it."""
        if path.is_relative_to(self._job.work_dir):
            return True
        if any(Path(f"{path}{suffix}").exists() for suffix in (".gz", ".bz2", ".xz", ".zst", ".zip")):
            return True
        with suppress(OSError):
            for other in path.parent.iterdir():
                if other.is_file() and other.stat().st_size == state["size"] and holds(other, state):
                    return True
        return False

    def _at_the_end(self) -> None:
        if self._stage.listeners:  # The application's own may yet send a file elsewhere.
            self._job.after_step(self._at_the_end)
            return
        failed = self._job.error is not None or bool(self._job.end_code)
        for path, stamp in self._finished.items():
            whole = _stamp(path) == stamp or (path.is_file() and holds(path, self._states[path]))
            if failed or not whole:
                note, left = self._note(path), Left.WHOLE if whole else Left.TAKEN
                durable.make_folder(note.parent)
                durable.replace(note, left.value.encode(), note.with_suffix(".new"))
        lost = sorted(path for path in self._vanishing if path.exists())
        if lost and self._job.error is None:
            raise VanishingOutputError(f"{lost[0]} vanishes with the pod. {KEEP_IT} {START_AGAIN}")

    def _note(self, path: Path) -> Path:
        return self._stage.store.folder() / "left" / hashlib.sha256(os.fsencode(path)).hexdigest()[:32]


def output_files(job: Context) -> OutputFiles:
    stage = internals_of(job, "a reader or writer of files")
    stage.output_files = stage.output_files or OutputFiles(job)
    return stage.output_files


def _stamp(path: Path) -> tuple[int, ...] | None:
    try:
        facts = path.stat()
    except OSError:
        return None
    return facts.st_size, facts.st_mtime_ns, facts.st_ino
