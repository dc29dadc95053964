"""Checks a step's output files: that each is intact on a resume, and that it will outlive the pod."""

from __future__ import annotations

import hashlib
import os
import sys
from contextlib import suppress
from enum import Enum
from pathlib import Path
from typing import Any

from batchline.sdk.chunks.appended_file import BLOCK_BYTES, changed_error, gone_error, has_committed_content
from batchline.sdk.chunks.pod_storage import vanishes_with_the_pod
from batchline.sdk.context import Context, internals_of
from batchline.sdk.errors import START_AGAIN, VanishingOutputError
from batchline.volume import durable

WHERE_TO_WRITE = (
    "Write it to work_dir, print_dir or a mounted volume. If the step itself sends it elsewhere, "
    "delete it afterwards, or pass scratch=True to the writer."
)


class FinalState(Enum):
    """The state in which an attempt left a finished file. A killed attempt records none."""

    WHOLE = "whole"
    MOVED_OR_CHANGED = "taken"
    """The application itself moved, compressed or rewrote the file."""


class OutputFiles:
    """One attempt's output files. Each is read at most once to check it, however many loops write to it."""

    def __init__(self, job: Context) -> None:
        self._job, self._internals = job, internals_of(job, "a writer")
        self._states: dict[Path, Any] = {}
        """The last state that this attempt found or committed in each file."""
        self._finished: dict[Path, tuple[int, ...] | None] = {}
        """The size, time and inode of each file when its last loop finished."""
        self._copies: dict[Path, tuple[tuple[int, ...] | None, int]] = {}
        """The stamp of each copy, and how many of its bytes a later loop leaves as they are."""
        self._vanishing: set[Path] = set()
        job.after_step(self._after_step)

    def check_before_open(self, path: Path, state: Any) -> None:
        """Check a file that a writer is about to open.

        Raises DataError if its committed part has changed, and warns if it will be deleted with the pod.
        """
        if (
            state
            and self._states.get(path) != state
            and path.exists()
            and not has_committed_content(path, state)
        ):
            raise changed_error(path)
        if path not in self._states and vanishes_with_the_pod(path):
            self._vanishing.add(path)
            print(f"{path} will vanish with the pod. {WHERE_TO_WRITE}", file=sys.stderr)

    def note_commit(self, path: Path, state: Any, *, done: bool) -> None:
        """Note the state that was committed to a file."""
        self._states[path] = state
        if done:
            self._finished[path] = _stamp(path)

    def note_read_back(self, path: Path) -> None:
        """Note that a later loop reads this file.

        It is then an intermediate file, and may go with the pod.
        """
        self._vanishing.discard(path)

    def verify(self, path: Path, state: Any) -> None:
        """Raise DataError if a finished file was lost or changed, unless by the application itself."""
        if self._states.get(path) == state:
            return
        if path.exists() and has_committed_content(path, state):
            self._marker_path(path).unlink(missing_ok=True)
            self.note_commit(path, state, done=True)
            return
        final = FinalState(self._marker_path(path).read_text()) if self._marker_path(path).exists() else None
        if final is not FinalState.MOVED_OR_CHANGED:
            if path.exists():
                raise changed_error(path)
            if final is FinalState.WHOLE or not self._seems_moved(path, state):
                raise gone_error(path)

    def copy(self, path: Path, target: Path, state: Any) -> None:
        """Copy the file's committed bytes to the target. A copy made by this attempt is only extended."""
        size, (stamp, lasting) = state["size"], self._copies.get(target, (None, 0))
        start = lasting if stamp and stamp == _stamp(target) and lasting <= size else 0
        target.parent.mkdir(parents=True, exist_ok=True)
        with path.open("rb") as source, target.open("ab" if start else "wb") as copy:
            copy.truncate(start)
            source.seek(start)
            for offset in range(start, size, BLOCK_BYTES):
                copy.write(source.read(min(BLOCK_BYTES, size - offset)))
            copy.flush()
            os.fsync(copy.fileno())
        self._copies[target] = _stamp(target), state.get("before_ending", state)["size"]

    def _seems_moved(self, path: Path, state: Any) -> bool:
        """Whether an attempt that was killed had probably moved or compressed the missing file.

        Only the job can change work_dir. Elsewhere, there must be a copy beside the file's path.
        """
        if path.is_relative_to(self._job.work_dir):
            return True
        if any(Path(f"{path}{suffix}").exists() for suffix in (".gz", ".bz2", ".xz", ".zst", ".zip")):
            return True
        with suppress(OSError):
            for other in path.parent.iterdir():
                if (
                    other.is_file()
                    and other.stat().st_size == state["size"]
                    and has_committed_content(other, state)
                ):
                    return True
        return False

    def _after_step(self) -> None:
        """Record each finished file's state, and fail a step that leaves an output in the pod's storage."""
        if self._internals.listeners:  # Run last, since the application's listeners may still move a file.
            self._job.after_step(self._after_step)
            return
        failed = self._job.error is not None or bool(self._job.end_code)
        for path, stamp in self._finished.items():
            whole = _stamp(path) == stamp or (
                path.is_file() and has_committed_content(path, self._states[path])
            )
            if failed or not whole:
                marker, final = (
                    self._marker_path(path),
                    FinalState.WHOLE if whole else FinalState.MOVED_OR_CHANGED,
                )
                durable.make_folder(marker.parent)
                durable.replace(marker, final.value.encode(), marker.with_suffix(".new"))
        lost = sorted(path for path in self._vanishing if path.exists())
        if lost and self._job.error is None:
            raise VanishingOutputError(f"{lost[0]} vanishes with the pod. {WHERE_TO_WRITE} {START_AGAIN}")

    def _marker_path(self, path: Path) -> Path:
        return self._internals.store.folder() / "left" / hashlib.sha256(os.fsencode(path)).hexdigest()[:32]


def output_files(job: Context) -> OutputFiles:
    """The attempt's `OutputFiles`, created on first use."""
    internals = internals_of(job, "a reader or writer of files")
    internals.output_files = internals.output_files or OutputFiles(job)
    return internals.output_files


def _stamp(path: Path) -> tuple[int, ...] | None:
    try:
        facts = path.stat()
    except OSError:
        return None
    return facts.st_size, facts.st_mtime_ns, facts.st_ino
