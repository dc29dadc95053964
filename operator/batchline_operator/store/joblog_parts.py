"""Appends to one flow's or partition's joblog, which is kept in numbered parts."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path

from batchline.volume import durable, layout


class JoblogParts:
    """A writer of joblog parts.

    The files alone say how much has been written, so the next server can go on after one is killed.
    """

    def __init__(self, folder: Path, part_bytes: int) -> None:
        self._folder, self._part_bytes = folder, part_bytes
        self._part, self._before = 1, 0
        """The number of the last known part, and the total size of the parts before it."""

    def end_line(self) -> int:
        """Finish a line that the last writer left open. Returns the size of all parts."""
        durable.make_folder(self._folder)
        size = self._last_size()
        self.write(self._before + size, b"" if self._is_at_line_start(size) else b"\n")
        return self._last_size() + self._before

    def write(self, offset: int, data: bytes, check_fence: Callable[[], None] = lambda: None) -> None:
        """Write the text at this offset, durably. Bytes that are already there are skipped."""
        size = self._last_size()
        if offset > self._before + size:
            raise ValueError("the joblog is shorter than the text that was stored in it")
        data = data[self._before + size - offset :]
        while data:
            if size >= self._part_bytes and self._is_at_line_start(size):
                self._part, self._before, size = self._part + 1, self._before + size, 0
            # A part ends with the line that takes it to its size.
            end = data.find(b"\n", max(0, self._part_bytes - size - 1)) + 1 or len(data)
            with open(os.open(self._path(), os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW, 0o664), "wb") as file:
                check_fence()  # After the open, so that any later `swap_last_part` voids this write.
                file.seek(size)
                file.write(data[:end])
                file.flush()
                os.fsync(file.fileno())
            if not size:
                durable.sync_folder(self._folder)
            data, size = data[end:], size + end

    def swap_last_part(self) -> None:
        """Replace the last part with a copy, so that a frozen server's open file is no longer the joblog."""
        if self._last_size():
            with self._path().open("rb") as part:
                draft = self._path().with_suffix(f".{os.urandom(4).hex()}")
                try:
                    durable.replace(self._path(), part.read(), draft)
                finally:
                    draft.unlink(missing_ok=True)

    def _last_size(self) -> int:
        while self._path(1).exists():
            self._part, self._before = self._part + 1, self._before + _size_of(self._path())
        return _size_of(self._path())

    def _is_at_line_start(self, size: int) -> bool:
        if not size:
            return True
        with self._path().open("rb") as file:
            return os.pread(file.fileno(), 1, size - 1) == b"\n"

    def _path(self, ahead: int = 0) -> Path:
        return self._folder / layout.part_name(self._part + ahead)


def _size_of(path: Path) -> int:
    """The file's size, or 0 if it is missing. It is opened, since NFS may answer `stat` from its cache."""
    try:
        with path.open("rb", 0) as file:
            return os.fstat(file.fileno()).st_size
    except FileNotFoundError:
        return 0
