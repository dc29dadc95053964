"""Opens and walks the files in an attempt's folders, never following a symbolic link."""

from __future__ import annotations

import errno
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from batchline.protocol.file_transfer import (
    ANY_FOLDER,
    KINDS,
    MAX_DEPTH,
    USE_SHARED,
    FileEntry,
    FileKind,
    WritableFolders,
)
from batchline.volume import durable
from batchline_operator.api.file_patterns import FileSelection

FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
NOT_THERE = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP)
NAME_BYTES = 255
PATH_BYTES = 4095


class RefusedFilesError(Exception):
    """The step's files break a rule. The message is a sentence for the step's author."""


class VolumeTrees:
    """An attempt's folders on the volume. A path outside them is refused."""

    def __init__(self, volume: Path, trees: WritableFolders) -> None:
        self.volume, self.trees = volume, trees

    def split(self, path: str) -> tuple[str, list[str]]:
        """Split a path into its tree's root and the names below. Raises ValueError if it is in no tree."""
        root = self.trees.root_of(path)
        names = path[len(root) + 1 :].split("/") if root else []
        if root is None or "\0" in path or {"", ".", ".."} & {*names}:
            raise ValueError("a path is outside the step's folders")
        if len(os.fsencode(path)) > PATH_BYTES or max(len(os.fsencode(name)) for name in names) > NAME_BYTES:
            raise ValueError("a path is too long")
        return root, names

    @contextmanager
    def parent(self, path: str, *, make: bool = False) -> Iterator[tuple[int, str]]:
        """Open the folder that holds the path, and yield it with the path's last name.

        `make` creates missing folders, in place of whatever is in the way.
        """
        root, (*names, last) = self.split(path)
        if make:
            durable.make_folder(self.volume / root)
        folder = os.open(self.volume / root, FOLDER)
        try:
            for name in names:
                inner = open_folder(folder, name) if make else os.open(name, FOLDER, dir_fd=folder)
                os.close(folder)
                folder = inner
            yield folder, last
        finally:
            os.close(folder)

    def find(self, path: str) -> FileEntry:
        """The entry at this path, whose kind is GONE if nothing is there."""
        with unless_absent(), self.parent(path) as (folder, name):
            return entry_at(folder, name, path)
        return FileEntry(path, FileKind.GONE)

    def open(self, path: str) -> int | None:
        """Open a file for reading, and return its descriptor. None if the path is not a plain file."""
        with unless_absent(), self.parent(path) as (folder, name):
            if entry_at(folder, name, path).kind is FileKind.FILE:
                return os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
        return None

    def walk(self, path: str, selection: FileSelection) -> Iterator[FileEntry]:
        """Yield the selected entries in a root or folder, each after the folders that contain it."""
        with unless_absent():
            if path in self.trees:
                yield from self._walk(None, str(self.volume / path), path, selection, 0)
            else:
                with self.parent(path) as (folder, name):
                    yield from self._walk(folder, name, path, selection, 0)

    def _walk(
        self, parent: int | None, name: str, path: str, chosen: FileSelection, depth: int
    ) -> Iterator[FileEntry]:
        if depth >= MAX_DEPTH:
            raise RefusedFilesError(too_deep(self.trees, path))
        with opened(os.open(name, FOLDER, dir_fd=parent)) as folder, closing(os.scandir(folder)) as found:
            for child in found:
                if not (selection := chosen.within(child.name)):
                    continue
                with unless_absent():
                    entry = entry_at(folder, child.name, f"{path}/{child.name}")
                    is_sent = selection.is_everything and entry.kind is not FileKind.GONE
                    if is_sent:
                        yield entry
                    if entry.kind is FileKind.FOLDER:
                        for inner in self._walk(folder, child.name, entry.path, selection, depth + 1):
                            yield from (inner,) if is_sent else (entry, inner)
                            is_sent = True


def too_deep(trees: WritableFolders, path: str) -> str:
    """The message for a path that is nested too deeply to be copied."""
    return (
        f"{trees.display_path(path)[:100]}... has folders more than {MAX_DEPTH} deep, which cannot be "
        f"copied. Flatten them, or {USE_SHARED}."
    )


def version_of(stats: os.stat_result) -> str:
    """A file's version, made from its inode, size and times.

    It needs no index, so it also shows a change that was made by hand or through a mount.
    """
    if stat.S_ISDIR(stats.st_mode):
        return ANY_FOLDER
    return f"{stats.st_ino}.{stats.st_size}.{stats.st_mtime_ns}.{stats.st_ctime_ns}"


def entry_at(folder: int, name: str, path: str) -> FileEntry:
    with suppress(FileNotFoundError):
        stats = os.lstat(name, dir_fd=folder)
        if stat.S_IFMT(stats.st_mode) in KINDS:
            target = os.readlink(name, dir_fd=folder) if stat.S_ISLNK(stats.st_mode) else ""
            return FileEntry.of(path, stats, version_of(stats), target)
    return FileEntry(path, FileKind.GONE)


def open_folder(parent: int, name: str) -> int:
    """Open a subfolder, first making it if need be, in place of any file or link of that name."""
    with unless_absent():
        return os.open(name, FOLDER, dir_fd=parent)
    remove(parent, name)
    with suppress(FileExistsError):
        os.mkdir(name, dir_fd=parent)
    return os.open(name, FOLDER, dir_fd=parent)


def remove(folder: int, name: str) -> None:
    with suppress(FileNotFoundError):
        if stat.S_ISDIR(os.lstat(name, dir_fd=folder).st_mode):
            shutil.rmtree(name, dir_fd=folder)
        else:
            os.unlink(name, dir_fd=folder)


@contextmanager
def opened(descriptor: int) -> Iterator[int]:
    try:
        yield descriptor
    finally:
        os.close(descriptor)


@contextmanager
def unless_absent() -> Iterator[None]:
    """Leave the block quietly if a path is missing, or goes through a file or a link."""
    try:
        yield
    except OSError as error:
        if error.errno not in NOT_THERE:
            raise
