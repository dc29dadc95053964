"""Keeps the progress of a local run's steps in the last lines of the terminal."""

from __future__ import annotations

import os
import stat
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.console import Console
    from rich.live import Live

MOST_LINES = 8


def fits(log: int) -> bool:
    """Whether there can be a bar. Not if the joblog goes into a pipe, whose reader may print at any time."""
    return sys.stderr.isatty() and (os.isatty(log) or not stat.S_ISFIFO(os.fstat(log).st_mode))


class ProgressBar:
    """Lines on stderr that can be erased again. Its caller keeps other output away while they are shown."""

    def __init__(self) -> None:
        self._live: Live | None = None

    def show(self, lines: Sequence[str]) -> None:
        if not (lines and _is_in_foreground() and self._console.is_interactive):
            return self.erase()
        from rich.live import Live  # Most runs end before they have a bar, and should not wait for imports.
        from rich.text import Text

        room = max(1, min(MOST_LINES, self._console.height - 2))
        shown = [*lines[:room], *[f"and {len(lines) - room} more"] * (len(lines) > room)]
        text = Text("\n".join(shown), no_wrap=True, overflow="ellipsis")
        with suppress(OSError):
            if self._live is None:
                self._live = Live(
                    console=self._console,
                    auto_refresh=False,
                    transient=True,
                    redirect_stdout=False,
                    redirect_stderr=False,
                )
                self._live.start()
                self._console.show_cursor()  # A kill must not leave it hidden.
            self._live.update(text, refresh=True)
        return None

    def erase(self) -> None:
        live, self._live = self._live, None
        if live:
            with suppress(OSError):
                live.stop()

    @cached_property
    def _console(self) -> Console:
        from rich.console import Console

        return Console(stderr=True)


def _is_in_foreground() -> bool:
    """False for a shell's background job, whose bar would overwrite the prompt."""
    try:
        return os.tcgetpgrp(sys.stderr.fileno()) == os.getpgrp()
    except OSError:  # It is not the controlling terminal, so no shell shares it with this command.
        return True
