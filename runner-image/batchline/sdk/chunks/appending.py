"""A file that grows by commits, and can be cut back to the last one."""

from __future__ import annotations

import os
from binascii import crc32
from pathlib import Path
from typing import Any

from batchline.sdk.appends import appends
from batchline.sdk.errors import DataError
from batchline.volume import durable

TAIL_BYTES = 4096
BLOCK_BYTES = 1 << 20
START_AGAIN = 'To run the step from its start, restart with {"from": "STEP"}. Rows in a database stay.'


def gone(path: Path) -> DataError:
    return DataError(f"{path} is gone. Write to storage that outlives the pod. {START_AGAIN}")


def changed(path: Path) -> DataError:
    return DataError(f"{path} has changed since the checkpoint. Put it back as it was. {START_AGAIN}")


def holds(path: Path, state: Any) -> bool:
    """Whether the file still begins with all that a commit left in it. This reads all of that."""
    with path.open("rb") as file:
        size = state["size"]
        if os.fstat(file.fileno()).st_size < size or _tail(file.fileno(), size) != state["tail"]:
            return False
        return "crc" not in state or _crc(file.fileno(), 0, size) == state["crc"]


class AppendedFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.size = self._crc = 0
        self._committed = (0, 0)
        self._file: int | None = None

    def open(self, state: Any) -> None:
        durable.make_folder(self.path.parent)
        try:
            self._file = os.open(self.path, os.O_RDWR | (0 if state else os.O_CREAT), 0o666)
        except FileNotFoundError:
            raise gone(self.path) from None
        appends.of_writers.add(self._file)
        size = state["size"] if state else 0
        if state and (os.fstat(self._file).st_size < size or _tail(self._file, size) != state["tail"]):
            raise changed(self.path)
        self._committed = (size, state["crc"] if state and "crc" in state else _crc(self._file, 0, size))
        self.rollback()
        durable.sync_folder(self.path.parent)

    def append(self, data: bytes) -> None:
        assert self._file is not None
        view = memoryview(data)
        while view:
            written = os.pwrite(self._file, view, self.size)
            self.size, view = self.size + written, view[written:]
        self._crc = crc32(data, self._crc)

    def rollback(self) -> None:
        assert self._file is not None
        self.size, self._crc = self._committed
        os.ftruncate(self._file, self.size)

    def commit(self) -> dict[str, int]:
        assert self._file is not None
        os.fsync(self._file)
        self._committed = (self.size, self._crc)
        return {"size": self.size, "tail": _tail(self._file, self.size), "crc": self._crc}

    def close(self) -> None:
        if self._file is not None:
            appends.of_writers.discard(self._file)
            os.close(self._file)
            self._file = None


def _tail(descriptor: int, size: int) -> int:
    return _crc(descriptor, max(size - TAIL_BYTES, 0), size)


def _crc(descriptor: int, start: int, end: int) -> int:
    crc = 0
    for offset in range(start, end, BLOCK_BYTES):
        crc = crc32(os.pread(descriptor, min(BLOCK_BYTES, end - offset), offset), crc)
    return crc
