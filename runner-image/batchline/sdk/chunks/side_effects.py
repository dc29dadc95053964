"""Detects whether a loop's processor may have side effects beyond the pod, which must not be repeated."""

from __future__ import annotations

import os
import stat
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from batchline.sdk.appends import child_process_usage
from batchline.sdk.chunks.pod_storage import vanishes_with_the_pod
from batchline.sdk.growing_files import paths_changed_by
from batchline.system.files import files_open_for_writing
from batchline.system.linux import IS_LINUX

NETWORK_EVENTS = {"socket.connect", "socket.sendto"}
SUPERVISOR_SOCKETS = 1

_watching: SideEffectDetector | None = None
_has_hook = False


class SideEffectDetector:
    """Watches for connections, child processes and written files, from its creation until `close`."""

    def __init__(self, reader_connections: int, is_copied: Callable[[str], bool]) -> None:
        global _watching, _has_hook
        self._sockets, self._is_copied = SUPERVISOR_SOCKETS + reader_connections, is_copied
        # Only Linux shows the files that a C library has open.
        self._children, self._detected = child_process_usage(), not IS_LINUX
        self._written: set[str] = set()
        self._pod_local_folders: set[str] = set()
        """Folders whose files are known not to outlive the pod unpublished."""
        _watching = self
        if not _has_hook:
            _has_hook = True
            sys.addaudithook(_on_event)

    def has_detected_any(self) -> bool:
        """Whether there may have been a side effect so far.

        Open sockets and files count too, since a C library's or a kept-alive connection raises no audit
        event.
        """
        written, self._written = self._written, set()
        self._detected = (
            self._detected
            or self._children is None
            or self._children != child_process_usage()
            or _open_sockets() > self._sockets
            or any(map(self._outlives_the_pod, [*written, *files_open_for_writing()]))
        )
        return self._detected

    def on_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in NETWORK_EVENTS:
            self._detected = True
        elif not self._detected:
            self._written.update(paths_changed_by(event, arguments))

    def close(self) -> None:
        global _watching
        _watching = None

    def _outlives_the_pod(self, path: str) -> bool:
        folder = os.path.dirname(path)
        if folder in self._pod_local_folders or folder.endswith("/__pycache__") or path == os.devnull:
            return False
        if self._is_copied(path) or vanishes_with_the_pod(Path(path)):
            self._pod_local_folders.add(folder)
            return False
        return True


def _on_event(event: str, arguments: tuple[Any, ...]) -> None:
    if _watching:
        _watching.on_event(event, arguments)


def _open_sockets() -> int:
    count = 0
    for descriptor in os.listdir("/dev/fd"):
        with suppress(OSError):
            count += stat.S_ISSOCK(os.fstat(int(descriptor)).st_mode)
    return count
