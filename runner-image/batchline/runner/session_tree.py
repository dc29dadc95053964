"""Follows a step's processes on macOS, where orphans go to the system and not to the supervisor."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import os
import signal
import time
from contextlib import suppress
from typing import Any

from batchline.protocol.runner_paths import RunnerPaths
from batchline.runner import process_tree
from batchline.runner.exit_wait import GIVE_UP_IDLE_THREADS
from batchline.system import Process, macos

LISTING_SECONDS = 0.25


class SessionTree(process_tree.ProcessTree):
    """The processes of the step's session, their descendants, and any that was once seen among those.

    Orphans' exit codes and CPU time go to the system too, and so are not known.
    """

    def __init__(self, main_pid: int, paths: RunnerPaths) -> None:
        super().__init__(main_pid)
        self._paths, self._next_listing = paths, 0.0
        self._seen: set[tuple[int, str]] = set()
        self._killer = macos.start_group_killer(main_pid)
        process_tree.set_apart(self._killer.pid)

    def reap(self) -> bool:
        self._reap_children()
        # The end of each `ps` wakes the supervisor, which must not answer with another.
        if self.exit_code is None or time.monotonic() < self._next_listing:
            return True
        if self._members():
            self._next_listing = time.monotonic() + LISTING_SECONDS
            return True
        with self._killer:
            self._killer.kill()
        process_tree.stop_setting_apart(self._killer.pid)
        return False

    def before_main_ends(self) -> None:
        self._members()  # Afterwards, nothing leads to its children in other sessions.

    def signal_main(self, number: int) -> None:
        if self.exit_code is None and number != GIVE_UP_IDLE_THREADS:  # That one is sent at every tick.
            self.before_main_ends()
        super().signal_main(number)

    def main_handles_sigterm(self) -> bool:
        return self._paths.sigterm_marker.exists()

    def _members(self) -> list[Process]:
        found = process_tree.with_descendants(
            macos.processes(),
            lambda each: each.session == self._main_pid or (each.pid, each.started) in self._seen,
        )
        self._seen = {(each.pid, each.started) for each in found}
        return found


def keep_sigterm_marker(paths: RunnerPaths) -> None:
    """In the step's process, keep a file in being while SIGTERM has a handler. `ps` does not show that."""
    set_handler, pid = _signal.signal, os.getpid()

    def set_and_mark(number: int, handler: Any) -> Any:
        previous = set_handler(number, handler)
        if number == signal.SIGTERM and os.getpid() == pid:
            with suppress(OSError):
                if callable(handler):
                    paths.sigterm_marker.touch()
                else:
                    paths.sigterm_marker.unlink()
        return previous

    _signal.signal = set_and_mark  # `signal.signal` looks it up for each call.
