"""Reaps, lists and signals a step's main process and all its descendants."""

from __future__ import annotations

import os
import signal
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache

from batchline.system import Process, linux
from batchline.system.linux import IS_LINUX

KILL_SECONDS = 10
MAXRSS_BYTES = 1 if sys.platform == "darwin" else 1024
# A process that ends this soon after the step's own, or with such a code, was told to end.
SHUTDOWN_SECONDS = 0.5
TOLD_TO_END = (-signal.SIGTERM, -signal.SIGINT, 128 + signal.SIGTERM, 128 + signal.SIGINT)

_apart: set[int] = set()
"""The children that belong to no step: a pool's preloading process, and its fork that waits for a step."""


@cache
def adopt_orphans() -> None:
    """Become the parent of descendants whose own parent has gone, as PID 1 already is."""
    if os.getpid() != 1:
        linux.set_adopting(True)


def set_apart(pid: int) -> None:
    """Leave a child out of every step's processes."""
    _apart.add(pid)


def stop_setting_apart(pid: int) -> None:
    _apart.discard(pid)


def is_set_apart(pid: int) -> bool:
    """Whether the child was set apart, and has not been reaped since."""
    return pid in _apart


def has_children() -> bool:
    """Reap the children that have ended, and return whether any is left, besides those set apart."""
    return ProcessTree(0).reap()


def kill_descendants() -> None:
    """Kill and reap all descendants, also those set apart. The wait is limited, as for a step's."""
    _apart.clear()
    until = time.monotonic() + KILL_SECONDS
    while has_children() and time.monotonic() < until:
        ProcessTree(0).signal_others(signal.SIGKILL)
        time.sleep(0.005)


def descendant_ids() -> list[int]:
    """The IDs of the step's processes, parents first.

    Where the kernel lists each thread's children, no other process need be looked at.
    """
    if not linux.lists_children():
        return [process.pid for process in _descendants()]
    found = [os.getpid()]
    for pid in found:
        found += [child for child in linux.children(pid) if child not in _apart]
    return found[1:]


@cache
def _import_resource() -> None:
    """Import the module that `os.wait4` needs. An application may have a `resource.py` of its own."""
    path, sys.path = sys.path, sorted(sys.path, key=lambda folder: not folder.endswith("lib-dynload"))
    try:
        __import__("resource")
    finally:
        sys.path = path
    os.register_at_fork(after_in_child=lambda: sys.modules.pop("resource", None))


class ProcessTree:
    def __init__(self, main_pid: int) -> None:
        self._main_pid = main_pid
        self.exit_code: int | None = None
        """The main process's exit code, or minus the signal that killed it. None while it runs."""
        self.background_failure: int | None = None
        """The exit code of a process that outlived the main one, and then failed by itself."""
        self.reaped_cpu_seconds = 0.0
        """The CPU time of the processes that have ended, with that of the children that they waited for."""
        self.largest_reaped_bytes = 0
        """The highest peak of resident memory that any one of those had."""
        self._main_ended_at = float("inf")
        self._others_signalled = False

    def reap(self) -> bool:
        """Reap the processes that have ended, and return whether any is left."""
        if not self._reap_children():
            return False
        is_running = self._main_pid and self.exit_code is None
        return bool(is_running or not _apart or descendant_ids())

    def _reap_children(self) -> bool:
        """Reap the children that have ended, and return whether any is left, even one that is set apart."""
        _import_resource()
        while True:
            try:
                pid, status, used = os.wait4(-1, os.WNOHANG)
            except ChildProcessError:
                return False
            if pid == 0:
                return True
            code, now = os.waitstatus_to_exitcode(status), time.monotonic()
            if pid not in _apart:
                self.reaped_cpu_seconds += used.ru_utime + used.ru_stime
                self.largest_reaped_bytes = max(self.largest_reaped_bytes, used.ru_maxrss * MAXRSS_BYTES)
            if pid == self._main_pid and self.exit_code is None:
                self.exit_code, self._main_ended_at = code, now
            elif pid in _apart:
                _apart.remove(pid)
            elif code not in (0, *TOLD_TO_END) and self._ended_by_itself(now):
                self.background_failure = code

    def _ended_by_itself(self, now: float) -> bool:
        """Whether a process that ends now cannot have been ended by the main process or the supervisor."""
        return now > self._main_ended_at + SHUTDOWN_SECONDS and not self._others_signalled

    def before_main_ends(self) -> None:
        """Called while the main process is about to end. Its orphans come here, so nothing need be noted."""

    def others(self) -> list[Process]:
        """All of the step's processes but the main one, with parents before their children."""
        return [process for process in self._members() if process.pid != self._main_pid]

    def cpu_seconds(self) -> float:
        return sum(process.cpu_seconds for process in self._members())

    def signal_others(self, number: int) -> None:
        self._others_signalled = True
        for process in self.others():
            with suppress(ProcessLookupError, PermissionError):
                os.kill(process.pid, number)

    def signal_main(self, number: int) -> None:
        if self.exit_code is None:
            with suppress(ProcessLookupError, PermissionError):
                os.kill(self._main_pid, number)

    def signal_all(self, number: int) -> None:
        self.signal_main(number)
        self.signal_others(number)

    def main_handles_sigterm(self) -> bool:
        return linux.has_handler(self._main_pid, signal.SIGTERM)

    def workers(self) -> list[Process]:
        """Those of `others` that are neither idle servers nor their descendants."""
        # Few steps need this module, and every import counts in a step's start.
        from batchline.runner import leftover_processes

        return leftover_processes.workers(self.others(), self._main_pid)

    def _members(self) -> list[Process]:
        return _descendants()


def with_descendants(processes: Iterable[Process], is_root: Callable[[Process], bool]) -> list[Process]:
    """The roots among the processes, and their descendants, with parents before their children."""
    children: defaultdict[int, list[Process]] = defaultdict(list)
    roots = {}
    for process in processes:
        children[process.parent].append(process)
        if is_root(process):
            roots[process.pid] = process
    found = [process for process in roots.values() if process.parent not in roots]
    for process in found:
        found.extend(children.pop(process.pid, []))
    # A root may also descend from another root, and its later place is the right one.
    return list(dict.fromkeys(reversed(found)))[::-1]


def _descendants() -> list[Process]:
    if IS_LINUX:
        processes = linux.processes()
    else:
        from batchline.system import macos

        processes = [each for each in macos.processes() if each.session != os.getsid(0)]  # Not `ps` itself.
    own = os.getpid()
    return with_descendants(processes, lambda process: process.parent == own and process.pid not in _apart)
