"""Passes the numbers of `job.progress` to the supervisor, through a small file that is mapped into memory.

A call therefore makes no system call, waits for nothing, and works in any of the step's processes.
"""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from batchline.protocol.pace import LARGEST
from batchline.system import IS_WINDOWS

# The file holds these floats.
IS_SET, DONE, TOTAL, FIRST, EARLIER = range(5)
BYTES = 5 * 8
NO_TOTAL = -1.0


class Reading(NamedTuple):
    done: float
    total: float | None
    earlier: float
    """The items of this attempt's earlier loops. It changes when a new loop begins."""
    items: float
    """All that this attempt has done, without what it resumed after."""


def counter_path(stop_flag: Path) -> Path:
    return stop_flag.with_name("progress")


class ItemCounter:
    """The application's end."""

    def __init__(self, path: Path) -> None:
        self._numbers = _mapped(path).cast("d")

    def set(self, done: float, total: float | None) -> None:
        numbers = self._numbers
        try:
            if not (0 <= done <= LARGEST and (total is None or 0 <= total <= LARGEST)):
                raise ValueError
            # Threads may report a little out of order, so only a long way back begins another loop.
            if done + done < numbers[DONE] or not numbers[IS_SET]:
                numbers[EARLIER] += max(0, numbers[DONE] - numbers[FIRST])
                numbers[FIRST] = done if done > 1 else 0  # A loop may first report after its first item.
            numbers[DONE] = done
            numbers[TOTAL] = NO_TOTAL if total is None else total
            numbers[IS_SET] = 1
        except (TypeError, ValueError, ArithmeticError) as error:
            kind = TypeError if isinstance(error, TypeError) else ValueError
            raise kind(
                f"progress takes numbers from 0 to {LARGEST:g}, not done={done!r:.40}, total={total!r:.40}"
            ) from None


def read(path: Path) -> Reading | None:
    """The supervisor's end. None until the application has reported."""
    try:
        with open(path, "rb", 0) as file:
            is_set, done, total, first, earlier = memoryview(file.read(BYTES)).cast("d")
    except (OSError, TypeError, ValueError):
        return None
    if not (is_set and all(0 <= number <= LARGEST for number in (done, first, earlier))):
        return None
    return Reading(done, total if 0 <= total <= LARGEST else None, earlier, earlier + max(0, done - first))


def _mapped(path: Path) -> memoryview:
    """The file's memory. If it cannot be had, as on a full disk, other memory, which nobody reads."""
    if IS_WINDOWS:  # No supervisor runs there, and a mapped file could not be removed.
        return memoryview(bytearray(BYTES))
    with suppress(ImportError, AttributeError, OSError, ValueError):
        import mmap

        with open(os.open(path, os.O_RDWR | os.O_CREAT, 0o664), "r+b", 0) as file:
            if not file.read(1):
                file.write(bytes(BYTES))  # A hole would raise SIGBUS on a full disk.
            return memoryview(mmap.mmap(file.fileno(), BYTES))
    return memoryview(bytearray(BYTES))
