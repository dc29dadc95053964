"""Puts staged changes and their checkpoint in place, all or nothing.

The commit point is one rename, of the staged folder from the attempt's drafts to `publishing/`. A fenced
attempt has no drafts, so the file system refuses that rename. Any server that then finds the folder in
`publishing/` completes the publish, by steps that can all be repeated.
"""

from __future__ import annotations

import errno
import fcntl
import hashlib
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from posixpath import dirname
from typing import BinaryIO

from batchline.protocol.file_transfer import BLOCK_BYTES, FileEntry, FileKind, set_mode_and_mtime
from batchline.protocol.task import AttemptKey, Task
from batchline.volume import durable, layout
from batchline.volume.checkpoint import Checkpoint
from batchline_operator.store import records
from batchline_operator.store.files import conflicts
from batchline_operator.store.files.publish_paths import PublishPaths, written_line
from batchline_operator.store.files.staging import CHANGES, PUBLISHED, STAGED
from batchline_operator.store.files.syncing import Syncer
from batchline_operator.store.files.trees import (
    FOLDER,
    VolumeTrees,
    entry_at,
    open_folder,
    opened,
    remove,
    unless_absent,
)
from batchline_operator.store.repository import Repository

PUBLISHING = "publishing"
CHECKPOINT = "checkpoint.json"
VERSIONS = "versions.txt"
"""Holds the new version of each entry, one a line. It is the reply, also to a request that is sent again."""


def publish(volume: Path, task: Task, number: int, serial: int, checkpoint: Checkpoint | None) -> BinaryIO:
    """Commit a staged upload under this number, and return the new versions. May raise RefusedFilesError."""
    paths = PublishPaths.of(volume, task)
    with locked_work_folder(volume, task.work):
        commit = Repository(volume, task.key).drafts.begin_commit(number)
        if commit is None:
            raise ValueError("a later commit has been made")
        published, staged = commit.with_name(f"{PUBLISHED}.{serial}"), commit / f"{STAGED}.{serial}"
        if not published.exists():
            if not staged.exists():
                with suppress(FileNotFoundError):
                    commit.with_name(staged.name).rename(staged)
            if staged.name not in os.listdir(commit):
                raise ValueError("there is no such upload")
            conflicts.check(VolumeTrees(volume, paths.trees), _changes(staged))
            if checkpoint:
                durable.replace(staged / CHECKPOINT, records.encode(checkpoint.to_json()), staged / "draft")
            committed = volume / PUBLISHING / f"{task.work}@{_digest(task.key)}@{serial}"
            staged.rename(committed)
            _complete(volume, committed)
        return (published / VERSIONS).open("rb")


def complete_pending(volume: Path, key: AttemptKey) -> None:
    """Complete any publish of the step or partition that is under way, or was cut short."""
    for committed in (volume / PUBLISHING).glob("*@*@*"):  # A pattern for each step would be compiled anew.
        work, digest, *_ = committed.name.split("@")
        if digest == _digest(key):
            with locked_work_folder(volume, work):
                pass


@contextmanager
def locked_work_folder(volume: Path, work: str) -> Iterator[None]:
    """Lock a work folder against all servers, and first complete any half-done publish of its jobs."""
    durable.make_folder(volume / PUBLISHING)
    with _locked(volume / PUBLISHING / f"{work}.lock"):
        for name in os.listdir(volume / PUBLISHING):
            if name.startswith(f"{work}@"):
                _complete(volume, volume / PUBLISHING / name)
        yield


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    """Hold a file lock, whose file exists only meanwhile. The kernel frees the lock of a killed server."""
    while True:
        with opened(os.open(path, os.O_RDWR | os.O_CREAT, 0o666)) as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            try:
                if not os.path.samestat(os.fstat(lock), path.stat()):
                    continue
            except FileNotFoundError:
                continue
            try:
                yield
            finally:
                path.unlink()
            return


def _digest(key: AttemptKey) -> str:
    folder = layout.step_folder(key.instance, key.attempt.step, key.attempt.partition)
    return hashlib.sha256(bytes(folder)).hexdigest()[:32]


def _changes(folder: Path) -> Iterator[FileEntry]:
    with (folder / CHANGES).open("rb") as lines:
        next(lines)
        yield from map(FileEntry.decode, lines)


def _complete(volume: Path, committed: Path) -> None:
    durable.sync_folder(committed.parent)
    with (committed / CHANGES).open("rb") as lines:
        paths = PublishPaths.decode(next(lines))
    _Completion(volume, paths, committed).run()
    try:
        committed.rename(volume / paths.drafts / f"{PUBLISHED}.{committed.name.rpartition('@')[2]}")
    except FileNotFoundError:  # The attempt has been fenced, and nobody will ask for the versions.
        done = committed.rename(committed.with_name(f"done.{os.urandom(8).hex()}"))
        shutil.rmtree(done, ignore_errors=True)


