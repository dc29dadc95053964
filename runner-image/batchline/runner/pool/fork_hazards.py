"""Finds what a module has left in the preloading process that forks would lack, share or repeat."""

from __future__ import annotations

import gc
import os
import sys
from contextlib import suppress

from batchline.runner import process_tree
from batchline.runner.pool.generators import Generators
from batchline.runner.pool.read_files import ReadFiles
from batchline.system import linux

# The allocator of pyarrow, which pandas imports, does without its thread in a fork.
HARMLESS_THREADS = ("jemalloc_bg_thd",)


class ForkHazards:
    """Make it before the imports, and call `find` after each."""

    def __init__(self, generators: Generators, files: ReadFiles) -> None:
        self._generators, self._files, self._mappings = generators, files, _shared_mappings()

    def find(self) -> str | None:
        """What the last module did that keeps it from being preloaded, as the end of a sentence."""
        gc.collect()
        if process_tree.has_children():
            return "starts a process"
        if hazard := self._files.hazard() or self._generators.hazard():
            return hazard
        if _shared_mappings() - self._mappings:
            return "holds shared memory"
        return "starts a thread" if _has_threads() else None


def _has_threads() -> bool:
    """Whether other threads run. A BLAS library ends its own before a fork, so this forks first."""
    if len(sys._current_frames()) > 1:
        return True
    if not _other_threads():
        return False
    if not (pid := os.fork()):
        os._exit(0)
    with suppress(ChildProcessError):
        os.waitpid(pid, 0)
    return bool(_other_threads())


def _other_threads() -> list[str]:
    return [name for name in linux.other_threads() if name not in HARMLESS_THREADS]


def _shared_mappings() -> set[linux.MappedFile]:
    """The memory that forks would share and could write, as for a `multiprocessing.Lock`."""
    return {each for each in linux.mappings(os.getpid(), "s ") if each.access in (b"rw-s", b"rwxs")}
