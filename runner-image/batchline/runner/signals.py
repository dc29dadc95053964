"""Handles the signals that the runner itself gets."""

from __future__ import annotations

import os
import signal
import time
from contextlib import suppress

HANDLED = (signal.SIGCHLD, signal.SIGTERM, signal.SIGINT)


class Signals:
    """Notes when SIGTERM or SIGINT first came, and has a descriptor that becomes readable on each signal."""

    def __init__(self) -> None:
        self.terminated_at: float | None = None
        self._readable, writable = os.pipe()
        os.set_blocking(self._readable, False)
        os.set_blocking(writable, False)
        signal.set_wakeup_fd(writable, warn_on_full_buffer=False)
        for number in HANDLED:
            signal.signal(number, self._note)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])

    @property
    def terminated(self) -> bool:
        return self.terminated_at is not None

    def fileno(self) -> int:
        return self._readable

    def clear(self) -> None:
        with suppress(BlockingIOError):
            os.read(self._readable, 4096)

    def _note(self, number: int, _frame: object) -> None:
        if number != signal.SIGCHLD and not self.terminated:
            self.terminated_at = time.monotonic()
