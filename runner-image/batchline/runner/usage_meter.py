"""Measures an attempt's peak memory and CPU time, over all its processes and no others.

The cgroup's figures will not do: they include the runner, earlier attempts and cached files. The kernel gives
each process's CPU time and peak as it is reaped. What several processes hold at once has to be sampled,
which is done only on Linux.
"""

from __future__ import annotations

import os
import time
from collections.abc import Mapping

from batchline.flow.usage import Usage
from batchline.runner.process_tree import ProcessTree, descendant_ids
from batchline.system import linux
from batchline.system.linux import IS_LINUX

Sizes = Mapping[bytes, int]

FIRST_SAMPLE_SECONDS = 0.04
SAMPLE_SECONDS = 0.1
SAMPLING_SHARE = 0.005
# The kernel's counters of resident memory are approximate.
SLACK_BYTES = 2 * 2**20


class UsageMeter:
    """Make it as soon as the step's process has started."""

    def __init__(self, processes: ProcessTree, began: float) -> None:
        self._processes, self._began = processes, began
        self._sampled_peak, self._due = 0, began + FIRST_SAMPLE_SECONDS

    def sample_if_due(self, now: float) -> None:
        if now >= self._due:
            self.sample(now)

    def sample(self, now: float) -> None:
        if not IS_LINUX:
            return
        cpu = time.thread_time()
        sizes = {pid: linux.memory_sizes(pid) for pid in descendant_ids()}
        resident = {pid: each.get(b"VmRSS", 0) for pid, each in sizes.items() if not _is_vfork(each, sizes)}
        peak = max([self._sampled_peak, *(each.get(b"VmHWM", 0) for each in sizes.values())])
        if len(resident) > 1 and sum(resident.values()) > peak:
            # Pss counts a page that forks share only once. It is slow to read, so only when it may matter.
            peak = max(peak, sum(_proportional_size(pid, size) for pid, size in resident.items()))
        self._sampled_peak = peak
        self._due = now + max(SAMPLE_SECONDS, (time.thread_time() - cpu) / SAMPLING_SHARE)

    def usage(self, now: float, limit: int | None, *, has_met_limit: bool, items: int | None) -> Usage:
        """The attempt's usage, once its processes have been reaped."""
        peak, own = self._processes.largest_reaped_bytes, linux.memory_sizes(os.getpid())
        # A process inherits the supervisor's peak, even through exec, so that much proves nothing.
        if b"VmHWM" in own and peak <= own[b"VmHWM"] + SLACK_BYTES:
            peak = self._sampled_peak or min(peak, own[b"VmRSS"])
        peak = max(peak, self._sampled_peak, limit if limit and has_met_limit else 0)
        return Usage(peak, self._processes.reaped_cpu_seconds, now - self._began, limit, items)


def _is_vfork(process: Sizes, sizes: Mapping[int, Sizes]) -> bool:
    """Whether a process still uses its parent's memory, as one of `subprocess` does until its exec."""
    parent = sizes.get(process.get(b"PPid", 0), {})
    return all(process.get(name) == parent.get(name) for name in (b"VmRSS", b"VmHWM"))


def _proportional_size(pid: int, resident: int) -> int:
    if size := linux.proportional_size(pid):
        return size
    # The process hides that, or has just ended.
    return min(resident, linux.memory_sizes(pid).get(b"VmRSS", 0))