class _Completion:
    """Puts a committed publish in place.

    It cannot be undone, so it replaces anything that a step with a mount has put in the way meanwhile.
    """

    def __init__(self, volume: Path, paths: PublishPaths, committed: Path) -> None:
        self._volume, self._paths, self._committed = volume, paths, committed
        self._trees, self._syncer = VolumeTrees(volume, paths.trees), Syncer(volume)

    def run(self) -> None:
        with (self._committed / VERSIONS).open("wb") as versions:
            for number, entry in enumerate(_changes(self._committed)):
                versions.write(self._apply(entry, self._committed / str(number)).encode() + b"\n")
            self._sync(versions)
        self._finish_folders()
        self._record_written_paths()
        self._syncer.finish()
        with suppress(FileNotFoundError):
            (self._committed / CHECKPOINT).replace(self._volume / self._paths.checkpoint)
        with suppress(FileNotFoundError):  # The job may have been purged.
            durable.sync_folder((self._volume / self._paths.checkpoint).parent)

    def _apply(self, entry: FileEntry, content: Path) -> str:
        """Put one change in place, and return the path's new version."""
        path = entry.path
        with (
            unless_absent(),
            self._trees.parent(path, make=entry.kind is not FileKind.GONE) as (folder, name),
        ):
            current = entry_at(folder, name, path)
            if entry.start:
                if current.kind is FileKind.FILE:
                    self._append(entry, content, folder, name)
                return entry_at(folder, name, path).version
            if current.kind is FileKind.FILE and current.version == entry.version and entry.replaces_fetched:
                self._keep_original(current, folder, name)
            if entry.kind is FileKind.FOLDER:
                os.close(open_folder(folder, name))
            elif entry.kind is FileKind.GONE:
                _remove_unless_in_use(current, folder, name)
            elif os.path.lexists(content):
                if current.kind is FileKind.FOLDER:
                    remove(folder, name)
                os.rename(content, name, dst_dir_fd=folder)
            return entry_at(folder, name, path).version
        return ""

    def _append(self, entry: FileEntry, content: Path, folder: int, name: str) -> None:
        with opened(os.open(name, os.O_RDONLY | os.O_NOFOLLOW, dir_fd=folder)) as readable:
            if not os.fstat(readable).st_mode & stat.S_IWUSR:
                os.chmod(readable, stat.S_IRUSR | stat.S_IWUSR)
        with (
            content.open("rb") as added,
            open(os.open(name, os.O_WRONLY | os.O_NOFOLLOW, dir_fd=folder), "wb") as file,
        ):
            file.seek(entry.start)
            shutil.copyfileobj(added, file, BLOCK_BYTES)
            file.flush()
            with suppress(PermissionError):
                set_mode_and_mtime(entry, file.fileno())
            self._sync(file)

    def _keep_original(self, current: FileEntry, folder: int, name: str) -> None:
        """Set aside a file that a partition replaces, so that the others can still fetch it."""
        if self._paths.originals and self._paths.trees.root_of(current.path) != self._paths.trees.own:
            durable.make_folder(originals := self._volume / self._paths.originals)
            os.rename(name, originals / current.version, src_dir_fd=folder)
            with opened(os.open(originals, FOLDER)) as kept:
                self._syncer.add(kept)

    def _finish_folders(self) -> None:
        """Set the folders' modes and times, and sync them. Last, since adding a file changes the time."""
        synced = ""
        for entry in _changes(self._committed):
            if entry.kind is FileKind.FOLDER or (not entry.start and dirname(entry.path) != synced):
                with unless_absent(), self._trees.parent(entry.path) as (folder, name):
                    if entry.kind is FileKind.FOLDER:
                        with opened(os.open(name, FOLDER, dir_fd=folder)) as own, suppress(PermissionError):
                            set_mode_and_mtime(entry, own)
                            self._syncer.add(own)
                    self._syncer.add(folder)
                    synced = dirname(entry.path)

    def _record_written_paths(self) -> None:
        trees, written = self._paths.trees, None
        with suppress(FileNotFoundError), ExitStack() as stack:
            for entry in _changes(self._committed):
                if not entry.start and trees.root_of(entry.path) != trees.own:
                    written = written or stack.enter_context((self._volume / self._paths.written).open("ab"))
                    written.write(written_line(entry.path))
            if written:
                self._sync(written)

    def _sync(self, file: BinaryIO) -> None:
        file.flush()
        self._syncer.add(file.fileno())


def _remove_unless_in_use(current: FileEntry, folder: int, name: str) -> None:
    """Remove a file or an empty folder. A folder stays if it holds files that the step never had."""
    try:
        (os.rmdir if current.kind is FileKind.FOLDER else os.unlink)(name, dir_fd=folder)
    except OSError as error:
        if error.errno not in (errno.ENOTEMPTY, errno.EEXIST, errno.ENOENT):
            raise
