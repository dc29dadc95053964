"""Has the preloading process fork each step's process in advance, while the runner waits for work."""

from __future__ import annotations

import socket
from contextlib import suppress

from batchline.runner import process_tree

FORK_SECONDS = 10


class Forks:
    """The supervisor's end of a ready preloading process. A fork runs nothing until it is given a step."""

    def __init__(self, pid: int, control: socket.socket) -> None:
        process_tree.set_apart(pid)
        control.settimeout(FORK_SECONDS)
        self._pid, self._control = pid, control
        self._next: socket.socket | None = None
        """The socket to the fork that has been asked for."""
        self._next_pid: int | None = None

    @property
    def has_ended(self) -> bool:
        process_tree.has_children()  # This reaps it.
        return not process_tree.is_set_apart(self._pid)

    def ask(self) -> None:
        """Ask for a fork, unless one is waiting."""
        if self._next is None:
            self._next, theirs = socket.socketpair()
            self._next.settimeout(FORK_SECONDS)
            with theirs, suppress(OSError):  # `wait` finds that out.
                socket.send_fds(self._control, [b"."], [theirs.fileno()])

    def wait(self) -> None:
        """Wait for the fork, so that no other kind of step takes it for a process of its own."""
        if self._next_pid is None:
            try:
                with self._control.makefile("rb") as answers:
                    self._next_pid = int(answers.readline())
                process_tree.set_apart(self._next_pid)
            except (OSError, ValueError):
                process_tree.kill_descendants()

    def give(self, request: bytes, output: int, channel: int) -> int | None:
        """Give the waiting fork its step, and return its ID. None if that fails, and then nothing has run."""
        fork, pid, self._next, self._next_pid = self._next, self._next_pid, None, None
        if fork and pid:
            with fork, suppress(OSError):
                socket.send_fds(fork, [b"."], [output, channel])
                fork.sendall(request)  # The step begins only when it has all of this.
                process_tree.stop_setting_apart(pid)
                return pid
        process_tree.kill_descendants()
        return None
