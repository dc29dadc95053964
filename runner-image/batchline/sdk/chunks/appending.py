"""A file that grows by commits, and can be cut back to the last one."""

from __future__ import annotations

import os
from binascii import crc32
from pathlib import Path
from typing import Any

from batchline.sdk.errors import DataError
from batchline.store import durable

TAIL_BYTES = 4096
START_AGAIN = 'To run the step from its start, restart with {"from": "STEP"}. Rows in a database stay.'


def gone(path: Path) -> DataError:
    return DataError(f"{path} is gone. Write to storage that outlives the pod. {START_AGAIN}")


class AppendedFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.size = self._committed = 0
        self._file: int | None = None

    def open(self, state: Any) -> None:
        durable.make_folder(self.path.parent)
        try:
            self._file = os.open(self.path, os.O_RDWR | (0 if state else os.O_CREAT), 0o666)
        except FileNotFoundError:
            raise gone(self.path) from None
        self.size = self._committed = state["size"] if state else 0
        if state and (os.fstat(self._file).st_size < self.size or self._tail() != state["tail"]):
            raise DataError(f"{self.path} has changed since the checkpoint. {START_AGAIN}")
        self.rollback()
        durable.sync_folder(self.path.parent)

    def append(self, data: bytes) -> None:
        assert self._file is not None
        view = memoryview(data)
        while view:
            written = os.pwrite(self._file, view, self.size)
            self.size, view = self.size + written, view[written:]

    def rollback(self) -> None:
        assert self._file is not None
        self.size = self._committed
        os.ftruncate(self._file, self.size)

    def commit(self) -> dict[str, int]:
        assert self._file is not None
        os.fsync(self._file)
        self._committed = self.size
        return {"size": self.size, "tail": self._tail()}

    def close(self) -> None:
        if self._file is not None:
            os.close(self._file)
            self._file = None

    def _tail(self) -> int:
        assert self._file is not None
        length = min(self.size, TAIL_BYTES)
        return crc32(os.pread(self._file, length, self.size - length))
