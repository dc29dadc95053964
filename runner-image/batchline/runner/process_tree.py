"""Reaps, lists and signals a step's main process and all its descendants."""

from __future__ import annotations

import os
import re
import signal
import sys
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

PR_SET_PDEATHSIG = 1
PR_SET_CHILD_SUBREAPER = 36
PF_EXITING, PF_FORKNOEXEC = 0x4, 0x40
KILL_SECONDS = 10
MAXRSS_BYTES = 1 if sys.platform == "darwin" else 1024
# A process that ends this soon after the step's own, or with such a code, was told to end.
SHUTDOWN_SECONDS = 0.5
TOLD_TO_END = (-signal.SIGTERM, -signal.SIGINT, 128 + signal.SIGTERM, 128 + signal.SIGINT)

_apart: set[int] = set()
"""The children that belong to no step: a pool's preloading process, and its fork that waits for a step."""


@dataclass(frozen=True)
class Process:
    pid: int
    name: str
    cpu_seconds: float
    parent: int
    is_detached_fork: bool
    """Whether it is a fork that left the step's session, as a daemon does, without starting a program."""


@cache
def adopt_orphans() -> None:
    """Become the parent of descendants whose own parent has gone, as PID 1 already is."""
    if os.getpid() != 1:
        set_adopting(True)


def set_adopting(adopts: bool) -> None:
    _prctl(PR_SET_CHILD_SUBREAPER, adopts)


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
    found = [os.getpid()]
    if not os.path.exists(f"/proc/self/task/{found[0]}/children"):
        return [process.pid for process in _descendants(0)]
    for pid in found:
        with suppress(OSError):
            for thread in os.listdir(f"/proc/{pid}/task"):
                with suppress(OSError), open(f"/proc/{pid}/task/{thread}/children", "rb", 0) as children:
                    found += [child for child in map(int, children.read().split()) if child not in _apart]
    return found[1:]


def die_with_parent() -> None:
    """Have the kernel kill this process when its parent ends. In a pod, the end of PID 1 does that."""
    _prctl(PR_SET_PDEATHSIG, signal.SIGKILL)


@cache
def _import_resource() -> None:
    """Import the module that `os.wait4` needs. An application may have a `resource.py` of its own."""
    path, sys.path = sys.path, sorted(sys.path, key=lambda folder: not folder.endswith("lib-dynload"))
    try:
        __import__("resource")
    finally:
        sys.path = path
    os.register_at_fork(after_in_child=lambda: sys.modules.pop("resource", None))


def _prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        with suppress(ImportError):  # Slim builds of Python lack ctypes.
            import ctypes

            ctypes.CDLL(None).prctl(option, value, 0, 0, 0)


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
        _import_resource()
        while True:
            try:
                pid, status, used = os.wait4(-1, os.WNOHANG)
            except ChildProcessError:
                return False
            if pid == 0:
                is_running = self._main_pid and self.exit_code is None
                return bool(is_running or not _apart or descendant_ids())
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

    def others(self) -> list[Process]:
        """All of the step's processes but the main one, with parents before their children."""
        return [process for process in _descendants(self._main_pid) if process.pid != self._main_pid]

    def cpu_seconds(self) -> float:
        return sum(process.cpu_seconds for process in _descendants(self._main_pid))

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
        try:
            status = Path(f"/proc/{self._main_pid}/status").read_text(errors="replace")
        except OSError:
            return False
        caught = re.search(r"^SigCgt:\s*(\w+)", status, re.MULTILINE)
        return bool(caught and int(caught[1], 16) >> (signal.SIGTERM - 1) & 1)


def _descendants(session: int) -> list[Process]:
    children: defaultdict[int, list[Process]] = defaultdict(list)
    for folder in Path("/proc").glob("[0-9]*"):
        try:
            stat = (folder / "stat").read_text(errors="replace")
        except OSError:  # It has just ended.
            continue
        name, _, rest = stat.partition("(")[2].rpartition(")")
        fields = rest.split()
        if fields:
            cpu_seconds = sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")
            parent, is_fork = int(fields[1]), bool(int(fields[6]) & PF_FORKNOEXEC)
            detached = is_fork and int(fields[3]) != session
            children[parent].append(Process(int(folder.name), name, cpu_seconds, parent, detached))
    found = [process for process in children.pop(os.getpid(), []) if process.pid not in _apart]
    for process in found:
        found.extend(children.pop(process.pid, []))
    return found
