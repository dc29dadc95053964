"""Finds the files that a step's processes hold, and pauses those processes while a copy is taken."""

from __future__ import annotations

import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from batchline.runner.process_tree import descendant_ids


def held_files(base: str) -> set[str]:
    """The paths below `base` that are open or mapped."""
    paths = set()
    for pid in descendant_ids():
        with suppress(OSError):
            for descriptor in os.listdir(f"/proc/{pid}/fd"):
                with suppress(OSError):
                    paths.add(os.readlink(f"/proc/{pid}/fd/{descriptor}"))
    return {path for path in paths if path.startswith(base)} | {path for _, path in mapped_files(base)}


def mapped_files(base: str) -> set[tuple[int, str]]:
    """The inode and path of each file that is mapped for writing. Its times do not follow such writes."""
    found, prefix = set(), os.fsencode(base)
    for pid in descendant_ids():
        with suppress(OSError), open(f"/proc/{pid}/maps", "rb") as file:
            maps = file.read()
            for line in maps.splitlines() if prefix in maps else ():
                _, access, _, _, inode, *path = line.split(maxsplit=5)
                if access.endswith(b"s") and b"w" in access and path and path[0].startswith(prefix):
                    found.add((int(inode), os.fsdecode(path[0])))
    return found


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
