"""Measures an attempt's peak memory and CPU time, over all its processes and no others.

The cgroup's figures will not do: they include the runner, earlier attempts and cached files. The kernel gives
each process's CPU time and peak as it is reaped. What several processes hold at once has to be sampled.
"""

from __future__ import annotations

import re
import time
from collections.abc import Mapping
from contextlib import suppress

from batchline.flow.usage import Usage
from batchline.runner.process_tree import ProcessTree, descendant_ids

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
        cpu = time.thread_time()
        sizes = {pid: _sizes(f"/proc/{pid}/status") for pid in descendant_ids()}
        resident = {pid: each.get(b"VmRSS", 0) for pid, each in sizes.items() if not _is_vfork(each, sizes)}
        peak = max([self._sampled_peak, *(each.get(b"VmHWM", 0) for each in sizes.values())])
        if len(resident) > 1 and sum(resident.values()) > peak:
            # Pss counts a page that forks share only once. It is slow to read, so only when it may matter.
            peak = max(peak, sum(_proportional_size(pid, size) for pid, size in resident.items()))
        self._sampled_peak = peak
        self._due = now + max(SAMPLE_SECONDS, (time.thread_time() - cpu) / SAMPLING_SHARE)

    def usage(self, now: float, limit: int | None, *, has_met_limit: bool, items: int | None) -> Usage:
        """The attempt's usage, once its processes have been reaped."""
        peak, own = self._processes.largest_reaped_bytes, _sizes("/proc/self/status")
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
    if size := _sizes(f"/proc/{pid}/smaps_rollup").get(b"Pss"):
        return size
    # The process hides that, or has just ended.
    return min(resident, _sizes(f"/proc/{pid}/status").get(b"VmRSS", 0))


def _sizes(path: str) -> Sizes:
    """The sizes in a file of /proc, in bytes, and the parent's ID. Empty if it cannot be read."""
    with suppress(OSError), open(path, "rb", 0) as file:
        found = re.findall(rb"\n(VmRSS|VmHWM|Pss|PPid):\s*(\d+)( kB)?", file.read(8192))
        return {name: int(number) * (1024 if unit else 1) for name, number, unit in found}
    return {}
