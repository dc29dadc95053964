"""Tracks which files the application has only appended to, so that a publish need not reread them."""

from __future__ import annotations

import os
import stat
import sys
from contextlib import suppress
from typing import Any

WHOLE_FILE = sys.maxsize
"""The unchanged length of a file that was only appended to."""
WRITING = os.O_WRONLY | os.O_RDWR


class AppendTracker:
    """Tracks how much of each written file is unchanged, from audit events and the open descriptors.

    Tracking begins with the first call of `collect_unchanged_lengths`.
    """

    def __init__(self) -> None:
        self.writer_descriptors: set[int] = set()
        """The descriptors of Batchline's writers, which only append to their files and truncate them."""
        self._limits: dict[int, int] = {}
        """By inode, the lowest offset that may have changed since the last collection."""
        self._child_usage: object = None
        self._has_hook = False

    def collect_unchanged_lengths(self) -> dict[int, int]:
        """Return, by inode, how many of a file's first bytes are unchanged since the last call."""
        if not self._has_hook:
            self._has_hook = True
            sys.addaudithook(self._on_event)
        self._note_open_files()
        limits, self._limits = self._limits, {}
        self._note_open_files()
        before, self._child_usage = self._child_usage, child_process_usage()
        if before is not None and before == self._child_usage:
            return limits
        # A child may have written anything, but is assumed to leave a writer's file alone.
        inodes = {os.fstat(descriptor).st_ino for descriptor in tuple(self.writer_descriptors)}
        return {inode: limit for inode, limit in limits.items() if inode in inodes}

    def _on_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            if arguments[2] & WRITING and not isinstance(arguments[0], int):
                self._note(arguments[0], _unchanged_length(arguments[2]))
        elif event == "os.truncate":
            self._note(arguments[0], arguments[1])
        elif event == "os.remove":  # A new file may get its inode.
            self._note(arguments[0], 0)

    def _note(self, file: Any, limit: int) -> None:
        with suppress(OSError, ValueError, TypeError):
            if stat.S_ISREG((facts := os.stat(file)).st_mode):
                self._limits[facts.st_ino] = min(limit, self._limits.get(facts.st_ino, WHOLE_FILE))

    def _note_open_files(self) -> None:
        import fcntl  # Most steps never commit, and every import counts in a pod's start.

        for descriptor in map(int, os.listdir("/dev/fd")):
            with suppress(OSError):
                if (flags := fcntl.fcntl(descriptor, fcntl.F_GETFL)) & WRITING:
                    self._note(
                        descriptor,
                        WHOLE_FILE if descriptor in self.writer_descriptors else _unchanged_length(flags),
                    )


def _unchanged_length(flags: int) -> int:
    """How much of a file stays unchanged when it is opened with these flags: all of it, or none.

    A file that is also open for reading could be memory-mapped, and so changed anywhere.
    """
    return WHOLE_FILE if flags & (WRITING | os.O_APPEND | os.O_TRUNC) == os.O_WRONLY | os.O_APPEND else 0


def child_process_usage() -> object:
    """The resource usage of ended child processes, which changes whenever one ends.

    None while a child exists, or if that cannot be told, as on macOS before Python 3.13.
    """
    if not hasattr(os, "waitid"):
        return None
    import resource

    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return resource.getrusage(resource.RUSAGE_CHILDREN)
    return None


appends = AppendTracker()
"""The process's only tracker, since an audit hook cannot be removed."""
