"""The output of a local run: its joblog and its messages, with the progress bar below them."""

from __future__ import annotations

import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import IO, BinaryIO

from batchline_operator.local.progress_bar import ProgressBar

HELD_IN_MEMORY_BYTES = 1 << 20


class Screen:
    """Any thread may write. A write that fails is dropped, as after `| head`, and the run goes on."""

    def __init__(self, log: BinaryIO) -> None:
        self._log, self._lock, self._bar = log, threading.RLock(), ProgressBar()
        self._progress: Sequence[str] = ()
        self._line_is_open = False
        self._held_log: IO[bytes] | None = None
        self._held_messages: list[str] = []

    def log(self, data: bytes) -> None:
        if not data:
            return
        with self._lock, suppress(OSError):
            if self._held_log:
                self._held_log.write(data)
                return
            self._bar.erase()
            self._line_is_open, rest = not data.endswith(b"\n"), memoryview(data)
            while rest:  # A signal can cut a write short.
                rest = rest[self._log.write(rest) or 0 :]
            self.show_progress(self._progress)

    def notify(self, message: str) -> None:
        with self._lock, suppress(OSError):
            if self._held_log:
                self._held_messages.append(message)
                return
            self.show_progress(())  # A question may follow, so the bar stays away until it is next set.
            print(message, file=sys.stderr, flush=True)

    def show_progress(self, lines: Sequence[str]) -> None:
        """Set the lines of the progress bar. With none, there is no bar."""
        with self._lock:
            self._progress = lines
            self._bar.show(() if self._held_log or self._line_is_open else lines)

    @contextmanager
    def holding_back(self) -> Iterator[None]:
        """Leave the terminal to another, and then print what has come meanwhile. No step has to wait."""
        with tempfile.SpooledTemporaryFile(HELD_IN_MEMORY_BYTES) as held:
            with self._lock:
                self.show_progress(())
                self._held_log = held
            try:
                yield
            finally:
                with self._lock:
                    self._held_log, self._progress = None, ()
                    held.seek(0)
                    while block := held.read(HELD_IN_MEMORY_BYTES):
                        self.log(block)
                    while self._held_messages:
                        self.notify(self._held_messages.pop(0))
