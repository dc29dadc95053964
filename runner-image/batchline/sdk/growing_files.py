"""Stops a resumed step from emptying a file that holds its committed work.

`open(path, "w")` before a loop runs again on a resume, while the loop goes on from its last commit. So a
checkpoint lists the files that the step appends to, and Python's audit events show when one is about to be
emptied.
"""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from batchline.sdk.errors import DataError
from batchline.system.files import files_open_for_writing

MOST_FILES = 10
"""The most files that a checkpoint lists. Past this, the latest file takes the last place."""
NOT_RESULTS = re.compile(r"[./\\](log|pid|lock)$")
PATH_ARGUMENTS = {"open": (0,), "os.remove": (0,), "os.rename": (0, 1), "os.link": (1,), "os.symlink": (1,)}

_watching: GrowingFiles | None = None
_has_hook = False


class GrowingFiles:
    """Tracks the files that a step holds open for writing or opens to append, with their first sizes."""

    def __init__(self, saved: Mapping[str, int], ignored_folders: Sequence[Path]) -> None:
        self._sizes, self._ignored_folders = dict(saved), ignored_folders
        self._held: dict[str, int] = {}
        """Files that were open at a loop's or attempt's first commit.

        They are listed once work is committed.
        """
        self._rewritten: set[str] = set()
        """Files emptied since the last commit. They are not listed, since each chunk may make them anew."""
        self._guarded = dict(saved)
        """Files that must not be emptied before this attempt commits.

        After that, an uninterrupted run would empty them too.
        """
        self._guards_removal, self._has_committed = True, False
        if saved:
            _add_hook()

    def allow_removal(self) -> None:
        """Let the step remove guarded files, now that it has reached the point that it resumes from.

        If no work is left there, it may go on to clean up.
        """
        self._guards_removal = False

    def for_commit(self, *, begins_loop: bool, has_work: bool) -> dict[str, int]:
        """Return the files for the next checkpoint to list, and stop guarding them.

        Open files are looked for only at an attempt's or a loop's first commit.
        """
        _add_hook()
        if begins_loop or not self._has_committed:
            self._held = {path: _size(path) for path in files_open_for_writing()}
        self._guarded, self._rewritten, self._has_committed = {}, set(), True
        while has_work and self._held:
            self._add(*self._held.popitem())
        return dict(self._sizes)

    def on_open(self, name: Any, flags: int) -> None:
        """Note that a file is about to be opened. Raises DataError if that would empty a guarded file."""
        if flags & os.O_TRUNC:
            self._on_emptying(_real_path(name), guarded=True)
        elif flags & os.O_APPEND:
            self._add(path := _real_path(name), _size(path))
        elif self._guarded and not flags & os.O_WRONLY:  # A reader may copy the committed part.
            self._guarded.pop(_real_path(name), None)

    def on_remove(self, name: Any) -> None:
        """Note that a file or folder is about to be removed. Raises DataError if a guarded file would go."""
        target = _real_path(name)
        for path in {target, *self._sizes, *self._held}:
            if path == target or path.startswith(target + os.sep):
                self._on_emptying(path, guarded=self._guards_removal)

    def _on_emptying(self, path: str, *, guarded: bool) -> None:
        if guarded and path in self._guarded and _size(path) > self._guarded[path] and not _is_logging():
            raise DataError(
                f"This step is resuming, and was about to empty or remove {path}, which holds work that it "
                "has committed. Do that only `if not job.resuming`, and otherwise open the file to append. "
                "Or let JsonLinesWriter or CsvWriter replace the file."
            )
        self._held.pop(path, None)
        self._sizes.pop(path, None)
        self._rewritten.add(path)

    def _add(self, path: str, size: int) -> None:
        if path in self._sizes or path in self._rewritten or NOT_RESULTS.search(path):
            return
        if not any(path.startswith(_real_path(folder) + os.sep) for folder in self._ignored_folders):
            if len(self._sizes) >= MOST_FILES:
                self._sizes.popitem()
            self._sizes[path] = size


def send_events_to(files: GrowingFiles | None) -> None:
    """Send the process's audit events to the running step's tracker. None stops that."""
    global _watching
    _watching = files


def _add_hook() -> None:
    """Install the audit hook, once.

    A hook cannot be removed, so only a step that has a checkpoint gets it.
    """
    global _has_hook
    if not _has_hook:
        _has_hook = True
        sys.addaudithook(_on_event)


def _on_event(event: str, arguments: tuple[Any, ...]) -> None:
    if event in {"open", "os.remove", "shutil.rmtree"} and _watching and not isinstance(arguments[0], int):
        with suppress(OSError):  # The working directory may be gone.
            if event == "open":
                _watching.on_open(arguments[0], arguments[2])
            elif arguments[1:] in ((), (None,), (-1,)):  # Else the name is relative to an open folder.
                _watching.on_remove(arguments[0])


def paths_changed_by(event: str, arguments: tuple[Any, ...]) -> list[str]:
    """The real paths that the call behind an audit event may create, empty or remove."""
    if event in PATH_ARGUMENTS:
        with suppress(OSError, TypeError, ValueError):
            if event != "open" or arguments[2] & (os.O_CREAT | os.O_TRUNC):
                return [_real_path(arguments[each]) for each in PATH_ARGUMENTS[event]]
    return []


def _is_logging() -> bool:
    """Whether the audited call comes from the logging module, as for a handler with the mode "w"."""
    frame: Any = sys._getframe()
    while frame.f_back and frame.f_globals is globals():
        frame = frame.f_back
    return str(frame.f_globals.get("__name__")).partition(".")[0] == "logging"


def _real_path(name: Any) -> str:
    return os.path.realpath(os.fsdecode(name))


def _size(path: str) -> int:
    try:
        return os.stat(path).st_size
    except OSError:
        return 0
