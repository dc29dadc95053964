"""The pod's copy of a step's folders, and how it differs from what the server has."""

from __future__ import annotations

import os
import stat
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from batchline.protocol.file_transfer import ANY_FOLDER, KINDS, USE_SHARED, WritableFolders
from batchline.runner.store_client import RefusedFilesError
from batchline.runner.work_files import step_processes
from batchline.runner.work_files.inotify import Inotify

# Up to this many, to look at every file costs less than to have the kernel watch them.
WATCHED_FROM = 200
TICK_SECONDS = 0.0005
LONGEST_TICK_SECONDS = 2
SQLITE_HEADER = b"SQLite format 3\0"

Changes = dict[str, "os.stat_result | None"]
"""The metadata of each changed file, by path from the volume's root. None for a file that is gone."""


class Sent(NamedTuple):
    """What this attempt has sent of a file."""

    size: int
    crc: int
    tail_crc: int


class Known(NamedTuple):
    """A file, folder or link as it was when it was last fetched or published."""

    stamp: int
    version: str
    sent: Sent | None = None


def stamp_of(facts: os.stat_result) -> int:
    """A hash of a file's metadata, which changes when the file does.

    No program can set `st_ctime`, so only a change within one tick of the clock keeps a stamp.
    """
    if stat.S_ISDIR(facts.st_mode):
        return hash((facts.st_mode, facts.st_mtime_ns))
    return hash((facts.st_mode, facts.st_ino, facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns))


def _is_left_by_a_reader(path: str, facts: os.stat_result) -> bool:
    """Whether this is a side file that SQLite makes even to read.

    Such a file holds no data, and each partition's would be a conflict.
    """
    is_named_so = path.endswith("-shm") or (path.endswith("-wal") and not facts.st_size)
    if is_named_so and stat.S_ISREG(facts.st_mode) and os.path.isfile(path[:-4]):
        with suppress(OSError), open(path[:-4], "rb") as database:
            return database.read(len(SQLITE_HEADER)) == SQLITE_HEADER
    return False


class LocalCopy:
    def __init__(self, base: Path, roots: Sequence[str], trees: WritableFolders) -> None:
        self.base, self.roots, self.trees = f"{base}/", roots, trees
        self.known: dict[str, Known] = {}
        self._watch: Inotify | None = None
        self._may_watch = True
        self._changed: Iterable[str] = ()

    def changes(self, *, thorough: bool = False) -> Changes:
        """The files that differ from `known`. The cost follows the number of changes, unless `thorough`."""
        if not (self._watch or thorough) and self._may_watch and len(self.known) > WATCHED_FROM:
            self._watch, self._may_watch, thorough = Inotify.start(), False, True
        touched = None if thorough else self._touched()
        found = self._look_at_all() if touched is None else self._look_at(touched)
        self._changed = list(found)
        return found

    def wait_until_after(self, ctime_ns: int) -> None:
        """Wait until the file system's clock has moved on, so that any further change gets a new stamp."""
        probe, deadline = Path(self.base, ".clock"), time.monotonic() + LONGEST_TICK_SECONDS
        while ctime_ns and time.monotonic() < deadline:
            probe.touch()
            if probe.stat().st_ctime_ns > ctime_ns:
                return
            time.sleep(TICK_SECONDS)

    def make_readable(self) -> bool:
        """Give the owner the rights that the server's copy will have. Returns whether any were lacking."""
        has_changed = False
        with suppress(OSError):
            for path, facts in self._walk(self.roots):
                needed = stat.S_IRUSR | (stat.S_IXUSR if stat.S_ISDIR(facts.st_mode) else 0)
                if facts.st_mode & needed != needed:
                    os.chmod(self.base + path, stat.S_IMODE(facts.st_mode) | needed)
                    has_changed = True
        return has_changed

    def stop_watching(self) -> None:
        if self._watch:
            self._watch.close()
        self._watch, self._may_watch = None, False

    @contextmanager
    def explaining_errors(self) -> Iterator[None]:
        """Turn an OSError into RefusedFilesError, so that a disk error is not taken for a network one."""
        try:
            yield
        except OSError as error:
            path = self.trees.display_path(str(error.filename or "A file").removeprefix(self.base))
            raise RefusedFilesError(
                f"{path[:300]} cannot be copied: {error.strerror}. Mend that, or {USE_SHARED}."
            ) from None

    def _touched(self) -> set[str] | None:
        """The paths that may have changed. None if any may have."""
        if not self._watch:
            return None
        # A write to a mapped file raises no event until the file is closed.
        held = {path.removeprefix(self.base) for path in step_processes.held_files(self.base)}
        told = self._watch.events()
        if told is None or any(self._was_folder(path) for path in told):
            return None
        paths = {*told, *self._changed, *(held & self.known.keys())}
        return {*paths, *map(os.path.dirname, told)}.difference(self.roots)

    def _was_folder(self, path: str) -> bool:
        return path in self.known and self.known[path].version == ANY_FOLDER

    def _look_at_all(self) -> Changes:
        found: Changes = dict.fromkeys(self.known)
        for path, facts in self._walk(self.roots):
            self._compare(path, facts, found)
        return found

    def _look_at(self, paths: set[str]) -> Changes:
        found: Changes = dict.fromkeys(paths & self.known.keys())
        folders = {os.path.dirname(path) for path in paths}
        real = {each for each in folders if os.path.realpath(self.base + each) == self.base + each}
        new_folders = set()
        for path in paths:
            with suppress(FileNotFoundError, NotADirectoryError):
                if os.path.dirname(path) in real:
                    self._compare(path, facts := os.lstat(self.base + path), found)
                    if stat.S_ISDIR(facts.st_mode) and not self._was_folder(path):
                        new_folders.add(path)
        for path, facts in self._walk(
            each for each in new_folders if os.path.dirname(each) not in new_folders
        ):
            self._compare(path, facts, found)
        return found if self._watch else self._look_at_all()

    def _compare(self, path: str, facts: os.stat_result, found: Changes) -> None:
        if facts.st_nlink > 1 and stat.S_ISREG(facts.st_mode):  # An event names only one of its links.
            self.stop_watching()
        if path in self.known and self.known[path].stamp == stamp_of(facts):
            found.pop(path, None)
        elif stat.S_IFMT(facts.st_mode) in KINDS and not _is_left_by_a_reader(self.base + path, facts):
            found[path] = facts

    def _walk(self, folders: Iterable[str]) -> Iterator[tuple[str, os.stat_result]]:
        pending = list(folders)
        while pending:
            folder = pending.pop()
            is_unwatched = self._watch and not self._watch.add(self.base + folder, folder)
            if is_unwatched and (folder in self.roots or os.path.exists(self.base + folder)):
                self.stop_watching()
            with suppress(FileNotFoundError, NotADirectoryError), os.scandir(self.base + folder) as children:
                for child in children:
                    try:
                        path, facts = f"{folder}/{child.name}", child.stat(follow_symlinks=False)
                    except FileNotFoundError:
                        continue
                    if stat.S_ISDIR(facts.st_mode):
                        pending.append(path)
                    yield path, facts
