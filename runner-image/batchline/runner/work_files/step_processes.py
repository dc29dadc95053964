"""Finds the files that a step's processes hold, and pauses those processes while a copy is taken."""

from __future__ import annotations

import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from batchline.runner.process_tree import descendant_ids
from batchline.system import linux
from batchline.system.linux import IS_LINUX


def held_files(base: str) -> set[str]:
    """The paths below `base` that are open or mapped."""
    paths = {path for pid in descendant_ids() for path in (linux.open_files(pid) or {}).values()}
    return {path for path in paths if path.startswith(base)} | {path for _, path in mapped_files(base)}


def mapped_files(base: str) -> set[tuple[int, str]]:
    """The inode and path of each file that is mapped for writing. Its times do not follow such writes."""
    mapped = [each for pid in descendant_ids() for each in linux.mappings(pid, base)] if IS_LINUX else []
    shared = (each for each in mapped if each.access.endswith(b"s") and b"w" in each.access)
    return {(each.inode, each.path) for each in shared if each.path.startswith(base)}


@contextmanager
def paused() -> Iterator[None]:
    """Pause the step's processes. Files then stand as after a kill, which a database can recover from."""
    stopped: list[int] = []
    try:
        while new := [pid for pid in descendant_ids() if pid not in stopped]:
            stopped += new
            _signal(new, signal.SIGSTOP)
        yield
    finally:
        _signal(stopped[::-1], signal.SIGCONT)  # Children first, so that no parent sees one stopped.


def _signal(pids: list[int], number: int) -> None:
    for pid in pids:
        with suppress(ProcessLookupError, PermissionError):
            os.kill(pid, number)
