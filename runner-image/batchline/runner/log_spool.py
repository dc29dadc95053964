"""Holds an attempt's joblog text in the pod until the server has made it durable."""

from __future__ import annotations

import os
import threading
from pathlib import Path

from batchline.protocol import server_api

FULL_BYTES = 256 * 2**20
# A full spool still takes the runner's messages, and what the step's pipe holds when it ends.
RING_BYTES = 2 * FULL_BYTES


class LogSpool:
    """A queue of bytes in a nameless file, for one thread to add to and another to send from.

    A failure is kept in `error` and never raised, since the copy on stdout must go on.
    """

    def __init__(self, folder: Path) -> None:
        self.error: str | None = None
        self.added = threading.Event()
        self._lock = threading.Lock()
        self._origin = self._sent = self._end = 0
        """The offset in the attempt's text at which the file begins. The file wraps round at RING_BYTES.

        `_sent` and `_end` are offsets in that text too.
        """
        path = folder / "log-spool"
        self._file = os.open(path, os.O_RDWR | os.O_CREAT | os.O_TRUNC, 0o600)
        path.unlink()

    @property
    def is_full(self) -> bool:
        return self._end - self._sent >= FULL_BYTES and not self.error

    def add(self, data: bytes) -> None:
        with self._lock:
            try:
                while data and not self.error:
                    at = (self._end - self._origin) % RING_BYTES
                    written = os.pwrite(self._file, data[: RING_BYTES - at], at)
                    data, self._end = data[written:], self._end + written
            except OSError as error:
                self.error = f"The pod has no room to hold it ({error})."
        self.added.set()

    def unsent(self) -> tuple[int, bytes]:
        """The next piece to send, and its offset."""
        with self._lock:
            at = (self._sent - self._origin) % RING_BYTES
            size = min(self._end - self._sent, RING_BYTES - at, server_api.LOG_BYTES)
            return self._sent, os.pread(self._file, size, at)

    def note_sent(self, offset: int) -> bool:
        """Forget the text before the offset, and return whether more is left."""
        with self._lock:
            self._sent = offset
            if self._sent == self._end:
                self._origin = self._end
            return self._sent < self._end

    def close(self) -> None:
        os.close(self._file)
