"""The terminal's input, which approvals and debuggers share."""

from __future__ import annotations

import os
import select
import termios
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

STDIN = 0
LINE_BYTES = 4096


class Keyboard:
    """Debuggers come first: while any is open, no line is an answer, since their `n` would be a no."""

    def __init__(self) -> None:
        self.is_there = os.isatty(STDIN)
        self.on_return: Callable[[], None] = lambda: None
        """Called, in any thread, when the last debugger has closed."""
        self._changed, self._debuggers = threading.Condition(), 0

    @property
    def is_lent(self) -> bool:
        return self._debuggers > 0

    @contextmanager
    def lent_to_debugger(self) -> Iterator[None]:
        with self._changed:
            self._debuggers += 1
        try:
            yield
        finally:
            with self._changed:
                self._debuggers -= 1
                if not self.is_lent:
                    self.forget_typed()
                    self.on_return()
                    self._changed.notify_all()

    def answers(self) -> Iterator[str]:
        """Yield the lines that are typed while no debugger is open, until the input ends."""
        with suppress(OSError):
            while select.select([STDIN], [], []):
                with self._changed:
                    self._changed.wait_for(lambda: not self.is_lent)
                    if not select.select([STDIN], [], [], 0)[0]:
                        continue
                    line = os.read(STDIN, LINE_BYTES)
                if not line:
                    return
                yield line.decode(errors="replace")

    def line_for_debugger(self, connection: int) -> bytes | None:
        """The next line, which is empty after Ctrl+D. None if the debugger's connection ends first."""
        if connection in select.select([STDIN, connection], [], [])[0]:
            return None
        return os.read(STDIN, LINE_BYTES)

    def forget_typed(self) -> None:
        with suppress(termios.error):
            termios.tcflush(STDIN, termios.TCIFLUSH)
