"""Reads and removes files on the volume safely. Applications write there, so no file can be trusted."""

from __future__ import annotations

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, NamedTuple

BLOCK_BYTES = 1 << 18
OMISSIONS_NAMED = 1000
DEEPEST = 32
# A link or a socket counts as not there, since the server never uses one.
ABSENT = (errno.ENOTDIR, errno.ELOOP, errno.ENXIO, errno.ENAMETOOLONG)


class UnreadableError(OSError):
    """A path cannot be read. It may exist, so this must not be taken for absence."""

    def __init__(self, path: str, cause: OSError) -> None:
        super().__init__(f"{path} cannot be read: {cause.strerror or cause}")
        self.is_forbidden = isinstance(cause, PermissionError)


def is_absence(error: OSError) -> bool:
    return isinstance(error, FileNotFoundError) or error.errno in ABSENT


@contextmanager
def _unless_absent(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if isinstance(error, UnreadableError):
            raise
        if not is_absence(error):
            raise UnreadableError(path, error) from error


@dataclass
class Omissions:
    """The paths that a walk has left out, since the server may not read them or they lie too deep."""

    paths: list[str] = field(default_factory=list)
    more: int = 0

    def add(self, path: str) -> None:
        if len(self.paths) < OMISSIONS_NAMED:
            self.paths.append(path)
        else:
            self.more += 1

    @contextmanager
    def add_if_forbidden(self, path: str) -> Iterator[None]:
        """List the path as omitted if the block may not read it.

        An application's private file or folder must not hide the others.
        """
        try:
            with _unless_absent(path):
                yield
        except UnreadableError as error:
            if not error.is_forbidden:
                raise
            self.add(path)


class FoundFile(NamedTuple):
    """A plain file that a walk has found."""

    path: str
    stats: os.stat_result
    folder: int
    """A descriptor of the file's folder, which is open only until the walk goes on."""

    def open(self, omissions: Omissions) -> BinaryIO | None:
        with omissions.add_if_forbidden(self.path):
            return _open_file(self.path.rpartition("/")[2], self.folder)
        return None


class Tree:
    """The volume's files. A path is opened one name at a time and never through a link, so none leads out."""

    def __init__(self, root: Path) -> None:
        self.root = root

    @contextmanager
    def folder(self, path: str) -> Iterator[int]:
        try:
            descriptor = os.open(self.root, os.O_RDONLY | os.O_DIRECTORY)
        except OSError as error:
            raise UnreadableError("the volume", error) from error
        try:
            for name in names_in(path):
                inner = os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=descriptor)
                os.close(descriptor)
                descriptor = inner
            yield descriptor
        finally:
            os.close(descriptor)

    def open(self, path: str) -> BinaryIO:
        *parents, name = names_in(path)
        with self.folder("/".join(parents)) as folder:
            return _open_file(name, folder)

    def head(self, path: str, size: int) -> bytes:
        """The first `size` bytes of a file. Empty if there is no such file."""
        with _unless_absent(path), self.open(path) as file:
            return file.read(size)
        return b""

    def folders(self, path: str) -> list[str]:
        with _unless_absent(path), self.folder(path) as folder, os.scandir(folder) as entries:
            return sorted(entry.name for entry in entries if entry.is_dir(follow_symlinks=False))
        return []

    def files(
        self, path: str, omissions: Omissions, *, skip: str = "", depth: int = DEEPEST
    ) -> Iterator[FoundFile]:
        """Yield every plain file, with its path relative to `path`, except those in the folder `skip`.

        They come in the disk's order, since sorting would take memory for each.
        """
        with _unless_absent(path), self.folder(path) as folder:
            yield from _walk(folder, "", omissions, skip, depth)

    def remove(self, path: str, last: str = "") -> None:
        """Remove a file or a folder. Its child `last` goes last, so that a half-done removal can be found."""
        *parents, name = names_in(path)
        with suppress(FileNotFoundError), self.folder("/".join(parents)) as folder:
            _remove(name, folder, last)

    def remove_if_empty(self, path: str) -> None:
        *parents, name = names_in(path)
        with suppress(OSError), self.folder("/".join(parents)) as folder:
            os.rmdir(name, dir_fd=folder)


def names_in(path: str) -> list[str]:
    """Split a relative path into names. Raises ValueError unless all are plain names."""
    names = path.split("/") if path else []
    if any(name in ("", ".", "..") or "\0" in name for name in names):
        raise ValueError(f"{path!r} is not a plain relative path")
    return names


def blocks_of(file: BinaryIO, end: int) -> Iterator[bytes]:
    """Yield a file's bytes from its current position up to the offset `end`."""
    while block := file.read(max(0, min(BLOCK_BYTES, end - file.tell()))):
        yield block


def _open_file(name: str, folder: int) -> BinaryIO:
    # Without O_NONBLOCK, opening a FIFO would wait for ever.
    descriptor = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise FileNotFoundError(f"{name} is not a file")
    return open(descriptor, "rb")


@contextmanager
def _subfolder(name: str, parent: int) -> Iterator[int]:
    descriptor = os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _walk(folder: int, below: str, omissions: Omissions, skip: str, depth: int) -> Iterator[FoundFile]:
    with os.scandir(folder) as entries:
        for entry in entries:
            path = below + entry.name
            if entry.is_file(follow_symlinks=False):
                with suppress(FileNotFoundError):
                    yield FoundFile(path, entry.stat(follow_symlinks=False), folder)
            elif path == skip or not entry.is_dir(follow_symlinks=False):
                continue
            elif not depth:
                omissions.add(f"{path}/")
            else:
                with omissions.add_if_forbidden(f"{path}/"), _subfolder(entry.name, folder) as inner:
                    yield from _walk(inner, f"{path}/", omissions, skip, depth - 1)


def _remove(name: str, parent: int, last: str = "") -> None:
    if not stat.S_ISDIR(os.lstat(name, dir_fd=parent).st_mode):
        os.unlink(name, dir_fd=parent)
        return
    with _subfolder(name, parent) as folder:
        with suppress(PermissionError):  # An unpacked archive may have left it read-only.
            os.fchmod(folder, os.fstat(folder).st_mode | stat.S_IRWXU)
        # Some file systems pass over entries when others are removed during a listing.
        while _remove_entries(folder, skip=last):
            pass
        if last:
            _remove_entries(folder)
    os.rmdir(name, dir_fd=parent)


def _remove_entries(folder: int, skip: str = "") -> bool:
    """Remove a folder's children, except `skip`. Returns whether any was removed."""
    removed = False
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.name != skip:
                with suppress(FileNotFoundError):
                    _remove(entry.name, folder)
                    removed = True
    return removed
