"""An output file that grows with each commit, and can be truncated to the last one."""

from __future__ import annotations

import os
from binascii import crc32
from pathlib import Path
from typing import Any

from batchline.sdk.appends import appends
from batchline.sdk.errors import START_AGAIN, DataError
from batchline.system.files import BINARY, read_at, write_at
from batchline.volume import durable

TAIL_BYTES = 4096
BLOCK_BYTES = 1 << 20
COPY_SYNC_BYTES = 8 << 20


def gone_error(path: Path) -> DataError:
    return DataError(f"{path} is gone. Write to storage that outlives the pod. {START_AGAIN}")


def changed_error(path: Path) -> DataError:
    return DataError(f"{path} has changed since the checkpoint. Put it back as it was. {START_AGAIN}")


def has_committed_content(path: Path, state: Any) -> bool:
    """Whether the file still begins with the bytes that were committed. This reads all of those bytes."""
    with path.open("rb") as file:
        size = state["size"]
        if os.fstat(file.fileno()).st_size < size or _tail_crc(file.fileno(), size) != state["tail"]:
            return False
        return "crc" not in state or _crc(file.fileno(), 0, size) == state["crc"]


class AppendedFile:
    """A file that is only appended to. Its committed state is a size, and checksums of the content."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.is_copy = False
        """Whether the file is a pod's copy, which is made durable by being published."""
        self.size = self._crc = self._synced = 0
        self._committed = (0, 0)
        self._file: int | None = None
        self._has_old_ending = False

    def open(self, state: Any) -> None:
        """Open the file, and truncate it to the committed state, or empty it if there is none.

        A finished file goes on from before its ending. Only the next write removes that, so that a commit can
        first record that it no longer counts. Raises DataError if the file is gone or has changed.
        """
        self._has_old_ending = bool(state) and "before_ending" in state
        state = state["before_ending"] if self._has_old_ending else state
        durable.make_folder(self.path.parent)
        try:
            self._file = os.open(self.path, os.O_RDWR | BINARY | (0 if state else os.O_CREAT), 0o666)
        except FileNotFoundError:
            raise gone_error(self.path) from None
        appends.writer_descriptors.add(self._file)
        size = state["size"] if state else 0
        if state and (os.fstat(self._file).st_size < size or _tail_crc(self._file, size) != state["tail"]):
            raise changed_error(self.path)
        self._committed = (size, state["crc"] if state and "crc" in state else _crc(self._file, 0, size))
        self.size, self._crc = self._committed
        if not self._has_old_ending:
            self.rollback()
        durable.sync_folder(self.path.parent)

    def append(self, data: bytes) -> None:
        assert self._file is not None
        if self._has_old_ending:
            os.ftruncate(self._file, self.size)
            self._has_old_ending = False
        view = memoryview(data)
        while view:
            written = write_at(self._file, view, self.size)
            self.size, view = self.size + written, view[written:]
        self._crc = crc32(data, self._crc)

    def rollback(self) -> None:
        """Truncate the file to the last commit."""
        assert self._file is not None
        self.size, self._crc = self._committed
        os.ftruncate(self._file, self.size)

    def commit(self) -> dict[str, Any]:
        """Make the file durable, unless it is a copy. Returns the state to pass to `open` on a resume."""
        assert self._file is not None
        # A copy is synced only so that unwritten pages do not pile up against the pod's memory limit.
        if not self.is_copy or self.size >= self._synced + COPY_SYNC_BYTES:
            os.fsync(self._file)
            self._synced = self.size
        self._committed = (self.size, self._crc)
        return {"size": self.size, "tail": _tail_crc(self._file, self.size), "crc": self._crc}

    def finish(self, ending: bytes) -> dict[str, Any]:
        """Commit, and end the file with bytes that a later `open` takes off again, such as a trailer."""
        before = self.commit()
        self._append_ending(ending)
        return before if self.size == before["size"] else {**self.commit(), "before_ending": before}

    def close(self) -> None:
        if self._file is not None:
            appends.writer_descriptors.discard(self._file)
            os.close(self._file)
            self._file = None

    def _append_ending(self, ending: bytes) -> None:
        self.append(ending)


def _tail_crc(descriptor: int, size: int) -> int:
    return _crc(descriptor, max(size - TAIL_BYTES, 0), size)


def _crc(descriptor: int, start: int, end: int) -> int:
    crc = 0
    for offset in range(start, end, BLOCK_BYTES):
        crc = crc32(read_at(descriptor, min(BLOCK_BYTES, end - offset), offset), crc)
    return crc
