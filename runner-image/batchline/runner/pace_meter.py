"""Works out a running step's rate and time left, from its commits or its calls of `job.progress`.

Only this attempt's work counts, so the items that it resumed after do not raise the rate.
"""

from __future__ import annotations

from collections import deque
from contextlib import suppress
from typing import NamedTuple

from batchline.flow.attempts import MALFORMED
from batchline.protocol.pace import Pace
from batchline.sdk.item_counter import Reading
from batchline.volume.checkpoint import Checkpoint

WINDOW_SECONDS = 30
SPACING_SECONDS = 0.5
SHORTEST_SECONDS = 0.2


class _Sample(NamedTuple):
    time: float
    items: float
    covered: float | None
    """How much of `whole` is done, in any unit."""
    whole: float | None


class _Window:
    """The recent samples of one loop: those of the last WINDOW_SECONDS, and the one before them."""

    def __init__(self, first: _Sample, *, includes_start_up: bool = False) -> None:
        self.last, self._kept, self._includes_start_up = first, deque([first]), includes_start_up

    def add(self, sample: _Sample) -> None:
        kept, self.last = self._kept, sample
        if sample.time >= kept[-1].time + SPACING_SECONDS:
            kept.append(sample)
        while len(kept) > 2 and (self._includes_start_up or kept[1].time < sample.time - WINDOW_SECONDS):
            kept.popleft()
            self._includes_start_up = False

    def pace(self, now: float) -> Pace:
        first, last = self._kept[0], self.last
        covered, whole, seconds = last.covered, last.whole, last.time - first.time
        fraction = min(1, covered / whole) if covered is not None and whole else None
        if seconds < SHORTEST_SECONDS or last.items <= first.items:
            return Pace(fraction=fraction)
        # The rate holds until the next sample is due, and then falls, so that a step that hangs shows it.
        gap = seconds / max(1, len(self._kept) - 1)
        overdue = max(0, now - last.time - gap)
        seconds += overdue
        left = None
        if covered is not None and first.covered is not None and whole and first.covered < covered < whole:
            left = max(0, (whole - covered) * seconds / (covered - first.covered) - min(now - last.time, gap))
        return Pace(fraction=fraction, rate=(last.items - first.items) / seconds, seconds_left=left)


class PaceMeter:
    """Follows the loop that began last. A call of `job.progress` within a loop of `process` overrides it."""

    def __init__(self, resumed: Checkpoint | None, now: float) -> None:
        self._checkpoint: Checkpoint | None = None
        self._loop: object = None
        self._reading: Reading | None = None
        self._window: _Window | None = None
        self._is_own = False
        self._note_commit(resumed, now, is_resumed=True)

    def note(self, checkpoint: Checkpoint | None, reading: Reading | None, now: float) -> None:
        if checkpoint is not self._checkpoint:
            self._note_commit(checkpoint, now, is_resumed=False)
        if reading and reading != self._reading:
            sample = _Sample(now, reading.done, reading.done, reading.total)
            if self._is_own and self._window and self._reading and reading.earlier == self._reading.earlier:
                self._window.add(sample)
            else:
                self._window = _Window(sample)
            self._reading, self._is_own = reading, True

    def pace(self, now: float) -> Pace | None:
        """None if the step has told nothing of its progress."""
        pace = self._window.pace(now) if self._window else Pace() if self._loop else None
        if not (pace and self._is_own and self._reading):
            return pace
        done, total = self._reading[:2]
        return Pace(done, total, 1) if done == total else pace._replace(done=done, total=total)

    def _note_commit(self, checkpoint: Checkpoint | None, now: float, *, is_resumed: bool) -> None:
        self._checkpoint = checkpoint
        if not (checkpoint and checkpoint.loops):
            return
        with suppress(*MALFORMED):  # A reader of the user's may give anything as its fraction.
            loop, identity = checkpoint.loops[-1], (checkpoint.pages, len(checkpoint.loops))
            fraction = loop.get("fraction")
            covered = fraction if isinstance(fraction, int | float) and fraction >= 0 else None
            sample = _Sample(now, float(loop["counts"]["committed"]), covered, 1)
            if identity != self._loop:
                self._loop, self._is_own = identity, False
                self._window = _Window(sample, includes_start_up=is_resumed)
            elif self._window and not self._is_own and sample.items != self._window.last.items:
                self._window.add(sample)
            if loop["done"] and not self._is_own:
                self._window = None
