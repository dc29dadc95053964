"""Receives an attempt's changed files into its drafts folder, where they have no effect until published."""

from __future__ import annotations

import errno
import os
import shutil
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import BinaryIO

from batchline.protocol.file_transfer import (
    MAX_DEPTH,
    MAX_ENTRIES,
    TOO_MANY_CHANGES,
    FileEntry,
    FileKind,
    set_mode_and_mtime,
)
from batchline.volume import durable
from batchline_operator.store.files.publish_paths import PublishPaths
from batchline_operator.store.files.syncing import Syncer
from batchline_operator.store.files.trees import PATH_BYTES, RefusedFilesError, VolumeTrees, too_deep

CHANGES = "changes.jsonl"
"""Holds the PublishPaths, then one entry a line. Each entry's content is beside it, named by its number."""
STAGED, PUBLISHED, UPLOAD = "staged", "published", "upload"
LINE_BYTES = 1 << 16
WRITE_BEHIND_BYTES = 1 << 24
FIELD_TYPES = (str, FileKind, str, int, int, int, str, int, bool)


def check_room(volume: Path, size: int) -> None:
    """Raise ENOSPC if the volume has fewer bytes free."""
    if size > shutil.disk_usage(volume).free:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


class Upload:
    """One upload of changed files. `serial` grows with each of an attempt's, and voids the earlier ones."""

    def __init__(self, volume: Path, paths: PublishPaths, serial: int) -> None:
        self._trees, self._syncer = VolumeTrees(volume, paths.trees), Syncer(volume)
        drafts = volume / paths.drafts
        for name in os.listdir(drafts):
            kind, _, rest = name.partition(".")
            if kind in (STAGED, PUBLISHED, UPLOAD) and int(rest.partition(".")[0]) < serial:
                shutil.rmtree(drafts / name, ignore_errors=True)
        self._folder = drafts / f"{UPLOAD}.{serial}.{os.urandom(4).hex()}"
        self._staged = drafts / f"{STAGED}.{serial}"
        self._folder.mkdir()
        self._changes = (self._folder / CHANGES).open("wb")
        self._changes.write(paths.encode())
        self._count, self._line = 0, b""
        self._receiving: tuple[FileEntry, BinaryIO] | None = None
        self._left = 0

    def receive(self, pieces: Iterable[bytes]) -> None:
        """Take the next bytes of the request. Raises one of MALFORMED if they are not a valid upload."""
        for piece in pieces:
            self._receive(piece)

    def _receive(self, data: bytes) -> None:
        at = 0
        while at < len(data):
            if self._receiving:
                at += self._write(memoryview(data)[at : at + self._left])
                continue
            end = data.find(b"\n", at) + 1 or len(data)
            self._line, at = self._line + data[at:end], end
            if len(self._line) > LINE_BYTES:
                raise ValueError("a line is too long")
            if self._line.endswith(b"\n"):
                line, self._line = self._line, b""
                self._begin(self._checked(FileEntry.decode(line)))

    def finish(self) -> None:
        """Make the upload durable, and stage it for `publish`."""
        if self._receiving or self._line:
            raise ValueError("it ends in the middle of a file")
        self._changes.flush()
        self._syncer.add(self._changes.fileno())
        self._changes.close()
        self._syncer.finish()
        durable.sync_folder(self._folder)
        if not self._staged.exists():
            self._folder.rename(self._staged)

    def close(self) -> None:
        with suppress(OSError), ExitStack() as stack:
            stack.callback(shutil.rmtree, self._folder, ignore_errors=True)
            stack.callback(self._changes.close)
            if self._receiving:
                self._receiving[1].close()

    def _checked(self, entry: FileEntry) -> FileEntry:
        if tuple(map(type, entry)) != FIELD_TYPES or not 0 <= entry.start <= entry.size:
            raise ValueError("that is not an entry")
        if entry.mode >> 9 or abs(entry.mtime_ns) >> 63 or (entry.size and entry.kind is not FileKind.FILE):
            raise ValueError("that is not a mode, a time and a size")
        if entry.kind is FileKind.LINK and not 0 < len(os.fsencode(entry.target)) <= PATH_BYTES:
            raise ValueError("that is not the target of a link")
        if len(self._trees.split(entry.path)[1]) >= MAX_DEPTH:
            raise RefusedFilesError(too_deep(self._trees.trees, entry.path))
        if self._count >= MAX_ENTRIES:
            raise RefusedFilesError(TOO_MANY_CHANGES)
        return entry

    def _begin(self, entry: FileEntry) -> None:
        content = self._folder / str(self._count)
        self._count += 1
        self._changes.write(entry.encode())
        if entry.kind is FileKind.LINK:
            content.symlink_to(entry.target)
            os.utime(content, ns=(entry.mtime_ns, entry.mtime_ns), follow_symlinks=False)
        elif entry.kind is FileKind.FILE:
            self._left = entry.size - entry.start
            if self._left > WRITE_BEHIND_BYTES:
                check_room(self._folder, self._left)
            self._receiving = entry, content.open("wb")
            self._write(memoryview(b""))

    def _write(self, data: memoryview) -> int:
        assert self._receiving
        entry, file = self._receiving
        file.write(data)
        before, self._left = self._left, self._left - len(data)
        if before // WRITE_BEHIND_BYTES != self._left // WRITE_BEHIND_BYTES and hasattr(os, "posix_fadvise"):
            # This starts the disk's work, so that the sync at the end is short, and holds up no other commit.
            os.posix_fadvise(
                file.fileno(), max(file.tell() - 2 * WRITE_BEHIND_BYTES, 0), 0, os.POSIX_FADV_DONTNEED
            )
        if not self._left:
            file.flush()
            with suppress(PermissionError):  # An SMB share has one mode for all its files.
                set_mode_and_mtime(entry, file.fileno())
            self._syncer.add(file.fileno())
            file.close()
            self._receiving = None
        return len(data)
